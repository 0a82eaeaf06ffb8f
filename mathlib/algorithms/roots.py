"""Square and cube roots, their reciprocals, and division."""

import math

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.conversions import (
    finite_to_float64,
    is_finite_nonzero,
    is_positive_finite,
    magnitude,
    with_sign,
)
from mathlib.algorithms.primitives.through_float32 import (
    H100,
)
from mathlib.algorithms.variant import CORRECTLY_ROUNDED, Plain, Variant, correctly_rounded
from mathlib.core.formats import F32, F64
from mathlib.core.request import Request
from mathlib.ir import Ops, Value


def _swap_zero_and_infinity(x: Value) -> Value:
    return (x.bits ^ F32.infinity_bits).bitcast(F32)


def sqrt_hardware(ops: Ops, x: Value) -> Value:
    return ops.instruction("sqrt_rounded", x)


def rsqrt_hardware(ops: Ops, x: Value) -> Value:
    return ops.instruction("rsqrt_subnormal", x)


def rsqrt_in_float64(ops: Ops, x: Value) -> Value:
    ordinary = float64.inverse_sqrt(ops, finite_to_float64(x)).to(F32)
    special = ops.select(magnitude(x).eq(0) | x.bits.eq(F32.infinity_bits), _swap_zero_and_infinity(x), math.nan)
    return ops.select(is_positive_finite(x), ordinary, special)


def cbrt_in_float64(ops: Ops, x: Value) -> Value:
    ordinary = with_sign(float64.cbrt(ops, finite_to_float64(x)).to(F32), x)
    return ops.select(is_finite_nonzero(x), ordinary, x)


def rcbrt_in_float64(ops: Ops, x: Value) -> Value:
    ordinary = with_sign(float64.inverse_cbrt(ops, finite_to_float64(x), steps=3).to(F32), x)
    return ops.select(is_finite_nonzero(x), ordinary, ops.select(x.eq(x), _swap_zero_and_infinity(x), x))


PLAIN = [Plain("fdiv", (F32, F64), lambda ops, x, y: x / y)]

VARIANTS = [
    Variant("sqrt", F32, "hardware", sqrt_hardware, CORRECTLY_ROUNDED, only_on=H100),
    Variant("rsqrt", F32, "hardware", rsqrt_hardware, (Request(max_ulp=1.515),), only_on=H100),
    correctly_rounded("rsqrt", F32, rsqrt_in_float64),
    correctly_rounded("cbrt", F32, cbrt_in_float64),
    correctly_rounded("rcbrt", F32, rcbrt_in_float64),
]
