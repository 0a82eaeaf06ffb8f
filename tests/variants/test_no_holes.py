"""Every function of one argument takes the tightest requests, and keeps them beside its zeros."""

import numpy as np
import pytest

from mathlib import reference
from mathlib.catalog import FAMILIES, FUNCTIONS
from mathlib.core.floats import ulp_exponent
from mathlib.core.formats import BF16, F16, F32
from mathlib.core.targets import Target
from mathlib.dispatch import select
from mathlib.hip.emulator import Emulation

AMD = Target("hip", "gfx942")
UNARY = [
    function.name
    for function in FUNCTIONS.values()
    if len(function.params) == 1 and not (function.exact or function.outputs or function in FAMILIES["fast"])
]


@pytest.mark.parametrize("target", [Target("cuda", "90"), Target("cuda"), AMD], ids=str)
@pytest.mark.parametrize(("fmt", "max_ulp"), [(F16, 0.5), (BF16, 0.5), (F32, 1)], ids=str)
def test_no_function_is_refused(fmt, max_ulp, target):
    assert len(UNARY) > 55
    for name in UNARY:
        assert select(name, (fmt,), target, max_ulp).implementation != "default"


def served(name, x, max_ulp):
    program = select(name, (F16 if x.dtype == np.float16 else F32,), AMD, max_ulp).program
    return Emulation(program, ftz=True).on_host()(x)[0]


def test_float16_digamma_near_its_pole():
    assert served("digamma", np.float16([0.00615]), 0.5) == -163.125


ZEROS = {
    "j0": [2.4048256, 5.5200782, 11.791534, 2685.2764, 4.0645132e06, 2.1390802e07, 7.613945e11],
    "j1": [3.831706, -7.0155864, 166071.66, 2.4230735e06, 1.0999692e10, 3.8645895e28],
    "y0": [0.893577, 3.9576783, 82.46832, 154708.52, 1.0999692e10, 3.8645895e28],
    "y1": [2.1971414, 5.429681, 33658.24, 1.5971451e07, 7.613945e11, 2.193279e33],
    "digamma": [1.4616321, -0.50408304, -1.5734985, -2.6107209, -66.795906],
    "lgamma": [1, 2, -2.4570248, -2.7476826, -3.143581, -3.9552944],
    "logit": [0.5],
    "silu_grad": [-1.2784646],
    "gelu_grad": [-0.75179154],
    "gelu_tanh_grad": [-0.75246143],
    "mish_grad": [-1.1924312],
}
"""Floats beside the first zeros, and those that come closest to any zero."""


@pytest.mark.parametrize("name", ZEROS)
def test_float32_beside_zeros(name):
    steps = np.r_[-(4 ** np.arange(8)), 0, 4 ** np.arange(8)].astype(np.int32)
    x = (np.float32(ZEROS[name]).view(np.int32)[:, None] + steps).view(np.float32).ravel()
    exact = getattr(reference, name)(x.astype(np.float64))
    assert np.all(abs(exact.reshape(-1, steps.size)[:, 8]) < 1e-5)
    assert np.all(abs(served(name, x, 1) - exact) <= np.ldexp(1.0, ulp_exponent(exact, F32)))
