"""Operations that processors lack or disagree on, as recipes of operations that they all agree on."""

from __future__ import annotations

from mathlib.core.formats import BF16, F16, F32, F64, I32, U16, U32, Format, Integer
from mathlib.ir.ops import Value


def widen(x: Value) -> Value:
    """A 16-bit float as a float32."""
    select, bits = x.ops.select, x.bits.to(U32)
    if x.dtype == BF16:
        return (bits << 16).bitcast(F32)
    size = bits & 0x7FFF
    rebiased = (size << 13) + select(size >= 0x7C00, x.ops.const(255 - 31 << 23, U32), 127 - 15 << 23)
    subnormal = (size.to(I32).to(F32) * F16.min_subnormal).bits
    return (select(size < 0x400, subnormal, rebiased) | ((bits & 0x8000) << 16)).bitcast(F32)


def narrow(x: Value, fmt: Format) -> Value:
    """The nearest 16-bit float. Adding a power of two whose last place is the result's does the rounding."""
    select, promoted = x.ops.select, x.to(F64) if fmt == BF16 else x
    source, overflow = promoted.format, 2.0 ** (fmt.emax + 1)
    size = select(abs(promoted) < overflow, abs(promoted), overflow)
    binade = select(size < fmt.min_normal, fmt.min_normal, size).bits & source.infinity_bits
    rounder = binade.bitcast(source) * 2.0 ** (source.precision - fmt.precision)
    significand = (size + rounder).bits - rounder.bits
    exponent = (binade >> (source.precision - 1)) - (source.emax + fmt.emin)
    bits = select(promoted.ne(promoted), fmt.sign_mask - 1, (exponent << (fmt.precision - 1)) + significand)
    return (bits | ((promoted.bits >> (source.bits - 16)) & 0x8000)).to(U16).bitcast(fmt)


def to_bfloat16(x: Value) -> Value:
    """The same for a float32, more quickly, since bfloat16 is its top half."""
    bits = x.bits
    rounded = ((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16).to(U16)
    return x.ops.select(x.ne(x), 0x7FFF, rounded).bitcast(BF16)


def saturate(x: Value, dtype: Integer) -> Value:
    """A float truncated to an integer: the nearest end of the type if it is out of range, and 0 for NaN."""
    select, above = x.ops.select, x >= float(dtype.max + 1)
    in_range = select(x > float(dtype.min), select(above, 0.0, x), select(x.eq(x), x.ops.const(dtype.min, x.dtype), 0))
    return select(above, dtype.max, in_range.to(dtype))


def safe_divisor(x: Value, y: Value) -> Value:
    """y, or 1 where a CPU would trap on dividing x by it: at 0, and on overflow. A GPU gives some number there."""
    assert isinstance(x.dtype, Integer)
    return x.ops.select(y.eq(0) | (x.eq(x.dtype.min) & y.eq(-1)) if x.dtype.signed else y.eq(0), 1, y)
