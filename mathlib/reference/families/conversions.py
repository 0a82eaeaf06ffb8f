"""Conversions between floats and integers, and bit casts."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mathlib.catalog import FAMILIES, Function, Signature
from mathlib.core.floats import TO_WHOLE, Array, to_float64
from mathlib.core.formats import F64, Format, Integer
from mathlib.reference import brackets
from mathlib.reference.entry import Entry, OnArrays
from mathlib.reference.families.arithmetic import operation


def to_integer(to_whole: Callable[[Array], Array], signature: Signature, x: Array) -> Array:
    """As PTX's cvt: saturating. NaN gives 0 if both types have at most 32 bits, and else only the top bit set."""
    result = signature.results[0]
    assert isinstance(result, Integer)
    whole = to_whole(to_float64(x))
    too_high, is_nan = whole >= float(result.max + 1), np.isnan(whole)
    converted = np.where(too_high | is_nan, 0, np.maximum(whole, float(result.min))).astype(result.numpy)
    converted[too_high] = result.max
    if signature.args[0] == F64 or result.bits == 64:
        converted[is_nan] = result.min or 1 << (result.bits - 1)
    return converted


def _conversion(function: Function) -> Entry:
    (source,), (result,) = function.signatures[0].args, function.signatures[0].results
    if isinstance(result, Integer):
        return OnArrays(partial(to_integer, TO_WHOLE[function.rounding]))
    return operation(lambda x: x, brackets.exact if isinstance(source, Format) else brackets.whole_number)


def _join_words(_: Signature, hi: Array, lo: Array) -> Array:
    return (hi.astype(np.int64) << 32 | lo.view(np.uint32)).view(np.float64)


_BIT_CAST = OnArrays(lambda signature, x: x.view(signature.results[0].numpy))

ENTRIES: dict[str, Entry] = {
    **{function.name: _conversion(function) for function in FAMILIES["conversion"]},
    "int_as_float": _BIT_CAST,
    "uint_as_float": _BIT_CAST,
    "float_as_int": _BIT_CAST,
    "float_as_uint": _BIT_CAST,
    "longlong_as_double": _BIT_CAST,
    "double_as_longlong": _BIT_CAST,
    "hiloint2double": OnArrays(_join_words),
    "double2hiint": OnArrays(lambda _, x: x.view(np.int64) >> 32),
    "double2loint": OnArrays(lambda _, x: x.view(np.int64)),
}
