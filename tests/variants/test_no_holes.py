"""Every function of one argument takes the tightest requests."""

import numpy as np
import pytest

from mathlib.catalog import FAMILIES, FUNCTIONS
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
@pytest.mark.parametrize(("fmt", "max_ulp"), [(F16, 0.5), (BF16, 0.5)], ids=str)
def test_no_function_is_refused(fmt, max_ulp, target):
    assert len(UNARY) > 55
    for name in UNARY:
        assert select(name, (fmt,), target, max_ulp).implementation != "default"


def served(name, x, max_ulp):
    program = select(name, (F16 if x.dtype == np.float16 else F32,), AMD, max_ulp).program
    return Emulation(program, ftz=True).on_host()(x)[0]


def test_float16_digamma_near_its_pole():
    assert served("digamma", np.float16([0.00615]), 0.5) == -163.125
