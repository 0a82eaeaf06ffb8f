"""Programs and their arguments as the LLVM IR that NVVM accepts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from llvmlite import ir

from mathlib.algorithms.primitives.conversions import clamp
from mathlib.catalog import Signature
from mathlib.catalog.numbers import Argument
from mathlib.core.formats import BF16, F16, F32, F64, SIXTEEN_BIT, U32, DType
from mathlib.dispatch import clamp_limits
from mathlib.dispatch.interpreter import as_array
from mathlib.ir import Ops, Program, Value, llvm, trace
from mathlib.numba.target import sm

_FIRST_SM_WITH_BFLOAT16 = 80
_RELATIONS = {"lt": "lt", "le": "le", "eq": "eq", "ne": "neu"}
_CONVERSIONS: dict[tuple[DType, DType], str] = {
    (F16, F32): "cvt.f32.f16",
    (F32, F16): "cvt.rn.f16.f32",
    (F32, BF16): "cvt.rn.bf16.f32",
    (F32, F64): "cvt.f64.f32",
    (F64, F32): "cvt.rn.f32.f64",
}


def emit(builder: ir.IRBuilder, program: Program, args: Sequence[ir.Value]) -> list[ir.Value]:
    return llvm.emit(builder, program, args, _in_ptx if sm() >= _FIRST_SM_WITH_BFLOAT16 else _in_older_ptx)


def _in_ptx(op: str, result: DType, *args: Value) -> Value | None:
    """NVVM reads LLVM 7, which has no `fneg`, and does not accept the type `half`.

    float32 is spelled in PTX, so that `ftz` reaches only the vendor's functions, as it does in Triton and C++.
    """
    ops, dtype = args[0].ops, args[0].dtype
    if op == "convert":
        return ops.opcode(opcode, args, result) if (opcode := _CONVERSIONS.get((dtype, result))) else None
    if dtype == F32 and op in _RELATIONS:
        return ops.ptx(f"{{.reg .pred p; setp.{_RELATIONS[op]}.f32 p, $1, $2; selp.u32 $0, 1, 0, p;}}", args, U32).ne(0)
    if op == "abs" or (dtype == F32 and op != "div"):
        return ops.opcode(f"{'fma.rn' if op == 'fma' else op}.f{dtype.bits}", args, dtype)
    return -0.0 - args[0] if op == "neg" else None


def _in_older_ptx(op: str, result: DType, *args: Value) -> Value | None:
    return None if result == BF16 else _in_ptx(op, result, *args)


def arguments(
    builder: ir.IRBuilder, given: Sequence[Argument], values: Sequence[ir.Value], signature: Signature
) -> list[ir.Value]:
    """The values of a call, converted to the types of its overload. A constant's value is not read."""
    converted = []
    for position, (arg, value, wanted) in enumerate(zip(given, values, signature.args, strict=False)):
        if isinstance(arg, DType):
            converted += emit(builder, trace(partial(_converted, signature, position), [arg]), [value])
        else:
            constant = partial(Ops.const, number=as_array(arg, wanted).item(), dtype=wanted)
            converted += emit(builder, trace(constant, []), [])
    return converted


def _converted(signature: Signature, position: int, ops: Ops, value: Value) -> Value:
    wanted = signature.args[position]
    if limits := clamp_limits(signature, position, value.dtype):
        value = clamp(value, *limits)
    if wanted in SIXTEEN_BIT and value.dtype != wanted:
        value = value.to(F32)
    return value.to(wanted)
