"""float64 primitives good to about 50 bits, made of IEEE operations only: no vendor function and no division.

A float32 function built from them misrounds only a handful of its 2^32 inputs, which `corrections` puts right.
"""

from mpmath import mp

from mathlib.algorithms.primitives.conversions import at_most
from mathlib.algorithms.primitives.exponential import reduce_exp2
from mathlib.algorithms.primitives.logarithm import log2_series
from mathlib.algorithms.primitives.polynomial import Polynomial, odd
from mathlib.algorithms.primitives.roots import INVERSE_GUESS, INVERSE_ROOT_GUESS, refine_inverse, refine_root
from mathlib.algorithms.primitives.sums import shifter
from mathlib.core.formats import F64, I32, U32, U64
from mathlib.ir import Ops, Value

SHIFTER = shifter(F64)

# Each as a float64 and the rest.
LOG2_E = (1.4426950408889634, 2.0355273740931033e-17)
LOG2_10 = (3.321928094887362, 1.661617516973592e-16)

# 2^r - 1 = r P(r)
_EXP2M1 = Polynomial("exp2m1, float64", lambda r: mp.expm1(r * mp.ln2) / r, (-0.5, 0.5), 52, F64)
_LOG2 = log2_series("log2, float64", 51, F64)
_SINPI = odd("sinpi, float64", mp.sinpi, 0.52, 50, F64, constant=None)

SQRT_HALF_WORD = 0x3FE6A09E
_ONE_WORD = 0x3FF00000


def clamped(ops: Ops, x: Value, low: float, high: float) -> Value:
    """A float32 clamped to the limits, as a float64. A NaN stays one."""
    return ops.select(x < low, low, at_most(x, high)).to(F64)


def nearest_whole(x: Value) -> tuple[Value, Value]:
    """For |x| < 2^51: the whole number, and whether it is odd."""
    shifted = x + SHIFTER
    return shifted - SHIFTER, (shifted.bits & 1).ne(0)


def high_word(x: Value) -> Value:
    """The sign, the exponent and 20 bits. Work on these alone takes half the integer instructions."""
    return (x.bits >> 32).to(I32)


def as_high_word(word: Value) -> Value:
    return word.bitcast(U32).to(U64) << 32


def _from_high_word(word: Value) -> Value:
    return as_high_word(word).bitcast(F64)


def _power_parts(x: Value, high: float, low: float) -> tuple[Value, Value]:
    """The e and 2^k with 2^((high + low) x) = (1 + e) 2^k, where e keeps its relative accuracy near 0."""
    shifted, fraction = reduce_exp2(x, high, low or None)
    return fraction * _EXP2M1(fraction), _from_high_word((shifted.bits.to(U32) << 20) + _ONE_WORD)


def power(ops: Ops, x: Value, high: float, low: float = 0.0) -> Value:
    """2^((high + low) x), which must be a normal float64."""
    excess, scale = _power_parts(x, high, low)
    return ops.fma(excess, scale, scale)


def power_minus_one(ops: Ops, x: Value, high: float, low: float) -> Value:
    excess, scale = _power_parts(x, high, low)
    return ops.fma(excess, scale, scale - 1.0)


def nearest_exponent(x: Value) -> Value:
    """The k that puts x / 2^k between sqrt(1/2) and sqrt(2)."""
    return (high_word(x) - SQRT_HALF_WORD) >> 20


def log2(ops: Ops, x: Value) -> Value:
    """For a positive, normal x."""
    exponent = nearest_exponent(x)
    fraction = (x.bits - _from_high_word(exponent << 20).bits).bitcast(F64) - 1.0
    return ops.fma(_LOG2(fraction), fraction, exponent.to(F64))


def log2_one_plus(ops: Ops, x: Value) -> Value:
    """For x >= 0. The rounded 1 + x gives only the exponent."""
    exponent = nearest_exponent(x + 1.0)
    scale = _from_high_word(_ONE_WORD - (exponent << 20))
    fraction = ops.fma(x, scale, scale - 1.0)
    return ops.fma(_LOG2(fraction), fraction, exponent.to(F64))


def sinpi(turns: Value) -> Value:
    """For |turns| up to a little over 1/2."""
    return turns * _SINPI(turns * turns)


def quotient(ops: Ops, dividend: Value, divisor: Value) -> Value:
    """Subtracting the bits gives 1 / divisor within 6%, two third-order steps 36 bits, and a last step the rest."""
    inverse = refine_inverse(divisor, _from_high_word((INVERSE_GUESS[F64] >> 32) - high_word(divisor)), 3, 3)
    estimate = dividend * inverse
    return ops.fma(ops.fma(-divisor, estimate, dividend), inverse, estimate)


def reciprocal(ops: Ops, x: Value) -> Value:
    return quotient(ops, ops.const(1.0, F64), x)


def inverse_sqrt(ops: Ops, x: Value) -> Value:
    """Halving the bits gives it within 4%, and each Newton step doubles the correct bits."""
    y, half = _from_high_word((INVERSE_ROOT_GUESS[F64] >> 32) - (high_word(x) >> 1)), x * 0.5
    for _ in range(4):
        y = ops.fma(y, ops.fma(-(half * y), y, 0.5), y)
    return y


def sqrt(ops: Ops, x: Value) -> Value:
    """For a finite x >= 0, within a float64 ULP."""
    inverse = inverse_sqrt(ops, x)
    return refine_root(x, x * inverse, inverse * 0.5)


def inverse_cbrt(ops: Ops, x: Value, steps: int) -> Value:
    """A third of the bits gives it within 4%, and each third-order step triples the correct bits."""
    y = _from_high_word(0x553EA000 - (((high_word(x) >> 15) * 0x5555) >> 1))
    for _ in range(steps):
        error = ops.fma(-(x * y), y * y, 1.0)
        y = ops.fma(y * error, ops.fma(error, 2 / 9, 1 / 3), y)
    return y


def cbrt(ops: Ops, x: Value) -> Value:
    """x y^2 with y = 1 / cbrt x, and a Newton step."""
    inverse = inverse_cbrt(ops, x, steps=2)
    square = inverse * inverse
    root = x * square
    return ops.fma(ops.fma(-(root * root), root, x), square * (1 / 3), root)
