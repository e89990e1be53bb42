"""Seeded clouds of launches: a few numbers in a request stand for thousands of launches."""

from typing import Annotated

import numpy as np
from pydantic import Field

from orbital_desktop.engine.flight import Floats
from orbital_desktop.schema import Checked, Count, Pair, Positive, Seed

MOST_LAUNCHES = 1024**2


class Cloud(Checked):
    """Launches scattered round the centres, each at a scale of its own."""

    centres: Annotated[tuple[Pair, ...], Field(min_length=1, max_length=256)]
    spread: tuple[Positive, Positive]
    size: Annotated[Count, Field(le=MOST_LAUNCHES)]
    seed: Seed = 0

    def launches(self) -> Floats:
        random = np.random.default_rng(self.seed)
        centres = np.resize(self.centres, (self.size, 2))
        scales = np.exp(random.uniform(*np.log(sorted(self.spread)), (self.size, 1)))
        return centres + scales * random.standard_normal((self.size, 2))
