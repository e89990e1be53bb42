"""Statistics of lifetimes, some of which are cut short before the flight has ended."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orbital_desktop.engine.flight import Floats, Outcome

Z95 = 1.959963984540054
"""Standard deviations that hold 95% of a normal distribution."""
SURVIVED = (Outcome.HORIZON_REACHED.code, Outcome.RUNAWAY_GUARD.code)
CENSORED = (*SURVIVED, Outcome.SOLVER_ERROR.code)
"""These say only that a flight lasted at least so long."""
_RESAMPLES, _GROUPS = 2000, 5000


class SurvivalCurve(NamedTuple):
    """Steps: each value holds from its time until the next."""

    times: Floats
    survival: Floats
    low: Floats
    high: Floats
    """With `low`, a 95% band for each time by itself."""
    alive: NDArray[np.int64]
    """How many flights are known to be still flying."""

    def at(self, times: Floats) -> "SurvivalCurve":
        rows = np.maximum(np.searchsorted(self.times, times, side="right") - 1, 0)
        return SurvivalCurve(
            times, self.survival[rows], self.low[rows], self.high[rows], self.alive[rows]
        )

    def thinned(self, most: int) -> "SurvivalCurve":
        """At most `most` steps: half evenly spaced in time, and half where flights end."""
        if len(self.times) <= most:
            return self
        even = np.linspace(self.times[0], self.times[-1], most // 2)
        ranks = np.linspace(0, len(self.times) - 1, most // 2).astype(int)
        return self.at(np.union1d(even, self.times[ranks]))


def wilson(share: Floats, count: Floats) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a proportion. It keeps its width where all or none survive."""
    weight = Z95**2 / count
    middle = (share + weight / 2) / (1 + weight)
    reach = np.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return np.clip(middle - reach, 0, share), np.clip(middle + reach, share, 1)


def survival_curve(start: float, end_times: Floats, codes: NDArray[np.uint8]) -> SurvivalCurve:
    """The Kaplan-Meier estimate, from `start` to the last ending."""
    times, step = np.unique(np.append(start, end_times), return_inverse=True)
    step = step[1:]
    ended = np.bincount(step, minlength=len(times))
    died = np.bincount(step[~np.isin(codes, CENSORED)], minlength=len(times))
    survived = np.bincount(step[np.isin(codes, SURVIVED)], minlength=len(times))
    at_risk = np.cumsum(ended[::-1])[::-1]
    survival = np.cumprod(1 - died / at_risk, dtype=np.float64)
    # As many flights as would give this many at risk if none had been censored.
    effective = at_risk / np.append(1.0, survival[:-1])
    return SurvivalCurve(times, survival, *wilson(survival, effective), at_risk - ended + survived)


def mean_interval(values: Floats) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of the mean. The same values give the same interval.

    Beyond a few thousand values, smaller resamples are drawn and their scatter is scaled down
    (the m out of n bootstrap), so that the cost stops growing.
    """
    random, size, mean = np.random.default_rng(0), min(len(values), _GROUPS), values.mean()
    means = np.array([random.choice(values, size).mean() for _ in range(_RESAMPLES)])
    low, high = mean + (np.quantile(means, [0.025, 0.975]) - mean) * np.sqrt(size / len(values))
    return float(low), float(high)
