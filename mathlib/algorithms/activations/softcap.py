"""softcap(s, cap) = cap tanh(s / cap).

A plain call is within 16 ULP by the vendors' documents. For a request, `dispatch.requests.softcap` puts one of the
other recipes around each proven implementation of tanh, and derives the bound. None has a sum that could be fused.
The cap is usually the same for every element, and then a compiler takes all that depends only on it out of the loop.
"""

from collections.abc import Callable

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.context import Context
from mathlib.algorithms.primitives.conversions import at_least, at_most, from_float64, to_float64, with_sign
from mathlib.algorithms.primitives.roots import reciprocal
from mathlib.algorithms.variant import Plain
from mathlib.catalog.claim import Claim
from mathlib.core.formats import F32, F64
from mathlib.ir import Ops, Value

Tanh = Callable[[Value], Value]


def _is_small(s: Value, size: Value) -> Value:
    """Whether the cap changes s by less than a rounding. That takes in 0 / 0, underflow and an infinite cap."""
    return abs(s) <= size * 2.0 ** -(s.format.precision // 2 + 1)


def _unless_small(s: Value, size: Value, capped: Value) -> Value:
    return s.ops.select(_is_small(s, size), s, capped)


def plain(ops: Ops, s: Value, cap: Value) -> Value:
    """A small s goes through the product too, so that a kernel that flushes it in the test also flushes the result."""
    size = abs(cap)
    is_small = _is_small(s, size)
    return ops.select(is_small, s, size) * ops.select(is_small, 1.0, ops.call("tanh", s / size))


def with_ordinary_cap(c: Context, tanh: Tanh, s: Value, cap: Value) -> Value:
    """For a positive cap whose reciprocal is normal."""
    return c.mul(tanh(c.mul(s, reciprocal(c, cap))), cap)


def with_any_cap(c: Context, tanh: Tanh, s: Value, cap: Value) -> Value:
    """An eighth of any float has a normal reciprocal. Below 2^-122 the cap only limits the result."""
    size = c.abs(cap)
    inverse = reciprocal(c, c.maximum(size * 0.125, 2.0**-125))
    return _unless_small(s, size, c.mul(tanh(c.mul(c.mul(s, inverse), 0.125)), size))


def with_rounded_quotient(c: Context, tanh: Tanh, s: Value, cap: Value) -> Value:
    """As `with_any_cap`, but the quotient is formed in float64, and so has only one rounding that counts."""
    size = c.abs(cap)
    inverse = float64.reciprocal(c.ops, at_least(size, 2.0**-125).to(F64))
    return _unless_small(s, size, c.mul(tanh((s.to(F64) * inverse).to(F32)), size))


def through_float64(c: Context, tanh: Tanh, s: Value, cap: Value) -> Value:
    """For arguments of at most 32 bits, which nothing here can overflow or underflow. tanh(32) is 1 to 90 bits."""
    fmt = min(s.format, cap.format, key=lambda each: each.bits)
    s, size = to_float64(c.ops, s), abs(to_float64(c.ops, cap))
    ratio = float64.quotient(c.ops, at_most(abs(s), size * 32.0), at_least(size, 2.0**-200))
    return from_float64(c.ops, _unless_small(s, size, with_sign(size * tanh(ratio), s)), fmt)


def in_float64(c: Context, tanh: Tanh, s: Value, cap: Value) -> Value:
    return _unless_small(s, abs(cap), abs(cap) * tanh(c.ops.call("div_rn", s, abs(cap))))


_BASIS = "the documented 5 ULP of tanh and 2.5 of a division, each doubled, and one rounding"
PLAIN = [Plain("softcap", (F32, F64), plain, (Claim(16, "ulp", _BASIS),))]
