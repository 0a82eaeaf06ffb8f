"""log, log2 and log1p.

With x = 2^k (1 + f) and 1 + f between sqrt(1/2) and sqrt(2), log x = k ln 2 + u + u^3 / 12 + u^5 / 80 + ...,
where u = f / (1 + f / 2).
"""

import math
from collections.abc import Callable

from mpmath import mp, mpf

from mathlib.algorithms.float64.parts import TINY, analysed, label_pair, one_over, two_to
from mathlib.algorithms.primitives.float64 import SQRT_HALF_WORD, as_high_word, high_word, nearest_exponent
from mathlib.algorithms.primitives.labels import label
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.roots import refine_inverse
from mathlib.algorithms.primitives.sums import (
    Pair,
    constant,
    fast_two_sum,
    horner_in_pairs,
    in_floats,
    multiply,
    multiply_add,
)
from mathlib.core.formats import F64
from mathlib.ir import Ops, Value

_LN2_HIGH = float.fromhex("0x1.62e42fefa38p-1")
"""So short that its product with any exponent is exact."""
(_LN2_LOW,) = in_floats(lambda: mp.ln2 - _LN2_HIGH, count=1)
_LOG2_E_HIGH, _LOG2_E_LOW = in_floats(lambda: 1 / mp.ln2)


def _series_from(power: int) -> Callable[[mpf], mpf]:
    """The terms from u^power on, over u^power, as a function of u^2."""
    return lambda z: sum(z**n / (2 * n + power) / 2 ** (2 * n + power - 1) for n in range(30))


_SQUARES = (0.0, 0.1178)
FROM_CUBE = Polynomial("log from u^3, float64", _series_from(3), _SQUARES, 63, F64, weight=lambda z: z)
FROM_SEVENTH = Polynomial("log from u^7, float64", _series_from(7), _SQUARES, 72.5, F64, weight=lambda z: z**3)
RECIPROCAL = Polynomial("2 / (2 + f), float64", lambda f: 2 / (2 + f), (-0.293, 0.4143), 13, F64)


def _split(ops: Ops, x: Value) -> tuple[Value, Pair]:
    """k and f, exactly, for a finite x > 0."""
    is_subnormal = label("positive", x) < F64.min_normal
    normal = ops.select(is_subnormal, x * 2.0**54, x)
    k = nearest_exponent(normal)
    f = (normal.bits - as_high_word(k << 20)).bitcast(F64) - 1.0
    return label("k", ops.select(is_subnormal, k - 54, k).to(F64)), Pair(label("f high", f))


def _quotient(ops: Ops, f: Pair) -> Pair:
    """u, by two Newton steps for the reciprocal and then the remainder."""
    inverse = refine_inverse(ops.fma(f.high, 0.5, 1.0), RECIPROCAL(f.high), 2, 2)
    u = ops.fma(f.high, inverse, 0.0)
    remainder = ops.fma(u * -0.5, f.high, f.high - u)
    if f.low is not None:
        remainder = ops.fma(f.low, inverse, remainder)
    return Pair(u, ops.fma(remainder, inverse, 0.0))


def _log_reduced(ops: Ops, f: Pair, precise: bool = False) -> Pair:
    """log(1 + f), to about 61 bits, or 70 if `precise`."""
    u = _quotient(ops, f)
    square = multiply(u, u)
    if precise:
        series = horner_in_pairs(square, [one_over(12), one_over(80)], FROM_SEVENTH(square.high))
    else:
        series = Pair(FROM_CUBE(square.high))
    return multiply_add(multiply(square, u), series, u)


def _plus_octaves(ops: Ops, k: Value, reduced: Pair) -> Pair:
    """k ln 2 + reduced."""
    total = ops.fma(k, _LN2_HIGH, reduced.high)
    lost = ops.fma(k, _LN2_HIGH, -total) + reduced.high
    return Pair(total, ops.fma(k, _LN2_LOW, lost + reduced.parts[1]))


def _or_special(ops: Ops, x: Value, pole: float, ordinary: Value) -> Value:
    special = ops.select(x.eq(pole), -math.inf, ops.select(x > pole, x, math.nan))
    return ops.select((x > pole) & (x < math.inf), label("ordinary", ordinary), special)


def precise_log(ops: Ops, x: Value) -> Pair:
    """log x to about 70 bits, for a finite x > 0. The low part is below the last place of the high one."""
    k, f = _split(ops, x)
    return Pair(*fast_two_sum(*_plus_octaves(ops, k, _log_reduced(ops, f, precise=True)).parts))


def log(ops: Ops, x: Value) -> Value:
    k, f = _split(ops, x)
    return _or_special(ops, x, 0.0, _plus_octaves(ops, k, _log_reduced(ops, f)).rounded())


def log2(ops: Ops, x: Value) -> Value:
    k, f = _split(ops, x)
    high, low = multiply(_log_reduced(ops, f), constant(x, (_LOG2_E_HIGH, _LOG2_E_LOW))).parts
    return _or_special(ops, x, 0.0, Pair(*fast_two_sum(k, high)).plus_small(low).rounded())


def log1p(ops: Ops, x: Value) -> Value:
    """The rounded 1 + x gives only k. Then f = x / 2^k + (1 / 2^k - 1), with the errors of both sums kept."""
    k = (high_word(ops.fma(x, 0.5, 0.5)) - (SQRT_HALF_WORD - (1 << 20))) >> 20
    scale = two_to(2 - k) * 0.25  # 2^-k may be subnormal
    offset = ops.fma(two_to(2 - k), 0.25, -1.0)
    high = ops.fma(x, scale, offset)
    low = ops.fma(x, scale, offset - high) + ops.fma(two_to(2 - k), 0.25, -1.0 - offset)
    reduced = _log_reduced(ops, Pair(*label_pair("f", Pair(high, low))))
    y = _plus_octaves(ops, label("k", k.to(F64)), reduced).rounded()
    return ops.select(abs(x) < TINY, x, _or_special(ops, x, -1.0, y))


VARIANTS = [analysed("log", log), analysed("log2", log2), analysed("log1p", log1p)]
