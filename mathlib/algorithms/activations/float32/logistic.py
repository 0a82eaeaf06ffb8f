"""sigmoid, and the activations and derivatives that are built on it."""

from collections.abc import Callable
from dataclasses import replace

from mpmath import mp, mpf

from mathlib.algorithms.activations.float32.parts import (
    COARSE,
    FINE,
    Exp,
    NearZero,
    drop,
    ladders,
    lift,
    lowered,
    negative_part,
    no_less_than,
    no_more_than,
    plain,
    plus,
    positive_part,
    reflected,
    tail_end,
)
from mathlib.algorithms.activations.logistic import (
    GELU_TANH_ZERO,
    SILU_ZERO,
    gelu_tanh_cubic,
    gelu_tanh_factor,
    gelu_tanh_slope,
    silu_factor,
)
from mathlib.algorithms.activations.mish import MISH_ZERO, mish_factor, mish_gradient
from mathlib.algorithms.primitives.context import FULL, Context, Formula
from mathlib.algorithms.primitives.polynomial import Polynomial, horner
from mathlib.algorithms.primitives.roots import reciprocal
from mathlib.algorithms.primitives.sums import in_floats
from mathlib.ir import Value

_SATURATED = 20.0
"""From here on, sigmoid rounds to 1."""


def _unless_coarse_at_most(c: Context, x: Value, limit: float) -> Value:
    """Only the reduction of the argument needs this clamp."""
    return x if c.bits == COARSE else no_more_than(c, x, limit)


def sigmoid(c: Context, x: Value) -> Value:
    if c.bits != COARSE:
        x = no_more_than(c, no_less_than(c, x, -tail_end(c)), _SATURATED)
    return lowered(c, reciprocal(c, Exp.of(c, x, -1, -lift(c)).plus(drop(c))))


def _gated(c: Context, x: Value, bounded: Value, divisor: Value, saturated: float = _SATURATED) -> Value:
    """bounded / divisor, for a divisor that is `drop` times the true one; but x itself once that would be 1."""
    inverse = reciprocal(c, divisor)
    if c.bits == FULL:  # Working with minus the quotient keeps the sign of a zero.
        estimate = c.mul(bounded, c.neg(inverse))
        y = lowered(c, c.fma(c.fma(estimate, divisor, bounded), c.neg(inverse), estimate), -1)
    else:
        y = bounded * inverse
    return y if c.bits == COARSE else c.ops.select(x < saturated, y, x)


def _gated_from_size(c: Context, x: Value, a: Value, grown: Exp) -> Value:
    """max(x, 0) - a / (1 + grown), at `FULL`. A kernel that also calls the derivative computes `grown` once."""
    divisor = grown.normal_value() + drop(c)
    inverse = reciprocal(c, divisor)
    estimate = c.mul(a, inverse)
    return c.fma(c.fma(c.fma(estimate, c.neg(divisor), a), inverse, estimate), -drop(c), positive_part(c, x))


def _size(c: Context, x: Value, limit: float) -> Value:
    return no_more_than(c, c.abs(x) if c.bits == FULL else abs(x), limit)


def silu(c: Context, x: Value) -> Value:
    if c.bits == FULL:
        a = _size(c, x, tail_end(c))
        return _gated_from_size(c, x, a, Exp.of(c, a, 1, -lift(c)))
    bounded = no_less_than(c, x, -tail_end(c))
    return _gated(c, x, bounded, Exp.of(c, bounded, -1).plus(1.0))


def mish(c: Context, x: Value) -> Value:
    """With e = exp(-x), it is x / (e + 1/2 + 1 / (4 e + 2)), or x (2 e + 1) / (2 e^2 + 2 e + 1)."""
    ops, bounded, unit = c.ops, no_less_than(c, x, -tail_end(c)), drop(c)
    if c.bits == FULL:
        e = Exp.of(c, bounded, -1, -lift(c)).normal_value()
        return _gated(c, x, bounded, e + ops.fma(reciprocal(c, e + unit / 2), unit * unit / 4, unit / 2))
    grown = Exp.of(c, no_more_than(c, bounded, _SATURATED), 1).value()
    more = ops.fma(grown, 0.5, 1.0)
    return bounded * (grown * more * reciprocal(c, ops.fma(grown, more, 1.0)))


_LOG1P = {
    bits: Polynomial(f"log1p(e) / e, {bits} bits", lambda e: mp.log1p(e) / e, (0, 1), needed, constant=1)
    for bits, needed in {COARSE: 16.5, FINE: 21, FULL: 24}.items()
}


def plus_log1p(c: Context, x: Value, line: Value, sign: float) -> Value:
    """line + sign log1p(exp(-|x|))"""
    e = Exp.of(c, _unless_coarse_at_most(c, abs(x), tail_end(c)), -1, lift(c)).value(drop(c), 23)
    ratio = horner([sign * term for term in _LOG1P[c.bits].coefficients], e)
    return c.fma(e, ratio, line)


def softplus(c: Context, x: Value) -> Value:
    return plus_log1p(c, x, positive_part(c, x), 1)


def logsigmoid(c: Context, x: Value) -> Value:
    return plus_log1p(c, x, negative_part(c, x), -1)


def _over_square(c: Context, e: Exp) -> Value:
    """e / (1 + e)^2, below `FULL`."""
    total = e.plus(1.0)
    return e.value() * reciprocal(c, total * total)


def _bell(c: Context, x: Value, rate: int) -> Value:
    """rate^2 e / (1 + e)^2, with e = exp(-rate |x|). At `FULL`, that is rate^2 / (1 / e + 2 + e)."""
    ops, a, unit = c.ops, _unless_coarse_at_most(c, abs(x), tail_end(c) / rate), drop(c)
    if c.bits != FULL:
        y = _over_square(c, Exp.of(c, a, -rate))
        return y if rate == 1 else y * float(rate * rate)
    grown = Exp.of(c, a, rate, -lift(c))
    divisor = grown.plus(ops.fma(reciprocal(c, grown.value()), unit * unit, 2 * unit))
    return c.mul(reciprocal(c, divisor), rate * rate * unit)


def sigmoid_grad(c: Context, x: Value) -> Value:
    return _bell(c, x, 1)


def tanh_grad(c: Context, x: Value) -> Value:
    return _bell(c, x, 2)


def _slope_at_full(c: Context, grown: Exp, size: float, factor: Callable[[Value], Value]) -> Value:
    """F / (size (E + 2 + 1 / E)), lifted. `factor` gives F from 1 / (size E), lifted."""
    ops, unit, large = c.ops, drop(c), grown.normal_value(size)
    small = reciprocal(c, large)
    top, rest = factor(small), ops.fma(small, (size * unit) ** 2, 2 * size * unit)
    inverse = reciprocal(c, large + rest)
    estimate = top * inverse
    return ops.fma(ops.fma(-estimate, rest, ops.fma(-estimate, large, top)), inverse, estimate)


_SILU_FACTOR = {
    COARSE: NearZero.of("silu_grad's factor", silu_factor, SILU_ZERO, (-(2**-6), 2**-6), 16.5),
    FINE: NearZero.of("silu_grad's factor", silu_factor, SILU_ZERO, (-0.3, 0.3), 21),
    FULL: NearZero.of("silu_grad's factor", silu_factor, SILU_ZERO, (-1.279, 1.279), 25, slope=-1.25),
}


def silu_grad(c: Context, x: Value) -> Value:
    """At -a it is (1 + e - a) e / (1 + e)^2, with e = exp(-a)."""
    ops, a, zero = c.ops, _size(c, x, tail_end(c)), _SILU_FACTOR[c.bits]
    if c.bits != FULL:
        e = Exp.of(c, a, -1)
        return reflected(c, x, zero.or_else(a - zero.place[0], e.plus(1.0 - a)) * _over_square(c, e))

    def factor(small: Value) -> Value:
        return zero.or_else(a - zero.place[0], ops.fma(small, drop(c), 1.0 - a))

    return reflected(c, x, _slope_at_full(c, Exp.of(c, a, 1, -lift(c)), 1.0, factor))


# gelu_tanh(x) = x sigmoid(z), with z = cubic x (x^2 + ratio).

_RATIO, _RATIO_LOW = in_floats(lambda: gelu_tanh_slope() / gelu_tanh_cubic(), bits=21)
_TWO_THIRDS, _TWO_THIRDS_LOW = in_floats(lambda: gelu_tanh_slope() / gelu_tanh_cubic() * 2 / 3, bits=20)
"""The high parts are so short that their distance from x^2 + ratio is exact."""
_SIZE = float(1 / (3 * gelu_tanh_cubic()))


def _gelu_tanh_end(c: Context) -> float:
    return 11.125 if c.bits == FULL else 9.875


def _square_plus_ratio(x: Value) -> tuple[Value, Value]:
    total = x.ops.fma(x, x, _RATIO)
    return total, x.ops.fma(x, x, _RATIO - total) + _RATIO_LOW


def _exp_of_z(c: Context, x: Value, sign: int) -> Exp:
    """exp(sign z), times `drop`."""
    high, low = _square_plus_ratio(x)
    e = Exp.of_product(c, x, high, lambda: sign * gelu_tanh_cubic(), -lift(c))
    return e if c.bits == COARSE else replace(e, rest=c.ops.fma(x, low, e.rest))


def gelu_tanh(c: Context, x: Value) -> Value:
    if c.bits == FULL:
        a = _size(c, x, _gelu_tanh_end(c))
        return _gated_from_size(c, x, a, _exp_of_z(c, a, 1))
    bounded = no_less_than(c, x, -_gelu_tanh_end(c))
    return _gated(c, x, bounded, _exp_of_z(c, bounded, -1).plus(1.0), saturated=6.0)


def _sized_factor(a: mpf) -> mpf:
    return gelu_tanh_factor(a) / (3 * gelu_tanh_cubic())


_GELU_TANH_FACTOR = {
    COARSE: NearZero.of("gelu_tanh_grad's factor", gelu_tanh_factor, GELU_TANH_ZERO, (-(2**-7), 2**-7), 16.3),
    FINE: NearZero.of("gelu_tanh_grad's factor", gelu_tanh_factor, GELU_TANH_ZERO, (-0.2, 0.2), 21),
    FULL: NearZero.of("gelu_tanh_grad's factor", _sized_factor, GELU_TANH_ZERO, (-0.753, 0.753), 25, slope=-11),
}


def gelu_tanh_grad(c: Context, x: Value) -> Value:
    """At -a it is (1 + e - a dz/da) e / (1 + e)^2, with e = exp(-z) and dz/da = (a^2 + ratio / 3) / size."""
    ops, a, zero = c.ops, _size(c, x, _gelu_tanh_end(c)), _GELU_TANH_FACTOR[c.bits]
    if c.bits != FULL:
        e, rate = _exp_of_z(c, a, -1), ops.fma(a * a, -1 / _SIZE, -float(gelu_tanh_slope()))
        return reflected(c, x, zero.or_else(a - zero.place[0], ops.fma(a, rate, e.plus(1.0))) * _over_square(c, e))

    def factor(small: Value) -> Value:
        high, low = _square_plus_ratio(a)
        rest = ops.fma(a, _TWO_THIRDS_LOW - low, ops.fma(small, _SIZE**2 * drop(c), _SIZE))
        return zero.or_else(a - zero.place[0], ops.fma(a, _TWO_THIRDS - high, rest))

    return reflected(c, x, _slope_at_full(c, _exp_of_z(c, a, 1), _SIZE, factor))


def _mish_top(x: mpf) -> mpf:
    return 4 * mish_factor(-x)


_MISH_TOP = {
    COARSE: NearZero.of("mish_grad's factor", _mish_top, f"-{MISH_ZERO}", (-(2**-7), 2**-7), 16.3),
    FINE: NearZero.of("mish_grad's factor", _mish_top, f"-{MISH_ZERO}", (-0.3, 0.3), 21),
}
_MISH_GRAD = NearZero.of("mish_grad", mish_gradient, f"-{MISH_ZERO}", (-0.76, 1.193), 24.3, slope=0.25)


def mish_grad(c: Context, x: Value) -> Value:
    """With E = exp(x) and Q = E^2 + 2 E + 2, it is E (4 (1 + x) + (4 x + 6) E + 4 E^2 + E^3) / Q^2.

    At `FULL`, each side is written as its limit and a small rest: E (1 + x) below the zero, and 1 above it.
    """
    ops, x = c.ops, no_more_than(c, no_less_than(c, x, -tail_end(c)), _SATURATED)
    exponential = Exp.of(c, x, 1, lift(c))
    lifted = exponential.normal_value()
    grown = lifted if c.bits != FULL else lifted * drop(c)
    plus_one, plus_two = (ops.fma(lifted, drop(c), n) if c.bits == FULL else exponential.plus(n) for n in (1.0, 2.0))
    square = ops.fma(grown, plus_two, 2.0)
    if c.bits != FULL:
        top = ops.fma(grown, ops.fma(plus_two, plus_two, ops.fma(x, 4.0, 2.0)), ops.fma(x, 4.0, 4.0))
        zero = _MISH_TOP[c.bits]
        return zero.or_else(plus(c, x, -zero.place[0]), top) * grown * reciprocal(c, square * square)
    inverse = reciprocal(c, square)
    share = grown * inverse
    above = ops.fma(inverse, ops.fma(share * plus_one * x, 4.0, -2.0), 1.0)
    rest = share * ops.fma(x, ops.fma(share, 2.0, plus_two), plus_one)
    below = lowered(c, ops.fma(lifted, x, ops.fma(lifted, -rest, lifted)))
    near = _MISH_GRAD.value(plus(c, x, -_MISH_GRAD.place[0]))
    return ops.select(x < -1.95, below, ops.select(x < 0.0, near, above))


_FORMULAS: dict[str, Formula] = {
    each.__name__: each
    for each in (
        *(sigmoid, silu, gelu_tanh, softplus, logsigmoid, mish),
        *(sigmoid_grad, tanh_grad, silu_grad, gelu_tanh_grad, mish_grad),
    )
}
PLAIN = plain(_FORMULAS)
VARIANTS = list(ladders(_FORMULAS))
