"""Where the product's own files live, and how a user's file is read and written safely."""

import glob
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from orbital_desktop.errors import InputError

APPLICATION = "orbital-desktop"
PACKAGE = Path(__file__).parent
# A wheel maps these folders into the package; a checkout keeps them beside it.
_DATA = PACKAGE if (PACKAGE / "scenarios").is_dir() else PACKAGE.parent
SCENARIOS = _DATA / "scenarios"
RESOURCES = _DATA / "resources"


def cache_folder() -> Path:
    return Path(os.environ.get("ORBITAL_DESKTOP_CACHE") or platformdirs.user_cache_dir(APPLICATION))


def config_folder() -> Path:
    chosen = os.environ.get("ORBITAL_DESKTOP_CONFIG")
    return Path(chosen or platformdirs.user_config_dir(APPLICATION))


def read_bytes(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


def read_text(path: Path, limit: int) -> str:
    """The text of a user's file of at most `limit` bytes."""
    content = read_bytes(path, limit + 1)
    if len(content) > limit:
        raise InputError(f"{path}: the file is over the limit of {limit // 1024} KiB.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it again as UTF-8.") from None


def unused_path(path: Path) -> Path:
    """`path`, or the first of name-2, name-3, ... that does not exist."""
    candidate, number = path, 1
    while os.path.lexists(candidate):
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate


def require_new(path: Path) -> None:
    """Refuse, before any work is done, an output that exists or has no folder."""
    if os.path.lexists(path):
        raise InputError(f"{path}: already exists, and is never overwritten. Choose another name.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist. Create it first.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}). "
            "Check that the folder is writable and the disk has room."
        ) from None


@contextmanager
def whole_file(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which becomes `path` once it is complete."""
    with writing(path):
        if not replace:
            require_new(path)
        partial = path.with_name(f".{path.stem}.{secrets.token_hex(4)}.partial{path.suffix}")
        partial.touch()
        try:
            yield partial
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            if not replace:
                require_new(path)
            partial.replace(path)
            _sync_folder(path.parent)
        finally:
            partial.unlink(missing_ok=True)


def remove_partial_files(path: Path) -> None:
    """Those that `whole_file` left in a crash. Only for a caller that holds the file's lock."""
    pattern = f".{glob.escape(path.stem)}.????????.partial{glob.escape(path.suffix)}"
    for leftover in path.parent.glob(pattern):
        with suppress(OSError):
            leftover.unlink()


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut. Windows cannot open a folder, and journals renames."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
