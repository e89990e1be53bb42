"""What a run file says about itself: the frozen problem, where it came from, and its state."""

import hashlib
from typing import Literal

from orbital_desktop.engine.scenario import Scenario
from orbital_desktop.episodes.records import StopReason
from orbital_desktop.episodes.settings import Budgets, Settings
from orbital_desktop.provenance import Provenance
from orbital_desktop.schema import Record


class Header(Record):
    purpose: Literal["study", "tools", "bundle"] = "study"
    created: str
    """A time, which also ties a journal to its file."""
    scenario: Scenario
    settings: Settings
    budgets: Budgets
    provenance: Provenance
    forcing_checksum: str
    open: bool = True
    """Whether a writer had the run open, so that later events may be in its journal."""
    stop_reason: StopReason | None = None
    events: int = 0
    last_checksum: str = ""

    def text(self) -> str:
        return self.model_dump_json(by_alias=True, indent=1)


def checksum(*texts: str) -> str:
    return hashlib.sha256("".join(texts).encode()).hexdigest()
