"""Public data sets, downloaded once into scikit-learn's data home."""

import gzip
import hashlib
import math
import re
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Sequence
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
from sklearn.utils import Bunch

from ..graph import object_array
from ._files import MAX_BYTES, Dataset, StrPath, deliver
from ._images import load_images
from ._tu import load_tu

_TU_ADDRESS = "https://www.chrsmrrs.com/graphkerneldatasets"
_MNIST_ADDRESS = "https://ossci-datasets.s3.amazonaws.com/mnist"
_MPEG7_ADDRESS = "https://dabi.temple.edu/external/shape/MPEG7"
_COIL_ADDRESS = (
    "https://www.cs.columbia.edu/CAVE/databases/SLAM_coil-20_coil-100/coil-20"
)
_TIMEOUT_SECONDS = 20  # Of silence from the server, not of the whole download.
_ATTEMPTS, _PAUSE_SECONDS = 3, 1
_SERVER_ERROR = HTTPStatus.INTERNAL_SERVER_ERROR
_NOT_THERE = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
_MNIST_MAX_ITEMS = 60_000
_SHA256 = {
    "train-images-idx3-ubyte.gz": (
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"
    ),
    "train-labels-idx1-ubyte.gz": (
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"
    ),
    "t10k-images-idx3-ubyte.gz": (
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"
    ),
    "t10k-labels-idx1-ubyte.gz": (
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"
    ),
    "MPEG7dataset.zip": (
        "ce8d87409d1b87b07352ebf6e0eafb8884bea6e4027cb7a23c228e7a3685bd0d"
    ),
}


def _download(url: str, file: Path) -> None:
    """Save what `url` holds, and check that it is whole."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            with (
                urlopen(url, timeout=_TIMEOUT_SECONDS) as reply,
                file.open("wb") as out,
            ):
                shutil.copyfileobj(reply, out)
            break
        except (HTTPError, ConnectionError) as error:
            # Only a busy server or a dropped connection may do better next time.
            is_refusal = isinstance(error, HTTPError) and error.code < _SERVER_ERROR
            if is_refusal or not attempts_left:
                raise
            time.sleep(_PAUSE_SECONDS)
    if file.name in _SHA256:
        if hashlib.sha256(file.read_bytes()).hexdigest() != _SHA256[file.name]:
            raise OSError("what arrived has the wrong checksum")
    elif not zipfile.is_zipfile(file):
        raise OSError("what arrived is not a whole zip archive")


def _fetch(
    name: str, address: str, data_home: StrPath | None, download_if_missing: bool
) -> Path:
    """The file `name` in the data home, downloaded from `address` if it is absent."""
    from sklearn.datasets import get_data_home

    path = Path(get_data_home(data_home), name)
    if path.exists():
        return path
    url = f"{address.rstrip('/')}/{path.name}"
    advice = f"Download {url} and save it as {path}"
    if not download_if_missing:
        raise FileNotFoundError(f"{advice}, or pass download_if_missing=True.")
    try:
        path.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".part", dir=path.parent) as folder:
            _download(url, file := Path(folder, path.name))
            file.replace(path)
    except (OSError, HTTPException) as error:
        if isinstance(error, HTTPError) and error.code in _NOT_THERE:
            raise FileNotFoundError(
                f"The name {path.name!r} is unknown to the server (error {error.code} "
                f"for {url}). Check its spelling and case, or pass another mirror."
            ) from None
        raise OSError(f"The download failed: {error}. {advice}.") from error
    return path


def fetch_tu(
    name: str,
    *,
    positions: Sequence[int] | None = None,
    data_home: StrPath | None = None,
    download_if_missing: bool = True,
    mirror: str | None = None,
    return_X_y: bool = False,
    max_bytes: int = MAX_BYTES,
) -> Dataset:
    """Load a set of the TUDataset collection, downloading it if need be.

    The collection is by Morris, Kriege, Bause, Kersting, Mutzel and Neumann.

    Parameters
    ----------
    name : str
        The set's name, such as "MUTAG".
    positions : sequence of int, optional
        The columns of the node attributes that are coordinates.
    data_home : str or path, optional
        The folder that holds ``tu/NAME.zip``; by default scikit-learn's data home.
    download_if_missing : bool, default=True
        If False, an absent file is an error.
    mirror : str, optional
        The address of a web folder to download from, instead of the authors'.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.
    max_bytes : int, default=2_000_000_000
        The most that the files may hold, once unpacked.

    Returns
    -------
    Bunch
        As from :func:`load_tu`.

    Examples
    --------
    >>> from skgraphembed.datasets import fetch_tu
    >>> fetch_tu("MUTAG").data[0]  # doctest: +SKIP
    Graph(17 nodes, 19 edges, labels, edge_labels)
    """
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise ValueError(
            f"name must be that of a TU data set, such as 'MUTAG'; got {name!r}. "
            "For a path, use load_tu."
        )
    address = mirror or _TU_ADDRESS
    path = _fetch(f"tu/{name}.zip", address, data_home, download_if_missing)
    return load_tu(
        path, positions=positions, return_X_y=return_X_y, max_bytes=max_bytes
    )


def _read_idx(path: Path, item_shape: tuple[int, ...]) -> np.ndarray:
    """Read one of MNIST's gzipped arrays of bytes."""
    try:
        with gzip.open(path) as stream:
            header = np.frombuffer(stream.read(8 + 4 * len(item_shape)), ">u4").tolist()
            if header[:1] != [0x801 + len(item_shape)] or (*header[2:],) != item_shape:
                raise ValueError("its header is wrong")
            (n_items,) = header[1:2]
            if n_items > _MNIST_MAX_ITEMS:
                raise ValueError(f"it claims {n_items:,} items")
            content = stream.read(n_items * math.prod(item_shape) + 1)
            return np.frombuffer(content, np.uint8).reshape(n_items, *item_shape)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise ValueError(
            f"{path} is not a whole MNIST file ({error}). Delete it and fetch again."
        ) from None


def fetch_mnist(
    *,
    data_home: StrPath | None = None,
    download_if_missing: bool = True,
    mirror: str | None = None,
    return_X_y: bool = False,
) -> Dataset:
    """Load the MNIST digits of LeCun, Cortes and Burges, downloading if need be.

    Parameters
    ----------
    data_home : str or path, optional
        The folder that holds ``mnist/``, with the four ``.gz`` files; by default
        scikit-learn's data home.
    download_if_missing : bool, default=True
        If False, an absent file is an error.
    mirror : str, optional
        The address of a web folder to download from, instead of the usual one.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.

    Returns
    -------
    Bunch
        ``data``, bytes of shape (70000, 28, 28); ``target``, the digits; and
        ``split``, "train" for the first 60,000 and "test" for the rest.

    Examples
    --------
    >>> from skgraphembed.datasets import fetch_mnist
    >>> fetch_mnist().data.shape  # doctest: +SKIP
    (70000, 28, 28)
    """

    def read(kind: str, item_shape: tuple[int, ...]) -> list[np.ndarray]:
        names = [f"mnist/{split}-{kind}-ubyte.gz" for split in ("train", "t10k")]
        address = mirror or _MNIST_ADDRESS
        paths = [_fetch(n, address, data_home, download_if_missing) for n in names]
        return [_read_idx(path, item_shape) for path in paths]

    images, digits = read("images-idx3", (28, 28)), read("labels-idx1", ())
    return deliver(
        return_X_y,
        np.concatenate(images),
        np.concatenate(digits, dtype=np.int64),
        split=np.repeat(["train", "test"], [len(part) for part in digits]),
    )


def fetch_mpeg7(
    *,
    data_home: StrPath | None = None,
    download_if_missing: bool = True,
    mirror: str | None = None,
    return_X_y: bool = False,
) -> Dataset:
    """Load the MPEG-7 silhouettes, downloading them if need be.

    This is CE-Shape-1 part B, by Latecki, Lakaemper and Eckhardt: 70 classes of 20
    shapes. Needs the ``image`` extra.

    Parameters
    ----------
    data_home : str or path, optional
        The folder that holds ``MPEG7dataset.zip``; by default scikit-learn's data
        home.
    download_if_missing : bool, default=True
        If False, an absent file is an error.
    mirror : str, optional
        The address of a web folder to download from, instead of the authors'.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.

    Returns
    -------
    Bunch
        ``data``, an object array of 1,400 grey images; ``target``, the names of their
        classes; and ``filenames``.

    Examples
    --------
    >>> from skgraphembed.datasets import fetch_mpeg7
    >>> fetch_mpeg7().data.shape  # doctest: +SKIP
    (1400,)
    """
    address = mirror or _MPEG7_ADDRESS
    path = _fetch("MPEG7dataset.zip", address, data_home, download_if_missing)
    shapes: Bunch = load_images(path, labels=r"^(.+)-\d+$")
    # In a few files the white has a tint.
    grey = object_array(x if x.ndim == 2 else x.max(axis=2) for x in shapes.data)
    return deliver(return_X_y, grey, shapes.target, filenames=shapes.filenames)


def fetch_coil20(
    *,
    data_home: StrPath | None = None,
    download_if_missing: bool = True,
    mirror: str | None = None,
    return_X_y: bool = False,
) -> Dataset:
    """Load the COIL-20 views of Nene, Nayar and Murase, downloading if need be.

    There are 72 views of each of 20 objects. Needs the ``image`` extra.

    Parameters
    ----------
    data_home : str or path, optional
        The folder that holds ``coil-20-proc.zip``; by default scikit-learn's data
        home.
    download_if_missing : bool, default=True
        If False, an absent file is an error.
    mirror : str, optional
        The address of a web folder to download from, instead of the authors'.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.

    Returns
    -------
    Bunch
        ``data``, bytes of shape (1440, 128, 128); ``target``, the objects, from 1 to
        20; ``view``, from 0 to 71 in steps of 5 degrees; and ``filenames``.

    Examples
    --------
    >>> from skgraphembed.datasets import fetch_coil20
    >>> fetch_coil20().data.shape  # doctest: +SKIP
    (1440, 128, 128)
    """
    address = mirror or _COIL_ADDRESS
    path = _fetch("coil-20-proc.zip", address, data_home, download_if_missing)
    views: Bunch = load_images(path, labels=r"^obj(\d+)__\d+$")
    return deliver(
        return_X_y,
        np.stack(views.data),
        views.target.astype(np.int64),
        view=np.array([int(Path(n).stem.split("__")[1]) for n in views.filenames]),
        filenames=views.filenames,
    )
