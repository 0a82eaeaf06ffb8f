import sys

import mpmath
import numpy as np
import pytest

import mathlib
from mathlib.accuracy.user_code import FileFunction
from mathlib.core.errors import CandidateError, MissingToolError, UsageError


def pade_tanh(x):
    x32 = x.astype(np.float32)
    return (x32 * (27 + x32 * x32) / (27 + 9 * x32 * x32)).astype(x.dtype)


def test_every_figure_matches_a_plain_computation():
    m = mathlib.measure(pade_tanh, against="tanh", dtype="float16", target="cpu", range=(0.25, 3))
    x = np.arange(*np.array([0.25, 3], np.float16).view(np.uint16) + np.array([0, 1]), dtype=np.uint16).view(np.float16)
    got, exact = pade_tanh(x), np.tanh(x.astype(np.float64))
    error = np.abs(got - exact)
    ulp = error / 2.0 ** (np.floor(np.log2(exact)) - 10)
    steps = np.abs(got.view(np.int16) - exact.astype(np.float16).view(np.int16))
    assert (m.inputs, m.misrounded, m.max_steps, m.is_proof) == (len(x), np.count_nonzero(steps), steps.max(), True)
    assert (m.max_ulp, m.max_abs, m.max_rel) == pytest.approx((ulp.max(), error.max(), (error / exact).max()))
    assert m.worst.args == (x[ulp.argmax()],)


def test_a_function_that_overwrites_its_input_is_judged_on_the_original():
    m = mathlib.measure(lambda x: np.sqrt(x, out=x), "sqrt", dtype="float16", target="cpu")
    assert (m.misrounded, m.special_mismatches) == (0, 0)


@pytest.mark.parametrize("dtype", ["bfloat16", "float64"])
def test_a_torch_function(dtype):
    torch = pytest.importorskip("torch")
    m = mathlib.measure(torch.tanh, "tanh", dtype=dtype, target="cpu", samples=500)
    assert m.setup.via == "torch"
    assert 0.4 < m.max_ulp < 4


def test_a_reference_function_stands_for_its_name_and_1e3_for_1000():
    m = mathlib.measure(np.tanh, mathlib.reference.tanh, target="cpu", samples=1e3)
    assert m == mathlib.measure(np.tanh, "tanh", target="cpu", samples=1000)


def test_an_exact_zero_of_an_mpmath_reference_raises_no_doubt():
    options = {"target": "cpu", "range": (0.999, 1.001)}
    own, catalog = (mathlib.measure(lambda x: np.sin(np.pi * x), ref, **options) for ref in (mpmath.sinpi, "sinpi"))
    assert (own.is_complete, own.max_ulp) == (True, catalog.max_ulp)


def test_an_mpmath_reference_of_two_arguments():
    m = mathlib.measure(np.hypot, lambda x, y: mpmath.sqrt(x * x + y * y), target="cpu", range=(1, 9), samples=300)
    assert (m.inputs, m.special_mismatches) == (300, 0)
    assert 0.4 < m.max_ulp < 1


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: 1 // 0, "raised ZeroDivisionError"),
        (lambda x: sys.exit(0), "raised SystemExit"),
        (lambda x: x[:1], "shape"),
        (lambda x: 0.5, "returned float"),
        (lambda x: None, "returned NoneType"),
        (lambda x: x.astype(np.float64), "float64, not float32"),
        (lambda x: (x, x), "2 values, not 1"),
        (lambda x: np.ma.log(x), "masked elements"),
        (lambda x, y: x, "needs x, y, but"),
    ],
)
def test_a_broken_candidate_is_named(function, message):
    with pytest.raises(CandidateError, match=message):
        mathlib.measure(function, "tanh", target="cpu")


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (np.tanh, {}, "against"),
        (np.tanh, {"against": "tahn"}, "tanh"),
        (np.tanh, {"against": 3}, "catalog name"),
        (3, {}, "cannot measure"),
        ("all", {}, "one function"),
        ("exp", {"samples": 0}, "samples"),
        ("exp", {"samples": 10, "search": 1}, "choose one"),
        ("abs", {"range": (0.2, 0.8), "dtype": "int32"}, "holds no int32"),
    ],
)
def test_a_bad_request_is_refused(function, options, message):
    with pytest.raises(UsageError, match=message):
        mathlib.measure(function, target="cpu", **options)


def test_an_expression_needs_a_gpu():
    with pytest.raises(MissingToolError, match="needs a GPU"):
        mathlib.measure("tanhf(x)", "tanh", target="cpu")


@pytest.mark.gpu
def test_every_way_to_run_a_function_gives_one_answer():
    import cupy
    import torch
    import triton
    from numba import cuda
    from triton.language.extra import libdevice

    @triton.jit
    def in_triton(x):
        return libdevice.tanh(x)

    @cuda.jit(device=True)
    def in_numba(x):
        return cuda.libdevice.tanhf(x)

    library = mathlib.measure("tanh", target="cuda", range=(0.01, 9))
    ways = {"cpp": "tanhf(x)", "triton": in_triton, "numba": in_numba, "cupy": cupy.tanh, "torch": torch.tanh}
    for via, function in ways.items():
        m = mathlib.measure(function, "tanh", target="cuda", range=(0.01, 9))
        assert (m.setup.via, m.is_proof, m.worst, m.misrounded) == (via, True, library.worst, library.misrounded)
    for via in ("triton", "numba"):
        assert mathlib.measure("tanh", target="cuda", range=(0.01, 9), via=via).worst == library.worst


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("fault", "found"),
    [
        ("x == 2.718f ? __int_as_float(__float_as_int(sqrtf(x)) + 3)", {"max_steps": 3, "misrounded": 1}),
        ("x == 0 ? 0.0f", {"special_mismatches": 1, "misrounded": 0}),
        ("x == 2.718f ? sqrtf(-x)", {"special_mismatches": 1, "misrounded": 0}),
        ("x == 0x1p-140f ? 0.0f", {"misrounded": 1, "max_ulp": 2.0**23}),
    ],
)
def test_one_fault_among_all_float32_inputs(fault, found):
    m = mathlib.measure(f"{fault} : sqrtf(x)", "sqrt", target="cuda")
    assert (m.is_proof, m.inputs) == (True, 2**32)
    assert {name: getattr(m, name) for name in found} == found


@pytest.mark.gpu
@pytest.mark.parametrize("via", ["cpp", "triton"])
def test_flushed_subnormals_are_counted_apart(via):
    kept, flushing = (mathlib.measure("exp2", target="cuda", via=via, ftz=ftz) for ftz in (False, True))
    assert kept.flushed == 0 < flushing.flushed
    assert flushing.max_ulp <= kept.max_ulp < 3
    assert (kept.verdict, flushing.verdict) == ("within", "within")


@pytest.mark.gpu
def test_a_numpy_function_is_measured_on_the_cpu_unless_a_gpu_is_named():
    def numpy_only(x):
        return np.tanh(np.asarray(x))

    assert mathlib.measure(numpy_only, "tanh", dtype="float16").target == "cpu"
    with pytest.raises(CandidateError, match="cupy"):
        mathlib.measure(numpy_only, "tanh", dtype="float16", target="cuda")


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_tritons_default_excuses_no_flushing_in_a_gate(tmp_path, dtype):
    pytest.importorskip("triton")
    least_normal = 2.0**-14 if dtype == "float16" else 2.0**-126
    (path := tmp_path / "k.py").write_text(
        "import triton, triton.language as tl\n@triton.jit\ndef f(x):\n"
        f"    return tl.where(tl.abs(x.to(tl.float32)) < {least_normal!r}, 0.0, x.to(tl.float32)).to(x.dtype)\n"
    )
    options = {"dtype": dtype, "max_ulp": 0.5, "range": (0, 1), "target": "cuda"}
    default, asked = (mathlib.measure(FileFunction(path, "f"), "x", ftz=ftz, **options) for ftz in (None, True))
    assert (default.fails_by_flushing, asked.passes_gate) == (True, dtype != "float16")
