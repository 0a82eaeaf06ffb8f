"""sinpi and cospi for float32 and 16 bits, computed in float64: correctly rounded."""

import math

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.rounding import sign_set
from mathlib.algorithms.primitives.through_float64 import in_every_format
from mathlib.ir import Ops, Value


def _reduced(ops: Ops, x: Value) -> tuple[Value, Value]:
    """|x| minus the nearest whole number, exactly, and whether that number is odd. Every large float32 is even."""
    size = ops.select((abs(x) > 2.0**30) & (abs(x) < math.inf), 0.0, abs(x))
    whole, is_odd = float64.nearest_whole(size)
    return size - whole, is_odd


def sinpi(ops: Ops, x: Value) -> Value:
    """A zero has the sign of x."""
    rest, is_odd = _reduced(ops, x)
    size = float64.sinpi(rest)
    return ops.select(rest.eq(0.0), x * 0.0, ops.select(is_odd ^ sign_set(x), -size, size))


def cospi(ops: Ops, x: Value) -> Value:
    """A zero is +0."""
    rest, is_odd = _reduced(ops, x)
    size = float64.sinpi(0.5 - abs(rest))
    return ops.select(is_odd & size.ne(0.0), -size, size)


VARIANTS = [*in_every_format("sinpi", sinpi), *in_every_format("cospi", cospi)]
