"""sinh, cosh, tanh and their inverses.

All are correctly rounded in float32. tanh also has a ladder from 9 bits up, and it and asinh have 16-bit code
within 1 ULP. `VARIANTS` has every bound.
"""

import math

from mpmath import mp

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.context import FULL, Context
from mathlib.algorithms.primitives.conversions import at_most, keep_tiny, with_sign
from mathlib.algorithms.primitives.exponential import EXPM1_IN_PAIRS, LN2, LOG2_E, exp2, power_of_two, reduce_in_pairs
from mathlib.algorithms.primitives.fitted import Rung
from mathlib.algorithms.primitives.ladder import good_to, on_instructions, top_rung, within
from mathlib.algorithms.primitives.logarithm import log2
from mathlib.algorithms.primitives.polynomial import Polynomial, horner, odd, odd_series
from mathlib.algorithms.primitives.roots import reciprocal, sqrt
from mathlib.algorithms.primitives.sums import Pair, divided, multiply, multiply_add, one_plus, series_in_pairs
from mathlib.algorithms.primitives.through_float32 import (
    FINE,
    from_float32_recipe,
    on_hardware,
    recipe,
    rounded_on_h100,
    series_in_square,
    sixteen_bit_variants,
    with_series,
)
from mathlib.algorithms.variant import Variant, correctly_rounded
from mathlib.core.formats import F16, F32, F64
from mathlib.ir import Ops, Value

# 16-bit formats, in float32.

_TANH_NEAR_ZERO = series_in_square("tanh", mp.tanh)
_ASINH_NEAR_ZERO = series_in_square("asinh", mp.asinh)


def tanh_16_bit(c: Context, x: Value) -> Value:
    """tanh |x| = 2 / (1 + exp(-2|x|)) - 1."""
    denominator = one_plus(c, exp2(c, -abs(x), 2 * LOG2_E))
    square = x * x
    elsewhere = with_sign(c.ops.fma(reciprocal(c, denominator, one_to_two=True), 2.0, -1.0), x)
    return with_series(c, _TANH_NEAR_ZERO[c.bits], x, square, elsewhere)


def tanh_instruction(c: Context, x: Value) -> Value:
    return c.ops.instruction("tanh", x)


def asinh_16_bit(c: Context, x: Value) -> Value:
    """asinh |x| = log(|x| + sqrt(x^2 + 1)). The sum is halved, so that it cannot overflow."""
    ops, half = c.ops, abs(x) * 0.5
    root = ops.select(half < 2.0**12, sqrt(c, ops.fma(half, half, 0.25)), half)
    size = ops.fma(log2(c, ops.fma(abs(x), 0.5, root)), LN2, LN2)
    return with_series(c, _ASINH_NEAR_ZERO[c.bits], x, x * x, with_sign(size, x))


# float32, in float32.

_TANH = odd("tanh", mp.tanh, 0.625, 26)


def tanh_polynomial(ops: Ops, x: Value) -> Value:
    """tanh |x| = 1 - 2 e / (1 + e) with e = exp(-2|x|)."""
    c = Context(ops, bits=23)
    small = exp2(c, -abs(x), 2 * LOG2_E)
    size = ops.fma(small * -2.0, reciprocal(c, one_plus(c, small), one_to_two=True), 1.0)
    return keep_tiny(x, ops.select(abs(x) < _TANH.limit, odd_series(_TANH, x), with_sign(size, x)))


# float32, to a rung's bits.

_TANH_SERIES = {17: odd("tanh, rung 17", mp.tanh, 2**-3.5, 17.5), FULL: _TANH}
_INVERSE_OF_ONE_PLUS = Polynomial("1 / (1 + e), rung 12", lambda e: 1 / (1 + e), (0, 1), 13.5, constant=1)


def tanh_without_division(c: Context, x: Value) -> Value:
    """tanh |x| = (1 - e) P(e) with e = exp(-2|x|).

    tanh |x| <= |x|. So if 1 - e is made a little too large, a minimum picks |x| just where the difference is noise.
    """
    e = exp2(c, -c.abs(x), 2 * LOG2_E)
    return with_sign(c.minimum(c.ops.fma(e, 2.0**-21 - 1, 1.0) * _INVERSE_OF_ONE_PLUS(e), c.abs(x)), x)


def _by_quotient(c: Context, x: Value) -> Value:
    return c.ops.fma(reciprocal(c, exp2(c, x, 2 * LOG2_E) + 1.0), -2.0, 1.0)


def tanh_quotient(c: Context, x: Value) -> Value:
    """tanh x = 1 - 2 / (1 + exp 2x), away from 0."""
    if c.bits not in _TANH_SERIES:
        return c.ops.select(abs(x) < 2.0**-7, x, _by_quotient(c, x))
    series, square = _TANH_SERIES[c.bits], x * x
    if c.bits != FULL:
        return c.ops.select(abs(x) < series.limit, c.keep_tiny(x, c.mul(x, series(square))), _by_quotient(c, x))
    size = c.abs(x)
    near = c.fma(size, square * horner(series.coefficients[1:], square), size)
    return c.keep_tiny(x, with_sign(c.ops.select(size < series.limit, near, _by_quotient(c, size)), x))


# float32, in pairs of float32s.


def tanh_in_pairs(ops: Ops, x: Value) -> Value:
    """With exp(-2|x|) = s (1 + q) for a power of two s, tanh |x| = n / (2 - n) with n = (1 - s) - s q."""
    shifted, r, r_low = reduce_in_pairs(at_most(abs(x), 9.5) * -2.0)
    q = multiply(series_in_pairs(EXPM1_IN_PAIRS.coefficients, Pair(r), paired=7), Pair(r))
    q = q.plus_small(ops.fma(q.high, r_low, r_low))
    s = power_of_two(shifted.bits, F32)
    n = multiply_add(q, Pair(-s), Pair(1.0 - s, (1.0 - (1.0 - s)) - s))
    assert n.low is not None
    divisor = 2.0 - n.high
    inverse = reciprocal(Context(ops), divisor, one_to_two=True)
    y, remainder = divided(n, Pair(divisor, ((2.0 - divisor) - n.high) - n.low), inverse)
    return ops.select(abs(x) < 2.0**-13, x, with_sign(ops.fma(remainder, inverse, y), x))


# float32, in float64.


def _size(x: Value, limit: float) -> Value:
    return at_most(abs(x), limit).to(F64)


def sinh_in_float64(ops: Ops, x: Value) -> Value:
    """2 sinh |x| = e + e / (e + 1) with e = expm1 |x|."""
    grown = float64.power_minus_one(ops, _size(x, 90.0), *float64.LOG2_E)
    return keep_tiny(x, with_sign(((grown + float64.quotient(ops, grown, grown + 1.0)) * 0.5).to(F32), x))


def cosh_in_float64(ops: Ops, x: Value) -> Value:
    grown = float64.power(ops, _size(x, 90.0), *float64.LOG2_E)
    return ops.fma(grown, 0.5, float64.quotient(ops, ops.const(0.5, F64), grown)).to(F32)


def tanh_in_float64(ops: Ops, x: Value) -> Value:
    """tanh |x| = e / (e + 2) with e = expm1(2|x|)."""
    grown = float64.power_minus_one(ops, _size(x, 10.0), *(2 * term for term in float64.LOG2_E))
    return keep_tiny(x, with_sign(float64.quotient(ops, grown, grown + 2.0).to(F32), x))


def asinh_in_float64(ops: Ops, x: Value) -> Value:
    """log(1 + |x| + x^2 / (1 + sqrt(1 + x^2)))."""
    size = abs(x).to(F64)
    radicand = ops.fma(size, size, 1.0)
    excess = float64.quotient(ops, size * size, ops.fma(radicand, float64.inverse_sqrt(ops, radicand), 1.0))
    ordinary = with_sign((float64.log2_one_plus(ops, size + excess) * LN2).to(F32), x)
    return keep_tiny(x, ops.select(abs(x) < math.inf, ordinary, x))


def acosh_in_float64(ops: Ops, x: Value) -> Value:
    """log(1 + (x - 1) + sqrt(x^2 - 1))."""
    x64 = x.to(F64)
    radicand = ops.fma(x64, x64, -1.0)
    excess = ops.fma(radicand, float64.inverse_sqrt(ops, radicand), x64 - 1.0)
    ordinary = (float64.log2_one_plus(ops, excess) * LN2).to(F32)
    return ops.select(x >= 1.0, ops.select(x < math.inf, ordinary, x), math.nan)


def atanh_in_float64(ops: Ops, x: Value) -> Value:
    """log(1 + 2|x| / (1 - |x|)) / 2."""
    size = abs(x).to(F64)
    excess = float64.quotient(ops, size, ops.fma(size, -0.5, 0.5))
    ordinary = (float64.log2_one_plus(ops, excess) * (LN2 / 2)).to(F32)
    special = ops.select(abs(x).eq(1.0), ops.const(math.inf, F32), math.nan)
    return keep_tiny(x, with_sign(ops.select(abs(x) < 1.0, ordinary, special), x))


VARIANTS = [
    *on_hardware("tanh", tanh_16_bit),
    *on_hardware("tanh", tanh_instruction, "tanh"),
    rounded_on_h100("tanh", F16, tanh_16_bit, FINE[F16]),
    *(correctly_rounded("tanh", fmt, "ieee32", recipe(tanh_16_bit, bits)) for fmt, bits in FINE.items()),
    *sixteen_bit_variants("asinh", asinh_16_bit),
    # Fusion harms ocml's float64 versions of these three, so `through_vendor` cannot serve them on AMD.
    *from_float32_recipe("sinh", sinh_in_float64),
    *from_float32_recipe("acosh", acosh_in_float64),
    *from_float32_recipe("atanh", atanh_in_float64),
    on_instructions("tanh", tanh_instruction, 9, good_to(10), within(2**14)),
    on_instructions("tanh", tanh_without_division, 12, good_to(12), within(4096), only_on=("cuda",)),
    on_instructions("tanh", tanh_quotient, 14, good_to(14), within(1024), only_on=("hip",)),
    on_instructions("tanh", tanh_quotient, 17, good_to(17)),
    *top_rung("tanh", tanh_quotient, ulps=8),
    correctly_rounded("tanh", F32, "ieee32", tanh_in_pairs),
    Variant.of("tanh", F32, "ieee32", tanh_polynomial, within(1.78)),
    correctly_rounded("sinh", F32, "ieee64", sinh_in_float64),
    correctly_rounded("cosh", F32, "ieee64", cosh_in_float64),
    correctly_rounded("tanh", F32, "ieee64", tanh_in_float64),
    correctly_rounded("asinh", F32, "ieee64", asinh_in_float64),
    correctly_rounded("acosh", F32, "ieee64", acosh_in_float64),
    correctly_rounded("atanh", F32, "ieee64", atanh_in_float64),
]
FITTED = [Rung("tanh", F32, good_to(bits)) for bits in (6.5, 10.5, 14)]
