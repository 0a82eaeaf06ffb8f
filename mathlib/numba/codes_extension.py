"""Typing and lowering for functions whose options are strings and booleans, known at compile time."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from numba.cuda import cudadecl, cudaimpl, types
from numba.cuda.core import errors, targetconfig
from numba.cuda.types.ext_types import bfloat16
from numba.cuda.typing import templates

from mathlib.core.codes import Conversion, Decoding, check_operands
from mathlib.core.errors import MathlibError, UsageError
from mathlib.core.formats import BF16, F64, find_dtype, integer
from mathlib.dispatch.codes import select
from mathlib.numba.extension import numba_type
from mathlib.numba.lowering import NvvmEmitter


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

    class Template(templates.AbstractTemplate):
        key = stub
        prefer_literal = True

        def generic(self, args: Sequence[Any], kws: dict[str, Any]) -> Any:
            try:
                passed = declared.bind(*args, **kws).arguments
            except TypeError as error:
                raise errors.TypingError(f"{stub.__name__}({', '.join(declared.parameters)}): {error}") from None
            arg_types = [passed.get(name, types.Omitted(each.default)) for name, each in declared.parameters.items()]
            try:
                conversion, positions = understand(arg_types)
                if isinstance(arg_types[0], types.IntegerLiteral) and not isinstance(conversion, Decoding):
                    arg_types[0] = numba_type(F64)
                for position in positions:
                    arg_types[position] = types.unliteral(arg_types[position])
                check_operands(conversion, *(_dtype(arg_types[position]) for position in positions))
            except MathlibError as error:
                raise errors.TypingError(str(error)) from None
            return templates.signature(numba_type(conversion.result), *arg_types).replace(pysig=declared)

    def lower(context: Any, builder: Any, typed: Any, values: Sequence[Any]) -> Any:
        conversion, positions = understand(typed.args)
        arch = "".join(map(str, targetconfig.ConfigStack().top().compute_capability))
        program = select(conversion, tuple(_dtype(typed.args[position]) for position in positions), "cuda", arch)
        return NvvmEmitter(builder, int(arch.rstrip("af"))).emit(program, [values[each] for each in positions])[0]

    cudadecl.registry.register_global(stub, types.Function(Template))
    cudaimpl.lower(stub, types.VarArg(types.Any))(lower)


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


def _dtype(given: Any) -> Any:
    """mathlib's type, or Numba's where there is none."""
    if isinstance(given, types.Integer):
        return integer(given.bitwidth, given.signed)
    return BF16 if given == bfloat16 else find_dtype(given.name) or given
