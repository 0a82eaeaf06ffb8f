"""From whatever a user passes to one overload and flat arrays of its types."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mathlib.catalog import Function, Signature
from mathlib.catalog.numbers import with_wide_numbers
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.floats import Array, round_to
from mathlib.core.formats import F32, F64, FORMATS, I32, I64, DType, Format, Integer, integer
from mathlib.reference.brackets import whole_number
from mathlib.reference.precise import round_dyadic

Operand = Array | int | float
"""A Python number has no type of its own: it takes that of the arrays beside it, or float32 beside 16 bits."""

_FORMATS_BY_NAME = {fmt.name: fmt for fmt in FORMATS}


def prepare(function: Function, args: Sequence[Any]) -> tuple[Signature, list[Array], tuple[int, ...]]:
    """The overload that `args` call, its arguments broadcast and flattened, and the shape of its results."""
    operands = [_operand(function, arg) for arg in args]
    described = [_type_of(each) if isinstance(each, np.ndarray) else each for each in operands]
    signature = with_wide_numbers(function, _overload(function, operands), described)
    typed = [_convert(function, *each) for each in zip(function.params, operands, signature.args, strict=True)]
    try:
        shape = np.broadcast_shapes(*(array.shape for array in typed))
    except ValueError:
        shapes = " and ".join(str(array.shape) for array in typed)
        raise UsageError(f"reference.{function.name} cannot broadcast shapes {shapes} together.") from None
    return signature, [np.broadcast_to(array, shape).ravel() for array in typed], shape


def _operand(function: Function, arg: Any) -> Operand:
    if isinstance(arg, int | float) and not isinstance(arg, np.generic):
        return arg
    array = np.asarray(arg)
    if array.dtype.name not in _FORMATS_BY_NAME and array.dtype.kind not in "biu":
        raise _no_overload(function, f"{array.dtype.name} values")
    return array


def _type_of(array: Array) -> DType:
    if array.dtype.kind in "biu":
        return integer(max(8 * array.itemsize, 32), signed=array.dtype.kind != "u" or array.itemsize < 4)
    return _FORMATS_BY_NAME[array.dtype.name]


def _is_float(operand: Operand) -> bool:
    return isinstance(_type_of(operand), Format) if isinstance(operand, np.ndarray) else isinstance(operand, float)


def _holds(outer: DType, narrow: DType) -> bool:
    if isinstance(outer, Format) and isinstance(narrow, Format):
        return outer.precision >= narrow.precision and outer.emax >= narrow.emax
    return (
        isinstance(outer, Integer)
        and isinstance(narrow, Integer)
        and outer.min <= narrow.min <= narrow.max <= outer.max
    )


def _overload(function: Function, operands: list[Operand]) -> Signature:
    """The narrowest overload that holds every array exactly. Integers alone are computed as float64, as in NumPy."""
    candidates = [each for each in function.signatures if all(map(_accepts, each.args, operands))]
    if not candidates:
        given = (
            operand.dtype.name if isinstance(operand, np.ndarray) else type(operand).__name__ for operand in operands
        )
        raise _no_overload(function, f"({', '.join(given)})")
    return min(candidates, key=lambda signature: _cost(signature, operands))


def _accepts(dtype: DType, operand: Operand) -> bool:
    if isinstance(dtype, Integer):
        return not _is_float(operand)
    return not (isinstance(operand, np.ndarray) and _is_float(operand)) or _holds(dtype, _type_of(operand))


def _cost(signature: Signature, operands: list[Operand]) -> tuple[int, ...]:
    pairs = list(zip(signature.args, operands, strict=True))
    arrays = [(dtype, _type_of(operand)) for dtype, operand in pairs if isinstance(operand, np.ndarray)]
    misfits = sum(isinstance(dtype, Integer) and not _fits(operand, dtype) for dtype, operand in pairs)
    made_float = sum(isinstance(dtype, Format) and not _is_float(operand) for dtype, operand in pairs)
    narrowed = sum(isinstance(dtype, Integer) and not _holds(dtype, given) for dtype, given in arrays)
    main = signature.dtype
    if isinstance(main, Format) and not any(isinstance(given, Format) for _, given in arrays):
        return misfits, made_float, narrowed, (F64, F32, main).index(main)
    return misfits, made_float, narrowed, main.bits, main not in (I32, I64)


def _fits(operand: Operand, dtype: Integer) -> bool:
    if not isinstance(operand, np.ndarray):
        return dtype.min <= operand <= dtype.max
    if _holds(dtype, _type_of(operand)) or not operand.size:
        return True
    return dtype.min <= int(operand.min()) and int(operand.max()) <= dtype.max


def _convert(function: Function, param: str, operand: Operand, dtype: DType) -> Array:
    if isinstance(dtype, Integer):
        if not _fits(operand, dtype):
            raise UsageError(
                f"reference.{function.name} takes {param} as {dtype}, from {dtype.min} to {dtype.max}, and was given a "
                f"value outside that range. To keep only the low bits, pass an array with .astype('{dtype}')."
            )
        return np.asarray(operand).astype(dtype.numpy, copy=False)
    assert isinstance(dtype, Format)
    if isinstance(operand, int):
        return round_to(round_dyadic(operand, 0, dtype), dtype)
    with np.errstate(all="ignore"):
        if isinstance(operand, float):
            return round_to(operand, dtype)
        if not _is_float(operand):
            # Going through the nearest float64 would round an int64 twice.
            whole = whole_number(operand.ravel())
            return round_to(whole.nearest if dtype == F64 else whole.odd(), dtype).reshape(operand.shape)
        native = operand if operand.dtype.isnative else operand.byteswap().view(operand.dtype.newbyteorder())
        return native.astype(dtype.numpy, copy=False)


def _no_overload(function: Function, given: str) -> UnsupportedError:
    known = ", ".join(f"({', '.join(map(str, signature.args))})" for signature in function.signatures)
    return UnsupportedError(
        f"reference.{function.name} does not take {given}. Convert the arguments to one of: {known}."
    )
