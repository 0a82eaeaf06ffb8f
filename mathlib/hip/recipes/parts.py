"""Exact functions whose corners ocml leaves open, or settles otherwise than CUDA."""

from mathlib.algorithms.variant import Recipes, serving
from mathlib.core.formats import F32, F64, I32
from mathlib.ir import Ops, Value


def fmin(ops: Ops, x: Value, y: Value) -> Value:
    """ocml's is LLVM's minnum, which may pick either zero and may return NaN for a signalling one."""
    return ops.select(x.eq(y), (x.bits | y.bits).bitcast(x.dtype), ops.select((x < y) | y.ne(y), x, y))


def fmax(ops: Ops, x: Value, y: Value) -> Value:
    return ops.select(x.eq(y), (x.bits & y.bits).bitcast(x.dtype), ops.select((x > y) | y.ne(y), x, y))


def saturatef(ops: Ops, x: Value) -> Value:
    return ops.select(x > 0.0, ops.select(x < 1.0, x, 1.0), 0.0)


def ilogb(ops: Ops, x: Value) -> Value:
    """ocml gives the greatest int32 for NaN."""
    return ops.select(x.ne(x), I32.min, ops.extern(f"__ocml_ilogb_f{x.dtype.bits}", [x], I32))


def remquo(ops: Ops, x: Value, y: Value) -> tuple[Value, Value]:
    """ocml keeps 7 bits of the quotient."""
    remainder, quotient = ops.extern(f"__ocml_remquo_f{x.dtype.bits}", [x, y], x.dtype, I32)
    low_bits = ops.select(remainder.ne(remainder), 0, abs(quotient) & 7)
    return remainder, ops.select(quotient < 0, -low_bits, low_bits)


RECIPES: Recipes = serving([F32, F64], fmin=fmin, fmax=fmax, ilogb=ilogb, remquo=remquo) | serving(
    [F32], saturatef=saturatef
)
