"""erf and its inverse."""

from mpmath import mp, mpf

from mathlib.algorithms.primitives.conversions import (
    finite_to_float64,
    positive_to_float32,
    with_sign,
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
from mathlib.core.formats import BF16, F16, F32, F64, Format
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


def _inverse(fmt: Format, bits: int) -> Polynomial:
    """The P with erfinv x = x P(log2(1 - x^2)), for every |x| < 1 of the format."""

    def curve(t: mpf) -> mpf:
        x = mp.sqrt(1 - 2**t)
        return mp.erfinv(x) / x

    return Polynomial(f"erfinv, {bits} bits", curve, (-(fmt.precision - 0.999), 0), min(bits, 22))


_NEAR_ZERO = {
    bits: odd(f"erf, {bits} bits", mp.erf, near, bits, constant=None) for bits, near in _SERIES_LIMITS.items()
}
_TAILS = {bits: _tail(f"erf tail, {bits} bits", near, _SATURATES, bits) for bits, near in _SERIES_LIMITS.items()}
_INSIDE_TANH = {bits: _inside_tanh(bits) for bits in COARSE.values()}
_INVERSES = {bits: _inverse(fmt, bits) for fmt, bits in (*COARSE.items(), *FINE.items())}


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


def erfinv_16_bit(m: Machine, bits: int, x: Value) -> Value:
    """At |x| = 1 the polynomial is infinite, and beyond that NaN."""
    return times(m, x, abs(_INVERSES[bits](m.log2(m.ops.fma(-x, x, 1.0)))))


# float32, in float32: erf x = x + x P(x^2) up to 1.

_ERF = Polynomial("erf", lambda square: _erf_over_root(square) - 1, (0, 1), 26, weight=lambda _: 1, limit=1.0)
_ERF_TAIL = _tail("erf tail", 1.0, 4.0, 26)


def erf_polynomial(ops: Ops, x: Value) -> Value:
    m = Machine(ops, F16)  # whose exp2 has the 23 bits that this needs
    size, excess = m.at_most(abs(x), _ERF_TAIL.limit), _ERF(x * x)
    near = ops.select(abs(x) < 2.0**-100, m.rescale(x, excess + 1.0), ops.fma(x, excess, x))
    return ops.select(abs(x) < _ERF.limit, near, _beyond_series(m, _ERF_TAIL, size, x))


# float32, in float64: erf x = x P(x^2 - 8). About 0 instead of 8, the terms would cancel.

_ERF_FLOAT64 = Polynomial("erf, float64", lambda t: _erf_over_root(t + 8), (-8, 8), 50, F64, limit=4.0)


def erf_in_float64(ops: Ops, x: Value) -> Value:
    size = finite_to_float64(x)
    inside = positive_to_float32(ops, size * _ERF_FLOAT64(ops.fma(size, size, -8.0)))
    return with_sign(ops.select(abs(x) < _ERF_FLOAT64.limit, inside, ops.select(x.eq(x), 1.0, x)), x)


VARIANTS = [
    *sixteen_bit_variants("erf", erf_16_bit, fine_on_h100=(F16, BF16)),
    *on_hardware("erf", erf_by_tanh, "hardware-tanh"),
    *sixteen_bit_variants("erfinv", erfinv_16_bit, fine_on_h100=(F16, BF16)),
    Variant("erf", F32, "polynomial", erf_polynomial, (Request(max_ulp=1.401),)),
    correctly_rounded("erf", F32, erf_in_float64),
]
