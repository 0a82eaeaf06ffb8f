"""Square and cube roots, their reciprocals, and hypot.

All are correctly rounded in float32, or for hypot very nearly so. sqrt and rsqrt also come within 3 ULP or 17 bits.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.context import FULL, Context
from mathlib.algorithms.primitives.conversions import (
    finite_to_float64,
    is_finite_nonzero,
    is_positive_finite,
    magnitude,
    with_sign,
)
from mathlib.algorithms.primitives.ladder import NORMAL, good_to, in_ieee, on_instructions, within
from mathlib.algorithms.primitives.roots import refine_root, rsqrt, sqrt
from mathlib.algorithms.primitives.subnormal import normalized
from mathlib.algorithms.primitives.through_float64 import of_two_arguments, rounded
from mathlib.algorithms.variant import CORRECTLY_ROUNDED, Variant, correctly_rounded
from mathlib.core.formats import F32, I32, SIXTEEN_BIT
from mathlib.ir import Ops, Value


def _swap_zero_and_infinity(x: Value) -> Value:
    return (x.bits ^ F32.infinity_bits).bitcast(F32)


def _root_of_special(name: str, x: Value, ordinary: Value) -> Value:
    """`ordinary` for a finite x > 0; else what sqrt or rsqrt gives."""
    ops, limit = x.ops, x if name == "sqrt" else _swap_zero_and_infinity(x)
    special = ops.select(magnitude(x).eq(0) | x.bits.eq(F32.infinity_bits), limit, math.nan)
    return ops.select(is_positive_finite(x), ordinary, special)


def _rescaled(name: str, c: Context, x: Value, of_normal: Callable[[Value], Value]) -> Value:
    """A root of any x, from one that takes no subnormal."""
    is_tiny, normal, shift = normalized(c, x)
    factor = 2.0 ** (shift // 2 if name == "rsqrt" else -shift // 2)
    return of_normal(normal) * c.ops.select(is_tiny, c.ops.const(factor, F32), 1.0)


def root_of_any(name: str, c: Context, x: Value) -> Value:
    if c.ops.has(f"{name}_subnormal"):
        return c.ops.instruction(f"{name}_subnormal", x)
    return _rescaled(name, c, x, partial(c.ops.instruction, name))


def root_rounded(name: str, c: Context, x: Value) -> Value:
    """The last step starts from an exact residual. It is taken on x scaled into [1, 4), so that none underflows."""
    ops = c.ops

    def of_normal(normal: Value) -> Value:
        twice = (normal.bitcast(I32) - ops.const(1.0, F32).bitcast(I32)) & -(1 << 24)
        scaled = (normal.bitcast(I32) - twice).bitcast(F32)
        y = rsqrt(c, scaled)
        root = scaled * y
        if name == "sqrt":
            return (refine_root(scaled, root, y * 0.5).bitcast(I32) + (twice >> 1)).bitcast(F32)
        error = ops.fma(-ops.fma(scaled, y, -root), y, ops.fma(-root, y, 1.0))
        return (ops.fma(y * error, ops.fma(error, 0.375, 0.5), y).bitcast(I32) - (twice >> 1)).bitcast(F32)

    return _root_of_special(name, x, _rescaled(name, c, x, of_normal))


def _ladder(name: str) -> Iterator[Variant]:
    root = sqrt if name == "sqrt" else rsqrt
    # A flushed argument costs sqrt no more than sqrt(2^-126).
    excused = [good_to(22, (0, math.inf), atol=2**-62)] if name == "sqrt" else []
    normal = [within(3, NORMAL), *excused]
    yield on_instructions(name, root, FULL, *normal)
    yield on_instructions(name, partial(root_of_any, name), FULL, within(3))
    finite = good_to(17, (F32.min_normal, F32.max), atol=0)
    yield in_ieee(name, root, 17, finite)
    yield correctly_rounded(name, F32, "ieee32", lambda ops, x: root_rounded(name, Context(ops), x))


def rsqrt_in_float64(ops: Ops, x: Value) -> Value:
    return _root_of_special("rsqrt", x, float64.inverse_sqrt(ops, finite_to_float64(x)).to(F32))


def cbrt_in_float64(ops: Ops, x: Value) -> Value:
    ordinary = with_sign(float64.cbrt(ops, finite_to_float64(x)).to(F32), x)
    return ops.select(is_finite_nonzero(x), ordinary, x)


def rcbrt_in_float64(ops: Ops, x: Value) -> Value:
    ordinary = with_sign(float64.inverse_cbrt(ops, finite_to_float64(x), steps=3).to(F32), x)
    return ops.select(is_finite_nonzero(x), ordinary, ops.select(x.eq(x), _swap_zero_and_infinity(x), x))


def hypot(ops: Ops, x: Value, y: Value) -> Value:
    """Both squares are exact in float64, so only their sum and its root are rounded."""
    length = float64.sqrt(ops, ops.fma(x, x, y * y))
    return ops.select(abs(x).eq(math.inf) | abs(y).eq(math.inf), math.inf, length)


def sqrt_in_float64(ops: Ops, x: Value) -> Value:
    return ops.select(x < 0.0, math.nan, ops.select(is_finite_nonzero(x), float64.sqrt(ops, x), x))


VARIANTS = [
    *of_two_arguments("hypot", hypot),
    *(correctly_rounded("sqrt", fmt, "ieee64", rounded(sqrt_in_float64)) for fmt in SIXTEEN_BIT),
    *_ladder("sqrt"),
    *_ladder("rsqrt"),
    Variant.of("sqrt", F32, "hardware", lambda ops, x: ops.instruction("sqrt_rounded", x), *CORRECTLY_ROUNDED),
    correctly_rounded("rsqrt", F32, "ieee64", rsqrt_in_float64),
    correctly_rounded("cbrt", F32, "ieee64", cbrt_in_float64),
    correctly_rounded("rcbrt", F32, "ieee64", rcbrt_in_float64),
]
