"""The modified Bessel functions of the second kind, of orders 0 and 1, with and without the factor exp(x).

Up to 1 they are a logarithm and two series in x^2 (DLMF 10.31.1). Beyond, K = exp(-x) u P(u) with u = 1 / sqrt(x).
The arithmetic is in the format of x, and has no branch.
"""

import math
from functools import partial

from mpmath import mp, mpf

from mathlib.algorithms.activations.arithmetic import FORMATS, polynomial, reciprocal
from mathlib.algorithms.activations.decay import Decay, decay, drop, size
from mathlib.algorithms.activations.natural_log import log_of_normal
from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.conversions import is_positive_finite, magnitude
from mathlib.algorithms.primitives.through_float64 import in_16_bits, within_one_ulp
from mathlib.algorithms.special.working import SOURCE
from mathlib.algorithms.variant import Plain
from mathlib.catalog.claim import Claim
from mathlib.core.formats import F32
from mathlib.ir import Ops, Recipe, Value

_LEVEL = 1.25
"""About sqrt(pi / 2), the limit of P."""


def _of_logarithm(order: int, square: mpf) -> mpf:
    x = mp.sqrt(square)
    return (mp.besseli(order, x) / x**order - (0.5 if order else 1)) / square


def _regular(order: int, square: mpf) -> mpf:
    x = mp.sqrt(square)
    rest = mp.besselk(order, x) + (-1) ** order * mp.log(x) * mp.besseli(order, x)
    return (rest - 1 / x) / x if order else rest


def _envelope(order: int, centred: mpf) -> mpf:
    x = (centred + 0.5) ** -2
    return mp.besselk(order, x) * mp.exp(x) * mp.sqrt(x) - _LEVEL


_OF_LOGARITHM, _REGULAR, _ENVELOPE = (
    [polynomial(f"k{order}, {part}", partial(curve, order), interval, spare_bits=spare) for order in (0, 1)]
    for part, curve, interval, spare in (
        ("factor of the logarithm", _of_logarithm, (0, 1), -1),
        ("regular part", _regular, (0, 1), 2),
        ("envelope", _envelope, (-0.5, 0.5), 1),
    )
)


def _near(ops: Ops, order: int, x: Value, raised: Value, lift: float) -> Value:
    """K0, or K1 / lift. `raised` is x lift, which is a normal number."""
    square, logarithm = x * x, log_of_normal(raised, twos=ops.const(-math.log2(lift), x.format))
    series, regular = _OF_LOGARITHM[order](square), _REGULAR[order](square)
    if order == 0:
        return ops.fma(-logarithm, square * series, regular) - logarithm
    pole = reciprocal(raised) if x.dtype == F32 else float64.reciprocal(ops, raised)
    rest = x * ops.fma(logarithm, ops.fma(square, series, 0.5), regular)
    return pole + ops.fma(ops.fma(-raised, pole, 1.0), pole, rest * (1 / lift))


def _far(ops: Ops, order: int, x: Value) -> Value:
    """exp(x) K"""
    root = ops.instruction("rsqrt", x) if x.dtype == F32 else float64.inverse_sqrt(ops, x)
    error = ops.fma(x * root * -0.5, root, 0.5)
    envelope = _ENVELOPE[order](ops.fma(root, error, root - 0.5))
    return ops.fma(root, _LEVEL, root * ops.fma(error, envelope + _LEVEL, envelope))


def _bessel_k(ops: Ops, x: Value, order: int, scaled: bool) -> Value:
    fmt, is_near = x.format, x <= 1.0
    # A subnormal is read from its bits, since a kernel may flush it.
    lift, is_subnormal = 2.0**fmt.precision, x.bits < 1 << (fmt.precision - 1)
    raised = ops.select(is_subnormal, x.bits.to(fmt) * (fmt.min_subnormal * lift), x * lift)
    near, far = _near(ops, order, x, raised, lift), _far(ops, order, x)
    if scaled:
        growth = decay(-x)
        near = Decay(growth.excess, growth.scale * drop(fmt)).times(near)
    else:
        far = decay(size(x)).times(far) * drop(fmt)
    at_edge = ops.select(magnitude(x).eq(0), math.inf, ops.select(x.eq(math.inf), ops.const(0.0, fmt), math.nan))
    return ops.select(is_positive_finite(x), ops.select(is_near, near * lift if order else near, far), at_edge)


_RECIPES: dict[str, Recipe] = {
    f"k{order}{'e' * scaled}": partial(_bessel_k, order=order, scaled=scaled)
    for order in (0, 1)
    for scaled in (False, True)
}
PLAIN = [Plain(name, FORMATS, recipe, (Claim(4, "ulp", SOURCE),)) for name, recipe in _RECIPES.items()]
VARIANTS = in_16_bits(_RECIPES) + within_one_ulp(_RECIPES)
