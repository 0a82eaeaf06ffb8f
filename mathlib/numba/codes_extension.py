"""Typing and lowering for functions whose options are strings and booleans, known at compile time."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from numba.cuda import types
from numba.cuda.core import targetconfig
from numba.cuda.typing import templates

from mathlib.core.codes import Conversion, Scaling, check_operands
from mathlib.core.errors import UsageError
from mathlib.core.formats import F64
from mathlib.dispatch.codes import select
from mathlib.numba.extension import declare, dtype_of, numba_type
from mathlib.numba.lowering import emit


def register(stub: Callable[..., Any], parse: Callable[..., Conversion]) -> None:
    """`parse` takes the stub's parameters after the first, with whether `random` was given in its place."""
    declared = inspect.signature(stub)

    def understand(arg_types: Sequence[Any]) -> tuple[Conversion, list[int]]:
        """The conversion, and the positions of its run-time operands."""
        options = [
            not _is_none(given) if name == "random" else _constant(name, given)
            for name, given in list(zip(declared.parameters, arg_types, strict=True))[1:]
        ]
        has_random = "random" in declared.parameters and options[-1]
        return parse(*options), [0, -1] if has_random else [0]

    def typing(arg_types: list[Any]) -> Any:
        conversion, positions = understand(arg_types)
        if isinstance(arg_types[0], types.IntegerLiteral) and isinstance(conversion, Scaling):
            arg_types[0] = numba_type(F64)
        for position in positions:
            arg_types[position] = types.unliteral(arg_types[position])
        check_operands(conversion, *(dtype_of(arg_types[position]) for position in positions))
        return templates.signature(numba_type(conversion.result), *arg_types)

    def lower(context: Any, builder: Any, typed: Any, values: Sequence[Any]) -> Any:
        conversion, positions = understand(typed.args)
        arch = "".join(map(str, targetconfig.ConfigStack().top().compute_capability))
        program = select(conversion, tuple(dtype_of(typed.args[position]) for position in positions), "cuda", arch)
        return emit(builder, program, [values[each] for each in positions])[0]

    declare(stub, typing, lower, literals=True)


def _is_none(given: Any) -> bool:
    return isinstance(given, types.NoneType) or (isinstance(given, types.Omitted) and given.value is None)


def _constant(name: str, given: Any) -> Any:
    if isinstance(given, types.Omitted):
        return given.value
    if isinstance(given, types.NoneType):
        return None
    if isinstance(given, types.Literal):
        return given.literal_value
    raise UsageError(f"{name} must be known at compile time: give a literal or a global constant, not {given}.")
