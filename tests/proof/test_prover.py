"""The prover finds what is wrong, on the CPU and on a GPU, and agrees with the measuring engine."""

import math

import numpy as np
import pytest
from engine.rig import SimulatedGpu
from hypothesis import given, settings
from hypothesis import strategies as st

import mathlib
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.floats import from_ordinals, ordinal_span, to_float64, to_ordinals, values_at
from mathlib.core.formats import BF16, F16, F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import select
from mathlib.dispatch.replay import replay
from mathlib.dispatch.requests import store
from mathlib.fitting.analysis.allowance import Allowance
from mathlib.fitting.platform import platform_of
from mathlib.formula import parse
from mathlib.ir import jit, trace
from mathlib.ir.hardware import Hardware
from mathlib.proof.curvature import curvature_bounds
from mathlib.proof.device import DeviceLook, nvidia_gpu
from mathlib.proof.exact import Listed, exact_function
from mathlib.proof.figure import Rules
from mathlib.proof.obligation import Built, Enclosed, Obligation
from mathlib.proof.prover import Prover, all_runs, prove
from mathlib.proof.stretches import GROUP, Stretches

ODD_ONE = float(np.float32(1.2345678))
CUDA = platform_of("cuda").hardware


def failures(formula, request, recipe, hardware=None):
    hardware = hardware or Hardware()
    exact = exact_function(formula, F32, request.range_of(0))
    verdict = prove(trace(recipe, [F32], hardware=hardware), exact, request, hardware)
    assert verdict.holds == (not verdict.failures)
    return values_at(np.array(verdict.failures, np.int64), F32).tolist()


def test_one_wrong_input_among_millions_is_found():
    def planted(ops, x):
        return ops.select(x.eq(ODD_ONE), x * x * 1.002, x * x)

    assert failures("x*x", Request(rtol=2**-9, range=(1, 1.9)), planted) == [ODD_ONE]


def test_a_feature_of_the_formula_that_is_one_input_wide_is_found():
    formula = f"x*x + exp(-1e16*(x - {ODD_ONE!r})**2)"
    assert failures(formula, Request(rtol=2**-9, range=(1, 1.9)), lambda ops, x: x * x) == [ODD_ONE]


def test_an_instruction_is_taken_at_its_documented_error():
    assert failures("tanh(x)", Request(rtol=2**-12, range=(1, 1.001)), lambda ops, x: ops.instruction("tanh", x), CUDA)


def test_a_subnormal_that_flushing_would_lose_is_found():
    request = Request(max_ulp=1, range=(2.0**-126, 2.0**-126 * 1.001))
    assert failures("x/2", request, lambda ops, x: x * 0.5)
    assert not failures("x/2", request, lambda ops, x: ops.instruction("mul", x, 0.5), CUDA)


def test_code_that_fusion_could_change_is_refused():
    with pytest.raises(UnsupportedError, match="fuse"):
        Enclosed(trace(lambda ops, x: x * x + 1.0, [F32]), Hardware())


def test_a_formula_that_cannot_be_bounded_is_refused_and_not_assumed_to_be_smooth():
    span = (1e-25, 1e-12)
    with pytest.raises(UsageError, match="cancels or changes too much"):
        Stretches(exact_function("(exp(x) - 1 - x)/x**2", F32, span), Request(rtol=2**-9), all_runs(span, F32))


def with_a_fault(name, fmt, at, steps, instead):
    """The correctly rounded function, but for one input."""
    right = select(name, (fmt,), Target("hip"), Request(max_ulp=0.5, portable=True)).program

    def recipe(ops, x):
        (y,) = replay(ops, right, x)
        wrong = (y.bits + steps).bitcast(fmt) if instead is None else ops.const(instead, fmt)
        return ops.select(x.bits.eq(int(at.view(fmt.storage.numpy))), wrong, y)

    return trace(recipe, [fmt])


@settings(max_examples=40)
@given(
    name=st.sampled_from(["exp", "tanh", "log"]),
    fmt=st.sampled_from([F16, BF16, F32]),
    near=st.sampled_from([0.0, -0.0, 1e-7, 0.3, 1.0, -2.5, 11.085, -17.0, 88.72, -103.0]),
    steps=st.integers(-3, 3),
    instead=st.sampled_from([None, None, None, None, 0.0, -0.0, math.inf, math.nan]),
    asked=st.sampled_from(["max_ulp=0.5", "max_ulp=1", "max_ulp=2.25", "rtol=2**-7", "rtol=2**-22", "atol=1e-3"]),
)
def test_the_prover_and_the_measuring_engine_agree(name, fmt, near, steps, instead, asked):
    at = np.array(near).astype(fmt.numpy)
    span = tuple(values_at(to_ordinals(at, fmt) + np.array([-20, 20]), fmt).tolist())
    program, request = with_a_fault(name, fmt, at, steps, instead), Request.parse(asked)
    first, last = ordinal_span(span, fmt)
    verdict = Prover(Listed(name, fmt), span).at(
        Obligation(Enclosed(program, Hardware()), request), np.arange(first, last + 1)
    )
    measured = mathlib.measure(program, dtype=fmt.name, against=name, target="cpu", range=span, request=request)
    assert verdict.holds == measured.passes_gate
    if verdict.holds:
        assert verdict.figure == pytest.approx(measured.gate_error, rel=1e-5, abs=1e-6 if request.max_ulp else 1e-12)


@pytest.mark.parametrize("asked", ["rtol=2**-9", "max_ulp=4"])
def test_blocks_give_the_figure_that_measuring_every_input_gives(asked):
    request = Request.parse(f"{asked},range=-3:-2.5,portable")
    program = select("exp", (F32,), Target("hip"), request).program
    verdict = prove(program, Listed("exp", F32), Request.parse(f"{asked},range=-3:-2.5"))
    measured = mathlib.measure(program, dtype="float32", against="exp", target="cpu", request=request, exhaustive=True)
    assert verdict.holds and measured.gate_error <= verdict.figure <= 1.03 * measured.gate_error


@given(
    st.sampled_from([F16, BF16]),
    st.floats(-7e4, 7e4).map(lambda value: round(value, 12)),
    st.sampled_from(["max_ulp=0.5", "max_ulp=0.75", "max_ulp=4", "rtol=0.01", "atol=0.3"]),
)
def test_the_search_aims_at_just_the_results_that_the_prover_passes(fmt, value, asked):
    request, results = Request.parse(asked), np.arange(1 << 16, dtype=np.uint16).view(fmt.numpy)
    low, high = Allowance(request, fmt).results(np.array([value]), np.zeros(1))
    (figures,) = judge_of(request, fmt)(results, np.full(1 << 16, value), np.zeros(1 << 16))
    wide = to_float64(results)
    is_clear = ~np.isclose(figures, request.figure, 1e-9, 0) & (wide != 0)
    assert np.array_equal(((low <= wide) & (wide <= high))[is_clear], (figures <= request.figure)[is_clear])


JUDGES = {}


def judge_of(request, fmt):
    if (request, fmt) not in JUDGES:
        JUDGES[request, fmt] = jit.on_host(Rules(request, fmt, False).judging_results(fmt, 1))
    return JUDGES[request, fmt]


@pytest.mark.parametrize(
    ("asked", "result", "value", "figure"),
    [
        ("max_ulp=1", 1.0, 1 + 2.0**-11, 0.5),  # a tie, and the even neighbour
        ("max_ulp=1", 1 + 2.0**-10, 1 + 2.0**-11, 0.5 + 2.0**-40),
        ("max_ulp=1", 1 + 2.0**-10, 1 - 2.0**-12, 2.5),  # in the ULP of the exact value, not of the result
        ("max_ulp=1", 65504.0, 65520.0, math.inf),
        ("max_ulp=1", math.inf, 65519.0, math.inf),
        ("rtol=0.01", math.inf, 65000.0, pytest.approx(520 / 65000)),
        ("max_ulp=1", -0.0, 1e-30, math.inf),
        ("max_ulp=1,atol=1e-9", -0.0, 1e-30, 0),
        ("atol=0.5", 0.5, -1e-300, pytest.approx(0.5 + 5e-16, abs=4e-16)),  # float64 would round the error to 0.5
        ("max_ulp=1", math.nan, math.nan, 0),
        ("atol=1e9", 1.0, math.nan, math.inf),
    ],
)
def test_figures_at_the_edges(asked, result, value, figure):
    assert judge_of(Request.parse(asked), F16)(np.float16([result]), np.array([value]), np.zeros(1))[0][0] == figure


class SimulatedLook(DeviceLook):
    def _load(self, program):
        runner = jit.on_host(program)

        def run(inputs, outputs):
            arrays = (each.get().view(var.dtype.numpy) for each, var in zip(inputs, program.params, strict=True))
            outputs[0][:] = runner(*arrays)[0]

        return run


@pytest.mark.parametrize("where", ["simulated", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_the_gpu_s_quick_look_gives_the_verdicts_of_the_close_look(where, monkeypatch):
    if where == "simulated":
        monkeypatch.setattr("mathlib.proof.prover.DeviceLook", SimulatedLook)
    gpu = nvidia_gpu() if where == "gpu" else SimulatedGpu("simulated", Target("cuda", "90"), "90", "g++")
    span, program = (1.2345, 1.2346), with_a_fault("exp", F32, np.array(ODD_ONE, "f4"), 2, None)

    def as_built(inputs, outputs):
        outputs[0][:] = gpu.xp.asarray(jit.on_host(program)(inputs[0].get().view("f4"))[0].view("u4"))

    codes = [Enclosed(program, Hardware()), Built(as_built, gpu)]
    obligations = [Obligation(code, Request(max_ulp=ulps)) for code in codes for ulps in (1, 3)]
    prover, (first, last) = Prover(Listed("exp", F32), span, gpu), ordinal_span(span, F32)
    for each, verdict in zip(obligations, prover.verdicts(obligations, runs=[(first, last + 1)]), strict=True):
        close = prover.at(each, np.arange(first, last + 1))
        assert verdict.figure == pytest.approx(close.figure) and 1.5 < verdict.figure < 2.5
        assert from_ordinals(verdict.worst, F32) == ODD_ONE
        assert verdict.failures == [verdict.worst] * (each.request.max_ulp == 1)


@pytest.mark.parametrize("formula", ["x*erf(x)/sqrt(1 + x) - atan(x)", "lgamma(x) if x < 2.3 else sin(x)*tanh(x - 2)"])
def test_parabolas_hold_the_formula_at_every_input(formula):
    span = (1.9, 2.4)
    function = exact_function(formula, F32, span)
    stretches = Stretches(function, Request(max_ulp=4), all_runs(span, F32))
    first, last = to_ordinals(span, F32) // GROUP
    ordinals = np.arange(first + 1, last, 41)[:, None] * GROUP + np.arange(GROUP)
    x = values_at(ordinals, F32)
    (value, error), (exact, doubt) = stretches.estimate(ordinals, x), function.estimate(x)
    middle, radius = (each[:, None] for each in stretches.enclose(ordinals[:, 0], ordinals[:, -1]))
    assert (np.abs(value - exact) <= error + doubt + 2**-51 * np.abs(exact)).all() and np.median(error) < 2**-28
    assert (np.abs(middle - exact) <= radius + doubt).all()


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


def test_a_change_to_what_the_prover_computes_comes_with_a_new_version():
    """Digests ignore names and order. If this fails after a mend, raise `store.PROVER`, and prove everything again."""

    def every_kind_of_step(ops, x):
        y = ops.select(x < 0.5, ops.fma(abs(x), x, 0.25), ((x.bits >> 1) + 7 & 0x7FFFFF00).bitcast(F32))
        for name in ("exp2", "log2", "reciprocal", "sqrt", "rsqrt", "tanh", "sin", "cos"):
            y = ops.instruction("max_nan", ops.instruction(name, y), -2.0)
        return y

    code = Enclosed(trace(every_kind_of_step, [F32], hardware=CUDA), CUDA)
    rules = [Rules(Request.parse(each), F32, True) for each in ("max_ulp=1,portable", "rtol=0.01", "atol=1")]
    programs = [code.of_input, code.of_interval, *(each.judging_results(F32, 2) for each in rules)]
    assert (store.PROVER, "".join(each.digest[:4] for each in programs)) == (2, "3498692b653b71b43478")
