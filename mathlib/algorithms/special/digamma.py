"""digamma for float32 and 16 bits, computed in float64, with its relative accuracy beside every zero.

With a = |x|, and r the distance to the nearest pole: digamma x = digamma(1 + a) - 1 / r, plus 1 / r - pi cot(pi r) if x
is negative. Between every two poles lies a zero, where log a and 1 / r cancel. So both are kept in two parts.
"""

import math

from mpmath import mp, mpf

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.conversions import with_sign
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.sums import in_floats
from mathlib.algorithms.primitives.through_float64 import in_16_bits, within_one_ulp
from mathlib.algorithms.primitives.zeros import mended_beside
from mathlib.core.formats import F64
from mathlib.ir import Ops, Value

_SHIFT = 5
_LN2_HIGH, _LN2_LOW = in_floats(lambda: mp.ln2, bits=40)


def _beyond_logarithm(square: mpf) -> mpf:
    return (mp.digamma(1 / mp.sqrt(square) + 0.5) + mp.log(square) / 2) / square


def _beyond_pole(square: mpf) -> mpf:
    return 1 / square - mp.pi * mp.cot(mp.pi * mp.sqrt(square)) / mp.sqrt(square)


# digamma(z + 1/2) = log z + P(1 / z^2) / z^2, and 1 / r - pi cot(pi r) = r P(r^2)
_BEYOND_LOGARITHM = Polynomial("digamma far", _beyond_logarithm, (0, (_SHIFT + 0.5) ** -2), 52, F64, lambda s: s)
_BEYOND_POLE = Polynomial("digamma beside a pole", _beyond_pole, (0, 0.25), 52, F64, mp.sqrt)
_POSITIVE_ZERO = mended_beside("digamma", mp.digamma, "1.461632144968362341262659542325721")


def _of_one_plus(ops: Ops, a: Value) -> tuple[Value, Value]:
    """digamma(1 + a) as a multiple of log 2, which is exact, and the rest. It is digamma(6 + a) - sum 1 / (a + k)."""
    product, derivative = a + 1.0, ops.const(1.0, F64)
    for k in range(2, _SHIFT + 1):
        factor = a + float(k)
        product, derivative = ops.fma(product, factor, 0.0), ops.fma(derivative, factor, product)
    z = a + (_SHIFT + 0.5)
    inverse = float64.reciprocal(ops, z)
    square, exponent = inverse * inverse, float64.nearest_exponent(z)
    mantissa = (z.bits - float64.as_high_word(exponent << 20)).bitcast(F64)
    small = ops.fma(square, _BEYOND_LOGARITHM(square), exponent.to(F64) * _LN2_LOW)
    rest = ops.fma(float64.log2(ops, mantissa), math.log(2), small) - float64.quotient(ops, derivative, product)
    return exponent.to(F64), rest


def digamma(ops: Ops, x: Value) -> Value:
    a, is_negative = abs(x), x < 0.0
    exponent, rest = _of_one_plus(ops, a)
    r = ops.select(is_negative, float64.nearest_whole(a)[0] - a, a)
    pole = float64.reciprocal(ops, r)
    rest = ops.fma(ops.fma(r, pole, -1.0), pole, ops.select(is_negative, ops.fma(r, _BEYOND_POLE(r * r), rest), rest))
    y = _POSITIVE_ZERO(x, ops.fma(exponent, _LN2_HIGH, -pole) + rest)
    is_pole = is_negative & (r.eq(0.0) | (a > 2.0**30))
    y = ops.select(is_pole, math.nan, ops.select(a < math.inf, y, x))
    return ops.select(x.eq(0.0), -with_sign(ops.const(math.inf, F64), x), y)


FORMULAS = {"digamma": digamma}
VARIANTS = in_16_bits(FORMULAS) + within_one_ulp(FORMULAS)
