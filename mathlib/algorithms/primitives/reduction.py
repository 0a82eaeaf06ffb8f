"""Argument reduction for sin and cos.

Both are +-sin(r) with |r| about pi/2 at most: sin x = (-1)^k sin(x - k pi) and cos x = (-1)^k sin(x - (k - 1/2) pi).
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache, reduce

from mpmath.libmp import pi_fixed

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.context import Context
from mathlib.algorithms.primitives.sums import SHIFTER, minus_multiple
from mathlib.core.formats import F32, F64, U32
from mathlib.ir import Ops, Value

_PI_HIGH = float.fromhex("0x1.921fb4p+1")  # rounded down, so that both terms of the reduction keep the sign of -0
_PI_LOW = math.pi - _PI_HIGH

TWO_TERMS = (_PI_HIGH, _PI_LOW)
"""Of pi. They leave r an absolute error of 2^-29 up to |x| = 2^20, but near a zero only 13 good bits up to 2^15."""
THREE_TERMS = (_PI_HIGH, float.fromhex("0x1.4442dp-23"), float.fromhex("0x1.84698ap-47"))


def flip_sign(y: Value, parity: Value) -> Value:
    """-y if the integer `parity` is odd."""
    return (y.bits + (parity << 31)).bitcast(F32)


def unless_beyond(x: Value, limit: float, y: Value, slow: Callable[[Value], Value]) -> Value:
    """y, or `slow(x)` where |x| exceeds the limit. `slow` must give no more than the limit, so the loop runs once.

    Were it a branch, compilers would evaluate both sides for every element.
    """
    return x.ops.loop(lambda pending, _: abs(pending) > limit, lambda pending, _: [slow(pending)] * 2, x, y)[1]


def _nearest(ops: Ops, x: Value, per_unit: Value | float, shifter: float, cosine: bool) -> tuple[Value, Value]:
    """The multiple of pi to subtract, and an integer with the parity of k."""
    shifted = ops.fma(x, per_unit, 0.5) + shifter if cosine else ops.fma(x, per_unit, shifter)
    whole = shifted - shifter
    return whole - 0.5 if cosine else whole, shifted.bits.to(U32)


@cache
def _inverse_pi_windows() -> list[tuple[float, float, float]]:
    """A least |x|, and the two float64 terms of 1/pi that serve from there.

    A float32 that large is a multiple of some 2^e, so 1/pi matters only modulo 2^(1 - e). The next window starts before
    x times that remainder reaches 2^46, which leaves the product's fraction good to 2^-60.
    """
    inverse_pi, windows = Fraction(1 << 400, int(pi_fixed(400))), []
    for exponent in range(0, F32.emax - 23, 23):
        period = Fraction(2, 1 << exponent)
        remainder = inverse_pi - period * round(inverse_pi / period)
        high = float(remainder)
        windows.append((2.0 ** (exponent + 23) if exponent else 0.0, high, float(remainder - Fraction(high))))
    return windows


def inverse_pi_window(ops: Ops, x: Value) -> tuple[Value, Value]:
    """Two float64 terms of 1/pi, without the leading bits that add an even number to x / pi."""
    first, *later = _inverse_pi_windows()
    high, low = (ops.const(term, F64) for term in first[1:])
    for threshold, later_high, later_low in later:
        applies = abs(x) >= threshold
        high, low = ops.select(applies, later_high, high), ops.select(applies, later_low, low)
    return high, low


def half_turns(ops: Ops, x: Value, cosine: bool) -> tuple[Value, Value]:
    """r / pi as a float64 and the parity of k, for any float32."""
    x64 = x.to(F64)
    high, low = inverse_pi_window(ops, x)
    multiple, parity = _nearest(ops, x64, high, float64.SHIFTER, cosine)
    return ops.fma(x64, low, ops.fma(x64, high, -multiple)), parity


def radians(ops: Ops, x: Value, cosine: bool, may_be_huge: bool) -> tuple[Value, Value]:
    """r as a float32 and the parity of k. Two float32 terms of pi serve up to 2^16."""
    multiple, parity = _nearest(ops, x, 1 / math.pi, SHIFTER, cosine)
    r = minus_multiple(x, multiple, TWO_TERMS)
    return reduced_again_beyond(2.0**16, x, cosine, r, parity) if may_be_huge else (r, parity)


def reduced_again_beyond(limit: float, x: Value, cosine: bool, r: Value, parity: Value) -> tuple[Value, Value]:
    """r and the parity, from float64 where |x| exceeds the limit. A loop, for the reason given in `unless_beyond`."""

    def reduce_huge(pending: Value, *_: Value) -> tuple[Value, Value, Value]:
        turns, parity = half_turns(x.ops, pending, cosine)
        reduced = (turns * math.pi).to(F32)
        return reduced, reduced, parity

    _, r, parity = x.ops.loop(lambda pending, *_: abs(pending) > limit, reduce_huge, x, r, parity)
    return r, parity


def radians_by_terms(c: Context, x: Value, cosine: bool, terms: tuple[float, ...]) -> tuple[Value, Value]:
    """As `radians`, for |x| up to 2^20. For the cosine, r = (k + 1/2) pi - |x| with k = floor(|x| / pi)."""
    ops = c.ops
    if not cosine:
        multiple, parity = _nearest(ops, x, 1 / math.pi, SHIFTER, cosine)
        return reduce(lambda r, term: c.fma(multiple, -term, r), terms, x), parity
    size, offset = c.abs(x), 2.0**23 - 0.5
    if c.uses("fma_down"):
        shifted = c.fma_down(size, 1 / math.pi, 2.0**23)
    else:
        shifted = c.maximum(ops.fma(size, 1 / math.pi, offset), 2.0**23)
    multiple = shifted - offset
    first = -ops.fma(multiple, -terms[0], size)  # negated here, where that costs no instruction
    return reduce(lambda r, term: ops.fma(multiple, term, r), terms[1:], first), shifted.bits
