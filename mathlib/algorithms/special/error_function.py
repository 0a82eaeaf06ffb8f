"""erf.

16 bits: within 1 ULP, or correctly rounded. float32: from 9 bits, through 1.41 ULP, to correct rounding.
`VARIANTS` has every bound.
"""

import math

from mpmath import mp, mpf

from mathlib.algorithms.primitives.context import Context
from mathlib.algorithms.primitives.conversions import at_most, finite_to_float64, positive_to_float32, with_sign
from mathlib.algorithms.primitives.exponential import exp2, exp2_minus_one, falling_slope
from mathlib.algorithms.primitives.fitted import Rung
from mathlib.algorithms.primitives.ladder import good_to, on_instructions, rung_12, top_rung, within
from mathlib.algorithms.primitives.polynomial import Polynomial, odd
from mathlib.algorithms.primitives.subnormal import rescale, times_one_plus
from mathlib.algorithms.primitives.through_float32 import (
    COARSE,
    FINE,
    SERIES_LIMITS,
    on_hardware,
    sixteen_bit_variants,
    times,
    with_series,
)
from mathlib.algorithms.variant import Variant, correctly_rounded
from mathlib.core.formats import F32, F64
from mathlib.ir import Ops, Value


def _tail(name: str, near: float, far: float, bits: int) -> Polynomial:
    """The P with erf x = 1 - 2^(x P(x)) from `near` to `far`."""

    def weight(x: mpf) -> mpf:
        return x * mp.ln2 * mp.erfc(x) / mp.erf(x)

    return Polynomial(name, lambda x: mp.log(mp.erfc(x), 2) / x, (near, far), bits, weight=weight, limit=far)


def _erf_over_root(square: mpf) -> mpf:
    return mp.erf(mp.sqrt(square)) / mp.sqrt(square)


# 16-bit formats, in float32.

_SATURATES = 2.75
"""erf rounds to 1 beyond this in both formats."""
_SERIES_LIMITS = {bits: limit * (4 if bits in FINE.values() else 1) for bits, limit in SERIES_LIMITS.items()}


def _inside_tanh(bits: int) -> Polynomial:
    """The P with erf x = tanh(x P(x^2))."""

    def curve(square: mpf) -> mpf:
        return mp.atanh(mp.erf(mp.sqrt(square))) / mp.sqrt(square)

    def weight(square: mpf) -> mpf:
        return mp.sqrt(square) * (1 / mp.erf(mp.sqrt(square)) - mp.erf(mp.sqrt(square)))

    return Polynomial(f"erf by tanh, {bits} bits", curve, (0, _SATURATES**2), bits, weight=weight)


_NEAR_ZERO = {
    bits: odd(f"erf, {bits} bits", mp.erf, near, bits, constant=None) for bits, near in _SERIES_LIMITS.items()
}
_TAILS = {bits: _tail(f"erf tail, {bits} bits", near, _SATURATES, bits) for bits, near in _SERIES_LIMITS.items()}
_INSIDE_TANH = {bits: _inside_tanh(bits) for bits in COARSE.values()}


def _beyond_series(c: Context, tail: Polynomial, size: Value, x: Value) -> Value:
    return with_sign(abs(exp2_minus_one(c, size * tail(size))), x)


def erf_16_bit(c: Context, x: Value) -> Value:
    size = at_most(abs(x), _SATURATES)
    return with_series(c, _NEAR_ZERO[c.bits], x, x * x, _beyond_series(c, _TAILS[c.bits], size, x))


def erf_by_tanh(c: Context, x: Value) -> Value:
    """With a negative coefficient, P could turn down beyond its interval, so then its argument is clamped."""
    polynomial, square = _INSIDE_TANH[c.bits], x * x
    if min(polynomial.coefficients) < 0:
        square = c.ops.instruction("min", square, _SATURATES**2)
    return c.ops.instruction("tanh", times(c, x, polynomial(square)))


# float32, in float32: erf x = x + x P(x^2) up to 1.

_ERF = Polynomial("erf", lambda square: _erf_over_root(square) - 1, (0, 1), 26, weight=lambda _: 1, limit=1.0)
_ERF_TAIL = _tail("erf tail", 1.0, 4.0, 26)


def erf_polynomial(ops: Ops, x: Value) -> Value:
    c = Context(ops, bits=23)
    size, excess = at_most(abs(x), _ERF_TAIL.limit), _ERF(x * x)
    near = ops.select(abs(x) < 2.0**-100, rescale(c, x, excess + 1.0), ops.fma(x, excess, x))
    return ops.select(abs(x) < _ERF.limit, near, _beyond_series(c, _ERF_TAIL, size, x))


# float32, to a rung's bits.

_SLOPE = 2 / math.sqrt(math.pi)
_TAIL_RUNGS = {
    bits: _tail(f"erf tail, rung {bits}", near, far, needed)
    for bits, (near, far, needed) in {9: (0, 2.75, 10), 12: (0, 3.0, 13), 17: (0.125, 3.5, 18)}.items()
}
_SERIES_17 = odd("erf, rung 17", mp.erf, 0.125, 17.5, constant=None)


def _excess_over_2x(x: mpf) -> mpf:
    return mp.log(mp.erfc(x), 2) / x + 2


_TAIL_FULL = Polynomial("erf tail, rung 23", _excess_over_2x, (1, 4), 26.5, weight=_ERF_TAIL.weight, limit=4.0)


def _complement(c: Context, size: Value) -> Value:
    return exp2(c, size * falling_slope(c, _TAIL_RUNGS[c.bits], size))


def erf_below_tangent(c: Context, x: Value) -> Value:
    """erf |x| lies below its tangent at 0. Made a little too large, it yields to that where it would be noise."""
    size = c.abs(x)
    generous = c.ops.fma(_complement(c, size), 2.0**-21 - 1, 1.0)
    return with_sign(c.minimum(generous, rescale(c, size, c.ops.const(_SLOPE, F32))), x)


def erf_with_series(c: Context, x: Value) -> Value:
    size = c.abs(x)
    return with_sign(
        c.ops.select(size < _SERIES_17.limit, rescale(c, size, _SERIES_17(x * x)), 1.0 - _complement(c, size)), x
    )


def erf_full(c: Context, x: Value) -> Value:
    """Both polynomials leave out a leading term that is exact, so that their roundings count for less."""
    ops, size = c.ops, c.abs(x)
    clamped = c.minimum(size, _TAIL_FULL.limit)
    far = 1.0 - exp2(c, ops.fma(clamped, _TAIL_FULL(clamped), clamped * -2.0))
    return with_sign(ops.select(size < _ERF.limit, times_one_plus(c, size, _ERF(x * x)), far), x)


# float32, in float64: erf x = x P(x^2 - 8). About 0 instead of 8, the terms would cancel.

_ERF_FLOAT64 = Polynomial("erf, float64", lambda t: _erf_over_root(t + 8), (-8, 8), 50, F64, limit=4.0)


def erf_in_float64(ops: Ops, x: Value) -> Value:
    size = finite_to_float64(x)
    inside = positive_to_float32(ops, size * _ERF_FLOAT64(ops.fma(size, size, -8.0)))
    return with_sign(ops.select(abs(x) < _ERF_FLOAT64.limit, inside, ops.select(x.eq(x), 1.0, x)), x)


VARIANTS = [
    *sixteen_bit_variants("erf", erf_16_bit, h100_bits=FINE),
    *on_hardware("erf", erf_by_tanh, "tanh"),
    on_instructions("erf", erf_by_tanh, 9, good_to(9), subnormals=True, trait="tanh"),
    on_instructions(
        "erf", erf_by_tanh, 12, good_to(12), within(4096), subnormals=True, trait="tanh", only_on=("cuda:90",)
    ),
    on_instructions("erf", erf_below_tangent, 9, good_to(9)),
    *rung_12("erf", erf_below_tangent),
    on_instructions("erf", erf_with_series, 17, good_to(17)),
    *top_rung("erf", erf_full, ulps=4),
    Variant.of("erf", F32, "ieee32", erf_polynomial, within(1.401)),
    correctly_rounded("erf", F32, "ieee64", erf_in_float64),
]
FITTED = [Rung("erf", F32, good_to(bits)) for bits in (10.5, 14.5)]
