"""The primitives over intervals of mpmath numbers, rounded outward.

A value is an Interval, or a float where it is exactly zero, infinite or NaN.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from mpmath import libmp

from mathlib.reference.families.error_functions import scaled_erfc
from mathlib.reference.modified_cylinder import modified_bessel
from mathlib.reference.precise import Mpf, mp

Raw = Any
"""mpmath's tuple of sign, mantissa, exponent and bit count."""


class Interval(NamedTuple):
    lo: Raw
    hi: Raw


Value = Interval | float


class UndecidedError(Exception):
    """More precision is needed."""


class IndeterminateError(Exception):
    """A form such as 0/0 or inf - inf, of which only a limit can be taken."""


_FAR_BITS = 1 << 13
"""exp of a number with more bits than this before its point is only bounded."""
_GUARD_BITS = 24
_SLACK_BITS = 8
"""Of the guard bits, mpmath's functions may get this many wrong."""
UNIT = Interval(libmp.fnone, libmp.fone)


def point(number: float | Raw) -> Value:
    if isinstance(number, float):
        return point(libmp.from_float(number)) if number and math.isfinite(number) else number
    return 0.0 if number == libmp.fzero else Interval(number, number)


def magnitude(raw: Raw) -> float:
    """An exponent e with 2^(e-1) <= |raw| < 2^e."""
    return raw[2] + raw[3] if raw[1] else -math.inf if raw == libmp.fzero else math.inf


def sign(value: Value) -> float:
    """1 or -1; a float stands for itself."""
    if isinstance(value, float):
        return value
    if libmp.mpf_sign(value.lo) != libmp.mpf_sign(value.hi):
        raise UndecidedError
    return float(libmp.mpf_sign(value.lo))


def _of(ends: tuple[Raw, Raw]) -> Value:
    if libmp.fnan in ends:
        raise UndecidedError
    return 0.0 if ends[0] == ends[1] == libmp.fzero else Interval(*ends)


def _determinate(result: float, *operands: Value) -> float:
    if math.isnan(result) and all(operand == operand for operand in operands):
        raise IndeterminateError
    return result


def neg(a: Value) -> Value:
    return -a if isinstance(a, float) else Interval(*libmp.mpi_neg(a))


def add(a: Value, b: Value) -> Value:
    if isinstance(a, float):
        return _determinate(a + b, a, b) if isinstance(b, float) else a or b
    return (b or a) if isinstance(b, float) else _of(libmp.mpi_add(a, b, mp.prec))


def mul(a: Value, b: Value) -> Value:
    if isinstance(a, Interval) and isinstance(b, Interval):
        return _of(libmp.mpi_mul(a, b, mp.prec))
    if a != a or b != b:
        return math.nan
    special, other = (a, b) if isinstance(a, float) else (b, a)
    if special == 0 and isinstance(other, Interval) and libmp.mpf_sign(other.lo) != libmp.mpf_sign(other.hi):
        return 0.0
    return _determinate(sign(a) * sign(b))


def square(a: Value) -> Value:
    return a * a if isinstance(a, float) else _of(libmp.libmpi.mpi_square(a, mp.prec))


def div(a: Value, b: Value) -> Value:
    if isinstance(b, float):
        return mul(a, 1 / b if b else math.copysign(math.inf, b))
    return a * sign(b) if isinstance(a, float) else (sign(b) and _of(libmp.mpi_div(a, b, mp.prec)))


def sqrt(a: Value) -> Value:
    if not sign(a) > 0:
        return a if a == 0 else math.nan
    return a if isinstance(a, float) else _of(libmp.mpi_sqrt(a, mp.prec))


def floor(a: Value) -> Value:
    if isinstance(a, float):
        return a
    if (whole := libmp.mpf_floor(a.lo)) != libmp.mpf_floor(a.hi):
        raise UndecidedError
    return point(whole)


def exp(a: Value) -> Value:
    if isinstance(a, float):
        return point(math.exp(a))
    return Interval(_exp_toward(a.lo, 0), _exp_toward(a.hi, 1))


def _exp_toward(x: Raw, end: int) -> Raw:
    """The lower or the upper end of an enclosure."""
    if magnitude(x) <= _FAR_BITS:
        return padded(libmp.mpf_exp(x, mp.prec + _GUARD_BITS))[end]
    if x[0]:
        return (libmp.fzero, libmp.mpf_shift(libmp.fone, -(1 << _FAR_BITS)))[end]
    return (libmp.mpf_shift(libmp.fone, 1 << _FAR_BITS), libmp.finf)[end]


def padded(value: Raw) -> Interval:
    """From a result with guard bits. mpmath's own directed rounding is not rigorous: it gives 1 + x for exp(x)."""
    if not value[1]:
        return Interval(value, value)
    slack = libmp.mpf_shift(libmp.mpf_abs(value), _SLACK_BITS - _GUARD_BITS - mp.prec)
    return Interval(*libmp.mpi_add((value, value), (libmp.mpf_neg(slack), slack), mp.prec))


def log(a: Value) -> Value:
    if not sign(a) > 0:
        return -math.inf if a == 0 else math.nan
    if isinstance(a, float):
        return a
    lo, hi = (padded(libmp.mpf_log(end, mp.prec + _GUARD_BITS)) for end in a)
    return _of((lo.lo, hi.hi))


def _wave(which: int, a: Value) -> Value:
    if isinstance(a, float):
        return (point(1.0), a)[which] if a == 0 else _determinate(math.nan, a)
    if max(map(magnitude, a)) > 2 * _FAR_BITS or magnitude(libmp.mpi_delta(a, 53)) > 0:
        return UNIT
    return _with_slope((mp.cos, mp.sin)[which], lambda _: 1, a)


def _sampled(function: Callable[[Mpf], Mpf], x: Raw) -> Interval:
    """An enclosure of one value of an mpmath function."""
    if magnitude(x) == math.inf:
        raise UndecidedError
    with mp.extraprec(_GUARD_BITS):
        value = function(mp.make_mpf(x))
    return padded(value._mpf_)


def _hull(function: Callable[[Mpf], Mpf], a: Interval) -> Interval:
    """Of a function that is monotonic over `a`, and so between its values at the ends."""
    ends = [_sampled(function, x) for x in set(a)]
    by_value = [mp.make_mpf(raw) for each in ends for raw in each]
    return Interval(min(by_value)._mpf_, max(by_value)._mpf_)


def _with_slope(function: Callable[[Mpf], Mpf], slope: Callable[[Mpf], Mpf], a: Interval) -> Interval:
    """`slope` bounds the derivative over `a`, given its lower end."""
    lo = mp.make_mpf(a.lo)
    reach = (2 * slope(lo) * mp.make_mpf(libmp.mpi_delta(a, 53)))._mpf_
    return Interval(*libmp.mpi_add(_sampled(function, a.lo), (libmp.mpf_neg(reach), reach), mp.prec))


@dataclass(frozen=True)
class _Function:
    value: Callable[[Mpf], Mpf]
    at_zero: float
    at_infinity: float = math.nan
    slope: Callable[[Mpf], Mpf] | None = None
    """None if it is monotonic."""
    positive: bool = False
    """Defined only from zero up."""

    def __call__(self, a: Value) -> Value:
        if a != a or (self.positive and sign(a) < 0):
            return math.nan
        if isinstance(a, float):
            return (point(self.at_zero) or a) if a == 0 else self.at_infinity
        if self.slope is None:
            return _hull(self.value, a)
        if max(map(magnitude, a)) > _FAR_BITS or magnitude(libmp.mpi_delta(a, 53)) > magnitude(a.lo) - 2:
            raise UndecidedError
        return _with_slope(self.value, self.slope, a)


def _erfcx(x: Mpf) -> Mpf:
    with mp.extraprec(_GUARD_BITS):  # The rounding errors of a long series would exceed _SLACK_BITS.
        return scaled_erfc(x)


def _erfcinv(y: Mpf) -> Mpf:
    """Newton's iteration on log(erfc), which is concave, so that it closes in from above."""
    if y > 1:
        raise UndecidedError
    target = mp.ln(y)
    root = mp.sqrt(-target)
    while True:
        scaled = _erfcx(root)
        step = (mp.ln(scaled) - root * root - target) * scaled * mp.sqrt(mp.pi) / 2
        root += step
        if 2 * (mp.mag(step) - mp.mag(root)) < -mp.prec - _GUARD_BITS:
            return root


def _scaled_bessel(order: int, x: Mpf) -> Mpf:
    if mp.mag(x) > mp.prec:  # The next term is below 1/x of this one (DLMF 10.40.1), and mpmath fails on a vast x.
        return 1 / mp.sqrt(2 * mp.pi * x)
    return mp.besseli(order, x) * mp.exp(-x)


def _lgamma(a: Value) -> Value:
    if a in (point(1.0), point(2.0)):
        return 0.0
    return _Function(mp.loggamma, math.inf, math.inf, lambda x: 1 / x + abs(mp.ln(x)) + 2, positive=True)(a)


def _cosh(a: Value) -> Value:
    return sqrt(add(point(1.0), square(FUNCTIONS["_sinh"](a))))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{function.__name__: function for function in (neg, add, mul, square, div, sqrt, floor, exp, log)},
    "cos": lambda a: _wave(0, a),
    "sin": lambda a: _wave(1, a),
    "j0": _Function(lambda x: mp.besselj(0, x), 1.0, 0.0, lambda _: 1),
    "j1": _Function(lambda x: mp.besselj(1, x), 0.0, 0.0, lambda _: 1),
    "_y0": _Function(lambda x: mp.bessely(0, x), -math.inf, 0.0, lambda x: 1 / x + 1, positive=True),
    "_y1": _Function(lambda x: mp.bessely(1, x), -math.inf, 0.0, lambda x: 1 / (x * x) + 1, positive=True),
    "_i0e": _Function(lambda x: _scaled_bessel(0, x), 1.0, 0.0, positive=True),
    "_i1e": _Function(lambda x: _scaled_bessel(1, x), 0.0, 0.0, lambda x: 1 / max(x, 1), positive=True),
    "_k0e": _Function(lambda x: modified_bessel(mp.zero, x, True, True), math.inf, 0.0, positive=True),
    "_k1e": _Function(lambda x: modified_bessel(mp.one, x, True, True), math.inf, 0.0, positive=True),
    "_expm1": _Function(mp.expm1, 0.0),
    "_log1p": _Function(mp.log1p, 0.0),
    "_sinh": _Function(mp.sinh, 0.0),
    "_cosh": _cosh,
    "_tanh": _Function(mp.tanh, 0.0),
    "_atan": _Function(mp.atan, 0.0),
    "_erf": _Function(mp.erf, 0.0),
    "_erfinv": _Function(mp.erfinv, 0.0),
    "_erfcx": _Function(_erfcx, 1.0, 0.0, positive=True),
    "_erfcinv": _Function(_erfcinv, math.inf, positive=True),
    "_lgamma": _lgamma,
    "_digamma": _Function(mp.digamma, -math.inf, math.inf, positive=True),
}
"""Each works at `mp.prec`."""
