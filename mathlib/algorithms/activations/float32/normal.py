"""gelu and its derivative, from a = |x|, the bell curve exp(-a^2 / 2) and a polynomial in v = a / (a + middle).

A kernel that calls both computes the bell curve and v once.
"""

from collections.abc import Callable

from mpmath import mp, mpf

from mathlib.algorithms.activations.float32.parts import (
    COARSE,
    FINE,
    Exp,
    drop,
    ladders,
    lift,
    no_more_than,
    plain,
    positive_part,
    reflected,
)
from mathlib.algorithms.activations.normal import GELU_ZERO, scaled_tail
from mathlib.algorithms.primitives.context import FULL, Context, Formula
from mathlib.algorithms.primitives.polynomial import Curve, Polynomial
from mathlib.algorithms.primitives.roots import reciprocal
from mathlib.algorithms.primitives.sums import in_floats
from mathlib.core.formats import F32
from mathlib.ir import Value

_MIDDLE = 3.0
_ENDS = {COARSE: 12.6, FINE: 12.6, FULL: 14.75}
"""From here on, both results count as zero."""
_OFFSET = 29594 / 2**16
"""exp(-offset / 2) / 2 is nearly 1 / sqrt(2 pi), which at `FULL` spares the rounding of a product."""
_CENTRE = 0.4375


def _in_v(name: str, bits: int, needed: float, curve: Curve, whole: Curve, centre: float = 0) -> Polynomial:
    """`curve` of a, as a polynomial in v - centre. Its error counts against `whole`."""

    def of_v(function: Curve) -> Callable[[mpf], mpf]:
        return lambda v: function(_MIDDLE * (v + centre) / (1 - v - centre))

    interval = (-centre, _ENDS[bits] / (_ENDS[bits] + _MIDDLE) - centre)
    return Polynomial(f"{name}, {bits} bits", of_v(curve), interval, needed, weight=of_v(lambda a: 1 / whole(a)))


def _divisor(a: mpf) -> mpf:
    return mp.exp(-mpf(_OFFSET) / 2) / 2 / scaled_tail(a)


def _over_v(a: mpf) -> mpf:
    return -scaled_tail(a) * (a + _MIDDLE)


def _over_distance(a: mpf) -> mpf:
    return (scaled_tail(a) - a * mp.npdf(0)) / (mpf(GELU_ZERO) - a)


def _over_offset_distance(a: mpf) -> mpf:
    return _over_distance(a) * mp.exp(mpf(_OFFSET) / 2) * 2


_NEEDED = {COARSE: 16.7, FINE: 20.3}
_GELU = {
    bits: _in_v("gelu", bits, n, _over_v, lambda a: -_over_v(a), _CENTRE * (bits == FINE))
    for bits, n in _NEEDED.items()
}
_GELU[FULL] = _in_v("gelu", FULL, 25, lambda a: _divisor(a) - a, _divisor)
_GRAD = {bits: _in_v("gelu_grad", bits, n, _over_distance, _over_distance) for bits, n in _NEEDED.items()}
_GRAD[FULL] = _in_v("gelu_grad", FULL, 24.2, lambda a: _over_offset_distance(a) - 1, _over_offset_distance, _CENTRE)


def _parts(c: Context, x: Value) -> tuple[Value, Value, Exp]:
    """a, 1 / (a + middle), and the bell curve, lifted."""
    a = no_more_than(c, c.abs(x), _ENDS[c.bits])
    bell = Exp.of_product(c, a, a, lambda: mpf(-0.5), lift(c), _OFFSET * (c.bits == FULL))
    return a, reciprocal(c, a + _MIDDLE), bell


def gelu(c: Context, x: Value) -> Value:
    """max(x, 0) - a normcdf(-a). At `FULL`, normcdf(-a) is the density over a + P(v), which damps the error of P."""
    (a, inverse, bell), series = _parts(c, x), _GELU[c.bits]
    v = a * inverse
    if c.bits != FULL:
        factor = series(c.ops.fma(a, inverse, -_CENTRE) if c.bits == FINE else v)
        return c.ops.fma(v * bell.value(), factor, positive_part(c, x))
    excess = series(v)
    inverse = reciprocal(c, a + excess)
    estimate = c.mul(a, inverse)
    share = c.fma(c.fma(estimate, c.neg(a), c.fma(estimate, c.neg(excess), a)), inverse, estimate)
    return c.fma(share, bell.value(-drop(c) / 2), positive_part(c, x))


def gelu_grad(c: Context, x: Value) -> Value:
    """At -a it is (zero - a) times the bell curve times P(v), which keeps its relative accuracy beside the zero."""
    ops, (a, inverse, bell), series = c.ops, _parts(c, x), _GRAD[c.bits]
    zero, zero_low = in_floats(lambda: mpf(GELU_ZERO), bits=F32.precision)
    distance = (zero - a) + zero_low
    if c.bits != FULL:
        return reflected(c, x, distance * bell.value() * series(a * inverse))
    # Both factors are 1 and a little. The bell curve's is scaled as gelu's is, so that the two share it.
    excess, unit = series(ops.fma(a, inverse, -_CENTRE)), -drop(c) / 2
    both = ops.fma(bell.excess(unit), ops.fma(excess, 1 / unit, 1 / unit), excess)
    return reflected(c, x, ops.fma(distance, both, distance) * bell.scale, drop(c) / 2)


_FORMULAS: dict[str, Formula] = {"gelu": gelu, "gelu_grad": gelu_grad}
PLAIN = plain(_FORMULAS)
VARIANTS = list(ladders(_FORMULAS))
