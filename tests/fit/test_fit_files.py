"""Emitted files, built by their own compilers and judged by code that mathlib has no part in."""

import ctypes
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from fit.examples import EVERY_BFLOAT16, load, swish, ulps, worst_swish_error, written

import mathlib
from mathlib.catalog import Signature
from mathlib.core.formats import BF16, F32
from mathlib.cuda import nvrtc
from mathlib.fitting import emitters
from mathlib.ir import trace
from mathlib.languages import LANGUAGES

needs_gpp = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")


def on_host(header, name, x, *options):
    source, library = header.with_suffix(".cpp"), header.with_name(f"{name}{len(options)}.so")
    loop = f'extern "C" void apply(float* x, long n) {{ for (long i = 0; i < n; ++i) x[i] = {name}(x[i]); }}'
    source.write_text(f'#include "{header.name}"\n#include "{header.name}"\n{loop}\n')
    flags = ["-std=c++17", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", *options]
    subprocess.run(["g++", *flags, source, "-o", library], check=True)
    with np.errstate(invalid="ignore"):
        values = x.astype(np.float32)
    ctypes.CDLL(library).apply(ctypes.c_void_p(values.ctypes.data), ctypes.c_long(len(values)))
    return values


@needs_gpp
@pytest.mark.parametrize("options", [["-ffp-contract=off"], ["-march=native", "-ffp-contract=fast"]])
def test_the_header_meets_its_bound_on_the_host(tmp_path, options):
    results = on_host(written(swish(), "cpp", tmp_path), "swish", EVERY_BFLOAT16, *options)
    with np.errstate(invalid="ignore"):
        assert worst_swish_error(results.astype(BF16.numpy)) <= swish().variants[-1].error <= 1


@needs_gpp
def test_a_float32_fit_with_a_zero_meets_its_bound_on_every_input_in_range(tmp_path):
    header = tmp_path / "less_two.hpp"
    result = mathlib.fit("exp(x) - 2", max_ulp=4, range=(0.6, 0.8), target="portable", output=header)
    first, last = np.array([0.6, 0.8], np.float32).view(np.uint32)
    x = np.arange(first, last, dtype=np.uint32).view(np.float32)
    exact = 2 * np.expm1(x - np.float64(0.6931471805599453) - 2.3190468138462996e-17)
    assert 0.5 < ulps(on_host(header, "less_two", x), exact, 24).max() <= result.error <= 4
    assert header.read_text() == result.source and "within 4 ULP, for every float32 from 0.6 to 0.8" in result.source


@needs_gpp
def test_an_mpmath_function_with_a_kink_is_fitted_in_float16(tmp_path):
    (tmp_path / "mine.py").write_text("import mpmath\ndef exact(x): return x * x if x < 1.5 else mpmath.sqrt(x) + 1\n")
    header = tmp_path / "bent.hpp"
    mathlib.fit(f"{tmp_path}/mine.py:exact", dtype="float16", max_ulp=1, range=(1, 3), portable=True, output=header)
    x = np.unique(np.linspace(1, 3, 5000).astype(np.float16)).astype(np.float64)
    assert ulps(on_host(header, "bent", x).astype(np.float16), np.where(x < 1.5, x * x, np.sqrt(x) + 1), 11).max() <= 1


def test_the_header_uses_instructions_only_where_the_gpu_has_them():
    fast, *_, portable = swish().variants
    held = trace(lambda ops, x: ops.instruction("min_nan", x, 1.0), [F32], hardware=fast.platform.hardware)
    source = emitters.source("cpp", "f", F32, [replace(fast, program=held), portable])
    source += "__global__ void k(float* x) { *x = f(*x); }"
    assert [b"min.NaN" in nvrtc.build(source, arch, output="ptx") for arch in ("75", "80")] == [False, True]


def test_the_triton_file_picks_the_variant_of_the_gpu_that_it_is_compiled_for(tmp_path):
    triton = pytest.importorskip("triton")
    from triton.backends.compiler import GPUTarget

    path = written(swish(), "triton", tmp_path)
    path.write_text(path.read_text() + "\n@triton.jit\ndef kernel(x):\n    tl.store(x, swish(tl.load(x)))\n")
    source = triton.compiler.ASTSource(load(path, "kernel"), {"x": "*bf16"})
    assert "ex2.approx" in triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["ptx"]
    assert "v_exp_f32" in triton.compile(source, target=GPUTarget("hip", "gfx942", 64)).asm["amdgcn"]


_IN_THE_INTERPRETER = """
import numpy as np, triton.language as tl, types
from swish_triton import swish, triton

@triton.jit
def kernel(bits):
    i = tl.arange(0, 1 << 16)
    tl.store(bits + i, swish(tl.load(bits + i).to(tl.bfloat16, bitcast=True)).to(tl.uint16, bitcast=True))

class Tensor:
    dtype, array = "uint16", np.arange(1 << 16, dtype=np.uint16)
    def data_ptr(self): return self.array.ctypes.data
    def __getattr__(self, name):
        if name in ("untyped_storage", "cpu", "new_empty", "set_", "copy_", "storage_offset", "size", "stride"):
            return lambda *args, **keywords: self
        raise AttributeError(name)

kernel[(1,)](Tensor())
np.save("results.npy", Tensor.array)
"""


def test_the_triton_file_meets_its_bound_in_the_interpreter_without_mathlib(tmp_path):
    pytest.importorskip("triton")
    assert "import mathlib" not in written(swish(), "triton", tmp_path).read_text()
    (tmp_path / "run.py").write_text(_IN_THE_INTERPRETER)
    subprocess.run([sys.executable, "run.py"], cwd=tmp_path, env={**os.environ, "TRITON_INTERPRET": "1"}, check=True)
    assert worst_swish_error(np.load(tmp_path / "results.npy").view(BF16.numpy)) <= 1


@pytest.mark.parametrize("language", ["triton", "numba", "cpp"])
def test_each_language_reads_back_as_programs_that_give_the_same_bits(language):
    from mathlib.fitting.search.simulate import outcomes

    variants = [each for each in swish().variants if language != "numba" or each.platform.backend != "hip"]
    text = emitters.source(language, "f", BF16, variants, ["a comment \\", "with\na line break"])
    programs = emitters.read(text, language, [each.platform.hardware for each in variants])
    for variant, program in zip(variants, programs, strict=True):
        own, read = (outcomes(each, variant.platform.hardware, EVERY_BFLOAT16) for each in (variant.program, program))
        for first, second in zip(own, read, strict=True):
            assert np.array_equal(first, second, equal_nan=True)
    assert text.splitlines()[1].endswith(r"with\na line break") and not text.splitlines()[0].endswith("\\")


@pytest.mark.gpu
@pytest.mark.parametrize("language", ["triton", "numba"])
def test_the_file_meets_its_bound_on_the_gpu(tmp_path, language):
    import cupy

    path = written(swish(), language, tmp_path, slice(None, None, 1 if language == "triton" else 2))
    for ftz in (False, True):
        x = cupy.asarray(EVERY_BFLOAT16.view(np.uint16))
        LANGUAGES[language].launcher().user(load(path, "swish"), Signature((BF16,), (BF16,)), ftz=ftz)(
            [x], [y := x.copy()]
        )
        assert worst_swish_error(y.get().view(BF16.numpy)) <= 1


@pytest.mark.gpu
def test_the_triton_file_works_under_torch_compile(tmp_path):
    torch = pytest.importorskip("torch")
    path = written(swish(), "triton", tmp_path)
    kernel = "@triton.jit\ndef kernel(x, y):\n    i = tl.arange(0, 1024)\n    tl.store(y + i, swish(tl.load(x + i)))"
    path.write_text(f"{path.read_text()}\n{kernel}\n")
    kernel = load(path, "kernel")

    def apply(x):
        kernel[(1,)](x, y := torch.empty_like(x))
        return y

    x = torch.linspace(-70, 20, 1024, dtype=torch.bfloat16, device="cuda")
    results = torch.compile(apply, fullgraph=True)(x)
    assert worst_swish_error(results.double().cpu().numpy(), x.double().cpu().numpy()) <= 1


@pytest.mark.gpu
def test_with_a_gpu_a_float32_header_is_compiled_and_swept(tmp_path):
    result = mathlib.fit("x*exp(-x)", rtol=2**-9, range=(0.25, 8), target="cuda", via="cpp")
    assert all("compiled from this file" in each.basis for each in result.variants)
    assert 2**-24 < result.error <= 2**-9
