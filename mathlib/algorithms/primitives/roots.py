"""Reciprocals and square roots: an instruction, or a guess from the bits that Newton's method refines."""

import math
from collections.abc import Sequence

from mathlib.algorithms.primitives.context import Context
from mathlib.core.formats import F32, F64
from mathlib.ir import Value

INVERSE_GUESS = {F32: 0x7EF311C7, F64: 0x7FDE6238 << 32}
"""This minus the bits of x is 1 / x to 4.3 bits."""
INVERSE_ROOT_GUESS = {F32: 0x5F376000, F64: 0x5FE6EC00 << 32}
"""This minus half the bits of x is 1 / sqrt(x) to 4.8 bits."""


def refine_inverse(x: Value, inverse: Value, *orders: int) -> Value:
    """A better 1 / x. A step of order 2 doubles the correct bits, and one of order 3 triples them."""
    ops = x.ops
    for order in orders:
        error = ops.fma(-x, inverse, 1.0)
        inverse = ops.fma(inverse, error if order == 2 else ops.fma(error, error, error), inverse)
    return inverse


def reciprocal(c: Context, x: Value, orders: Sequence[int] = (3, 2), one_to_two: bool = False) -> Value:
    """For a normal x below 2^125. The default steps reach 25 bits. From 1 to 2, a line can give the guess."""
    if c.uses("reciprocal"):
        return c.ops.instruction("reciprocal", x)
    guess = c.ops.fma(x, -8 / 17, 24 / 17) if one_to_two else (INVERSE_GUESS[x.format] - x.bits).bitcast(x.dtype)
    return refine_inverse(x, guess, *orders)


def _inverse_root_guess(c: Context, x: Value) -> tuple[Value, int]:
    """With the number of Newton steps that it needs."""
    guess = (INVERSE_ROOT_GUESS[x.format] - (x.bits >> 1)).bitcast(x.dtype)
    return guess, math.ceil(math.log2((c.bits - 0.6) / 4.27))


def rsqrt(c: Context, x: Value) -> Value:
    """For a finite, normal x > 0."""
    if c.uses("rsqrt"):
        return c.ops.instruction("rsqrt", x)
    y, steps = _inverse_root_guess(c, x)
    for _ in range(steps):
        y = c.ops.fma(y * 0.5, c.ops.fma(-(x * y), y, 1.0), y)
    return y


def refine_root(x: Value, root: Value, half_inverse: Value) -> Value:
    """A last step for sqrt x, from its exact residual and about 1 / (2 sqrt x)."""
    return x.ops.fma(x.ops.fma(-root, root, x), half_inverse, root)


def sqrt(c: Context, x: Value) -> Value:
    """For zero or a finite, normal x > 0. Beyond 18 bits, the root and its inverse are refined side by side."""
    if c.uses("sqrt"):
        return c.ops.instruction("sqrt", x)
    if c.bits <= 18:
        return x * rsqrt(c, x)
    ops, (inverse, steps) = c.ops, _inverse_root_guess(c, x)
    root, half_inverse = x * inverse, inverse * 0.5
    for _ in range(steps - 1):
        error = ops.fma(-root, half_inverse, 0.5)
        root, half_inverse = ops.fma(root, error, root), ops.fma(half_inverse, error, half_inverse)
    return refine_root(x, root, half_inverse)
