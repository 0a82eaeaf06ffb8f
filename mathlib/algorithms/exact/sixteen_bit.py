"""The 16-bit overloads that promotion to float32 would get wrong.

Promotion is right for the rest of the exact functions: their float32 result is exact, or is a sum, product, quotient
or root, which may be rounded twice when the first rounding keeps 2p + 2 bits.
"""

from functools import partial

from mathlib.algorithms.primitives.conversions import magnitude
from mathlib.algorithms.primitives.rounding import narrowed, sign_set
from mathlib.algorithms.variant import Plain
from mathlib.catalog.exact import ARITHMETIC
from mathlib.catalog.function import Function
from mathlib.core.formats import F32, I32, SIXTEEN_BIT
from mathlib.ir import Ops, Recipe, Value


def fabs(ops: Ops, x: Value) -> Value:
    """On the bits, like the next three: float32 may flush a bfloat16 subnormal or drop the sign of a NaN."""
    return magnitude(x).bitcast(x.dtype)


def copysign(ops: Ops, x: Value, y: Value) -> Value:
    return (magnitude(x) | (y.bits & y.format.sign_mask)).bitcast(x.dtype)


def signbit(ops: Ops, x: Value) -> Value:
    return sign_set(x).to(I32)


def nextafter(ops: Ops, x: Value, y: Value) -> Value:
    fmt, start, goal = x.format, magnitude(x), magnitude(y)
    inward = (sign_set(x) ^ sign_set(y)) | (goal < start)
    moved = ops.select(start.eq(0), (y.bits & fmt.sign_mask) | 1, ops.select(inward, x.bits - 1, x.bits + 1))
    gives_y = x.bits.eq(y.bits) | (start | goal).eq(0) | (goal > fmt.infinity_bits)
    return ops.select(start > fmt.infinity_bits, x.bits, ops.select(gives_y, y.bits, moved)).bitcast(fmt)


def odd_one(down: Value, up: Value) -> Value:
    """Of a result rounded down and up, the odd one rounds to a shorter format as the exact result would."""
    return down.ops.select((down.bits & 1).ne(0), down, up)


def fma(ops: Ops, x: Value, y: Value, z: Value) -> Value:
    promoted = [value.to(F32) for value in (x, y, z)]
    return odd_one(ops.call("fma_rd", *promoted), ops.call("fma_ru", *promoted)).to(x.dtype)


def directed(function: Function, ops: Ops, *args: Value) -> Value:
    """Rounding twice in one direction is the same as rounding once."""
    promoted = ops.call(function.name, *(arg.to(F32) for arg in args))
    return narrowed(ops, promoted, args[0].format, function.rounding)


_RECIPES: dict[str, Recipe] = {
    "abs": fabs,
    "fabs": fabs,
    "copysign": copysign,
    "signbit": signbit,
    "nextafter": nextafter,
    "fma": fma,
    "fma_rn": fma,
    **{function.name: partial(directed, function) for function in ARITHMETIC if function.rounding != "rn"},
}

PLAIN = [Plain(name, SIXTEEN_BIT, recipe) for name, recipe in _RECIPES.items()]
