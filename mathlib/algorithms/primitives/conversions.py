"""Conversions that keep subnormals whether or not the kernel flushes them.

Flush-to-zero applies to float32 operands and results of floating-point instructions, conversions and comparisons
included. It leaves integer instructions, float16 and float64 alone, so these go through those.
"""

from mathlib.core.formats import BF16, F16, F32, F64, U32, U64, Format
from mathlib.ir import Ops, Value


def to_float32(x: Value) -> Value:
    """The float32 with the value of a 16-bit float. That of a bfloat16 may be subnormal."""
    return (x.bits.to(U32) << 16).bitcast(F32) if x.dtype == BF16 else x.to(F32)


def magnitude(x: Value) -> Value:
    """The bits of |x|, which order as the values do and put NaNs last."""
    return x.bits & (x.format.sign_mask - 1)


def with_sign(size: Value, source: Value) -> Value:
    """`size`, whose sign bit is clear, with the sign of `source`."""
    return (size.bits | (source.bits & source.format.sign_mask)).bitcast(size.dtype)


def is_positive_finite(x: Value) -> Value:
    """Subtracting 1 from the bits wraps +0 round to the top, where infinity, NaNs and negative numbers already are."""
    return x.bits - 1 < x.format.infinity_bits - 1


def is_finite_nonzero(x: Value) -> Value:
    return magnitude(x) - 1 < x.format.infinity_bits - 1


def at_most(x: Value, limit: Value | float) -> Value:
    """A NaN in x stays one."""
    return x.ops.select(x > limit, limit, x)


def at_least(x: Value, limit: Value | float) -> Value:
    return x.ops.select(x < limit, limit, x)


def clamp(x: Value, lowest: float, highest: float) -> Value:
    return at_most(at_least(x, lowest), highest)


def keep_tiny(x: Value, y: Value) -> Value:
    """x itself where it is so small that a function with slope 1 at 0 rounds to it in float32; else y."""
    return x.ops.select(abs(x) < 2.0**-26, x, y)


def opaque(x32: Value) -> Value:
    """The float32 with its last bit cleared, so that no compiler merges what made it into what uses it."""
    return (x32.bits & ~1).bitcast(F32)


def finite_to_float64(x32: Value) -> Value:
    """|x32| as a float64, by moving its fields and rescaling. Infinities and NaNs come out finite."""
    return (magnitude(x32).to(U64) << 29).bitcast(F64) * 2.0 ** (F64.emax - F32.emax)


def to_float64(ops: Ops, x: Value) -> Value:
    if x.dtype in (F16, F64):
        return x.to(F64)
    x32 = to_float32(x)
    converted = x32.to(F64)
    return ops.select(magnitude(x32) < 1 << 23, with_sign(finite_to_float64(x32), converted), converted)


def positive_to_float32(ops: Ops, x64: Value) -> Value:
    """Round once. If the result is subnormal, its bits are the low ones of a sum whose last place is as small."""
    subnormal = ops.fma(x64, 2.0, F32.min_subnormal * 2.0**53).bits.to(U32).bitcast(F32)
    return ops.select(x64 < F32.min_normal, subnormal, x64.to(F32))


def from_float64(ops: Ops, x64: Value, fmt: Format) -> Value:
    """Round once, to nearest even."""
    if fmt == F64:
        return x64
    size, dropped = magnitude(x64), F64.precision - fmt.precision
    rounded = (size + ((1 << (dropped - 1)) - 1) + ((size >> dropped) & 1)) >> dropped
    normal = rounded - ((F64.emax - fmt.emax) << (fmt.precision - 1))
    # The sum's last place is the least subnormal, so its low bits are the result's.
    subnormal = (size.bitcast(F64) + fmt.min_subnormal * 2.0**52).bits
    bits = ops.select(size < ops.const(fmt.min_normal, F64).bits, subnormal, normal).to(U32)
    bits = ops.select(size < ops.const(2.0 ** (fmt.emax + 1), F64).bits, bits, fmt.infinity_bits)
    bits = ops.select(size > F64.infinity_bits, fmt.sign_mask - 1, bits)
    sign = (x64.bits >> (64 - fmt.bits)).to(U32) & fmt.sign_mask
    return (bits | sign).to(fmt.storage).bitcast(fmt)
