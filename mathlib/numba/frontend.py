"""Types a call to mathlib. numba-cuda-mlir has its own copy of numba-cuda's front end, so this serves both."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from mathlib.catalog import Function
from mathlib.catalog.numbers import Argument
from mathlib.core.codes import Conversion, Scaling, check_operands
from mathlib.core.errors import MathlibError, UnsupportedError, UsageError
from mathlib.core.formats import BF16, BOOL, F64, DType, find_dtype, integer
from mathlib.core.request import KEYWORDS, Request
from mathlib.core.targets import Target
from mathlib.dispatch import codes
from mathlib.dispatch.requests import stored
from mathlib.ir import Program
from mathlib.language.calls import binding_for, taking
from mathlib.numba.arguments import resolve
from mathlib.numba.constants import Marked, mark_constants

Meaning = Function | Callable[..., Conversion]
"""What a stub stands for: a row of the catalog, or what parses a conversion's options."""


@dataclass(frozen=True)
class TypedCall:
    arg_types: Sequence[Any]
    results: Sequence[DType]
    operands: Sequence[int]
    """The positions of the arguments that the program takes."""
    program: Callable[[str, Target], Program]
    """From the architecture whose instructions it may use, and the target whose bounds it may rely on."""


class Frontend:
    """The one in the package `root`. The other arguments are those of the compiler behind it."""

    def __init__(self, root: str, registry: Any, make_opaque: Callable[[type], Any], pointer_outputs: bool) -> None:
        self.types = import_module(f"{root}.types")
        self._bfloat16 = import_module(f"{root}.types.ext_types").bfloat16
        self._templates = import_module(f"{root}.typing.templates")
        self._typing_error = import_module(f"{root}.core.errors").TypingError
        self._registry, self._pointer_outputs = registry, pointer_outputs
        self._catalog_stubs: set[Callable[..., Any]] = set()

        class ConstantType(self.types.Dummy):  # type: ignore[name-defined]
            def __init__(self, value: Any) -> None:
                self.value = value
                super().__init__(repr(value))

        self._constant_type = ConstantType
        make_opaque(ConstantType)
        typeof = import_module(f"{root}.typing.typeof").typeof_impl
        typeof.register(Marked)(lambda constant, _: ConstantType(constant.value))
        mark_constants(root, self._catalog_stubs)

    def numba_type(self, dtype: DType) -> Any:
        """A narrow format is held as its code."""
        dtype = dtype.storage if dtype.is_coded else dtype
        return {BF16: self._bfloat16, BOOL: self.types.boolean}.get(dtype) or getattr(self.types, dtype.name)

    def result_type(self, results: Sequence[DType]) -> Any:
        types = list(map(self.numba_type, results))
        return types[0] if len(types) == 1 else self.types.BaseTuple.from_types(types)

    @contextlib.contextmanager
    def typing_errors(self) -> Iterator[None]:
        try:
            yield
        except MathlibError as error:
            raise self._typing_error(str(error)) from None

    def declare(self, stub: Callable[..., Any], meaning: Meaning, check: Callable[[TypedCall], Any]) -> None:
        """Let kernels call a stub. `check` may refuse a call."""
        declared, is_catalog = inspect.signature(stub), isinstance(meaning, Function)
        # Numba cannot fold keyword-only parameters, so lowering sees those of a request as ordinary ones.
        params = [each.replace(kind=each.POSITIONAL_OR_KEYWORD) for each in declared.parameters.values()]

        def generic(_: Any, args: Sequence[Any], kws: dict[str, Any]) -> Any:
            with self.typing_errors():
                check(call := self.typed(stub, meaning, self.folded(stub, args, kws)))
            signature = self._templates.signature(self.result_type(call.results), *call.arg_types)
            return signature.replace(pysig=declared.replace(parameters=params))

        members = {"key": stub, "prefer_literal": not is_catalog, "generic": generic}
        self._registry.register_global(
            stub, self.types.Function(type("Template", (self._templates.AbstractTemplate,), members))
        )
        if is_catalog:
            self._catalog_stubs.add(stub)

    def folded(self, stub: Callable[..., Any], args: Sequence[Any], kws: dict[str, Any]) -> list[Any]:
        """One item for each parameter: what was passed, or the type of an omitted argument."""
        declared = inspect.signature(stub)
        params = declared.parameters.values()
        try:
            passed = declared.bind(*args, **kws).arguments
        except TypeError as error:
            names = ", ".join(each.name for each in params if each.kind != each.KEYWORD_ONLY)
            raise UsageError(f"{stub.__name__}({names}): {error}") from None
        return [passed.get(each.name, self.types.Omitted(each.default)) for each in params]

    def typed(self, stub: Callable[..., Any], meaning: Meaning, arg_types: Sequence[Any]) -> TypedCall:
        """`arg_types` has a type for each of the stub's parameters."""
        if isinstance(meaning, Function):
            return self._catalog_call(meaning, arg_types)
        return self._conversion(meaning, list(inspect.signature(stub).parameters), list(arg_types))

    def _catalog_call(self, function: Function, arg_types: Sequence[Any]) -> TypedCall:
        given = [self._argument(function, each) for each in arg_types[: -len(KEYWORDS)]]
        request = Request.of(**dict(self._given_keywords(arg_types[-len(KEYWORDS) :])))
        signature = resolve(function, given)

        def program(arch: str, target: Target) -> Program:
            return taking(binding_for(function, signature, given, request, arch, target, self._pointer_outputs), given)

        operands = [position for position, arg in enumerate(given) if isinstance(arg, DType)]
        return TypedCall(arg_types, stored.widened_overload(function, signature, request).results, operands, program)

    def _conversion(self, parse: Callable[..., Conversion], names: list[str], arg_types: list[Any]) -> TypedCall:
        """`parse` takes the parameters after the first, with whether `random` was given in its place."""
        options = [
            not self._is_none(given) if name == "random" else self._option(name, given)
            for name, given in zip(names[1:], arg_types[1:], strict=True)
        ]
        conversion, operands = parse(*options), [0, -1] if "random" in names and options[-1] else [0]
        if isinstance(arg_types[0], self.types.IntegerLiteral) and isinstance(conversion, Scaling):
            arg_types[0] = self.numba_type(F64)
        for position in operands:
            arg_types[position] = self.types.unliteral(arg_types[position])
        dtypes = tuple(self._dtype(arg_types[position]) for position in operands)
        check_operands(conversion, *dtypes)
        return TypedCall(
            arg_types, [conversion.result], operands, lambda arch, _: codes.select(conversion, dtypes, "cuda", arch)
        )

    def _dtype(self, numba: Any) -> Any:
        """mathlib's type, or Numba's where there is none."""
        numba = self.types.unliteral(numba)
        if isinstance(numba, self.types.Integer):
            return integer(numba.bitwidth, numba.signed)
        return BF16 if numba == self._bfloat16 else find_dtype(numba.name) or numba

    def _argument(self, function: Function, numba: Any) -> Argument:
        if isinstance(numba, self._constant_type):
            return numba.value
        if not isinstance(dtype := self._dtype(numba), DType):
            raise UnsupportedError(f"{function.name} takes real scalars, not {dtype}. Pass one element, such as x[i].")
        return dtype

    def _given_keywords(self, keyword_types: Sequence[Any]) -> Iterator[tuple[str, Any]]:
        for keyword, numba in zip(KEYWORDS, keyword_types, strict=True):
            if isinstance(numba, self._constant_type | self.types.Omitted):
                yield keyword, numba.value
            elif keyword == "stored_as" and isinstance(numba, self.types.DTypeSpec):  # such as out.dtype
                yield keyword, BF16 if numba.dtype == self._bfloat16 else str(numba.dtype)
            elif not isinstance(numba, self.types.NoneType):
                raise UnsupportedError(f"{keyword} must be a constant or a global, not a variable of type {numba}.")

    def _is_none(self, given: Any) -> bool:
        return isinstance(given, self.types.NoneType) or (isinstance(given, self.types.Omitted) and given.value is None)

    def _option(self, name: str, given: Any) -> Any:
        if isinstance(given, self.types.Omitted):
            return given.value
        if isinstance(given, self.types.NoneType):
            return None
        if isinstance(given, self.types.Literal):
            return given.literal_value
        raise UsageError(f"{name} must be known at compile time: give a literal or a global constant, not {given}.")
