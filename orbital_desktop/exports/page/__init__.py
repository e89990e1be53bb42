"""One HTML file that plays flights in a browser, with no network."""

import base64
import html
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from orbital_desktop import paths
from orbital_desktop.engine.conditions import Conditions, base_conditions
from orbital_desktop.engine.field import Field
from orbital_desktop.engine.flight import Flight, Floats, Outcome
from orbital_desktop.episodes.records import Observation
from orbital_desktop.exports import palette
from orbital_desktop.exports.paths_shown import MOST_STATES, frame_of, whole_region
from orbital_desktop.exports.subject import Subject
from orbital_desktop.exports.task import Task

STATES = 200_000
"""Shared among a page's flights. Each takes 27 bytes."""
_FEWEST_STATES, _STATES_PER_TURN = 12, 6
"""Whatever the share, a path keeps enough states to have its shape."""
_SCRIPTS = ("flights.js", "drawing.js", "controls.js")


def write_page(subject: Subject, path: Path, rotating: bool, replace: bool, task: Task) -> None:
    scenario, listed = subject.scenario, subject.listed
    field = Field(scenario, base_conditions(scenario), subject.forcing)
    places = {each: n for n, each in enumerate(dict.fromkeys(seen.conditions for seen in listed))}
    gravity, step = scenario.gravity, scenario.forcing.grid_step
    knots = int(max((seen.end_time for seen in listed), default=0) / step) + 2
    study = {
        "noun": subject.noun,
        "best": subject.best and subject.best.id,
        "rotating": rotating,
        "frame": frame_of(scenario, True)._asdict(),
        "bodies": {
            "offsets": gravity.offsets,
            "radii": gravity.collision_radii,
            "phase": gravity.phase,
            "speed": gravity.angular_speed,
        },
        "forcing": {"step": step, "table": _packed(subject.forcing[:knots])},
        "names": field.names,
        "layers": [layer._asdict() for layer in palette.layers(scenario)],
        "magnifications": palette.MAGNIFICATIONS,
        "colours": {
            "bodies": palette.BODY_COLOURS,
            "path": palette.path_colour(0),
            "faint": palette.FAINT_COLOUR,
            "best": palette.BEST_COLOUR,
        },
        "outcomes": [outcome.words for outcome in Outcome],
        "conditions": [_conditions_entry(subject, each) for each in places],
    }
    before, after = _source("page.html").split("$flights")
    parts = {
        "name": html.escape(scenario.name),
        "origin": html.escape(subject.origin),
        "style": _source("page.css"),
        "study": _json(study),
        "force_law": field.javascript,
        "script": "\n".join(map(_source, _SCRIPTS)),
    }
    allowed = allowances(listed, subject.best)
    with (
        paths.whole_file(path, replace=replace) as partial,
        partial.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.write(Template(before).substitute(parts))
        for index, seen in enumerate(task.each(listed)):
            entry = _flight_entry(seen, subject.flight(seen.id), allowed[index])
            file.write(",\n" * bool(index) + _json(entry | {"conditions": places[seen.conditions]}))
        file.write(Template(after).substitute(parts))


def allowances(listed: Sequence[Observation], best: Observation | None) -> list[int]:
    """How many states each flight may keep: the best all that can be shown, the rest a share."""
    share = STATES / max(sum(min(seen.samples, MOST_STATES) for seen in listed), 1)

    def allowance(seen: Observation) -> int:
        fewest = _FEWEST_STATES + _STATES_PER_TURN * seen.turns
        return int(min(max(share * min(seen.samples, MOST_STATES), fewest), MOST_STATES))

    return [MOST_STATES if seen is best else allowance(seen) for seen in listed]


def telling_samples(states: Floats, most: int) -> NDArray[np.intp]:
    """The indices of at most `most` samples with both ends, closest where the velocity bends.

    The page joins them by cubics, so few are needed except in a close pass.
    """
    if len(states) <= most:
        return np.arange(len(states))
    bends = np.nan_to_num(np.cbrt(np.hypot(*np.diff(states[:, 2:], 2, axis=0).T)), posinf=0)
    effort = np.cumsum(bends + (bends.mean() / 4 or 1))
    inner = 1 + np.searchsorted(effort, np.linspace(0, effort[-1], most)[1:-1])
    return np.unique(np.r_[0, inner, len(states) - 1])


def _flight_entry(seen: Observation, flight: Flight, most: int) -> dict[str, Any]:
    kept, start = telling_samples(flight.states, most), flight.times[0]
    cycles = flight.cycles[:, 0] - start, flight.recurrence, flight.similarities
    return {
        "id": seen.id,
        "launch": (seen.vx, seen.vy),
        "score": seen.score,
        "outcome": seen.outcome.code,
        "end": seen.end_time,
        "samples": seen.samples,
        "path": _packed(np.column_stack([flight.times[kept] - start, flight.states[kept]])),
        "cycles": _packed(np.column_stack(cycles), "<f8"),
    }


def _conditions_entry(subject: Subject, conditions: Conditions) -> dict[str, Any]:
    scenario, base = subject.scenario, base_conditions(subject.scenario)
    return {
        "label": conditions.describe(base),
        "complete": conditions.comparable(base),
        "start": conditions.interval[0],
        "limits": conditions.radial_limits,
        "box": conditions.spatial_box,
        "region": whole_region(scenario, conditions)._asdict(),
        "parameters": Field(scenario, conditions, subject.forcing).parameters,
    }


def _packed(table: Floats, kind: str = "<f4") -> str:
    largest = np.finfo(kind).max
    return base64.b64encode(table.clip(-largest, largest).astype(kind).tobytes()).decode()


def _json(value: object) -> str:
    """With no "<", so that no text can end the script element that holds it."""
    return to_json(value, inf_nan_mode="null").decode().replace("<", r"\u003c")


def _source(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text(encoding="utf-8")
