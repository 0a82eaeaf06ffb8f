"""Square and cube roots, their reciprocals, and hypot."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from mathlib.algorithms.primitives import float64, pairs
from mathlib.algorithms.primitives.conversions import (
    finite_to_float64,
    is_finite_nonzero,
    is_positive_finite,
    magnitude,
    with_sign,
)
from mathlib.algorithms.primitives.ladder import FULL, NORMAL, Float32Machine, good_to, in_ieee, on_instructions, within
from mathlib.algorithms.primitives.through_float64 import of_two_arguments, rounded, square_root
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


def _rescaled(name: str, m: Float32Machine, x: Value, of_normal: Callable[[Value], Value]) -> Value:
    """A root of any x, from one that takes no subnormal."""
    is_tiny, normal, shift = m.normalized(x)
    factor = 2.0 ** (shift // 2 if name == "rsqrt" else -shift // 2)
    return of_normal(normal) * m.ops.select(is_tiny, m.ops.const(factor, F32), 1.0)


def root_instruction(name: str, m: Float32Machine, x: Value) -> Value:
    return m.ops.instruction(name, x)


def root_of_any(name: str, m: Float32Machine, x: Value) -> Value:
    if m.ops.has(f"{name}_subnormal"):
        return m.ops.instruction(f"{name}_subnormal", x)
    return _rescaled(name, m, x, partial(m.ops.instruction, name))


def root_by_newton(name: str, m: Float32Machine, x: Value) -> Value:
    """For a finite, normal x > 0. Halving the bits gives 1 / sqrt x within 4%, and each step doubles the good bits."""
    ops, y = m.ops, (0x5F376000 - (x.bits >> 1)).bitcast(F32)
    for _ in range(2):
        y = ops.fma(y * 0.5, ops.fma(-(x * y), y, 1.0), y)
    return x * y if name == "sqrt" else y


def root_rounded(name: str, m: Float32Machine, x: Value) -> Value:
    """The last step starts from an exact residual. It is taken on x scaled into [1, 4), so that none underflows."""
    ops = m.ops

    def of_normal(normal: Value) -> Value:
        twice = (normal.bitcast(I32) - ops.const(1.0, F32).bitcast(I32)) & -(1 << 24)
        scaled = (normal.bitcast(I32) - twice).bitcast(F32)
        y = root_by_newton("rsqrt", m, scaled)
        y = ops.fma(y * 0.5, ops.fma(-(scaled * y), y, 1.0), y)
        root = scaled * y
        if name == "sqrt":
            return (ops.fma(ops.fma(-root, root, scaled), y * 0.5, root).bitcast(I32) + (twice >> 1)).bitcast(F32)
        error = ops.fma(-ops.fma(scaled, y, -root), y, ops.fma(-root, y, 1.0))
        return (ops.fma(y * error, ops.fma(error, 0.375, 0.5), y).bitcast(I32) - (twice >> 1)).bitcast(F32)

    return _root_of_special(name, x, _rescaled(name, m, x, of_normal))


def _ladder(name: str) -> Iterator[Variant]:
    # A flushed argument costs sqrt no more than sqrt(2^-126).
    excused = [good_to(22, (0, math.inf), atol=2**-62)] if name == "sqrt" else []
    normal = [within(3, NORMAL), *excused]
    yield on_instructions(name, "hardware-normal", partial(root_instruction, name), FULL, *normal)
    yield on_instructions(name, "hardware", partial(root_of_any, name), FULL, within(3))
    finite = good_to(17, (F32.min_normal, F32.max), atol=0)
    yield in_ieee(name, "newton-17-normal", partial(root_by_newton, name), 17, finite)
    yield pairs.correctly_rounded_in_pairs(name, lambda ops, x: root_rounded(name, Float32Machine(ops, FULL), x))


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
    length = square_root(ops, ops.fma(x, x, y * y))
    return ops.select(abs(x).eq(math.inf) | abs(y).eq(math.inf), math.inf, length)


def sqrt_in_float64(ops: Ops, x: Value) -> Value:
    return ops.select(x < 0.0, math.nan, ops.select(is_finite_nonzero(x), square_root(ops, x), x))


VARIANTS = [
    *of_two_arguments("hypot", hypot),
    *(correctly_rounded("sqrt", fmt, rounded(sqrt_in_float64)) for fmt in SIXTEEN_BIT),
    *_ladder("sqrt"),
    *_ladder("rsqrt"),
    Variant("sqrt", F32, "hardware-rounded", lambda ops, x: ops.instruction("sqrt_rounded", x), CORRECTLY_ROUNDED),
    correctly_rounded("rsqrt", F32, rsqrt_in_float64),
    correctly_rounded("cbrt", F32, cbrt_in_float64),
    correctly_rounded("rcbrt", F32, rcbrt_in_float64),
]
