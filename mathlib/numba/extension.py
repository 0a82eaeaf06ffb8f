"""All that mathlib knows of numba-cuda's lowering interfaces."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from numba.cuda import cgutils, cudadecl, cudaimpl, types
from numba.cuda.extending import core_models, intrinsic, register_model

from mathlib.catalog import Signature
from mathlib.core.errors import CandidateError
from mathlib.core.formats import BF16, INT8, TF32
from mathlib.ir import Program, llvm
from mathlib.numba.frontend import Frontend, Meaning, TypedCall
from mathlib.numba.lowering import substitute_for
from mathlib.numba.target import architecture, request_target

_FRONTEND = Frontend(
    "numba.cuda", cudadecl.registry, lambda kind: register_model(kind)(core_models.OpaqueModel), pointer_outputs=True
)
numba_type = _FRONTEND.numba_type


def result_type(signature: Signature) -> Any:
    return _FRONTEND.result_type(signature.results)


def _program(call: TypedCall) -> Program:
    return call.program(architecture(), request_target())


def register(stub: Callable[..., Any], meaning: Meaning) -> None:
    def lower(context: Any, builder: Any, typed: Any, values: Sequence[Any]) -> Any:
        call = _FRONTEND.typed(stub, meaning, typed.args)
        operands = [values[position] for position in call.operands]
        results = llvm.emit(builder, _program(call), operands, substitute_for(architecture()))
        return results[0] if len(results) == 1 else context.make_tuple(builder, typed.return_type, results)

    _FRONTEND.declare(stub, meaning, check=_program)
    cudaimpl.lower(stub, types.VarArg(types.Any))(lower)


def array_access(signature: Signature) -> tuple[Any, Any]:
    """Intrinsics `load(addresses, i)` and `store(addresses, i, result)`, over the inputs' then the outputs' addresses.

    They take addresses because no array interface can describe bfloat16.
    """
    loaded = types.BaseTuple.from_types([numba_type(dtype) for dtype in signature.args])
    wanted = result_type(signature)
    own_types = {(INT8,): [types.int8], (TF32,): [types.float32]}.get(signature.results, [])  # type: ignore[arg-type]

    def pointers(context: Any, builder: Any, addresses: Any, index: Any) -> list[Any]:
        kinds = [context.get_data_type(numba_type(dtype)) for dtype in (*signature.args, *signature.results)]
        starts = map(builder.inttoptr, cgutils.unpack_tuple(builder, addresses), (kind.as_pointer(1) for kind in kinds))
        return [builder.gep(start, [index]) for start in starts]

    def emit_load(context: Any, builder: Any, _: Any, values: Sequence[Any]) -> Any:
        inputs = pointers(context, builder, *values)[: len(signature.args)]
        return context.make_tuple(builder, loaded, [builder.load(pointer) for pointer in inputs])

    def emit_store(context: Any, builder: Any, _: Any, values: Sequence[Any]) -> None:
        outputs = pointers(context, builder, *values[:2])[len(signature.args) :]
        results = [values[2]] if len(outputs) == 1 else cgutils.unpack_tuple(builder, values[2])
        for pointer, result, dtype in zip(outputs, results, signature.results, strict=True):
            data = builder.bitcast(result, pointer.type.pointee) if own_types else result
            builder.store(context.get_value_as_data(builder, numba_type(dtype), data), pointer)

    @intrinsic
    def load(_: Any, addresses: Any, i: Any) -> Any:
        return loaded(addresses, types.int64), emit_load

    @intrinsic
    def store(_: Any, addresses: Any, i: Any, result: Any) -> Any:
        if types.unliteral(result) not in (wanted, *own_types):
            raise CandidateError(_wrong_result(signature, result))
        return types.void(addresses, types.int64, types.unliteral(result)), emit_store

    return load, store


def _wrong_result(signature: Signature, result: Any) -> str:
    given = ", ".join(map(str, signature.args))
    found = f"the device function returns {result} for ({given}), not {', '.join(map(str, signature.results))}."
    if isinstance(result, types.NoneType):
        return f"{found} It must take scalars and return its result."
    if len(signature.results) > 1:
        return f"{found} Return a tuple of those types."
    if signature.results[0].is_coded:
        return f"{found} Return its code, from mathlib.numba.encode or as numba.types.{result_type(signature)}(...)."
    cast = (
        "numba.cuda.bf16.bfloat16"
        if signature.results[0] == BF16
        else f"numba.types.{numba_type(signature.results[0])}"
    )
    return f"{found} Numba widens arithmetic with a literal such as 0.5: write {cast}(0.5), or return {cast}(...)."
