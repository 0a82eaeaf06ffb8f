"""About 48 bits from pairs of float32s, for correct rounding on GPUs whose float64 is slow."""

import struct

from mpmath import mp

from mathlib.algorithms.primitives import double_double
from mathlib.algorithms.primitives.double_double import Pair
from mathlib.algorithms.primitives.ladder import LN2_TERMS
from mathlib.algorithms.primitives.machine import LOG2_E, SHIFTER
from mathlib.algorithms.primitives.polynomial import Polynomial, horner
from mathlib.algorithms.variant import CORRECTLY_ROUNDED, Variant
from mathlib.core.formats import F32, F64
from mathlib.ir import Recipe, Value

# exp(r) = 1 + r P(r)
EXPM1 = Polynomial("expm1, float32 pairs", lambda r: mp.expm1(r) / r, (-0.3467, 0.3467), 50, F64, constant=1)


def _split(number: float) -> tuple[float, float]:
    (high,) = struct.unpack("f", struct.pack("f", number))
    return high, number - high


def series(coefficients: tuple[float, ...], x: Pair, paired: int) -> Pair:
    """A polynomial of which only the first `paired` terms are large enough to need two floats."""
    return double_double.horner(x, list(map(_split, coefficients[:paired])), horner(coefficients[paired:], x.high))


def less_multiple_of_ln2(x: Value) -> tuple[Value, Value, Value]:
    """SHIFTER + k, and the two parts of x - k ln 2, for the nearest whole k. The first subtraction is exact."""
    ops, (high, middle, low) = x.ops, LN2_TERMS
    shifted = ops.fma(x, LOG2_E, SHIFTER)
    minus_k = SHIFTER - shifted
    first = ops.fma(minus_k, high, x)
    r = ops.fma(minus_k, middle, first)
    return shifted, r, ops.fma(minus_k, low, ops.fma(minus_k, middle, first - r))


def divided(dividend: Pair, divisor: Pair, inverse: Value) -> tuple[Value, Value]:
    """A rounded quotient and its remainder, given 1 / divisor to about 23 bits."""
    ops, estimate = inverse.ops, dividend.high * inverse
    remainder = ops.fma(-estimate, divisor.high, dividend.high)
    remainder = remainder if dividend.low is None else remainder + dividend.low
    return estimate, remainder if divisor.low is None else ops.fma(-estimate, divisor.low, remainder)


def sum_rounded_to_odd(large: Value, small: Value) -> Value:
    """A low part that never makes a tie of a sum that is not one: rounded towards zero, with its last bit set."""
    total, lost = double_double.fast_two_sum(large, small)
    odd = (total.bits - ((total.bits ^ lost.bits) >> 31)) | 1
    return total.ops.select(lost.eq(0.0), total, odd.bitcast(F32))


def correctly_rounded_in_pairs(function: str, recipe: Recipe) -> Variant:
    return Variant(function, F32, "portable-float32", recipe, CORRECTLY_ROUNDED, corrected=True)
