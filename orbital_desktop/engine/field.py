"""The force law's terms at any place and time, for arrows and readouts."""

import numpy as np
from numpy.typing import ArrayLike

from orbital_desktop.engine import compiler
from orbital_desktop.engine.conditions import Conditions
from orbital_desktop.engine.flight import Floats
from orbital_desktop.engine.forcing import push_at
from orbital_desktop.engine.parameters import parameter_values, shape_of
from orbital_desktop.engine.scenario import Scenario


class Field:
    """One flight's own equation, with its forcing."""

    def __init__(self, scenario: Scenario, conditions: Conditions, forcing: Floats) -> None:
        self.scenario, self.forcing = scenario, forcing
        self.names = scenario.body_names + scenario.term_names
        """Each body's pull, then each term. `central` is the sum of the pulls."""
        self.parameters = parameter_values(scenario, conditions)
        self._printed = compiler.printed_terms(shape_of(scenario))

    @property
    def javascript(self) -> str:
        """A function of (t, x, y, eta_x, eta_y, parameters) that lists x and y for each name."""
        return str(self._printed.JAVASCRIPT)

    def at(self, time: Floats | float, x: ArrayLike, y: ArrayLike) -> dict[str, Floats]:
        """(..., 2) for each of `names`, and for their `total`. Not finite at a singularity."""
        t, x, y = np.asarray(time, float), np.asarray(x, float), np.asarray(y, float)
        eta = push_at(self.forcing, self.scenario.forcing.grid_step, t)
        vectors = np.empty((len(self.names), *np.broadcast_shapes(t.shape, x.shape, y.shape), 2))
        with np.errstate(all="ignore"):
            for index, part in enumerate(self._printed.terms(t, x, y, *eta, self.parameters)):
                vectors[index // 2, ..., index % 2] = part
            total = vectors[len(self.scenario.body_names) :].sum(axis=0)
        return dict(zip(self.names, vectors, strict=True)) | {"total": total}
