"""The float32 primitives that the 16-bit recipes are built from, in IEEE operations and on approximate instructions."""

import math

from mpmath import mp

from mathlib.algorithms.primitives.conversions import is_positive_finite, magnitude, opaque, with_sign
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.core.formats import BF16, F16, F32, I32, Format
from mathlib.ir import Ops, Value

LN2 = math.log(2)
LOG2_E = 1 / LN2

COARSE: dict[Format, int] = {BF16: 9, F16: 12}
"""Correct bits that leave the rounded result within 1 ULP."""

FINE: dict[Format, int] = {BF16: 19, F16: 23}
"""Correct bits that leave only a few of the 65,536 inputs misrounded."""

NEAR_ONE = (-0.2929, 0.4143)
"""The f for which 1 + f is between sqrt(1/2) and sqrt(2)."""

SHIFTER = 1.5 * 2**23
"""Adding this rounds a float32 to a whole number, and leaves that number in the low bits."""

_ONE = 0x3F800000
_SQRT_HALF = 0x3F3504F3
_LEAST_NORMAL = 1 << 23


def log2_series(name: str, bits: int, fmt: Format = F32) -> Polynomial:
    """The P with log2(1 + f) = f P(f)."""
    return Polynomial(name, lambda f: mp.log1p(f) / f / mp.ln2, NEAR_ONE, bits, fmt)


_LOG2 = {bits: log2_series(f"log2, {bits} bits", bits) for bits in (12, *FINE.values())}
_TWICE_EXP2 = {
    fmt: Polynomial(f"exp2, {bits} bits", lambda r: 2 ** (r + 1), (-0.5, 0.5), bits, constant=2)
    for fmt, bits in FINE.items()
}


def log_of_special(ops: Ops, x: Value, ordinary: Value) -> Value:
    """`ordinary` for finite x > 0; else what any logarithm gives."""
    special = ops.select(magnitude(x).eq(0), -math.inf, ops.select(x.bits.eq(F32.infinity_bits), x, math.nan))
    return ops.select(is_positive_finite(x), ordinary, special)


def split_near_one(x: Value) -> tuple[Value, Value]:
    """The integer k and the f with x = 2^k (1 + f) and 1 + f between sqrt(1/2) and sqrt(2), for a normal x > 0."""
    exponent = (x.bitcast(I32) - _SQRT_HALF) >> 23
    return exponent, (x.bitcast(I32) - (exponent << 23)).bitcast(F32) - 1.0


class Machine:
    """Primitives for a recipe whose result has the format `fmt`. They give the same bits on every GPU."""

    def __init__(self, ops: Ops, fmt: Format) -> None:
        self.ops = ops
        self.fmt = fmt
        self.bits = FINE.get(fmt, FINE[F16])

    def at_most(self, x: Value, limit: float) -> Value:
        """A NaN stays one."""
        return self.ops.select(x > limit, limit, x)

    def increment(self, x: Value) -> Value:
        """1 + x, written so that no compiler sees a sum."""
        return self.ops.fma(abs(x), with_sign(self.ops.const(1.0, F32), x), 1.0)

    def decrement(self, x: Value) -> Value:
        """x - 1 for x >= 0, likewise."""
        return self.ops.fma(x * 0.5, 2.0, -1.0)

    def exp2(self, x: Value, scale: float = 1.0) -> Value:
        """2^(scale x) for scale > 0. Below 2^-125 the result is only sure to be at most that."""
        ops = self.ops
        if scale == 1:  # a compiler would turn fma(x, 1, c) into a sum
            x, scale = x * 0.5, 2.0
        lowest = -125 / scale
        x = self.at_most(ops.select(x < lowest, lowest, x), 128.25 / scale)
        shifted = ops.fma(x, scale, SHIFTER)
        fraction = ops.fma(x, scale, SHIFTER - shifted)
        half_power = ((shifted.bits << 23) + (_ONE - _LEAST_NORMAL)).bitcast(F32)
        return _TWICE_EXP2[self.fmt](fraction) * half_power

    def log2(self, x: Value) -> Value:
        """x must not be subnormal."""
        return log_of_special(self.ops, x, self.log2_of_ordinary(x))

    def log2_of_ordinary(self, x: Value) -> Value:
        """For a finite, normal x > 0."""
        exponent, fraction = split_near_one(x)
        series = _LOG2[min(bits for bits in _LOG2 if bits >= self.bits)]
        return self.ops.fma(series(fraction), fraction, exponent.to(F32))

    def log2_of_any(self, x: Value) -> Value:
        """The bits of a subnormal, read as an integer, are 2^149 times its value."""
        ops = self.ops
        is_subnormal = magnitude(x) < _LEAST_NORMAL
        scaled = ops.select(is_subnormal, with_sign(magnitude(x).to(F32), x), x)
        return ops.fma(ops.select(is_subnormal, ops.const(0.5, F32), 0.0), -298.0, self.log2(scaled))

    def reciprocal(self, x: Value) -> Value:
        """For 1 <= x <= 2: a line that is within 1/17, then a third-order and a Newton step."""
        ops = self.ops
        y = ops.fma(x, -8 / 17, 24 / 17)
        error = ops.fma(-x, y, 1.0)
        y = ops.fma(y, ops.fma(error, error, error), y)
        return ops.fma(y, ops.fma(-x, y, 1.0), y)

    def sqrt(self, x: Value) -> Value:
        """For finite x >= 1/4. Halving the bits gives 1/sqrt(x) within 4%; Newton steps do the rest."""
        ops = self.ops
        inverse = (0x5F376000 - (x.bits >> 1)).bitcast(F32)
        root, half_inverse = x * inverse, inverse * 0.5
        for _ in range(2):
            error = ops.fma(-root, half_inverse, 0.5)
            root, half_inverse = ops.fma(root, error, root), ops.fma(half_inverse, error, half_inverse)
        return ops.fma(ops.fma(-root, root, x), half_inverse, root)

    def square(self, x: Value) -> Value:
        """The result may be subnormal: then 1 + 2^126 x^2 has its bits in its fraction."""
        offset = self.ops.fma(x * 2.0**126, x, 1.0)
        return self.ops.select(offset < 2.0, (offset.bits - _ONE).bitcast(F32), x * x)

    def rescale(self, x: Value, factor: Value) -> Value:
        """x times a factor between 3/4 and 4/3 wherever x is tiny. Either x or the result may be subnormal.

        In the lowest two binades, bits are proportional to values.
        """
        size = magnitude(x)
        tiny = (size.to(F32) * factor).to(I32).bitcast(F32)
        return self.ops.select(size < 3 * _LEAST_NORMAL // 2, with_sign(tiny, x), x * factor)

    def round(self, y: Value) -> Value:
        """AMD's compiler would merge a product into its conversion to float16, and lose -0."""
        return (opaque(y) if self.fmt == F16 else y).to(self.fmt)


class HardwareMachine(Machine):
    """The same primitives on the target's own instructions."""

    def increment(self, x: Value) -> Value:
        return self.ops.instruction("add", x, 1.0) if self.ops.has("add") else super().increment(x)

    def decrement(self, x: Value) -> Value:
        """x is an instruction's result, so there is no product to fuse."""
        return x - 1.0

    def exp2(self, x: Value, scale: float = 1.0) -> Value:
        return self.ops.instruction("exp2", x if scale == 1 else x * scale)

    def log2(self, x: Value) -> Value:
        return self.ops.instruction("log2", x)

    def log2_of_any(self, x: Value) -> Value:
        return self.ops.instruction("log2_subnormal", x) if self.ops.has("log2_subnormal") else super().log2_of_any(x)

    def reciprocal(self, x: Value) -> Value:
        return self.ops.instruction("reciprocal", x)

    def sqrt(self, x: Value) -> Value:
        return self.ops.instruction("sqrt", x)

    def square(self, x: Value) -> Value:
        return self.rescale(x, x) if self.ops.has("mul") else super().square(x)

    def rescale(self, x: Value, factor: Value) -> Value:
        return self.ops.instruction("mul", x, factor) if self.ops.has("mul") else super().rescale(x, factor)

    def round(self, y: Value) -> Value:
        return super().round(y) if self.ops.hardware.merges_product_into_float16 else y.to(self.fmt)
