"""The finished tiles of an unfinished map or ensemble, in a SQLite file beside its output."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from orbital_desktop import provenance
from orbital_desktop.engine.ensemble import EnsembleJob
from orbital_desktop.engine.machine import Records
from orbital_desktop.engine.survey_map import MapJob
from orbital_desktop.errors import InputError
from orbital_desktop.storage.results import job_text

_SCHEMA = """
    PRAGMA page_size=32768; PRAGMA synchronous=FULL; PRAGMA trusted_schema=OFF;
    BEGIN;
    CREATE TABLE IF NOT EXISTS job (asked TEXT, provenance TEXT);
    CREATE TABLE IF NOT EXISTS tiles (first INTEGER PRIMARY KEY, crc INTEGER, rows BLOB);
    COMMIT;
"""


def store_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.tiles")


class TileStore:
    def __init__(self, database: sqlite3.Connection, path: Path, job: MapJob | EnsembleJob) -> None:
        self._database, self._row = database, job.row
        database.executescript(_SCHEMA)
        self.done = 0
        """How many rows it holds. A damaged tile is dropped, with those that follow it."""
        now = provenance.current()
        if database.execute("SELECT count(*) FROM tiles").fetchone()[0]:
            asked, then = database.execute("SELECT * FROM job").fetchone() or ("", "")
            afresh = f"or delete {path.name} to start afresh."
            if asked != job_text(job):
                raise InputError(
                    f"{path}: holds the unfinished work of another command. "
                    f"Give that command again, choose another output, {afresh}"
                )
            if changes := provenance.Provenance.model_validate_json(then).differences(now):
                raise InputError(f"{path}: cannot be resumed: {'; '.join(changes)}, {afresh}")
        else:
            database.execute("DELETE FROM job")
            database.execute(
                "INSERT INTO job VALUES (?, ?)", [job_text(job), now.model_dump_json()]
            )
        for first, crc, rows in database.execute("SELECT * FROM tiles ORDER BY first"):
            if first != self.done or crc != zlib.crc32(rows):
                break
            self.done += len(rows) // self._row.itemsize
        database.execute("DELETE FROM tiles WHERE first >= ?", [self.done])

    def keep(self, _: slice, rows: Records) -> None:
        """Commit the next tile."""
        blob = rows.tobytes()
        self._database.execute(
            "INSERT INTO tiles VALUES (?, ?, ?)", [self.done, zlib.crc32(blob), blob]
        )
        self.done += len(rows)

    def rows(self, place: slice) -> Records:
        query = "SELECT max(first) FROM tiles WHERE first <= ?"
        (first,) = self._database.execute(query, [place.start]).fetchone()
        query = "SELECT rows FROM tiles WHERE first >= ? AND first < ? ORDER BY first"
        data = b"".join(blob for (blob,) in self._database.execute(query, [first, place.stop]))
        return np.frombuffer(data, self._row)[place.start - first : place.stop - first]


@contextmanager
def tile_store(output: Path, job: MapJob | EnsembleJob) -> Iterator[TileStore]:
    """Its file stays for as long as it holds work that `output` does not."""
    path, store = store_path(output), None
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            store = TileStore(database, path, job)
            yield store
        store.done = 0
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: {error}. Check that the folder is writable and the disk has room, "
            "then give the command again; delete this file to start afresh."
        ) from None
    finally:
        if store and not store.done:
            path.unlink(missing_ok=True)
