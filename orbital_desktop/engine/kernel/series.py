"""Polynomials, and the sine and cosine from them. LLVM has no vector form of either."""

import math

from numpy.polynomial import Chebyshev, Polynomial

from orbital_desktop.engine.kernel.lanes import Lanes, inlined, rint, splat


@inlined
def polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """From the highest power down, for an even count. Odd and even powers run side by side."""
    square, odd, even = x * x, splat(coefficients[0]), splat(coefficients[1])
    for index in range(2, len(coefficients), 2):
        odd, even = odd * square + coefficients[index], even * square + coefficients[index + 1]
    return odd * x + even


def _economised(parity: int) -> tuple[float, ...]:
    """Eight terms in x**2 for cos x, or for sin x / x, good to 2e-15 within pi / 2.

    They are Taylor's series less its highest Chebyshev components.
    """
    powers = range(0, 26, 2)
    series = Polynomial([(-1) ** (n // 2) / math.factorial(n + parity) for n in powers])
    tail = series.convert(domain=[0, math.pi**2 / 4], kind=Chebyshev)
    tail.coef[:8] = 0
    return tuple((series - tail.convert(kind=Polynomial)).coef[7::-1].tolist())


_COSINE, _SINE = _economised(0), _economised(1)


@inlined
def _half_turns(angle: Lanes) -> tuple[Lanes, Lanes]:
    """The angle less its nearest multiple of pi, and the sign that this multiple gives."""
    count = rint(angle * (1 / math.pi))
    odd = abs(count - 2.0 * rint(0.5 * count))
    return angle - count * math.pi, 1.0 - 2.0 * odd


@inlined
def sin(angle: Lanes) -> Lanes:
    rest, sign = _half_turns(angle)
    return polynomial(_SINE, rest * rest) * (rest * sign)


@inlined
def cos(angle: Lanes) -> Lanes:
    rest, sign = _half_turns(angle)
    return polynomial(_COSINE, rest * rest) * sign
