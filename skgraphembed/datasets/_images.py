"""Folders and archives of labelled images."""

import io
import mimetypes
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from .._utils import require
from ..graph import object_array
from ..preprocessing._pillow import shown_pixels
from ._files import MAX_BYTES, Dataset, Files, StrPath, deliver, open_files

Labeller = Callable[[PurePosixPath], Any]

# Pillow only recognises these, or hands them to another program.
_UNDECODED_FORMATS = ("BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF")
_PREFIX = r"^(.+?)[-_ .]*\d+$"


def _labeller(labels: Any, root: str, names: list[PurePosixPath]) -> Labeller:
    if callable(labels):
        return labels
    if labels == "auto":
        one_folder = len({name.parent for name in names}) == 1
        numbered = any(re.search(_PREFIX, name.stem) for name in names)
        labels = "prefix" if one_folder and numbered else "folder"
    if labels == "folder":
        return lambda name: name.parent.name or root
    try:
        pattern = re.compile(_PREFIX if labels == "prefix" else labels)
    except TypeError, re.error:
        pattern = None
    if pattern is None or pattern.groups != 1:
        raise ValueError(
            "labels must be 'auto', 'folder', 'prefix', a function, or a regular "
            f"expression with one group; got {labels!r}."
        )
    return lambda name: match[1] if (match := pattern.search(name.stem)) else None


@contextmanager
def _naming(file: str) -> Iterator[None]:
    """Say which file Pillow failed on; each decoder has errors of its own."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(
            f"{file} cannot be read as an image ({error}). Replace or remove it."
        ) from None


def _image_names(files: Files, pillow: Any) -> tuple[list[PurePosixPath], list[str]]:
    """The files that Pillow decodes by itself, and the formats that they may have."""
    pillow.init()
    formats = [name for name in pillow.ID if name not in _UNDECODED_FORMATS]
    known = {
        x
        for x, name in pillow.registered_extensions().items()
        if name in (*formats, "MPO")
    }
    others = [
        str(name)
        for name in files.names
        if name.suffix.lower() not in known
        and (mimetypes.guess_type(name.name)[0] or "").startswith("image/")
    ]
    if others:
        warnings.warn(
            f"{len(others)} images are left out, as Pillow does not decode them: "
            f"{', '.join(others[:5])}. Convert them, or register a Pillow plugin.",
            stacklevel=3,
        )
    return [name for name in files.names if name.suffix.lower() in known], formats


def load_images(
    path: StrPath,
    *,
    labels: str | Labeller = "auto",
    return_X_y: bool = False,
    max_bytes: int = MAX_BYTES,
) -> Dataset:
    """Load the images in a folder or zip, with classes from their names.

    Every kind of file that Pillow decodes is read, at any depth, in the natural
    order of their names. Needs the ``image`` extra.

    Parameters
    ----------
    path : str or path
        A folder, a zip, or a folder inside a zip.
    labels : {"auto", "folder", "prefix"}, str or callable, default="auto"
        Where each image's class is found:

        - "folder": the name of its folder.
        - "prefix": its name without the final number; ``bat`` for ``bat-12.gif``.
        - "auto": "prefix" for numbered images in one folder, otherwise "folder".
        - A regular expression: its one group, in the name without its suffix.
        - A function of the file's ``PurePosixPath``, relative to `path`.

        An image with no match, or for which the function returns None, is left out;
        under "auto" and "prefix", with a warning.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.
    max_bytes : int, default=2_000_000_000
        The most that the files and their decoded pixels may hold.

    Returns
    -------
    Bunch
        ``data``, an object array of images, each of shape (height, width) or (height,
        width, 3 or 4); ``target``; and ``filenames``, relative to `path`.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> from skgraphembed.datasets import load_images
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name in ("bat-1.png", "bat-2.png", "cup-1.png"):
    ...         Image.new("L", (6, 4)).save(f"{folder}/{name}")
    ...     X, y = load_images(folder, return_X_y=True)
    >>> X[0].shape, y.tolist()
    ((4, 6), ['bat', 'bat', 'cup'])
    """
    pillow = require("PIL.Image", "image")
    with open_files(path, max_bytes) as files:
        names, formats = _image_names(files, pillow)
        if not names:
            raise FileNotFoundError(f"There are no image files in {path}.")
        label_of = _labeller(labels, files.root.resolve().stem, names)
        classes = {n: label for n in names if (label := label_of(n)) is not None}
        if not classes:
            raise ValueError(
                f"labels={labels!r} finds no class in any name, such as {names[0]}."
            )
        if labels in ("auto", "prefix") and len(classes) < len(names):
            others = [str(name) for name in names if name not in classes]
            warnings.warn(
                f"{len(others)} images are left out, as their names do not end in a "
                f"number: {', '.join(others[:5])}. Choose the classes with labels=.",
                stacklevel=2,
            )
        opened = []
        for name, content in zip(classes, files.read(classes), strict=True):
            with _naming(files.describe(name)):
                image = pillow.open(io.BytesIO(content), formats=formats)
            depth = 1 if image.mode in ("1", "L") else 4
            files.charge(image.width * image.height * depth)
            opened.append(image)
    images = []
    for name, image in zip(classes, opened, strict=True):
        with _naming(files.describe(name)):
            images.append(shown_pixels(image))
        image.close()
    return deliver(
        return_X_y,
        object_array(images),
        np.array(list(classes.values())),
        filenames=np.array([str(name) for name in classes]),
    )
