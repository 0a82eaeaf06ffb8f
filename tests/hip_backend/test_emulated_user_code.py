"""The user's own Triton function or C++ expression, checked for an AMD GPU without one."""

import shutil

import numpy as np
import pytest

import mathlib
from mathlib.accuracy.planning import venue
from mathlib.core.errors import CandidateError, MissingToolError, UnsupportedError, UsageError

triton = pytest.importorskip("triton")
import triton.language as tl  # noqa: E402
from triton.language.extra import libdevice  # noqa: E402

import mathlib.triton as ml  # noqa: E402

AMD = {"target": "gfx942", "emulate": True}
needs_clang = pytest.mark.skipif(not shutil.which("clang-19"), reason="needs clang-19")


@triton.jit
def vendor_erfinv(x):
    return ml.erfinv(x)


@triton.jit
def vendor_tanh(x):
    return libdevice.tanh(x)


@triton.jit
def cubic_tanh(x):
    y = x.to(tl.float32)
    return (y - y * y * y * 0.3125).to(x.dtype)


@triton.jit
def silu(x):
    y = x.to(tl.float32)
    return (y * tl.sigmoid(y)).to(x.dtype)


@triton.jit
def quotient(x, y):
    return x / y


@triton.jit
def normalised(x):
    return x / tl.max(x)


@triton.jit
def in_assembly(x):
    return tl.inline_asm_elementwise("v_exp_f32 $0, $1", "=v,v", [x], tl.float32, is_pure=True, pack=1)


@triton.jit
def widened(x):
    return x.to(tl.float64)


@pytest.mark.parametrize(
    ("own", "name"),
    [
        (vendor_erfinv, "erfinv"),
        (vendor_tanh, "tanh"),
        pytest.param("erfinvf(x)", "erfinv", marks=needs_clang),
        pytest.param("mathlib::tanh(x)", "tanh", marks=needs_clang),
    ],
)
def test_a_call_of_ocml_measures_as_the_library_does(own, name):
    options = {**AMD, "range": (0.8135, 0.814)}
    m, library = mathlib.measure(own, name, **options), mathlib.measure(name, **options)
    assert (m.worst, m.tally.histogram, m.tally.shifted_ulp) == (
        library.worst,
        library.tally.histogram,
        library.tally.shifted_ulp,
    )
    assert (m.emulated, m.target, m.is_complete, m.is_proof) == (True, "hip:gfx942", True, False)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_tritons_arithmetic_is_unfused_and_says_so(dtype):
    def in_numpy(x):
        y = x.astype(np.float32)
        return (y - y * y * y * np.float32(0.3125)).astype(x.dtype)

    options = {"dtype": dtype, "range": (0.5, 0.501 if dtype == "float32" else 1)}
    m, expected = (
        mathlib.measure(cubic_tanh, "tanh", **AMD, **options),
        mathlib.measure(in_numpy, "tanh", target="cpu", **options),
    )
    assert (m.worst, m.tally.histogram, m.setup.via) == (expected.worst, expected.tally.histogram, "triton")
    assert ["enable_fp_fusion=False" in each for each in m.assumptions] == [True]


@needs_clang
def test_cpp_fuses_within_an_expression():
    """At 1 + 2^-12, x * x - 1 is 2^-11 + 2^-24 if the product is not rounded, and 2^-11 if it is."""
    m = mathlib.measure("x * x - 1.0f", "sqrt", **AMD, range=(1 + 2.0**-12,) * 2)
    assert (m.worst.got, "-ffp-contract=on" in m.assumptions[0]) == (2.0**-11 + 2.0**-24, True)


@pytest.mark.parametrize("own", [quotient, pytest.param("x / y", marks=needs_clang)])
def test_exactly_specified_operations_give_a_proof(own):
    m = mathlib.measure(own, "fdiv", **AMD, range=[(1, 1.00002), (3, 3.00004)])
    assert (m.is_proof, m.misrounded) == (True, 0)


def test_modelled_instructions_are_named_and_still_pass_a_gate():
    m = mathlib.testing.assert_max_ulp(silu, "silu", 0.51, dtype="bfloat16", range=(-20, 20), **AMD)
    assert (m.setup.approximations, m.is_proof) == (("v_exp_f32",), False)


@pytest.mark.parametrize("own", [quotient, pytest.param("x / y", marks=needs_clang)])
def test_flushing(own):
    kept, flushed = (
        mathlib.measure(own, "fdiv", **AMD, ftz=ftz, range=[(2.0**-126,) * 2, (4, 4)]) for ftz in (False, True)
    )
    assert (kept.flushed, kept.worst.got, flushed.flushed) == (0, 2.0**-128, 1)


@pytest.mark.parametrize(
    ("own", "options", "error", "message"),
    [
        (normalised, {}, UnsupportedError, "cannot emulate normalised.*Only elementwise"),
        (in_assembly, {}, UnsupportedError, "v_exp_f32.*inline assembly"),
        (widened, {}, CandidateError, "returned float64, not float32"),
        (vendor_tanh, {"target": "gfx999"}, UsageError, "gfx999"),
        (np.tanh, {}, UsageError, "tanh is neither"),
        ("(float)__half(x)", {}, UnsupportedError, "Compute in float"),
        pytest.param("tahnf(x)", {}, CandidateError, "undeclared identifier 'tahnf'", marks=needs_clang),
    ],
)
def test_what_cannot_be_emulated_is_named(own, options, error, message):
    with pytest.raises(error, match=message):
        mathlib.measure(own, "tanh", **AMD | options)


def test_an_expression_needs_clang(monkeypatch):
    monkeypatch.setenv("MATHLIB_CLANG", "/no/clang")
    with pytest.raises(MissingToolError, match="Install clang 17"):
        mathlib.measure("tanhf(x)", "tanh", **AMD)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("own", "name"), [(silu, "silu"), pytest.param("x / (1 + expf(-x))", "silu", marks=needs_clang)]
)
def test_an_nvidia_gpu_gives_the_cpus_figures(own, name, monkeypatch):
    def no_gpu():
        raise MissingToolError

    everywhere, on_gpu = (mathlib.measure(own, name, **AMD, range=each) for each in ((-80, 80), (-3.1, -3)))
    monkeypatch.setattr(venue, "find_gpu", no_gpu)
    on_cpu = mathlib.measure(own, name, **AMD, range=(-3.1, -3))
    assert (on_gpu.worst, on_gpu.tally.histogram) == (on_cpu.worst, on_cpu.tally.histogram)
    assert everywhere.is_complete and everywhere.max_ulp >= on_cpu.max_ulp
