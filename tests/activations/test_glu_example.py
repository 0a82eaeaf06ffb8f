"""examples/triton_glu.py, which checks itself against torch's autograd."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from triton_kernels.kernels import TARGETS, compiled

EXAMPLE = Path(__file__).parents[2] / "examples" / "triton_glu.py"


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_both_units_match_autograd_in_every_type(device):
    pytest.importorskip("torch")
    environment = os.environ | {"TRITON_INTERPRET": str(int(device == "cpu"))}
    output = subprocess.check_output([sys.executable, EXAMPLE], env=environment, text=True)
    assert output.count("match float64 autograd") == 6


@pytest.mark.parametrize("backend", TARGETS)
def test_the_backward_kernel_compiles(backend):
    pytest.importorskip("torch")
    kernel, constants = runpy.run_path(str(EXAMPLE))["glu_backward"], {"KIND": "geglu", "BLOCK": 128}
    assert compiled(kernel, backend, {"size": "i32"}, constants).kernel.startswith(b"\x7fELF")
