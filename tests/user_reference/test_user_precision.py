"""A reference that does not gain precision is refused, or its limit is stated."""

import functools
import math
import time
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from user_reference.references import gelu, reference, relu, softplus

import mathlib
from mathlib.accuracy.oracles.user_reference import calling
from mathlib.core.errors import CandidateError
from mathlib.core.formats import F32, F64

with mpmath.workdps(15):
    ROOT, SLOPE = mpmath.sqrt(2), mpmath.mpf(0.1)
with mpmath.workdps(50):
    LONG_ROOT = mpmath.sqrt(2)
OWN_CONTEXT = mpmath.MPContext()


def at_digits(digits):
    def tanh(x):
        with mpmath.workdps(digits):
            return mpmath.tanh(x)

    return tanh


def with_cached_helper():
    helper = functools.cache(mpmath.exp)
    return lambda x: x / (1 + helper(-x))


def seeded_root(x):
    root = mpmath.mpf(math.sqrt(x))
    for _ in range(10):
        root = (root + x / root) / 2
    return root


def swept(against, dtype="float64"):
    """Few enough inputs to take them all."""
    last = {"float64": 0.7 + 2.0**-50, "float32": 0.7 + 2.0**-20, "float16": 0.71}[dtype]
    return mathlib.measure(np.tanh, against, dtype=dtype, target="cpu", range=(0.7, last))


@pytest.mark.parametrize(
    ("against", "dtype", "message"),
    [
        (lambda x: mpmath.mpf(math.tanh(x)), "float64", "goes through a float"),
        (lambda x: mpmath.sinh(x) / math.cosh(x), "float64", "goes through a float"),
        (lambda x: mpmath.tanh(float(x) / 3), "float64", "goes through a float"),
        (lambda x: mpmath.mpf(mpmath.fp.tanh(x)), "float64", "goes through a float"),
        (lambda x: float(np.tanh(np.float32(x))), "float32", "goes through a float"),
        (lambda x: mpmath.erf(x / ROOT), "float64", "uses 1.4142135623730951, stored"),
        (lambda x: mpmath.polyval([ROOT, 1], x), "float64", "uses 1.4142135623730951, stored"),
        (at_digits(15), "float64", "only 53 bits"),
        (at_digits(5), "float32", "only 20 bits"),
        (lambda x: OWN_CONTEXT.tanh(x), "float64", "only 53 bits"),
        (lambda x: mpmath.mpf(repr(math.tanh(x))), "float64", "rounded to about 5. bits"),
        (lambda x: x * mpmath.tanh(x, prec=53), "float64", "rounded to about 5. bits"),
        (functools.lru_cache(lambda x: mpmath.tanh(x)), "float64", "Remove its cache"),
        (functools.lru_cache(lambda x: mpmath.tanh(x)), "float16", "Remove its cache"),
        (with_cached_helper(), "float64", "Remove its cache"),
    ],
)
def test_too_coarse_a_reference_is_refused(against, dtype, message):
    with pytest.raises(CandidateError, match=message):
        swept(against, dtype)


def test_a_coarse_branch_is_refused_even_at_one_input():
    def mostly_exact(x):
        return mpmath.mpf(math.tanh(x)) if abs(x - 0.3) < 1e-3 else mpmath.tanh(x)

    assert reference(mostly_exact, F64).truth((0.5,)).rounded == pytest.approx(math.tanh(0.5), rel=1e-15)
    with pytest.raises(CandidateError, match="goes through a float"):
        reference(mostly_exact, F64).truth((0.3,))


@pytest.mark.parametrize(
    ("against", "dtype", "assumption"),
    [
        (lambda x: mpmath.erf(x / math.sqrt(2)), "float64", "constants (1.4142135623730951)"),
        (lambda x: mpmath.erf(x / LONG_ROOT), "float64", "constants (1.4142135623730951)"),
        (lambda x: mpmath.erf(x / ROOT), "float32", "constants (1.4142135623730951)"),
        (lambda x: x * SLOPE + 0.044715, "float64", "constants (0.044715, 0.1)"),
        (at_digits(50), "float64", "169 bits"),
        (at_digits(15), "float32", "53 bits"),
        (lambda x: mpmath.tanh(x, prec=100), "float64", "limited to 10"),
        (math.tanh, "float32", "53 bits"),
        (seeded_root, "float64", "53 bits"),
    ],
)
def test_a_limit_that_may_be_harmless_is_stated(against, dtype, assumption):
    m = swept(against, dtype)
    assert (m.is_complete, m.is_proof, assumption in m.assumptions[0]) == (True, False, True), m.assumptions


@pytest.mark.parametrize(
    "against",
    [
        mpmath.tanh,
        gelu,
        relu,
        softplus,
        mpmath.floor,
        lambda x: mpmath.floor(x * 2**20) / 3,
        lambda x: mpmath.sin(x * 2**40),
        lambda x: min(x, 0.75 - mpmath.mpf(1) / 20),
        lambda x: mpmath.findroot(lambda t: t * t - x, math.sqrt(x)),
        lambda x: x * x * x / 6 + mpmath.pi * mpmath.mpf("0.044715"),
        lambda x: mpmath.tanh(float(x)) if x > 0.123456789012 else x,
        lambda x: mpmath.exp(1j * x).real + mpmath.factorial(20),
    ],
)
def test_a_sound_reference_still_gives_a_proof(against):
    assert swept(against).assumptions == ()


@pytest.mark.parametrize(
    "against", [gelu, softplus, mpmath.floor, mpmath.frac, lambda x: mpmath.exp(x) - 1, mpmath.sin]
)
@pytest.mark.parametrize("fmt", [F32, F64], ids=str)
def test_neither_cancellation_nor_a_jump_is_taken_for_a_limit(against, fmt):
    points = [(sign * 1.2345 * 2.0**exponent,) for sign in (1, -1) for exponent in (*range(-120, 120, 9), 2, 3, 4)]
    assert reference(against, fmt).assumptions(points) == ()


def test_a_cusp_is_not_noise():
    assert reference(lambda x: mpmath.sqrt(abs(x - 3)) + 1, F64).assumptions([(3.0,), (3 + 2.0**-50,)]) == ()


def test_the_refused_reference_would_have_hidden_an_error():
    """It is 0 ULP from the float64 tanh that it is made of, but no tanh is exact."""
    assert 0.2 < swept(mpmath.tanh).max_ulp < 2


def notched(x):
    return 0 if 1000.001 < x < 1000.002 else x


def test_a_narrow_feature_is_seen_where_the_inputs_are_few_enough():
    m = mathlib.measure(lambda x: x, notched, target="cpu", range=(999.9, 1000.5))
    assert (m.is_proof, m.misrounded, m.worst.expected) == (True, 16, 0)


def test_each_input_of_a_sample_is_checked():
    seen = set()

    def candidate(x):
        seen.update(x.tolist())
        return x

    options = {"target": "cpu", "range": (512, 1000), "samples": 5000}
    mathlib.measure(candidate, "x", **options)
    odd_one = sorted(seen)[len(seen) // 2]
    m = mathlib.measure(candidate, lambda x: 2 * x if x == odd_one else x, **options)
    assert (m.worst.args, m.assumptions) == ((odd_one,), ())


@pytest.mark.parametrize(("nap", "in_thread"), [(60, False), (0.3, True)])
def test_a_reference_that_sleeps_is_stopped(monkeypatch, nap, in_thread):
    def sleepy(x):
        time.sleep(nap)
        return x

    monkeypatch.setattr(calling, "CALL_SECONDS", 0.2)
    with ThreadPoolExecutor(1) as pool, pytest.raises(CandidateError, match="If it sleeps"):
        pool.submit(swept, sleepy).result() if in_thread else swept(sleepy)
    assert swept(mpmath.tanh).is_proof
