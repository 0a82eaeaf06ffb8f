"""An end of a range takes in its nearest float, wherever a range is read."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mathlib
from mathlib.catalog import FUNCTIONS
from mathlib.core.floats import ordinal_span, round_to, values_at
from mathlib.core.formats import BF16, F16, F32
from mathlib.core.request import Request
from mathlib.dispatch.requests.growth import Growth, growth
from mathlib.dispatch.requests.implication import after_rounding, implies
from mathlib.dispatch.requests.ranges import RangeWarning, warn_outside

ENDS = st.lists(st.floats(-6e4, 6e4), min_size=2, max_size=2).map(sorted)


def inputs(span, fmt):
    return values_at(np.array(ordinal_span(span, fmt)), fmt).tolist()


@settings(derandomize=True, max_examples=60)
@given(ENDS, st.sampled_from([F16, BF16, F32]))
def test_the_inputs_run_between_what_a_clamp_gives(span, fmt):
    assert inputs(span, fmt) == [float(round_to(end, fmt)) for end in span]


def test_a_finite_end_takes_in_no_infinity():
    assert inputs((-1e5, 1e5), F16) == [-65504, 65504]


@settings(derandomize=True, max_examples=60)
@given(st.floats(-6e4, -1e-9), st.floats(1e-9, 6e4), st.sampled_from([F16, BF16]))
def test_a_float32_proof_serves_no_16_bit_input_beyond_it(lo, hi, fmt):
    first, last = inputs((lo, hi), F32)
    for follows in after_rounding(Request(rtol=2**-20, range=(lo, hi)), fmt):
        assert all(first <= end <= last for end in inputs(follows.range_of(0), fmt))


def test_the_size_of_results_is_judged_at_the_nearest_float():
    """bfloat16 rounds 100.3 up to 100.5, where an error of 2^-7 of the result is more than this atol."""
    request = Request(atol=100.4 * 2**-7, range=(0, 100.3))
    assert not implies(Request(rtol=2**-7), request, BF16, growth("silu", BF16))
    assert implies(Request(rtol=2**-7), request, F32, growth("silu", F32))
    assert implies(Request(max_ulp=1, range=(0, 1)), Request(max_ulp=1, range=(0, 1.001)), BF16, Growth())


def test_interpreters_accept_what_a_clamp_gives():
    request, low = Request(max_ulp=1, range=(1e-6, 1)), np.float32([1e-6])
    with warnings.catch_warnings(action="error"):
        warn_outside(FUNCTIONS["log"], request, [low], 1)
    with pytest.warns(RangeWarning):
        warn_outside(FUNCTIONS["log"], request, [np.nextafter(low, np.float32(0))], 1)


def test_a_gate_tries_that_float():
    def wrong_at_the_end(x):
        return np.where(x == np.float16(0.1), np.float16(0), x)

    found = mathlib.measure(wrong_at_the_end, against="fabs", dtype="float16", target="cpu", range=(0.1, 1))
    assert found.max_ulp > 1000
