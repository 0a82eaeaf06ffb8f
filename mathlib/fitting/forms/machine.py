"""The arithmetic that forms are written in: a target's instructions where they are accurate enough, else IEEE
operations. `Ideal` has the same methods on NumPy arrays, without rounding, for the linear programs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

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


def split(number: float) -> tuple[float, float]:
    """A float32, and the float32 nearest to what it leaves."""
    high = float(np.float32(number))
    return high, float(np.float32(number - high))


class Machine:
    """Records operations on `fmt`. Each function below is good to about `bits` bits."""

    def __init__(
        self, ops: Ops, fmt: Format, bits: int, needs_subnormals: bool = False, signed_zeros: bool = False
    ) -> None:
        self.ops, self.fmt, self.bits = ops, fmt, min(bits, fmt.precision + 2)
        self.keeps_subnormals = needs_subnormals and fmt == F32 and ops.has("fma")
        """Products go through instructions that no option can make flush."""
        self.zero = -0.0 if signed_zeros else 0.0
        """To add. Only -0 leaves the sign of another zero alone."""
        self._shifter = 1.5 * 2.0 ** (fmt.precision - 1)
        self._fraction_bits = fmt.precision - 1

    def uses(self, instruction: str) -> bool:
        return self.fmt == F32 and self.bits <= INSTRUCTION_BITS and self.ops.has(instruction)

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
        """A NaN in x stays one."""
        if self.fmt == F32 and self.ops.has("min_nan"):
            return self.ops.instruction("min_nan", x, self.value(limit))
        return self.ops.select(x > self.value(limit), self.value(limit), x)

    def maximum(self, x: Value, limit: Any) -> Value:
        if self.fmt == F32 and self.ops.has("max_nan"):
            return self.ops.instruction("max_nan", x, self.value(limit))
        return self.ops.select(x < self.value(limit), self.value(limit), x)

    def by_sign(self, x: Value, if_negative: Any, if_positive: Any) -> Value:
        is_negative = x.bitcast(integer(self.fmt.bits, signed=True)) < 0
        return self.ops.select(is_negative, self.value(if_negative), self.value(if_positive))

    def times_sign(self, y: Any, x: Value) -> Value:
        return (self.value(y).bits ^ (x.bits & self.fmt.sign_mask)).bitcast(self.fmt)

    def offset(self, x: Value, origin: float) -> Value:
        """x - origin, with a small relative error even beside the origin."""
        high, low = split(origin) if self.fmt == F32 else (origin, 0.0)
        return x - high - low if abs(low) > 2.0**-44 * abs(high) else x - high

    def exp2(self, q: Value, grows: bool = False) -> Value:
        """Zero below the normal range. Only if it `grows` may the result overflow."""
        if self.uses("exp2"):
            return self.ops.instruction("exp2", q)
        q = self.maximum(q, self.fmt.emin - 1)
        if grows:
            return self._power_of_two(self.minimum(q, self.fmt.emax + 1.25), 1.0, None, -1) * 2.0
        return self._power_of_two(q, 1.0, None, 0)

    def exponential(self, exponent: Sequence[float], u: Value, shift: int, limit: float) -> Value:
        """2^(shift + c1 u + c2 u^2...). At u = `limit`, on either side of zero, that leaves float32's range."""
        if self.uses("exp2") and self.bits <= _PLAIN_EXPONENT_BITS:
            return self.ops.instruction("exp2", self.polynomial([shift, *exponent], u))
        u = self.minimum(u, limit) if limit > 0 else self.maximum(u, limit)
        if self.fmt == F64 or self.bits <= _PLAIN_EXPONENT_BITS:
            return self._power_of_two(u, self.polynomial(exponent, u), None, shift)
        return self._power_of_two(u, *self._in_two_parts(exponent, u), shift)

    def _in_two_parts(self, coefficients: Sequence[float], u: Value) -> tuple[Value, Value]:
        """Horner's rule, with the rounding error of each step carried along in a second float."""
        high, low = map(self.const, split(coefficients[-1]))
        for coefficient in reversed(coefficients[:-1]):
            c_high, c_low = split(coefficient)
            total = self.fma(high, u, c_high) if coefficient else high * u
            lost = self.fma(high, u, -total)
            if coefficient:  # Knuth's two-sum, which needs no order between the terms
                share = total - c_high
                lost = self.fma(high, u, -share) + (c_high - (total - share)) + c_low
            high, low = total, self.fma(low, u, lost)
        return high, low

    def reduced(self, u: Value, high: Any, low: Any) -> tuple[Value, Value]:
        """u (high + low) as a whole number, in the low bits of the first result, and a rest of at most a half."""
        if isinstance(high, float) and high == 1:  # a compiler would turn fma(u, 1, c) into a sum
            u, high = u * 0.5, 2.0
        shifted = self.fma(u, high, self._shifter)
        rest = self.fma(u, high, self._shifter - shifted)
        return shifted, rest if low is None else self.fma(u, low, rest)

    def exp2_slope(self, rest: Value) -> Value:
        """(2^rest - 1) / rest."""
        return self.polynomial(series(_exp2_slope, -0.51, 0.51, self.bits - 1), rest)

    def scale(self, whole: Value, shift: int = 0) -> Value:
        """2^(shift + the whole number in the low bits of an integer)."""
        return ((whole << self._fraction_bits) + ((self.fmt.emax + shift) << self._fraction_bits)).bitcast(self.fmt)

    def _power_of_two(self, u: Value, high: Any, low: Any, shift: int) -> Value:
        shifted, rest = self.reduced(u, high, low)
        return self.fma(self.exp2_slope(rest), rest, 1.0) * self.scale(shifted.bits, shift)

    def log2(self, x: Value) -> Value:
        """For a positive normal x."""
        return self.ops.instruction("log2", x) if self.uses("log2") else self.polynomial_log2(x)

    def polynomial_log2(self, x: Value) -> Value:
        """Unlike NVIDIA's instruction, it keeps its relative accuracy near 1."""
        signed = integer(self.fmt.bits, signed=True)
        exponent = (x.bitcast(signed) - self.const(math.sqrt(0.5)).bitcast(signed)) >> self._fraction_bits
        fraction = (x.bitcast(signed) - (exponent << self._fraction_bits)).bitcast(self.fmt) - 1.0
        slope = self.polynomial(series(_log2_slope, math.sqrt(0.5) - 1, math.sqrt(2) - 1, self.bits - 1), fraction)
        return self.fma(slope, fraction, exponent.to(integer(32, signed=True)).to(self.fmt))

    def reciprocal(self, x: Value) -> Value:
        """For a normal x below 2^125. Negating the bits gives 4 correct bits, and each Newton step doubles them."""
        if self.uses("reciprocal"):
            return self.ops.instruction("reciprocal", x)
        y = ((0x7EF311C7 if self.fmt == F32 else 0x7FDE6238E0000000) - x.bits).bitcast(self.fmt)
        for _ in range(math.ceil(math.log2(self.bits / 4.3))):
            y = self.fma(y, self.fma(-x, y, 1.0), y)
        return y

    def rsqrt(self, x: Value) -> Value:
        """For a positive normal x. Halving the bits gives 5 correct bits."""
        if self.uses("rsqrt"):
            return self.ops.instruction("rsqrt", x)
        y = ((0x5F376000 if self.fmt == F32 else 0x5FE6EC0000000000) - (x.bits >> 1)).bitcast(self.fmt)
        for _ in range(math.ceil(math.log2((self.bits - 0.6) / 4.27))):
            y = self.fma(y * 0.5, self.fma(-(x * y), y, 1.0), y)
        return y

    def sqrt(self, x: Value) -> Value:
        """For zero or a positive normal x."""
        if self.uses("sqrt"):
            return self.ops.instruction("sqrt", x)
        inverse = self.rsqrt(x)
        root = x * inverse
        return self.fma(self.fma(-root, root, x), inverse * 0.5, root) if self.bits > 18 else root

    def tanh(self, x: Value) -> Value:
        return self.ops.instruction("tanh", x)


class Ideal:
    """See `Machine`."""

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
