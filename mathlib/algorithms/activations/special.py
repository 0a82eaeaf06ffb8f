"""digamma, and the modified Bessel functions times exp(-|x|)."""

import math
from collections.abc import Callable
from dataclasses import replace

from mpmath import mp, mpf

from mathlib.algorithms.activations.arithmetic import (
    FORMATS,
    FOUR_ULP,
    Zero,
    half_line,
    polynomial,
    reciprocal,
    within_four_ulp,
)
from mathlib.algorithms.activations.natural_log import log_of_normal
from mathlib.algorithms.primitives.conversions import at_most, with_sign
from mathlib.algorithms.primitives.polynomial import Curve
from mathlib.algorithms.variant import Plain
from mathlib.catalog.claim import Region
from mathlib.ir import Ops, Value

_AS_GOOD_AS_INFINITE = 2.0**60
_SERIES_END = 0.375
_ZERO_PLACE = "1.461632144968362341262659542325721328468"
_ZERO = Zero.of("digamma from 1 to 2", mp.digamma, _ZERO_PLACE, slope=1.0, reach=(-0.4617, 0.5384))


def _beyond_logarithm(square: mpf) -> mpf:
    return (mp.digamma(1 / mp.sqrt(square) + 0.5) + mp.log(square) / 2) / square


def _beyond_pole(square: mpf) -> mpf:
    return 1 / square - mp.pi * mp.cot(mp.pi * mp.sqrt(square)) / mp.sqrt(square)


_BEYOND_LOGARITHM = polynomial("(digamma(z + 1/2) - log(z)) z^2", _beyond_logarithm, (0, 0.4445), lambda s: 3.5 * s)
_BEYOND_POLE = polynomial("(1 / r - pi cot(pi r)) / r", _beyond_pole, (0, 0.25), mp.sqrt, spare_bits=-1)


def digamma(ops: Ops, x: Value) -> Value:
    """A series about the zero serves from 1 to 2, and log(x - 1/2) with a correction beyond.

    Below 1 it is digamma(1 + x) - 1 / x, and below 0 it is digamma(1 - x) - pi cot(pi x). Both have a term -1 / r,
    where r is the distance to the nearest pole. That is added last and unrounded, as it may be far the largest.
    """
    fmt, a, has_pole = x.format, abs(x), x < 1.0
    zero = _ZERO.place[fmt][0]
    near = _ZERO.value(a - ops.select(has_pole, ops.const(zero - 1, fmt), zero))
    z = a + ops.select(has_pole, ops.const(0.5, fmt), -0.5)
    inverse = reciprocal(at_most(z, _AS_GOOD_AS_INFINITE))
    square = inverse * inverse
    regular = ops.select(z < 1.5, near, ops.fma(square, _BEYOND_LOGARITHM(square), log_of_normal(z)))

    r = ops.select(x < 0.0, x - ops.call("rint", x), x)
    regular = ops.select(x < 0.0, ops.fma(r, _BEYOND_POLE(r * r), regular), regular)
    scale = 2.0**fmt.precision  # r may be subnormal
    pole = reciprocal(r * scale)
    low = ops.fma(r * -scale, pole, 1.0) * pole
    with_pole = ops.fma(pole, -scale, ops.fma(low, -scale, regular))
    at_pole = ops.select(x.eq(0.0), -with_sign(ops.const(math.inf, fmt), x), math.nan)
    return ops.select(has_pole, ops.select(r.eq(0.0), at_pole, with_pole), ops.select(x < math.inf, regular, x))


def _scaled_bessel(order: int, a: mpf) -> mpf:
    return mp.besseli(order, a) * mp.exp(-a)


def _in_two_pieces(name: str, curve: Curve, middle: float) -> Callable[[Value], Value]:
    """One polynomial would need over 50 terms to follow both the decay of exp(-2 a) and the series in 1 / a."""
    end = 10.0
    near = half_line(f"{name} near 0", curve, middle, _SERIES_END, end)
    far = polynomial(f"{name} far out", lambda t: curve(1 / t - middle), (0, 1 / (end + middle)), spare_bits=1)
    return lambda a: a.ops.select(a < end, near(a), far(reciprocal(a + middle)))


_I0 = _in_two_pieces("w for i0e", lambda a: _scaled_bessel(0, a) * mp.sqrt(4 * a + 1) - 1, middle=3.0)
_I0_NEAR_ZERO = polynomial(
    "(i0e(a) - 1) / a", lambda a: (_scaled_bessel(0, a) - 1) / a, (0, _SERIES_END), lambda a: 1.4 * a, constant=-1
)
_I1 = _in_two_pieces("w for i1e", lambda a: _scaled_bessel(1, a) * 2 * (a + 1) ** 1.5 / a - 1, middle=4.0)
_I1_NEAR_ZERO = polynomial(
    "(i1e(a) - a / 2) / a^2", lambda a: (_scaled_bessel(1, a) - a / 2) / a**2, (0, _SERIES_END), lambda a: 2.8 * a, -0.5
)


def _inverse_root(ops: Ops, x: Value) -> tuple[Value, Value]:
    """About 1 / sqrt(x), and the relative correction that it needs."""
    root = ops.call("rsqrt", x)
    return root, ops.fma(x * root * -0.5, root, 0.5)


def i0e(ops: Ops, x: Value) -> Value:
    """(1 + w) / (2 sqrt(|x| + 1/4)), where w stays within 1/4 of zero. Near 0, w is too steep for that."""
    root, error = _inverse_root(ops, abs(x) + 0.25)
    w = _I0(abs(x))
    value = ops.fma(root * 0.5, w + ops.fma(w, error, error), root * 0.5)
    value = ops.select(abs(x) < _SERIES_END, ops.fma(abs(x), _I0_NEAR_ZERO(abs(x)), 1.0), value)
    return ops.select(abs(x).eq(math.inf), 0.0, value)


def i1e(ops: Ops, x: Value) -> Value:
    """(1 + w) (|x| / (|x| + 1)) / (2 sqrt(|x| + 1)), with the sign of x. Near 0, again, a series."""
    a = at_most(abs(x), _AS_GOOD_AS_INFINITE)
    root, error = _inverse_root(ops, abs(x) + 1.0)
    inverse = reciprocal(a + 1.0)
    estimate = a * inverse
    share = ops.fma(ops.fma(-estimate, a, a - estimate), inverse, estimate)
    w = _I1(a)
    value = ops.fma(share, root * 0.5, share * (root * 0.5) * (w + ops.fma(w, error, error)))
    value = ops.select(a < _SERIES_END, ops.fma(a * _I1_NEAR_ZERO(a), a, a * 0.5), value)
    return with_sign(ops.select(abs(x).eq(math.inf), 0.0, abs(value)), x)


PLAIN = [
    *within_four_ulp(i0e=i0e, i1e=i1e),
    *(
        # Below zero there is a zero between every two poles, where terms as large as log |x| cancel.
        Plain(
            "digamma",
            [fmt],
            digamma,
            (
                replace(FOUR_ULP, region=Region("x >= 0", ((0.0, math.inf),))),
                replace(FOUR_ULP, region=Region("x <= 0", ((-math.inf, 0.0),)), atol=2.0 ** (7 - fmt.precision)),
            ),
        )
        for fmt in FORMATS
    ),
]
