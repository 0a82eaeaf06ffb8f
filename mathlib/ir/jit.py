"""Run a program over arrays, on this processor or on an NVIDIA GPU, with the same bits on both.

Nothing is fused or flushed, division is correctly rounded, and every NaN comes out as the same quiet NaN.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from llvmlite import ir

from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.floats import Array
from mathlib.core.formats import BOOL, F16, DType, Format, Integer
from mathlib.ir import codegen, software
from mathlib.ir.llvm import Substitute, emit, type_of
from mathlib.ir.ops import Value
from mathlib.ir.program import Program

_IEEE_INTRINSIC = re.compile(r"llvm\.(sqrt|floor|ceil|trunc|rint)\.f(32|64)")

_OPTIMISE_AFTER = 1 << 20
"""Elements. Fewer run unoptimised in less time than the optimiser takes."""

_LOOP = """
define {convention} void @apply({arrays}, i64 %n) {attributes} {{
start:{start}
  br label %test
test:
  %i = phi i64 [{first}, %start], [%next, %body]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %done
body:
  call void @element({arrays}, i64 %i)
  %next = add nsw i64 %i, {stride}
  br label %test
done:
  ret void
}}"""
_PLACE_IN_GRID = """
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
  %stride = mul i64 %blocks, %threads"""


def on_host(program: Program) -> HostRunner:
    """`program`, which may hold IEEE 754 and integer operations only, as a function of NumPy arrays."""
    return HostRunner(_portable(program))


def as_ptx(program: Program, sm: str) -> bytes:
    """The kernel `apply(in0*, ..., out0*, ..., long long n)`, for any one-dimensional grid."""
    return _portable(program).ptx(sm)


@dataclass(frozen=True)
class Elementwise:
    """LLVM assembly that defines `void element(in0*, ..., out0*, ..., i64 i)`, and the type of each array."""

    text: str
    inputs: tuple[DType, ...]
    outputs: tuple[DType, ...]

    def host_module(self) -> str:
        return self._with_loop(convention="", attributes='"prefer-vector-width"="512"', start="", first="0", stride="1")

    def ptx(self, sm: str) -> bytes:
        text = self._with_loop(
            convention="ptx_kernel", attributes="", start=_PLACE_IN_GRID, first="%first", stride="%stride"
        )
        return codegen.assembly(text, codegen.nvidia(sm))

    def _with_loop(self, **parts: str) -> str:
        count = len(self.inputs) + len(self.outputs)
        return self.text + _LOOP.format(arrays=", ".join(f"ptr %array{k}" for k in range(count)), **parts)


class HostRunner:
    """Takes an array for each argument, all of one shape, and gives one for each result. Releases the GIL."""

    def __init__(self, code: Elementwise) -> None:
        self._module, self._inputs, self._outputs = code.host_module(), code.inputs, code.outputs
        self._compiled: dict[bool, codegen.NativeFunction] = {}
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
            self._compiled.setdefault(optimised, codegen.NativeFunction(self._module, "apply", optimised=optimised))
        self._compiled[optimised](*(array.ctypes.data for array in (*inputs, *outputs)), inputs[0].size)
        return outputs


def _in_software(op: str, result: DType, x: Value, *others: Value) -> Value | None:
    """Leaves nothing to the processor: not float16, a conversion out of range, nor a division that would trap."""
    if op == "quotient":
        return x.ops.binary(op, x, software.safe_divisor(x, *others))
    if op != "convert" or not isinstance(x.dtype, Format):
        return None
    if isinstance(result, Integer):
        return software.saturate(x, result)
    return software.widen(x) if x.dtype == F16 else software.narrow(x, F16) if result == F16 else None


def _portable(program: Program) -> Elementwise:
    for step in program.walk():
        if step.op == "ptx" or (step.op == "extern" and not _IEEE_INTRINSIC.fullmatch(str(step.detail))):
            raise UnsupportedError(f"only a GPU can run `{step.detail}`: it is not an IEEE 754 operation.")
    return elementwise(program, _in_software)


def elementwise(program: Program, substitute: Substitute) -> Elementwise:
    inputs, outputs = (tuple(var.dtype for var in side) for side in (program.params, program.results))
    builder, places = begin_element((*inputs, *outputs))
    args = [
        (builder.trunc if dtype == BOOL else builder.bitcast)(builder.load(place), type_of(dtype))
        for dtype, place in zip(inputs, places, strict=False)
    ]
    results = emit(builder, program, args, substitute)
    for dtype, value, place in zip(outputs, results, places[len(args) :], strict=True):
        builder.store(canonical_bits(builder, value, dtype), place)
    return Elementwise(end_element(builder), inputs, outputs)


def begin_element(dtypes: Sequence[DType]) -> tuple[ir.IRBuilder, list[ir.Value]]:
    """A builder at the start of `element`, and the place of element i in each array."""
    pointers = [ir.IntType(dtype.storage.bits).as_pointer() for dtype in dtypes]
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [*pointers, ir.IntType(64)]), "element")
    function.linkage = "internal"
    function.attributes.add("alwaysinline")
    builder = ir.IRBuilder(function.append_basic_block())
    *arrays, index = function.args
    return builder, [builder.gep(array, [index]) for array in arrays]


def end_element(builder: ir.IRBuilder) -> str:
    """The module's assembly, as LLVM prints it."""
    builder.ret_void()
    with codegen.parsed(str(builder.module)) as module:
        return str(module)


def canonical_bits(builder: ir.IRBuilder, value: ir.Value, dtype: DType) -> ir.Value:
    """The bits of a result. Processors differ in the NaNs that they make, so all become one."""
    storage = ir.IntType(dtype.storage.bits)
    if not isinstance(dtype, Format):
        return builder.zext(value, storage)
    bits = builder.bitcast(value, storage)
    is_nan = builder.icmp_unsigned(">", builder.and_(bits, storage(dtype.sign_mask - 1)), storage(dtype.infinity_bits))
    return builder.select(is_nan, storage(dtype.infinity_bits | 1 << (dtype.precision - 2)), bits)
