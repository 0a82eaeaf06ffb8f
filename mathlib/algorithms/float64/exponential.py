"""exp, exp2, expm1 and tanh.

With x = k ln 2 + r and |r| <= ln 2 / 2, exp x = 2^k (1 + r + r^2 / 2 + ...). The first terms of that series are summed
in pairs of floats, and the others are a fitted polynomial.
"""

import math
from collections.abc import Callable

from mpmath import mp, mpf

from mathlib.algorithms.float64.parts import TINY, analysed, label_pair, low_word, one_over, two_to
from mathlib.algorithms.primitives.float64 import SHIFTER
from mathlib.algorithms.primitives.labels import label
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.roots import refine_inverse
from mathlib.algorithms.primitives.sums import Pair, fast_two_sum, horner_in_pairs, in_floats, multiply, two_product
from mathlib.core.formats import F64
from mathlib.ir import Ops, Value

LN2_HIGH, LN2_LOW = in_floats(lambda: mp.ln2)
LARGEST_REDUCED = 0.34658


def _series_from(power: int) -> Callable[[mpf], mpf]:
    """The terms of exp r from r^power on, over r^power."""
    return lambda r: sum(r**n / math.factorial(n + power) for n in range(30))


_REDUCED = (-LARGEST_REDUCED, LARGEST_REDUCED)
FROM_CUBE = Polynomial("exp from r^3, float64", _series_from(3), _REDUCED, 63, F64, weight=lambda r: abs(r) ** 3)
FROM_FOURTH = Polynomial("exp from r^4, float64", _series_from(4), _REDUCED, 63, F64, weight=lambda r: abs(r) ** 3)
RECIPROCAL = Polynomial("1 / d from 1/2 to 1, float64", lambda d: 1 / d, (0.5, 1.0), 11.5, F64)


def _reduce(ops: Ops, x: Value) -> tuple[Value, Pair]:
    """k and r. The high part of r is exact."""
    shifted = label("shifted", ops.fma(x, 1 / LN2_HIGH, SHIFTER))
    k = shifted - SHIFTER
    return low_word(shifted), Pair(ops.fma(k, -LN2_HIGH, x), ops.fma(k, -LN2_LOW, 0.0))


def _exp_reduced(ops: Ops, r: Pair) -> Pair:
    """exp(high + low) is exp(high) (1 + low)."""
    high, low = horner_in_pairs(Pair(r.high), [(1.0, 0.0), (1.0, 0.0), (0.5, 0.0)], FROM_CUBE(r.high)).parts
    return Pair(high, ops.fma(high, r.parts[1], low))


def _scale(ops: Ops, k: Value, power: Pair, x: Value, normal: float, vanishes: float, overflows: float) -> Value:
    """2^k power, rounded once, as the result for the argument x. It is normal if |x| < normal."""
    high, low = label_pair("power", power)

    def extreme() -> Value:
        # Scaling the rounded pair would round twice. Instead, an fma adds all that scaling the high part lost.
        part = two_to(k + 64)
        coarse = (high * part) * 2.0**-64
        small = ops.fma(ops.fma(low, part, ops.fma(coarse, -(2.0**64), high * part)), 2.0**-64, coarse)
        large = ((high + low) * two_to(k - 64)) * 2.0**64
        return ops.select(x < vanishes, 0.0, ops.select(x > overflows, math.inf, ops.select(x < 0.0, small, large)))

    return label("scaled", ops.branch(abs(x) < normal, lambda: (high + low) * two_to(k), extreme))


def exp_of_pair(ops: Ops, x: Pair) -> Value:
    k, r = _reduce(ops, x.high)
    return _scale(ops, k, _exp_reduced(ops, r.plus_small(x.low)), x.high, 708.0, -745.5, 710.0)


def exp(ops: Ops, x: Value) -> Value:
    return exp_of_pair(ops, Pair(x))


def exp2(ops: Ops, x: Value) -> Value:
    """x is doubled so that it enters no plain sum."""
    shifted = label("shifted", ops.fma(x, 2.0, 2 * SHIFTER))
    doubled = ops.fma(x, 2.0, 2 * SHIFTER - shifted)
    high, low = two_product(doubled, LN2_HIGH / 2)
    power = _exp_reduced(ops, Pair(high, ops.fma(doubled, LN2_LOW / 2, low)))
    return _scale(ops, low_word(shifted), power, x, 1021.0, -1075.5, 1024.25)


def half_expm1(ops: Ops, x: Value) -> tuple[Value, Value]:
    """(exp x - 1) / 2, as (s - 1/2) + s expm1(r) with s = 2^(k-1). Halving keeps s finite."""
    k, r = _reduce(ops, x)
    ratio = horner_in_pairs(Pair(r.high), [(1.0, 0.0), (0.5, 0.0), one_over(6)], FROM_FOURTH(r.high))
    high, low = multiply(Pair(r.high), ratio).parts
    high, low = label_pair("excess", Pair(high, ops.fma(high + 1.0, r.parts[1], low)))
    scale = two_to(k - 1)
    offset = scale - 0.5
    lost = ops.select(k < 0, scale - (offset + 0.5), (scale - offset) - 0.5)
    total = ops.fma(scale, high, offset)
    return total, ops.fma(scale, low, ops.fma(scale, high, offset - total) + lost)


def expm1(ops: Ops, x: Value) -> Value:
    high, low = half_expm1(ops, x)
    y = ops.select(x < -40.0, -1.0, ops.select(x > 710.0, math.inf, (high + low) * 2.0))
    return ops.select(abs(x) < TINY, x, y)


def tanh(ops: Ops, x: Value) -> Value:
    """tanh |x| = -h / (1 + h), with h = expm1(-2 |x|) / 2. A 35-bit reciprocal serves, since the remainder is used."""
    size = label("size", abs(x))
    high, low = half_expm1(ops, size * -2.0)
    divisor, lost = fast_two_sum(ops.const(1.0, F64), high)
    inverse = refine_inverse(divisor, RECIPROCAL(divisor), 3)
    quotient = high * inverse
    remainder = ops.fma(-quotient, divisor, high) + ops.fma(-quotient, lost + low, low)
    negative = label("negative", ops.select(size > 20.0, -1.0, ops.fma(remainder, inverse, quotient)))
    return ops.select(size < 2.0**-30, x, ops.select(x < 0.0, negative, -negative))


VARIANTS = [analysed("exp", exp), analysed("exp2", exp2), analysed("expm1", expm1), analysed("tanh", tanh)]
