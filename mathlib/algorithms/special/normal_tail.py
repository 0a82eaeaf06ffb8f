"""erfc, erfcx and normcdf. Each is computed on the side where it is small, and the other follows by symmetry.

All are correctly rounded in float32 and 16 bits. erfc and normcdf also have float32 ladders from 9 bits to 0.6 ULP.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from mpmath import mp, mpf

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.context import FULL, Context
from mathlib.algorithms.primitives.conversions import at_most, positive_to_float32
from mathlib.algorithms.primitives.exponential import exp2_result, exp_factors, falling_slope
from mathlib.algorithms.primitives.fitted import Rung
from mathlib.algorithms.primitives.ladder import good_to, in_ieee, on_instructions, rung_12, top_rung, within
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.roots import reciprocal
from mathlib.algorithms.primitives.subnormal import underflowing_product
from mathlib.algorithms.primitives.through_float64 import in_every_format
from mathlib.algorithms.variant import Variant
from mathlib.core.formats import F32, F64, Format
from mathlib.ir import Ops, Value

# float32, to a rung's bits.

_ATOL = 2.0**-24
"""For the rungs that leave out the far tail."""


@dataclass(frozen=True)
class NormalTail:
    """The function share erfc(a sqrt(share)) of a = |x|, which falls like exp(-share a^2)."""

    name: str
    share: float
    centre: float
    """The a that q = (a - centre) / (a + centre) takes to 0. In q, what is left after the exponential is smooth."""

    def in_erfc_terms(self, a: mpf) -> mpf:
        return mp.erfc(a * mp.sqrt(self.share))

    def argument(self, of_erfc: float) -> float:
        return round(of_erfc / self.share**0.5, 2)

    def is_large(self, x: Value) -> Value:
        return x < 0.0 if self.share == 1 else x > 0.0

    def reflected(self, c: Context, x: Value, small: Value) -> Value:
        """The function, from its value on the side where it is small."""
        is_large = self.is_large(x)
        if self.share != 1 and c.instructions == "none":  # so that a subnormal x counts the same, flushed or not
            is_large = x > F32.min_normal
        may_fuse = c.instructions == "none" or (c.bits == FULL and not c.uses("mul"))  # `small` is a plain product
        large = c.ops.fma(small * 0.5, -2.0, 2 * self.share) if may_fuse else 2 * self.share - small
        return c.ops.select(is_large, large, small)


def _exponent(tail: NormalTail, label: str, far: float, bits: float, floor: float = 0.0) -> Polynomial:
    """The P with tail = share 2^(a P(a)). Where the tail is below `floor`, its absolute error is what counts."""

    def curve(a: mpf) -> mpf:
        return mp.log(tail.in_erfc_terms(a), 2) / a

    def weight(a: mpf) -> mpf:
        return a * mp.ln2 * (min(1, tail.in_erfc_terms(a) / floor) if floor else 1)

    limit = tail.argument(far)
    return Polynomial(f"{tail.name}, {label}", curve, (0, limit), bits, weight=weight, limit=limit)


def _numerator(tail: NormalTail, bits: int, fmt: Format) -> Polynomial:
    """The P with tail = exp(-share a^2) P(q) / (a + centre), up to where the tail rounds to 0."""

    def curve(q: mpf) -> mpf:
        a = tail.centre * (1 + q) / (1 - q)
        return tail.share * tail.in_erfc_terms(a) * mp.exp(tail.share * a * a) * (a + tail.centre)

    limit = tail.argument(10.1)
    interval = (-1, (limit - tail.centre) / (limit + tail.centre))
    return Polynomial(f"{tail.name}, numerator, {fmt}", curve, interval, bits, fmt, limit=limit)


def by_exponent(tail: NormalTail, exponent: Polynomial, c: Context, x: Value) -> Value:
    size = c.abs(x)
    slope = falling_slope(c, exponent, size)
    return tail.reflected(c, x, exp2_result(c, size * slope if tail.share == 1 else c.ops.fma(size, slope, -1.0)))


def by_quotient(tail: NormalTail, numerator: Polynomial, c: Context, x: Value) -> Value:
    """The quotient is corrected by its remainder, and the exponential gets what the rounding of a^2 lost."""
    ops, size = c.ops, c.minimum(c.abs(x), numerator.limit)
    inverse = reciprocal(c, size + tail.centre)
    top = numerator((size - tail.centre) * inverse)
    ratio = top * inverse
    ratio = ops.fma(ops.fma(-ratio, size, ops.fma(ratio, -tail.centre, top)), inverse, ratio)
    factor = -size if tail.share == 1 else size * -tail.share
    square = size * factor
    fraction, power = exp_factors(c, square, ops.fma(size, factor, -square), nonpositive=True)
    return tail.reflected(c, x, underflowing_product(c, ratio * fraction, power))


def in_float64(tail: NormalTail, numerator: Polynomial, ops: Ops, x: Value) -> Value:
    size = at_most(abs(x), numerator.limit).to(F64)
    inverse = float64.reciprocal(ops, size + tail.centre)
    ratio = numerator((size - tail.centre) * inverse) * inverse
    decay = float64.power(ops, size * size, -tail.share * float64.LOG2_E[0])
    large = ops.fma(-ratio, decay, 2 * tail.share)
    return positive_to_float32(ops, ops.select(tail.is_large(x), large, ratio * decay))


def _ladder(tail: NormalTail) -> Iterator[Variant]:
    name = tail.name
    for bits in (9, 12):
        near = partial(by_exponent, tail, _exponent(tail, f"rung {bits} with atol", 4, bits + 0.1, _ATOL * 2**bits))
        yield on_instructions(name, near, bits, good_to(bits, atol=_ATOL))
    rungs = {
        bits: partial(by_exponent, tail, _exponent(tail, f"rung {bits}", far, needed))
        for bits, (far, needed) in {9: (9.2, 10), 12: (9.6, 12.3), 15: (9.2, 15.5)}.items()
    }
    yield on_instructions(name, rungs[9], 9, good_to(9))
    yield from rung_12(name, rungs[12])
    yield on_instructions(name, rungs[15], 15, good_to(14))
    full = partial(by_quotient, tail, _numerator(tail, 24, F32))
    yield from top_rung(name, full, ulps=8)
    yield in_ieee(name, full, FULL, within(6))
    yield Variant.of(name, F32, "ieee64", partial(in_float64, tail, _numerator(tail, 28, F64)), within(0.6))


# Correctly rounded, in float64.

_SQRT_HALF = math.sqrt(0.5)
_CENTRE = 3.5


def _scaled_tail(t: mpf) -> mpf:
    x = _CENTRE * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.erfc(x) * mp.exp(x * x)


# (1 + 2x) erfcx x stays between 1 and 1.3, and t = (x - 3.5) / (x + 3.5) maps all x >= 0 to [-1, 1).
_ERFCX = Polynomial("erfcx, float64", _scaled_tail, (-1, 1), 52, F64)


def erfcx_of_size(ops: Ops, size: Value) -> Value:
    """For a finite size >= 0."""
    t = float64.quotient(ops, ops.fma(size, 2.0, -2 * _CENTRE), ops.fma(size, 2.0, 2 * _CENTRE))
    return float64.quotient(ops, _ERFCX(t), ops.fma(size, 2.0, 1.0))


def erfcx(ops: Ops, x: Value) -> Value:
    """erfcx -x = 2 exp(x^2) - erfcx x. The square of a float32 is exact."""
    of_size, size = erfcx_of_size(ops, at_most(abs(x), 2.0**200)), at_most(abs(x), 12.0)
    return ops.select(x < 0.0, ops.fma(float64.power(ops, size * size, *float64.LOG2_E), 2.0, -of_size), of_size)


def erfc(ops: Ops, x: Value) -> Value:
    size = at_most(abs(x), 12.0)
    decay, scaled = float64.power(ops, -(size * size), *float64.LOG2_E), erfcx_of_size(ops, size)
    return ops.select(x < 0.0, ops.fma(-decay, scaled, 2.0), decay * scaled)


def normcdf(ops: Ops, x: Value) -> Value:
    """Only erfcx sees the rounded x / sqrt(2), and it varies slowly."""
    size = at_most(abs(x), 17.0)
    decay = float64.power(ops, size * size * -0.5, *float64.LOG2_E)
    scaled = erfcx_of_size(ops, size * _SQRT_HALF) * 0.5
    return ops.select(x > 0.0, ops.fma(-decay, scaled, 1.0), decay * scaled)


VARIANTS = [
    *in_every_format("erfc", erfc),
    *in_every_format("erfcx", erfcx),
    *in_every_format("normcdf", normcdf),
    *_ladder(NormalTail("erfc", 1.0, 1.5)),
    *_ladder(NormalTail("normcdf", 0.5, 2.75)),
]
FITTED = [Rung(name, F32, good_to(12.5)) for name in ("erfc", "normcdf")]
