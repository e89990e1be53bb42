"""An open Episode: what it has seen so far."""

from dataclasses import dataclass, field

from orbital_desktop.episodes.commission import Assignment, Commission
from orbital_desktop.episodes.forecast import GainHistory
from orbital_desktop.episodes.kinds import Kind
from orbital_desktop.episodes.records import Forecast, ModelCall, Observation, Rejected, Turn


@dataclass
class Episode:
    id: int
    kind: Kind
    depth: int
    """0 for the root."""
    commission: Commission | None
    admits_any: bool
    best: float
    history: GainHistory
    forecast: Forecast = field(default_factory=Forecast)
    turns: list[Turn] = field(default_factory=list)
    commissions: dict[int, Commission] = field(default_factory=dict)
    """What it asked of each child, by the child's id."""
    flights: list[Observation] = field(default_factory=list)
    """Its own, which its planner names by their place here, from 1."""
    inherited: list[Observation] = field(default_factory=list)
    """Its closed descendants' flights, which count for credit and reports alone."""
    since_turn: list[Rejected | ModelCall] = field(default_factory=list)
    """Failures and model calls since its last turn or commission."""
    _indices: dict[int, int] = field(default_factory=dict)

    @property
    def assignment(self) -> Assignment:
        return self.commission.assignment if self.commission else Assignment()

    @property
    def objective(self) -> str:
        if self.commission:
            return self.commission.objective
        return (
            "Find the launch velocity with the highest recurrence score in the complete scenario."
        )

    def index_of(self, number: int) -> int | None:
        """The local index of the observation with this id."""
        return self._indices.get(number)

    def add_flight(self, seen: Observation) -> None:
        if seen.id not in self._indices:
            self.flights.append(seen)
            self._indices[seen.id] = len(self.flights)
