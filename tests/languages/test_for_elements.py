import numpy as np
import pytest

from mathlib.core.formats import F32
from mathlib.hip.emulator import Emulation
from mathlib.ir import trace
from mathlib.language.grouping import can_group, for_elements


def halved_until_below(ops, x, limit):
    (small,) = ops.loop(lambda x: limit < x, lambda x: x * 0.5, x)
    return ops.branch(small < 1.0, lambda: small + x, lambda: small - limit), limit


def on_host(program, *args):
    return Emulation(program, arch=None, bitcode=None, ftz=False).on_host(0)(*args)


@pytest.mark.parametrize("size", [1, 3])
def test_elements_in_step_get_what_each_gets_alone(size):
    program = trace(halved_until_below, [F32, F32])
    x, limit = np.random.default_rng(0).uniform([[[0.1]], [[0.5]]], 4, (2, size, 200)).astype(np.float32)
    together = np.reshape(on_host(for_elements(program, size), *x, *limit), (2, -1))
    assert any(map(can_group, program.operations))
    assert np.array_equal(together, on_host(program, x.ravel(), limit.ravel()))
