"""pow for float32 and 16 bits, computed in float64: within 2^-40, and then rounded once."""

import math

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.conversions import at_most, is_finite_nonzero
from mathlib.algorithms.primitives.rounding import sign_set
from mathlib.algorithms.primitives.through_float64 import of_two_arguments
from mathlib.core.formats import I32
from mathlib.ir import Ops, Value


def power(ops: Ops, x: Value, y: Value) -> Value:
    """|x|^y = 2^(y log2 |x|), with C's special cases.

    The logarithm is good to 2^-49 of itself, and the exponent is below 2^8 wherever the result is neither 0 nor
    infinite. So the exponent is good to 2^-41, and the result to better than that.
    """
    size = abs(x)
    logarithm = ops.select(is_finite_nonzero(x), float64.log2(ops, size), ops.select(x.eq(0.0), -math.inf, size))
    exponent = ops.select(y.eq(0.0) | size.eq(1.0), 0.0, y * logarithm)
    bounded = ops.select(exponent < -200.0, -200.0, at_most(exponent, 200.0))
    result = float64.power(ops, bounded, 1.0)

    bounded_y = at_most(abs(y), 2.0**40)  # an even number, like every float32 beyond it
    whole, is_odd = float64.nearest_whole(bounded_y)
    is_whole = whole.eq(bounded_y)
    has_no_root = (x < 0.0) & ~is_whole & ((x > -math.inf) | y.ne(y))
    return ops.select(has_no_root, math.nan, ops.select(sign_set(x) & is_whole & is_odd, -result, result))


VARIANTS = [
    *of_two_arguments("pow", power),
    *of_two_arguments("pow", power, second=I32),
]
