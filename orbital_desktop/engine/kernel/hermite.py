"""The path inside a step: the quintic with the position, velocity and acceleration of its ends."""

from orbital_desktop.engine.kernel.lanes import Lanes, inlined, splat
from orbital_desktop.engine.kernel.layout import Sample

Weights = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]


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
def blend(both: tuple[Weights, Weights], a: Sample, b: Sample) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """x, y, vx, vy between the nodes `a` and `b`."""
    p, v = both
    dx, dy = splat(b.x) - a.x, splat(b.y) - a.y
    return (
        a.x + p[0] * dx + p[1] * a.vx + p[2] * b.vx + p[3] * a.ax + p[4] * b.ax,
        a.y + p[0] * dy + p[1] * a.vy + p[2] * b.vy + p[3] * a.ay + p[4] * b.ay,
        v[0] * dx + v[1] * a.vx + v[2] * b.vx + v[3] * a.ax + v[4] * b.ax,
        v[0] * dy + v[1] * a.vy + v[2] * b.vy + v[3] * a.ay + v[4] * b.ay,
    )
