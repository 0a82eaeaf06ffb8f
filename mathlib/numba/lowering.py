"""What Numba's compilers need in place of some operations."""

from __future__ import annotations

from mathlib.core.formats import BF16, F16, F32, F64, U32, DType
from mathlib.ir import Value
from mathlib.ir.llvm import Substitute

_FIRST_SM_WITH_BFLOAT16 = 80
_RELATIONS = {"lt": "lt", "le": "le", "eq": "eq", "ne": "neu"}
_CONVERSIONS: dict[tuple[DType, DType], str] = {
    (F16, F32): "cvt.f32.f16",
    (F32, F16): "cvt.rn.f16.f32",
    (F32, BF16): "cvt.rn.bf16.f32",
    (F32, F64): "cvt.f64.f32",
    (F64, F32): "cvt.rn.f32.f64",
}


def substitute_for(arch: str) -> Substitute:
    return _in_ptx if int(arch.rstrip("af")) >= _FIRST_SM_WITH_BFLOAT16 else _in_older_ptx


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
