"""exp, exp2, exp10 and expm1."""

import math

from mpmath import mp

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.conversions import (
    keep_tiny,
    positive_to_float32,
)
from mathlib.algorithms.primitives.machine import (
    LN2,
    LOG2_E,
    SHIFTER,
    Machine,
)
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.through_float32 import (
    H100,
    series_over_x,
    sixteen_bit_variants,
    with_series,
)
from mathlib.algorithms.variant import Variant, correctly_rounded
from mathlib.core.formats import BF16, F16, F32
from mathlib.core.request import Request
from mathlib.ir import Ops, Value

# 16-bit formats, in float32.

_EXPM1_NEAR_ZERO = series_over_x("expm1", mp.expm1)


def _power(m: Machine, x: Value, scale: float) -> Value:
    """A subnormal bfloat16 is out of reach of `exp2`, but its square root is not."""
    return m.square(m.exp2(x, scale / 2)) if m.fmt == BF16 else m.exp2(x, scale)


def exp_16_bit(m: Machine, bits: int, x: Value) -> Value:
    return _power(m, x, LOG2_E)


def exp2_16_bit(m: Machine, bits: int, x: Value) -> Value:
    return _power(m, x, 1.0)


def expm1_16_bit(m: Machine, bits: int, x: Value) -> Value:
    return with_series(m, _EXPM1_NEAR_ZERO[bits], x, x, m.decrement(m.exp2(x, LOG2_E)))


# float32, in float32. The roundings take most of the error.

_EXP = Polynomial("exp", mp.exp, (-0.3466, 0.3466), 27, constant=1)
_EXP2 = Polynomial("exp2", lambda r: 2**r, (-0.5, 0.5), 26, constant=1)
# expm1(r) = r + r^2 P(r)
_EXPM1 = Polynomial("expm1", lambda r: (mp.expm1(r) - r) / r**2, (-0.41, 0.41), 26, weight=abs, limit=0.41)

_LN2_HIGH = float.fromhex("0x1.62e4p-1")  # short enough for an exact product
_EXP_OVERFLOWS = float.fromhex("0x1.62e43p+6")


def _scaled(ops: Ops, y: Value, shifted: Value) -> Value:
    """y 2^k, for y near 1 and the k in the low bits of `shifted`. The bits of a subnormal are 2^149 times its value."""
    bits = y.bits + (shifted.bits << 23)
    count = (bits + (149 << 23)).bitcast(F32)
    is_subnormal = (shifted < SHIFTER - 100) & (count < 2.0**23)
    return ops.select(is_subnormal, (count + 2.0**23).bits - ops.const(2.0**23, F32).bits, bits).bitcast(F32)


def _unless_overflow(ops: Ops, x: Value, least_overflowing: float, y: Value) -> Value:
    return ops.select(x < least_overflowing, y, ops.select(x.eq(x), math.inf, x))


def _less_ln2_times(ops: Ops, x: Value, shifted: Value) -> Value:
    whole = shifted - SHIFTER
    return ops.fma(whole, _LN2_HIGH - LN2, ops.fma(whole, -_LN2_HIGH, x))


def exp_polynomial(ops: Ops, x: Value) -> Value:
    bounded = ops.select(x > -105.0, x, -105.0)
    shifted = ops.fma(bounded, LOG2_E, SHIFTER)
    power = _EXP(_less_ln2_times(ops, bounded, shifted))
    return _unless_overflow(ops, x, _EXP_OVERFLOWS, _scaled(ops, power, shifted))


def exp2_polynomial(ops: Ops, x: Value) -> Value:
    """Halved and doubled, since a compiler would turn fma(x, 1, c) into a sum."""
    half = ops.select(x > -151.0, x, -151.0) * 0.5
    shifted = ops.fma(half, 2.0, SHIFTER)
    return _unless_overflow(ops, x, 128.0, _scaled(ops, _EXP2(ops.fma(half, 2.0, SHIFTER - shifted)), shifted))


def expm1_polynomial(ops: Ops, x: Value) -> Value:
    """2^k expm1 r + (2^k - 1), halved so that 2^k cannot overflow. k stays 0 until the sum has little to cancel."""
    bounded = ops.select(x > -20.0, x, -20.0)
    shifted = ops.select(abs(x) < _EXPM1.limit, SHIFTER, ops.fma(bounded, LOG2_E, SHIFTER))
    r = _less_ln2_times(ops, bounded, shifted)
    half_power = ((shifted.bits << 23) + ops.const(0.5, F32).bits).bitcast(F32)
    half = ops.fma(ops.fma(r * r, _EXPM1(r), r), half_power, half_power - 0.5)
    return keep_tiny(x, _unless_overflow(ops, x, _EXP_OVERFLOWS, half * 2.0))


def exp2_hardware(ops: Ops, x: Value) -> Value:
    return ops.instruction("exp2_subnormal", x)


# float32, in float64.


def exp_in_float64(ops: Ops, x: Value) -> Value:
    return positive_to_float32(ops, float64.power(ops, float64.clamped(ops, x, -105.0, 89.0), *float64.LOG2_E))


def exp2_in_float64(ops: Ops, x: Value) -> Value:
    """Halved and doubled, since a compiler would turn fma(x, 1, c) into a sum."""
    return positive_to_float32(ops, float64.power(ops, float64.clamped(ops, x, -151.0, 129.0) * 0.5, 2.0))


def exp10_in_float64(ops: Ops, x: Value) -> Value:
    return positive_to_float32(ops, float64.power(ops, float64.clamped(ops, x, -46.0, 39.0), *float64.LOG2_10))


def expm1_in_float64(ops: Ops, x: Value) -> Value:
    return keep_tiny(x, float64.power_minus_one(ops, float64.clamped(ops, x, -20.0, 89.0), *float64.LOG2_E).to(F32))


VARIANTS = [
    *sixteen_bit_variants("exp", exp_16_bit),
    *sixteen_bit_variants("exp2", exp2_16_bit),
    *sixteen_bit_variants("expm1", expm1_16_bit, fine_on_h100=(F16,)),
    Variant("exp2", F32, "hardware", exp2_hardware, (Request(max_ulp=2.384),), only_on=H100),
    Variant("exp", F32, "polynomial", exp_polynomial, (Request(max_ulp=0.88),)),
    Variant("exp2", F32, "polynomial", exp2_polynomial, (Request(max_ulp=0.868),)),
    Variant("expm1", F32, "polynomial", expm1_polynomial, (Request(max_ulp=1.445),)),
    correctly_rounded("exp", F32, exp_in_float64),
    correctly_rounded("exp2", F32, exp2_in_float64),
    correctly_rounded("exp10", F32, exp10_in_float64),
    correctly_rounded("expm1", F32, expm1_in_float64),
]
