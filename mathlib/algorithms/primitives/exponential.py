"""Powers of two. With x = k + r for the nearest whole k, 2^x is a polynomial in r times a float whose exponent is k."""

import math

from mpmath import mp

from mathlib.algorithms.primitives.context import FULL, Context
from mathlib.algorithms.primitives.polynomial import Curve, Polynomial
from mathlib.algorithms.primitives.sums import SHIFTER, shifter, unfused_sum
from mathlib.core.formats import F32, F64, I32, Format
from mathlib.ir import Value

LN2 = math.log(2)
LOG2_E = 1 / LN2
LOG2_E_HIGH = float.fromhex("0x1.715476p+0")
LN2_TERMS = tuple(map(float.fromhex, ("0x1.62e43p-1", "-0x1.05c61p-29", "-0x1.950d88p-54")))
"""Three float32s that sum to ln 2."""

# exp(r) = 1 + r P(r), for `reduce_in_pairs`
EXPM1_IN_PAIRS = Polynomial("expm1, float32 pairs", lambda r: mp.expm1(r) / r, (-0.3467, 0.3467), 50, F64, constant=1)


def _twice_exp2(name: str, bits: int, weight: Curve | None = None) -> Polynomial:
    return Polynomial(name, lambda r: 2 ** (r + 1), (-0.5, 0.5), bits, weight=weight, constant=2)


# By correct bits. Most have their error weighed against 2^r - 1, so that formulas may subtract 1.
_TWICE_EXP2 = {
    bits: _twice_exp2(f"exp2 minus 1, {bits} bits", needed, lambda r: 0.5 / abs(mp.powm1(2, r)))
    for bits, needed in {9: 10, 12: 13, 17: 18, FULL: 23}.items()
} | {23: _twice_exp2("exp2, 23 bits", 23)}


def reduce_exp2(x: Value, scale: Value | float = 1.0, low: Value | float | None = None) -> tuple[Value, Value]:
    """x (scale + low) as k + r: `shifter` + k, which has k in its low bits, and r. The product is never rounded."""
    ops, offset = x.ops, shifter(x.format)
    if scale == 1:  # a compiler would turn fma(x, 1, c) into a sum
        x, scale = x * 0.5, 2.0
    shifted = ops.fma(x, scale, offset)
    rest = ops.fma(x, scale, offset - shifted)
    return shifted, rest if low is None else ops.fma(x, low, rest)


def reduce_in_pairs(x: Value) -> tuple[Value, Value, Value]:
    """A float32 as k ln 2 + r: SHIFTER + k, and the two parts of r. The first subtraction is exact."""
    ops, (high, middle, low) = x.ops, LN2_TERMS
    shifted = ops.fma(x, LOG2_E, SHIFTER)
    minus_k = SHIFTER - shifted
    first = ops.fma(minus_k, high, x)
    r = ops.fma(minus_k, middle, first)
    return shifted, r, ops.fma(minus_k, low, ops.fma(minus_k, middle, first - r))


def power_of_two(whole: Value, fmt: Format, shift: int = 0) -> Value:
    """2^(k + shift), for the k in the low bits of an integer as wide as `fmt`."""
    place = fmt.precision - 1
    return ((whole << place) + ((fmt.emax + shift) << place)).bitcast(fmt)


def exp2(c: Context, x: Value, scale: float = 1.0, nonpositive: bool = False) -> Value:
    """2^(scale x) in float32, for scale > 0. Below 2^-125.5 the result may be zero."""
    if c.uses("exp2"):
        return c.ops.instruction("exp2", x if scale == 1 else x * scale)
    if scale == 1:  # as in `reduce_exp2`, but before the clamps
        x, scale = x * 0.5, 2.0
    bits = min(bits for bits in _TWICE_EXP2 if bits >= c.bits)
    x = c.maximum(x, -126 / scale)
    shifted, rest = reduce_exp2(x if nonpositive else c.minimum(x, 129 / scale), scale)
    return _TWICE_EXP2[bits](rest) * power_of_two(shifted.bits, F32, -1)


def exp2_minus_one(c: Context, x: Value, scale: float = 1.0) -> Value:
    """It loses its relative accuracy near 0."""
    power = exp2(c, x, scale)
    return power - 1.0 if c.uses("exp2") else unfused_sum(power, -1.0)


def exp2_result(c: Context, x: Value, scale: float = 1.0) -> Value:
    """`exp2` as a function's result. On instructions, it is right where it is subnormal too, if that matters."""
    if not (c.uses("exp2") and c.subnormals):
        return exp2(c, x, scale)
    ops, exponent = c.ops, x if scale == 1 else x * scale
    if c.uses("exp2_subnormal"):
        return ops.instruction("exp2_subnormal", exponent)
    # Up to 2^-125, a float32's bits are 2^149 times its value.
    is_tiny = exponent < F32.emin + 0.5
    y = exp2(c, ops.fma(ops.select(is_tiny, ops.const(149 / 2, F32), 0.0), 2.0, exponent))
    return ops.select(is_tiny, y.to(I32).bitcast(F32), y)


def exp_factors(c: Context, x: Value, low: Value | None = None, nonpositive: bool = False) -> tuple[Value, Value]:
    """Two float32 factors of exp(x + low), of which the second is a normal power of two.

    Taking that out before the product with 1 / ln 2 is rounded keeps the error from growing with x. Where the power is
    clamped, the first factor brings about the underflow or overflow.
    """
    ops, biased = c.ops, SHIFTER + F32.emax
    shifted = c.maximum(c.fma_down(x, LOG2_E_HIGH, biased), SHIFTER + 1)
    shifted = shifted if nonpositive else c.minimum(shifted, biased + F32.emax)
    rest = ops.fma(x, LOG2_E - LOG2_E_HIGH, ops.fma(x, LOG2_E_HIGH, biased - shifted))
    rest = rest if low is None else ops.fma(low, LOG2_E_HIGH, rest)
    return exp2(c, rest, nonpositive=nonpositive), (shifted.bits << 23).bitcast(F32)


def falling_slope(c: Context, slope: Polynomial, size: Value) -> Value:
    """P(size), for a tail 2^(size P(size)). If that would rise again beyond P's interval, P gets a clamped size."""
    beyond = [slope.limit * 1.25**step for step in range(64)]
    exponents = [x * sum(term * x**n for n, term in enumerate(slope.coefficients)) for x in beyond]
    keeps_falling = exponents == sorted(exponents, reverse=True)
    return slope(size if keeps_falling else c.minimum(size, slope.limit))
