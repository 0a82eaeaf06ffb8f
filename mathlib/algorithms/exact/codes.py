"""`encode`, `decode` and `block_scale` in software, for any row of `core.formats`.

They work on bit patterns, so a kernel's flush and fusion options cannot reach them. The few float operations are
explicit fused multiply-adds, comparisons and exact conversions, whose results do not depend on a subnormal.
"""

from __future__ import annotations

from mathlib.algorithms.primitives.conversions import at_least, at_most, magnitude
from mathlib.algorithms.primitives.sums import shifter
from mathlib.core.codes import Conversion, Decoding, Encoding, Scaling
from mathlib.core.formats import E8M0, F32, F64, I32, I64, U32, U64, Format, WholeFormat
from mathlib.ir import Ops, Value
from mathlib.ir.ops import constant_bits


def software(conversion: Conversion, ops: Ops, *operands: Value) -> Value:
    """A float operand is float32 or float64, a code has its format's storage type, and random bits are uint32."""
    match conversion:
        case Encoding(WholeFormat() as fmt, rounding):
            return _encode_whole(fmt, rounding, *operands)
        case Encoding():
            return _encode(conversion, ops, *operands)
        case Decoding(WholeFormat() as fmt):
            return _decode_whole(fmt, *operands)
        case Decoding():
            return _decode(conversion.format, ops, *operands)
        case Scaling():
            return _block_scale(conversion, ops, *operands)


def as_float(n: Value, keeps_fraction: bool) -> Value:
    """A float that every format of at most 11 bits of precision rounds as it would the integer n.

    Low bits that the float has no room for are folded into the bit above them. That leaves 16 bits or more in a
    float32. With `keeps_fraction` it leaves the 32 further bits that stochastic rounding sees, in a float64.
    """
    if n.dtype.bits < 32 or (n.dtype.bits == 32 and keeps_fraction):
        return n.to(F32 if n.dtype.bits < 32 else F64)
    fmt, dropped = (F32, (8,)) if n.dtype.bits == 32 else (F64, (5, 11))
    size = (abs(n) if n.dtype in (I32, I64) else n).bits
    low, least = n.ops.const(0, size.dtype), fmt.precision
    for count in dropped:
        low, least = n.ops.select(size >= 1 << least, (1 << count) - 1, low), fmt.precision + count
    return ((n.bits | ((n.bits & low) + low)) & ~low).bitcast(n.dtype).to(fmt)


def is_nan(x: Value) -> Value:
    return is_nan_code(x.bits, x.format)


def is_nan_code(code: Value, fmt: Format) -> Value:
    if fmt.specials.nan == "negative zero":
        return (code & (fmt.sign_mask | fmt.magnitude_mask)).eq(fmt.nan_bits)
    return (code & fmt.magnitude_mask) > fmt.max_bits + fmt.specials.infinity


def _at_most(value: Value, limit: Value | int) -> Value:
    return value.ops.select(value < limit, value, limit)


def _at_least(value: Value, limit: int) -> Value:
    return value.ops.select(value > limit, value, limit)


def _encode(encoding: Encoding, ops: Ops, x: Value, random: Value | None = None) -> Value:
    fmt, source = encoding.format, x.format
    # In every format, the code after the largest finite one is the infinity or NaN that overflow gives.
    limit = fmt.max_bits + (not encoding.clamps)
    # The bits of the first x that can give a negative result.
    least_negative = source.sign_mask + (0 if fmt.has_negative_zero else 1)
    if encoding.rounding == "nearest" and source == F32 and _is_well_inside_float32(fmt):
        code = _rounded_by_addition(x, fmt, limit)
        if not fmt.has_negative_zero:
            least_negative += constant_bits(fmt.min_subnormal / 2, F32)
        is_negative = x.bits >= least_negative
    else:
        is_negative = x.bits >= least_negative
        code = _rounded_by_shifting(x, fmt, encoding.rounding, is_negative, random)
        if not encoding.clamps and encoding.rounding in ("zero", "up", "down"):
            # As in IEEE 754, a finite value that is rounded towards zero does not overflow.
            overflows = magnitude(x).eq(source.infinity_bits)
            if encoding.rounding != "zero":
                overflows |= _is_away(encoding.rounding, is_negative)
            code = _at_most(code, overflows.to(code.dtype) + fmt.max_bits).to(U32)
        else:
            code = _at_most(code, limit).to(U32)
        if fmt.specials.signed and not fmt.has_negative_zero:
            is_negative &= code.ne(0)

    if not fmt.specials.zero and not encoding.clamps:
        code = ops.select(magnitude(x).eq(0), fmt.nan_bits, code)
    code = ops.select(is_negative, code | fmt.sign_mask if fmt.specials.signed else fmt.nan_bits, code)
    code = ops.select(is_nan(x), fmt.nan_bits, code)
    return (code << fmt.padding if fmt.padding else code).to(fmt.storage)


def _encode_whole(fmt: WholeFormat, rounding: str, x: Value, random: Value | None = None) -> Value:
    ops = x.ops
    if rounding == "nearest":  # A subnormal gives 0, flushed or not. The sum's low bits are in two's complement.
        code = ops.fma(at_most(at_least(x, fmt.min), fmt.max), 1.0, shifter(x.format)).bits.to(U32)
    else:
        is_negative = x.bits >= x.format.sign_mask
        size = _rounded_by_shifting(x, fmt, rounding, is_negative, random)
        size = _at_most(size, ops.select(is_negative, ops.const(int(-fmt.min), size.dtype), int(fmt.max))).to(U32)
        code = ops.select(is_negative, -size, size)
    return ops.select(is_nan(x), fmt.nan_bits, code & ((1 << fmt.bits) - 1)).to(fmt.storage)


def _decode_whole(fmt: WholeFormat, code: Value) -> Value:
    return (((code.to(I32) & ((1 << fmt.bits) - 1)) ^ fmt.sign_mask) - fmt.sign_mask).to(F32)


def _is_well_inside_float32(fmt: Format) -> bool:
    """Whether float32's subnormals all round to zero, and 2^24 times any value is finite."""
    return fmt.specials.zero and fmt.emin - fmt.precision >= F32.emin and fmt.emax + F32.precision < F32.emax


def _rounded_by_addition(x: Value, fmt: Format, limit: int) -> Value:
    """The nearest code to |x| that is at most `limit`, in the low bits. The bits above `fmt.storage` are arbitrary.

    Adding a number whose last place is one ULP of the format makes float32 do the rounding, and leaves the count of
    ULPs in the sum's low bits. The code is that count plus the exponent field. The difference between the two formats'
    biases is built into the number added: it is even, so ties still go to the even code.
    """
    dropped = F32.precision - fmt.precision
    least_normal = constant_bits(fmt.min_normal, F32)
    size = _at_most(magnitude(x), (limit << dropped) + constant_bits(fmt.min_normal / 2, F32))
    binade = _at_least(size & F32.infinity_bits, least_normal)
    rebias = -(least_normal >> dropped) % (1 << fmt.storage.bits)
    total = x.ops.fma(binade.bitcast(F32), 2.0**dropped * (1 + rebias * 2.0**-23), size.bitcast(F32))
    return total.bits + (binade >> dropped)


def _is_away(rounding: str, is_negative: Value) -> Value:
    """Whether rounding up or down moves away from zero."""
    return is_negative if rounding == "down" else ~is_negative


def _rounded_by_shifting(x: Value, fmt: Format, rounding: str, is_negative: Value, random: Value | None) -> Value:
    """The code of |x|, as if the format's exponent had no upper limit."""
    ops = x.ops
    position, shift = _fixed_point(x, fmt)
    if random is not None:
        return _rounded_at_random(position, shift, random)
    if isinstance(shift, Value):
        shift = _at_most(shift, x.format.precision + 1)  # by then, all that is left is less than half
    below_one = (1 << shift) - 1
    match rounding:
        case "nearest":
            # With one bit of precision, a tie lies between the significands 1 and 2, and 2 is the even one.
            is_odd = (position >> shift) & 1 if fmt.precision > 1 else 1
            position += (below_one >> 1) + is_odd
        case "up" | "down":
            position += ops.select(_is_away(rounding, is_negative), below_one, ops.const(0, position.dtype))
    return position >> shift


def _fixed_point(x: Value, fmt: Format) -> tuple[Value, Value | int]:
    """(position, shift): position / 2^shift is the code below |x|, plus the fraction of the way to the next."""
    source, size = x.format, magnitude(x)
    fraction_bits, dropped = source.precision - 1, source.precision - fmt.precision
    one = 1 << fraction_bits
    lowest = fmt.emin + source.bias  # the source's exponent field at the format's least normal value
    if not fmt.specials.zero:
        if lowest == 0:  # the format's lowest binade is the top half of the source's subnormals
            return x.ops.select(size < one, (_at_least(size, one >> 1) << 1) - one, size), dropped
        return _at_least(size, lowest * one) - lowest * one, dropped
    if lowest == 1:
        return size, dropped
    # Below the least normal value this leaves the bare significand, to be shifted further.
    exponent = _at_most(_at_least(size >> fraction_bits, 1), lowest)
    return size - ((exponent - 1) << fraction_bits), (dropped + lowest) - exponent


def _rounded_at_random(position: Value, shift: Value | int, random: Value) -> Value:
    """position / 2^shift, rounded up if random / 2^32 is less than its fraction: just then, adding ~random carries."""
    if isinstance(shift, int) and shift < 32:
        return (position + (~random >> (32 - shift))) >> shift
    if position.dtype == U64:
        shift -= 32
    else:
        position = position.to(U64) << 32
    if isinstance(shift, Value):
        shift = _at_most(shift, 60).to(U64)
    with_32_fraction_bits = (position + ((1 << shift) - 1)) >> shift
    return ((with_32_fraction_bits + (~random).to(U64)) >> 32).to(U32)


def _decode(fmt: Format, ops: Ops, code: Value) -> Value:
    code = code.to(U32) >> fmt.padding if fmt.padding else code.to(U32)
    size = code & fmt.magnitude_mask
    bits = (size << (F32.precision - fmt.precision)) + ((F32.bias - fmt.bias) << (F32.precision - 1))
    if fmt.emin < F32.emin:
        bits = ops.select(size.eq(0), constant_bits(fmt.min_normal, F32), bits)
    elif fmt.specials.zero and fmt.emin > F32.emin:
        # So far a subnormal is read as (1 + f) min_normal / 2, and it should be f min_normal.
        subnormal = ops.fma(bits.bitcast(F32), 2.0, -fmt.min_normal)
        bits = ops.select(size < 1 << (fmt.precision - 1), subnormal.bits, bits)
    if fmt.specials.infinity and fmt.emax < F32.emax:
        bits = ops.select(size.eq(fmt.infinity_bits), F32.infinity_bits, bits)
    if fmt.specials.signed:
        bits |= (code << (F32.bits - fmt.bits)) & F32.sign_mask
    if fmt.has_nan:
        bits = ops.select(is_nan_code(code, fmt), F32.nan_bits, bits)
    return bits.bitcast(F32)


def _block_scale(scaling: Scaling, ops: Ops, amax: Value) -> Value:
    fmt, source, size = scaling.format, amax.format, magnitude(amax)
    one = 1 << (source.precision - 1)
    carry = 0
    if scaling.rule == "ceil":  # carries into the exponent if amax's fraction exceeds that of the largest value
        carry = one - 1 - constant_bits(fmt.max, source) % one
    exponent = ((size + carry) >> (source.precision - 1)).to(I32)
    code = _at_most(_at_least(exponent + (E8M0.bias - source.bias - fmt.emax), 0), E8M0.max_bits)
    return ops.select(size >= source.infinity_bits, E8M0.nan_bits, code).to(E8M0.storage)
