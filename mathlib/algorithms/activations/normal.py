"""gelu, its derivative and log_ndtr, from the lower tail of the normal distribution.

With a = |x|, normcdf(-a) = exp(-a^2 / 2 + W(a)) / (2 (1 + a)), where W stays within 1/4 of zero. Inside the exponent,
W costs no multiplication and so no rounding error of its own.
"""

import math

from mpmath import mp, mpf

from mathlib.algorithms.activations.arithmetic import half_line, reciprocal, within_four_ulp
from mathlib.algorithms.activations.decay import decay_of_product, drop
from mathlib.algorithms.activations.logistic import gated, reflected
from mathlib.algorithms.activations.natural_log import log_of_normal
from mathlib.algorithms.primitives.conversions import at_most
from mathlib.algorithms.primitives.sums import in_floats, two_sum
from mathlib.core.formats import F32, F64
from mathlib.ir import Ops, Value

_VANISHES_AT = {F32: 15.0, F64: 39.0}
_ONLY_THE_SQUARE_MATTERS = 2.0**40
GELU_ZERO = "0.7517915246935644574579049467795240396645"


def scaled_tail(a: mpf) -> mpf:
    return mp.ncdf(-a) * mp.exp(a * a / 2)


_TAIL = half_line("W for normcdf", lambda a: mp.log(2 * (1 + a) * scaled_tail(a)), middle=2.5)
_GRAD = half_line(
    "V for gelu_grad",
    lambda a: mp.log(2 * (scaled_tail(a) - a * mp.npdf(0)) / (mpf(GELU_ZERO) - a)),
    middle=3.0,
    end=39,
)


def _lifted_tail(a: Value, correction: Value) -> Value:
    """normcdf(-a), given W(a). The relative error of the reciprocal joins W in the exponent."""
    ops, inverse = a.ops, reciprocal(a + 1.0)
    error = ops.fma(-inverse, a, 1.0 - inverse)
    return decay_of_product(a, a * 0.5, correction + error).times(inverse * 0.5)


def gelu(ops: Ops, x: Value) -> Value:
    a = at_most(abs(x), _VANISHES_AT[x.format])
    return gated(x, a, _lifted_tail(a, _TAIL(a)))


def gelu_grad(ops: Ops, x: Value) -> Value:
    """At -a it is (zero - a) exp(-a^2 / 2 + V(a)) / 2, which keeps its relative accuracy beside the zero."""
    a = at_most(abs(x), _VANISHES_AT[x.format])
    zero, zero_low = in_floats(lambda: mpf(GELU_ZERO), bits=x.format.precision)
    distance, lost = two_sum(ops.const(zero, x.dtype), -a)
    power, low = decay_of_product(a, a * 0.5, _GRAD(a)), lost + zero_low
    product = distance + ops.fma(distance + low, power.excess, low)
    return reflected(x, product * (power.scale * 0.5))


def log_ndtr(ops: Ops, x: Value) -> Value:
    """One logarithm serves both sides: that of 2 (1 + a) below zero, and that of 1 - normcdf(-a) above."""
    fmt, is_below = x.format, x < 0.0
    a = at_most(abs(x), _ONLY_THE_SQUARE_MATTERS)
    correction = _TAIL(a)
    tail = _lifted_tail(at_most(a, _VANISHES_AT[fmt]), correction) * drop(fmt)
    first, second = ops.select(is_below, ops.const(2.0, fmt), 1.0), ops.select(is_below, a * 2.0, -tail)
    logarithm = log_of_normal(*two_sum(first, second))
    above = ops.select(tail < math.ldexp(1, -fmt.precision), -tail, logarithm)
    return ops.select(is_below, ops.fma(x * -0.5, x, correction - logarithm), above)


PLAIN = within_four_ulp([F64], gelu=gelu, gelu_grad=gelu_grad) + within_four_ulp(log_ndtr=log_ndtr)
