import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mathlib.core.errors import UsageError
from mathlib.core.formats import BF16, F16, F32, F64
from mathlib.core.numbers import parse_number, parse_ranges
from mathlib.core.request import Request

sizes = st.floats(0, allow_nan=False) | st.integers(-1074, 1023).map(lambda k: 2.0**k)
intervals = st.none() | st.lists(st.floats(allow_nan=False), min_size=2, max_size=2).map(lambda ends: (*sorted(ends),))


@given(st.sampled_from(["max_ulp", "rtol"]), sizes, st.none() | sizes, st.lists(intervals, max_size=3), st.booleans())
def test_a_request_reads_back_as_it_prints(measure, bound, atol, ranges, portable):
    request = Request(**{measure: bound}, atol=atol, range=ranges, portable=portable)
    assert Request.parse(str(request)) == request


@pytest.mark.parametrize("text", ["rtol=2**-9,range=:0", " RTOL = 2^-9; range = -inf : 0 ", "range=:0 rtol=0x1p-9"])
def test_a_request_as_people_type_it(text):
    assert Request.parse(text) == Request(rtol=2**-9, range=(None, 0))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rtol=1,max_ulp=1", "not both"),
        ("range=0:1", "needs a tolerance"),
        ("rtoll=1", "Did you mean rtol"),
        ("rtol=-1", "0 or more"),
        ("rtol=1,rtol=2", "twice"),
        ("atol=small", "must be a number"),
        ("rtol=1,portable=maybe", "True or False"),
    ],
)
def test_a_bad_request_names_the_cause(text, cause):
    with pytest.raises(UsageError, match=cause):
        Request.parse(text)


def test_the_default_atol():
    assert [Request(rtol=1e-3).atol_in(fmt) for fmt in (F16, BF16, F32, F64)] == [2**-24, 2**-100, 2**-100, 2**-1000]
    assert Request(max_ulp=1).atol_in(F32) == Request(rtol=1e-3, atol=0).atol_in(F32) == 0


def test_numbers_may_be_arithmetic():
    assert parse_ranges(["-pi:pi", "0:2**20", "-PI/2:2^-1"]) == ((-math.pi, math.pi), (0, 2**20), (-math.pi / 2, 0.5))


@pytest.mark.parametrize("text", ["9**9**9", "1/0", "(-8)**0.5", "exit()", "1j", "True", "1+" * 200 + "1", "0x1p9999"])
def test_what_is_no_number_is_refused(text):
    with pytest.raises(ValueError):
        parse_number(text)
