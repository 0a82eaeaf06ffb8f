"""`mathlib.numba` under numba-cuda-mlir, which `.ci/run` installs."""

import math
import re
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("numba_cuda_mlir")

from numba_cuda_mlir import cuda, types
from numba_cuda_mlir.numba_cuda.core.errors import TypingError

import mathlib.numba as ml
from mathlib import reference
from mathlib.catalog import FUNCTIONS
from tools.mlir_kernels.compiling import numba_mlir_kernel

FLOATS = types.float32[::1]


def ptx_of(kernel, arch="90a", **options):
    return numba_mlir_kernel(kernel, (FLOATS,), arch, **options)[1]


@pytest.mark.parametrize("arch", ["80", "90a", "100a"])
def test_constants_requests_and_tuples_are_as_in_numba_cuda(arch):
    def kernel(x):
        sine, cosine = ml.sincos(x[0])
        x[1] = ml.pow(sine, 2.5) + ml.exp(cosine, rtol=2**-9, range=(None, 0)) + ml.gelu(x[2], stored_as=x.dtype)
        x[3] = ml.decode(ml.encode(ml.softcap(x[3], 50.0, atol=2**-4), "e4m3"), format="e4m3")

    def only_float32(x):
        x[0] = ml.atan2(x[0], 1) + ml.fdiv(x[1], -2 * math.pi)

    assert ("cvt.rn.satfinite.e4m3x2" in ptx_of(kernel, arch)) == (arch != "80")
    assert ".f64" not in ptx_of(only_float32, arch)


UP_TO_ZERO = (None, 0.0)


def test_a_range_may_be_written_in_any_way():
    def kernel(x):
        local = ((None, None), (1, None))
        x[0] = ml.fdiv(x[0], x[1], rtol=2**-9, range=local) + ml.exp(x[2], rtol=2**-9, range=UP_TO_ZERO)
        if x[0] > 0:
            x[1] = ml.fdiv(x[2], x[3], rtol=2**-9, range=local) + ml.exp(x[3], rtol=2**-9, range=(-math.inf, 0))
        x[2] = ml.fdiv(x[4], x[5], rtol=2**-9, range=(None, (1.0, 100.0)))

    assert ptx_of(kernel).count("ex2.approx") == 2


@pytest.mark.parametrize("dtype", [types.float32, types.float64], ids=str)
def test_it_shares_libdevice_with_the_math_module(dtype):
    names = sorted(set(dir(math)) & set(FUNCTIONS) - {"frexp", "modf", "ldexp", "cbrt", "fma"})
    calls = [f"{name}({', '.join(['x[0]'] * len(FUNCTIONS[name].params))})" for name in names]
    lines = [f"x[{2 * k}] = ml.{call}; x[{2 * k + 1}] = math.{call}" for k, call in enumerate(calls)]
    lines += ["x[99] = max(x[1], x[2]) + ml.fmax(x[1], x[3]) + x[4] % x[5] + x[6] ** 3 + ml.pow(x[7], 5)"]
    exec("\n    ".join(["def kernel(x):", *lines]), scope := {"ml": ml, "math": math, "__name__": __name__})
    assert len(names) > 30 and numba_mlir_kernel(scope["kernel"], (dtype[::1],), "90a")[0]


def test_bounds_measured_on_sm_90_stay_out_of_code_that_can_travel():
    def direct(x):
        x[0] = ml.tanh(x[0], rtol=2**-15)

    helper = cuda.jit(device=True, inline="never")(lambda x: ml.tanh(x, rtol=2**-15))

    def indirect(x):
        x[0] = helper(x[0])

    assert "tanh.approx" in ptx_of(direct)
    assert "tanh.approx" not in ptx_of(direct, "90") + ptx_of(indirect)


@pytest.mark.parametrize("arch", ["90a", "100a"])
def test_fastmath_changes_no_instruction_of_a_request(arch):
    def kernel(x):
        x[0] = ml.log(x[0], max_ulp=1, portable=True) + ml.exp(x[1], max_ulp=0.5)

    plain, fast = (re.findall(r"\w+\S*\.f(?:32|64)", ptx_of(kernel, arch, fastmath=each)) for each in (False, True))
    assert sorted(plain) == sorted(name.replace("add.ftz", "add", 1) for name in fast)
    assert sum(".ftz" in name for name in fast) <= 1  # the kernel's own sum


def test_a_bad_call_is_a_typing_error_with_its_cure():
    def too_tight(x):
        x[0] = ml.exp(x[0], max_ulp=0.1)

    def whole_array(x):
        x[0] = ml.exp(x)

    for kernel, message in [(too_tight, "max_ulp=0.5"), (whole_array, "Pass one element")]:
        with pytest.raises(TypingError, match=message):
            ptx_of(kernel)


@pytest.mark.gpu
@pytest.mark.parametrize("fastmath", [False, True])
def test_its_own_launcher_gives_the_values_that_were_asked_for(fastmath):
    import cupy

    @cuda.jit(device=True)
    def helper(x):
        return ml.tanh(x, rtol=2**-15)

    @cuda.jit(fastmath=fastmath)
    def kernel(x, out):
        i = cuda.grid(1)
        out[0, i] = ml.sin(x[i], max_ulp=0.5)
        out[1, i] = ml.gelu(x[i], rtol=2**-9)
        out[2, i] = helper(x[i])
        out[3, i] = ml.erf(x[i])

    x = np.linspace(-9, 9, 1 << 16, dtype=np.float32)
    out = cupy.full((4, x.size), np.nan, np.float32)
    kernel[x.size // 256, 256](cupy.asarray(x), out)
    sine, *others = out.get()
    np.testing.assert_array_equal(sine, reference.sin(x))
    for got, name, rtol in zip(others, ("gelu", "tanh", "erf"), (2**-9, 2**-15, 2**-21), strict=True):
        np.testing.assert_allclose(got, getattr(reference, name)(x.astype(np.float64)), rtol=rtol)


_WITHOUT_NUMBA_CUDA = """
import sys
sys.modules.update(numba=None, numba_cuda=None)
from numba_cuda_mlir import types
from tools.mlir_kernels.compiling import numba_mlir_kernel

def kernel(x):
    x[0] = 1
numba_mlir_kernel(kernel, (types.float32[::1],), "90a")  # so that the compiler has started

import mathlib.numba as ml
def kernel(x):
    x[0] = ml.exp2(x[0], rtol=2**-9)
print("ex2.approx" in numba_mlir_kernel(kernel, (types.float32[::1],), "90a")[1])
"""


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_it_needs_no_numba_cuda_and_may_be_imported_late():
    done = python(_WITHOUT_NUMBA_CUDA)
    assert done.stdout == "True\n", done.stderr


def test_a_version_that_cannot_work_is_named():
    done = python("import numba_cuda_mlir; numba_cuda_mlir.__version__ = '0.4.0'; import mathlib.numba")
    assert "0.6 or later, and this is 0.4.0" in done.stderr
