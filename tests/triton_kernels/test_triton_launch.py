"""The launchers behind `--via triton` and the measurement of a user's function."""

import numpy as np
import pytest
import triton
import triton.language as tl
from triton_kernels.kernels import define

import mathlib.triton as ml
from mathlib import reference
from mathlib.catalog import FUNCTIONS, Signature
from mathlib.core.errors import CandidateError, UnsupportedError, UsageError
from mathlib.core.formats import BF16, F32, F64
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.languages import LANGUAGES
from mathlib.triton import internals, launch

CUDA, HIP = Target("cuda", "90"), Target("hip", "gfx942")
UNARY = Signature((F32,), (F32,))


def function_of(parameters, body):
    return define(f"@triton.jit\ndef candidate({parameters}):\n    {body}\n")["candidate"]


@pytest.mark.parametrize(
    ("parameters", "body", "message"),
    [
        ("x", "return x.to(tl.float64)", "returned float64, not float32"),
        ("x", "return tl.sum(x)", "arguments' shape"),
        ("x", "return x[:, None]", "arguments' shape"),
        ("x", "return 1.0", "arguments' shape"),
        ("x", "x += 1", "arguments' shape"),
        ("x", "return x, x", r"returned 2 value\(s\), not 1"),
        ("x, y", "return x + y", r"cannot compile candidate\(float32\).*'y'"),
        ("x", "return x + missing", "(?s)cannot compile candidate.*missing"),
        ("x", "return ml.clz(x)", "cannot compile candidate.*clz cannot take"),
    ],
)
def test_a_bad_function_is_refused(parameters, body, message):
    with pytest.raises(CandidateError, match=message):
        launch.compile_elementwise(function_of(parameters, body), UNARY, CUDA)


def test_only_a_jit_function_is_accepted():
    with pytest.raises(CandidateError, match=r"@triton\.jit"):
        launch.user(lambda x: x, UNARY, ftz=None)


def test_an_impossible_accuracy_is_not_blamed_on_a_candidate():
    with pytest.raises(UnsupportedError):
        launch.compile_elementwise(ml.tanh, UNARY, CUDA, request=Request(max_ulp=0.25))


@pytest.mark.parametrize("ftz", [True, False, None])
@pytest.mark.parametrize(("target", "flushing"), [(CUDA, ".ftz"), (HIP, ".amdhsa_float_denorm_mode_32 0")])
def test_ftz_reaches_the_binary(target, flushing, ftz):
    assembly = launch.compile_elementwise(ml.exp2, UNARY, target, ftz=ftz).assembly
    assert (flushing in assembly) == (LANGUAGES["triton"].flushes_by_default[target.backend] if ftz is None else ftz)


def test_a_launch_passes_as_many_parameters_as_the_kernel_has():
    assembly = launch.compile_elementwise(ml.floor, UNARY, CUDA).assembly
    assert assembly.count("\t.param ") == 3 + internals.HIDDEN_POINTERS


def test_aligned_arrays_are_read_in_vectors():
    assert "ld.global.v4" in launch.compile_elementwise(ml.floor, UNARY, CUDA).assembly
    assert "ld.global.v4" not in launch.compile_elementwise(ml.floor, UNARY, CUDA, aligned=False).assembly


def results(run, signature, *args, skip=0):
    """`skip` leaves out the first elements, which misaligns the arrays."""
    import cupy

    inputs = [cupy.asarray(arg.view(dtype.storage.numpy)) for arg, dtype in zip(args, signature.args, strict=True)]
    outputs = [cupy.zeros(len(args[0]) + 1, dtype.storage.numpy) for dtype in signature.results]
    run([array[skip:] for array in inputs], [array[skip:-1] for array in outputs])
    assert all(array[-1] == 0 and not array[:skip].any() for array in outputs)
    return [array.get()[skip:-1].view(dtype.numpy) for array, dtype in zip(outputs, signature.results, strict=True)]


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "dtype"), [("frexp", F64), ("isnan", BF16), ("fmax", F32), ("float2ull_rz", F32)])
def test_library_functions_run_at_any_length_and_alignment(name, dtype):
    signature = next(each for each in FUNCTIONS[name].signatures if each.dtype == dtype)
    run = launch.library(FUNCTIONS[name], signature, ftz=False)
    for count, skip in ((4096, 0), (1, 0), (3001, 0), (2049, 1), (0, 0)):
        args = np.random.default_rng(count).normal(size=(len(signature.args), count)) * 100
        args = (np.where(args > 150, np.nan, args) if name == "isnan" else args).astype(dtype.numpy)
        expected = getattr(reference, name)(*args[:, skip:])
        got = results(run, signature, *args, skip=skip)
        np.testing.assert_equal(got, list(expected) if FUNCTIONS[name].outputs else [expected])


@pytest.mark.gpu
@pytest.mark.parametrize(("ftz", "expected"), [(False, 2.0**-140), (True, 0)])
def test_ftz_decides_what_a_subnormal_does(ftz, expected):
    run = launch.library(FUNCTIONS["exp2"], UNARY, ftz=ftz)
    assert results(run, UNARY, np.array([-140], np.float32)) == [expected]


@pytest.mark.gpu
def test_a_local_function_with_a_default_and_a_closure_runs():
    offset = tl.constexpr(1.0)

    @triton.jit
    def candidate(x, y, scale: tl.constexpr = 2.0):
        return ml.fmax(x, y) * scale + offset

    signature = Signature((F32, F32), (F32,))
    run = launch.user(candidate, signature, ftz=None)
    x = np.arange(100, dtype=np.float32)
    np.testing.assert_equal(results(run, signature, x, 50 - x), [np.maximum(x, 50 - x) * 2 + 1])
    with pytest.raises(UsageError, match="one length"):
        results(run, signature, x, x[:50])
