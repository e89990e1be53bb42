"""The one writer of a run: a journal while it is open, packed into the file when it closes."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from orbital_desktop import paths, provenance
from orbital_desktop.engine.flight import Flight, Floats, Survey, digest
from orbital_desktop.engine.scenario import Scenario
from orbital_desktop.episodes.records import (
    Event,
    Observation,
    Saved,
    StopReason,
    observation_in,
    survey_in,
)
from orbital_desktop.episodes.settings import Budgets, Settings
from orbital_desktop.errors import InputError
from orbital_desktop.storage import packing
from orbital_desktop.storage.entries import Arrays, Entry, Line, write_line
from orbital_desktop.storage.header import Header
from orbital_desktop.storage.journal import Journal, holds_events, journal_path, remove_journal
from orbital_desktop.storage.lock import WriterLock
from orbital_desktop.storage.run import Run


def new_header(
    scenario: Scenario, forcing: Floats, settings: Settings, budgets: Budgets, **others: Any
) -> Header:
    return Header(
        created=datetime.now(UTC).isoformat(),
        scenario=scenario,
        settings=settings,
        budgets=budgets,
        provenance=provenance.current(),
        forcing_checksum=digest(forcing),
        **others,
    )


class RunWriter:
    """Commits events, and reads them back for the runner. It keeps none of them in memory."""

    def __init__(self, path: Path) -> None:
        """Take the lock. In a `with` block, follow with `create` or `reopen`."""
        self.path = Path(os.path.realpath(path.expanduser()))
        self._held = ExitStack()
        self._held.callback(WriterLock(self.path).release)
        self._earlier: Run | None = None
        self._flights: dict[int, int] = {}
        self._surveys: dict[int, int] = {}

    def create(self, header: Header, forcing: Floats) -> None:
        paths.require_new(self.path)
        if holds_events(self.path):
            raise InputError(
                f"{journal_path(self.path)}: is the journal of an earlier run. "
                "Choose another name, or delete it if that run is not wanted."
            )
        remove_journal(self.path)
        try:
            # The journal comes first, so that a file never names one that was not made.
            self._open(header, 0, "")
            packing.pack(self.path, header, [], forcing)
        except InputError:
            remove_journal(self.path)
            raise

    def reopen(self, run: Run, budgets: Budgets) -> None:
        """Go on after `run`, which was read under this lock."""
        self._earlier = run
        if not run.header.open:
            remove_journal(self.path)
        changes = {"open": True, "stop_reason": None, "budgets": budgets}
        self._open(run.header.model_copy(update=changes), len(run.events), run.last_checksum)
        if self._header != run.header:
            packing.pack(self.path, self._header, [])

    def _open(self, header: Header, events: int, last_checksum: str) -> None:
        self._header, self._count, self._last = header, events, last_checksum
        paths.remove_partial_files(self.path)
        self._journal = Journal(self.path, header.created)
        self._held.callback(self._journal.close)

    def commit(
        self, event: Event, flight: Flight | None = None, survey: Survey | None = None
    ) -> None:
        line, last = write_line(event, self._last)
        self._journal.commit(self._count + 1, Entry(line, Arrays.of(flight, survey)))
        self._count, self._last = self._count + 1, last
        if seen := observation_in(event):
            self._flights[seen.id] = self._count
        if note := survey_in(event):
            self._surveys[note.id] = self._count

    def _entry(self, number: int) -> Entry:
        (entry,) = self._journal.entries(number - 1, 1)
        return entry

    def observation(self, number: int) -> Observation:
        if self._earlier and number not in self._flights:
            return self._earlier.observation(number)
        seen = observation_in(
            Line.model_validate_json(self._entry(self._flights[number]).line).event
        )
        assert seen
        return seen

    def flight(self, number: int) -> Flight:
        if self._earlier and number not in self._flights:
            return self._earlier.flight(number)
        return self._entry(self._flights[number]).arrays.flight(self.observation(number))

    def survey(self, number: int) -> Survey:
        if self._earlier and number not in self._surveys:
            return self._earlier.survey(number)
        return self._entry(self._surveys[number]).arrays.survey()

    def finish(self, stop_reason: StopReason | None) -> None:
        """Pack the journal into the file. If that fails, both stay as they are."""
        header = self._header.model_copy(update={"open": False, "stop_reason": stop_reason})
        packing.pack(self.path, header, self._journal.entries(header.events))
        self._journal.close()
        remove_journal(self.path)

    def keep(self) -> Self:
        """Hold on past the end of this `with` block, until the end of the next."""
        self._kept = True
        return self

    def __enter__(self) -> Self:
        self._kept = False
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error or not self._kept:
            self._held.close()


def write_bundle(
    run: Run,
    path: Path,
    observations: Iterable[int] | None = None,
    *,
    replace: bool = False,
    watch: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """One self-contained file of the whole run as it stands, or of the chosen observations.

    `watch` hears how many entries are done and how many there are, and may raise to give up.
    """
    changes: dict[str, Any] = {"open": False, "events": 0, "last_checksum": ""}
    header = run.header
    if observations is None:
        events = list(enumerate(run.events, 1))
        total, contents = len(events), ((event, run.arrays(number)) for number, event in events)
    else:
        changes["purpose"] = "bundle"
        chosen = [run.observation(number) for number in sorted(set(observations))]
        total = len(chosen)
        contents = (
            (Saved(purpose="bundle", observation=seen), Arrays.of(run.flight(seen.id)))
            for seen in chosen
        )

    def entries() -> Iterable[Entry]:
        last = ""
        for done, (event, arrays) in enumerate(contents):
            watch(done, total)
            line, last = write_line(event, last)
            yield Entry(line, arrays)
        watch(total or 1, total or 1)

    with ExitStack() as stack:
        if replace and path.exists():
            if path.samefile(run.path) or journal_path(path.resolve()).exists():
                raise InputError(f"{path}: is a run that is in use. Choose another name.")
            path = stack.enter_context(paths.whole_file(path, replace=True))
            path.unlink()
        packing.pack(path, header.model_copy(update=changes), entries(), run.forcing)
