"""The header through CuPy and nvcc, as the manual shows it."""

import runpy
import shutil
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from cpp_header.sources import ptx

import mathlib
from mathlib import reference
from mathlib.core.floats import same_bits

EXAMPLES = Path(__file__).parents[2] / "examples"
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")


def elementwise(inputs, outputs, operation):
    import cupy

    options = mathlib.cupy_options()
    return cupy.ElementwiseKernel(inputs, outputs, operation, preamble="#include <mathlib.hpp>", options=options)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_elementwise_kernels_keep_the_type(dtype):
    import cupy

    x = np.array([0.3, -7.5, 100, np.inf], dtype)
    n = np.array([3, -(1 << 40), 1 << 32, 0])
    operation = "up = mathlib::nextafter(x, 1000); scaled = mathlib::ldexp(x, n); m = mathlib::frexp(x, &e)"
    got = elementwise("T x, int64 n", "T up, T scaled, T m, int32 e", operation)(cupy.asarray(x), cupy.asarray(n))
    clamped = n.clip(-(1 << 31), (1 << 31) - 1).astype(np.int32)
    expected = reference.nextafter(x, np.full_like(x, 1000)), reference.ldexp(x, clamped), *reference.frexp(x)
    assert all(same_bits(one.get(), other).all() for one, other in zip(got, expected, strict=True))


@pytest.mark.gpu
def test_mixed_arguments_keep_their_values():
    import cupy

    values = {
        "pow(h, 2)": 9,
        "pow(2, b)": 16,
        "pow(-2.f, 3L)": -8,
        "hypot(h, b)": 5,
        "fmax(h, 3.1)": 3.1,
        "fma(b, 2, -1)": 7,
        "sqrt(2)": 2**0.5,
        "ldexp(1, -1ULL)": np.inf,
        "abs(-1u)": 2**32 - 1,
        "ull2double_rz(-1u)": 2**32 - 1,
        "clz(1L)": 63,
        "brev(1u)": 2**31,
    }
    operation = "".join(f"out[{k}] = mathlib::{call};" for k, call in enumerate(values))
    out = cupy.zeros(len(values))
    h, b = cupy.asarray(np.float16([3])), cupy.asarray(np.array([4], ml_dtypes.bfloat16))
    elementwise("H h, B b", "raw float64 out", operation)(h, b, out)
    assert dict(zip(values, out.tolist(), strict=True)) == values


@pytest.mark.gpu
def test_cupy_flushes_plain_calls_but_not_bounded_or_exact_ones_and_the_manuals_cure_works():
    import cupy

    source = """#include <mathlib.hpp>
    extern "C" __global__ void k(float* p) {
      p[1] = mathlib::asin(p[0]), p[2] = mathlib::asin(p[0], mathlib::max_ulp<3, 4>), p[3] = mathlib::mul_rn(p[0], 1);
    }"""
    binary, _ = cupy.cuda.compiler.compile_using_nvrtc(source, mathlib.cupy_options())
    module = cupy.cuda.Module()
    module.load(binary)
    flushing = cupy.RawKernel(source, "k", options=mathlib.cupy_options())
    for kernel, expected in ((flushing, [5, 0, 5, 5]), (module.get_function("k"), [5, 5, 5, 5])):
        bits = cupy.array([5, 9, 9, 9], np.uint32)
        kernel((1,), (1,), (bits,))
        assert bits.tolist() == expected


@pytest.mark.gpu
def test_a_reduction_finds_the_header_by_its_whole_path():
    import cupy

    preamble = f'#include "{mathlib.include_dir()}/mathlib.hpp"'
    steps = "mathlib::exp2(value)", "a + b", "y = mathlib::log2(a)", "0"
    log_sum_exp2 = cupy.ReductionKernel("T value", "T y", *steps, "log_sum_exp2", preamble=preamble)
    assert log_sum_exp2(cupy.ones(1024, np.float32)).item() == pytest.approx(11)


@pytest.mark.gpu
def test_the_cupy_example(capsys):
    runpy.run_path(EXAMPLES / "cupy_gelu.py", run_name="__main__")
    lines = [f"gelu(1) = 0.841 in float{bits}" for bits in (16, 32, 64)]
    assert capsys.readouterr().out.splitlines() == [*lines, "misrounded: 0"]


def test_the_cupy_examples_source_compiles():
    assert ".entry exact_tanh" in ptx(runpy.run_path(EXAMPLES / "cupy_gelu.py")["SOURCE"], options=["-ftz=true"])


def nvcc(source, output, *options):
    flags = ["-std=c++17", f"-I{mathlib.include_dir()}", "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror"]
    subprocess.run(["nvcc", *flags, *options, source, "-o", output], check=True)
    return output


@needs_nvcc
def test_nvcc_builds_the_example_with_a_bound_in_both_passes(tmp_path):
    source = tmp_path / "both.cu"
    bounded = "*p = mathlib::exp(mathlib::tanh(*p, mathlib::max_ulp<1>), mathlib::correctly_rounded);"
    source.write_text(
        f'#include "{EXAMPLES / "cuda_quantiles.cu"}"\n__global__ void bounded(__half* p) {{ {bounded} }}'
    )
    assert b"bounded" in nvcc(source, tmp_path / "both.o", "-c", "-arch=sm_90").read_bytes()


@pytest.mark.gpu
@needs_nvcc
def test_the_cuda_example(tmp_path):
    program = nvcc(EXAMPLES / "cuda_quantiles.cu", tmp_path / "quantiles", "-arch=native")
    printed = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["16 bits: 0.674316", "32 bits: 0.674490", "64 bits: 0.674490"]
