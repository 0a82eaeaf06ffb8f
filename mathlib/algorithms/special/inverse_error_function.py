"""erfinv, erfcinv and normcdfinv.

All are correctly rounded in float32 and 16 bits. erfinv also comes within 1 ULP, and in float32 from 9 bits up.
`VARIANTS` has every bound.
"""

import math
from functools import cache, partial

from mpmath import mp, mpf

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.context import FULL, Context
from mathlib.algorithms.primitives.conversions import finite_to_float64, positive_to_float32, with_sign
from mathlib.algorithms.primitives.ladder import good_to, in_ieee, on_instructions, rung_12, top_rung, within
from mathlib.algorithms.primitives.logarithm import log2
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.subnormal import rescale, times_one_plus
from mathlib.algorithms.primitives.through_float32 import COARSE, FINE, sixteen_bit_variants, times
from mathlib.algorithms.primitives.through_float64 import in_every_format, rounded
from mathlib.algorithms.variant import Variant, correctly_rounded
from mathlib.core.formats import F32, F64, Format
from mathlib.ir import Ops, Value


@cache  # every fit on an interval takes the same points, and mpmath is slow at this
def _inverse_over_x(t: mpf) -> mpf:
    """erfinv x / x as a function of t = log2(1 - x^2), in which it is smooth all the way to |x| = 1."""
    x = mp.sqrt(1 - 2**t)
    return mp.erfinv(x) / x


# 16-bit formats, in float32.


def _inverse(fmt: Format, bits: int) -> Polynomial:
    """For every |x| < 1 of the format."""
    return Polynomial(f"erfinv, {bits} bits", _inverse_over_x, (-(fmt.precision - 0.999), 0), min(bits, 22))


_INVERSES = {bits: _inverse(fmt, bits) for fmt, bits in (*COARSE.items(), *FINE.items())}


def erfinv_16_bit(c: Context, x: Value) -> Value:
    """At |x| = 1 the polynomial is infinite, and beyond that NaN."""
    return times(c, x, abs(_INVERSES[c.bits](log2(c, c.ops.fma(-x, x, 1.0)))))


# float32, to a rung's bits.

_LEAST_LOG2 = -23.001
"""Of 1 - x^2, for a float32 below 1."""
_INVERSE_RUNGS = {
    bits: Polynomial(f"erfinv, rung {bits}", _inverse_over_x, (_LEAST_LOG2, 0), bits + 0.05) for bits in (9, 12, 16)
}
_INVERSE_CENTRE = Polynomial(
    "erfinv, centre", lambda t: _inverse_over_x(t) - 1, (-8.001, 0), 24, weight=lambda t: 1 / _inverse_over_x(t)
)
_INVERSE_ENDS = Polynomial("erfinv, ends", lambda t: _inverse_over_x(t - 15), (_LEAST_LOG2 + 15, 7.001), 24)


def erfinv_rung(c: Context, x: Value) -> Value:
    """At |x| = 1 the polynomial is infinite, and beyond that NaN."""
    return rescale(c, x, c.abs(_INVERSE_RUNGS[min(c.bits, 16)](log2(c, c.ops.fma(-x, x, 1.0)))))


def erfinv_full(c: Context, x: Value) -> Value:
    """One uniform argument in 500 needs the second polynomial. A loop, for the reason given in `unless_beyond`."""
    ops = c.ops

    def near_one(gap: Value, _: Value) -> list[Value]:
        return [ops.fma(abs(gap), 2.0, 1.0), abs(x * _INVERSE_ENDS(log2(c, gap) + 15.0))]

    gap = ops.fma(-x, x, 1.0)
    centre = times_one_plus(c, c.abs(x), _INVERSE_CENTRE(log2(c, gap)))
    return with_sign(ops.loop(lambda gap, _: gap < 2.0**-8, near_one, gap, centre)[1], x)


# float32 within 1 ULP, in float64.

_INVERSE_FLOAT64 = Polynomial(
    "erfinv, float32 in float64", lambda t: _inverse_over_x(t - 11.5), (_LEAST_LOG2 + 11.5, 11.5), 27, F64
)


def erfinv_in_float64(ops: Ops, x: Value) -> Value:
    size = finite_to_float64(x)
    inside = positive_to_float32(ops, size * _INVERSE_FLOAT64(float64.log2(ops, ops.fma(-size, size, 1.0)) + 11.5))
    special = ops.select(abs(x).eq(1.0), ops.const(math.inf, F32), math.nan)
    return with_sign(ops.select(abs(x) < 1.0, inside, special), x)


# Correctly rounded, in float64.
# erfinv y = y G(w) with w = -log2(1 - y^2), which is at most 149 in float32. G is nearly linear in w, then in sqrt w.


def _growth(w: mpf) -> mpf:
    y = mp.sqrt(1 - 2**-w)
    log_tail = mp.log(2**-w / (1 + y))
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) - log_tail, y * mp.sqrt(1 + w * 0.6)) / y


def _growth_by_root(middle: float, t: mpf) -> mpf:
    return _growth((t + middle) ** 2)


_GROWTH_CENTRE = Polynomial("erfinv, float64", lambda t: _growth(t + 3), (-3, 3.25), 52, F64)
_GROWTH_TAILS = {
    middle: Polynomial(f"erfinv about {middle}, float64", partial(_growth_by_root, middle), (-reach, reach), 50, F64)
    for middle, reach in ((3.75, 1.25), (8.625, 3.625))
}


def _from_gap(ops: Ops, y: Value, gap: Value) -> Value:
    """erfinv y, given 1 - y^2 to full relative accuracy."""
    w = abs(float64.log2(ops, gap))

    def tail() -> Value:
        root = float64.sqrt(ops, w)
        near, far = (series(root - middle) for middle, series in _GROWTH_TAILS.items())
        return ops.select(root < 5.0, near, far)

    growth = ops.branch(w > 6.25, tail, lambda: _GROWTH_CENTRE(w - 3.0))
    return y * ops.select(gap > 0.0, growth, ops.select(gap.eq(0.0), ops.const(math.inf, F64), math.nan))


def erfinv(ops: Ops, x: Value) -> Value:
    return _from_gap(ops, x, ops.fma(-x, x, 1.0))


def erfcinv(ops: Ops, x: Value) -> Value:
    return _from_gap(ops, 1.0 - x, x * (2.0 - x))


def normcdfinv(ops: Ops, p: Value) -> Value:
    return _from_gap(ops, ops.fma(p, 2.0, -1.0), p * ops.fma(p, -4.0, 4.0)) * math.sqrt(2)


VARIANTS = [
    *sixteen_bit_variants("erfinv", erfinv_16_bit, h100_bits=FINE),
    on_instructions("erfinv", erfinv_rung, 9, good_to(9)),
    *rung_12("erfinv", erfinv_rung),
    on_instructions("erfinv", erfinv_rung, 16, good_to(16)),
    *top_rung("erfinv", erfinv_full, ulps=8),
    in_ieee("erfinv", erfinv_rung, 12, good_to(12)),
    in_ieee("erfinv", erfinv_full, FULL, within(4)),
    Variant.of("erfinv", F32, "ieee64", erfinv_in_float64, within(0.75)),
    correctly_rounded("erfinv", F32, "ieee64", rounded(erfinv)),
    *in_every_format("erfcinv", erfcinv),
    *in_every_format("normcdfinv", normcdfinv),
]
