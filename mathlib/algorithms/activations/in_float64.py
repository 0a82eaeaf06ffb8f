"""The activations and their derivatives within 1 ULP in float32: each by its definition, in float64."""

import math

from mpmath import mp, mpf

from mathlib.algorithms.activations.logistic import GELU_TANH_ZERO, SILU_ZERO
from mathlib.algorithms.activations.mish import MISH_ZERO, mish_gradient
from mathlib.algorithms.activations.normal import GELU_ZERO
from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.conversions import at_least, at_most
from mathlib.algorithms.primitives.exponential import LN2
from mathlib.algorithms.primitives.through_float64 import within_one_ulp
from mathlib.algorithms.primitives.zeros import mended_beside
from mathlib.algorithms.special.normal_tail import normcdf
from mathlib.ir import Ops, Value

_FLAT, _NORMAL_FLAT = 200.0, 17.0
"""Beyond these, exp(-|x|) and the normal density are far below every float32."""
_SLOPE, _CUBIC = math.sqrt(8 / math.pi), 0.044715


def _within(x: Value, limit: float) -> Value:
    return at_most(at_least(x, -limit), limit)


def _decay(ops: Ops, x: Value) -> Value:
    return float64.power(ops, -at_most(abs(x), _FLAT), *float64.LOG2_E)


def _logistic(ops: Ops, z: Value) -> tuple[Value, Value]:
    """sigmoid z and its derivative."""
    decay = _decay(ops, z)
    inverse = float64.reciprocal(ops, decay + 1.0)
    return ops.select(z < 0.0, decay * inverse, inverse), decay * inverse * inverse


def _tanh_argument(x: Value, times: int = 1) -> Value:
    """Twice the argument of gelu_tanh's tanh. With `times` = 3, x times the derivative of that."""
    return x * x.ops.fma(x * x, times * _CUBIC * _SLOPE, _SLOPE)


def _softplus(ops: Ops, x: Value) -> Value:
    return ops.fma(float64.log2_one_plus(ops, _decay(ops, x)), LN2, at_least(x, 0.0))


def _mish_gate(ops: Ops, x: Value) -> tuple[Value, Value]:
    """tanh(softplus x) = n / (n + 2), with e = exp x and n = e (e + 2); and its derivative."""
    grown = float64.power(ops, _within(x, _FLAT), *float64.LOG2_E)
    inverse = float64.reciprocal(ops, ops.fma(grown, grown + 2.0, 2.0))
    return grown * (grown + 2.0) * inverse, grown * ops.fma(grown, 4.0, 4.0) * inverse * inverse


def _exact_gate_grad(z: mpf, growth: mpf) -> mpf:
    return mp.sigmoid(z) * (1 + growth * mp.sigmoid(-z))


def _exact_gelu_tanh_grad(x: mpf) -> mpf:
    return _exact_gate_grad(*(mp.sqrt(8 / mp.pi) * (x + times * mpf(str(_CUBIC)) * x**3) for times in (1, 3)))


_MEND_SILU_GRAD = mended_beside("silu_grad", lambda x: _exact_gate_grad(x, x), f"-{SILU_ZERO}")
_MEND_GELU_GRAD = mended_beside("gelu_grad", lambda x: mp.ncdf(x) + x * mp.npdf(x), f"-{GELU_ZERO}")
_MEND_GELU_TANH_GRAD = mended_beside("gelu_tanh_grad", _exact_gelu_tanh_grad, f"-{GELU_TANH_ZERO}")
_MEND_MISH_GRAD = mended_beside("mish_grad", mish_gradient, f"-{MISH_ZERO}")


def _product_rule(factor: Value, gate: Value, derivative: Value) -> Value:
    return factor.ops.fma(factor, derivative, gate)


def _gelu_grad(ops: Ops, x: Value) -> Value:
    x = _within(x, _NORMAL_FLAT)
    density = _decay(ops, x * x * 0.5) * (1 / math.sqrt(2 * math.pi))
    return _MEND_GELU_GRAD(x, _product_rule(x, normcdf(ops, x), density))


def _gelu_tanh_grad(ops: Ops, x: Value) -> Value:
    x = _within(x, _NORMAL_FLAT)
    return _MEND_GELU_TANH_GRAD(x, _product_rule(_tanh_argument(x, 3), *_logistic(ops, _tanh_argument(x))))


VARIANTS = within_one_ulp(
    {
        "sigmoid": lambda ops, x: _logistic(ops, x)[0],
        "silu": lambda ops, x: at_least(x, -_FLAT) * _logistic(ops, x)[0],
        "gelu": lambda ops, x: at_least(x, -_FLAT) * normcdf(ops, x),
        "gelu_tanh": lambda ops, x: at_least(x, -_FLAT) * _logistic(ops, _tanh_argument(x))[0],
        "softplus": _softplus,
        "logsigmoid": lambda ops, x: -_softplus(ops, -x),
        "mish": lambda ops, x: at_least(x, -_FLAT) * _mish_gate(ops, x)[0],
        "sigmoid_grad": lambda ops, x: _logistic(ops, x)[1],
        "tanh_grad": lambda ops, x: _logistic(ops, x * 2.0)[1] * 4.0,
        "silu_grad": lambda ops, x: _MEND_SILU_GRAD(x, _product_rule(_within(x, _FLAT), *_logistic(ops, x))),
        "gelu_grad": _gelu_grad,
        "gelu_tanh_grad": _gelu_tanh_grad,
        "mish_grad": lambda ops, x: _MEND_MISH_GRAD(x, _product_rule(_within(x, _FLAT), *_mish_gate(ops, x))),
    }
)
