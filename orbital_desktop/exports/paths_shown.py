"""A flight as it is drawn: thinned, perhaps in the co-rotating frame, and with room round it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orbital_desktop.engine.conditions import Conditions
from orbital_desktop.engine.flight import Flight, Floats
from orbital_desktop.engine.scenario import Scenario

MOST_STATES = 10_000


class Frame(NamedTuple):
    """Axes that stand at the angle `phase + speed * t`. The default is the inertial frame."""

    phase: float = 0.0
    speed: float = 0.0
    label: str = "inertial frame"

    def turn(self, time: Floats | float, vectors: Floats) -> Floats:
        """(..., 2) positions or accelerations along these axes. No fictitious force is added."""
        return _rotated(vectors, -(self.phase + self.speed * np.asarray(time)))

    def turn_back(self, time: Floats | float, vectors: Floats) -> Floats:
        """The inverse of `turn`."""
        return _rotated(vectors, self.phase + self.speed * np.asarray(time))

    def states(self, time: Floats | float, states: Floats) -> Floats:
        """(..., 4) as seen from this frame: the velocity loses the frame's own motion."""
        positions = self.turn(time, states[..., :2])
        carried = self.speed * positions[..., ::-1] * (-1, 1)
        return np.concatenate([positions, self.turn(time, states[..., 2:]) - carried], axis=-1)


def _rotated(vectors: Floats, angle: Floats) -> Floats:
    x, y, cos, sin = vectors[..., 0], vectors[..., 1], np.cos(angle), np.sin(angle)
    return np.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)


def frame_of(scenario: Scenario, rotating: bool) -> Frame:
    """The co-rotating frame follows the binary, or with one attractor the rotating term's axes."""
    gravity = scenario.gravity
    if not rotating:
        return Frame()
    if gravity.kind == "single":
        # The term's matrix is a reflection in the line at half of its angle.
        speed = scenario.physics.rotating_frequency / 2
        return Frame(0.0, speed, "frame co-rotating with the rotating term")
    return Frame(gravity.phase, gravity.angular_speed, "frame co-rotating with the binary")


def kept_samples(count: int, most: int = MOST_STATES) -> NDArray[np.intp]:
    """The indices of at most `most` evenly spread samples, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def thinned(flight: Flight, most: int = MOST_STATES) -> tuple[Floats, Floats]:
    """The times and states to show."""
    if len(flight.times) <= most:
        return flight.times, flight.states
    kept = kept_samples(len(flight.times), most)
    return flight.times[kept], flight.states[kept]


def shown_path(flight: Flight, frame: Frame, most: int = MOST_STATES) -> tuple[Floats, Floats]:
    """The thinned times, and their states in the frame."""
    times, states = thinned(flight, most)
    return times, frame.states(times, states)


def state_at(times: Floats, states: Floats, time: float) -> Floats:
    """Linear between samples. It rests at the first state before them, and at the last after."""
    after = int(np.searchsorted(times, time, side="right"))
    if after in (0, len(times)):
        return np.array(states[max(after - 1, 0)])
    part = (time - times[after - 1]) / (times[after] - times[after - 1])
    return np.asarray(states[after - 1] + part * (states[after] - states[after - 1]))


class Extent(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    def squared(self) -> "Extent":
        """The smallest square about the same centre that holds it."""
        x, y = (self.left + self.right) / 2, (self.bottom + self.top) / 2
        half = max(self.right - self.left, self.top - self.bottom) / 2
        return Extent(x - half, x + half, y - half, y + half)


def fit_paths(scenario: Scenario, paths: Iterable[Floats], frame: Frame | None = None) -> Extent:
    """Round these positions or states, or else the start, and round the bodies' orbits.

    In a frame where the bodies rest, only the one nearest the paths' middle is kept in view.
    """
    gravity = scenario.gravity
    start = np.array([scenario.setup.initial_position])
    points = np.concatenate([path[:, :2] for path in paths] or [start])
    points = points[np.isfinite(points).all(axis=1)]
    bodies = list(zip(gravity.offsets, gravity.collision_radii, strict=True))
    x, reach = 0.0, max(abs(offset) + radius for offset, radius in bodies)
    if frame and frame.speed and len(points):
        middle = (points[:, 0].min() + points[:, 0].max()) / 2
        x, reach = min(bodies, key=lambda body: abs(body[0] - middle))
    corners = np.concatenate([[(x - reach, -reach), (x + reach, reach)], points])
    low, high = corners.min(axis=0), corners.max(axis=0)
    margin = 0.06 * float((high - low).max()) or 1.0
    (left, bottom), (right, top) = (low - margin).tolist(), (high + margin).tolist()
    return Extent(left, right, bottom, top)


def whole_region(
    scenario: Scenario, conditions: Conditions, paths: Iterable[Floats] = ()
) -> Extent:
    """Round the outer limit and any box. With neither, twice as far out as the start."""
    box, outer = conditions.spatial_box, conditions.radial_limits[1]
    reach = outer or (0.0 if box else 2 * float(np.hypot(*conditions.position)))
    corners = [(-reach, -reach), (reach, reach), *([box[::2], box[1::2]] if box else [])]
    return fit_paths(scenario, [np.array(corners), *paths])
