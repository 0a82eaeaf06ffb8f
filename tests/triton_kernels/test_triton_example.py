"""examples/triton_gelu.py, in the interpreter and on the GPU."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import special
from triton_kernels.kernels import TARGETS, compiled, interpret

EXAMPLE = Path(__file__).parents[2] / "examples" / "triton_gelu.py"


@pytest.fixture(scope="module")
def bias_gelu():
    return runpy.run_path(str(EXAMPLE))["bias_gelu"]


def test_the_kernel_is_accurate_in_the_interpreter(bias_gelu):
    x = np.linspace(-9, 9, 150, dtype=np.float32).reshape(3, 50)
    bias, out = np.linspace(-1, 1, 50, dtype=np.float32), np.zeros_like(x)
    interpret(bias_gelu, x, bias, out, 50, BLOCK=64, grid=(3,))
    summed = (x + bias).astype(np.float64)
    np.testing.assert_allclose(out, summed * special.ndtr(summed), rtol=2**-23)


def test_the_kernel_gives_the_limits_at_the_infinities(bias_gelu):
    x, out = np.array([[-np.inf, np.inf]], np.float32), np.ones((1, 2), np.float32)
    interpret(bias_gelu, x, np.zeros(2, np.float32), out, 2, BLOCK=2, grid=(1,))
    assert out.tolist() == [[0, np.inf]]


@pytest.mark.parametrize("backend", TARGETS)
def test_the_kernel_compiles(bias_gelu, backend):
    assert compiled(bias_gelu, backend, {"columns": "i32"}, {"BLOCK": 128}).kernel.startswith(b"\x7fELF")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_script_runs(device):
    pytest.importorskip("torch")
    environment = os.environ | {"TRITON_INTERPRET": str(int(device == "cpu"))}
    output = subprocess.check_output([sys.executable, EXAMPLE], env=environment, text=True)
    label, error = output.split(": ")
    assert label.endswith(device) and float(error) < 1e-6
