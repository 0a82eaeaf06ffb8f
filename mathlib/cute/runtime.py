"""What a call of `mathlib.cute` does: choose the program, then perform it on each element."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any

from mathlib.catalog import FUNCTIONS, Function, Signature
from mathlib.core.codes import Conversion, Decoding, check_operands, decoding
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import BOOL, F32, F64, NARROW, DType, find_dtype, integer
from mathlib.core.request import KEYWORDS, Request
from mathlib.cute import internals
from mathlib.cute.internals import cute, cutlass
from mathlib.cute.record.fitted import type_name
from mathlib.dispatch import codes, resolve_overload
from mathlib.dispatch.interpreter import as_array
from mathlib.ir import Program
from mathlib.language.calls import binding_for, taking, target_for
from mathlib.language.grouping import can_group, for_elements

_IN_STEP, _IN_STEP_WITH_LOOP = 2, 4
"""So many elements take each step together, or share the test of a loop.

ptxas keeps close to this order in a CuTe kernel. One by one, each step waits for the last. With many, all of them
want the same unit at once.
"""


def numeric_type(dtype: DType) -> Any:
    """A narrow format is held as its code."""
    return getattr(cutlass, type_name(dtype.storage if dtype.is_coded else dtype))


def dtype_of(numeric: Any) -> Any:
    """mathlib's type, or CuTe's name where there is none."""
    if numeric is cutlass.Boolean:
        return BOOL
    if issubclass(numeric, cutlass.Integer) and 8 <= numeric.width <= 64:
        return integer(numeric.width, numeric.signed)
    name = numeric.__name__.lower()
    return next((each for each in NARROW if each.name.replace("_", "") == name), None) or _wide_format(numeric)


def _wide_format(numeric: Any) -> Any:
    return (numeric.width >= 16 and find_dtype(numeric)) or numeric.__name__


def call(
    name: str, operands: Sequence[Any], keywords: Sequence[Any], ieee_rounding: Any = False, approx: Any = False
) -> Any:
    """`keywords` has the value of each keyword of a request."""
    request = Request.of(*map(compile_time, KEYWORDS, keywords))
    ieee_rounding, approx = compile_time("ieee_rounding", ieee_rounding), compile_time("approx", approx)
    if ieee_rounding and approx:
        raise UsageError(f"{name} takes ieee_rounding=True or approx=True, not both.")
    function = FUNCTIONS["fast_dividef" if approx else name]
    args = [_argument(name, operand) for operand in operands]
    if request is not None and request.stored_as is not None:  # No overload takes a float8, so it becomes a float32.
        args = [convert(decoding(fmt), [arg]) if (fmt := _described(arg)) in NARROW else arg for arg in args]
    given, variables = list(map(_described, args)), [arg for arg in args if not _is_number(arg)]
    signature = resolve_overload(function, given)
    if ieee_rounding and signature.has_wide_numbers:  # the float32 quotient would be rounded a second time
        function = FUNCTIONS["div_rn"]

    def choose(arch: str) -> Program:
        return taking(binding_for(function, signature, given, request, arch, target_for(arch)), given)

    results = _perform(name, choose, variables) if variables else _folded(function, signature, args)
    return results[0] if len(results) == 1 else tuple(results)


def convert(conversion: Conversion, operands: Sequence[Any]) -> Any:
    """A call of `encode`, `decode` or `block_scale`. A Python number keeps its full width, so it is rounded once."""
    args = [_argument(conversion.function, operand) for operand in operands]
    if _is_number(args[0]) and not isinstance(conversion, Decoding):
        args[0] = _as_float64(args[0])
    args = [_typed(arg) if _is_number(arg) else arg for arg in args]
    types = tuple(map(_described, args))
    check_operands(conversion, *types)
    types = tuple(dtype.storage if dtype.is_coded else dtype for dtype in types)
    return _perform(conversion.function, lambda arch: codes.select(conversion, types, "cuda", arch), args)[0]


def _as_float64(number: float) -> float:
    """A long integer is rounded to odd, which a later rounding cannot tell from the integer itself."""
    if isinstance(number, int) and (excess := number.bit_length() - F64.precision) > 0:
        number = (number >> excess | (number % (1 << excess) > 0)) << excess
    return float(number)


def _typed(number: float) -> Any:
    return cutlass.Float64(number) if isinstance(number, float) else cutlass.Uint32(number % (1 << 32))


def _is_number(arg: Any) -> bool:
    return type(arg) in (int, float)


def _described(arg: Any) -> Any:
    return arg if _is_number(arg) else dtype_of(arg.dtype)


def _argument(name: str, operand: Any) -> Any:
    value = internals.as_scalar(operand)
    if isinstance(value, cute.TensorSSA | cutlass.Numeric):
        return value
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    cure = "Pass x.load(), or one element" if isinstance(value, cute.Tensor) else "On the host, use mathlib.reference"
    raise UnsupportedError(
        f"mathlib.cute.{name} takes scalars, TensorSSA and Python numbers, not {type(value).__name__}. {cure}."
    )


def compile_time(keyword: str, value: Any) -> Any:
    if isinstance(value, tuple | list):
        return tuple(compile_time(keyword, each) for each in value)
    if isinstance(value, cutlass.NumericMeta):
        return dtype_of(value)
    if isinstance(value := internals.as_scalar(value), cutlass.Numeric) and isinstance(value.value, int | float):
        return value.value
    if isinstance(value, cutlass.Numeric | cute.TensorSSA):
        raise UsageError(f"{keyword} must be known at compile time: give a literal or a cutlass.Constexpr.")
    return value


def _folded(function: Function, signature: Signature, args: Sequence[float]) -> list[Any]:
    """Python numbers alone give correctly rounded Python numbers, which take the type of whatever they meet."""
    from mathlib import reference

    has_both = {F32, F64} <= {each.results[0] for each in function.signatures}
    if has_both and (function.rounding != "rn" or function.name == "nextafter"):
        raise UnsupportedError(
            f"{function.name} of Python numbers alone could round in float32 or in float64. "
            f"Give one argument a type, as in cutlass.Float32({args[0]!r})."
        )
    arrays = getattr(reference, function.name)(*map(as_array, args, signature.args))
    return [array.item() for array in (arrays if function.outputs else (arrays,))]


def _perform(name: str, choose: Callable[[str], Program], args: Sequence[Any]) -> list[Any]:
    """`choose` gives the program for an architecture. The arguments broadcast."""
    translator = internals.translator(name)
    program = choose(internals.architecture())
    types = [translator.type_of(var.dtype) for var in program.params]
    numerics = [numeric_type(var.dtype) for var in program.results]
    shapes = [arg.shape for arg in args if isinstance(arg, cute.TensorSSA)]
    shape = internals.broadcast_shape(*dict.fromkeys(shapes)) if shapes else None
    count = cute.size(shape) if shapes else 1
    columns = [
        internals.elements(arg if arg.shape == shape else arg.broadcast_to(shape), translator, wanted)
        if isinstance(arg, cute.TensorSSA)
        else [internals.as_bits_of(arg.ir_value(), translator, wanted)] * count
        for arg, wanted in zip(args, types, strict=True)
    ]
    group = _IN_STEP_WITH_LOOP if any(map(can_group, program.operations)) else _IN_STEP
    results: list[list[Any]] = [[] for _ in numerics]
    for start in range(0, count, group):
        size = min(group, count - start)
        given = [value for column in columns for value in column[start : start + size]]
        for index, value in enumerate(translator.emit(for_elements(program, size) if size > 1 else program, given)):
            results[index // size].append(value)
    return [
        internals.tensor_of(values, shape, numeric) if shapes else numeric(values[0])
        for values, numeric in zip(results, numerics, strict=True)
    ]
