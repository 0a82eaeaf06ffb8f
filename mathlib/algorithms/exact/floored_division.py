"""floor_divide and mod: Python's // and %, with NumPy's results where Python would raise.

Each float result is the exact one, rounded once. 16-bit floats are promoted: rounding again changes neither.
"""

import math

from mathlib.algorithms.primitives.rounding import fenced, sign_set
from mathlib.algorithms.variant import Plain
from mathlib.core.formats import F32, F64, I32, I64, U32, U64
from mathlib.ir import Ops, Value


def floor_divide(ops: Ops, x: Value, y: Value) -> Value:
    """The floor of the rounded quotient q is right unless q is whole and was rounded up.

    Then the true floor is q - 1 if that is a float. If floats are further apart, the true floor rounds to q unless it
    is the midpoint below q, which it is when the exact quotient is less than 1 above that.
    """
    q = ops.call("div_rn", x, y)
    rest = ops.select(q.eq(0.0), x, ops.fma(-q, y, x))  # exact where q is whole
    is_rounded_up = ops.select(y < 0.0, rest, -rest) > 0.0
    next_below = ops.select(sign_set(q), q.bits + 1, q.bits - 1).bitcast(q.dtype)
    step = ops.select(abs(q) > 2.0**q.format.precision, (q - next_below) * 0.5, 1.0)
    is_within_step = ops.fma(step, abs(y), -abs(rest)) < abs(y)
    floor = ops.call("floor", q)
    result = ops.select(floor.eq(q) & is_rounded_up & (step.eq(1.0) | is_within_step), q - step, floor)
    return ops.select(abs(x).eq(math.inf) & y.ne(0.0), math.nan, result)


def mod(ops: Ops, x: Value, y: Value) -> Value:
    rest = ops.call("fmod", x, y)
    moved = ops.select((rest < 0.0) ^ (y < 0.0), fenced(rest) + fenced(y), rest)
    return ops.select(rest.eq(0.0), ops.call("copysign", rest, y), moved)


def _unsigned(ops: Ops, x: Value, y: Value) -> tuple[Value, Value]:
    """A divisor of 0 could trap, so 1 stands in for it."""
    divisor = ops.select(y.eq(0), 1, y)
    quotient = ops.binary("quotient", x, divisor)
    return ops.select(y.eq(0), 0, quotient), x - quotient * divisor


def _signed(ops: Ops, x: Value, y: Value) -> tuple[Value, Value]:
    """1 stands in for -1 too, whose quotient may overflow. That wraps, as in NumPy."""
    divisor = ops.select(y.eq(0) | y.eq(-1), 1, y)
    quotient = ops.binary("quotient", x, divisor)
    rest = x - quotient * divisor
    is_above = rest.ne(0) & ((rest ^ y) < 0)
    floor = ops.select(y.eq(-1), -x, quotient - is_above.to(x.dtype))
    return ops.select(y.eq(0), 0, floor), ops.select(is_above, rest + y, rest)


PLAIN = [
    Plain("floor_divide", (F32, F64), floor_divide),
    Plain("floor_divide", (I32, I64), lambda ops, x, y: _signed(ops, x, y)[0]),
    Plain("floor_divide", (U32, U64), lambda ops, x, y: _unsigned(ops, x, y)[0]),
    Plain("mod", (F32, F64), mod),
    Plain("mod", (I32, I64), lambda ops, x, y: _signed(ops, x, y)[1]),
    Plain("mod", (U32, U64), lambda ops, x, y: _unsigned(ops, x, y)[1]),
]
