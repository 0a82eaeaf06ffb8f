"""The steps that forms are written in. `Traced` records them with the primitives of the library's toolbox, and `Ideal`
computes them on NumPy arrays, without rounding, for the linear programs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from mathlib.algorithms.primitives import roots
from mathlib.algorithms.primitives.context import Context
from mathlib.algorithms.primitives.exponential import power_of_two, reduce_exp2
from mathlib.algorithms.primitives.logarithm import log2_by_series
from mathlib.algorithms.primitives.sums import in_floats
from mathlib.core.floats import Array
from mathlib.core.formats import F32, F64, Format, integer
from mathlib.ir import Ops, Value

INSTRUCTION_BITS = 20
"""Approximate instructions serve where no more than this many bits are wanted of a step."""
_PLAIN_EXPONENT_BITS = 16
"""Beyond this, the rounding of a large exponent to float32 shows, so exponents are carried in two parts."""


@cache
def series(function: Callable[[Array], Array], lo: float, hi: float, bits: int) -> tuple[float, ...]:
    """The shortest interpolating polynomial that is within 2^-bits of the function, from its constant term up."""
    x = np.linspace(lo, hi, 200)
    for degree in range(1, 24):
        fitted = Chebyshev.interpolate(lambda t: function(t + 2.0**-80), degree, domain=[lo, hi])
        if np.abs(fitted(x) - function(x + 2.0**-80)).max() <= 2.0 ** -min(bits, 46):
            break
    return tuple(float(f"{each:.15g}") for each in fitted.convert(kind=Polynomial).coef)


def _exp2_slope(f: Array) -> Array:
    return np.expm1(f * math.log(2)) / f


def _log2_slope(f: Array) -> Array:
    return np.log1p(f) / f / math.log(2)


class Traced:
    """Records operations on `fmt`, each good to about `bits` bits. An operand may be a Python number."""

    def __init__(
        self, ops: Ops, fmt: Format, bits: int, needs_subnormals: bool = False, signed_zeros: bool = False
    ) -> None:
        self.ops, self.fmt, self.bits = ops, fmt, min(bits, fmt.precision + 2)
        self.context = c = Context(
            ops, self.bits, "all" if bits <= INSTRUCTION_BITS else "exact", needs_subnormals, fmt
        )
        self.uses = c.uses
        self.rsqrt, self.sqrt = partial(roots.rsqrt, c), partial(roots.sqrt, c)
        self.keeps_subnormals = needs_subnormals and c.uses("fma")
        """Products go through instructions that no option can make flush."""
        self.zero = -0.0 if signed_zeros else 0.0
        """The zero to use as an addend. Adding +0 would turn a result of -0 into +0."""

    def const(self, number: float) -> Value:
        with np.errstate(over="ignore"):
            return self.ops.const(float(self.fmt.numpy.type(number)), self.fmt)

    def value(self, operand: Value | float) -> Value:
        return operand if isinstance(operand, Value) else self.const(operand)

    def fma(self, a: Any, b: Any, c: Any) -> Value:
        return self.ops.fma(*map(self.value, (a, b, c)))

    def product(self, a: Any, b: Any, addend: Any = None) -> Value:
        """a b + addend, where any of them or the result may be a subnormal that matters."""
        operands = [self.value(each) for each in (a, b, addend) if each is not None]
        if self.keeps_subnormals:
            return self.ops.instruction("mul" if addend is None else "fma", *operands)
        return operands[0] * operands[1] if addend is None else self.ops.fma(*operands)

    def polynomial(self, coefficients: Sequence[float], t: Value) -> Value:
        total = self.const(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = self.fma(total, t, coefficient) if coefficient else total * t
        return total

    def minimum(self, x: Value, limit: Any) -> Value:
        return self.context.minimum(x, self.value(limit))

    def maximum(self, x: Value, limit: Any) -> Value:
        return self.context.maximum(x, self.value(limit))

    def by_sign(self, x: Value, if_negative: Any, if_positive: Any) -> Value:
        is_negative = x.bitcast(integer(self.fmt.bits, signed=True)) < 0
        return self.ops.select(is_negative, self.value(if_negative), self.value(if_positive))

    def times_sign(self, y: Any, x: Value) -> Value:
        return (self.value(y).bits ^ (x.bits & self.fmt.sign_mask)).bitcast(self.fmt)

    def offset(self, x: Value, origin: float) -> Value:
        """x - origin, with a small relative error even beside the origin."""
        high, low = in_floats(origin, bits=F32.precision) if self.fmt == F32 else (origin, 0.0)
        return x - high - low if abs(low) > 2.0**-44 * abs(high) else x - high

    def exp2(self, q: Value, grows: bool = False) -> Value:
        """Zero below the normal range. Only if it `grows` may the result overflow."""
        if self.uses("exp2"):
            return self.ops.instruction("exp2", q)
        q = self.maximum(q, self.fmt.emin - 1)
        if grows:
            return self._power(self.minimum(q, self.fmt.emax + 1.25), 1.0, None, -1) * 2.0
        return self._power(q, 1.0, None, 0)

    def exponential(self, exponent: Sequence[float], u: Value, shift: int, limit: float) -> Value:
        """2^(shift + c1 u + c2 u^2...). At u = `limit`, on either side of zero, that leaves float32's range."""
        if self.uses("exp2") and self.bits <= _PLAIN_EXPONENT_BITS:
            return self.ops.instruction("exp2", self.polynomial([shift, *exponent], u))
        u = self.minimum(u, limit) if limit > 0 else self.maximum(u, limit)
        if self.fmt == F64 or self.bits <= _PLAIN_EXPONENT_BITS:
            return self._power(u, self.polynomial(exponent, u), None, shift)
        return self._power(u, *self._in_two_parts(exponent, u), shift)

    def _in_two_parts(self, coefficients: Sequence[float], u: Value) -> tuple[Value, Value]:
        """Horner's rule, with the rounding error of each step carried along in a second float."""
        high, low = map(self.const, in_floats(coefficients[-1], bits=F32.precision))
        for coefficient in reversed(coefficients[:-1]):
            c_high, c_low = in_floats(coefficient, bits=F32.precision)
            total = self.fma(high, u, c_high) if coefficient else high * u
            lost = self.fma(high, u, -total)
            if coefficient:  # Knuth's two-sum, which needs no order between the terms
                share = total - c_high
                lost = self.fma(high, u, -share) + (c_high - (total - share)) + c_low
            high, low = total, self.fma(low, u, lost)
        return high, low

    def exp2_of_rest(self, rest: Value) -> Value:
        """For |rest| up to 1/2."""
        return self.fma(self.polynomial(series(_exp2_slope, -0.51, 0.51, self.bits - 1), rest), rest, 1.0)

    def _power(self, u: Value, high: Value | float, low: Value | None, shift: int) -> Value:
        shifted, rest = reduce_exp2(u, high, low)
        return self.exp2_of_rest(rest) * power_of_two(shifted.bits, self.fmt, shift)

    def log2(self, x: Value) -> Value:
        """For a positive normal x."""
        return self.ops.instruction("log2", x) if self.uses("log2") else self.polynomial_log2(x)

    def polynomial_log2(self, x: Value) -> Value:
        slope = series(_log2_slope, math.sqrt(0.5) - 1, math.sqrt(2) - 1, self.bits - 1)
        return log2_by_series(x, partial(self.polynomial, slope))

    def reciprocal(self, x: Value) -> Value:
        """Steps of order 2 leave a smaller rounding error than one of order 3, which lets cheaper forms pass."""
        return roots.reciprocal(self.context, x, [2] * math.ceil(math.log2(self.bits / 4.3)))

    def tanh(self, x: Value) -> Value:
        return self.ops.instruction("tanh", x)


class Ideal:
    """The steps of `Traced` on float64 arrays, with no approximation."""

    zero = 0.0
    minimum, maximum = np.minimum, np.maximum
    log2, sqrt, reciprocal = np.log2, np.sqrt, np.reciprocal

    def fma(self, a: Any, b: Any, c: Any) -> Array:
        return a * b + c

    def product(self, a: Any, b: Any, addend: Any = None) -> Array:
        return a * b + (0 if addend is None else addend)

    def by_sign(self, x: Array, if_negative: Any, if_positive: Any) -> Array:
        return np.where(np.signbit(x), if_negative, if_positive)

    def times_sign(self, y: Any, x: Array) -> Array:
        return y * np.copysign(1, x)

    def offset(self, x: Array, origin: float) -> Array:
        return x - origin

    def exponential(self, exponent: Sequence[float], u: Array, shift: int, limit: float) -> Array:
        return np.exp2(Polynomial([shift, *exponent])(u))
