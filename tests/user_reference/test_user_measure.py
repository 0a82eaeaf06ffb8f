import mpmath
import numpy as np
import pytest
from engine.rig import JUDGES, judged
from scipy import special
from user_reference.references import gelu, reference, relu, silu, softplus

import mathlib
from mathlib.core.errors import CandidateError, UsageError
from mathlib.core.floats import from_ordinals, to_ordinals, ulp_exponent
from mathlib.core.formats import F32
from mathlib.proof.exact import exact_function


def wide_gelu(x):
    return x.astype(np.float64) * special.ndtr(x.astype(np.float64))


@pytest.mark.parametrize(
    ("in_float64", "against", "range"),
    [
        (lambda x: x * special.expit(x), silu, (-20, 20)),
        (lambda x: np.logaddexp(x, 0), softplus, (-20, -0.1)),
        (lambda x: np.maximum(x, 0), relu, (-0.001, 0.001)),
        (np.log, mpmath.log, (-1e-6, 2)),
    ],
)
def test_float16_figures_equal_those_against_float64(in_float64, against, range):
    def candidate(x):
        return (in_float64(x.astype(np.float64)) * 1.0003).astype(np.float16)

    result = mathlib.measure(candidate, against=against, dtype="float16", target="cpu", range=range)
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    x = x[(x >= np.float16(range[0])) & (x <= np.float16(range[1]))]
    with np.errstate(all="ignore"):
        exact = in_float64(x.astype(np.float64))
        errors = np.abs(candidate(x) - exact) / np.ldexp(1.0, np.maximum(np.frexp(exact)[1], -13) - 11)
    assert (result.coverage, result.inputs, result.special_mismatches) == ("exhaustive", len(x), 0)
    assert result.max_ulp == pytest.approx(np.nanmax(errors), rel=1e-9)


@pytest.mark.parametrize("judge", JUDGES)
def test_one_planted_fault_is_found_in_the_tail_of_gelu(judge):
    """The range has over 2^20 inputs, so it is the table that must find the fault."""
    planted = np.float32(-12.001)

    def candidate(x):
        return from_ordinals(to_ordinals(mathlib.reference.gelu(x), F32) + 3 * (x == planted), F32)

    result = judged(judge, candidate, gelu, "float32", (-12.25, -11), exhaustive=True)
    assert (result.worst.args, result.max_steps, result.misrounded, result.unsettled) == ((planted,), 3, 1, 0)


@pytest.mark.parametrize("judge", JUDGES)
def test_the_near_ties_of_gelu_at_tiny_inputs_are_all_settled(judge):
    """x/2 rounds its ties to even, and GELU is just above each of them."""
    result = judged(judge, lambda x: x / 2, gelu, "float32", (0, 2.0**-128), exhaustive=True)
    assert (result.misrounded, result.unsettled, result.max_ulp) == (1 << 19, 0, 0.5)


def test_float64_and_two_arguments_are_judged_by_mpmath_alone():
    result = mathlib.measure(np.hypot, lambda x, y: mpmath.hypot(x, y), dtype="float64", target="cpu", samples=200)
    by_name = mathlib.measure(np.hypot, "hypot", dtype="float64", target="cpu", samples=200)
    assert (result.inputs, result.worst.args) == (200, by_name.worst.args)
    assert result.max_ulp == pytest.approx(by_name.max_ulp, rel=1e-12)


def test_an_exhaustive_run_that_no_table_can_serve_is_refused():
    with pytest.raises(UsageError, match="cannot be tabulated"):
        mathlib.measure(np.sin, against=lambda x: mpmath.sin(x), target="cpu", exhaustive=True)


def test_a_reference_that_raises_is_named():
    with pytest.raises(CandidateError, match=r"the reference <lambda>.*AttributeError"):
        mathlib.measure(np.sin, against=lambda x: x.sine(), target="cpu")


@pytest.mark.gpu
def test_every_float32_of_a_cuda_expression_against_gelu():
    result = mathlib.measure("x * normcdff(x)", against=gelu, dtype="float32", target="cuda")
    assert (result.coverage, result.inputs, result.unsettled) == ("exhaustive", 1 << 32, 0)
    assert not result.screen_disagrees and result.special_mismatches == 0
    exact = wide_gelu(np.array(result.worst.args))
    assert result.max_ulp == pytest.approx(np.ldexp(abs(result.worst.got - exact), -ulp_exponent(exact, F32))[0])
    assert 1 < result.max_ulp < 100  # normcdff is within 5 ULP, or 5 subnormal steps, which x multiplies


@pytest.mark.gpu
def test_gelu_computed_in_float64_misrounds_only_its_tiny_ties():
    """Below 2^-125, a quarter of the inputs are ties that the float64 result rounds down and GELU up."""
    result = mathlib.measure("(float)((double)x * normcdf((double)x))", against=gelu, dtype="float32", target="cuda")
    assert (result.inputs, result.unsettled, result.max_steps) == (1 << 32, 0, 1)
    assert result.max_ulp == pytest.approx(0.5, abs=1e-6)
    assert 0 <= result.misrounded - (1 << 23) < 100
    assert reference(gelu).truth(result.worst.args).rounded == result.worst.expected


def test_a_fit_over_few_inputs_sees_a_narrow_bump_and_assumes_nothing():
    def bumped(x):
        return x + (1 if 1.0010001 < x < 1.0010011 else 0)

    x = np.float32(1.0010005).astype(np.float64).reshape(1)
    exact = exact_function(bumped, F32, (1.0, 1.002))
    assert (exact.values(x)[0], exact.assumptions) == (x + 1, ())
    assert exact_function(bumped, F32, (1.0, 2.0)).assumptions
