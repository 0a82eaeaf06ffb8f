"""A HIP program or kernel, made to run over arrays on the CPU or on an NVIDIA GPU."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cached_property

from llvmlite import ir

from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import F16, FORMATS, DType
from mathlib.hip.bitcode import Bitcode, find_ocml
from mathlib.hip.emulator import linker
from mathlib.hip.emulator.kernel import AmdKernel
from mathlib.ir import Program, Value, codegen, jit


class Emulation:
    """`program` as an AMD GPU of architecture `arch` would compute it, with float32 subnormals flushed if `ftz`.

    `shift` is 0 for the models of approximate instructions at their most accurate, and -1 or +1 to move each toward or
    away from zero by its documented error. Every NaN comes out as the same quiet NaN.
    """

    def __init__(
        self,
        program: Program | AmdKernel,
        *,
        arch: str | None = "gfx942",
        bitcode: Bitcode | str | os.PathLike[str] | None = None,
        ftz: bool = False,
    ) -> None:
        if isinstance(program, AmdKernel):
            compiled = [linker.Assembly(program.text, "the compiled kernel")]
            self._entry = _calling(program, compiled[0])
        elif any(step.op == "ptx" for step in program.walk()):
            raise UnsupportedError("this program holds inline PTX, so it is not a HIP program and cannot be emulated.")
        else:
            compiled, self._entry = [], jit.elementwise(program, _guarded)
        modules = [linker.Assembly(self._entry.text, "the program"), *compiled]
        if isinstance(program, AmdKernel) or program.symbols or bitcode is not None:
            modules.append(linker.library(find_ocml(bitcode)))
        self._linked = linker.link("element", modules, arch or "gfx942", ftz)

    @cached_property
    def approximations(self) -> tuple[str, ...]:
        """The approximate instructions that it uses; none if all its operations are exactly specified."""
        models = self._linked.models()
        if not any(model.approximations for model in models.values()):
            return ()
        live = codegen.live_functions(self._code(0, opaque_approximations=True).host_module())
        return tuple(sorted({name for symbol in live & models.keys() for name in models[symbol].approximations}))

    def on_host(self, shift: int = 0) -> jit.HostRunner:
        return jit.HostRunner(self._code(shift))

    def ptx(self, sm: str, shift: int = 0) -> bytes:
        """The kernel `apply(in0*, ..., out0*, ..., long long n)`, for any one-dimensional grid."""
        return self._code(shift).ptx(sm)

    def _code(self, shift: int, *, opaque_approximations: bool = False) -> jit.Elementwise:
        if shift not in (-1, 0, 1):
            raise UsageError(f"shift must be -1, 0 or 1, not {shift!r}.")
        return replace(self._entry, text=self._linked.complete(shift, opaque_approximations=opaque_approximations))


def _guarded(op: str, result: DType, x: Value, *_: Value) -> Value | None:
    """Hides a product from its conversion to float16, as the Triton functions and the header do on AMD.

    A round trip through the bits is enough, since nothing is optimised before the models are chosen.
    """
    return x.bits.bitcast(x.dtype).to(F16) if (op, result) == ("convert", F16) else None


def _calling(kernel: AmdKernel, compiled: linker.Assembly) -> jit.Elementwise:
    builder, places = jit.begin_element((*kernel.signature.args, *kernel.signature.results))
    params = (compiled.signature(kernel.name) or ())[1:]
    pointers = [*places, *[places[0].type(None)] * (len(params) - len(places))]
    entry = ir.Function(builder.module, ir.FunctionType(ir.VoidType(), [each.type for each in pointers]), kernel.name)
    builder.call(entry, pointers)
    for dtype, place in zip(kernel.signature.results, places[len(kernel.signature.args) :], strict=True):
        if dtype in FORMATS:
            builder.store(jit.canonical_bits(builder, builder.load(place), dtype), place)
    return jit.Elementwise(jit.end_element(builder), kernel.signature.args, kernel.signature.results)
