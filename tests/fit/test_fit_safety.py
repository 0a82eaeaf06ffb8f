"""A fit loses no one's file, and is never silently wrong in the hands of a caller or a compiler."""

import ctypes
import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from fit.examples import load, swish, worst_swish_error, written

import mathlib
from mathlib.core.errors import UsageError
from mathlib.core.formats import BF16, F16, F32
from mathlib.core.request import Request
from mathlib.cuda import nvrtc
from mathlib.fitting import emitters, find
from mathlib.fitting.ownership import check_replaceable
from mathlib.formula import parse
from mathlib.languages import LANGUAGES

QUICK = {"dtype": "bfloat16", "max_ulp": 1, "range": (1, 2), "portable": True, "name": "f"}
CLANG = next(filter(None, map(shutil.which, ("clang++-19", "clang++"))), None)


@functools.cache
def square():
    return mathlib.fit("x*x", **QUICK)


def released(language):
    return (Path(__file__).parent / f"released/{language}.txt").read_text()


def test_a_hand_written_file_is_refused_before_the_search(tmp_path):
    (path := tmp_path / "kernels.py").write_text("import triton\n")
    with pytest.raises(UsageError, match="did not write"):
        mathlib.fit("x*x", **QUICK, output=path, progress=lambda doing, done: pytest.fail("the search began"))
    assert path.read_text() == "import triton\n"


def test_a_file_that_appears_during_the_search_is_kept(tmp_path):
    path = tmp_path / "kernels.py"
    with pytest.raises(UsageError, match="did not write"):
        mathlib.fit("x*x", **QUICK, output=path, progress=lambda doing, done: path.write_text("mine"))
    assert path.read_text() == "mine"


def test_a_fit_replaces_an_earlier_one(tmp_path):
    (path := tmp_path / "f.py").write_text(square().source)
    assert mathlib.fit("x + 1", **QUICK, output=path).source == path.read_text() != square().source


@pytest.mark.parametrize("version", ["now", "triton", "numba", "cpp"])
def test_a_file_is_ours_until_someone_adds_to_it(tmp_path, version):
    text, path = square().source if version == "now" else released(version), tmp_path / "f"
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n"), text.rstrip(), ""):
        path.write_bytes(saved.encode())
        check_replaceable(path)
    mine = (
        "inline float g(float x) { return x; }\n" if version == "cpp" else "\n\n@triton.jit\ndef g(x):\n    return x\n"
    )
    last = text.rindex("#endif" if version == "cpp" else "\n\n@")
    for edited in (text + mine, mine + text, text[:last] + mine + text[last:], text + "# note\n"):
        path.write_text(edited)
        with pytest.raises(UsageError, match="did not write"):
            check_replaceable(path)


def test_an_edited_number_or_a_binary_file_is_not_ours(tmp_path):
    for content in (square().source.replace("x * x", "x * 2").encode(), bytes(range(256))):
        (path := tmp_path / "f.py").write_bytes(content)
        with pytest.raises(UsageError, match="did not write"):
            check_replaceable(path)


def test_the_first_line_says_proven_only_if_nothing_is_assumed(tmp_path):
    assert "The bound is proven" in square().source.splitlines()[0]
    (tmp_path / "mine.py").write_text("def exact(x): return x * x\n")
    fit = mathlib.fit(f"{tmp_path}/mine.py:exact", rtol=2**-9, range=(1, 1.2), portable=True)
    assert "assumes that the function has no feature" in fit.source.splitlines()[0] and "proven" not in fit.source


@pytest.mark.parametrize("formula", ["-x*log(x)", "sqrt(x)*log(x)", "x/sqrt(x)", "x*log(-x)"])
def test_a_limit_that_exists_from_one_side_holds_at_both_zeros(formula):
    assert [parse(formula).value((zero,)) for zero in (0.0, -0.0)] == [0, 0]
    assert parse(formula).estimate(np.array([0.0, -0.0]))[0].tolist() == [0, 0]


def compile_cpp(folder, source, *options, compiler="g++"):
    if not compiler or not shutil.which(compiler):
        pytest.skip("needs g++ and clang++")
    (folder / "use.cpp").write_text(source)
    command = [compiler, "-std=c++17", "-O2", "-shared", "-fPIC", *options, "use.cpp", "-o", "use.so"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def on_host(folder, header, name, x):
    loop = f'extern "C" void apply(float* x, long n) {{ for (long i = 0; i < n; ++i) x[i] = {name}(x[i]); }}'
    assert compile_cpp(folder, header + loop).stderr == ""
    x = np.array(x, np.float32)
    ctypes.CDLL(folder / "use.so").apply(ctypes.c_void_p(x.ctypes.data), ctypes.c_long(len(x)))
    return x


def test_entropy_is_zero_at_both_zeros(tmp_path):
    fit = mathlib.fit("-x*log(x)", name="f", dtype="float16", max_ulp=1, range=(0, 1), portable=True, via="cpp")
    assert on_host(tmp_path, fit.source, "f", [0.0, -0.0, 1.0]).astype(np.float16).tolist() == [0, 0, 0]


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
def test_a_16_bit_header_gives_nan_for_exactly_the_floats_that_it_is_not_fitted_for(tmp_path, fmt):
    with np.errstate(all="ignore"):
        x = np.concatenate([np.arange(1 << 19, dtype=np.uint32) << 13, np.arange(1, 1 << 32, 65521, np.uint32)])
        x = x.view(np.float32)
        fits = x.astype(fmt.numpy).astype(np.float32) == x
    results = on_host(tmp_path, emitters.source("cpp", "f", fmt, square().variants), "f", x)
    assert np.array_equal(~np.isnan(results), fits)


@pytest.mark.parametrize(
    ("fmt", "wrong"), [(BF16, ["fp32", "fp16", "i16"]), (F16, ["fp32", "bf16", "i32"]), (F32, ["fp64", "i32"])], ids=str
)
def test_a_triton_function_takes_only_the_types_that_it_is_fitted_for(tmp_path, fmt, wrong):
    triton = pytest.importorskip("triton")
    from triton.backends.compiler import GPUTarget

    kernel = "\n@triton.jit\ndef kernel(x):\n    tl.store(x, f(tl.load(x)))\n"
    (path := tmp_path / "f.py").write_text(emitters.source("triton", "f", fmt, square().variants) + kernel)

    def build(dtype):
        return triton.compile(
            triton.compiler.ASTSource(load(path, "kernel"), {"x": f"*{dtype}"}), GPUTarget("cuda", 90, 32)
        )

    assert "mul" in build("bf16" if fmt == BF16 else "fp16").asm["ptx"]
    for dtype in wrong:
        with pytest.raises(triton.CompilationError) as raised:
            build(dtype)
        assert f"fitted for {fmt}" in str(raised.value.__cause__)


def test_a_numba_function_takes_only_the_types_that_it_is_fitted_for(tmp_path, monkeypatch):
    pytest.importorskip("mathlib.numba")
    from numba.cuda import compile_ptx, types

    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    function = load(written(swish(), "numba", tmp_path, slice(None, None, 2)), "swish").py_func
    assert "ex2.approx" in compile_ptx(function, (types.bfloat16,), device=True, cc=(9, 0))[0]
    for dtype in (types.float32, types.float16, types.int32):
        with pytest.raises(TypeError, match="fitted for bfloat16"):
            compile_ptx(function, (dtype,), device=True, cc=(9, 0))


_IN_THE_SIMULATOR = """
import ml_dtypes, numpy as np
from swish_numba import cuda, swish

@cuda.jit
def kernel(x):
    for i in range(len(x)):
        x[i] = swish(x[i])

kernel[1, 1](x := np.linspace(-20, 20, 64).astype(ml_dtypes.bfloat16))
np.save("results.npy", x.astype(np.float64))
kernel[1, 1](np.ones(1, np.float32))
"""


def test_numbas_simulator_gives_the_values_and_refuses_other_types_too(tmp_path):
    pytest.importorskip("numba_cuda")
    written(swish(), "numba", tmp_path, slice(None, None, 2))
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    done = subprocess.run([sys.executable, "-c", _IN_THE_SIMULATOR], cwd=tmp_path, env=environment, capture_output=True)
    assert b"fitted for bfloat16: pass a bfloat16, not a float32" in done.stderr
    assert worst_swish_error(np.load(tmp_path / "results.npy"), np.linspace(-20, 20, 64).astype(BF16.numpy)) <= 1


@pytest.mark.parametrize("name", ["gamma", "gammaf", "significand", "drem", "normcdff", "signbit", "max"])
def test_a_name_of_the_c_or_cuda_library_is_refused(name):
    with pytest.raises(UsageError, match="is taken"):
        emitters.check_name(name, LANGUAGES["cpp"])


@pytest.mark.parametrize("compiler", ["g++", CLANG])
@pytest.mark.parametrize("other", ['extern "C" double mine(double);\n', 'extern "C" float mine(float);\n'])
def test_any_other_function_of_the_same_name_stops_the_build(tmp_path, compiler, other):
    header, use = emitters.source("cpp", "mine", F32, square().variants), "float use(float x) { return mine(x * 1.0); }"
    assert compile_cpp(tmp_path, header + use, "-Wall", "-Wextra", compiler=compiler).stderr == ""
    for source in (other + header, header + other):
        assert compile_cpp(tmp_path, source + use, compiler=compiler).returncode


@pytest.mark.parametrize("compiler", ["g++", CLANG])
@pytest.mark.parametrize(
    "options",
    [
        "-ffast-math",
        "-Ofast",
        "-ffinite-math-only",
        "-funsafe-math-optimizations",
        "-fassociative-math -fno-signed-zeros -fno-trapping-math",
        "-ffast-math -fno-finite-math-only",
    ],
)
def test_fast_math_and_its_parts_stop_the_build(tmp_path, compiler, options):
    header = emitters.source("cpp", "f", F32, square().variants)
    done = compile_cpp(tmp_path, header, *options.split(), compiler=compiler)
    assert done.returncode and "-fno-fast-math" in done.stderr


@pytest.mark.skipif(not CLANG, reason="needs clang")
def test_the_header_compiles_for_amd_unless_sums_may_be_reordered():
    from mathlib.hip import clang

    source = emitters.source("cpp", "f", BF16, swish().variants) + "__global__ void k(float* x) { *x = f(*x); }"
    assert "llvm.amdgcn.exp2" in clang.llvm_assembly(source, "gfx942")
    for option in ("-funsafe-math-optimizations", "-fno-honor-nans"):
        with pytest.raises(mathlib.MathlibError, match="An error here"):
            clang.llvm_assembly(source, "gfx942", [option])


@pytest.mark.parametrize("fmt", [F32, F16, BF16], ids=str)
def test_the_kernel_that_runs_a_header_on_the_gpu_compiles(fmt):
    from mathlib.fitting.compiled import compiled

    class Loader:
        arch = "90"

        def load(self, binary, name):
            assert name.encode() in binary
            return [None]

    assert len(compiled(swish().variants[0], "cpp", fmt, Loader())) == 2
    assert b"ex2" in nvrtc.build(
        emitters.source("cpp", "f", fmt, swish().variants) + "__global__ void k(float* x) { *x = f(*x * 1.0); }",
        "90",
        ["--use_fast_math"],
        "ptx",
    )


def test_both_zeros_go_to_the_piece_where_a_domain_begins_so_that_minus_zero_needs_no_patch():
    code = find("-x*log(x)", "float32", Request(rtol=2**-9, range=(-1e-3, 1e-3)), "cuda")
    assert all(each.op != "eq" for each in code.program.operations)
