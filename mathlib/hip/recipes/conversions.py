"""Conversions and bit casts. ocml has only the directed conversions to a float."""

from functools import partial

from mathlib.algorithms.variant import Recipes, serving
from mathlib.catalog.integers import BIT_CAST, CONVERSION
from mathlib.core.formats import F32, F64, I32, I64, U32, U64, DType, Integer
from mathlib.ir import Ops, Recipe, Value

_TO_WHOLE = {"rn": "rint", "rz": "trunc", "rd": "floor", "ru": "ceil"}


def to_integer(to_whole: str, result: Integer, ops: Ops, x: Value) -> Value:
    """Saturates as PTX's cvt does. NaN gives 0 from float32 to 32 bits, and otherwise the top bit alone."""
    whole = ops.call(to_whole, x)
    low, high = float(result.min), float(result.max + 1)
    converted = ops.select((whole >= low) & (whole < high), whole, 0.0).to(result)
    saturated = ops.select(whole < low, result.min, ops.select(whole >= high, result.max, converted))
    if x.dtype.bits == result.bits == 32:
        return saturated
    return ops.select(x.ne(x), 1 << (result.bits - 1), saturated)


def to_nearest_float(result: DType, ops: Ops, x: Value) -> Value:
    return x.to(result)


def bitcast(result: DType, ops: Ops, x: Value) -> Value:
    return x.bitcast(result)


def hiloint2double(ops: Ops, hi: Value, lo: Value) -> Value:
    return ((hi.to(U64) << 32) | lo.bitcast(U32).to(U64)).bitcast(F64)


def double2hiint(ops: Ops, x: Value) -> Value:
    return (x.bits >> 32).to(I32)


def double2loint(ops: Ops, x: Value) -> Value:
    return x.bits.to(I32)


def _by_signature() -> Recipes:
    recipes: dict[tuple[str, DType], Recipe] = {}
    for function in (*CONVERSION, *BIT_CAST):
        signature = function.signatures[-1]  # the widest: 16-bit arguments are promoted to it
        key, (result,) = (function.name, signature.dtype), signature.results
        if "_as_" in function.name:
            recipes[key] = partial(bitcast, result)
        elif function in CONVERSION and isinstance(result, Integer):
            recipes[key] = partial(to_integer, _TO_WHOLE[function.rounding], result)
        elif function in CONVERSION and function.rounding == "rn":
            recipes[key] = partial(to_nearest_float, result)
    return recipes


RECIPES: Recipes = (
    _by_signature()
    | serving([F32, F64], llrint=partial(to_integer, "rint", I64), llround=partial(to_integer, "round", I64))
    | serving([F64], double2hiint=double2hiint, double2loint=double2loint)
    | serving([I32], hiloint2double=hiloint2double)
)
