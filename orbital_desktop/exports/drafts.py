"""A report's model-written prose, which has a file of its own so that the user may edit it."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel, ValidationError

from orbital_desktop import paths
from orbital_desktop.schema import Record
from orbital_desktop.storage.run import Run

DRAFT, FINDINGS = "draft.md", "report.json"
_MOST_BYTES = 1 << 20


class Prose(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def model(self) -> str: ...


class Authorship(Record):
    """Kept in the report's findings, so that no edit of the draft can lose it."""

    model: str
    turns: int
    """How far the run had come."""
    checksum: str
    """Of the text as the model wrote it."""


class Draft(Record):
    text: str
    authorship: Authorship

    @property
    def edited(self) -> bool:
        return _checksum(self.text) != self.authorship.checksum


class _Findings(BaseModel):
    created: str
    draft: Authorship | None = None


def _checksum(text: str) -> str:
    """An editor that only changes line endings or the last newline has edited nothing."""
    return hashlib.sha256("\n".join(text.strip().splitlines()).encode()).hexdigest()


def new_draft(run: Run, prose: Prose) -> Draft:
    text = prose.text.strip().encode(errors="replace").decode() + "\n"
    authorship = Authorship(model=prose.model, turns=run.turns, checksum=_checksum(text))
    return Draft(text=text, authorship=authorship)


def edited_draft(run: Run, folder: Path | None = None) -> Draft | None:
    """The user's latest edit, among this run's reports beside the run and beside `folder`."""
    places = {run.path.parent, *([folder.absolute().parent] if folder else [])}
    found = [each for place in places for each in _drafts_in(place, run) if each[1].edited]
    return max(found, key=lambda each: each[0])[1] if found else None


def _drafts_in(place: Path, run: Run) -> Iterator[tuple[int, Draft]]:
    """Each with the time of its last change."""
    for pattern in "", "*/", "*/report-*/":
        for path in place.glob(pattern + DRAFT):
            try:
                with path.with_name(FINDINGS).open("rb") as file:
                    findings = _Findings.model_validate_json(file.read(_MOST_BYTES))
            except (OSError, ValidationError):
                continue
            if findings.created == run.header.created and findings.draft:
                draft = Draft(text=paths.read_text(path, _MOST_BYTES), authorship=findings.draft)
                yield path.stat().st_mtime_ns, draft
