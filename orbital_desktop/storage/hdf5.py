"""Opening and writing our HDF5 files, of whatever kind, without surprises."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from orbital_desktop import paths
from orbital_desktop.errors import InputError

_PREFIX = "orbital-desktop "
_FILTERS = {h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32}
_MOST_COMPRESSION = 1100
"""Deflate cannot pass 1032 to 1, so a dataset that claims more is not all there."""
_DAMAGE = (OSError, KeyError, ValueError, TypeError, IndexError, RuntimeError, OverflowError)


def damaged(path: Path, what: object) -> InputError:
    return InputError(f"{path}: the file is damaged or incomplete ({what}). Use another copy.")


def kind_of(path: Path) -> str:
    """What one of our files holds, such as "run"."""
    with _opened(path) as file:
        return _kind(file, path)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        if not path.is_file():
            raise InputError(f"{path}: no such file. Check the path.")
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    try:
        if not h5py.is_hdf5(path):
            raise InputError(f"{path}: not an HDF5 file. Choose one that Orbital Desktop wrote.")
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except InputError:
        raise
    except _DAMAGE as error:
        raise damaged(path, str(error).splitlines()[0][:200]) from None


def _kind(file: Any, path: Path) -> str:
    label = file.attrs.get("format")
    if not isinstance(label, bytes) or not label.decode().startswith(_PREFIX):
        raise InputError(f"{path}: an HDF5 file that Orbital Desktop did not write.")
    return label.decode().removeprefix(_PREFIX)


@contextmanager
def reading(path: Path, kind: str, version: int) -> Iterator[Any]:
    """An open file of this kind. Whatever goes wrong in reading it becomes a message.

    Reach its datasets through `dataset`.
    """
    with _opened(path) as file:
        if (found := _kind(file, path)) != kind:
            raise InputError(f"{path}: is a {found[:40]} file, but a {kind} file is needed here.")
        if (written := int(file.attrs["format_version"])) > version:
            raise InputError(
                f"{path}: has format {written}, newer than this version's {version}. "
                "Upgrade Orbital Desktop to open it."
            )
        yield file


def dataset(file: Any, name: str) -> Any:
    """A dataset whose data is in this very file, and needs no plugin to read."""
    node = file
    for part in name.split("/"):
        link = node.get(part, getlink=True)
        if link is None:
            raise ValueError(f"/{name} is missing")
        if not isinstance(link, h5py.HardLink):
            raise ValueError(f"/{name} is a link, and links are not followed")
        node = node[part]
    if not isinstance(node, h5py.Dataset) or node.dtype.hasobject:
        raise ValueError(f"/{name} is not a table of numbers")
    options = node.id.get_create_plist()
    if options.get_layout() == h5py.h5d.VIRTUAL or options.get_external_count():
        raise ValueError(f"/{name} is a link to another file, and links are not followed")
    if {options.get_filter(n)[0] for n in range(options.get_nfilters())} - _FILTERS:
        raise ValueError(f"/{name} has an unknown filter")
    if node.nbytes > _MOST_COMPRESSION * file.id.get_filesize():
        raise ValueError(f"/{name} claims more data than the file holds")
    return node


@contextmanager
def creating(
    path: Path, kind: str, version: int, *, replace: bool = False, extend: bool = False
) -> Iterator[Any]:
    """A file that appears at `path` only when whole. `extend` starts from a copy of the one there.

    HDF5 writes through a Python file, with no chunk cache: other ways crash on a full disk.
    """
    with paths.whole_file(path, replace=replace or extend) as partial:
        if extend:
            shutil.copy(path, partial)
        with partial.open("r+b", buffering=0) as stream:
            guarded = _Guarded(stream)
            with h5py.File(guarded, "r+" if extend else "w", libver="v110", rdcc_nbytes=0) as file:
                if not extend:
                    file.attrs["format"] = np.bytes_(_PREFIX + kind)
                    file.attrs["format_version"] = version
                try:
                    yield file
                except _DAMAGE:
                    if not guarded.error:
                        raise
            if guarded.error:
                raise guarded.error


class _Guarded:
    """A stream that keeps its first write error for later, since HDF5 cannot close after one."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        try:
            while rest and not self.error:
                rest = rest[self._stream.write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int) -> int:
        try:
            self._stream.truncate(size)
        except OSError as error:
            self.error = self.error or error
        return size


def append(file: Any, name: str, rows: NDArray[Any], chunk: int = 8192) -> Any:
    """Add rows to a compressed, checksummed dataset, which is made if need be."""
    if name not in file:
        tail = rows.shape[1:]
        file.create_dataset(
            name,
            shape=(0, *tail),
            maxshape=(None, *tail),
            dtype=rows.dtype,
            chunks=(chunk, *(1 for _ in tail)),
            compression="gzip",
            compression_opts=1,
            shuffle=rows.dtype.itemsize > 1,
            fletcher32=True,
            track_times=False,
        )
    table = dataset(file, name)
    if len(rows):
        table.resize(len(table) + len(rows), axis=0)
        table[-len(rows) :] = rows
    return table


def append_text(file: Any, name: str, text: str) -> None:
    """As UTF-8 bytes, since HDF5 neither compresses nor checksums its own strings."""
    append(file, name, np.frombuffer(text.encode(), np.uint8), chunk=1 << 16)


def read_text(file: Any, name: str) -> str:
    return str(dataset(file, name)[()].tobytes().decode())


def read_lines(file: Any, name: str) -> Iterator[str]:
    """A piece at a time, so that a long text is never in memory whole."""
    text, rest = dataset(file, name), b""
    for start in range(0, len(text), 1 << 20):
        *lines, rest = (rest + text[start : start + (1 << 20)].tobytes()).split(b"\n")
        yield from map(bytes.decode, lines)
