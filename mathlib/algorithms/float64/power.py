"""pow, as exp(y log |x|) with the logarithm and the product in pairs of floats."""

import math

from mathlib.algorithms.float64.exponential import exp_of_pair
from mathlib.algorithms.float64.logarithm import precise_log
from mathlib.algorithms.float64.parts import POW_BASIS, analysed, label_pair, low_word
from mathlib.algorithms.primitives.labels import label
from mathlib.algorithms.primitives.sums import Pair, multiply
from mathlib.core.formats import F64, I32
from mathlib.ir import Ops, Value


def _whole_and_odd(ops: Ops, y: Value) -> tuple[Value, Value]:
    """An infinity counts as even."""
    size = abs(y)
    is_small = size < 2.0**52
    shifted = ops.select(is_small, size + 2.0**52, size)
    is_whole = ~is_small | (shifted - 2.0**52).eq(size)
    return is_whole, is_whole & (size < 2.0**53) & (low_word(shifted) & 1).ne(0)


def pow(ops: Ops, x: Value, exponent: Value) -> Value:
    """The exponent is a float64 or an int32. Special cases are those of C's pow."""
    size, y = abs(x), label("y", exponent.to(F64))
    logarithm = Pair(*label_pair("logarithm", precise_log(ops, size)))
    ordinary = exp_of_pair(ops, Pair(*label_pair("exponent", multiply(Pair(y), logarithm))))

    def special() -> Value:
        if exponent.dtype == F64:
            is_whole, is_odd = _whole_and_odd(ops, y)
        else:
            is_whole, is_odd = y.eq(y), (exponent & 1).ne(0)
        is_limit = size.eq(0.0) | size.eq(math.inf) | abs(y).eq(math.inf)
        limit = ops.select((size < 1.0) ^ (y < 0.0), ops.const(0.0, F64), math.inf)
        result = ops.select(size.eq(1.0), 1.0, ops.select(is_limit, limit, ordinary))
        result = ops.select(is_odd & (x.bits >= F64.sign_mask), -result, result)
        is_undefined = x.ne(x) | y.ne(y) | ((x < 0.0) & ~is_limit & ~is_whole)
        return ops.select(x.eq(1.0) | y.eq(0.0), 1.0, ops.select(is_undefined, math.nan, result))

    return ops.branch((x > 0.0) & (x < math.inf) & (abs(y) < math.inf), lambda: ordinary, special)


VARIANTS = [analysed("pow", pow, (F64, exponent), POW_BASIS) for exponent in (F64, I32)]
