"""All that mathlib knows of numba-cuda's typing and lowering interfaces."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from numba.cuda import cgutils, cudadecl, cudaimpl, types
from numba.cuda.core import errors, ir, rewrites
from numba.cuda.extending import core_models, intrinsic, register_model, typeof_impl
from numba.cuda.types.ext_types import bfloat16
from numba.cuda.typing import templates

from mathlib.catalog import FUNCTIONS, Function, Signature
from mathlib.catalog.numbers import Argument
from mathlib.core.errors import CandidateError, MathlibError, UnsupportedError
from mathlib.core.formats import BF16, BOOL, INT8, TF32, DType, find_dtype, integer
from mathlib.core.request import KEYWORDS, Request
from mathlib.dispatch import Binding, bind
from mathlib.dispatch.requests import selection, softcap, stored
from mathlib.numba.arguments import resolve
from mathlib.numba.lowering import arguments, emit
from mathlib.numba.target import request_target, sm

_STUBS: set[Callable[..., Any]] = set()
_VARIES = object()


def numba_type(dtype: DType) -> Any:
    """A narrow format is held as its code."""
    dtype = dtype.storage if dtype.is_coded else dtype
    return {BF16: bfloat16, BOOL: types.boolean}.get(dtype) or getattr(types, dtype.name)


def result_type(signature: Signature) -> Any:
    results = [numba_type(dtype) for dtype in signature.results]
    return results[0] if len(results) == 1 else types.BaseTuple.from_types(results)


@dataclass(frozen=True)
class _Constant:
    """A constant written in a call. Numba would make a number a float64 or int64, and forget a float's value."""

    value: Any


class _ConstantType(types.Dummy):
    def __init__(self, value: Any) -> None:
        self.value = value
        super().__init__(repr(value))


register_model(_ConstantType)(core_models.OpaqueModel)
typeof_impl.register(_Constant)(lambda constant, _: _ConstantType(constant.value))


def _constant_value(func_ir: Any, var: Any) -> Any:
    """The value of a variable that never changes, else `_VARIES`. Numba's own inference stops at `-math.inf`."""
    try:
        definition = func_ir.get_definition(var)
        op = getattr(definition, "op", None)
        if op in ("build_tuple", "build_list"):
            items = tuple(_constant_value(func_ir, item) for item in definition.items)
            return _VARIES if any(item is _VARIES for item in items) else items
        if op == "call" and _constant_value(func_ir, definition.func) is float:
            return float(*(_constant_value(func_ir, arg) for arg in definition.args))
        if op not in ("unary", "binop"):
            return func_ir.infer_constant(var)
        operands = [definition.value] if definition.op == "unary" else [definition.lhs, definition.rhs]
        values = [_constant_value(func_ir, operand) for operand in operands]
        return definition.fn(*values) if all(map(_is_python_number, values)) else _VARIES
    except (KeyError, ArithmeticError, TypeError, ValueError, errors.ConstantInferenceError):
        return _VARIES


def _is_python_number(value: Any) -> bool:
    """NumPy's scalars have a type of their own, which they keep."""
    return type(value) in (int, float)


def _is_marked(keyword: str | None, value: Any) -> bool:
    if keyword in KEYWORDS:
        return value is not _VARIES and not isinstance(value, _Constant)
    return _is_python_number(value)


@rewrites.register_rewrite("before-inference")
class _MarkConstants(rewrites.Rewrite):
    """Passes a `_Constant` in place of each constant number or request keyword in a call to mathlib."""

    def match(self, func_ir: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
        constant = partial(_constant_value, func_ir)
        self._block, self._constants = block, {}
        for call in block.find_exprs(op="call"):
            if inspect.isfunction(callee := constant(call.func)) and callee in _STUBS:
                constants = {
                    var.name: value
                    for keyword, var in [*((None, var) for var in call.args), *call.kws]
                    if _is_marked(keyword, value := constant(var))
                }
                if constants:
                    self._constants[id(call)] = constants
        return bool(self._constants)

    def apply(self) -> Any:
        block, body = self._block, []
        for statement in block.body:
            call: Any = getattr(statement, "value", None)
            if constants := self._constants.get(id(call)):
                marked = {name: block.scope.redefine("$mathlib_constant", statement.loc) for name in constants}
                for name, var in marked.items():
                    body.append(ir.Assign(ir.Global(name, _Constant(constants[name]), var.loc), var, var.loc))
                call.args = [marked.get(var.name, var) for var in call.args]
                call.kws = [(keyword, marked.get(var.name, var)) for keyword, var in call.kws]
            body.append(statement)
        block.body = body
        return block


def dtype_of(numba: Any) -> Any:
    """mathlib's type, or Numba's where there is none."""
    numba = types.unliteral(numba)
    if isinstance(numba, types.Integer):
        return integer(numba.bitwidth, numba.signed)
    return BF16 if numba == bfloat16 else find_dtype(numba.name) or numba


def _argument(function: Function, numba: Any) -> Argument:
    if isinstance(numba, _ConstantType):
        return numba.value
    if not isinstance(dtype := dtype_of(numba), DType):
        raise UnsupportedError(f"{function.name} takes real scalars, not {dtype}. Pass one element, such as x[i].")
    return dtype


def _binding(function: Function, arg_types: Sequence[Any]) -> tuple[Binding, list[Argument]]:
    """`arg_types` ends with those of a request's keywords."""
    args = [_argument(function, each) for each in arg_types[: -len(KEYWORDS)]]
    request = Request.of(**dict(_given_keywords(arg_types[-len(KEYWORDS) :])))
    signature = stored.widened_overload(function, resolve(function, args), request)
    request = softcap.knowing_the_cap(function, args, request)
    if request is None:
        return bind(function.name, signature.args, "cuda", arch=str(sm())), args
    return selection.select(function.name, signature.args, request_target(), request), args


def _given_keywords(keyword_types: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    for keyword, numba in zip(KEYWORDS, keyword_types, strict=True):
        if isinstance(numba, _ConstantType | types.Omitted):
            yield keyword, numba.value
        elif keyword == "stored_as" and isinstance(numba, types.DTypeSpec):  # such as out.dtype
            yield keyword, BF16 if numba.dtype == bfloat16 else str(numba.dtype)
        elif not isinstance(numba, types.NoneType):
            raise UnsupportedError(f"{keyword} must be a constant or a global, not a variable of type {numba}.")


def declare(stub: Callable[..., Any], typing: Callable[..., Any], lower: Callable[..., Any], literals: bool) -> None:
    """Make a stub callable in kernels. `typing` takes a type for each parameter, and gives Numba's signature."""
    declared = inspect.signature(stub)
    params = declared.parameters.values()
    # Numba cannot fold keyword-only parameters, so lowering sees those of a request as ordinary ones.
    folded = declared.replace(parameters=[each.replace(kind=each.POSITIONAL_OR_KEYWORD) for each in params])

    class Template(templates.AbstractTemplate):
        key = stub
        prefer_literal = literals

        def generic(self, args: Sequence[Any], kws: dict[str, Any]) -> Any:
            try:
                passed = declared.bind(*args, **kws).arguments
            except TypeError as error:
                names = ", ".join(each.name for each in params if each.kind != each.KEYWORD_ONLY)
                raise errors.TypingError(f"{stub.__name__}({names}): {error}") from None
            try:
                return typing([passed.get(p.name, types.Omitted(p.default)) for p in params]).replace(pysig=folded)
            except MathlibError as error:
                raise errors.TypingError(str(error)) from None

    cudadecl.registry.register_global(stub, types.Function(Template))
    cudaimpl.lower(stub, types.VarArg(types.Any))(lower)


def register(stub: Callable[..., Any]) -> None:
    """Declare a stub as the catalog function of the same name."""
    function = FUNCTIONS[stub.__name__]

    def typing(arg_types: list[Any]) -> Any:
        return templates.signature(result_type(_binding(function, arg_types)[0].signature), *arg_types)

    def lower(context: Any, builder: Any, typed: Any, values: Sequence[Any]) -> Any:
        binding, args = _binding(function, typed.args)
        results = emit(builder, binding.program, arguments(builder, args, values, binding.signature))
        return results[0] if len(results) == 1 else context.make_tuple(builder, typed.return_type, results)

    _STUBS.add(stub)
    declare(stub, typing, lower, literals=False)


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
