"""mish(x) = x tanh(softplus(x)) and its derivative, as rational functions of e = exp(-|x|).

Below zero the gate tanh(softplus(x)) is c / (1 + c) with c = e + e^2 / 2. Above zero it is 1 - 2 e^2 / (1 + c) with
c = 2 e + 2 e^2.
"""

from mpmath import mp, mpf

from mathlib.algorithms.activations.arithmetic import Zero, over_one_plus, polynomial, within_four_ulp
from mathlib.algorithms.activations.decay import decay, drop, size
from mathlib.algorithms.activations.logistic import reflected
from mathlib.core.formats import F64
from mathlib.ir import Ops, Value


def mish_factor(a: mpf) -> mpf:
    e = mp.exp(-a)
    return (1 - a) * (1 + e) + e * (0.5 + e + e * e / 4)


def mish_gradient(x: mpf) -> mpf:
    return mp.exp(x) * mish_factor(-x) / (1 + mp.exp(x) + mp.exp(2 * x) / 2) ** 2


_JUST_BELOW = polynomial(
    "mish_grad just below 0", mish_gradient, (-0.57, 0), lambda x: 1 / mish_gradient(x), spare_bits=-0.5
)
MISH_ZERO = "1.192431214515495212137588340420739405601"
_ZERO = Zero.of(
    "the factor of mish_grad",
    mish_factor,
    MISH_ZERO,
    slope=-1.75,
    reach=(-0.63, 0.63),
)


def _excess(ops: Ops, x: Value, e: Value) -> Value:
    """c"""
    return ops.select(x < 0.0, ops.fma(e * 0.5, e, e), ops.fma(e, e, e) * 2.0)


def mish(ops: Ops, x: Value) -> Value:
    a = size(x)
    e = decay(a)
    top = ops.select(x < 0.0, ops.fma(e.plain * 0.5, e.lifted, e.lifted), e.plain * 2.0 * e.lifted)
    product = over_one_plus(top, _excess(ops, x, e.plain), a)
    return ops.fma(product, -drop(x.format), ops.select(x < 0.0, -0.0, x))


def mish_grad(ops: Ops, x: Value) -> Value:
    """Below zero it is e ((1 - a) (1 + e) + e / 2 + e^2 + e^3 / 4) / (1 + c)^2, with a = |x|.

    Above zero it is 1 - 2 e^2 (1 + c - 2 a (1 + e)) / (1 + c)^2. Just below zero the first form's rounding errors
    could add up to 4.7 ULP, so a polynomial serves there.
    """
    a = size(x)
    power, distance = decay(a), _ZERO.distance(a)
    e = power.plain
    excess = _excess(ops, x, e)
    far = ops.fma(ops.fma(ops.fma(e, 0.25, 1.0), e, 1.5 - a), e, 1.0 - a)
    below = ops.select(abs(distance) < 0.625, _ZERO.value(distance), far)
    above = ops.fma(ops.fma(e - a, 2.0, 2.0), e, ops.fma(a, -2.0, 1.0)) * (e * 2.0)
    square = ops.fma(excess, excess, excess * 2.0)
    general = reflected(x, over_one_plus(power.lifted, square, ops.select(x < 0.0, below, above)))
    return ops.select((x < 0.0) & (distance <= -0.625), _JUST_BELOW(x), general)


PLAIN = within_four_ulp([F64], mish=mish, mish_grad=mish_grad)
