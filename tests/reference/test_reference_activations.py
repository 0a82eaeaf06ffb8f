"""The references of the activations family against their definitions as typed, torch, SciPy and their own bounds."""

import math

import mpmath
import numpy as np
import pytest
from overloads.cases import inputs
from reference.hard_inputs import around
from reference.test_reference_estimates import check_bounds, overload

from mathlib import reference
from mathlib.catalog import FAMILIES, FUNCTIONS
from mathlib.core.floats import round_to, to_ordinals
from mathlib.core.formats import BF16, F32
from mathlib.reference import arrays as evaluation
from mathlib.reference.truth import truth

mp = mpmath.MPContext()
mp.prec = 1400  # enough to take 1 + tanh as typed

NAMES = [function.name for function in FAMILIES["activations"]]
UNARY = [name for name in NAMES if len(FUNCTIONS[name].params) == 1]
ZEROS = [-1.2784645, -0.7517915, -0.7524614, -1.1924312, 1.4616321, -0.504083, -7.687788, 0.5]
INF, NAN = math.inf, math.nan

AS_TYPED = {
    "sigmoid": lambda x: 1 / (1 + mp.exp(-x)),
    "silu": lambda x: x / (1 + mp.exp(-x)),
    "gelu": lambda x: x * (1 + mp.erf(x / mp.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (x + mp.mpf("0.044715") * x**3))) / 2,
    "softplus": lambda x: mp.log(1 + mp.exp(x)),
    "logsigmoid": lambda x: mp.log(1 / (1 + mp.exp(-x))),
    "mish": lambda x: x * mp.tanh(mp.log(1 + mp.exp(x))),
    "tanh": mp.tanh,
    "log_ndtr": lambda x: mp.log((1 + mp.erf(x / mp.sqrt(2))) / 2),
    "i0e": lambda x: mp.besseli(0, x) * mp.exp(-abs(x)),
    "i1e": lambda x: mp.besseli(1, x) * mp.exp(-abs(x)),
}

LIMITS = {
    "sigmoid": (0.0, 0.5, 0.5, 1.0),
    **dict.fromkeys(("silu", "gelu", "gelu_tanh", "mish"), (-0.0, -0.0, 0.0, INF)),
    "softplus": (0.0, math.log(2), math.log(2), INF),
    "logsigmoid": (-INF, -math.log(2), -math.log(2), -0.0),
    "sigmoid_grad": (0.0, 0.25, 0.25, 0.0),
    "tanh_grad": (0.0, 1.0, 1.0, 0.0),
    **dict.fromkeys(("silu_grad", "gelu_grad", "gelu_tanh_grad"), (-0.0, 0.5, 0.5, 1.0)),
    "mish_grad": (-0.0, 0.6, 0.6, 1.0),
    "logit": (NAN, -INF, -INF, NAN),
    "digamma": (NAN, INF, -INF, INF),
    "log_ndtr": (-INF, -math.log(2), -math.log(2), -0.0),
    "i0e": (0.0, 1.0, 1.0, 0.0),
    "i1e": (-0.0, -0.0, 0.0, 0.0),
}
"""At -inf, -0, 0 and inf."""


@pytest.mark.parametrize("name", [name for name in UNARY if name.removesuffix("_grad") in AS_TYPED])
def test_float64_results_are_the_definition_rounded(name):
    forward, step = AS_TYPED[name.removesuffix("_grad")], mp.ldexp(1, -150)
    for x in (-20.25, -9.5, *ZEROS[:4], -0.1, 1e-9, 2.75, 19.0):
        exact = (forward(x + step) - forward(x - step)) / (2 * step) if name.endswith("_grad") else forward(mp.mpf(x))
        assert getattr(reference, name)(x) == float(exact), x


@pytest.mark.parametrize("name", ["logit", "digamma", "log_ndtr", "i0e", "i1e", "xlogy", "xlog1py"])
def test_scipy_agrees(name):
    from scipy import special

    x = np.concatenate([np.linspace(-3.1, 3.1, 23), [0, 1, -1, 0.25, -300.5, 300.5, 1e9]])
    args = np.meshgrid(*[np.append(x[::3], [0, -1, INF, -INF, NAN])] * 2) if name.startswith("x") else [x]
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(getattr(reference, name)(*args), getattr(special, name)(*args), rtol=1e-13)


@pytest.mark.parametrize("name", UNARY)
def test_limits_and_signs_of_zero(name):
    for dtype in (np.float32, np.float64):
        got = getattr(reference, name)(np.array([-INF, -0.0, 0.0, INF, NAN], dtype))
        assert repr(got.tolist()) == repr(np.array([*LIMITS[name], NAN], dtype).tolist())


def test_logaddexp_of_infinities_and_far_apart_arguments():
    x, y = np.array([[INF, INF], [-INF, -INF], [INF, -INF], [-INF, 3], [0, -700], [1e308, -1e308], [NAN, INF]]).T
    np.testing.assert_array_equal(reference.logaddexp(x, y), [INF, -INF, INF, 3, math.exp(-700), 1e308, NAN])


@pytest.mark.parametrize("name", NAMES)
def test_the_fast_bounds_hold(name):
    check_bounds(name, *inputs(FUNCTIONS[name], overload(name, F32), 200, seed=2))
    if name in UNARY:
        marks = to_ordinals(round_to([*ZEROS, -10.5, -13.9, 13.9, -103, 2.0**-60, -(2.0**30)], F32), F32)
        check_bounds(name, around(marks, F32, [-1000, -1, 0, 1, 1000]))


@pytest.mark.parametrize("name", NAMES)
def test_few_inputs_are_left_to_mpmath(name, monkeypatch):
    calls = []
    monkeypatch.setattr(evaluation, "truth", lambda *call: calls.append(call) or truth(*call))
    rng = np.random.default_rng(0)
    for fmt in (F32, BF16):
        shape = (len(FUNCTIONS[name].params), 1 << 15)
        getattr(reference, name)(*rng.integers(0, 1 << fmt.bits, shape, fmt.storage.numpy).view(fmt.numpy))
    assert len(calls) < 64
