"""Rounding, ULPs and ordinals over NumPy arrays.

An ordinal numbers the values of a type in order, as int64. For floats +0 is 0 and -0 is -1, and NaNs lie beyond the
infinities, so an interval of ordinals can cover every bit pattern exactly once. A format with no -0 has its negative
values one ordinal higher, and the NaN that has the code of -0 below them all.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mathlib.core.formats import F64, U64, DType, Format, Integer, Rounding, WholeFormat
from mathlib.core.numbers import Interval

Array = NDArray[Any]

TO_WHOLE = {"rn": np.rint, "rz": np.trunc, "rd": np.floor, "ru": np.ceil}
_TOP_BIT = np.uint64(1 << 63)


def to_float64(values: ArrayLike) -> Array:
    """The same values as float64, with no warning for signalling NaNs."""
    with np.errstate(invalid="ignore"):
        return np.asarray(values).astype(np.float64, copy=False)


def ulp_exponent(values: ArrayLike, fmt: Format) -> Array:
    """log2 of ulp(z) = 2^(max(floor(log2 |z|), emin) - p + 1)."""
    float64 = to_float64(values)
    exponent = np.where(float64 == 0, fmt.emin, np.frexp(float64)[1] - 1)
    return np.maximum(exponent, fmt.emin) - (fmt.precision - 1)


def round_to(values: ArrayLike, fmt: Format, rounding: Rounding = "rn") -> Array:
    """Round float64 values to `fmt` once. (`astype(bfloat16)` rounds twice, through float32.)

    Overflow gives infinity; in a format without one, NaN; and in a format without either, the largest value.
    """
    float64 = to_float64(values)
    if fmt == F64:
        return float64
    with np.errstate(all="ignore"):
        exponent = ulp_exponent(float64, fmt)
        rounded = np.ldexp(TO_WHOLE[rounding](np.ldexp(float64, -exponent)), exponent)
        if isinstance(fmt, WholeFormat):
            return np.nan_to_num(np.clip(rounded, fmt.min, fmt.max)).astype(fmt.numpy)
        if not fmt.specials.zero:
            rounded = np.where(float64 > 0, np.maximum(rounded, fmt.min_normal), float64)
        lowest = -fmt.max if rounding in ("rz", "ru") else -np.inf
        highest = fmt.max if rounding in ("rz", "rd") else np.inf
        return np.where(np.isinf(float64), float64, np.clip(rounded, lowest, highest)).astype(fmt.numpy)


def ordinal_limits(dtype: DType) -> tuple[int, int]:
    """The first and last ordinal of a type."""
    if isinstance(dtype, Integer) and dtype != U64:
        return dtype.min, dtype.max
    if isinstance(dtype, Format) and not dtype.specials.signed:
        return 0, dtype.magnitude_mask
    return -(1 << (dtype.bits - 1)), (1 << (dtype.bits - 1)) - 1


def _ordinals_of_codes(fmt: Format) -> Array:
    sizes = np.arange(fmt.magnitude_mask + 1, dtype=np.int64)
    if not fmt.specials.signed:
        return sizes
    return np.concatenate([sizes, ~sizes if fmt.has_negative_zero else np.roll(~sizes, 1)])


def to_ordinals(values: ArrayLike, dtype: DType) -> Array:
    array = np.asarray(values, dtype=dtype.numpy)
    if dtype == U64:
        return np.asarray(array ^ _TOP_BIT).view(np.int64)
    if not isinstance(dtype, Format) or isinstance(dtype, WholeFormat):
        return array.astype(np.int64)
    if dtype.bits <= 8:
        return np.asarray(_ordinals_of_codes(dtype)[array.view(np.uint8) & ((1 << dtype.bits) - 1)])
    signed = array.view(f"int{dtype.storage.bits}").astype(np.int64) >> dtype.padding
    return np.where(signed < 0, signed ^ (dtype.sign_mask - 1), signed)


def from_ordinals(ordinals: ArrayLike, dtype: DType) -> Array:
    array = np.asarray(ordinals, dtype=np.int64)
    if dtype == U64:
        return np.asarray(array.view(np.uint64) ^ _TOP_BIT)
    if not isinstance(dtype, Format) or isinstance(dtype, WholeFormat):
        return array.astype(dtype.numpy)
    if dtype.bits <= 8:
        codes = np.argsort(_ordinals_of_codes(dtype)).astype(np.uint8)
        return np.asarray(codes.take(array - ordinal_limits(dtype)[0], mode="wrap")).view(dtype.numpy)
    signed = np.where(array < 0, array ^ (dtype.sign_mask - 1), array)
    return np.asarray(signed << dtype.padding).astype(f"int{dtype.storage.bits}").view(dtype.numpy)


def nearest_ends(span: Interval, dtype: DType) -> Interval:
    """A user's range, with each end moved to its nearest float: the value that a clamp to that end gives.

    An end that would overflow stays where it is, so a finite range never takes in an infinity.
    """
    if not isinstance(dtype, Format):
        return span
    nearest = to_float64(round_to(span, dtype))
    lo, hi = np.where(np.isfinite(nearest), nearest, span).tolist()
    return lo, hi


def ordinal_span(span: Interval, fmt: Format) -> tuple[int, int]:
    """The first and last input of a user's range, by `nearest_ends`. A range that holds zero holds both zeros."""
    lo, hi = nearest_ends(span, fmt)
    ends = np.array([round_to(lo or -0.0, fmt, "ru"), round_to(hi or 0.0, fmt, "rd")])
    first, last = to_ordinals(ends, fmt).tolist()
    return first, last


def values_at(ordinals: Array, fmt: Format) -> Array:
    """The values with these ordinals, as float64."""
    return to_float64(from_ordinals(ordinals, fmt))


def steps_between(a: ArrayLike, b: ArrayLike, dtype: DType) -> Array:
    """How many values of the type lie from `a` to `b`, as uint64. The two zeros count as one value."""
    first, second = to_ordinals(a, dtype), to_ordinals(b, dtype)
    if isinstance(dtype, Format) and dtype.has_negative_zero:
        first, second = first + (first < 0), second + (second < 0)
    high, low = np.asarray(np.maximum(first, second)), np.asarray(np.minimum(first, second))
    return np.subtract(high.view(np.uint64), low.view(np.uint64))


def same_bits(a: Array, b: Array) -> Array:
    """Elementwise identity: the zeros differ, and any NaN matches any NaN."""
    unsigned = f"uint{8 * a.itemsize}"
    return (a.view(unsigned) == b.view(unsigned)) | (np.isnan(to_float64(a)) & np.isnan(to_float64(b)))


def c_hex(value: float) -> str:
    """The exact value as C's `%a` prints it: 0x1.8p+1, -0x0p+0, inf or nan."""
    mantissa, p, exponent = float(value).hex().partition("p")
    return mantissa.rstrip("0").rstrip(".") + p + exponent if p else mantissa


def decimal_and_hex(number: float) -> str:
    """As in `1.5 (0x1.8p+0)`. An integer, infinity or NaN is written once."""
    return str(number) if isinstance(number, int) or c_hex(number) == str(number) else f"{number!r} ({c_hex(number)})"
