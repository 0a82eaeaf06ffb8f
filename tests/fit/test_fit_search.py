"""What the analysis finds and the search makes of it, with no function known by name."""

import math

import pytest

from mathlib.algorithms.primitives.listing import recipe
from mathlib.core.errors import UsageError
from mathlib.core.formats import F16, F32
from mathlib.core.request import Request
from mathlib.dispatch.simplify import simplified
from mathlib.fitting import find
from mathlib.fitting.analysis.shape import analyse
from mathlib.fitting.problem import Problem
from mathlib.fitting.result import error_in_words
from mathlib.ir import trace


def shape_of(formula):
    problem = Problem.of(formula, F32, Request(rtol=2**-9))
    return analyse(problem.exact, problem.allowance, problem.span)


def test_zeros_poles_kinks_and_branch_points_are_found_with_their_orders():
    shape = shape_of("(x*x - 2)*sqrt(x + 7)/(x - 5)**2*(1 + abs(x - 0.3))")
    found = {round(each.at, 6): each.power for each in shape.landmarks}
    assert found == {-7: 0.5, -1.414214: 1, 0: 0, 0.3: 0, 1.414214: 1, 5: -2}


def test_asymptotes_decay_and_symmetry_are_found():
    shape = shape_of("3 + x*normcdf(x/2)")
    assert (shape.left.line, shape.right.line, shape.parity, shape.rest_parity) == ((3, 0), (3, 1), 0, 1)
    assert shape.left.exponent == pytest.approx((0, -1 / 8 / math.log(2)), rel=1e-5)


def test_softplus_takes_one_instruction_and_a_cubic_and_its_listing_is_the_same_program():
    code = find("log(1 + exp(x))", F32, Request(rtol=2**-9), "sm_90")
    work = code.platform.costs.work(code.program)
    assert (work.special, work.float32, work.integer, work.float64) == (1, 5, 1, 0)
    assert simplified(trace(recipe(code.listing), [F32], hardware=code.platform.hardware)) == code.program


def test_float64_is_used_when_float32_cannot_meet_the_bound_and_is_flagged():
    loose, tight = (find("exp(x)*x", F32, Request(max_ulp=bound, range=(1, 2))) for bound in (4, 0.51))
    assert tight.uses_float64 and not loose.uses_float64


def test_a_range_beyond_the_format_is_refused():
    with pytest.raises(UsageError, match="no float16 lies between"):
        Problem.of("x", F16, Request(max_ulp=1, range=(1e5, 2e5)))


@pytest.mark.parametrize(("error", "shown"), [(0.0, "0"), (1.23401e-3, "0.001235"), (2**-10, "2**-10")])
def test_an_error_is_never_shown_smaller_than_it_is(error, shown):
    assert error_in_words(error, Request(rtol=2**-9)) == f"{shown} relative"
