"""Formulas, array references and result types, through each judge."""

import warnings

import mpmath
import numpy as np
import pytest
from engine.rig import JUDGES, judged

import mathlib
from mathlib import reference
from mathlib.accuracy import array_reference
from mathlib.core.errors import CandidateError, UsageError
from mathlib.core.floats import round_to, to_float64
from mathlib.core.formats import BF16
from mathlib.core.request import Request
from mathlib.testing import SampledGateWarning, assert_accurate, assert_max_ulp

SWIGLU = "x/(1+exp(-x))*y"
every_judge = pytest.mark.parametrize("judge", JUDGES)


def swiglu(x, y):
    """Rounds twice, as torch does."""
    return round_to(to_float64(reference.silu(x)) * to_float64(y), BF16)


def figures(m):
    return m.inputs, m.max_ulp, m.max_steps, m.misrounded, m.special_mismatches, m.unsettled


@every_judge
def test_a_formula_gives_the_figures_of_the_catalog(judge):
    def as_typed(x):
        return (0.5 * to_float64(x) * (1 + reference.erf(to_float64(x).astype(np.float32) * 0.70710678))).astype(
            x.dtype
        )

    gate = Request(max_ulp=1, atol=1e-6)
    formula = judged(judge, as_typed, "0.5*x*(1+erf(x/sqrt(2)))", "bfloat16", gate=gate)
    named = judged("host", as_typed, "gelu", "bfloat16", gate=gate)
    assert figures(formula) == pytest.approx(figures(named), rel=1e-12)
    assert formula.is_proof and formula.max_ulp > 250
    assert formula.tally.special_example.args == (-np.inf,)


def test_a_formula_has_no_gap_for_a_narrow_feature():
    m = judged("host", np.copy, "0 if 1000 < x < 1000.001 else x", "float32", (999, 1001))
    assert m.is_proof and m.misrounded == 16


@every_judge
def test_ties_that_float64_cannot_break(judge):
    """For large x the exact result is a hair below x y, which is often a tie."""
    m = judged(judge, lambda x, y: x * y, SWIGLU, "bfloat16", [(2**40, 2**41), (1, 2)])
    products = np.outer(np.arange(128, 257), np.arange(128, 257))
    unit = np.where(products < 2**15, 128, 256)
    assert m.is_proof and m.misrounded == np.count_nonzero(products % (2 * unit) == 3 * unit // 2)


@every_judge
def test_swiglu_fails_one_ulp_against_either_reference(judge):
    exact = array_reference(lambda x, y: x / (1 + np.exp(-x)) * y)
    by_formula, by_arrays = (
        judged(judge, swiglu, against, "bfloat16", [(-4, -1), (1, 2)], gate=Request(max_ulp=1))
        for against in (SWIGLU, exact)
    )
    assert by_formula.fails_gate and by_arrays.fails_gate and by_formula.gate_case.args == by_arrays.gate_case.args
    assert by_formula.gate_error == pytest.approx(by_arrays.gate_error) and 1.2 < by_formula.gate_error < 1.5
    assert by_formula.is_proof and not by_arrays.is_proof and "array reference" in by_arrays.assumptions[0]


@every_judge
def test_an_array_reference_excuses_a_flushed_argument(judge):
    def flushing(x):
        return reference.log(np.where(np.abs(x.astype(float)) < 2.0**-126, 0, x.astype(float)).astype(x.dtype))

    by_arrays, named = (judged(judge, flushing, log, "bfloat16", ftz=True) for log in (array_reference(np.log), "log"))
    assert by_arrays.flushed == named.flushed > 100 and figures(by_arrays) == pytest.approx(figures(named))


def test_an_array_reference_may_be_torch_code_and_a_decorator():
    torch = pytest.importorskip("torch")

    @array_reference
    def exact(x):
        return torch.tanh_(x)

    m = assert_max_ulp(reference.tanh, exact, 0.5, dtype="float16", target="cpu")
    assert (m.setup.against, m.is_complete, m.is_proof) == ("exact", True, False)


@pytest.mark.parametrize(
    ("function", "dtype", "error", "complaint"),
    [
        (np.exp, "float64", UsageError, "cannot judge float64"),
        (lambda x: np.exp(x, dtype=np.float32), "float16", CandidateError, "returned the dtype float32"),
        (lambda x: x[:1], "float16", CandidateError, "input's shape"),
        (lambda x: mpmath.exp(x), "float16", CandidateError, "raised TypeError on numpy arrays"),
    ],
)
def test_a_bad_array_reference_is_refused(function, dtype, error, complaint):
    with pytest.raises(error, match=complaint):
        mathlib.measure(np.exp, array_reference(function), dtype=dtype, target="cpu")


@pytest.mark.parametrize(
    "against", ["exp", "exp(x)", mpmath.exp, array_reference(np.exp)], ids=["name", "formula", "mpmath", "arrays"]
)
def test_ulps_are_those_of_the_result_type(against):
    options = {"target": "cpu", "dtype": "bfloat16", "result_dtype": "float32", "range": (0.5, 4)}
    wide = mathlib.measure(lambda x: reference.exp(x.astype(np.float32)), against, **options)
    assert (wide.misrounded, wide.inputs, wide.dtype, wide.setup.result_dtype) == (0, 385, "bfloat16", "float32")
    assert mathlib.measure(lambda x: reference.exp(x).astype(np.float32), against, **options).max_ulp > 2**14


@every_judge
def test_a_result_narrower_than_the_argument(judge):
    def twice(x):
        return round_to(reference.exp(x), BF16)

    m = judged(judge, twice, "exp", "float32", (1, 1.01), result_dtype="bfloat16")
    assert m.is_proof and m.max_steps <= 1 and m.max_ulp == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize(("dtype", "interval"), [("float32", (250, 270)), ("float64", (257.5, 257.5 + 1e-11))])
def test_an_exact_function_is_rounded_once_to_a_narrower_result(dtype, interval):
    options = {"dtype": dtype, "result_dtype": "bfloat16", "range": interval, "samples": 500, "target": "cpu"}
    m = mathlib.measure(lambda x: round_to(np.floor(x), BF16), "floor", **options)
    assert (m.max_ulp, m.misrounded) == (0.5, 0)


@pytest.mark.parametrize(
    ("subject", "options", "complaint"),
    [
        (("exp",), {"dtype": "bfloat16", "result_dtype": "float32"}, "for your own function"),
        ((np.exp, "exp"), {"result_dtype": "int32"}, "floating-point type"),
        ((np.isnan, "isnan"), {"result_dtype": "float32"}, "takes no result_dtype"),
        (("exp", "x*y"), {}, "does not have the signature"),
        ((np.exp, "exp(x)"), {"dtype": "int32"}, "needs a floating-point dtype"),
    ],
)
def test_types_that_do_not_fit_are_refused(subject, options, complaint):
    with pytest.raises(UsageError, match=complaint):
        mathlib.measure(*subject, target="cpu", **options)


def test_float64_against_a_formula():
    m = mathlib.measure(np.expm1, "exp(x) - 1", dtype="float64", target="cpu", samples=200)
    assert m.max_ulp == pytest.approx(
        mathlib.measure(np.expm1, "expm1", dtype="float64", target="cpu", samples=200).max_ulp
    )


def test_a_gate_that_only_sampled_says_so():
    with pytest.warns(SampledGateWarning, match="on a sample only"):
        assert_accurate(np.hypot, "hypot", rtol=2**-9, dtype="float16", target="cpu", range=(0, 100))
    with warnings.catch_warnings(action="error"):
        assert_accurate(np.hypot, "hypot", rtol=2**-9, dtype="float16", target="cpu", range=(0, 100), samples=100)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["formula", "arrays"])
def test_every_pair_is_taken_by_default(kind):
    torch = pytest.importorskip("torch")

    def kernel(x, y):
        return torch.nn.functional.silu(x) * y

    with pytest.raises(AssertionError, match=r"exhaustive, 4,294,967,296 inputs\)\nFinite inputs give NaN or infinity"):
        assert_max_ulp(kernel, SWIGLU if kind == "formula" else array_reference(kernel), 1, dtype="bfloat16")


@pytest.mark.gpu
def test_all_of_float32_by_formula_and_by_name():
    by_formula, named = (mathlib.measure("x/(1+expf(-x))", each) for each in ("x*tanh(log1p(exp(x)))", "mish"))
    assert by_formula.is_proof and figures(by_formula) == pytest.approx(figures(named), rel=1e-12)
