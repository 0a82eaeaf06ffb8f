"""lgamma of a 16-bit float. Neither vendor bounds the error of its own near the negative zeros."""

import math
import operator
from functools import reduce

from mpmath import mp

from mathlib.algorithms.logarithm import log2_16_bit
from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.conversions import from_float64, to_float32, to_float64
from mathlib.algorithms.primitives.machine import COARSE, LN2, HardwareMachine, Machine
from mathlib.algorithms.primitives.polynomial import Polynomial, horner
from mathlib.algorithms.primitives.through_float32 import H100, ONE_ULP
from mathlib.algorithms.variant import Variant, correctly_rounded
from mathlib.core.formats import F64
from mathlib.ir import Ops, Recipe, Value

_LOG_SQRT_2PI = 0.9189385332046728
_SHIFT = 6
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)

# lgamma x = (x - 1) (x - 2) P(log2 x) from 1/32 to 8
_BETWEEN = {
    bits: Polynomial(
        f"lgamma, {bits} bits", lambda t: mp.loggamma(2**t) / ((2**t - 1) * (2**t - 2)), (-5, 3), bits + 0.5, limit=8.0
    )
    for bits in COARSE.values()
}


def lgamma(ops: Ops, x: Value) -> Value:
    """In float64. With a = |x|, S = Stirling's series for lgamma(a + 6) and Q = (a + 1) ... (a + 5):

    lgamma a = S - log(a Q), and by reflection lgamma -a = log(pi Q / |sin(pi a)|) - S.
    """
    x64 = to_float64(ops, x)
    size, is_negative = abs(x64), x64 < 0.0
    rising = reduce(operator.mul, (size + float(step) for step in range(1, _SHIFT)))
    shifted = size + float(_SHIFT)
    inverse = float64.quotient(ops, ops.const(1.0, F64), shifted)
    series = ops.fma(inverse, horner(_STIRLING, inverse * inverse), _LOG_SQRT_2PI - shifted)
    stirling = ops.fma((shifted - 0.5) * LN2, float64.log2(ops, shifted), series)

    turns = abs(size - ((size + float64.SHIFTER) - float64.SHIFTER))
    reflected = float64.quotient(ops, rising * math.pi, float64.sinpi(turns))
    difference = ops.fma(float64.log2(ops, ops.select(is_negative, reflected, size * rising)), -LN2, stirling)

    y = ops.select(x64.eq(1.0) | x64.eq(2.0), 0.0, ops.select(is_negative, -difference, difference))
    is_pole = (x64 <= 0.0) & (turns.eq(0.0) | (size > 2.0**11))
    return from_float64(ops, ops.select(is_pole | size.eq(math.inf), math.inf, y), x.format)


def _of_positive(m: Machine, x: Value) -> Value:
    """Between -log x - 0.555 x below and Stirling's formula above, whose term 1/(12 x) a constant stands for."""
    ops, bits, half = m.ops, COARSE[m.fmt], x * 0.5
    polynomial, exponent = _BETWEEN[bits], log2_16_bit(m, bits, x)
    below = ops.fma(exponent, -LN2, x * -0.555)
    between = ops.fma(half, ops.fma(half, 4.0, -6.0), 2.0) * polynomial(exponent)
    above = ops.fma(ops.fma(half, 2.0, -0.5), ops.fma(exponent, LN2, -1.0), _LOG_SQRT_2PI - 0.5 + 0.009)
    return ops.select(x < 2.0**-5, below, ops.select(x < polynomial.limit, between, above))


def coarse_lgamma(machine: type[Machine]) -> Recipe:
    """Within 1 ULP, and in float32 unless x is negative."""

    def run(ops: Ops, x: Value) -> Value:
        m, is_negative = machine(ops, x.format), x.bits >= x.format.sign_mask
        return ops.branch(is_negative, lambda: lgamma(ops, x), lambda: m.round(_of_positive(m, to_float32(x))))

    return run


VARIANTS = [
    variant
    for fmt in COARSE
    for variant in (
        Variant("lgamma", fmt, "hardware", coarse_lgamma(HardwareMachine), ONE_ULP, only_on=H100),
        Variant("lgamma", fmt, "polynomial", coarse_lgamma(Machine), ONE_ULP),
        correctly_rounded("lgamma", fmt, lgamma),
    )
]
