"""erfc, erfcx and normcdf, and the inverses of erf, erfc and normcdf, in float64."""

import math

from mpmath import mp, mpf

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.through_float64 import (
    at_most,
    in_every_format,
    square_root,
)
from mathlib.core.formats import F64
from mathlib.ir import Ops, Value

_SQRT_HALF = math.sqrt(0.5)
_CENTRE = 3.5


def _scaled_tail(t: mpf) -> mpf:
    x = _CENTRE * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.erfc(x) * mp.exp(x * x)


# (1 + 2x) erfcx x stays between 1 and 1.3, and t = (x - 3.5) / (x + 3.5) maps all x >= 0 to [-1, 1).
_ERFCX = Polynomial("erfcx, float64", _scaled_tail, (-1, 1), 52, F64)


def _erfcx_of_size(ops: Ops, size: Value) -> Value:
    """For a finite size >= 0."""
    t = float64.quotient(ops, ops.fma(size, 2.0, -2 * _CENTRE), ops.fma(size, 2.0, 2 * _CENTRE))
    return float64.quotient(ops, _ERFCX(t), ops.fma(size, 2.0, 1.0))


def erfcx(ops: Ops, x: Value) -> Value:
    """erfcx -x = 2 exp(x^2) - erfcx x. The square of a float32 is exact."""
    of_size, size = _erfcx_of_size(ops, at_most(abs(x), 2.0**200)), at_most(abs(x), 12.0)
    return ops.select(x < 0.0, ops.fma(float64.power(ops, size * size, *float64.LOG2_E), 2.0, -of_size), of_size)


def erfc(ops: Ops, x: Value) -> Value:
    size = at_most(abs(x), 12.0)
    decay, scaled = float64.power(ops, -(size * size), *float64.LOG2_E), _erfcx_of_size(ops, size)
    return ops.select(x < 0.0, ops.fma(-decay, scaled, 2.0), decay * scaled)


def normcdf(ops: Ops, x: Value) -> Value:
    """Only erfcx sees the rounded x / sqrt(2), and it varies slowly."""
    size = at_most(abs(x), 17.0)
    decay = float64.power(ops, size * size * -0.5, *float64.LOG2_E)
    scaled = _erfcx_of_size(ops, size * _SQRT_HALF) * 0.5
    return ops.select(x > 0.0, ops.fma(-decay, scaled, 1.0), decay * scaled)


# erfinv y = y G(w) with w = -log2(1 - y^2), which is at most 149 in float32. G is nearly linear in w, then in sqrt w.


def _growth(w: mpf) -> mpf:
    y = mp.sqrt(1 - 2**-w)
    log_tail = mp.log(2**-w / (1 + y))
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) - log_tail, y * mp.sqrt(1 + w * 0.6)) / y


_INVERSE_CENTRE = Polynomial("erfinv, float64", lambda t: _growth(t + 3), (-3, 3.25), 52, F64)
_INVERSE_TAILS = {
    middle: Polynomial(
        f"erfinv about {middle}, float64", lambda t, middle=middle: _growth((t + middle) ** 2), (-reach, reach), 50, F64
    )
    for middle, reach in ((3.75, 1.25), (8.625, 3.625))
}


def _inverse(ops: Ops, y: Value, gap: Value) -> Value:
    """erfinv y, given 1 - y^2 to full relative accuracy."""
    w = abs(float64.log2(ops, gap))

    def tail() -> Value:
        root = square_root(ops, w)
        near, far = (series(root - middle) for middle, series in _INVERSE_TAILS.items())
        return ops.select(root < 5.0, near, far)

    growth = ops.branch(w > 6.25, tail, lambda: _INVERSE_CENTRE(w - 3.0))
    return y * ops.select(gap > 0.0, growth, ops.select(gap.eq(0.0), ops.const(math.inf, F64), math.nan))


def erfinv(ops: Ops, x: Value) -> Value:
    return _inverse(ops, x, ops.fma(-x, x, 1.0))


def erfcinv(ops: Ops, x: Value) -> Value:
    return _inverse(ops, 1.0 - x, x * (2.0 - x))


def normcdfinv(ops: Ops, p: Value) -> Value:
    return _inverse(ops, ops.fma(p, 2.0, -1.0), p * ops.fma(p, -4.0, 4.0)) * math.sqrt(2)


VARIANTS = [
    variant
    for formula in (erfc, erfcx, normcdf, erfinv, erfcinv, normcdfinv)
    for variant in in_every_format(formula.__name__, formula)
    if formula is not erfinv or variant.format.bits == 32  # error_function.py has quicker ones for 16 bits
]
