"""`encode`, `decode` and `block_scale` over NumPy arrays.

These look values up in a table of the whole format. They share no arithmetic with the kernels' recipes, so each is a
check on the other.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mathlib.core import codes
from mathlib.core.codes import Conversion, Decoding, Encoding, Scaling
from mathlib.core.errors import UsageError
from mathlib.core.floats import Array, to_float64
from mathlib.core.formats import E8M0, F32, Format, WholeFormat, find_format, integer

__all__ = ["block_scale", "decode", "encode"]


def encode(
    x: ArrayLike,
    format: object,
    rounding: str = "nearest",
    saturate: bool | None = None,
    random: ArrayLike | None = None,
) -> Any:
    """The code of a float or an integer, rounded once: uint8, or uint16 for a 16-bit format, or uint32 for tf32.

    `rounding` is nearest (ties to even), zero, up, down or stochastic. The last rounds away from zero where
    `random` / 2^32 is less than the discarded fraction. `saturate` clamps overflow and infinities to the largest value;
    without it they give infinity, or NaN where the format has none. By default the formats of up to 8 bits saturate.
    int8, uint8 and int4 always do, and turn a NaN into 0.
    """
    conversion = codes.encoding(format, rounding, saturate, random is not None)
    return evaluate(conversion, x, *(() if random is None else (random,)))


def decode(code: ArrayLike, format: object) -> Any:
    """The value of a code, exactly, as float32. Bits outside the format are ignored."""
    return evaluate(codes.decoding(format), code)


def block_scale(amax: ArrayLike, format: object, rule: str = "floor") -> Any:
    """The float8_e8m0fnu code of the scale for a block of `format` elements whose largest magnitude is `amax`.

    floor is the OCP MX rule, 2^(floor(log2 amax) - emax). ceil is the least power of two under which nothing clips.
    Zero gives code 0, and an infinity or NaN gives 255, which is NaN.
    """
    return evaluate(codes.scaling(format, rule), amax)


def evaluate(conversion: Conversion, *operands: ArrayLike) -> Any:
    arrays = [np.asarray(operand) for operand in operands]
    if isinstance(conversion, Scaling) and not hasattr(operands[0], "dtype") and arrays[0].dtype.kind == "i":
        arrays[0] = arrays[0].astype(np.float64)  # Python's whole numbers
    codes.check_operands(conversion, *map(_type_of, arrays))
    try:
        arrays = list(np.broadcast_arrays(*arrays))
    except ValueError:
        raise UsageError(f"encode cannot broadcast shapes {arrays[0].shape} and {arrays[1].shape} together.") from None
    flat = [array.ravel() for array in arrays]
    with np.errstate(all="ignore"):
        match conversion:
            case Encoding(WholeFormat() as fmt, rounding):
                result = _encode_whole(fmt, rounding, _as_float64(flat[0]), *flat[1:])
            case Encoding():
                result = _encode(conversion, _as_float64(flat[0]), *flat[1:]) << conversion.format.padding
            case Decoding():
                result = _decode(conversion.format, flat[0])
            case Scaling():
                result = _block_scale(conversion, np.abs(to_float64(flat[0])))
    return result.astype(conversion.result.numpy, copy=False).reshape(arrays[0].shape)[()]


def _type_of(array: Array) -> object:
    if array.dtype.kind in "iu":
        return integer(8 * array.itemsize, signed=array.dtype.kind == "i")
    return find_format(array.dtype.name) or array.dtype.name


def _as_float64(x: Array) -> Array:
    """An integer of over 53 bits is rounded to odd, which keeps it on its side of every value and tie."""
    if x.dtype.kind not in "iu" or x.itemsize < 8:
        return to_float64(x)
    high, low = to_float64(x >> 32 << 32), to_float64(x & 0xFFFFFFFF)
    nearest = high + low
    lost = high - nearest + low
    return np.where((lost != 0) & (nearest.view(np.int64) % 2 == 0), np.nextafter(nearest, lost * np.inf), nearest)


def _encode_whole(fmt: WholeFormat, rounding: str, x: Array, random: Array | None = None) -> Array:
    x = np.clip(np.nan_to_num(x), fmt.min, fmt.max)
    if random is not None:
        whole = np.trunc(x) + np.sign(x) * (random.astype(np.uint32) * 2.0**-32 < np.abs(x) % 1)
    else:
        whole = {"nearest": np.rint, "zero": np.trunc, "up": np.ceil, "down": np.floor}[rounding](x)
    return np.asarray(whole.astype(np.int64) % (1 << fmt.bits))


@cache
def _magnitudes(fmt: Format) -> Array:
    """The value of each finite code without a sign, and then the value that would come next."""
    exponent, fraction = np.divmod(np.arange(fmt.max_bits + 2), 1 << (fmt.precision - 1))
    is_subnormal = (exponent == 0) & fmt.specials.zero
    return np.ldexp(~is_subnormal + fraction / (1 << (fmt.precision - 1)), exponent + is_subnormal - fmt.bias)


def _encode(encoding: Encoding, x: Array, random: Array | None = None) -> Array:
    fmt, table = encoding.format, _magnitudes(encoding.format)
    is_negative = np.signbit(x)
    size = np.clip(np.abs(x), table[0], table[-1])
    below = np.minimum(np.searchsorted(table, size, side="right") - 1, fmt.max_bits)
    step = table[below + 1] - table[below]
    excess = size - table[below]  # exact, as is every product with the step, which is a power of two
    if random is not None:
        away = random.astype(np.uint32) * 2.0**-32 * step < excess
    elif encoding.rounding == "nearest":
        is_odd = below % 2 == 1 if fmt.precision > 1 else True
        away = (2 * excess > step) | ((2 * excess == step) & is_odd)
    else:
        away = (excess > 0) & {"zero": False, "up": ~is_negative, "down": is_negative}[encoding.rounding]
    code = below + (away | np.isinf(x))
    if encoding.clamps:
        code = np.minimum(code, fmt.max_bits)
    elif not fmt.specials.zero:
        code[x == 0] = fmt.nan_bits
    if not fmt.specials.signed:
        code[x < 0] = fmt.nan_bits
    code[is_negative & ((code != 0) | fmt.has_negative_zero)] |= fmt.sign_mask
    code[np.isnan(x)] = fmt.nan_bits
    return code


@cache
def _values(fmt: Format) -> Array:
    """The value of every code."""
    if isinstance(fmt, WholeFormat):
        return np.roll(np.arange(fmt.min, fmt.max + 1), int(fmt.min))
    nan = np.uint32(F32.nan_bits).view(np.float32)
    values = np.full(fmt.magnitude_mask + 1, nan)
    values[: fmt.max_bits + 1] = _magnitudes(fmt)[:-1]
    if fmt.specials.infinity:
        values[fmt.infinity_bits] = np.inf
    if fmt.specials.signed:
        values = np.concatenate([values, np.where(np.isnan(values), nan, -values)])
    if fmt.has_nan:
        values[fmt.nan_bits] = nan
    return values


def _decode(fmt: Format, code: Array) -> Array:
    bits = code.astype(fmt.storage.numpy) if code.dtype.kind in "iu" else code.view(fmt.storage.numpy)
    return _values(fmt)[(bits >> fmt.padding) & ((1 << fmt.bits) - 1)]


def _block_scale(scaling: Scaling, amax: Array) -> Array:
    scales = _magnitudes(E8M0)[:-1]
    if scaling.rule == "floor":
        code = np.searchsorted(scales * 2.0**scaling.format.emax, amax, side="right") - 1
    else:
        code = np.searchsorted(scales * scaling.format.max, amax, side="left")
    return np.where(np.isfinite(amax), np.clip(code, 0, E8M0.max_bits), E8M0.nan_bits)
