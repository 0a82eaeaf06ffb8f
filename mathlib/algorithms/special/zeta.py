"""Hurwitz's zeta function, and polygamma(n, x) = (-1)^(n + 1) n! zeta(n + 1, x).

Terms are summed until they no longer matter, or until the Euler-Maclaurin formula gives the rest (DLMF 25.11.5).
"""

import math
from collections.abc import Callable
from dataclasses import replace

from mpmath import bernfrac, mp

from mathlib.algorithms.primitives.conversions import at_most
from mathlib.algorithms.primitives.sums import in_floats
from mathlib.algorithms.special.factorial import Factorial
from mathlib.algorithms.special.working import (
    SOURCE,
    Wide,
    Working,
    exp_and_expm1,
    is_odd,
    is_ordinary,
    is_whole,
    log,
    recipe,
    repeat,
    times_exp,
)
from mathlib.algorithms.variant import Plain
from mathlib.catalog.claim import Claim, Region
from mathlib.core.formats import F32, F64, I32
from mathlib.ir import Value

_E = in_floats(lambda: mp.e)
_HEADROOM = 2.0**64
"""So that two sums which overflow may still have a difference that does not."""
_BERNOULLI = [int(top) / (int(bottom) * math.factorial(j)) for j in range(2, 22, 2) for top, bottom in [bernfrac(j)]]

Term = Callable[[Working, Wide, Value], Value]
"""A function of q > 0, in a working precision, times a power of two."""


def _start_of_rest(w: Working, s: Value) -> Value:
    return w.ops.fma(s, w.by_format(0.5, 1.0), w.by_format(3.25, 9.0))


def _rest(w: Working, s: Value, place: Value) -> Value:
    """zeta(s, place) place^(s - 1), from `_start_of_rest` up."""
    ops, unit, (*lower, leading) = w.ops, 1.0 / place, _BERNOULLI[: w.by_format(8, 10)]
    series = w.number(leading)
    for j, coefficient in reversed(list(enumerate(lower, start=1))):
        series = ops.fma(series, (s + (2.0 * j - 1)) * (s + 2.0 * j) * (unit * unit), coefficient)
    return ops.fma(ops.fma(series, s * unit, 0.5), unit, 1.0 / (s - 1.0))


def _scaled_sum(w: Working, s: Value, q: Wide) -> Value:
    """zeta(s, q) q^(s - 1). Each term is taken relative to the first."""
    ops, zero, start = w.ops, w.number(0.0), _start_of_rest(w, s)
    inverse = w.wide(1.0) / w.select(q.high < 2.0**-900, 2.0**-900, q)

    def goes_on(n: Value, term: Value, *_: Value) -> Value:
        place = q.high + (n - 1.0)
        return (place < start) & (term * (s + place) > (s - 1.0) * w.negligible)

    def step(n: Value, term: Value, total: Value, _: Value) -> tuple[Value, ...]:
        growth = inverse * n
        following, _ = exp_and_expm1(log(w, w.number(1.0), growth + 1.0, growth).value * -s)
        return following, total + ops.select(n > 1.0, term, 0.0), n

    term, total, count = repeat(w, w.by_format(32, 64), goes_on, step, w.number(1.0), zero, zero)
    place = q.high + count
    rest = ops.select(place < start, 0.0, term * _rest(w, s, place))
    return ops.select(count > 0.0, (ops.fma(rest, place, total) + 1.0) / q.high, rest)


def _of_small_power(w: Working, s: Value, q: Value) -> Value:
    """For a float32 result, q > 0 and a whole s up to 16: over a common denominator, with no logarithm."""
    ops, start = w.ops, _start_of_rest(w, s)
    bits = [((s.to(I32) - 1) & (1 << k)).ne(0) for k in range(4)]

    def to_one_less(base: Value) -> Value:
        product = ops.select(bits[0], base, 1.0)
        for is_set in bits[1:]:
            base = base * base
            product = ops.select(is_set, product * base, product)
        return product

    def step(_: Value, place: Value, top: Value, bottom: Value) -> tuple[Value, ...]:
        power = to_one_less(place) * place
        return place + 1.0, ops.fma(top, power, bottom), bottom * power

    place, top, bottom = repeat(w, 12, lambda _, place, *__: place < start, step, q, w.number(0.0), w.number(1.0))
    return ops.fma(_rest(w, s, place), to_one_less(1.0 / place), top / bottom)


def _is_small_power(s: Value, q: Value) -> Value:
    return (s > 1.0) & (s <= 16.0) & is_whole(s) & (q > 0.0)


def _on_either_side(w: Working, term: Term, q: Value, is_odd_power: Value) -> Value:
    """Below 0, s is whole, and the sum over all integers is two sums from the nearest pole, less one from 1 - q.

    For an odd s the first two cancel beside each half-integer, so even a float32 result gets the float64 algorithm.
    """
    ops, exact, is_negative = w.ops, Working(w.ops, F64), q < 0.0

    def in_turn() -> Value:
        offset = q - ops.call("rint", q)
        distance = ops.select(is_negative, abs(offset), q)

        def step(n: Value, *earlier: Value) -> tuple[Value, ...]:
            place = exact.select(n.eq(1.0), distance, exact.wide(1.0) - ops.select(n.eq(2.0), distance, q))
            scale = ops.select(is_negative & (n < 3.0), w.number(1 / _HEADROOM), 1.0)
            return *earlier[1:], term(exact, place, scale)

        near, far, last = repeat(w, 3, lambda n, *_: is_negative | (n < 2.0), step, *[w.number(0.0)] * 3)
        difference = ops.select(distance.eq(0.5), 0.0, ops.select(near < math.inf, near - far, near))
        of_odd = ops.fma(ops.select(offset < 0.0, -difference, difference), _HEADROOM, at_most(last, F64.max))
        of_odd = ops.select(distance.eq(0.5), last, of_odd)
        of_even = ops.fma(near + far, _HEADROOM, -at_most(last, F64.max))
        return ops.select(is_negative, ops.select(is_odd_power, of_odd, of_even), last)

    if w.in_pairs:
        return in_turn()
    result: Value = ops.branch(is_negative, in_turn, lambda: term(w, w.wide(q), w.number(1.0)))
    return result


def _with_low_part(logarithm: Wide, place: Wide) -> Wide:
    return logarithm if place.pair.low is None else logarithm + place.pair.low / place.high


def _any_zeta(w: Working, s: Value, q: Value) -> Value:
    ops, is_pole = w.ops, (q <= 0.0) & (q > -math.inf) & is_whole(q)
    is_inside = (s > 1.0) & (is_ordinary(q) | ((q < 0.0) & ~is_whole(q) & is_whole(s) & (s < math.inf)))
    at_edge = ops.select((s > 1.0) & q.eq(math.inf), w.number(0.0), math.nan)
    at_edge = ops.select((s.eq(1.0) & q.eq(q)) | ((s > 1.0) & is_pole), math.inf, at_edge)
    power = w.argument(is_inside, at_most(s, 2.0**100), 2.0)

    def term(w: Working, place: Wide, scale: Value) -> Value:
        exponent = _with_low_part(log(w, place.high).value, place) * (w.wide(1.0) - power)
        return times_exp(_scaled_sum(w, power, place) * scale, exponent)

    return ops.select(is_inside, _on_either_side(w, term, w.argument(is_inside, q, 64.0), is_odd(power)), at_edge)


def _any_polygamma(w: Working, n: Value, x: Value) -> Value:
    ops, is_inside = w.ops, (n > 0.0) & (is_ordinary(x) | ((x < 0.0) & ~is_whole(x)))
    at_edge = ops.select(x.eq(math.inf), w.number(0.0), ops.select(x > -math.inf, w.number(math.inf), math.nan))
    order = ops.select(is_inside, n, 1.0)

    def term(w: Working, place: Wide, scale: Value) -> Value:
        """n! / x^n has the exponent n log(z / (e x)) - steps + rest, whose logarithm may be tiny while n is huge."""
        factorial, size = Factorial.of(w, order), at_most(place.high, 2.0**100)
        gap = w.cancelling((size, _E[0]), (-factorial.z.high, 1.0), (size, _E[1]))
        growth = log(w, place.high, factorial.inverse * _E, gap * factorial.inverse).value
        exponent = _with_low_part(growth, place) * -order - factorial.steps + factorial.rest
        return times_exp(_scaled_sum(w, order + 1.0, place) * (scale / factorial.inverse_factor), exponent)

    def derivative() -> Value:
        size = _on_either_side(w, term, w.argument(is_inside, x, 64.0), ~is_odd(order))
        size = ops.select(is_inside, size, at_edge)
        return ops.select(n < 0.0, math.nan, ops.select(is_odd(n), size, -size))

    result: Value = ops.branch(n.eq(0.0), lambda: ops.call("digamma", x), derivative)
    return result


def zeta(w: Working, s: Value, q: Value) -> Value:
    y: Value = w.ops.branch(_is_small_power(s, q), lambda: _of_small_power(w, s, q), lambda: _any_zeta(w, s, q))
    return y


def polygamma(w: Working, n: Value, x: Value) -> Value:
    def of_low_order() -> Value:
        (factor,) = repeat(w, 15, lambda k, _: k <= n, lambda k, product: [product * -k], w.number(-1.0))
        return factor * _of_small_power(w, n + 1.0, x)

    y: Value = w.ops.branch(_is_small_power(n + 1.0, x), of_low_order, lambda: _any_polygamma(w, n, x))
    return y


_ONE_ULP = Claim(1, "ulp", SOURCE)
_POSITIVE = Region("a second argument >= 0", ((0.0, math.inf),), argument=1)
_NEGATIVE = Region("a second argument <= 0", ((-math.inf, 0.0),), argument=1)
_IN_FLOAT64 = (Claim(16, "ulp", SOURCE, _POSITIVE),)
"""Below 0 the error is relative to the nearest pole's term: see dispatch/informal_bounds.py."""

PLAIN = [
    Plain("zeta", [F32], recipe(zeta), (_ONE_ULP,)),
    Plain("zeta", [F64], recipe(_any_zeta), _IN_FLOAT64),
    # The absolute bound is for the zeros of digamma.
    Plain(
        "polygamma",
        [F32],
        recipe(polygamma),
        (replace(_ONE_ULP, region=_POSITIVE), replace(_ONE_ULP, region=_NEGATIVE, atol=2.0**-45)),
    ),
    Plain("polygamma", [F64], recipe(_any_polygamma), _IN_FLOAT64),
]
