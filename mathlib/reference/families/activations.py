"""Activations and their derivatives. Each is written from its definition, at a precision that covers cancellation."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from mathlib.core.floats import Array
from mathlib.reference.entry import (
    LIBRARY_ERROR,
    Entry,
    Estimate,
    Real,
    formula_host,
    from_library,
    near_half,
    scipy_host,
    scipy_special,
    within,
)
from mathlib.reference.precise import FAR_EXPONENT, Mpf, approaching, despite_cancellation, mp, vanishing

_CUBIC = Fraction("0.044715")
_EXPONENT_BITS = 2 * FAR_EXPONENT.bit_length()
"""Extra bits for an expression that goes into exp, which turns its absolute error into a relative one."""
_CLIPPED = 700.0
"""Far beyond where any result of at most 32 bits has reached its limit, and short of float64's underflow."""

Curve = Callable[[Mpf], Mpf]


def _tailed(curve: Curve, decay: Callable[[float], float], low: int, high: Callable[[float], Mpf]) -> Curve:
    """`curve`, which nears its asymptotes as exp(-decay(|x|)): zero from the side `low`, and `high(x)`."""

    def value(x: float) -> Mpf:
        if x < 0 and decay(-x) > FAR_EXPONENT:
            return low * vanishing(x)
        if x > 0 and decay(x) > mp.prec:
            return high(x)
        with mp.extraprec(_EXPONENT_BITS):
            return curve(mp.mpf(x)) or x

    return value


def _linear(size: float) -> float:
    return size


def _gaussian(size: float) -> float:
    return size * size / 2


def _cubic(size: float) -> float:
    return size * (1.59 + 0.071 * size * size)


def _below_x(x: float) -> Mpf:
    return approaching(x, x)


def _above(limit: float, x: float) -> Mpf:
    return limit if math.isinf(x) else Fraction(limit) * (1 + Fraction(1, 1 << mp.prec))


def _above_one(x: float) -> Mpf:
    return _above(1.0, x)


def _logistic(x: Mpf) -> Mpf:
    return 1 / (1 + mp.exp(-x))


def _log_one_plus_exp(x: Mpf) -> Mpf:
    return mp.log1p(mp.exp(x))


def _tanh_argument(x: Mpf, times: int = 1) -> Mpf:
    """Twice the argument of gelu_tanh's tanh. With `times` = 3, x times the derivative of that."""
    return mp.sqrt(8 / mp.pi) * (x + times * x**3 * _CUBIC.numerator / _CUBIC.denominator)


def _gate_grad(z: Mpf, growth: Mpf) -> Mpf:
    """The derivative of x sigmoid(z), where `growth` is x dz/dx."""
    return _logistic(z) * (1 + growth * _logistic(-z))


def _mish_grad(x: Mpf) -> Mpf:
    softplus = _log_one_plus_exp(x)
    return mp.tanh(softplus) + x * _logistic(x) / mp.cosh(softplus) ** 2


def _with_zero(curve: Curve) -> Curve:
    """A derivative whose two terms cancel between -2 and 0."""
    return lambda x: despite_cancellation(lambda: curve(x)) if -2 < x < 0 else curve(x)


def _sigmoid_grad(x: float) -> Mpf:
    return vanishing(x) if abs(x) > FAR_EXPONENT else 1 / (2 * mp.cosh(mp.mpf(x) / 2)) ** 2


def _tanh_grad(x: float) -> Mpf:
    return vanishing(x) if abs(x) > FAR_EXPONENT else 1 / mp.cosh(x) ** 2


_softplus = _tailed(_log_one_plus_exp, _linear, 1, lambda x: _above(x, x))


def _expit(x: Array) -> Array:
    return scipy_special().expit(x)


def _normal_density(x: Array) -> Array:
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def _fast_tanh_argument(x: Array, times: int = 1) -> Array:
    return math.sqrt(8 / math.pi) * x * (1 + times * float(_CUBIC) * x * x)


def _amplified(exponent: Array) -> Array:
    """The relative error of a function of exp(exponent), where the exponent has been rounded a few times."""
    return LIBRARY_ERROR + 2.0**-50 * np.clip(-exponent, 0, None)


def clipped(value: Array, error: Array) -> Estimate:
    """For an argument that was clipped so that the result keeps its sign. One this small is sure to round to zero."""
    return value, np.where(np.abs(value) < 2.0**-910, 0, error)


def _fast_silu(x: Array) -> Estimate:
    x = np.maximum(x, -_CLIPPED)
    return clipped(*near_half(x, within(x * _expit(x)), toward=1))


def _fast_gelu(x: Array) -> Estimate:
    x = np.maximum(x, -37)
    return clipped(*near_half(x, within(x * scipy_special().ndtr(x), _amplified(-(np.minimum(x, 0) ** 2))), toward=1))


def _fast_gelu_tanh(x: Array) -> Estimate:
    x = np.maximum(x, -20.9)
    z = _fast_tanh_argument(x)
    return clipped(*near_half(x, within(x * _expit(z), _amplified(z)), toward=1))


def _fast_softplus(x: Array) -> Array:
    return np.logaddexp(0, x)


def _fast_mish(x: Array) -> Estimate:
    x = np.maximum(x, -_CLIPPED)
    return clipped(*within(x * np.tanh(_fast_softplus(x))))


def _sum(first: Array, second: Array, relative: Array | float = LIBRARY_ERROR) -> Estimate:
    return clipped(first + second, (np.abs(first) + np.abs(second)) * relative)


def _fast_gate_grad(z: Array, growth: Array) -> Estimate:
    return _sum(_expit(z), growth * _expit(z) * _expit(-z), _amplified(z))


def _fast_silu_grad(x: Array) -> Estimate:
    x = np.clip(x, -_CLIPPED, _CLIPPED)
    return _fast_gate_grad(x, x)


def _fast_gelu_grad(x: Array) -> Estimate:
    x = np.clip(x, -37, 37)
    return _sum(scipy_special().ndtr(x), x * _normal_density(x), _amplified(-(np.minimum(x, 0) ** 2)))


def _fast_gelu_tanh_grad(x: Array) -> Estimate:
    x = np.clip(x, -20.9, 20.9)
    return _fast_gate_grad(_fast_tanh_argument(x), _fast_tanh_argument(x, 3))


def _fast_mish_grad(x: Array) -> Estimate:
    x = np.clip(x, -_CLIPPED, 100)
    softplus = _fast_softplus(x)
    return _sum(np.tanh(softplus), x * _expit(x) / np.cosh(softplus) ** 2)


def _fast_sigmoid_grad(x: Array) -> Array:
    return _expit(x) * _expit(-x)


def _usual_gate_grad(z: Array, growth: Array) -> Array:
    return _expit(z) * (1 + growth * _expit(-z))


def _usual_mish_grad(x: Array) -> Array:
    gate = np.tanh(_fast_softplus(x))
    return gate + x * _expit(x) * (1 - gate * gate)


ENTRIES: dict[str, Entry] = {
    "sigmoid": from_library(_tailed(_logistic, _linear, 1, lambda x: approaching(1.0, x)), scipy_host("expit")),
    "silu": Real(
        _tailed(lambda x: x * _logistic(x), _linear, -1, _below_x),
        _fast_silu,
        formula_host(lambda x: x * _expit(x), "x * scipy.special.expit(x)"),
    ),
    "gelu": Real(
        _tailed(lambda x: x * mp.ncdf(x), _gaussian, -1, _below_x),
        _fast_gelu,
        formula_host(lambda x: x * scipy_special().ndtr(x), "x * scipy.special.ndtr(x)"),
    ),
    "gelu_tanh": Real(
        _tailed(lambda x: x * _logistic(_tanh_argument(x)), _cubic, -1, _below_x),
        _fast_gelu_tanh,
        formula_host(lambda x: x * _expit(_fast_tanh_argument(x)), "x * scipy.special.expit of a cubic"),
    ),
    "softplus": from_library(_softplus, formula_host(_fast_softplus, "numpy.logaddexp(0, x)")),
    "logsigmoid": from_library(lambda x: -_softplus(-x), scipy_host("log_expit")),
    "mish": Real(
        _tailed(lambda x: x * mp.tanh(_log_one_plus_exp(x)), _linear, -1, _below_x),
        _fast_mish,
        formula_host(lambda x: x * np.tanh(_fast_softplus(x)), "x * numpy.tanh(numpy.logaddexp(0, x))"),
    ),
    "sigmoid_grad": from_library(_sigmoid_grad, formula_host(_fast_sigmoid_grad, "expit(x) * expit(-x)")),
    "tanh_grad": from_library(_tanh_grad, formula_host(lambda x: (1 / np.cosh(x)) ** 2, "(1 / numpy.cosh(x))**2")),
    "silu_grad": Real(
        _tailed(_with_zero(lambda x: _gate_grad(x, x)), _linear, -1, _above_one),
        _fast_silu_grad,
        formula_host(lambda x: _usual_gate_grad(x, x), "expit(x) * (1 + x * expit(-x))"),
    ),
    "gelu_grad": Real(
        _tailed(_with_zero(lambda x: mp.ncdf(x) + x * mp.npdf(x)), _gaussian, -1, _above_one),
        _fast_gelu_grad,
        formula_host(lambda x: scipy_special().ndtr(x) + x * _normal_density(x), "ndtr(x) + x * the normal density"),
    ),
    "gelu_tanh_grad": Real(
        _tailed(_with_zero(lambda x: _gate_grad(_tanh_argument(x), _tanh_argument(x, 3))), _cubic, -1, _above_one),
        _fast_gelu_tanh_grad,
        formula_host(
            lambda x: _usual_gate_grad(_fast_tanh_argument(x), _fast_tanh_argument(x, 3)),
            "the product rule over scipy.special.expit",
        ),
    ),
    "mish_grad": Real(
        _tailed(_with_zero(_mish_grad), _linear, -1, _above_one),
        _fast_mish_grad,
        formula_host(_usual_mish_grad, "the product rule over numpy.tanh"),
    ),
}
