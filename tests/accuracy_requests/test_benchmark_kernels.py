"""The kernels that benchmarks time compute what their names say."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from mathlib.triton import launch

pytestmark = pytest.mark.gpu


@pytest.fixture
def real(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("real_kernels")


def run(workload, function):
    """The inputs and the output, as float64."""
    arrays, planned = workload.arrays(), workload.launch(function)
    launch.Kernel(planned.compiled(launch.current_target()))(planned.programs, *arrays)
    return [(array.get().astype(np.uint32) << 16).view(np.float32).astype(np.float64) for array in arrays]


def assert_close(got, expected):
    assert np.linalg.norm(got - expected) < 2**-7 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("mode", "function"),
    [("exp", "exp_rtol"), ("exp2", "tl_exp2"), ("soft cap", "tanh_rtol"), ("score", "softcap_unscaled")],
)
def test_attention(real, mode, function):
    q, k, v, out = run(real.Attention(mode, heads=2, length=256), getattr(real, function))
    scores = q @ k.transpose(0, 2, 1) / 128**0.5
    weights = np.exp(50 * np.tanh(scores / 50) if mode in ("soft cap", "score") else scores)
    assert_close(out, weights @ v / weights.sum(2, keepdims=True))


def test_matmul(real):
    a, b, out = run(real.Matmul(size=2048, depth=128), real.tanh_rtol)
    assert_close(out, np.tanh(a @ b.T))


def test_glu(real):
    gate, value, out = run(real.Glu(4096), real.silu_rtol)
    assert_close(out, gate / (1 + np.exp(-gate)) * value)


def test_rotary(real):
    x, out = run(real.Rotary(heads=2, length=64, size=1 << 15), real.sin_cos_rtol)
    turn = np.exp(1j * np.outer(np.arange(128) % 64, 10000 ** (-np.arange(64) / 64)))[:, None]
    assert_close(out[..., :64] + 1j * out[..., 64:], (x[..., :64] + 1j * x[..., 64:]) * turn)
