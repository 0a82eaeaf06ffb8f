"""The true functions, as Taylor series with bounded tails."""

import itertools
import math
from collections.abc import Callable

from gmpy2 import mpq
from mpmath import mp, mpf

from mathlib.proof.float64.forms import Rational, Taylor, require, two_to

_TAIL = two_to(-80)


def known(number: Callable[[], mpf], bits: int = 256) -> Taylor:
    """A constant below 4 from mpmath, which is trusted with all but the last 32 bits that it computes."""
    with mp.workprec(bits + 32):
        return Taylor.of(mpq(int(mp.ldexp(number(), bits)), 1 << bits)).widened(two_to(1 - bits))


LN2, LOG2_E, PI = known(lambda: mp.ln2), known(lambda: 1 / mp.ln2), known(lambda: mp.pi)
INVERSE_PI = known(lambda: 1 / mp.pi, 1400)


def _series(x: Taylor, coefficient: Callable[[int], Rational]) -> Taylor:
    """The sum of coefficient(n) x^n. Coefficients must not grow in magnitude, so a geometric series bounds the tail."""
    size = x.magnitude
    require(size < 0.7, "a series converges quickly")
    size = mpq(math.nextafter(float(size), 1))
    tails = (abs(coefficient(n)) * size**n / (1 - size) for n in itertools.count())
    count, tail = next((n, tail) for n, tail in enumerate(tails) if tail < _TAIL)
    total = Taylor.of(0)
    for n in reversed(range(count)):
        total = total * x + coefficient(n)
    return total.widened(tail)


def expm1_over_x(x: Taylor) -> Taylor:
    return _series(x, lambda n: mpq(1, math.factorial(n + 1)))


def expm1(x: Taylor) -> Taylor:
    return x * expm1_over_x(x)


def log1p_over_x(x: Taylor) -> Taylor:
    """log(1 + x) = 2 atanh(s), with s = x / (2 + x)."""
    inverse = reciprocal(x + 2)
    s = x * inverse
    return inverse * _series(s * s, lambda n: mpq(2, 2 * n + 1))


def sin_over_x(x: Taylor) -> Taylor:
    return _series(x * x * mpq(1, 6), lambda n: mpq((-6) ** n, math.factorial(2 * n + 1)))


def cos(x: Taylor) -> Taylor:
    return _series(x * x * mpq(1, 2), lambda n: mpq((-2) ** n, math.factorial(2 * n)))


def tanh_over_x(x: Taylor) -> Taylor:
    ratio = expm1_over_x(x * 2)
    return ratio * reciprocal(x * ratio + 1)


def reciprocal(x: Taylor) -> Taylor:
    require(x.least_magnitude > 0, "a divisor is not zero")
    return _series(x * (-1 / x.centre) + 1, lambda n: mpq(1)) * (1 / x.centre)
