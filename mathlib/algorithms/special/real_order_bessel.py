"""The modified Bessel functions I and K of any real order v >= 0, with and without the factor exp(-x) or exp(x).

Where hypot(v, x) is large, both come from Debye's uniform expansion (DLMF 10.41.3 and 10.41.4). Elsewhere I is its
power series. K climbs from an order within 1/2 of 0, where Temme's series or his backward recurrence gives it.
Each way gives a factor and an exponent, so nothing overflows before the result does.
"""

import math
from functools import partial

from mpmath import mp, mpf

from mathlib.algorithms.float64.parts import two_to
from mathlib.algorithms.primitives.conversions import at_least, at_most
from mathlib.algorithms.primitives.float64 import high_word, nearest_exponent
from mathlib.algorithms.primitives.polynomial import horner
from mathlib.algorithms.primitives.sums import in_floats
from mathlib.algorithms.special.bessel_orders import debye_polynomial
from mathlib.algorithms.special.factorial import EVEN, ODD, Factorial
from mathlib.algorithms.special.working import (
    Wide,
    Working,
    exp_and_expm1,
    is_odd,
    is_ordinary,
    is_whole,
    log,
    plain,
    repeat,
    repeat_wide,
    times_exp,
)
from mathlib.ir import Value

Scaled = tuple[Value, ...]
"""A factor, then the parts of an exponent."""


def _root_at_balance() -> mpf:
    """sqrt(1 + z^2) at the z = x / v where Debye's exponent is 0. It solves s = coth(s)."""
    s = mpf(1.2)
    for _ in range(7):
        s -= (s - mp.coth(s)) / mp.coth(s) ** 2
    return s


_BALANCE = in_floats(lambda: 1 / mp.sinh(_root_at_balance()), count=4)
_ROOT = in_floats(_root_at_balance)
_EXP_ROOT = in_floats(lambda: mp.exp(_root_at_balance()))
_SLOPE = in_floats(lambda: mp.cosh(_root_at_balance()))
_CURVATURE = -0.5 / (_BALANCE[0] ** 2 * _ROOT[0])


def _exponent_per_unit(w: Working, v: Value, x: Value, root: Wide) -> Wide:
    """root + v log(x / (v + root)). It is 0 at x = 0.66 v however large v is, so there it is a series in the gap."""
    general = root - w.wide(_ROOT) * v + log(w, x, w.wide(_EXP_ROOT) / (root + v)).value * v
    gap = w.cancelling((x, 1.0), *((v, -term) for term in _BALANCE[: w.by_format(2, 4)]))
    series = gap * (w.wide(_SLOPE) + gap.high * _CURVATURE / v)
    return w.select(abs(gap.high) < v * w.by_format(2.0**-18, 2.0**-34), series, general)


def _debye(w: Working, order: Value, place: Value, second_kind: bool, scaled: bool) -> Scaled:
    ops, binade = w.ops, at_most(nearest_exponent(at_least(order, place)) & -2, 1020)
    unit = two_to(-binade)
    v, x = order * unit, at_least(place * unit, 2.0**-800)
    root = (w.wide(v) * v + w.wide(x) * x).sqrt()
    if scaled:
        lean = w.wide(v) / (root + x)
        excess = (lean + 1.0) * v / x
        rate, size = lean - log(w, w.number(1.0), excess + 1.0, excess).value, order
    else:
        rate, size = _exponent_per_unit(w, v, x, root), two_to(binade)
    rough = rate.high * size
    exponent = w.select(abs(rough) < 2000.0, rate * size, rough)

    inverse = 1.0 / root.rounded()
    square, step = (v * inverse) * (v * inverse), inverse * (-unit if second_kind else unit)
    series = w.number(0.0)
    for k in range(w.by_format(8, 13), 0, -1):
        series = (series + horner([float(c) for _, c in sorted(debye_polynomial(k).items())], square)) * step
    height = ops.call("sqrt", inverse * (math.pi / 2 if second_kind else 0.5 / math.pi)) * two_to(-(binade >> 1))
    return ops.fma(height, series, height), *(-exponent if second_kind else exponent).parts


def _first_kind_series(w: Working, v: Value, x: Value, scaled: bool) -> Scaled:
    """(x / 2)^v / v! times the sum of (x^2 / 4)^n / (n! (v + 1) ... (v + n)), over a common denominator."""
    factorial, quarter_square = Factorial.of(w, v), (w.wide(x) * x).scaled(0.25)

    def step(n: Value, power: Wide, top: Wide, bottom: Wide) -> tuple[Wide, ...]:
        factor, power = (w.wide(v) + n) * n, quarter_square * power
        return power, top * factor + power, bottom * factor

    _, top, bottom = repeat_wide(
        w, w.by_format(32, 64), lambda n, power, top, _: power.high > top.high * w.negligible, step, 1.0, 1.0, 1.0
    )
    exponent = log(w, x, factorial.inverse.scaled(0.5)).value * v + factorial.z - factorial.rest
    return (top / bottom).rounded() * factorial.inverse_factor, *(exponent - x if scaled else exponent).parts


def _temme_series(w: Working, mu: Value, quarter_square: Value, logarithm: Wide) -> tuple[Value, Value]:
    """K(mu) and K(mu + 1) x / 2 for a small x, where `logarithm` is log(2 / x)."""
    ops, square = w.ops, mu * mu
    odd, even = ODD(w, square), ops.fma(square, EVEN(w, square), 1.0)
    of_plus, of_minus = 0.5 / ops.fma(mu, odd, even), 0.5 / ops.fma(-mu, odd, even)
    power, excess = exp_and_expm1(logarithm * mu)
    inverse = 1.0 / power
    twice_sinh_over_mu = ops.select(abs(mu) < 2.0**-80, logarithm.high * 2.0, ops.fma(excess, inverse, excess) / mu)
    f = ops.fma(twice_sinh_over_mu, even, -(power + inverse) * odd) * (of_plus * of_minus * 2.0)

    def step(n: Value, f: Value, p: Value, q: Value, here: Value, above: Value) -> tuple[Value, ...]:
        ratio = quarter_square / (n * ops.fma(n, n, -square))
        f, p, q = ops.fma(n, f, p + q) * ratio, p * (n + mu) * ratio, q * (n - mu) * ratio
        return f, p, q, here + f, above + ops.fma(-n, f, p)

    terms, p, zero = w.by_format(8, 11), power * of_plus, w.number(0.0)
    *_, here, above = repeat(w, terms, lambda n, *_: n > 0.0, step, f, p, inverse * of_minus, zero, zero)
    return f + here, p + above


def _backward_recurrence(w: Working, mu: Value, x: Value) -> tuple[Value, Value]:
    """exp(x) times K(mu) and K(mu + 1) x / 2, from the functions U(mu + 1/2 + n, 2 mu + 1, 2 x) and their known sum."""
    ops, offset = w.ops, (0.5 - mu) * (0.5 + mu)

    def step(n: Value, here: Value, above: Value, total: Value, product: Value) -> tuple[Value, ...]:
        below = ops.fma(ops.fma(n, 2.0, x + x), here, -(ops.fma(n, n + 1.0, offset) * above))
        product = product * n
        return n - 1.0, below, here, ops.fma(ops.fma(n, n - 1.0, offset), total, below * product), product

    depth = ops.call("ceil", w.by_format(44.0, 176.0) / x + w.by_format(4.0, 8.0))
    start = w.number(2.0**-1000)
    _, here, above, total, product = ops.loop(
        lambda n, *_: n > 0.0, step, depth, start, w.number(0.0), start, w.number(1.0)
    )
    value = here * product / total * ops.call("sqrt", (math.pi / 2) / x)
    return value, value * 0.5 * ops.fma(-offset, above / here, (mu + 0.5) + x)


def _second_kind_climb(w: Working, v: Value, x: Value, scaled: bool) -> Scaled:
    """k(n) = K(mu + n) (x / 2)^n obeys k(n + 1) = (mu + n) k(n) + x^2 k(n - 1) / 4, whose terms are positive."""
    ops, whole = w.ops, w.ops.call("rint", v)
    mu, quarter_square, is_near = v - whole, (w.wide(x) * x).scaled(0.25), x <= w.by_format(2.0, 1.25)
    logarithm = -log(w, x, w.wide(0.5)).value
    start = ops.branch(
        is_near, lambda: _temme_series(w, mu, quarter_square.high, logarithm), lambda: _backward_recurrence(w, mu, x)
    )
    factor, _ = repeat_wide(
        w,
        w.by_format(15, 40),
        lambda n, *_: n <= whole,
        lambda n, below, here: (here, here * (mu + n) + quarter_square * below),
        *start,
    )
    shift = ops.select(is_near, x, 0.0) if scaled else ops.select(is_near, 0.0, -x)
    return factor.rounded(), *(logarithm * whole + shift).parts


def _inside(w: Working, v: Value, x: Value, is_inside: Value, second_kind: bool, scaled: bool) -> Value:
    v, x = w.argument(is_inside, v, 0.0), w.argument(is_inside, x, 64.0)
    factor, *exponent = w.ops.branch(
        w.ops.fma(v, v, x * x) >= w.by_format(15.0, 40.0) ** 2,
        lambda: _debye(w, v, x, second_kind, scaled),
        lambda: (_second_kind_climb if second_kind else _first_kind_series)(w, v, x, scaled),
    )
    return times_exp(factor, w.joined(exponent))


def _first_kind(w: Working, v: Value, x: Value, scaled: bool) -> Value:
    """A whole order has a value at a negative x too."""
    ops, size = w.ops, abs(x)
    is_inside = (v < math.inf) & is_ordinary(size) & (v >= 0.0)
    at_edge = ops.select(v.eq(0.0) & size.eq(0.0), w.number(1.0), 0.0)
    at_edge = at_edge if scaled else ops.select(size.eq(math.inf), math.inf, at_edge)
    value = ops.select(is_inside, _inside(w, v, size, is_inside, False, scaled), at_edge)
    is_defined = (v >= 0.0) & ops.select(v < math.inf, (x >= 0.0) | (is_whole(v) & x.eq(x)), (x >= 0.0) & (x < v))
    is_negative = (high_word(x) < 0) & is_whole(v) & is_odd(v)
    return ops.select(is_defined, ops.select(is_negative, -value, value), math.nan)


def _second_kind(w: Working, v: Value, x: Value, scaled: bool) -> Value:
    ops, is_inside = w.ops, (v >= 0.0) & (v < math.inf) & is_ordinary(x)
    is_defined = (v >= 0.0) & (x >= 0.0) & ((v < math.inf) | (x < math.inf))
    at_edge = ops.select(is_defined, ops.select(x < math.inf, w.number(math.inf), 0.0), math.nan)
    return ops.select(is_inside, _inside(w, v, x, is_inside, True, scaled), at_edge)


PLAIN = [
    *plain("iv", partial(_first_kind, scaled=False), in_float64=16),
    *plain("ive", partial(_first_kind, scaled=True), in_float64=16),
    *plain("kv", partial(_second_kind, scaled=False), in_float64=32),
    *plain("kve", partial(_second_kind, scaled=True), in_float64=32),
]
