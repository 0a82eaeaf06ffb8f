"""a! = gamma(1 + a), in the forms that let its large parts cancel against a power before anything is rounded."""

from dataclasses import dataclass

from mpmath import mp, mpf

from mathlib.algorithms.primitives.conversions import at_least
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.sums import in_floats
from mathlib.algorithms.special.working import Approximant, Wide, Working, repeat_wide
from mathlib.core.formats import F32, F64
from mathlib.ir import Value

OVER_TWO_PI = in_floats(lambda: 0.5 / mp.pi)
LARGE = {F32: 7, F64: 12}
"""Stirling's series serves from here up."""


def _stirling_rest(square: mpf) -> mpf:
    z = 1 / mp.sqrt(square)
    return z * (mp.loggamma(z) - (z - 0.5) * mp.log(z) + z - mp.log(2 * mp.pi) / 2)


STIRLING = {
    fmt: Polynomial(f"Stirling's series, for {fmt}", _stirling_rest, (0, LARGE[fmt] ** -2), bits, F64, lambda _: mpf(1))
    for fmt, bits in ((F32, 38), (F64, 55))
}
"""log z! = z log z - z + log(2 pi z) / 2 + P(1 / z^2) / z"""


def _odd_part(square: mpf) -> mpf:
    f = mp.sqrt(square)
    return (mp.rgamma(1 + f) - mp.rgamma(1 - f)) / (2 * f)


def _even_part(square: mpf) -> mpf:
    f = mp.sqrt(square)
    return (mp.rgamma(1 + f) + mp.rgamma(1 - f) - 2) / (2 * square)


# 1 / f! = 1 + f ODD(f^2) + f^2 EVEN(f^2), for |f| <= 1/2
ODD = Approximant("odd part of 1 / f!", _odd_part, (0, 0.25), (33, 54))
EVEN = Approximant("even part of 1 / f!", _even_part, (0, 0.25), (32, 53))


def inverse_minus_one(w: Working, f: Value) -> Value:
    """1 / f! - 1 for |f| <= 1/2, with its relative accuracy."""
    return f * w.ops.fma(f, EVEN(w, f * f), ODD(w, f * f))


def steps_to_large(w: Working, a: Value) -> Value:
    steps: Value = w.ops.call("ceil", at_least(float(LARGE[w.result]) - a, 0.0))
    return steps


@dataclass(frozen=True)
class Factorial:
    """a! = sqrt(2 pi z) z^a exp(rest - z) / product, where z = a + steps is large."""

    steps: Value
    z: Wide
    inverse: Wide
    """1 / z"""
    rest: Value
    product: Wide
    """Of (a + j) / z, for j from 1 to `steps`."""

    @classmethod
    def of(cls, w: Working, a: Value | Wide, steps: Value | None = None) -> "Factorial":
        count = steps_to_large(w, w.wide(a).high) if steps is None else steps
        z = w.wide(a) + count
        inverse = w.wide(1.0) / z
        (product,) = repeat_wide(
            w, 2 * LARGE[w.result], lambda n, _: n < count, lambda n, so_far: [so_far * (inverse * -n + 1.0)], 1.0
        )
        rest = inverse.high * STIRLING[w.result](inverse.high * inverse.high)
        return cls(count, z, inverse, rest, product)

    @property
    def inverse_factor(self) -> Value:
        """product / sqrt(2 pi z)"""
        return (self.product * (self.inverse.scaled(2.0**100) * OVER_TWO_PI).sqrt()).rounded() * 2.0**-50
