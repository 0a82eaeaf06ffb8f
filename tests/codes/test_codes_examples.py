"""The MXFP4 and NVFP4 examples, against quantisers written with NumPy and ml_dtypes."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from codes.interpreting import interpret
from codes.thorough import thorough
from ml_dtypes import float4_e2m1fn, float8_e4m3fn
from triton_kernels.kernels import TARGETS, compiled

EXAMPLES = Path(__file__).parents[2] / "examples"
TENSOR_SCALE = np.float32(0.37)


def in_interpreter(kernel, *args, **constants):
    interpret(kernel, *args, grid=(3,), **constants)


def on_gpu(kernel, *args, **constants):
    torch = pytest.importorskip("torch")
    moved = [torch.from_numpy(arg).cuda() if isinstance(arg, np.ndarray) else arg for arg in args]
    kernel[(3,)](*moved, **constants)
    for arg, tensor in zip(args, moved, strict=True):
        if isinstance(arg, np.ndarray):
            arg[...] = tensor.cpu().numpy()


everywhere = pytest.mark.parametrize("launch", [in_interpreter, pytest.param(on_gpu, marks=pytest.mark.gpu)])


def round_trip(name, launch, width, *scale, **rule):
    """Blocks of many sizes, one of ties, one of zeros, and last of all one with a NaN."""
    rng = np.random.default_rng(0)
    x = (rng.standard_normal((45, width)) * 2.0 ** rng.integers(-12, 10, (45, 1))).astype(np.float32)
    x[0], x[1], x[-1, 3] = np.resize([0.25, -0.75, 1.25, 1.75, -2.5, 3.5, 5, 6], width), 0, np.nan
    kernels = runpy.run_path(str(EXAMPLES / name))
    packed, scales, out = np.zeros((45, width // 2), np.uint8), np.zeros((45, 1), np.uint8), np.zeros_like(x)
    with np.errstate(all="ignore"):
        launch(kernels["quantise"], x, packed, scales, *scale, 45, BLOCKS=16, **rule)
        launch(kernels["dequantise"], packed, scales, out, *scale, 45, BLOCKS=16)
    assert np.isnan(out[-1]).all()
    return x[:-1], packed[:-1], scales[:-1], out[:-1]


def assert_elements(scaled, step, packed, out):
    elements = scaled.clip(-6, 6).astype(float4_e2m1fn)
    codes = elements.view(np.uint8)
    np.testing.assert_array_equal(packed, codes[:, ::2] | (codes[:, 1::2] << 4))
    np.testing.assert_array_equal(out, elements.astype(np.float32) * step)


@everywhere
@pytest.mark.parametrize("rule", ["floor", "ceil"])
def test_mxfp4(launch, rule):
    x, packed, scales, out = round_trip("triton_mxfp4.py", launch, 32, RULE=rule)
    amax = np.maximum(abs(x).max(axis=1, keepdims=True).astype(np.float64), 1e-60)
    exponent = (np.floor(np.log2(amax)) - 2 if rule == "floor" else np.ceil(np.log2(amax / 6))).clip(-127)
    np.testing.assert_array_equal(scales, exponent + 127)
    assert_elements(x / 2**exponent, 2**exponent, packed, out)


@everywhere
def test_nvfp4(launch):
    x, packed, scales, out = round_trip("triton_nvfp4.py", launch, 16, float(TENSOR_SCALE))
    wanted = (abs(x).max(axis=1, keepdims=True) / (6 * TENSOR_SCALE)).clip(0, 448).astype(float8_e4m3fn)
    np.testing.assert_array_equal(scales, wanted.view(np.uint8))
    step = wanted.astype(np.float32) * TENSOR_SCALE
    assert_elements(x / np.where(step == 0, np.inf, step), step, packed, out)


@pytest.mark.parametrize("backend", TARGETS)
def test_a_quantiser_compiles(backend):
    kernel = runpy.run_path(str(EXAMPLES / "triton_mxfp4.py"))["quantise"]
    types = {"x_ptr": "*bf16", "packed_ptr": "*u8", "scale_ptr": "*u8", "blocks": "i32"}
    assert compiled(kernel, backend, types, {"RULE": "ceil", "BLOCKS": 8}).kernel.startswith(b"\x7fELF")


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["triton_mxfp4.py", "triton_nvfp4.py"])
@thorough
def test_the_script_runs(name):
    pytest.importorskip("torch")
    output = subprocess.check_output([sys.executable, EXAMPLES / name], env=os.environ, text=True)
    assert 0.08 < float(output.split(": ")[1]) < 0.13
