import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mathlib.core.floats import (
    c_hex,
    from_ordinals,
    ordinal_limits,
    round_to,
    steps_between,
    to_float64,
    to_ordinals,
    ulp_exponent,
)
from mathlib.core.formats import BF16, F16, F32, F64, FORMATS, I32, I64, U32, U64

gmpy2 = pytest.importorskip("gmpy2")

MODES = {"rn": gmpy2.RoundToNearest, "rz": gmpy2.RoundToZero, "rd": gmpy2.RoundDown, "ru": gmpy2.RoundUp}


def finite_ordinals(fmt):
    return st.integers(-fmt.infinity_bits, fmt.infinity_bits - 1)


def value(ordinal, fmt):
    return float(to_float64(from_ordinals(ordinal, fmt)))


@st.composite
def near_a_boundary(draw, fmt):
    """A float of the format, or the midpoint of two, moved by at most one float64."""
    ordinal = draw(finite_ordinals(fmt))
    x = value(ordinal, fmt)
    x += draw(st.sampled_from([0, 0.5])) * math.copysign(2.0 ** int(ulp_exponent(x, fmt)), x)
    return math.nextafter(x, draw(st.sampled_from([-math.inf, x, math.inf])))


@pytest.mark.parametrize("rounding", MODES)
@pytest.mark.parametrize("fmt", [F16, BF16, F32], ids=str)
@given(st.data())
def test_rounding_agrees_with_mpfr(fmt, rounding, data):
    x = data.draw(near_a_boundary(fmt) | st.floats(allow_nan=False))
    limits = {"emin": fmt.emin - fmt.precision + 2, "emax": fmt.emax + 1, "subnormalize": True}
    narrow = gmpy2.context(precision=fmt.precision, round=MODES[rounding], **limits)
    assert repr(float(round_to(x, fmt, rounding))) == repr(float(narrow.mul(gmpy2.mpfr(x), 1)))


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
@given(st.data())
def test_an_ulp_is_the_gap_to_the_next_larger_magnitude(fmt, data):
    ordinal = data.draw(st.integers(0, fmt.infinity_bits - 2))
    gap = Fraction(value(ordinal + 1, fmt)) - Fraction(value(ordinal, fmt))
    assert gap == Fraction(2) ** int(ulp_exponent(-value(ordinal, fmt), fmt))


@pytest.mark.parametrize("dtype", [*FORMATS, I32, U32, I64, U64], ids=str)
@given(st.data())
def test_ordinals_number_every_bit_pattern(dtype, data):
    ordinal = data.draw(st.integers(*ordinal_limits(dtype)))
    assert to_ordinals(from_ordinals(ordinal, dtype), dtype) == ordinal


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
@given(st.data())
def test_steps_add_up_along_the_line(fmt, data):
    a, b, c = (from_ordinals(n, fmt) for n in sorted(data.draw(st.tuples(*[finite_ordinals(fmt)] * 3))))
    assert to_float64(a) <= to_float64(b) <= to_float64(c)
    assert int(steps_between(a, b, fmt)) + int(steps_between(c, b, fmt)) == int(steps_between(a, c, fmt))


def test_the_two_zeros_are_one_step_from_their_neighbours_and_none_apart():
    tiny = F64.min_subnormal
    assert steps_between(np.array([-0.0, -tiny, -tiny]), np.array([0.0, 0.0, tiny]), F64).tolist() == [0, 1, 2]


@given(st.floats())
def test_hex_is_exact(x):
    assert repr(float.fromhex(c_hex(x))) == repr(x)


def test_numpys_own_types_do_not_load_ml_dtypes():
    script = """
import sys
from mathlib.core.formats import BF16, F32
from mathlib.core.floats import round_to
assert round_to([0.1], F32).dtype == "float32" and "ml_dtypes" not in sys.modules
assert round_to([259], BF16).tolist() == [260]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
