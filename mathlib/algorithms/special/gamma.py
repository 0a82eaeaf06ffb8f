"""tgamma, and lgamma of a 16-bit float: correctly rounded. lgamma is also offered within 1 ULP, in float32 too.

Neither vendor bounds the error of its lgamma near the negative zeros.
"""

import math
import operator
from functools import reduce

from mpmath import mp, mpf

from mathlib.algorithms.elementary.logarithm import log2_16_bit
from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.context import Context
from mathlib.algorithms.primitives.conversions import at_most, from_float64, to_float64, with_sign
from mathlib.algorithms.primitives.exponential import LN2
from mathlib.algorithms.primitives.polynomial import Polynomial, horner
from mathlib.algorithms.primitives.rounding import sign_set
from mathlib.algorithms.primitives.through_float32 import COARSE, FINE, H100, ONE_ULP, recipe
from mathlib.algorithms.primitives.through_float64 import in_every_format, within_one_ulp
from mathlib.algorithms.primitives.zeros import mended_beside
from mathlib.algorithms.variant import Variant, correctly_rounded
from mathlib.core.formats import F64, Format
from mathlib.ir import Ops, Recipe, Value

_LOG_SQRT_2PI = 0.9189385332046728
_SHIFT = 6
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400)

# lgamma x = (x - 1) (x - 2) P(log2 x) from 1/32 to 8
_BETWEEN = {
    bits: Polynomial(
        f"lgamma, {bits} bits", lambda t: mp.loggamma(2**t) / ((2**t - 1) * (2**t - 2)), (-5, 3), bits + 0.5, limit=8.0
    )
    for bits in COARSE.values()
}


def _lgamma(ops: Ops, x64: Value, terms: int, all_whole_from: float) -> Value:
    """With a = |x|, S = Stirling's series for lgamma(a + 6) and Q = (a + 1) ... (a + 5):

    lgamma a = S - log(a Q), and by reflection lgamma -a = log(pi Q / |sin(pi a)|) - S.
    """
    size, is_negative = abs(x64), x64 < 0.0
    rising = reduce(operator.mul, (size + float(step) for step in range(1, _SHIFT)))
    shifted = size + float(_SHIFT)
    inverse = float64.reciprocal(ops, shifted)
    series = ops.fma(inverse, horner(_STIRLING[:terms], inverse * inverse), _LOG_SQRT_2PI - shifted)
    stirling = ops.fma((shifted - 0.5) * LN2, float64.log2(ops, shifted), series)

    turns = abs(size - float64.nearest_whole(size)[0])
    reflected = float64.quotient(ops, rising * math.pi, float64.sinpi(turns))
    difference = ops.fma(float64.log2(ops, ops.select(is_negative, reflected, size * rising)), -LN2, stirling)

    y = ops.select(x64.eq(1.0) | x64.eq(2.0), 0.0, ops.select(is_negative, -difference, difference))
    is_pole = (x64 <= 0.0) & (turns.eq(0.0) | (size > all_whole_from))
    return ops.select(is_pole | size.eq(math.inf), math.inf, y)


def lgamma(ops: Ops, x: Value) -> Value:
    """For 16 bits, in float64."""
    return from_float64(ops, _lgamma(ops, to_float64(ops, x), 5, 2.0**11), x.format)


_ZEROS = [
    mended_beside("lgamma", lambda x: mp.log(abs(mp.gamma(x))), place)
    for place in (
        "1",
        "2",
        "-2.45702473822080062303945414765118",
        "-2.7476826467274126013914884826915",
        "-3.143580888349980058694358781820228",
    )
]
"""At the zeros further left lgamma is so steep that no float32 gives a result below 2^-20."""


def float32_lgamma(ops: Ops, x: Value) -> Value:
    y = _lgamma(ops, x, len(_STIRLING), 2.0**24)
    return ops.branch(abs(y) < 2.0**-12, lambda: reduce(lambda y, mended: mended(x, y), _ZEROS, y), lambda: y)


def _of_positive(c: Context, polynomial: Polynomial, x: Value) -> Value:
    """Between -log x - 0.555 x below and Stirling's formula above, whose term 1/(12 x) a constant stands for."""
    ops, half, exponent = c.ops, x * 0.5, log2_16_bit(c, x)
    below = ops.fma(exponent, -LN2, x * -0.555)
    between = ops.fma(half, ops.fma(half, 4.0, -6.0), 2.0) * polynomial(exponent)
    above = ops.fma(ops.fma(half, 2.0, -0.5), ops.fma(exponent, LN2, -1.0), _LOG_SQRT_2PI - 0.5 + 0.009)
    return ops.select(x < 2.0**-5, below, ops.select(x < polynomial.limit, between, above))


def coarse_lgamma(fmt: Format, on_hardware: bool) -> Recipe:
    """Within 1 ULP, and in float32 unless x is negative."""
    positive = recipe(lambda c, x: _of_positive(c, _BETWEEN[COARSE[fmt]], x), FINE[fmt], on_hardware)
    return lambda ops, x: ops.branch(sign_set(x), lambda: lgamma(ops, x), lambda: positive(ops, x))


# tgamma, in float64.

_STIRLING_FROM = 8
_FOUR_MINUS_LOG2_E = (4 - float64.LOG2_E[0], (4 - (4 - float64.LOG2_E[0])) - float64.LOG2_E[0] - float64.LOG2_E[1])


def _stirling_factor(inverse: mpf) -> mpf:
    a = 1 / inverse
    return mp.gamma(a) * mp.exp(a) / a ** (a - 0.5) / 4


INVERSE_GAMMA = Polynomial("1 / tgamma, float64", lambda f: mp.rgamma(1 + f), (-0.5, 0.5), 52, F64, constant=1)
_STIRLING_FACTOR = Polynomial("tgamma far, float64", _stirling_factor, (1 / 64, 1 / _STIRLING_FROM), 51, F64)


def _by_recurrence(ops: Ops, x: Value, whole: Value) -> Value:
    """With x = n + f: gamma x = gamma(1 + f) (x - 1) ... (1 + f) for n > 0, else gamma(1 + f) / (x (x + 1) ... f)."""
    is_positive, product = whole > 0.0, ops.const(1.0, F64)
    first, step = ops.select(is_positive, x - 1.0, x), ops.select(is_positive, ops.const(-1.0, F64), 1.0)
    count = ops.select(is_positive, whole - 1.0, 1.0 - whole)
    for k in range(_STIRLING_FROM + 1):
        factor = first if k == 0 else first + step if k == 1 else ops.fma(step, float(k), first)
        product = product * ops.select(count > float(k), factor, 1.0)
    inverse = INVERSE_GAMMA(x - whole)
    divisor = ops.select(is_positive, inverse, inverse * product)
    return float64.quotient(ops, ops.select(is_positive, product, 1.0), divisor)


def _by_stirling(ops: Ops, x: Value, whole: Value, is_odd: Value) -> Value:
    """gamma a = (a / 16)^(a - 1/2) (16 / e)^a P(1 / a), where the 16 keeps the logarithm, and so its error, small.

    By reflection, gamma -a = pi / (a sin(-pi a) gamma a). From 64 on, every format overflows or underflows.
    """
    a = at_most(abs(x), 64.0)
    grown = float64.power(ops, ops.fma(a, 0.5, -0.25) * float64.log2(ops, a * 0.0625), 2.0)
    of_size = grown * float64.power(ops, a, *_FOUR_MINUS_LOG2_E) * _STIRLING_FACTOR(float64.reciprocal(ops, a))
    sine = float64.sinpi(x - whole)
    reflected = float64.quotient(ops, ops.const(math.pi, F64), a * ops.select(is_odd, -sine, sine) * of_size)
    return ops.select(x > 0.0, of_size, reflected)


def tgamma(ops: Ops, x: Value) -> Value:
    whole, is_odd = float64.nearest_whole(x)
    y = ops.branch(
        abs(x) > _STIRLING_FROM, lambda: _by_stirling(ops, x, whole, is_odd), lambda: _by_recurrence(ops, x, whole)
    )
    is_pole = (x < 0.0) & (whole.eq(x) | (x < -(2.0**30)))
    return ops.select(x.eq(0.0), with_sign(ops.const(math.inf, F64), x), ops.select(is_pole, math.nan, y))


VARIANTS = (
    in_every_format("tgamma", tgamma)
    + within_one_ulp({"lgamma": float32_lgamma})
    + [
        variant
        for fmt in COARSE
        for variant in (
            Variant.of("lgamma", fmt, "hardware", coarse_lgamma(fmt, on_hardware=True), ONE_ULP, only_on=H100),
            Variant.of("lgamma", fmt, "ieee32", coarse_lgamma(fmt, on_hardware=False), ONE_ULP),
            correctly_rounded("lgamma", fmt, "ieee64", lgamma),
        )
    ]
)
