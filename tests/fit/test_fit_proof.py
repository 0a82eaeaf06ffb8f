"""The proof, which must catch whatever the search and the emitters get wrong."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mathlib
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.floats import to_ordinals, values_at
from mathlib.core.formats import BF16, F16, F32
from mathlib.core.request import Request
from mathlib.fitting import session
from mathlib.fitting.forms.form import Fitted
from mathlib.fitting.platform import platform_of
from mathlib.fitting.problem import Problem
from mathlib.formula import parse
from mathlib.ir import trace
from mathlib.ir.hardware import Hardware
from mathlib.ir.printer import Constant
from mathlib.proof.allowance import Allowance
from mathlib.proof.curvature import curvature_bounds
from mathlib.proof.stretches import GROUP, Stretches
from mathlib.proof.sweep import HostSweep, all_runs
from mathlib.proof.verdict import Bounds

ODD_ONE = float(np.float32(1.2345678))


def failures(formula, request, recipe, hardware=None):
    problem, hardware = Problem.of(formula, F32, request), hardware or Hardware()
    runs, bounds = all_runs(problem.span, F32), Bounds(trace(recipe, [F32], hardware=hardware), hardware)
    stretches = Stretches(problem.exact, problem.allowance, runs)
    outcome = HostSweep(problem.exact, problem.allowance, stretches, bounds, 0).over(runs[:1], lambda done: None)
    return values_at(np.array(outcome.failures, np.int64), F32).tolist()


def test_one_wrong_input_among_millions_is_found():
    def planted(ops, x):
        return ops.select(x.eq(ODD_ONE), x * x * 1.002, x * x)

    assert failures("x*x", Request(rtol=2**-9, range=(1, 1.9)), planted) == [ODD_ONE]


def test_a_feature_of_the_formula_that_is_one_input_wide_is_found():
    formula = f"x*x + exp(-1e16*(x - {ODD_ONE!r})**2)"
    assert failures(formula, Request(rtol=2**-9, range=(1, 1.9)), lambda ops, x: x * x) == [ODD_ONE]


def test_an_instruction_is_taken_at_its_documented_error():
    request, hardware = Request(rtol=2**-12, range=(1, 1.001)), platform_of("cuda").hardware
    assert failures("tanh(x)", request, lambda ops, x: ops.instruction("tanh", x), hardware)


def test_code_that_fusion_could_change_is_refused():
    with pytest.raises(UnsupportedError, match="fuse"):
        Bounds(trace(lambda ops, x: x * x + 1.0, [F32]), Hardware())


def test_a_fault_planted_in_every_form_stops_the_file_being_written(tmp_path, monkeypatch):
    """The search's samples miss it, and once it has learned the input it finds no form that passes there."""
    right = Fitted.__call__
    monkeypatch.setattr(Fitted, "__call__", lambda self, m, x: m.ops.select(x.eq(ODD_ONE), 7.0, right(self, m, x)))
    monkeypatch.setattr(session, "MOST_ROUNDS", 0)
    with pytest.raises(UsageError, match="no code was found"):
        mathlib.fit("erfc(x)", name="f", rtol=2**-9, range=(1.2, 1.3), portable=True, output=tmp_path / "f.py")
    assert not list(tmp_path.iterdir())


def test_a_fault_planted_in_an_emitter_is_caught_because_the_text_is_what_is_proven(monkeypatch):
    monkeypatch.setattr(Constant, "digits", property(lambda self: f"{self.number:.1f}"))
    monkeypatch.setattr(session, "MOST_ROUNDS", 0)
    with pytest.raises(UsageError, match="no code was found"):
        mathlib.fit("erfc(x)", dtype="bfloat16", max_ulp=1, range=(1, 2), portable=True)


@pytest.mark.parametrize("formula", ["x*erf(x)/sqrt(1 + x) - atan(x)", "lgamma(x) if x < 2.3 else sin(x)*tanh(x - 2)"])
def test_parabolas_hold_the_formula_at_every_input(formula):
    problem = Problem.of(formula, F32, Request(max_ulp=4, range=(1.9, 2.4)))
    stretches = Stretches(problem.exact, problem.allowance, all_runs(problem.span, F32))
    first, last = to_ordinals(problem.span, F32) // GROUP
    ordinals = np.arange(first + 1, last, 41)[:, None] * GROUP + np.arange(GROUP)
    x = values_at(ordinals, F32)
    (value, error), (exact, doubt) = stretches.estimate(ordinals, x), problem.exact.estimate(x)
    middle, radius = (each[:, None] for each in stretches.enclose(ordinals[:, 0], ordinals[:, -1]))
    assert (np.abs(value - exact) <= error + doubt + 2**-51 * np.abs(exact)).all() and np.median(error) < 2**-28
    assert (np.abs(middle - exact) <= radius + doubt).all() and not stretches.sampled


@given(st.sampled_from([F16, BF16]), st.floats(-6e4, 6e4), st.sampled_from([0.5, 0.75, 1, 4]))
def test_the_allowed_interval_is_exactly_the_results_within_the_bound(fmt, value, max_ulp):
    with np.errstate(invalid="ignore"):
        results = np.arange(1 << 16, dtype=np.uint16).view(fmt.numpy).astype(np.float64)
        distance = np.abs(results - value)
    ulp = 2.0 ** (max(np.frexp(value)[1] - 1 if value else fmt.emin, fmt.emin) - fmt.precision + 1)
    low, high = Allowance(Request(max_ulp=max_ulp), fmt).results(np.array([value]), np.zeros(1))
    inside = (results >= low) & (results <= high)
    assert inside[distance < max_ulp * ulp].all() and not inside[distance > max_ulp * ulp].any() and inside.any()


@pytest.mark.parametrize(
    "name",
    [
        "exp",
        "log",
        "sqrt",
        "sin",
        "cos",
        "tanh",
        "atan",
        "erf",
        "erfcx",
        "erfinv",
        "lgamma",
        "digamma",
        "j1",
        "y1",
        "i0e",
        "i1e",
    ],
)
def test_the_bound_on_the_second_derivative_holds_or_is_infinite(name):
    formula, step = parse(f"{name}(x)"), 2.0**-13
    x = np.array([0.3, 0.8] if name == "erfinv" else [0.3, 1.7])
    middle, radius, _ = curvature_bounds(formula, x - step, x + step)
    below, at, above = (formula.estimate(x + k * step)[0] for k in (-1, 0, 1))
    is_wrong = np.abs((below - 2 * at + above) / step**2 - middle) > radius + 1e-5
    assert not is_wrong.any() and (name.endswith("gamma") or (radius < np.abs(middle) + 1).all())


def test_a_subnormal_that_flushing_would_lose_is_found():
    request = Request(max_ulp=1, range=(2.0**-126, 2.0**-126 * 1.001))
    assert failures("x/2", request, lambda ops, x: x * 0.5)
    assert not failures("x/2", request, lambda ops, x: ops.instruction("mul", x, 0.5), platform_of("cuda").hardware)
