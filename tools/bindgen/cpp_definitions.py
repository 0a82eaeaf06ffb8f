"""The device functions of the header, each headed by its bounds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from mathlib.algorithms.primitives.conversions import to_float32
from mathlib.algorithms.primitives.rounding import fenced
from mathlib.catalog import FAMILIES, Function, Signature
from mathlib.core.formats import F32, SIXTEEN_BIT, Format
from mathlib.cpp.emitter import declarations, definition
from mathlib.dispatch.binding import BACKENDS, bind, by_shortcut, claims
from mathlib.ir import Ops, Program, Value, trace


@dataclass
class Definition:
    program: Program
    bounds: list[str] = field(default_factory=list)
    """A sentence for each bound, with its basis."""
    needs_ieee: bool = False
    """It must refuse options such as -ffast-math. What a request selects need not: the request's overload does."""
    shortcut: tuple[str, Program] | None = None
    """A test for the preprocessor, and the program to run where it holds."""
    is_wrapper: bool = False
    """It calls another overload, which must come before it."""

    def code(self, name: str, params: Sequence[str]) -> list[str]:
        lines = self._lines(self.program, name, params)
        if self.shortcut is None:
            return lines
        test, program = self.shortcut
        return [f"#if {test}", *declarations([program]), *self._lines(program, name, params), "#else", *lines, "#endif"]

    def _lines(self, program: Program, name: str, params: Sequence[str]) -> list[str]:
        lines = definition(name, program, params)
        return needing_ieee(lines) if self.needs_ieee else lines


Definitions = dict[tuple[str, Signature], Definition]
"""By name and signature."""


def needing_ieee(lines: Sequence[str]) -> list[str]:
    """A function's lines, with the check of include/mathlib/fast_math.hpp as its first statement."""
    return [lines[0].replace(") {", ") { MATHLIB_NEEDS_IEEE;", 1), *lines[1:]]


def plain(function: Function, signature: Signature, backend: str) -> Definition:
    """What a call with no request runs."""
    bounds = [
        f"{', '.join(filter(None, (output, str(claim), claim.mode)))}. Basis: {claim.source}."
        for index, output in enumerate(function.outputs or [""])
        for claim in claims(function.name, signature, backend, index)
    ]
    if function in FAMILIES["statistical"] and signature.dtype in SIXTEEN_BIT:
        return Definition(_calling_float32(function, signature, backend), bounds, needs_ieee=True, is_wrapper=True)
    has_floats = any(isinstance(dtype, Format) for dtype in (*signature.args, *signature.results))
    binding = bind(function.name, signature.args, backend)
    program, quicker = binding.program, by_shortcut(binding)
    is_one_instruction = [each.op for each in program.operations] == ["ptx"]
    return Definition(
        program,
        ["Exact: the result that the function defines."] if function.exact else bounds or ["No bound is stated."],
        needs_ieee=has_floats and not is_one_instruction and not _is_the_vendors(function, signature, backend),
        shortcut=(quicker[0].condition, quicker[1].program) if quicker else None,
    )


def _calling_float32(function: Function, signature: Signature, backend: str) -> Program:
    """A 16-bit overload that calls the float32 one by name. A copy in each would double the header."""

    def recipe(ops: Ops, *args: Value) -> Value:
        widened = [to_float32(arg) if arg.dtype in SIXTEEN_BIT else arg for arg in args]
        result: Value = ops.extern(function.name, widened, F32)
        return (fenced(result) if ops.hardware.merges_product_into_float16 else result).to(signature.results[0])

    return trace(recipe, signature.args, hardware=BACKENDS[backend].architecture(None).hardware)


def _is_the_vendors(function: Function, signature: Signature, backend: str) -> bool:
    """Whether the call is one function of the vendor's, perhaps between conversions, with no branch of ours."""
    binding = bind(function.name, signature.args, backend)
    if binding.kind == "promoted":
        binding = bind(function.name, [F32 if each in SIXTEEN_BIT else each for each in signature.args], backend)
    return binding.kind == "native" and not any(operation.blocks for operation in binding.program.operations)
