"""Lays out the compiled solver's memory, and runs it on the calling thread."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from orbital_desktop.engine import compiler
from orbital_desktop.engine.boundaries import boundaries, outcome_at_launch
from orbital_desktop.engine.conditions import Conditions
from orbital_desktop.engine.flight import Floats
from orbital_desktop.engine.forcing import knot_before, knot_count, snap
from orbital_desktop.engine.kernel import layout, tableau
from orbital_desktop.engine.kernel.lanes import WIDTH
from orbital_desktop.engine.parameters import parameter_values, shape_of
from orbital_desktop.engine.scenario import Scenario
from orbital_desktop.errors import wrong

PACKS = 4
"""Enough independent work to keep the divider busy, and little enough to stay in the L1 cache."""
_STEPS_IN_FLIGHT = 4_000_000
_TABLE_KNOTS = 2048
"""Later knots are rare, and would crowd the cache."""
_ORDER_ROOM = (PACKS + 1) * WIDTH
ROUNDS = 4096
"""Steps between two looks at the caller: a few milliseconds."""
_NODES = tableau.NODES[1:].copy()
_SHAPES = {"disc": layout.DISC, "ring": layout.RING, "wall": layout.WALL}

Records = NDArray[np.void]


def _address(array: NDArray[Any]) -> int:
    return int(array.ctypes.data)


def _aligned(size: int) -> tuple[Floats, int]:
    """Uninitialised doubles that begin on a cache line, and their address."""
    memory = np.empty(size + WIDTH)
    address = _address(memory)
    first = -address % 64 // 8
    return memory[first : first + size], address + 8 * first


def _padded(count: float) -> int:
    """Whole vectors, and an odd number of them, so that rows do not share cache sets."""
    return (math.ceil(count / WIDTH) | 1) * WIDTH


class Recorded(NamedTuple):
    times: Floats
    states: Floats
    cycles: Floats


class Machine:
    """The compiled solver, set up for one scenario under one set of conditions."""

    def __init__(self, scenario: Scenario, conditions: Conditions) -> None:
        solver, persistence, gravity = conditions.solver, scenario.persistence, scenario.gravity
        grid_step = scenario.forcing.grid_step
        start, end = (snap(time, grid_step) for time in conditions.interval)
        if not 0 <= start < end:
            raise wrong("interval", "should end after it starts")
        self.conditions, self.shape = conditions, shape_of(scenario)
        self.at_launch = outcome_at_launch(scenario, conditions)
        self.knots = knot_count(end, grid_step)
        self.sample_count = math.ceil((end - start) / solver.sample_step) + 3
        # A flight that never completes a revolution keeps all its steps, so few long ones fly.
        steps = math.ceil((end - start) / solver.max_step)
        self._most_packs = min(PACKS, max(_STEPS_IN_FLIGHT // (WIDTH * steps), 1))
        self._advance = compiler.compiled_solver().advance
        law = compiler.compiled_step(self.shape)
        self._parameters = np.array(parameter_values(scenario, conditions))
        self._boundaries = np.array(
            [
                (_SHAPES[each.shape], each.outcome.code, each.reach, each.offset, *each.normal)
                for each in boundaries(scenario, conditions)
            ],
            layout.Boundary.dtype,
        )
        span = min(layout.BLOCK_NODES * solver.max_step / solver.sample_step, self.sample_count)
        self._sample_room = _padded(span + 4 * WIDTH)
        self._table_room = _padded(4 * persistence.phase_samples)
        self._mark_room = _padded(persistence.phase_samples + WIDTH)
        self._clock_size = law.CLOCK_SLOTS * WIDTH
        table_knots = min(self.knots, _TABLE_KNOTS)
        self._readings, self._first_reading = _aligned(table_knots * self._clock_size)
        self._problem = layout.Problem.make(
            step=law.step.address,
            parameters=_address(self._parameters),
            clock_slots=law.CLOCK_SLOTS,
            nodes=_address(_NODES),
            readings=self._first_reading,
            table_knots=table_knots,
            start=start,
            end=end,
            asked_end=conditions.interval[1],
            first_knot=min(knot_before(start, grid_step), self.knots - 2),
            last_knot=self.knots - 1,
            x=conditions.position[0],
            y=conditions.position[1],
            grid_step=grid_step,
            max_step=solver.max_step,
            rtol=solver.rtol,
            atol=max(solver.atol, 1e-100),
            boundaries=_address(self._boundaries),
            boundary_count=len(self._boundaries),
            binary_phase=gravity.phase,
            binary_speed=gravity.angular_speed,
            sample_step=solver.sample_step,
            sample_room=self._sample_room,
            phase_samples=persistence.phase_samples,
            table_room=self._table_room,
            position_scale=persistence.position_scale,
            velocity_scale=persistence.velocity_scale,
            period_scale=persistence.relative_period_scale,
        )
        self._address = _address(self._problem)
        law.tabulate.ctypes(self._address)

    def fly(
        self, launches: Floats, forcing: Floats, megno: bool, watch: Callable[[int], None]
    ) -> Records:
        """The Result of each launch. `forcing` is one table, or one for each launch.

        `watch` hears how many flights have ended every few milliseconds, and may raise to stop.
        """
        return self._run(launches, forcing, megno, watch, {})[0]

    def record(
        self,
        launch: Floats,
        forcing: Floats,
        megno: bool,
        watch: Callable[[int], None],
        stride: int,
    ) -> tuple[Records, Recorded]:
        """One flight's Result, with every `stride`-th sample and its cycles."""
        room = self.sample_count // stride + 3
        times, states = np.empty(room), np.empty((room, 4))
        cycles = np.empty((self.sample_count // 2, layout.CYCLE_SIZE))
        path = {"times": _address(times), "states": _address(states), "cycles": _address(cycles)}
        results, job = self._run(launch, forcing, megno, watch, path | {"stride": stride})
        kept = int(job["samples_kept"])
        times, states = times[:kept], states[:kept]
        if self.at_launch:
            times = np.array(self.conditions.interval[:1])
            states = np.array([[*self.conditions.position, *launch[0]]])
        elif kept < room // 2:
            times, states = times.copy(), states.copy()
        return results, Recorded(times, states, cycles[: job["cycle_count"]].copy())

    def _run(
        self,
        launches: Floats,
        forcing: Floats,
        megno: bool,
        watch: Callable[[int], None],
        path: dict[str, int],
    ) -> tuple[Records, np.void]:
        count = len(launches)
        # The kernel trusts its pointers, so everything that it will read is checked here.
        launches = np.ascontiguousarray(launches, np.float64).reshape(count, 2)
        forcing = np.ascontiguousarray(forcing, np.float64)
        if forcing.shape[:-2] not in ((), (count,)) or forcing.shape[-1] != 2:
            raise ValueError(f"{count} launches cannot use a forcing of shape {forcing.shape}")
        if forcing.shape[-2] < self.knots:
            raise ValueError(f"the forcing has {forcing.shape[-2]} of {self.knots} knots")
        results = np.zeros(count, layout.Result.dtype)
        if self.at_launch:
            results["outcome"], results["megno"] = self.at_launch.code, math.nan
            results["end_time"] = self.conditions.interval[0]
            return results, layout.Job.make()[0]

        packs = min(-(-count // WIDTH), self._most_packs)
        lanes = packs * WIDTH
        _scratch, places = self._scratch(packs, min(lanes, count))
        blocks, first_block = _aligned((2 * lanes + 8 * min(lanes, count)) * layout.BLOCK_SIZE)
        jobs = layout.Job.make(
            problem=self._address,
            launches=_address(launches),
            launch_count=count,
            forcing=_address(forcing),
            forcing_stride=forcing[0].size if forcing.ndim == 3 else 0,
            results=_address(results),
            tangent_step=compiler.compiled_tangent(self.shape).step.address if megno else 0,
            pack_count=packs,
            order_room=_ORDER_ROOM,
            table_place=(self._first_reading - places["readings"]) // 8,
            blocks=first_block,
            block_room=len(blocks) // layout.BLOCK_SIZE - 1,
            **places,
            **path,
        )
        job, address = jobs[0], _address(jobs)
        while (finished := self._advance(address, ROUNDS)) < count:
            watch(finished)
            if job["blocks_held"] + lanes >= job["block_room"]:
                (blocks, job["blocks"]), smaller = _aligned(2 * len(blocks)), blocks
                blocks[: len(smaller)] = smaller
                job["block_room"] *= 2
        return results, job

    def _scratch(self, packs: int, lanes: int) -> tuple[Floats, dict[str, int]]:
        """One allocation, cut into the job's areas, each of which begins on a cache line."""
        sizes = {
            "packs": packs * layout.Pack.size,
            "stages": packs * layout.STAGE_SIZE,
            "clocks": packs * layout.STAGES * self._clock_size,
            "orders": 3 * _ORDER_ROOM,
            "readings": packs * WIDTH * self._clock_size,
            "tallies": packs * WIDTH * layout.Tally.size,
            "arcs": 2 * lanes * layout.Arc.size,
            "tables": lanes * self._table_room,
            "samples": layout.SAMPLE_ROWS * self._sample_room,
            "marks": self._mark_room,
        }
        (scratch, place), places = _aligned(sum(sizes.values())), {}
        for name, size in sizes.items():
            places[name] = place
            place += 8 * size
        return scratch, places


@lru_cache(maxsize=16)
def machine_for(scenario: Scenario, conditions: Conditions) -> Machine:
    return Machine(scenario, conditions)
