"""The natural logarithm of a sum of two floats, subnormal or not."""

import math

from mpmath import mp

from mathlib.algorithms.activations.arithmetic import polynomial
from mathlib.algorithms.primitives.logarithm import split_near_one
from mathlib.algorithms.primitives.sums import in_floats
from mathlib.core.formats import I32
from mathlib.ir import Value
from mathlib.ir.ops import constant_bits

_BEYOND_LINEAR = polynomial(
    "(log1p(f) - f) / f^2",
    lambda f: (mp.log1p(f) - f) / f**2,
    (math.sqrt(0.5) - 1.0001, math.sqrt(2) - 0.9999),
    lambda f: f * f / abs(mp.log1p(f)),
    constant=-0.5,
    spare_bits=1.25,
)


def log_of_normal(x: Value, low: Value | None = None, twos: Value | None = None) -> Value:
    """log((x + low) 2^twos) within about 1 ULP, for a positive, normal x and `low` as small as its rounding error.

    With x = 2^k (1 + f) and 1 + f between sqrt(1/2) and sqrt(2), that is k log(2) + f + f^2 P(f) + low / x.
    """
    ops, fmt = x.ops, x.format
    exponent, f = split_near_one(x)
    k = exponent.to(I32).to(fmt)
    k = k if twos is None else k + twos
    high, rest = in_floats(lambda: mp.ln2, bits=fmt.precision)
    small = k * rest
    if low is not None:
        # 2 / 2^k has valid bits for every k, which 1 / 2^k has not. At the greatest k it is 0, and `low` is negligible.
        share = low * (constant_bits(2.0, fmt) - (exponent << (fmt.precision - 1))).bitcast(fmt)
        small = ops.fma(share, ops.fma(ops.fma(f, 0.5, -0.5), f, 0.5), small)
    return ops.fma(k, high, f + ops.fma(f * f, _BEYOND_LINEAR(f), small))


def log_of_positive(x: Value, low: Value | None = None) -> Value:
    """The same for a finite x > 0. If it is subnormal, `low` must be 0."""
    ops, fmt = x.ops, x.format
    is_subnormal = x < fmt.min_normal
    twos = ops.select(is_subnormal, ops.const(-fmt.precision, fmt), 0.0)
    return log_of_normal(ops.select(is_subnormal, x * 2.0**fmt.precision, x), low, twos)


def with_special_values(x: Value, logarithm: Value) -> Value:
    """`logarithm` for a finite x > 0; else what log(x) gives."""
    ops = x.ops
    special = ops.select(x.eq(0.0), -math.inf, ops.select(x > 0.0, x, math.nan))
    return ops.select((x > 0.0) & (x < math.inf), logarithm, special)
