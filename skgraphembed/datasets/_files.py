"""One view of the files in a folder or a zip archive, which is never extracted."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._utils import check_limit

MAX_BYTES = 2_000_000_000

StrPath = str | os.PathLike[str]
type Dataset = Bunch | tuple[np.ndarray, np.ndarray]

# What zipfile raises for damaged, encrypted or unsupported archives.
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


def _natural_order(name: PurePosixPath) -> list[str]:
    """A sorting key that puts ``a2`` before ``a10``."""
    return [re.sub(r"\d+", lambda m: m[0].zfill(20), part) for part in name.parts]


def _is_hidden(name: PurePosixPath) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in name.parts)


class Files:
    """Named files, of which at most `max_bytes` may be read.

    `names` are relative to `root`, and in natural order.
    """

    def __init__(
        self,
        root: Path,
        entries: dict[PurePosixPath, Any],
        archive: zipfile.ZipFile | None,
        max_bytes: int,
    ) -> None:
        self.root = root
        self.names = sorted(entries, key=_natural_order)
        self._entries, self._archive = entries, archive
        self._max_bytes, self._n_bytes = max_bytes, 0

    def describe(self, name: PurePosixPath) -> str:
        """What messages call a file."""
        return str(self.root / name)

    def charge(self, n_bytes: int) -> None:
        """Count bytes against the limit, before they are allocated."""
        self._n_bytes += n_bytes
        unit = "or more bytes to unpack"
        check_limit(str(self.root), self._n_bytes, unit, "max_bytes", self._max_bytes)

    def read(self, names: Iterable[PurePosixPath]) -> Iterator[bytes]:
        """The contents of files, once their total size has passed the limit."""
        names = list(names)
        entries = [self._entries[name] for name in names]
        if self._archive is None:
            self.charge(sum(entry.stat().st_size for entry in entries))
            return map(Path.read_bytes, entries)
        self.charge(sum(entry.file_size for entry in entries))
        return (self._unzip(self._archive, name) for name in names)

    def _unzip(self, archive: zipfile.ZipFile, name: PurePosixPath) -> bytes:
        entry = self._entries[name]
        try:
            # A header may understate the size, and zipfile bounds only these two.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("its compression is not deflate")
            with archive.open(entry) as stream:
                return stream.read(entry.file_size + 1)
        except _ZIP_ERRORS as error:
            raise ValueError(
                f"{self.describe(name)} cannot be unpacked ({error}). Get the archive "
                "again, or extract it and pass the folder."
            ) from None


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except _ZIP_ERRORS as error:
        raise ValueError(f"{path} is not a whole zip archive ({error}).") from None


def _members(archive: zipfile.ZipFile) -> Iterator[tuple[PurePosixPath, Any]]:
    for entry in archive.infolist():
        name = entry.filename.replace("\\", "/").lstrip("/")
        if name and not name.endswith("/"):
            yield PurePosixPath(name), entry


@contextmanager
def open_files(path: StrPath, max_bytes: int) -> Iterator[Files]:
    """Open a folder, a zip, or one file; a path may lead on into a zip.

    Hidden files are left out, and so are archive members that point outside.
    """
    path = Path(path).expanduser()
    if path.is_dir():
        found = {
            PurePosixPath(file.relative_to(path).as_posix()): file
            for folder, _, names in os.walk(path)
            for file in (Path(folder, name) for name in names)
        }
        visible = {name: file for name, file in found.items() if not _is_hidden(name)}
        yield Files(path, visible, None, max_bytes)
        return
    file = next((p for p in (path, *path.parents) if p.is_file()), None)
    if file is not None and file.suffix.lower() == ".zip":
        inside = PurePosixPath(path.relative_to(file).as_posix())
        with _open_zip(file) as archive:
            found = {
                name: entry
                for name, entry in _members(archive)
                if name.is_relative_to(inside) and not _is_hidden(name)
            }
            if not found:
                raise FileNotFoundError(f"There are no files in {path}.")
            inside = inside.parent if inside in found else inside
            entries = {name.relative_to(inside): e for name, e in found.items()}
            yield Files(file / inside, entries, archive, max_bytes)
    elif file == path:
        yield Files(path.parent, {PurePosixPath(path.name): path}, None, max_bytes)
    else:
        raise FileNotFoundError(f"There is no file or folder {path}.")


def deliver(return_X_y: bool, data: Any, target: Any, **extras: Any) -> Dataset:
    """What every loader returns."""
    return (data, target) if return_X_y else Bunch(data=data, target=target, **extras)
