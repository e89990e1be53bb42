"""The path inside a step: the quintic with the position, velocity and acceleration of its ends."""

from orbital_desktop.engine.kernel.lanes import Lanes, inlined
from orbital_desktop.engine.kernel.layout import Sample

Weights = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]
Ends = tuple[Lanes, Lanes, Lanes]
"""A coordinate, its rate and its acceleration, at one end of a step."""


@inlined
def weights(s: Lanes, h: float) -> tuple[Weights, Weights]:
    """For position and for velocity, at the fractions `s` of a step of length `h`."""
    q = 1.0 - s
    s2, q2 = s * s, q * q
    s3, q3, half = s2 * s, q2 * q, 0.5 * h
    position = (
        s3 * (1.0 + 3.0 * q + 6.0 * q2),
        h * s * q3 * (1.0 + 3.0 * s),
        -h * s3 * q * (1.0 + 3.0 * q),
        half * h * s2 * q3,
        half * h * s3 * q2,
    )
    velocity = (
        30.0 / h * s2 * q2,
        q2 * (1.0 + 2.0 * s - 15.0 * s2),
        s2 * (1.0 + 2.0 * q - 15.0 * q2),
        half * s * q2 * (2.0 - 5.0 * s),
        -half * s2 * q * (2.0 - 5.0 * q),
    )
    return position, velocity


@inlined
def mix(both: tuple[Weights, Weights], begin: Ends, end: Ends) -> tuple[Lanes, Lanes]:
    """A coordinate and its rate."""
    (p, w), (r, v, a), (r1, v1, a1) = both, begin, end
    change = r1 - r
    return (
        r + p[0] * change + p[1] * v + p[2] * v1 + p[3] * a + p[4] * a1,
        w[0] * change + w[1] * v + w[2] * v1 + w[3] * a + w[4] * a1,
    )


@inlined
def blend(both: tuple[Weights, Weights], a: Sample, b: Sample) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """x, y, vx, vy between the nodes `a` and `b`."""
    x, vx = mix(both, (a.x, a.vx, a.ax), (b.x, b.vx, b.ax))
    y, vy = mix(both, (a.y, a.vy, a.ay), (b.y, b.vy, b.ay))
    return x, y, vx, vy
