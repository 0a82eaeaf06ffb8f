"""Logarithms. With x = 2^k (1 + f) and 1 + f between sqrt(1/2) and sqrt(2), log2 x = k + f P(f)."""

import math
from collections.abc import Callable

from mpmath import mp

from mathlib.algorithms.primitives.context import Context
from mathlib.algorithms.primitives.conversions import is_positive_finite, magnitude, with_sign
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.subnormal import LEAST_NORMAL
from mathlib.core.formats import F32, I32, Format, integer
from mathlib.ir import Value
from mathlib.ir.ops import constant_bits

NEAR_ONE = (-0.2929, 0.4143)
"""The interval of f."""


def log2_series(name: str, bits: int, fmt: Format = F32) -> Polynomial:
    """The P with log2(1 + f) = f P(f)."""
    return Polynomial(name, lambda f: mp.log1p(f) / f / mp.ln2, NEAR_ONE, bits, fmt)


_LOG2 = {bits: log2_series(f"log2, {bits} bits", bits) for bits in (12, 19, 23)}


def split_near_one(x: Value) -> tuple[Value, Value]:
    """k, as an integer of x's width, and f. For a normal x > 0."""
    fmt = x.format
    bits, place = x.bitcast(integer(fmt.bits, signed=True)), fmt.precision - 1
    exponent = (bits - constant_bits(math.sqrt(0.5), fmt)) >> place
    return exponent, (bits - (exponent << place)).bitcast(fmt) - 1.0


def log_of_special(x: Value, ordinary: Value) -> Value:
    """`ordinary` for a finite x > 0, subnormal or not; else what any logarithm gives."""
    ops = x.ops
    special = ops.select(magnitude(x).eq(0), -math.inf, ops.select(x.bits.eq(x.format.infinity_bits), x, math.nan))
    return ops.select(is_positive_finite(x), ordinary, special)


def log2_by_series(x: Value, series: Callable[[Value], Value]) -> Value:
    """For a finite, normal x > 0. Unlike NVIDIA's instruction, it keeps its relative accuracy near 1."""
    exponent, f = split_near_one(x)
    return x.ops.fma(series(f), f, exponent.to(I32).to(x.dtype))


def log2_of_ordinary(c: Context, x: Value) -> Value:
    """The same in float32, with the shortest series that has the bits."""
    return log2_by_series(x, _LOG2[min((bits for bits in _LOG2 if bits >= c.bits), default=max(_LOG2))])


def log2(c: Context, x: Value) -> Value:
    """For any float32 but a subnormal."""
    return c.ops.instruction("log2", x) if c.uses("log2") else log_of_special(x, log2_of_ordinary(c, x))


def log2_of_any(c: Context, x: Value) -> Value:
    """The bits of a subnormal float32, read as an integer, are 2^149 times its value."""
    ops = c.ops
    if c.uses("log2_subnormal"):
        return ops.instruction("log2_subnormal", x)
    is_subnormal = magnitude(x) < LEAST_NORMAL
    scaled = ops.select(is_subnormal, with_sign(magnitude(x).to(F32), x), x)
    return ops.fma(ops.select(is_subnormal, ops.const(0.5, F32), 0.0), -298.0, log2(c, scaled))


def split_any(x: Value) -> tuple[Value, Value]:
    """`split_near_one` for a float32 x > 0 that may be subnormal, with k as a float32."""
    ops, is_subnormal = x.ops, magnitude(x) < LEAST_NORMAL
    exponent, f = split_near_one(ops.select(is_subnormal, x.bits.to(F32), x))
    return ops.select(is_subnormal, exponent - 149, exponent).to(F32), f
