"""exp, exp2, exp10 and expm1.

16 bits: within 1 ULP, or correctly rounded. float32: from 9 bits, through 0.88 ULP (expm1: 1), to correct rounding.
`VARIANTS` has every bound.
"""

import math
from collections.abc import Iterator
from functools import partial

from mpmath import mp

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.context import FULL, Context
from mathlib.algorithms.primitives.conversions import keep_tiny, positive_to_float32
from mathlib.algorithms.primitives.exponential import (
    EXPM1_IN_PAIRS,
    LN2,
    LN2_TERMS,
    LOG2_E,
    exp2,
    exp2_minus_one,
    exp2_result,
    exp_factors,
    power_of_two,
    reduce_exp2,
    reduce_in_pairs,
)
from mathlib.algorithms.primitives.ladder import good_to, in_ieee, on_instructions, rung_12, top_rung, within
from mathlib.algorithms.primitives.polynomial import Polynomial, over_x
from mathlib.algorithms.primitives.subnormal import underflowing_product
from mathlib.algorithms.primitives.sums import SHIFTER, Pair, minus_multiple, series_in_pairs
from mathlib.algorithms.primitives.through_float32 import COARSE, FINE, series_over_x, sixteen_bit_variants, with_series
from mathlib.algorithms.variant import Variant, correctly_rounded
from mathlib.core.formats import F16, F32, F64
from mathlib.ir import Ops, Value

# 16-bit formats, in float32.

_EXPM1_NEAR_ZERO = series_over_x("expm1", mp.expm1)


def power_16_bit(scale: float, c: Context, x: Value) -> Value:
    """2^(scale x). A subnormal bfloat16 is out of reach of `exp2`, but its square root is not."""
    if not c.subnormals:
        return exp2(c, x, scale)
    root = exp2(c, x, scale / 2)
    return underflowing_product(c, root, root)


def expm1_16_bit(c: Context, x: Value) -> Value:
    return with_series(c, _EXPM1_NEAR_ZERO[c.bits], x, x, exp2_minus_one(c, x, LOG2_E))


# float32, to a rung's bits.

_EXPM1_SERIES = {
    bits: over_x(f"expm1, rung {bits}", mp.expm1, limit, bits + 0.5) for bits, limit in {12: 2**-6, 17: 2**-4}.items()
}


def exp_corrected(c: Context, x: Value) -> Value:
    """With t the rounded x / ln 2, exp x = 2^t (1 + x - t ln 2). An infinite 2^t would give NaN."""
    ops, x = c.ops, c.maximum(x, -104.0)
    t = x * LOG2_E
    y = exp2(c, t)
    return ops.fma(y, minus_multiple(x, t, LN2_TERMS[:2]), y)


def exp_reduced(c: Context, x: Value) -> Value:
    return underflowing_product(c, *exp_factors(c, x))


def expm1_at_least_x(c: Context, x: Value) -> Value:
    """expm1 x >= x. So if exp x is made a little too small, a maximum picks x just where the difference is noise."""
    return c.maximum(c.ops.fma(exp2(c, x, LOG2_E), 1 - 2.0**-21, -1.0), x)


def expm1_with_series(c: Context, x: Value) -> Value:
    series = _EXPM1_SERIES[c.bits]
    near = c.keep_tiny(x, c.mul(x, series(x)))
    return c.ops.select(abs(x) < series.limit, near, exp2_minus_one(c, x, LOG2_E))


def _power_ladder(name: str, scale: float, bits: int) -> Iterator[Variant]:
    """`bits` is what the rounding of x times `scale` leaves."""
    formula, ulps = partial(exp2_result, scale=scale), 2.0 ** (F32.precision - bits)
    normal_results = (round(-125.9 / scale, 1), math.inf)
    yield on_instructions(name, formula, bits, within(ulps), subnormals=True)
    yield on_instructions(name, formula, bits, good_to(bits), within(ulps, normal_results))
    for rung, achieved in {9: 12, 12: 17}.items():  # a polynomial that is good for 2^r - 1 is better for 2^r
        yield in_ieee(name, formula, rung, good_to(achieved))
    nonpositive = good_to(12, (-math.inf, 0))
    yield in_ieee(name, partial(exp2, scale=scale, nonpositive=True), 9, nonpositive)


# float32, in float32. The roundings take most of the error.

_EXP = Polynomial("exp", mp.exp, (-0.3466, 0.3466), 27, constant=1)
_EXP2 = Polynomial("exp2", lambda r: 2**r, (-0.5, 0.5), 26, constant=1)
# expm1(r) = r + r^2 P(r)
_EXPM1 = Polynomial("expm1", lambda r: (mp.expm1(r) - r) / r**2, (-0.41, 0.41), 26, weight=abs, limit=0.41)

_LN2_HIGH = float.fromhex("0x1.62e4p-1")  # short enough for an exact product
_SHORT_LN2 = (_LN2_HIGH, LN2 - _LN2_HIGH)
_EXP_OVERFLOWS = float.fromhex("0x1.62e43p+6")


def _scaled(ops: Ops, y: Value, shifted: Value) -> Value:
    """y 2^k, for y near 1 and the k in the low bits of `shifted`. The bits of a subnormal are 2^149 times its value."""
    bits = y.bits + (shifted.bits << 23)
    count = (bits + (149 << 23)).bitcast(F32)
    is_subnormal = (shifted < SHIFTER - 100) & (count < 2.0**23)
    return ops.select(is_subnormal, (count + 2.0**23).bits - ops.const(2.0**23, F32).bits, bits).bitcast(F32)


def _unless_overflow(ops: Ops, x: Value, least_overflowing: float, y: Value) -> Value:
    return ops.select(x < least_overflowing, y, ops.select(x.eq(x), math.inf, x))


def exp_polynomial(ops: Ops, x: Value) -> Value:
    bounded = ops.select(x > -105.0, x, -105.0)
    shifted = ops.fma(bounded, LOG2_E, SHIFTER)
    power = _EXP(minus_multiple(bounded, shifted - SHIFTER, _SHORT_LN2))
    return _unless_overflow(ops, x, _EXP_OVERFLOWS, _scaled(ops, power, shifted))


def exp2_polynomial(ops: Ops, x: Value) -> Value:
    shifted, r = reduce_exp2(ops.select(x > -151.0, x, -151.0))
    return _unless_overflow(ops, x, 128.0, _scaled(ops, _EXP2(r), shifted))


def expm1_polynomial(ops: Ops, x: Value) -> Value:
    """2^k expm1 r + (2^k - 1), halved so that 2^k cannot overflow. k stays 0 until the sum has little to cancel."""
    bounded = ops.select(x > -20.0, x, -20.0)
    shifted = ops.select(abs(x) < _EXPM1.limit, SHIFTER, ops.fma(bounded, LOG2_E, SHIFTER))
    r = minus_multiple(bounded, shifted - SHIFTER, _SHORT_LN2)
    half_power = power_of_two(shifted.bits, F32, -1)
    half = ops.fma(ops.fma(r * r, _EXPM1(r), r), half_power, half_power - 0.5)
    return keep_tiny(x, _unless_overflow(ops, x, _EXP_OVERFLOWS, half * 2.0))


def expm1_reduced(c: Context, x: Value) -> Value:
    """As `expm1_polynomial`, with clamps that let the last product overflow by itself."""
    ops, biased, bounded = c.ops, SHIFTER + F32.emax - 1, c.minimum(c.maximum(x, -17.5), 89.0)
    shifted = ops.select(abs(x) < _EXPM1.limit, biased, ops.fma(bounded, LOG2_E, biased))
    r = minus_multiple(bounded, shifted - biased, LN2_TERMS[:2])
    half_power = (shifted.bits << 23).bitcast(F32)
    return keep_tiny(x, ops.fma(ops.fma(r * r, _EXPM1(r), r), half_power, half_power - 0.5) * 2.0)


def expm1_compensated(ops: Ops, x: Value) -> Value:
    """As `expm1_polynomial`, but what the large terms lose in rounding joins the small ones."""
    bounded = ops.select(x > -20.0, x, -20.0)
    shifted = ops.select(abs(x) < _EXPM1.limit, SHIFTER, ops.fma(bounded, LOG2_E, SHIFTER))
    minus_k = SHIFTER - shifted
    high = ops.fma(minus_k, LN2_TERMS[0], bounded)
    r = ops.fma(minus_k, LN2_TERMS[1], high)
    small = ops.fma(r * r, _EXPM1(r), minus_k * LN2_TERMS[1])
    half_power = power_of_two(shifted.bits, F32, -1)
    offset = half_power - 0.5
    large = ops.fma(high, half_power, offset)
    lost = ops.fma(high, half_power, offset - large) + ((half_power - offset) - 0.5)
    return keep_tiny(x, _unless_overflow(ops, x, _EXP_OVERFLOWS, (large + ops.fma(small, half_power, lost)) * 2.0))


# float32, in pairs of float32s.

# 2^r = 1 + r P(r)
_EXP2M1 = Polynomial("exp2m1, float32 pairs", lambda r: mp.expm1(r * mp.ln2) / r, (-0.5, 0.5), 50, F64)
_EXP_IS_NORMAL = float.fromhex("-0x1.5d589ep+6")


def _rounded_once(ops: Ops, y: Pair, shifted: Value, is_subnormal: Value) -> Value:
    """y 2^k. For a subnormal result, adding 2^(-126 - k) first puts the last place where the result's will be."""
    exponent = shifted.bits << 23
    offset = ops.select(is_subnormal, ((1 << 23) - exponent).bitcast(F32), 0.0)
    total = offset + y.high
    rounded = Pair(total, (offset - total) + y.high).plus_small(y.low).rounded()
    return (rounded.bits + ops.select(is_subnormal, -offset.bits, exponent)).bitcast(F32)


def exp_in_pairs(ops: Ops, x: Value) -> Value:
    shifted, r, low = reduce_in_pairs(ops.select(x > -105.0, x, -105.0))
    high, rest = series_in_pairs((1.0, *EXPM1_IN_PAIRS.coefficients), Pair(r), paired=7).parts
    y = Pair(high, ops.fma(high, low, rest))
    return _unless_overflow(ops, x, _EXP_OVERFLOWS, _rounded_once(ops, y, shifted, x < _EXP_IS_NORMAL))


def exp2_in_pairs(ops: Ops, x: Value) -> Value:
    shifted, r = reduce_exp2(ops.select(x > -151.0, x, -151.0))
    y = series_in_pairs((1.0, *_EXP2M1.coefficients), Pair(r), paired=7)
    return _unless_overflow(ops, x, 128.0, _rounded_once(ops, y, shifted, x < F32.emin))


# float32, in float64.


def exp_in_float64(ops: Ops, x: Value) -> Value:
    return positive_to_float32(ops, float64.power(ops, float64.clamped(ops, x, -105.0, 89.0), *float64.LOG2_E))


def exp2_in_float64(ops: Ops, x: Value) -> Value:
    return positive_to_float32(ops, float64.power(ops, float64.clamped(ops, x, -151.0, 129.0), 1.0))


def exp10_in_float64(ops: Ops, x: Value) -> Value:
    return positive_to_float32(ops, float64.power(ops, float64.clamped(ops, x, -46.0, 39.0), *float64.LOG2_10))


def expm1_in_float64(ops: Ops, x: Value) -> Value:
    return keep_tiny(x, float64.power_minus_one(ops, float64.clamped(ops, x, -20.0, 89.0), *float64.LOG2_E).to(F32))


VARIANTS = [
    *sixteen_bit_variants("exp", partial(power_16_bit, LOG2_E)),
    *sixteen_bit_variants("exp2", partial(power_16_bit, 1.0)),
    *sixteen_bit_variants("expm1", expm1_16_bit, h100_bits=COARSE | {F16: FINE[F16]}),
    *_power_ladder("exp", LOG2_E, 17),
    *_power_ladder("exp2", 1.0, 21),
    on_instructions("exp", exp_corrected, FULL, good_to(21, (-math.inf, 88))),
    *top_rung("exp", exp_reduced, ulps=8),
    on_instructions("expm1", expm1_at_least_x, 9, good_to(9)),
    *rung_12("expm1", expm1_with_series),
    on_instructions("expm1", expm1_with_series, 17, good_to(17)),
    on_instructions("expm1", expm1_reduced, FULL, within(1.5), only_on=("cuda",)),
    in_ieee("expm1", expm1_at_least_x, 9, good_to(9)),
    in_ieee("expm1", expm1_with_series, 12, good_to(12)),
    Variant.of("exp", F32, "ieee32", exp_polynomial, within(0.88)),
    Variant.of("exp2", F32, "ieee32", exp2_polynomial, within(0.868)),
    Variant.of("expm1", F32, "ieee32", expm1_polynomial, within(1.445)),
    Variant.of("expm1", F32, "ieee32", expm1_compensated, within(1)),
    correctly_rounded("exp", F32, "ieee32", exp_in_pairs),
    correctly_rounded("exp2", F32, "ieee32", exp2_in_pairs),
    correctly_rounded("exp", F32, "ieee64", exp_in_float64),
    correctly_rounded("exp2", F32, "ieee64", exp2_in_float64),
    correctly_rounded("exp10", F32, "ieee64", exp10_in_float64),
    correctly_rounded("expm1", F32, "ieee64", expm1_in_float64),
]
