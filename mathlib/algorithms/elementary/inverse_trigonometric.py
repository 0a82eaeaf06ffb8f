"""asin, acos, atan and atan2 for float32 and 16 bits, computed in float64: correctly rounded, or atan2 nearly so."""

import math

from mpmath import mp

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.conversions import at_most, with_sign
from mathlib.algorithms.primitives.polynomial import odd
from mathlib.algorithms.primitives.rounding import sign_set
from mathlib.algorithms.primitives.through_float64 import in_every_format, of_two_arguments
from mathlib.core.formats import F64
from mathlib.ir import Ops, Value

_ASIN = odd("asin, float64", mp.asin, 0.5, 52, F64)
_ATAN = odd("atan, float64", mp.atan, 1.0, 52, F64)


def _asin_parts(ops: Ops, x: Value) -> tuple[Value, Value]:
    """Whether |x| > 1/2, and then asin(sqrt((1 - |x|) / 2)), which is half of acos |x|; or else asin |x|."""
    is_far = abs(x) > 0.5
    square = ops.select(is_far, ops.fma(abs(x), -0.5, 0.5), x * x)
    angle = ops.select(is_far, float64.sqrt(ops, square), abs(x)) * _ASIN(square)
    return is_far, ops.select(abs(x) <= 1.0, abs(angle), math.nan)


def asin(ops: Ops, x: Value) -> Value:
    is_far, angle = _asin_parts(ops, x)
    return with_sign(abs(ops.select(is_far, ops.fma(angle, -2.0, math.pi / 2), angle)), x)


def acos(ops: Ops, x: Value) -> Value:
    is_far, angle = _asin_parts(ops, x)
    far = ops.select(x < 0.0, ops.fma(angle, -2.0, math.pi), angle * 2.0)
    return ops.select(is_far, far, math.pi / 2 - with_sign(angle, x))


def _first_quadrant(ops: Ops, rise: Value, run: Value) -> Value:
    """The angle for finite sides that are not both 0. The lesser is divided by the greater."""
    is_steep = rise > run
    slope = float64.quotient(ops, ops.select(is_steep, run, rise), ops.select(is_steep, rise, run))
    series = _ATAN(slope * slope)
    return abs(ops.select(is_steep, ops.fma(-slope, series, math.pi / 2), slope * series))


def atan(ops: Ops, x: Value) -> Value:
    return with_sign(_first_quadrant(ops, at_most(abs(x), 2.0**200), ops.const(1.0, F64)), x)


def atan2(ops: Ops, y: Value, x: Value) -> Value:
    """An infinity counts as 2^400, and an x of 0 as 2^-400: far enough beyond float32 to give each limit."""
    run = ops.select(x.eq(0.0), 2.0**-400, at_most(abs(x), 2.0**400))
    angle = _first_quadrant(ops, at_most(abs(y), 2.0**400), run)
    return with_sign(abs(ops.select(sign_set(x), math.pi - angle, angle)), y)


VARIANTS = [
    *in_every_format("asin", asin),
    *in_every_format("acos", acos),
    *in_every_format("atan", atan),
    *of_two_arguments("atan2", atan2),
]
