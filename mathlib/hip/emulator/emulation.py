"""A HIP program or kernel, made to run over arrays on the CPU or on an NVIDIA GPU."""

from __future__ import annotations

import os
from functools import cached_property

import numpy as np
from llvmlite import ir

from mathlib.catalog import Signature
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.floats import Array
from mathlib.core.formats import BOOL, FORMATS, DType, Format
from mathlib.hip.bitcode import Bitcode, find_ocml
from mathlib.hip.emulator import codegen, linker
from mathlib.hip.emulator.kernel import Kernel
from mathlib.ir import Program
from mathlib.ir.llvm import Emitter

_OPTIMISE_AFTER = 1 << 20
"""Elements. Fewer run unoptimised in less time than the optimiser takes."""

_HOST_LOOP = """
define void @apply({arrays}, i64 %n) "prefer-vector-width"="512" {{
start:
  br label %test
test:
  %i = phi i64 [0, %start], [%next, %body]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %done
body:
  call void @element({arrays}, i64 %i)
  %next = add nsw i64 %i, 1
  br label %test
done:
  ret void
}}"""

_NVIDIA_LOOP = """
define ptx_kernel void @apply({arrays}, i64 %n) {{
start:
  %thread.32 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %threads.32 = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %block.32 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %blocks.32 = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %thread = zext i32 %thread.32 to i64
  %threads = zext i32 %threads.32 to i64
  %block = zext i32 %block.32 to i64
  %blocks = zext i32 %blocks.32 to i64
  %before = mul i64 %block, %threads
  %first = add i64 %before, %thread
  %stride = mul i64 %blocks, %threads
  br label %test
test:
  %i = phi i64 [%first, %start], [%next, %body]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %done
body:
  call void @element({arrays}, i64 %i)
  %next = add nsw i64 %i, %stride
  br label %test
done:
  ret void
}}"""


class Emulation:
    """`program` as an AMD GPU of architecture `arch` would compute it, with float32 subnormals flushed if `ftz`.

    `shift` is 0 for the models of approximate instructions at their most accurate, and -1 or +1 to move each toward or
    away from zero by its documented error. Every NaN comes out as the same quiet NaN.
    """

    def __init__(
        self,
        program: Program | Kernel,
        *,
        arch: str | None = "gfx942",
        bitcode: Bitcode | str | os.PathLike[str] | None = None,
        ftz: bool = False,
    ) -> None:
        if isinstance(program, Kernel):
            signature, compiled = program.signature, linker.Assembly(program.text, "the compiled kernel")
            modules = [linker.Assembly(_calling(program, compiled), "the program"), compiled]
        elif any(step.op == "ptx" for step in program.walk()):
            raise UnsupportedError("this program holds inline PTX, so it is not a HIP program and cannot be emulated.")
        else:
            signature = Signature(*(tuple(var.dtype for var in side) for side in (program.params, program.results)))
            modules = [linker.Assembly(_computing(program, signature), "the program")]
        self._inputs, self._outputs = signature.args, signature.results
        if isinstance(program, Kernel) or program.symbols or bitcode is not None:
            modules.append(linker.library(find_ocml(bitcode)))
        self._linked = linker.link("element", modules, arch or "gfx942", ftz)

    @cached_property
    def approximations(self) -> tuple[str, ...]:
        """The approximate instructions that it uses; none if all its operations are exactly specified."""
        models = self._linked.models()
        if not any(model.approximations for model in models.values()):
            return ()
        live = codegen.live_functions(self._linked.complete(opaque_approximations=True) + self._loop(_HOST_LOOP))
        return tuple(sorted({name for symbol in live & models.keys() for name in models[symbol].approximations}))

    def on_host(self, shift: int = 0) -> HostRunner:
        return HostRunner(self._module(shift, _HOST_LOOP), self._inputs, self._outputs)

    def ptx(self, sm: str, shift: int = 0) -> bytes:
        """The kernel `apply(in0*, ..., out0*, ..., long long n)`, for any one-dimensional grid."""
        return codegen.assembly(self._module(shift, _NVIDIA_LOOP), codegen.nvidia(sm))

    def _module(self, shift: int, loop: str) -> str:
        if shift not in (-1, 0, 1):
            raise UsageError(f"shift must be -1, 0 or 1, not {shift!r}.")
        return self._linked.complete(shift) + self._loop(loop)

    def _loop(self, template: str) -> str:
        count = len(self._inputs) + len(self._outputs)
        return template.format(arrays=", ".join(f"ptr %array{k}" for k in range(count)))


class HostRunner:
    """Takes an array for each argument, all of one shape, and gives one for each result. Releases the GIL."""

    def __init__(self, module: str, inputs: tuple[DType, ...], outputs: tuple[DType, ...]) -> None:
        self._module, self._inputs, self._outputs = module, inputs, outputs
        self._compiled: dict[bool, codegen.HostFunction] = {}
        self._elements = 0

    def __call__(self, *arrays: Array) -> tuple[Array, ...]:
        inputs = [np.asarray(array, order="C") for array in arrays]
        if [array.dtype for array in inputs] != [dtype.numpy for dtype in self._inputs]:
            given = ", ".join(str(array.dtype) for array in inputs)
            raise UsageError(f"the program takes arrays of {', '.join(map(str, self._inputs))}, not of {given}.")
        if len({array.shape for array in inputs}) != 1:
            raise UsageError(f"the arrays must have one shape, not {' and '.join(str(a.shape) for a in inputs)}.")
        outputs = tuple(np.empty(inputs[0].shape, dtype.numpy) for dtype in self._outputs)
        self._elements += inputs[0].size
        optimised = self._elements >= _OPTIMISE_AFTER
        if optimised not in self._compiled:
            self._compiled.setdefault(optimised, codegen.HostFunction(self._module, "apply", optimised=optimised))
        self._compiled[optimised](*(array.ctypes.data for array in (*inputs, *outputs)), inputs[0].size)
        return outputs


def _element(signature: Signature) -> tuple[ir.IRBuilder, list[ir.Value]]:
    """The start of `void element(in0*, ..., out0*, ..., i64 i)`, and the place of element i in each array."""
    pointers = [ir.IntType(dtype.storage.bits).as_pointer() for dtype in (*signature.args, *signature.results)]
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [*pointers, ir.IntType(64)]), "element")
    builder = ir.IRBuilder(function.append_basic_block())
    *arrays, index = function.args
    return builder, [builder.gep(array, [index]) for array in arrays]


def _finished(builder: ir.IRBuilder) -> str:
    builder.ret_void()
    with codegen.parsed(str(builder.module)) as module:
        return str(module)


def _calling(kernel: Kernel, compiled: linker.Assembly) -> str:
    builder, places = _element(kernel.signature)
    params = (compiled.signature(kernel.name) or ())[1:]
    pointers = [*places, *[places[0].type(None)] * (len(params) - len(places))]
    entry = ir.Function(builder.module, ir.FunctionType(ir.VoidType(), [each.type for each in pointers]), kernel.name)
    builder.call(entry, pointers)
    for dtype, place in zip(kernel.signature.results, places[len(kernel.signature.args) :], strict=True):
        if dtype in FORMATS:
            builder.store(_stored(builder, builder.load(place), dtype), place)
    return _finished(builder)


def _computing(program: Program, signature: Signature) -> str:
    builder, places = _element(signature)
    emitter = Emitter(builder)
    args = [
        (builder.trunc if var.dtype == BOOL else builder.bitcast)(builder.load(place), emitter.type_of(var.dtype))
        for var, place in zip(program.params, places, strict=False)
    ]
    for var, value, place in zip(program.results, emitter.emit(program, args), places[len(args) :], strict=True):
        builder.store(_stored(builder, value, var.dtype), place)
    return _finished(builder)


def _stored(builder: ir.IRBuilder, value: ir.Value, dtype: DType) -> ir.Value:
    """The bits of a result. Processors differ in the NaNs that they make, so all become one."""
    storage = ir.IntType(dtype.storage.bits)
    if not isinstance(dtype, Format):
        return builder.zext(value, storage)
    bits = builder.bitcast(value, storage)
    is_nan = builder.icmp_unsigned(">", builder.and_(bits, storage(dtype.sign_mask - 1)), storage(dtype.infinity_bits))
    return builder.select(is_nan, storage(dtype.infinity_bits | 1 << (dtype.precision - 2)), bits)
