"""Every implication between requests, against their definition in exact arithmetic, at the worst results allowed."""

import functools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mathlib import reference
from mathlib.catalog import FUNCTIONS
from mathlib.core.floats import from_ordinals, round_to, to_float64, to_ordinals
from mathlib.core.formats import BF16, F16, F32, FORMATS, SIXTEEN_BIT
from mathlib.core.request import Request
from mathlib.dispatch.requests.growth import Growth, growth
from mathlib.dispatch.requests.implication import after_rounding, as_relative, implies, rounded_up
from mathlib.dispatch.requests.refusal import nearest


@functools.cache
def rounded(y, fmt):
    return float(round_to(y, fmt))


def passes(request, y, got, fmt):
    """The definition, for an exact result y >= 0."""
    atol, expected = Fraction(request.atol_in(fmt)), rounded(y, fmt)
    if math.isinf(got) != math.isinf(expected):
        top = Fraction(fmt.max)
        near = request.rtol is not None and abs(Fraction(y) - top) <= Fraction(request.rtol) * 2 * top
        return near and got > 0
    if math.isinf(got):
        return got > 0
    if got == expected == 0 and math.copysign(1, got) < 0 and not atol:
        return False
    error = abs(Fraction(got) - Fraction(y))
    ulp = Fraction(2) ** (max(math.frexp(y)[1] - 1 if y else fmt.emin, fmt.emin) - fmt.precision + 1)
    return error <= max(atol, Fraction(request.max_ulp or 0) * ulp, Fraction(request.rtol or 0) * Fraction(y))


def allowed_results(guarantee, y, fmt):
    """The results that the guarantee allows, among those at and around the edges of what it allows."""
    reach = [guarantee.atol_in(fmt), (guarantee.rtol or 0) * y, (guarantee.max_ulp or 0) * fmt.min_subnormal]
    reach.append((guarantee.max_ulp or 0) * math.ldexp(1, math.frexp(y)[1] - fmt.precision))
    edges = round_to([y + sign * each for each in reach for sign in (-1, 1)], fmt)
    near = to_float64(from_ordinals(to_ordinals(edges, fmt)[:, None] + np.arange(-1, 2), fmt))
    return [got for got in {*near.flat, math.inf, fmt.max} if got == got and passes(guarantee, y, got, fmt)] + (
        [-0.0] if passes(guarantee, y, -0.0, fmt) else []
    )


def exact_results(fmt, landmarks):
    """Around powers of two, where a ULP changes, and around each landmark."""
    centres = [fmt.min_subnormal, fmt.min_normal, 1.0, fmt.max, *(each for each in landmarks if 0 < each < fmt.max)]
    centres += [math.ldexp(1, math.frexp(each)[1]) for each in centres[4:] if each < 1e300]
    eps = 2.0**-fmt.precision
    factors = (0.3, 0.75, 1 - eps, 1 - eps / 8, 1, 1 + eps / 8, 1 + eps, 1 + 1.01 * eps, 1.4, 3.3)
    return [0.0, *(centre * factor for centre in centres for factor in factors if centre * factor < math.inf)]


@st.composite
def requests(draw, fmt):
    ulps = st.sampled_from([0.5, 0.6, 0.999, 1, 1.5, 4, 100])
    rtols = st.sampled_from([1, 1.3, 2, 3, 16, 50]).map(lambda k: k * 2.0**-fmt.precision)
    atols = st.sampled_from([None, 0, fmt.min_subnormal, 2 * fmt.min_subnormal, fmt.min_normal, 1e-3])
    measure = draw(st.sampled_from(["max_ulp", "max_ulp", "rtol", "rtol", None]))
    if measure is None:
        return Request(atol=draw(atols.filter(bool)))
    return Request(**{measure: draw(ulps if measure == "max_ulp" else rtols)}, atol=draw(atols))


GROWTHS = [Growth(), Growth(cap=1.0), Growth(cap=100.0, stays_normal=True), Growth(stays_normal=True)]


@settings(max_examples=80)
@given(st.data(), st.sampled_from(FORMATS), st.sampled_from(GROWTHS))
def test_what_a_guarantee_allows_passes_every_request_that_it_implies(data, fmt, facts):
    guarantee, asked = data.draw(requests(fmt)), data.draw(requests(fmt))
    # The nearest request that can be met is on the edge of what is implied.
    implied = [asked] if implies(guarantee, asked, fmt, facts) else nearest(asked, [guarantee], fmt, facts)
    assert implied and all(implies(guarantee, each, fmt, facts) for each in implied)
    for request in implied:
        crossing = request.atol_in(fmt) / (as_relative(guarantee, fmt, facts)[0] or 1)
        for y in exact_results(fmt, [crossing, facts.cap]):
            if y <= facts.cap and not (facts.stays_normal and 0 < y < fmt.min_normal):
                for got in allowed_results(guarantee, y, fmt):
                    assert passes(request, y, got, fmt), (request, y, got)


@settings(max_examples=12)
@given(
    st.sampled_from(SIXTEEN_BIT),
    st.sampled_from([{"max_ulp": 0.5}, {"max_ulp": 3}, {"rtol": 2**-20}, {"rtol": 2**-11}, {"rtol": 2**-8}, {}]),
    st.sampled_from([2**-126, 2**-100, 2**-26, 1e-6]),
)
def test_a_float32_result_rounded_to_16_bits_passes_what_is_said_to_follow(fmt, tolerance, atol):
    single = Request(**tolerance, atol=atol)
    follows = after_rounding(single, fmt)
    assert follows
    for request in follows:
        floor = request.atol_in(fmt)
        for y in exact_results(fmt, [floor / request.rtol, floor / request.rtol / 2, atol]):
            for wide in allowed_results(single, y, F32):
                bits = np.float32(wide).view(np.uint32) & np.uint32(0xFFFFFFFE if fmt == F16 else 0xFFFFFFFF)
                for kept in (float(bits.view(np.float32)), 0.0 if abs(wide) < F32.min_normal else wide):
                    assert passes(request, y, float(round_to(kept, fmt)), fmt), (request, y, wide)


@pytest.mark.parametrize(
    ("guarantee", "asked", "name", "expected"),
    [
        ("max_ulp=1", "rtol=2**-23", "exp", True),
        ("max_ulp=1", "rtol=1.1e-7", "exp", False),
        ("max_ulp=0.5", "rtol=2**-9,atol=0", "exp", False),  # its subnormal results are rounded
        ("max_ulp=0.5", "rtol=2**-9,atol=0", "log", True),
        ("rtol=2**-12", "max_ulp=4096", "tanh", False),  # the guarantee lets tiny results flush
        ("rtol=2**-12", "max_ulp=4096,atol=1e-30", "tanh", True),
        ("rtol=2**-12,atol=0", "max_ulp=4096", "exp", False),  # it may overflow early
        ("rtol=2**-12,atol=0", "max_ulp=4096,range=:80", "exp", True),
        ("rtol=2**-12", "atol=2**-12", "tanh", True),
        ("rtol=2**-12", "atol=1", "exp", False),
        ("rtol=2**-12", "atol=2**-12,range=:0", "exp", True),
        ("atol=1e-6", "rtol=2**-9", "sin", False),
        ("atol=1e-6", "max_ulp=1,atol=1e-6", "sin", True),
        ("rtol=2**-12,range=-4:4", "rtol=2**-9,range=-4:4", "sin", True),
        ("rtol=2**-12,range=-4:4", "rtol=2**-9,range=-4:", "sin", False),
        ("rtol=2**-12,range=:,range=1:2", "rtol=2**-9,range=1:2", "fdiv", True),
        ("rtol=2**-12,range=1:2", "rtol=2**-9,range=1:2,range=:", "fdiv", False),
    ],
)
def test_examples_in_float32(guarantee, asked, name, expected):
    assert implies(Request.parse(guarantee), Request.parse(asked), F32, growth(name, F32)) == expected


@pytest.mark.parametrize("fmt", SIXTEEN_BIT)
def test_a_fine_float32_result_serves_the_default_atol_of_16_bits(fmt):
    (follows,) = after_rounding(Request(rtol=2**-21, atol=2**-126), fmt)
    assert follows.atol is None and follows.rtol <= (2**-8 if fmt == BF16 else 1.004 * 2**-11)


@given(st.floats(1e-300, 1e300))
def test_rounding_up_never_rounds_down(number):
    assert number <= rounded_up(number, 3) <= 1.011 * number


WITH_GROWTH = [f for f in FUNCTIONS.values() if len(f.params) == 1 and growth(f.name, F32) != Growth()]


@pytest.mark.parametrize("function", WITH_GROWTH, ids=lambda f: f.name)
def test_a_functions_growth_holds_at_its_extremes(function):
    for fmt in FORMATS:
        ends = round_to([0, fmt.min_normal, 0.5, 1, 1.42, math.pi / 2, 2, 2.4, 9, 80, fmt.max], fmt)
        xs = from_ordinals(to_ordinals(np.concatenate([ends, -ends]), fmt)[:, None] + np.arange(-1, 2), fmt).ravel()
        xs = to_float64(xs)[np.isfinite(to_float64(xs))]
        facts = growth(function.name, fmt)
        for x, y in zip(xs.tolist(), abs(getattr(reference, function.name)(xs)).tolist(), strict=True):
            if math.isfinite(y):
                assert y <= facts.greatest((x, x)), (fmt, x)
                assert not (facts.stays_normal and 0 < y < fmt.min_normal), (fmt, x)
