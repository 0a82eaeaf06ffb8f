"""Python numbers in kernels: as arguments, and as the results of calls that have no tensor argument."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import triton.language as tl

from mathlib.catalog import Function, Signature
from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import F32, F64, DType
from mathlib.dispatch.interpreter import as_array
from mathlib.triton import internals
from mathlib.triton.dtypes import from_triton
from mathlib.triton.internals import Semantic, TritonBuilder


def scalar(number: float, dtype: DType, semantic: Semantic) -> tl.tensor:
    array = as_array(number, dtype)
    if internals.is_interpreter(semantic):
        return internals.interpreter_tensor(array, dtype, shape=())
    builder = TritonBuilder(semantic)
    return builder.tensor(builder.constant(array.view(dtype.storage.numpy).item(), dtype), dtype)


def _divide(dividend: Any, divisor: Any) -> Any:
    """As in a kernel, a zero divisor is no error."""
    if not isinstance(dividend, int | float) or not isinstance(divisor, int | float):
        return NotImplemented
    with np.errstate(all="ignore"):
        return np.float64(dividend) / np.float64(divisor)


def _closed(operator: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        result = operator(*operands)
        return Folded(result) if isinstance(result, float) else result

    return apply


class Folded(float):
    """Like a literal, this takes the type of the tensor that it meets. Like libdevice's result, it has `to`."""

    __add__, __radd__ = _closed(float.__add__), _closed(float.__radd__)
    __sub__, __rsub__ = _closed(float.__sub__), _closed(float.__rsub__)
    __mul__, __rmul__ = _closed(float.__mul__), _closed(float.__rmul__)
    __truediv__, __rtruediv__ = _closed(_divide), _closed(lambda divisor, dividend: _divide(dividend, divisor))
    __neg__ = _closed(float.__neg__)

    @internals.builtin
    def to(self, dtype: tl.dtype, _semantic: Semantic = None) -> tl.tensor:
        wanted = from_triton(getattr(dtype, "value", dtype))
        if wanted is None:
            raise UnsupportedError(f"a constant cannot become {dtype} directly: convert it to tl.float32 first.")
        return scalar(self, wanted, _semantic)


def has_no_type(function: Function, args: Sequence[Any]) -> bool:
    """Whether nothing in the call says if its result is float32 or float64."""
    result_types = {signature.results[0] for signature in function.signatures}
    if not {F32, F64} <= result_types or any(isinstance(arg, tl.tensor) for arg in args):
        return False
    return not (function.name == "abs" and isinstance(args[0], int))


def fold(
    function: Function, signature: Signature, args: Sequence[float], semantic: Semantic, in_scope: set[tl.dtype]
) -> list[Any]:
    """The correctly rounded float64 results, as constants without a type.

    Triton narrows such a constant to float32 when it is assigned or stored. So where the calling function has float64
    data `in_scope`, the results are float64 scalars instead. A result that narrowing would spoil always has a type.
    """
    from mathlib import reference

    needs_type = function.rounding != "rn" or function.name == "nextafter"
    if needs_type and {tl.float32, tl.float64} <= in_scope:
        raise UnsupportedError(
            f"{function.name} of Python numbers alone could round in float32 or in float64 here. "
            f"Give one argument a type, as in tl.full((), {args[0]!r}, tl.float32)."
        )
    if needs_type and tl.float64 not in in_scope:
        signature = next(each for each in function.signatures if each.dtype == F32)
    arrays = getattr(reference, function.name)(*map(as_array, args, signature.args))
    results = [array.item() for array in (arrays if function.outputs else (arrays,))]
    if needs_type or tl.float64 in in_scope:
        return [scalar(result, dtype, semantic) for result, dtype in zip(results, signature.results, strict=True)]
    numbers = [Folded(result) if isinstance(result, float) else result for result in results]
    return numbers if internals.is_interpreter(semantic) else [tl.constexpr(number) for number in numbers]
