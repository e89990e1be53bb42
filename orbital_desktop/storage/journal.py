"""The SQLite journal beside a live run. A committed event survives a kill or a power cut."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from orbital_desktop.errors import InputError
from orbital_desktop.storage.entries import Arrays, Entry

_COLUMNS = ", ".join(Arrays._fields)
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE IF NOT EXISTS run (created TEXT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS events (number INTEGER PRIMARY KEY, line TEXT, {_COLUMNS});
    COMMIT;
"""


def journal_path(run: Path) -> Path:
    return run.with_name(f"{run.name}.journal")


def _log_path(run: Path) -> Path:
    """SQLite's write-ahead log, which holds the latest events."""
    return Path(f"{journal_path(run)}-wal")


def has_log(run: Path) -> bool:
    """A journal always has one, unless it was copied or moved without it."""
    return _log_path(run).exists()


def remove_journal(run: Path) -> None:
    """Only once the run file holds its events. One that cannot be removed is then harmless."""
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):
            Path(f"{journal_path(run)}{suffix}").unlink()


@contextmanager
def _explained(run: Path, remedy: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"{journal_path(run)}: {error}. {remedy}") from None


_UNWRITABLE = "Check that the folder is writable and the disk has room, then resume the run."


class Journal:
    """The writer's side."""

    def __init__(self, run: Path, created: str) -> None:
        self._run = run
        with _explained(run, _UNWRITABLE):
            self._database = sqlite3.connect(
                journal_path(run), isolation_level=None, check_same_thread=False, timeout=30
            )
            try:
                self._database.executescript(
                    "PRAGMA page_size=32768; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
                    f"PRAGMA trusted_schema=OFF; PRAGMA wal_autocheckpoint=256; {_SCHEMA}"
                )
                self._database.execute("INSERT OR IGNORE INTO run VALUES (?)", [created])
            except sqlite3.Error:
                self._database.close()
                raise

    def commit(self, number: int, entry: Entry) -> None:
        row = [number, entry.line, *(array.tobytes() for array in entry.arrays)]
        with _explained(self._run, _UNWRITABLE):
            self._database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", row)

    def entries(self, after: int, limit: int = -1) -> Iterator[Entry]:
        with _explained(self._run, _UNWRITABLE):
            yield from _entries(self._database, after, limit)

    def close(self) -> None:
        self._database.close()
        # SQLite has emptied its log and removed it, which must not look like a loss.
        if journal_path(self._run).exists():
            with suppress(OSError):
                _log_path(self._run).touch()


def _entries(database: sqlite3.Connection, after: int, limit: int) -> Iterator[Entry]:
    query = f"SELECT line, {_COLUMNS} FROM events WHERE number > ? ORDER BY number LIMIT ?"
    for line, *blobs in database.execute(query, [after, limit]):
        yield Entry(line, Arrays.from_bytes(*blobs))


@contextmanager
def _reading(run: Path, created: str | None) -> Iterator[sqlite3.Connection | None]:
    """None if this run has no journal. Nothing stays open, so the writer can remove it."""
    path = journal_path(run)
    if not path.exists():
        yield None
        return
    mode = "immutable=1"  # With nothing in its log, it is read without making any file.
    with suppress(OSError):
        mode = "mode=ro" if _log_path(run).stat().st_size else mode
    with (
        _explained(run, "The journal cannot be read; use another copy of it."),
        closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, timeout=30)) as database,
    ):
        database.execute("PRAGMA trusted_schema=OFF")
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        made = {("run",), ("events",)} <= set(tables)
        owners = database.execute("SELECT created FROM run").fetchall() if made else []
        if owners and created and owners != [(created,)]:
            raise InputError(f"{path}: is another run's journal. Move it away from {run.name}.")
        yield database if owners else None


def holds_events(run: Path) -> bool:
    with _reading(run, None) as database:
        return bool(database and database.execute("SELECT 1 FROM events").fetchone())


def read_lines(run: Path, created: str, after: int) -> dict[int, str] | None:
    """The lines after event number `after`, or None without a journal."""
    with _reading(run, created) as database:
        query = "SELECT number, line FROM events WHERE number > ?"
        return dict(database.execute(query, [after])) if database else None


def read_arrays(run: Path, created: str, number: int) -> Arrays | None:
    with _reading(run, created) as database:
        entries = list(_entries(database, number - 1, 1)) if database else []
    return entries[0].arrays if entries else None
