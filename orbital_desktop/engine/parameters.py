"""The numbers that a scenario and its conditions put into the force law.

They are read when a flight is flown, so that only a change of Shape needs compiling.
"""

from typing import NamedTuple

from orbital_desktop.engine.conditions import Conditions
from orbital_desktop.engine.scenario import Scenario, Term


class Shape(NamedTuple):
    """What the force law's formula depends on."""

    bodies: int
    terms: tuple[Term, ...]


def shape_of(scenario: Scenario) -> Shape:
    return Shape(len(scenario.gravity.masses), scenario.terms)


def parameter_names(shape: Shape) -> list[str]:
    bodies = [f"{name}_{n + 1}" for n in range(shape.bodies) for name in ("mass", "offset")]
    switches = [f"switch_{index}" for index in range(len(shape.terms))]
    return ["a", "w_m", "k", "w_r", "sigma", "phase", "w_b", *bodies, *switches]


def parameter_values(scenario: Scenario, conditions: Conditions) -> list[float]:
    """In the order of `parameter_names`."""
    on = {name: float(name not in conditions.terms_off) for name in scenario.term_names}
    physics, gravity = scenario.physics, scenario.gravity
    values = [
        scenario.study.a * on["modulation"],
        physics.modulation_frequency,
        physics.rotating_amplitude * on["rotating"],
        physics.rotating_frequency,
        scenario.study.sigma * on["forcing"],
        gravity.phase,
        gravity.angular_speed,
    ]
    for name, mass, offset in zip(
        scenario.body_names, gravity.masses, gravity.offsets, strict=True
    ):
        values.append(0.0 if name in conditions.bodies_off else mass * on["central"])
        values.append(offset if conditions.gravity_mode == "resolved" else 0.0)
    return values + [on[term.name] for term in scenario.terms]
