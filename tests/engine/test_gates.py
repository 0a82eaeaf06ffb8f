"""Each judge must give a request's tolerances the meaning that `Request` states."""

import math
from dataclasses import replace
from fractions import Fraction

import ml_dtypes
import mpmath
import numpy as np
import pytest
from engine.rig import JUDGES, judged

from mathlib import reference
from mathlib.accuracy.planning import plan as planning
from mathlib.core.floats import from_ordinals, same_bits, to_ordinals
from mathlib.core.formats import F16, parse_dtype
from mathlib.core.request import Request

pytestmark = pytest.mark.parametrize("judge", JUDGES)

RELATIVE = Request(rtol=2**-9)
ULP_OR_ABSOLUTE = Request(max_ulp=1, atol=1e-3)


def changed_exp(changes):
    def function(x):
        y = reference.exp(x)
        for at, result in changes.items():
            y = np.where(same_bits(x, np.array(at, x.dtype)), result, y).astype(x.dtype)
        return y

    return function


def noisy_exp(x):
    """Up to 7 steps off, and far more in the tail."""
    y, dtype = reference.exp(x), parse_dtype(x.dtype)
    steps = to_ordinals(x, dtype) * 2654435761 % 15 - 7
    moved = from_ordinals(to_ordinals(y, dtype) + np.where(x < -9, 9 * np.abs(steps), steps), dtype)
    return np.where((x > -15) & (x < 10), moved, y)


@pytest.mark.parametrize("request_", [ULP_OR_ABSOLUTE, Request(rtol=2**-9, atol=1e-5), Request(atol=0.25)], ids=str)
def test_the_figure_is_that_of_a_plain_loop(judge, request_):
    x = from_ordinals(np.arange(to_ordinals(-12, F16), to_ordinals(-4, F16) + 1), F16)
    worst = 0
    for at, got in zip(x.tolist(), noisy_exp(x).tolist(), strict=True):
        exact = mpmath.exp(at)
        error, ulp = abs(got - exact), 2.0 ** (max(math.floor(mpmath.log(exact, 2)), -14) - 10)
        if request_.max_ulp is None and request_.rtol is None:
            worst = max(worst, error)
        elif error > request_.atol:
            worst = max(worst, error / (exact if request_.rtol else ulp))
    m = judged(judge, noisy_exp, "exp", "float16", (-12, -4), gate=request_)
    assert m.gate_error == pytest.approx(float(worst), rel=1e-9)
    assert m.max_ulp > 60
    assert m.passes_gate == (worst <= m.setup.gate.bound)


def test_atol_excuses_the_tail_and_nothing_else(judge):
    def cut_off(x):
        return np.where(x < -8, 0, reference.exp(x)).astype(x.dtype)

    m = judged(judge, cut_off, "exp", "float16", gate=ULP_OR_ABSOLUTE)
    assert m.passes_gate and m.is_proof and m.max_ulp > 1000 and m.gate_error <= 0.5
    zero = judged(judge, np.zeros_like, "exp", "float16", (-20, 0), gate=ULP_OR_ABSOLUTE)
    assert zero.fails_gate and zero.verdict == "exceeded" and zero.gate_case.abs > 1e-3


def test_rtol_lets_tiny_results_flush_and_frees_the_sign_of_zero(judge):
    def flushing(x):
        return np.where(x < -70, -0.0, reference.exp(x)).astype(x.dtype)

    assert judged(judge, flushing, "exp", "bfloat16", gate=Request(rtol=2**-8)).passes_gate
    strict = judged(judge, flushing, "exp", "bfloat16", gate=Request(rtol=2**-8, atol=0), ftz=True)
    assert strict.special_mismatches and strict.gate_case.gated == 1 and not strict.flushed


@pytest.mark.parametrize(
    ("at", "result", "passes"),
    [
        (11.0859375, math.inf, True),
        (11.078125, math.inf, False),
        (11.09375, F16.max, True),
        (11.125, F16.max, False),
        (math.inf, F16.max, False),
        (11.0859375, -math.inf, False),
        (math.nan, 1, False),
        (0.69140625, math.inf, False),
        (-20, math.nan, False),
    ],
)
def test_only_results_within_rtol_of_overflow_may_fall_on_either_side(judge, at, result, passes):
    m = judged(judge, changed_exp({at: result}), "exp", "float16", gate=Request(rtol=2**-7))
    assert (m.passes_gate, m.special_mismatches > 0, m.inputs) == (passes, not passes, 65536)
    if passes:
        edge = 65520 if result == math.inf else F16.max
        assert m.gate_error == pytest.approx(abs(edge / math.exp(at) - 1))


def test_max_ulp_allows_no_wrong_overflow(judge):
    assert judged(judge, changed_exp({11.09375: F16.max}), "exp", "float16", gate=ULP_OR_ABSOLUTE).fails_gate


def test_an_error_of_exactly_atol_passes(judge):
    gate = Request(rtol=2**-12, atol=2**-10)
    assert judged(judge, changed_exp({0.0: 1 + 2**-10}), "exp", "float16", (0, 0), gate=gate).passes_gate
    assert judged(judge, changed_exp({2**-24: 1 - 2**-10}), "exp", "float16", (0, 1e-7), gate=gate).fails_gate


def test_the_wrong_side_of_a_tie_is_not_correct_rounding(judge):
    def to_odd(x, y):
        return np.where((x == 2048) & (y == 1), 2050, x + y).astype(x.dtype)

    m = judged(judge, to_odd, "add_rn", "float16", [(2048, 2056), (1, 2)], gate=Request(max_ulp=0.5, atol=0.5))
    assert m.fails_gate and m.gate_case.args == (2048, 1) and Fraction(m.gate_case.ulp) == Fraction(1, 2)


def test_float64(judge):
    def off(x):
        return reference.exp(x) * np.where(x == 1, 1 + 2.0**-40, 1)

    m = judged(judge, off, "exp", "float64", (1 - 1e-14, 1 + 1e-14), gate=Request(rtol=2**-41))
    assert m.gate_error == pytest.approx(2**-40, rel=1e-3) and m.fails_gate


def flushing_sine(x):
    y = reference.sin(x)
    return np.where(np.abs(y.astype(np.float64)) < ml_dtypes.finfo(y.dtype).smallest_normal, y * y.dtype.type(0), y)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("asked", [None, True])
def test_a_gate_excuses_flushing_only_if_asked_and_possible(judge, dtype, asked, monkeypatch):
    """The function stands in for Triton's, which runs with flushing on unless told otherwise."""
    usual = planning.user_candidate
    monkeypatch.setattr(planning, "user_candidate", lambda *args: replace(usual(*args), ftz=True))
    m = judged(judge, flushing_sine, "sin", dtype, (-1, 1), gate=Request(max_ulp=0.5), ftz=asked)
    is_excused = bool(asked) and dtype == "bfloat16"
    assert (m.passes_gate, m.flushed, m.fails_by_flushing) == (is_excused, 254 * is_excused, not is_excused)


def test_each_type_of_a_signature_flushes_or_not_on_its_own(judge):
    def narrowed(x):
        return np.zeros(len(x), np.float16)

    def widened(x):
        return np.zeros(len(x), np.float32)

    options = {"gate": Request(max_ulp=1), "ftz": True}
    assert judged(judge, narrowed, "x", "bfloat16", (1e-5, 5e-5), result_dtype="float16", **options).fails_gate
    assert judged(judge, widened, "x", "float16", (1e-5, 5e-5), result_dtype="float32", **options).fails_gate
    assert judged(judge, widened, "exp", "float16", (-100, -90), result_dtype="float32", **options).flushed == 161
