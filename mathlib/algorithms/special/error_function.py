"""erf."""

import math

from mpmath import mp, mpf

from mathlib.algorithms.primitives.conversions import finite_to_float64, positive_to_float32, with_sign
from mathlib.algorithms.primitives.ladder import (
    Float32Machine,
    good_to,
    in_ieee,
    on_instructions,
    rung_12,
    top_rung,
    within,
)
from mathlib.algorithms.primitives.machine import COARSE, FINE, Machine
from mathlib.algorithms.primitives.polynomial import Polynomial, odd
from mathlib.algorithms.primitives.through_float32 import (
    SERIES_LIMITS,
    on_hardware,
    sixteen_bit_variants,
    times,
    with_series,
)
from mathlib.algorithms.variant import Variant, correctly_rounded
from mathlib.core.formats import F16, F32, F64, SIXTEEN_BIT
from mathlib.core.request import Request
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


def _beyond_series(m: Machine, tail: Polynomial, size: Value, x: Value) -> Value:
    return with_sign(abs(m.decrement(m.exp2(size * tail(size)))), x)


def erf_16_bit(m: Machine, bits: int, x: Value) -> Value:
    size = m.at_most(abs(x), _SATURATES)
    return with_series(m, _NEAR_ZERO[bits], x, x * x, _beyond_series(m, _TAILS[bits], size, x))


def erf_by_tanh(m: Machine, bits: int, x: Value) -> Value:
    """A polynomial that turns down beyond its interval is held at the end of it."""
    polynomial, square = _INSIDE_TANH[bits], x * x
    if min(polynomial.coefficients) < 0:
        square = m.ops.instruction("min", square, _SATURATES**2)
    return m.ops.instruction("tanh", times(m, x, polynomial(square)))


# float32, in float32: erf x = x + x P(x^2) up to 1.

_ERF = Polynomial("erf", lambda square: _erf_over_root(square) - 1, (0, 1), 26, weight=lambda _: 1, limit=1.0)
_ERF_TAIL = _tail("erf tail", 1.0, 4.0, 26)


def erf_polynomial(ops: Ops, x: Value) -> Value:
    m = Machine(ops, F16)  # whose exp2 has the 23 bits that this needs
    size, excess = m.at_most(abs(x), _ERF_TAIL.limit), _ERF(x * x)
    near = ops.select(abs(x) < 2.0**-100, m.rescale(x, excess + 1.0), ops.fma(x, excess, x))
    return ops.select(abs(x) < _ERF.limit, near, _beyond_series(m, _ERF_TAIL, size, x))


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


def erf_as_tanh(m: Float32Machine, x: Value) -> Value:
    return erf_by_tanh(m, m.bits, x)


def _complement(m: Float32Machine, size: Value) -> Value:
    return m.exp2(size * m.held(_TAIL_RUNGS[m.bits], size), nonpositive=True)


def erf_below_tangent(m: Float32Machine, x: Value) -> Value:
    """erf |x| lies below its tangent at 0. Made a little too large, it yields to that where it would be noise."""
    size = m.size(x)
    generous = m.ops.fma(_complement(m, size), 2.0**-21 - 1, 1.0)
    return with_sign(m.minimum(generous, m.rescale(size, m.ops.const(_SLOPE, F32))), x)


def erf_with_series(m: Float32Machine, x: Value) -> Value:
    size = m.size(x)
    return with_sign(
        m.ops.select(size < _SERIES_17.limit, m.rescale(size, _SERIES_17(x * x)), 1.0 - _complement(m, size)), x
    )


def erf_full(m: Float32Machine, x: Value) -> Value:
    """Both polynomials leave out a leading term that is exact, so that their roundings count for less."""
    ops, size = m.ops, m.size(x)
    held = m.minimum(size, _TAIL_FULL.limit)
    far = 1.0 - m.exp2(ops.fma(held, _TAIL_FULL(held), held * -2.0))
    return with_sign(ops.select(size < _ERF.limit, m.plus_share(size, _ERF(x * x)), far), x)


# float32, in float64: erf x = x P(x^2 - 8). About 0 instead of 8, the terms would cancel.

_ERF_FLOAT64 = Polynomial("erf, float64", lambda t: _erf_over_root(t + 8), (-8, 8), 50, F64, limit=4.0)


def erf_in_float64(ops: Ops, x: Value) -> Value:
    size = finite_to_float64(x)
    inside = positive_to_float32(ops, size * _ERF_FLOAT64(ops.fma(size, size, -8.0)))
    return with_sign(ops.select(abs(x) < _ERF_FLOAT64.limit, inside, ops.select(x.eq(x), 1.0, x)), x)


VARIANTS = [
    *sixteen_bit_variants("erf", erf_16_bit, fine_on_h100=SIXTEEN_BIT),
    *on_hardware("erf", erf_by_tanh, "hardware-tanh"),
    on_instructions("erf", "hardware-tanh-9", erf_as_tanh, 9, good_to(9)),
    on_instructions("erf", "hardware-tanh-12", erf_as_tanh, 12, good_to(12), within(4096), only_on=("cuda:90",)),
    on_instructions("erf", "hardware-9", erf_below_tangent, 9, good_to(9)),
    *rung_12("erf", erf_below_tangent),
    on_instructions("erf", "hardware-17", erf_with_series, 17, good_to(17)),
    *top_rung("erf", erf_full, ulps=4),
    *(in_ieee("erf", f"polynomial-{bits}", erf_below_tangent, bits, good_to(bits)) for bits in (9, 12)),
    Variant("erf", F32, "polynomial", erf_polynomial, (Request(max_ulp=1.401),)),
    correctly_rounded("erf", F32, erf_in_float64),
]
