"""Finding the first boundary that a step crosses, also one that it dips in and out of."""

from orbital_desktop.engine.kernel.hermite import blend, weights
from orbital_desktop.engine.kernel.lanes import (
    WIDTH,
    Lanes,
    Mask,
    bits,
    compiled,
    inlined,
    lane_numbers,
    lowest_bit,
    maximum,
    minimum,
    pick,
    splat,
)
from orbital_desktop.engine.kernel.layout import (
    DISC,
    RING,
    Boundary,
    Pack,
    Problem,
    Sample,
    boundary_at,
)
from orbital_desktop.engine.kernel.series import cos, sin

_PARTS = WIDTH - 1
_ZOOMS = 4
"""At most. Each narrows a crossing sevenfold, and two will do for any but a graze."""
_STRAIGHT = 1e-3
"""With no more bend than this, a parabola through the bracket errs by under 1e-9 of a step."""
NEVER = 2.0


@inlined
def straying(pack: Pack, extra: float) -> Lanes:
    """How far a step may lie from its chord, in a frame with this extra acceleration.

    A path stays within a h^2 / 8 of it. Twice that is allowed, as `a` is known only at the ends.
    """
    pull = maximum(abs(pack.ax) + abs(pack.ay), abs(pack.ax1) + abs(pack.ay1))
    return 0.25 * pack.h2 * (pull + extra)


@inlined
def near_boundary(problem: Problem, pack: Pack, accepted: Mask) -> int:
    """The lanes whose step may have touched a boundary, in one byte for each boundary."""
    stray = straying(pack, 0.0)
    near = 0
    for index in range(problem.boundary_count):
        boundary = boundary_at(problem.boundaries, index)
        x, y, x1, y1, offset = pack.x, pack.y, pack.x1, pack.y1, boundary.offset
        if boundary.shape == DISC:
            x, y = x - offset * pack.axis_x, y - offset * pack.axis_y
            x1, y1 = x1 - offset * pack.axis_x1, y1 - offset * pack.axis_y1
            reach = boundary.reach + straying(pack, abs(offset) * problem.binary_speed**2)
            chord = (x1 - x) * (x1 - x) + (y1 - y) * (y1 - y)
            closest = minimum(x * x + y * y, x1 * x1 + y1 * y1) - 0.25 * chord
            touched = closest <= reach * reach
        elif boundary.shape == RING:
            reach = maximum(boundary.reach - stray, 0.0)
            touched = maximum(x * x + y * y, x1 * x1 + y1 * y1) >= reach * reach
        else:
            nx, ny = boundary.normal_x, boundary.normal_y
            touched = maximum(nx * x + ny * y, nx * x1 + ny * y1) + stray >= boundary.reach
        near |= bits(touched & accepted) << (WIDTH * index)
    return near


@inlined
def _gap(
    problem: Problem, boundary: Boundary, a: Sample, b: Sample, s: Lanes
) -> tuple[Lanes, Lanes]:
    """A measure that is positive on the allowed side, and one with the sign of its rate."""
    x, y, vx, vy = blend(weights(s, b.t - a.t), a, b)
    if boundary.shape == RING:
        return boundary.reach**2 - (x * x + y * y), -(x * vx + y * vy)
    if boundary.shape != DISC:
        nx, ny = boundary.normal_x, boundary.normal_y
        return boundary.reach - (nx * x + ny * y), -(nx * vx + ny * vy)
    if boundary.offset != 0.0:
        speed = problem.binary_speed
        angle = problem.binary_phase + speed * (a.t + (b.t - a.t) * s)
        body_x, body_y = boundary.offset * cos(angle), boundary.offset * sin(angle)
        x, y, vx, vy = x - body_x, y - body_y, vx + speed * body_y, vy - speed * body_x
    return x * x + y * y - boundary.reach**2, x * vx + y * vy


@inlined
def _suspects(gap: Lanes, rate: Lanes) -> int:
    """Of the seven parts between eight points, those that end inside or hold a closest approach."""
    closing, inside = bits(rate < 0.0), bits(gap <= 0.0)
    return int((inside >> 1 | closing & ~(closing >> 1)) & (2**_PARTS - 1))


@compiled
def crossing(problem: Problem, boundary: Boundary, a: Sample, b: Sample) -> float:
    """The fraction of the step from `a` to `b` at which it first meets the boundary, or NEVER."""
    points = lane_numbers(0.0)
    gap, rate = _gap(problem, boundary, a, b, points / _PARTS)
    if pick(gap, 0) <= 0.0:
        return 0.0
    coarse = _suspects(gap, rate)
    while coarse:
        part, width = lowest_bit(coarse), 1.0 / _PARTS
        coarse &= coarse - 1
        low = part * width
        for zoom in range(_ZOOMS):
            width /= _PARTS
            gap, rate = _gap(problem, boundary, a, b, splat(low) + width * points)
            # Rounding can move a bracket's far end back outside; the last part still holds it.
            part = lowest_bit(_suspects(gap, rate) | 1 << (_PARTS - 1))
            low += part * width
            early, late = pick(rate, part), pick(rate, part + 1)
            bend = (late - early) / (late + early)
            if zoom and abs(bend) < _STRAIGHT:
                break
        before, after = pick(gap, part), pick(gap, part + 1)
        if after <= 0.0:
            share = before / (before - after) if before > 0.0 else 0.0
            if abs(bend) < 1.0:
                share += bend * share * (1.0 - share)
            return float(low + width * share)
    return NEVER
