"""A call as it is written in a kernel, as one program of its variables."""

from __future__ import annotations

from collections.abc import Sequence

from mathlib.algorithms.primitives.conversions import clamp
from mathlib.catalog import Function, Signature
from mathlib.catalog.numbers import Argument
from mathlib.core.formats import F32, SIXTEEN_BIT, DType
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.cuda.instructions import UNMEASURED_TWIN
from mathlib.dispatch import Binding, bind, clamp_limits
from mathlib.dispatch.interpreter import as_array
from mathlib.dispatch.replay import replay
from mathlib.dispatch.requests import selection, softcap, stored
from mathlib.ir import Ops, Program, Value, trace


def target_for(arch: str) -> Target:
    """For "90a", "90" and so on. Code for "90" may reach a later GPU, where bounds measured on sm_90 do not hold."""
    return Target("cuda", UNMEASURED_TWIN.get(arch, arch.rstrip("af")))


def binding_for(
    function: Function,
    signature: Signature,
    given: Sequence[Argument],
    request: Request | None,
    arch: str,
    target: Target,
    pointer_outputs: bool = False,
) -> Binding:
    """`signature` is the overload that the plain call would take.

    The code may use the instructions of `arch`, and rely on the bounds of `target`.
    """
    args = stored.widened_overload(function, signature, request).args
    if request := softcap.knowing_the_cap(function, given, request):
        selected = selection.select(function.name, args, target, request)
        if not function.exact:
            return selected
    return bind(function.name, args, target.backend, pointer_outputs=pointer_outputs, arch=arch)


def taking(binding: Binding, given: Sequence[Argument]) -> Program:
    """The binding's program, with a parameter for each type in `given`, and each number there as a constant."""
    signature = binding.signature

    def converted(position: int, value: Value) -> Value:
        wanted = signature.args[position]
        if limits := clamp_limits(signature, position, value.dtype):
            value = clamp(value, *limits)
        return (value.to(F32) if wanted in SIXTEEN_BIT and value.dtype != wanted else value).to(wanted)

    def recipe(ops: Ops, *variables: Value) -> list[Value]:
        remaining = iter(variables)
        args = (
            converted(position, next(remaining))
            if isinstance(arg, DType)
            else ops.const(as_array(arg, wanted).item(), wanted)
            for position, (arg, wanted) in enumerate(zip(given, signature.args, strict=True))
        )
        return replay(ops, binding.program, *args)

    if tuple(given) == signature.args:
        return binding.program
    return trace(recipe, [arg for arg in given if isinstance(arg, DType)])
