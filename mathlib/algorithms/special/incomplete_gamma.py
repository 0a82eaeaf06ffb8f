"""The regularised incomplete gamma functions P(a, x) and Q(a, x) = 1 - P(a, x).

One tail is computed, which is at most 0.85, and the other is 1 minus that:

    a large, x near a       either, by Temme's uniform expansion
    a <= 1/2 and x <= 1     both, by the series in -x (DLMF 8.7.3)
    x < a + 1/2             P, by the series of positive terms (DLMF 8.7.1)
    otherwise               Q, by Legendre's continued fraction (DLMF 8.9.2)
"""

import math
from functools import partial

from mathlib.algorithms.float64.parts import two_to
from mathlib.algorithms.primitives.conversions import at_least, at_most
from mathlib.algorithms.primitives.float64 import nearest_exponent
from mathlib.algorithms.special import uniform_tail
from mathlib.algorithms.special.factorial import Factorial, inverse_minus_one
from mathlib.algorithms.special.working import (
    Wide,
    Working,
    exp_and_expm1,
    is_ordinary,
    log,
    plain,
    repeat_wide,
    times_exp,
)
from mathlib.ir import Value


def _lower_series(w: Working, a: Value, x: Value) -> Value:
    """The sum of x^n / ((a + 1) ... (a + n)), over a common denominator. Each factor is divided by a + 1."""
    unit = w.wide(1.0) / (w.wide(a) + 1.0)
    ratio = unit * x

    def goes_on(n: Value, power: Wide, top: Wide, _: Wide) -> Value:
        return power.high > top.high * w.negligible

    def step(n: Value, power: Wide, top: Wide, bottom: Wide) -> tuple[Wide, ...]:
        factor, power = unit * n + 1.0, power * ratio
        return power, top * factor + power, bottom * factor

    _, top, bottom = repeat_wide(w, w.by_format(32, 64), goes_on, step, ratio, ratio + 1.0, 1.0)
    return (top / bottom).rounded()


def _upper_fraction(w: Working, a: Value, x: Value) -> Value:
    """1 / (x - a + 1 + 1 (a - 1) / (x - a + 3 + 2 (a - 2) / ...)) for x >= 1, from the far end, scaled by about x."""
    ops, unit = w.ops, two_to(-nearest_exponent(x))
    first, stride, square = ((x - a) - 1.0) * unit, unit + unit, unit * unit
    depth = ops.call("ceil", w.by_format(24.0, 100.0) / x + w.by_format(6.0, 15.0))
    _, top, bottom = ops.loop(
        lambda n, *_: n > 0.0,
        lambda n, top, bottom: (n - 1.0, ops.fma(ops.fma(n, stride, first), top, (a - n) * square * n * bottom), top),
        depth,
        ops.fma(depth + 1.0, stride, first),
        w.number(1.0),
    )
    return unit * bottom / top


def _near_zero(w: Working, upper: bool, a: Value, x: Value) -> Value:
    """P = x^a (1 + a S) / a!, where S is the sum of (-x)^n / (n! (a + n)). Each factor of P is 1 + O(a)."""
    ops = w.ops
    top, bottom = w.number(0.0), w.number(1.0)
    for n in range(w.by_format(12, 19), 0, -1):
        shifted = a + float(n)
        top, bottom = ops.fma(top, shifted, bottom * (1 / math.factorial(n))) * -x, bottom * shifted
    series, inverse = a * (top / bottom), inverse_minus_one(w, a)
    power, power_excess = exp_and_expm1(log(w, x).value * a)
    excess = ops.fma(series, inverse, series + inverse)
    return -ops.fma(power, excess, power_excess) if upper else ops.fma(power, excess, power)


def _elsewhere(w: Working, upper: bool, a: Value, x: Value) -> Value:
    ops, factorial = w.ops, Factorial.of(w, a)
    # x^a exp(-x) / a! has the exponent a log(x / z) - (x - z) - rest.
    excess = (w.wide(x) - factorial.z) * factorial.inverse
    ratio = log(w, x, factorial.inverse, excess)
    decay = ratio.shortfall * a + excess * factorial.steps
    is_uniform = factorial.steps.eq(0.0) & (ratio.shortfall.high < 0.5)
    is_upper = x - a >= ops.select(is_uniform, w.number(0.0), 0.5)

    def uniform() -> Value:
        taylor = [w.number(term) for (term,) in uniform_tail.taylor_terms(w.by_format(16, 32), of_gamma=True)]
        return uniform_tail.scaled_tail(w, taylor, a, decay.rounded(), is_upper)

    def direct() -> Value:
        total: Value = ops.branch(
            is_upper, lambda: _upper_fraction(w, a, x) * at_least(a, 1.0), lambda: _lower_series(w, a, x)
        )
        return total * factorial.inverse_factor

    def tail() -> Value:
        exponent = -(decay + ops.select(is_uniform, 0.0, factorial.rest))
        last = ops.select(is_upper, at_most(a, 1.0), 1.0)  # It may be subnormal.
        return times_exp(ops.branch(is_uniform, uniform, direct), exponent) * last

    smaller = ops.branch(decay.high < -w.underflow, tail, lambda: w.number(0.0))
    return ops.select(is_upper if upper else ~is_upper, smaller, 1.0 - smaller)


def _incomplete_gamma(w: Working, a: Value, x: Value, upper: bool) -> Value:
    ops, is_inside = w.ops, is_ordinary(a) & is_ordinary(x)
    at_edge = ops.select(x > a, w.number(float(not upper)), float(upper))
    at_edge = ops.select((a >= 0.0) & (x >= 0.0) & a.ne(x), at_edge, math.nan)
    a, x = w.argument(is_inside, a, 1.0), w.argument(is_inside, x, 2.0**-20)
    inside = ops.branch((a <= 0.5) & (x <= 1.0), lambda: _near_zero(w, upper, a, x), lambda: _elsewhere(w, upper, a, x))
    return ops.select(is_inside, abs(inside), at_edge)


PLAIN = [
    *plain("gammainc", partial(_incomplete_gamma, upper=False), in_float64=16),
    *plain("gammaincc", partial(_incomplete_gamma, upper=True), in_float64=32),
]
