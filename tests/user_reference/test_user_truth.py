import math
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from user_reference.references import gelu, reference, relu, silu, softplus

from mathlib.accuracy.oracles.user_reference import UserReference, calling
from mathlib.accuracy.user_code import FileFunction
from mathlib.catalog import Signature
from mathlib.core.errors import CandidateError, UsageError
from mathlib.core.floats import round_to
from mathlib.core.formats import BF16, F16, F32, F64, I32
from mathlib.reference.truth import truth

INF, NAN = math.inf, math.nan

# Formulas that cancel, and the catalog functions that they equal.
NAIVE = {
    "expm1": lambda x: mpmath.exp(x) - 1,
    "log1p": lambda x: mpmath.log(1 + x),
    "erfc": lambda x: 1 - mpmath.erf(x),
    "sinh": lambda x: (mpmath.exp(x) - mpmath.exp(-x)) / 2,
    "log2": lambda x: mpmath.log(x) / mpmath.log(2),
    "sinpi": lambda x: mpmath.sin(mpmath.pi * x),
}


@pytest.mark.parametrize("name", NAIVE)
@given(x=st.floats(width=32), fmt=st.sampled_from([F16, BF16, F32]))
def test_a_formula_that_cancels_agrees_with_the_catalog(name, x, fmt):
    args = (float(round_to(x, fmt)),)
    got, wanted = reference(NAIVE[name], fmt).truth(args), truth(name, Signature((fmt,), (fmt,)), args)
    np.testing.assert_equal(got.rounded + 0.0, wanted.rounded + 0.0)  # mpmath has one zero
    if wanted.rounded and math.isfinite(wanted.rounded):
        assert abs(got.value - wanted.value) <= abs(wanted.value) * 2.0 ** -(fmt.precision + 46)


@pytest.mark.parametrize(("fmt", "x"), [(F32, -12.0), (F32, -14.0), (F64, -12.0), (F64, -38.0)])
def test_gelu_survives_the_cancellation_in_its_tail(fmt, x):
    with mpmath.workprec(200):
        wanted = x * mpmath.erfc(-x / mpmath.sqrt(2)) / 2
        assert abs(reference(gelu, fmt).truth((x,)).value / wanted - 1) < 2.0 ** -(fmt.precision + 48)


def test_a_term_that_low_precision_loses_is_found():
    x = 2.0**-140
    assert reference(lambda x: (1 - mpmath.cos(x)) / x**2 + 0.3).truth((x,)).rounded == np.float32(0.8)


def test_near_ties_fall_to_the_right_side_and_exact_ties_to_even():
    tiny = F32.min_subnormal
    assert [reference(gelu).truth((k * tiny,)).rounded / tiny for k in (1, 5, -3)] == [1, 3, -1]
    assert [reference(lambda x: x / 2).truth((k * tiny,)).rounded / tiny for k in (1, 5, -3)] == [0, 2, -2]


def test_the_binade_is_right_beside_a_power_of_two():
    assert reference(mpmath.tanh).truth((300.0,)).value < 1
    assert reference(gelu).truth((32.0,)).value < 32
    assert reference(NAIVE["log2"]).truth((16.0,)).value == 4


@pytest.mark.parametrize(
    ("function", "x", "wanted"),
    [
        (mpmath.log, -1.0, NAN),
        (mpmath.log, 0.0, -INF),
        (mpmath.asin, 2.0, NAN),
        (mpmath.erfinv, 2.0, NAN),
        (mpmath.gamma, -1.0, NAN),
        (mpmath.gamma, -0.0, -INF),
        (lambda x: 1 / x, 0.0, INF),
        (lambda x: 1 / x, -0.0, -INF),
        (lambda x: x / (1 + x), -1.0, -INF),
        (lambda x: mpmath.log(x / (1 - x)), 1.0, INF),
        (lambda x: mpmath.sin(x) / x, 0.0, 1.0),
        (lambda x: mpmath.tan(mpmath.pi * x) ** 2, 0.5, INF),
        (lambda x: mpmath.mpc(x, 0), 2.0, 2.0),
        (lambda x: mpmath.pi, 2.0, float(np.float32(math.pi))),
        (mpmath.sin, INF, NAN),
        (relu, NAN, NAN),
        (relu, -INF, 0.0),
        (softplus, INF, INF),
        (softplus, F32.max, F32.max),
        (softplus, -F32.max, 0.0),
        (silu, -F32.max, -0.0),
        (mpmath.exp, F32.max, INF),
    ],
)
def test_special_values(function, x, wanted):
    assert repr(reference(function).truth((x,)).rounded) == repr(wanted)


def test_a_quotient_of_two_arguments_has_the_special_values_of_division():
    quotient = reference(lambda x, y: x / y, arity=2)
    results = [quotient.truth(args).rounded for args in [(1.0, 0.0), (1.0, -0.0), (0.0, 0.0), (1.0, 4.0)]]
    np.testing.assert_equal(results, [INF, -INF, NAN, 0.25])


def refuses(x):
    raise ValueError("not today")


def coarse(x):
    mpmath.mp.dps = 15
    return x


@pytest.mark.parametrize(
    ("function", "fmt", "message"),
    [
        (refuses, F32, r"refuses\(0.3\) raised ValueError \(not today\)"),
        (sys.exit, F32, "raised SystemExit"),
        (np.tanh, F32, "raised TypeError.*mpmath numbers.*array_reference"),
        (lambda x: None, F32, "returned NoneType"),
        (lambda x: "1.5", F32, "returned str"),
        (lambda x: (x, x), F32, "returned tuple"),
        (math.tanh, F64, "cannot judge float64"),
        (coarse, F32, "lowered mpmath's precision"),
        (lambda x: 1 + mpmath.mpf(1) / mpmath.mp.prec, F32, "still changing"),
    ],
)
def test_a_faulty_reference_gets_a_clear_error(function, fmt, message):
    before = mpmath.mp.prec
    with pytest.raises(CandidateError, match=message):
        reference(function, fmt).truth((0.3,))
    assert mpmath.mp.prec == before


def test_a_call_that_never_ends_is_interrupted_in_any_thread(monkeypatch):
    def endless(x):
        while True:
            x += 1

    monkeypatch.setattr(calling, "CALL_SECONDS", 0.05)
    with ThreadPoolExecutor(1) as pool, pytest.raises(CandidateError, match=r"took over.*narrow the range"):
        pool.submit(reference(endless).truth, (1.0,)).result()


def test_an_integer_result_is_refused():
    with pytest.raises(UsageError, match="int32"):
        UserReference(mpmath.floor, Signature((F32,), (I32,))).truth((1.0,))


def test_a_function_from_a_file_survives_pickling_after_use(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text("cube = lambda x: x**3\n")
    cube = reference(FileFunction(path, "cube"))
    assert cube.truth((2.0,)).rounded == pickle.loads(pickle.dumps(cube)).truth((2.0,)).rounded == 8
