import argparse
import math

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mathlib.cli.options import count
from mathlib.core.errors import UsageError
from mathlib.core.formats import BF16, F16, F32, F64, parse_dtype
from mathlib.core.numbers import parse_ranges
from mathlib.core.targets import parse_target

TARGETS = {
    **dict.fromkeys(["cuda:90", "sm_90a", "sm90", "cuda:9.0", "cuda:sm_90"], "cuda:90"),
    **dict.fromkeys(["hip:gfx942", "gfx942", "gfx942:sramecc+:xnack-"], "hip:gfx942"),
    **{name: f"hip:{name}" for name in ("gfx1250-strict", "gfx9-4-generic", "gfx11-generic")},
    **{"cuda": "cuda", "hip": "hip", "rocm": "hip", "cpu": "cpu", "gfx90a": "hip:gfx90a", "sm_100": "cuda:100"},
}


@given(st.sampled_from(list(TARGETS)), st.randoms())
def test_targets_in_any_letter_case(spelling, random):
    typed = "".join(random.choice([letter, letter.upper()]) for letter in spelling)
    assert str(parse_target(f" {typed} ")) == TARGETS[spelling]


@pytest.mark.parametrize("spelling", ["", "gpu", "cuda:", "cuda:gfx942", "hip:90", "cpu:1", None])
def test_an_unknown_target_lists_the_known(spelling):
    with pytest.raises(UsageError, match="hip:gfx942"):
        parse_target(spelling)


def test_dtypes_by_name_and_by_object():
    given = ["FP16", " BF16 ", ml_dtypes.bfloat16, np.float32, np.dtype("f4"), "torch.float16", float]
    assert list(map(parse_dtype, given)) == [F16, BF16, BF16, F32, F32, F16, F64]


@given(st.floats(allow_nan=False), st.floats(allow_nan=False), st.sampled_from([repr, float.hex]))
def test_a_range_reads_back_exactly(a, b, spell):
    lo, hi = sorted((a, b))
    assert parse_ranges(f"{spell(lo)}:{spell(hi)}") == parse_ranges((lo, hi)) == ((lo, hi),)


def test_ranges_may_be_open_and_one_for_each_argument():
    assert parse_ranges([":0", None, (1, None)]) == ((-math.inf, 0), None, (1, math.inf))
    assert parse_ranges(np.array([1, 2])) == ((1, 2),)


@pytest.mark.parametrize("bad", ["5", "5:1", "a:b", "1:2:3", "nan:1", "1,5", (1, 2, 3), 7, (0, 2**60 + 1)])
def test_a_bad_range_is_refused(bad):
    with pytest.raises(UsageError, match="range"):
        parse_ranges(bad)


@given(st.integers(0, 10**18), st.sampled_from(["{}", "{:,}", "{:_}", " {} "]))
def test_counts_as_people_write_them(number, style):
    assert count(style.format(number)) == number


def test_counts_as_powers():
    assert [count(text) for text in ("1e6", "2^20", "2**20", "1.5E3")] == [10**6, 2**20, 2**20, 1500]


@pytest.mark.parametrize("text", ["1,5", "1.5", "many", "inf", "1e999999999"])
def test_an_ambiguous_count_is_refused(text):
    with pytest.raises(argparse.ArgumentTypeError):
        count(text)
