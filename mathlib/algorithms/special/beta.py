"""The logarithm of the beta function, and the regularised incomplete beta function I(a, b, x) = 1 - I(b, a, 1 - x).

One tail of I is computed, which is at most 0.85, and the other is 1 minus that:

    a and b large, x near the mean      by Temme's uniform expansion
    a <= 1/2, x <= 1/2 and b x <= 1     both, by the series in x (DLMF 8.17.7); and likewise for b and 1 - x
    otherwise                           by the even part of the continued fraction DLMF 8.17.22
"""

import math
from dataclasses import dataclass, replace

from mathlib.algorithms.primitives.conversions import at_least, at_most
from mathlib.algorithms.primitives.polynomial import horner
from mathlib.algorithms.primitives.sums import fast_two_sum
from mathlib.algorithms.special import uniform_tail
from mathlib.algorithms.special.factorial import (
    LARGE,
    OVER_TWO_PI,
    STIRLING,
    Factorial,
    inverse_minus_one,
    steps_to_large,
)
from mathlib.algorithms.special.working import (
    Wide,
    Working,
    exp_and_expm1,
    is_ordinary,
    log,
    plain,
    repeat,
    times_exp,
)
from mathlib.core.formats import F32, F64
from mathlib.ir import Value


@dataclass(frozen=True)
class _Binomial:
    """(a + b)! / (a! b!) = factor exp(rest) (1 + B / A)^a (1 + A / B)^b, where A and B are `of_a.z` and `of_b.z`."""

    of_a: Factorial
    of_b: Factorial
    factor: Wide
    rest: Value

    @classmethod
    def of(cls, w: Working, a: Value, b: Value) -> "_Binomial":
        of_a, of_b = Factorial.of(w, a), Factorial.of(w, b)
        # The sum must not overflow, and so far out it adds nothing to the factor or the rest.
        of_sum = Factorial.of(w, w.wide(at_most(a, 2.0**1000)) + at_most(b, 2.0**1000), of_a.steps + of_b.steps)
        root = ((of_a.inverse + of_b.inverse).scaled(2.0**100) * OVER_TWO_PI).sqrt().scaled(2.0**-50)
        return cls(of_a, of_b, of_a.product * of_b.product / of_sum.product * root, of_sum.rest - of_a.rest - of_b.rest)


def betaln(w: Working, first: Value, second: Value) -> Value:
    """1 / B(a, b) is the binomial coefficient times a b / (a + b)."""
    ops, is_inside = w.ops, is_ordinary(first) & is_ordinary(second)
    least, most = (ops.select(first < second, *each) for each in ((first, second), (second, first)))
    a, b = w.argument(is_inside, least, 1.0), w.argument(is_inside, most, 1.0)
    binomial = _Binomial.of(w, a, b)
    z_a, z_b, one = binomial.of_a.z, binomial.of_b.z, w.number(1.0)
    # b log(1 + A / B) has reached its limit long before the low part of A / B underflows.
    is_far = (b > 2.0**900) & (a < 2.0**700)
    share, weight = z_a / w.select(is_far, 2.0**900, z_b), ops.select(is_far, 2.0**900, b)
    total = log(w, one, z_b * binomial.of_a.inverse + 1.0).value * a + log(w, one, share + 1.0, share).value * weight
    total += log(w, a, binomial.factor / (w.wide(a) / b + 1.0)).value + binomial.rest
    inside = ops.select(total.high < math.inf, -total.rounded(), -math.inf)
    at_edge = ops.select(least.eq(0.0), w.number(math.inf), -math.inf)
    is_defined = (first >= 0.0) & (second >= 0.0) & ((least > 0.0) | (most < math.inf))
    inside = ops.select(a.eq(1.0) & b.eq(1.0), 0.0, inside)
    return ops.select(is_inside, inside, ops.select(is_defined, at_edge, math.nan))


def _rising_power(w: Working, a: Value, b: Value, x: Value) -> tuple[Wide, Value]:
    """The L and e with x^a (a + b)! / b! = exp(L) / (1 + e), for a <= 1/2. Their errors shrink with a."""
    ops, steps = w.ops, steps_to_large(w, b)
    excess, product = repeat(
        w,
        LARGE[w.result],
        lambda n, *_: n <= steps,
        lambda n, excess, product: (ops.fma(excess, (b + n) + a, product), product * (b + n)),
        w.number(0.0),
        w.number(1.0),
    )
    z = w.wide(b) + steps
    share = w.wide(a) / z
    growth = log(w, w.number(1.0), share + 1.0, share)
    # Stirling's series is Q(1 / z). Horner's rule gives its divided difference between z + a and z, too.
    here, there = 1.0 / z.high, 1.0 / (z.high + a)
    *lower, leading = STIRLING[w.result].coefficients
    value, slope = w.number(leading), w.number(0.0)
    for coefficient in reversed(lower):
        value, slope = ops.fma(value, here * here, coefficient), ops.fma(slope, there * there, value)
    stirling = ops.fma(slope, there * (here + there), value) * here * there
    small = ops.fma(a + 0.5, growth.value.high, -ops.fma(z.high, growth.shortfall.high, a * stirling))
    return log(w, x, z).value * a + small, a * (excess / product)


def _near_zero(w: Working, a: Value, b: Value, x: Value, upper: Value) -> Value:
    """I = b V / (a + b), with V = x^a (1 + a S) (a + b)! / (a! b!), and S the sum of (1 - b)_n x^n / (n! (a + n))."""
    ops = w.ops

    def step(n: Value, term: Value, total: Value) -> tuple[Value, Value]:
        added = term * ((n - b) * x) / (n * (a + n))
        return added * (a + n), total + added

    zero, one = w.number(0.0), w.number(1.0)
    _, total = repeat(w, w.by_format(32, 60), lambda n, term, _: abs(term) > w.negligible / 4, step, one, zero)
    series, inverse = a * total, inverse_minus_one(w, a)
    exponent, divisor_excess = _rising_power(w, a, b, x)
    power, power_excess = exp_and_expm1(exponent)
    excess, divisor = ops.fma(series, inverse, series + inverse), divisor_excess + 1.0
    rest_of_one = (divisor_excess - ops.fma(power, excess, power_excess)) / divisor
    share = b / (a + b)
    return ops.select(
        upper, ops.fma(share, rest_of_one, a / (a + b)), share * (ops.fma(power, excess, power) / divisor)
    )


def _fraction(w: Working, a: Value, b: Value, x: Value, y: Value, gap: Value) -> Value:
    """I a B(a, b) / (x^a y^b (a + 1)), where gap = a y - b x is at least -1/2. Writing it with `gap` avoids cancelling.

    That is 1 / (a + 1) times a / (d0 + n1 / (d1 + ...)), and the differences of its convergents are summed.
    """
    ops, first = w.ops, (gap + 1.0) * (a / (a + 1.0))

    def step(n: Value, inverse: Value, ratio: Value, change: Value, total: Value) -> tuple[Value, ...]:
        following = 1.0 / (ops.fma(n, 2.0, 1.0) + a)
        shared, before = (b - n) * x * inverse * n, a + (n - 1.0)
        numerator = shared * ops.fma(before, x, b * x) * (before * inverse)
        denominator = ops.fma((a + n) * following, ops.fma(n, y + 1.0, gap + 1.0), n + shared)
        next_ratio = 1.0 / ops.fma(numerator, ratio, denominator)
        change = change * -(numerator * ratio * next_ratio)
        return following, next_ratio, change, total + change

    start = (1.0 / (a + 1.0), 1.0 / first, w.number(1.0), w.number(0.0))
    *_, total = repeat(w, w.by_format(48, 160), lambda n, _, __, change, ___: abs(change) > w.negligible, step, *start)
    return (total + 1.0) / (gap + 1.0)


def _elsewhere(w: Working, a: Value, b: Value, x: Value) -> Value:
    ops, (y, y_low) = w.ops, fast_two_sum(w.number(1.0), -x)
    binomial, gap = _Binomial.of(w, a, b), w.cancelling((a, y), (-b, x), (a, y_low))
    of_a, of_b, wide_y = binomial.of_a, binomial.of_b, w.wide(1.0) - x
    # The exponent is a log(x (1 + B / A)) + b log(y (1 + A / B)), whose linear terms cancel.
    shifted_gap = gap + (wide_y * of_a.steps - w.wide(x) * of_b.steps)
    excess_a, excess_b = -shifted_gap * of_a.inverse, shifted_gap * of_b.inverse
    decay = log(w, x, of_b.z * of_a.inverse + 1.0, excess_a).shortfall * a + excess_a * of_a.steps
    decay += (
        log(w, w.number(1.0), wide_y * (of_a.z * of_b.inverse + 1.0), excess_b).shortfall * b + excess_b * of_b.steps
    )
    h = 1.0 / (of_a.inverse.high + of_b.inverse.high)
    is_uniform = (h >= w.by_format(16.0, 50.0)) & (decay.high < h * w.by_format(0.18, 0.08))
    is_upper = gap.high < ops.select(is_uniform, 0.0, x - 0.5)
    near, far = ops.select(is_upper, b, a), ops.select(is_upper, a, b)

    def uniform() -> Value:
        skew = (b - a) / (a + b)
        terms = enumerate(uniform_tail.taylor_terms(w.by_format(11, 18)))
        taylor = [horner(each, skew * skew) * skew if m % 2 else horner(each, skew * skew) for m, each in terms]
        return uniform_tail.scaled_tail(w, taylor, h, decay.rounded(), is_upper)

    def direct() -> Value:
        sides = ops.select(is_upper, y, x), ops.select(is_upper, x, y), ops.select(is_upper, -gap.high, gap.high)
        share = (near + 1.0) / (a + b) * at_least(far, 1.0)  # a smaller `far` comes last, as it may be subnormal
        return _fraction(w, near, far, *sides) * share * binomial.factor.rounded()

    def tail() -> Value:
        exponent = -(decay - ops.select(is_uniform, 0.0, binomial.rest))
        return times_exp(ops.branch(is_uniform, uniform, direct), exponent) * at_most(far, 1.0)

    smaller = ops.branch(decay.high < -w.underflow, tail, lambda: w.number(0.0))
    return ops.select(is_upper, 1.0 - smaller, smaller)


def betainc(w: Working, a: Value, b: Value, x: Value) -> Value:
    ops, is_inside = w.ops, is_ordinary(a) & is_ordinary(b) & (x > 0.0) & (x < 1.0)
    # At the ends of a and b, all the weight lies at 0 or at 1.
    is_one = x.eq(1.0) | ((x > 0.0) & (a < b))
    is_defined = (a >= 0.0) & (b >= 0.0) & (x >= 0.0) & (x <= 1.0) & (a.ne(b) | is_ordinary(a))
    at_edge = ops.select(is_defined, ops.select(is_one, w.number(1.0), 0.0), math.nan)
    # So that a + b is finite. With both this large, the function is a step.
    scale = ops.select((a > 2.0**900) & (b > 2.0**900), w.number(0.25), 1.0) if w.in_pairs else 1.0
    a, b, x = (
        w.argument(is_inside, a * scale, 1.0),
        w.argument(is_inside, b * scale, 1.0),
        w.argument(is_inside, x, 0.5),
    )

    is_mirrored = (x > 0.5) | (x.eq(0.5) & (b < a))
    near, far, end = (ops.select(is_mirrored, *sides) for sides in ((b, a), (a, b), (1.0 - x, x)))
    inside = ops.branch(
        (near <= 0.5) & (far * end <= 1.0),
        lambda: _near_zero(w, near, far, end, is_mirrored),
        lambda: _elsewhere(w, a, b, x),
    )
    return ops.select(is_inside, at_most(abs(inside), 1.0), at_edge)


_BESIDE_ZERO = {F32: 2.0**-38, F64: 2.0**-54}

PLAIN = [
    *plain("betainc", betainc, in_float64=128),
    *(
        replace(each, claims=(replace(each.claims[0], atol=_BESIDE_ZERO[fmt]),))
        for fmt, each in zip(_BESIDE_ZERO, plain("betaln", betaln, in_float64=2), strict=True)
    ),
]
