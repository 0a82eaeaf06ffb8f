"""log, log2, log10 and log1p."""

import math

from mpmath import mp, mpf

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.conversions import (
    finite_to_float64,
    keep_tiny,
    magnitude,
)
from mathlib.algorithms.primitives.machine import (
    LN2,
    LOG2_E,
    NEAR_ONE,
    Machine,
    log_of_special,
    split_near_one,
)
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.through_float32 import (
    Formula,
    on_hardware,
    series_over_x,
    sixteen_bit_variants,
    with_series,
)
from mathlib.algorithms.variant import Variant, correctly_rounded
from mathlib.core.formats import BF16, F16, F32, F64, I32
from mathlib.core.request import Request
from mathlib.ir import Ops, Value

# 16-bit formats, in float32.

_LOG1P_NEAR_ZERO = series_over_x("log1p", mp.log1p)


def log2_16_bit(m: Machine, bits: int, x: Value) -> Value:
    return m.log2_of_any(x) if m.fmt == BF16 else m.log2(x)


def log_16_bit(m: Machine, bits: int, x: Value) -> Value:
    return log2_16_bit(m, bits, x) * LN2


def log1p_16_bit(m: Machine, bits: int, x: Value) -> Value:
    return with_series(m, _LOG1P_NEAR_ZERO[bits], x, x, m.log2(m.increment(x)) * LN2)


def _pinned_at_one(logarithm: Formula) -> Formula:
    """PTX bounds the absolute error of lg2.approx near 1, so it does not promise that log 1 is +0."""
    return lambda m, bits, x: m.ops.select(x.eq(1.0), 0.0, logarithm(m, bits, x))


# float32, in float32: log(1 + f) = f + f^2 P(f) and log2(1 + f) = f / ln 2 + f^2 P(f).


def _beyond_linear(f: mpf) -> mpf:
    return (mp.log1p(f) - f) / f**2


def _share(f: mpf) -> mpf:
    return abs(f * f / mp.log1p(f))


_LOG = Polynomial("log", _beyond_linear, NEAR_ONE, 26, weight=_share)
_LOG2 = Polynomial("log2", lambda f: _beyond_linear(f) / mp.ln2, NEAR_ONE, 26, weight=lambda f: _share(f) * mp.ln2)
_LOG1P = Polynomial("log1p", _beyond_linear, (-0.25, 0.5), 26, weight=_share)

_LOG2_E_HIGH = float.fromhex("0x1.715476p+0")


def _split(ops: Ops, x: Value) -> tuple[Value, Value]:
    is_subnormal = magnitude(x) < 1 << 23
    exponent, fraction = split_near_one(ops.select(is_subnormal, x.bits.to(F32), x))
    return ops.select(is_subnormal, exponent - 149, exponent).to(F32), fraction


def _log1p_of_special(ops: Ops, x: Value, ordinary: Value) -> Value:
    """`ordinary` for a finite x > -1 that is not tiny; else what log1p gives."""
    special = ops.select(x.eq(-1.0), -math.inf, ops.select(x > 0.0, x, math.nan))
    return keep_tiny(x, ops.select((x > -1.0) & (x < math.inf), ordinary, special))


def log_polynomial(ops: Ops, x: Value) -> Value:
    exponent, f = _split(ops, x)
    return log_of_special(ops, x, ops.fma(exponent, LN2, ops.fma(f * f, _LOG(f), f)))


def log2_polynomial(ops: Ops, x: Value) -> Value:
    exponent, f = _split(ops, x)
    tail = f * ops.fma(_LOG2(f), f, LOG2_E - _LOG2_E_HIGH)
    return log_of_special(ops, x, exponent + ops.fma(f, _LOG2_E_HIGH, tail))


def log1p_polynomial(ops: Ops, x: Value) -> Value:
    """1 + x = 2^k (1 + f) with f from -1/4 to 1/2, for which x / 2^k + (1 / 2^k - 1) is exact."""
    field = (Machine(ops, F32).increment(x).bits - ops.const(0.75, F32).bits) & 0xFF800000
    offset = ops.fma((ops.const(4.0, F32).bits - field).bitcast(F32), 0.25, -1.0)
    f = (x.bits - field).bitcast(F32) + offset
    y = ops.fma((field.bitcast(I32) >> 23).to(F32), LN2, ops.fma(f * f, _LOG1P(f), f))
    return _log1p_of_special(ops, x, y)


# float32, in float64.

_LOG10_2 = 0.3010299956639812


def log_in_float64(ops: Ops, x: Value) -> Value:
    return log_of_special(ops, x, (float64.log2(ops, finite_to_float64(x)) * LN2).to(F32))


def log2_in_float64(ops: Ops, x: Value) -> Value:
    return log_of_special(ops, x, float64.log2(ops, finite_to_float64(x)).to(F32))


def log10_in_float64(ops: Ops, x: Value) -> Value:
    return log_of_special(ops, x, (float64.log2(ops, finite_to_float64(x)) * _LOG10_2).to(F32))


def log1p_in_float64(ops: Ops, x: Value) -> Value:
    """1 + x is exact in float64 unless x is tiny, or so large that it does not matter."""
    return _log1p_of_special(ops, x, (float64.log2(ops, x.to(F64) + 1.0) * LN2).to(F32))


VARIANTS = [
    *sixteen_bit_variants("log", log_16_bit),
    *sixteen_bit_variants("log2", log2_16_bit),
    *sixteen_bit_variants("log1p", log1p_16_bit, fine_on_h100=(F16,)),
    *on_hardware("log", _pinned_at_one(log_16_bit), "hardware-pinned", only_on=("cuda",)),
    *on_hardware("log2", _pinned_at_one(log2_16_bit), "hardware-pinned", only_on=("cuda",)),
    Variant("log", F32, "polynomial", log_polynomial, (Request(max_ulp=0.917),)),
    Variant("log2", F32, "polynomial", log2_polynomial, (Request(max_ulp=0.955),)),
    Variant("log1p", F32, "polynomial", log1p_polynomial, (Request(max_ulp=1.269),)),
    correctly_rounded("log", F32, log_in_float64),
    correctly_rounded("log2", F32, log2_in_float64),
    correctly_rounded("log10", F32, log10_in_float64),
    correctly_rounded("log1p", F32, log1p_in_float64),
]
