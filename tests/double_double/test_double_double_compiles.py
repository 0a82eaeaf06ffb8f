import pytest
from double_double.screens import CASES, kernels
from toolchains.gfx942 import code_object

from mathlib.cuda import nvrtc


def test_every_reference_compiles_with_nvrtc():
    pytest.importorskip("cuda.bindings")
    binary = nvrtc.build(kernels(CASES), "90")
    assert all(f"run{index}\0".encode() in binary for index in range(len(CASES)))


def test_every_reference_compiles_for_gfx942():
    binary = code_object(kernels(CASES))
    assert all(f"run{index}.kd".encode() in binary for index in range(len(CASES)))
