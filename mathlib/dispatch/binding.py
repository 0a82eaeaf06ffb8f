"""How one overload is served on one back end."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

from mathlib.algorithms import plain_recipes
from mathlib.algorithms.exact import unflushed
from mathlib.algorithms.exact.wide_numbers import rounded_once
from mathlib.algorithms.variant import Shortcut
from mathlib.backend import Backend
from mathlib.catalog import FUNCTIONS, Function, Signature, lookup
from mathlib.catalog.claim import EXACT, Claim
from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import BOOL, F16, F32, I32, SIXTEEN_BIT, DType, Format
from mathlib.cuda.backend import CUDA
from mathlib.dispatch.overloads import no_overload
from mathlib.dispatch.replay import replay
from mathlib.dispatch.simplify import simplified
from mathlib.hip.backend import HIP
from mathlib.ir import Ops, Program, Recipe, Value, trace
from mathlib.ir.hardware import Hardware
from mathlib.ir.ops import Resolver, Results, as_tuple

Kind = Literal["native", "promoted", "composed"]

BACKENDS: dict[str, Backend] = {backend.name: backend for backend in (CUDA, HIP)}


@dataclass(frozen=True)
class Binding:
    function: Function
    signature: Signature
    backend: str
    kind: Kind
    """native: one vendor symbol; promoted: the float32 overload, rounded once; composed: a recipe."""
    program: Program
    implementation: str = "default"


def bind(
    name: str,
    arg_types: Sequence[DType],
    backend: str,
    *,
    pointer_outputs: bool = True,
    flushes: bool | None = None,
    arch: str | None = None,
) -> Binding:
    """The binding of the overload with exactly these argument types.

    Without `pointer_outputs`, the program calls no symbol that has more than one result. `flushes` says whether
    the kernel flushes subnormals; where that is not known and matters, the program has code for both cases.
    Without `arch`, it runs on every architecture.
    """
    binding = _bind(name, tuple(arg_types), backend, pointer_outputs, flushes)
    shortcut = BACKENDS[backend].shortcuts.get((binding.function.name, binding.signature.dtype))
    if shortcut and arch and shortcut.runs_on(arch):
        return _bind(name, tuple(arg_types), backend, pointer_outputs, flushes, shortcut)
    return binding


def by_shortcut(binding: Binding) -> tuple[Shortcut, Binding] | None:
    """What some architectures run in place of this binding."""
    name, signature = binding.function.name, binding.signature
    shortcut = BACKENDS[binding.backend].shortcuts.get((name, signature.dtype))
    return (shortcut, _bind(name, signature.args, binding.backend, True, None, shortcut)) if shortcut else None


def claims(name: str, signature: Signature, backend: str, output: int = 0) -> tuple[Claim, ...]:
    """The bounds on a plain call: our own where our recipe states them, else those that the vendor documents."""
    result, own = signature.results[output], plain_recipes()
    if FUNCTIONS[name].exact or not isinstance(result, Format):
        return (EXACT,)
    if (plain := own.get((name, signature.dtype))) and plain.claims:
        return plain.claims
    if result in SIXTEEN_BIT and (plain := own.get((name, F32))) and plain.claims:
        return tuple(claim.after_rounding(result) for claim in plain.claims)
    return _backend(backend, name).claims(name, signature, output)


def lower(
    recipe: Recipe, arg_types: Sequence[DType], backend: str, *, arch: str | None = None, pointer_outputs: bool = True
) -> Program:
    """The program that a recipe performs on a back end, with each vendor call checked against the table."""
    vendor = _backend(backend, "a recipe")
    hardware = vendor.architecture(arch).hardware
    program = simplified(trace(recipe, arg_types, resolver_for(backend, pointer_outputs), hardware))
    _check_calls(program, vendor, hardware)
    return program


def resolver_for(backend: str, pointer_outputs: bool) -> Resolver:
    """What serves `ops.call` on a back end."""
    return partial(_expand, _backend(backend, "a recipe"), pointer_outputs)


@cache
def _bind(
    name: str,
    arg_types: tuple[DType, ...],
    backend: str,
    pointer_outputs: bool,
    flushes: bool | None,
    shortcut: Shortcut | None = None,
) -> Binding:
    function = lookup(name)
    vendor = _backend(backend, function.name)
    if Signature(arg_types, ()).has_wide_numbers:
        return _with_wide_numbers(function, arg_types, backend, pointer_outputs, flushes)
    signature = _exact_overload(function, arg_types, backend)
    kind, recipe = _choose(function, signature, vendor, pointer_outputs)
    program = lower(shortcut.recipe if shortcut else recipe, arg_types, backend, pointer_outputs=pointer_outputs)
    if len(program.operations) == 1 and program.symbols == (vendor.symbol(function, signature),):
        kind = "native"  # a recipe may leave some of its overloads to the vendor
    if function.exact and (cure := _keeping_subnormals(function, signature, program, vendor, flushes)):
        program = lower(cure, arg_types, backend, pointer_outputs=pointer_outputs)
        kind = "composed" if kind == "native" and not vendor.is_flushing else kind
    results = tuple(var.dtype for var in program.results)
    if results != signature.results:
        raise UnsupportedError(f"the recipe for {name}{signature} on {backend} gives {results}")
    return Binding(function, signature, backend, kind, program)


def _with_wide_numbers(
    function: Function, arg_types: tuple[DType, ...], backend: str, pointer_outputs: bool, flushes: bool | None
) -> Binding:
    fmt = Signature(arg_types, ()).dtype
    assert isinstance(fmt, Format)
    results = _exact_overload(function, tuple(fmt if each == F32 else each for each in arg_types), backend).results

    def recipe(ops: Ops, *args: Value) -> Results:
        def call(name: str, *operands: Value) -> list[Value]:
            types = tuple(each.dtype for each in operands)
            return replay(ops, _bind(name, types, backend, pointer_outputs, flushes).program, *operands)

        return rounded_once(function, fmt, call, ops, *args)

    program = lower(recipe, arg_types, backend, pointer_outputs=pointer_outputs)
    return Binding(function, Signature(arg_types, results), backend, "promoted", program)


def _keeping_subnormals(
    function: Function, signature: Signature, plain: Program, vendor: Backend, flushes: bool | None
) -> Recipe | None:
    """An exact function's recipe under every flush option, or None if `plain` is that already."""
    if signature.dtype == F16:  # none of its values is a float32 subnormal
        return None
    if vendor.harmed_by_flushing.keys() & plain.symbols:
        return lambda ops, *args: replay(ops, plain, *args, replacements=vendor.harmed_by_flushing)
    careful, is_flushing = unflushed.recipe(function, signature), vendor.is_flushing
    if is_flushing is None or careful is None or flushes is False:
        return None
    if flushes:
        return careful
    return lambda ops, *args: ops.branch(
        is_flushing(ops), lambda: careful(ops, *args), lambda: replay(ops, plain, *args)
    )


def _backend(name: str, wanted: str) -> Backend:
    if name not in BACKENDS:
        known = " or ".join(BACKENDS)
        raise UnsupportedError(f"mathlib cannot serve {wanted} on the back end {name!r}. Compile for {known}.")
    return BACKENDS[name]


def _exact_overload(function: Function, arg_types: tuple[DType, ...], backend: str) -> Signature:
    for signature in function.signatures:
        if signature.args == arg_types:
            return signature
    raise no_overload(function, arg_types, f" on {backend}")


def _choose(function: Function, signature: Signature, vendor: Backend, pointer_outputs: bool) -> tuple[Kind, Recipe]:
    """The first that exists of: the back end's recipe, the vendor's symbol, a common recipe, promotion."""
    key = (function.name, signature.dtype)
    use_vendor = pointer_outputs or len(signature.results) == 1
    if use_vendor and key in vendor.recipes:
        return "composed", vendor.recipes[key]
    symbol = vendor.symbol(function, signature)
    if use_vendor and symbol in vendor.prototypes:
        return "native", partial(_native, symbol, signature.results)
    if key in plain_recipes():
        return "composed", plain_recipes()[key].recipe
    if signature.dtype in SIXTEEN_BIT:
        return "promoted", partial(_promoted, function.name, signature.results)
    missing = f"{symbol} is not in every version of {vendor.library}" if symbol else f"{vendor.library} lacks the type"
    raise UnsupportedError(f"{function.name}{signature} has no binding on {vendor.name}: {missing}. Write a recipe.")


def _native(symbol: str, result_types: tuple[DType, ...], ops: Ops, *args: Value) -> Results:
    returned = as_tuple(ops.extern(symbol, args, *(I32 if dtype == BOOL else dtype for dtype in result_types)))
    return [value.to(dtype) for value, dtype in zip(returned, result_types, strict=True)]


def _promoted(name: str, result_types: tuple[DType, ...], ops: Ops, *args: Value) -> Results:
    promoted = as_tuple(ops.call(name, *(arg.to(F32) if arg.dtype in SIXTEEN_BIT else arg for arg in args)))
    return [value.to(dtype) for value, dtype in zip(promoted, result_types, strict=True)]


def _expand(vendor: Backend, pointer_outputs: bool, ops: Ops, name: str, args: Sequence[Value]) -> Results:
    function = FUNCTIONS[name]
    signature = _exact_overload(function, tuple(arg.dtype for arg in args), vendor.name)
    _, recipe = _choose(function, signature, vendor, pointer_outputs)
    results = as_tuple(recipe(ops, *args))
    return results[0] if len(results) == 1 else results


def _check_calls(program: Program, vendor: Backend, hardware: Hardware) -> None:
    """Compilers accept a call with the wrong types, or to no symbol at all, and fail late or never."""
    instructions = {each.spelling for each in hardware.instructions.values()}
    for operation in program.walk():
        if operation.op == "ptx" and not vendor.takes_ptx:
            raise UnsupportedError(f"inline PTX cannot run on {vendor.name}: {operation.detail}")
        if operation.op != "extern" or operation.detail in instructions or str(operation.detail).startswith("llvm."):
            continue
        prototype = vendor.prototypes.get(str(operation.detail))
        if prototype is None:
            raise UnsupportedError(f"{operation.detail} is not in every version of {vendor.library}, on {vendor.name}")
        call = Signature(tuple(var.dtype for var in operation.operands), tuple(var.dtype for var in operation.results))
        if not prototype.accepts(call.args, call.results):
            raise UnsupportedError(f"{operation.detail} is {prototype} in {vendor.library}, but is called as {call}")
