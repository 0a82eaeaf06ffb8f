"""float64 functions that ocml computes in pairs of floats, written again so that no product in them can fuse."""

import math

from mpmath import mp

from mathlib.algorithms.float64.exponential import LN2_HIGH, LN2_LOW, exp_of_pair, half_expm1
from mathlib.algorithms.float64.logarithm import precise_log
from mathlib.algorithms.primitives.conversions import with_sign
from mathlib.algorithms.primitives.float64 import nearest_whole
from mathlib.algorithms.primitives.polynomial import horner
from mathlib.algorithms.primitives.rounding import fenced
from mathlib.algorithms.primitives.sums import Pair, in_floats, multiply, two_product, two_sum
from mathlib.algorithms.special.gamma import INVERSE_GAMMA
from mathlib.core.formats import F64
from mathlib.ir import Ops, Value

_TINY = 2.0**-28
"""Below this, an odd function with slope 1 at 0 rounds to x."""
_HUGE = 2.0**32
"""Beyond this, asinh x and acosh x are log 2x."""

_SQRT_HALF = in_floats(lambda: mp.sqrt(0.5), 2)
_LOG_SQRT_2PI = in_floats(lambda: mp.log(2 * mp.pi) / 2, 2)
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156)
_STIRLING_FROM = 16.0

Two = tuple[Value, Value]


def _sum(a: Two, b: Two | tuple[float, ...]) -> Two:
    first, second = (part if isinstance(part, Value) else a[0].ops.const(part, F64) for part in b)
    high, lost = two_sum(a[0], first)
    return two_sum(high, lost + (a[1] + second))


def _alone(x: Value) -> Two:
    return fenced(x), x.ops.const(0.0, F64)


def _quotient(ops: Ops, a: Two, b: Two) -> Two:
    high = a[0] / b[0]
    return high, ops.fma(-high, b[1], ops.fma(-high, b[0], a[0]) + a[1]) / b[0]


def _log(ops: Ops, a: Two) -> Two:
    high, low = precise_log(ops, a[0])
    assert low is not None
    return high, low + a[1] / a[0]


def _log_plus_root(ops: Ops, size: Value, offset: float) -> Value:
    """log(size + sqrt(size^2 + offset)), for a finite size."""
    radicand, lost = _sum(two_product(size, size), (offset, 0.0))
    root = ops.call("sqrt", radicand)
    high, low = _sum(_alone(size), (root, (ops.fma(-root, root, radicand) + lost) / (root + root)))
    is_huge = size > _HUGE
    logarithm = _log(ops, (ops.select(is_huge, size, high), ops.select(is_huge, 0.0, low)))
    octave = ops.select(is_huge, ops.const(LN2_HIGH, F64), 0.0), ops.select(is_huge, ops.const(LN2_LOW, F64), 0.0)
    return _sum(logarithm, octave)[0]


def asinh(ops: Ops, x: Value) -> Value:
    is_ordinary = (abs(x) >= _TINY) & (abs(x) < math.inf)
    return ops.select(is_ordinary, with_sign(_log_plus_root(ops, abs(x), 1.0), x), x)


def acosh(ops: Ops, x: Value) -> Value:
    special = ops.select(x.eq(1.0), 0.0, ops.select(x > 1.0, x, math.nan))
    return ops.select((x > 1.0) & (x < math.inf), _log_plus_root(ops, x, -1.0), special)


def atanh(ops: Ops, x: Value) -> Value:
    """log((1 + |x|) / (1 - |x|)) / 2."""
    one = ops.const(1.0, F64)
    high, low = _log(ops, _quotient(ops, two_sum(one, abs(x)), two_sum(one, -abs(x))))
    special = ops.select(abs(x).eq(1.0), ops.const(math.inf, F64), math.nan)
    return ops.select(abs(x) < _TINY, x, with_sign(ops.select(abs(x) < 1.0, (high + low) * 0.5, special), x))


def sinh(ops: Ops, x: Value) -> Value:
    """h + h / (1 + 2h) with h = expm1(|x|) / 2, until exp(-|x|) no longer counts."""
    size = abs(x)

    def near() -> Value:
        half = two_sum(*half_expm1(ops, size))
        return _sum(half, _quotient(ops, half, _sum((half[0] + half[0], half[1] + half[1]), (1.0, 0.0))))[0]

    def far() -> Value:
        return exp_of_pair(ops, Pair(*_sum(_alone(ops.select(size > 720.0, 720.0, size)), (-LN2_HIGH, -LN2_LOW))))

    return ops.select(size < _TINY, x, with_sign(ops.branch(size > 25.0, far, near), x))


def normcdf(ops: Ops, x: Value) -> Value:
    """erfc(-x / sqrt 2) / 2, less the slope times what rounding that argument lost."""
    bounded = ops.select(abs(x) > 40.0, with_sign(ops.const(40.0, F64), x), x)
    high, low = two_product(-bounded, _SQRT_HALF[0])
    low = ops.fma(-bounded, _SQRT_HALF[1], low)
    slope = ops.call("exp", -(high * high))
    return ops.fma(low * (-2 / math.sqrt(math.pi)), slope, ops.call("erfc", high)) * 0.5


def tgamma(ops: Ops, x: Value) -> Value:
    """Near 0 by the recurrence, and further out by Stirling's formula and gamma -a = pi / (a sin(-pi a) gamma a)."""

    def near() -> Value:
        whole, _ = nearest_whole(fenced(x))
        is_positive, product = whole > 0.0, Pair(ops.const(1.0, F64))
        for k in range(int(_STIRLING_FROM) + 1):
            factor = ops.select(is_positive, fenced(x) - (k + 1.0), fenced(x) + k if k else x)
            is_used = ops.select(is_positive, whole > k + 1.0, whole <= -k)
            product = multiply(product, Pair(ops.select(is_used, factor, 1.0)))
        inverse, rounded = INVERSE_GAMMA(fenced(x) - whole), product.rounded()
        y = ops.select(is_positive, rounded, 1.0) / ops.select(is_positive, inverse, inverse * rounded)
        return ops.select(x.eq(0.0), 1.0 / x, ops.select(rounded.eq(0.0), math.nan, y))

    def far() -> Value:
        a = ops.select(abs(x) > 200.0, 200.0, abs(x))
        high, low = multiply(Pair(a - 0.5), precise_log(ops, a))
        assert low is not None
        inverse = 1.0 / a
        series = fenced(inverse * horner(_STIRLING, inverse * inverse))
        logarithm = _sum(_sum((high, low), (-a, series)), _LOG_SQRT_2PI)
        # 1 / gamma a is taken times 2^128, since it underflows before the result does.
        inverted = _sum((-logarithm[0], -logarithm[1]), (128 * LN2_HIGH, 128 * LN2_LOW))
        power = exp_of_pair(ops, Pair(*(ops.select(x > 0.0, *pair) for pair in zip(logarithm, inverted, strict=True))))
        sine = ops.call("sinpi", x)
        reflected = ops.select(sine.eq(0.0), math.nan, power * (math.pi / (a * sine)) * 2.0**-128)
        return ops.select(x > 0.0, power, reflected)

    return ops.branch(abs(x) >= _STIRLING_FROM, far, near)
