"""Each judge must find a fault planted in a correctly rounded function, and nothing else."""

import math

import numpy as np
import pytest
from engine.rig import JUDGES, judged

from mathlib import reference
from mathlib.core.floats import from_ordinals, same_bits, to_ordinals
from mathlib.core.formats import parse_dtype

pytestmark = pytest.mark.parametrize("judge", JUDGES)

# Each dtype with a range small enough to sweep.
AROUND_ZERO = [("float16", None), ("bfloat16", None), ("float32", (-1e-41, 1e-41)), ("float64", (-1e-321, 1e-321))]
AROUND_ONE = [("float16", None), ("bfloat16", None), ("float32", (0.999, 1.001)), ("float64", (1 - 1e-13, 1 + 1e-13))]


def with_fault(name, at, change):
    def faulty(x):
        y = getattr(reference, name)(x)
        return np.where(same_bits(x, np.array(at, x.dtype)), change(y), y).astype(x.dtype)

    return faulty


def stepped(y, steps):
    dtype = parse_dtype(y.dtype)
    return from_ordinals(to_ordinals(y, dtype) + steps, dtype)


@pytest.mark.parametrize(("dtype", "interval"), AROUND_ONE + AROUND_ZERO[2:])
def test_the_reference_itself_is_clean(judge, dtype, interval):
    m = judged(judge, reference.sin, "sin", dtype, interval)
    assert m.is_proof
    assert (m.misrounded, m.max_steps, m.special_mismatches, m.flushed) == (0, 0, 0, 0)
    assert m.max_ulp <= 0.5


@pytest.mark.parametrize(("dtype", "interval"), AROUND_ONE)
def test_three_ulp_at_one_input(judge, dtype, interval):
    at = float(stepped(np.ones((), parse_dtype(dtype).numpy), 37))
    m = judged(judge, with_fault("sin", at, lambda y: stepped(y, 3)), "sin", dtype, interval)
    assert (m.worst.args, m.max_steps, m.misrounded, m.special_mismatches) == ((at,), 3, 1, 0)
    assert 2.5 <= m.max_ulp <= 3.5
    assert m.tally.histogram[1:] == (0, 0, 1)
    assert max(m.tally.binades, key=m.tally.binades.get) == parse_dtype(dtype).emax


@pytest.mark.parametrize(("dtype", "interval"), AROUND_ZERO)
def test_a_wrong_sign_of_zero(judge, dtype, interval):
    m = judged(judge, with_fault("sin", -0.0, np.abs), "sin", dtype, interval)
    example = m.tally.special_example
    assert (m.special_mismatches, m.misrounded, m.verdict) == (1, 0, "mismatch")
    assert (repr(example.args), repr(example.got), repr(example.expected)) == ("(-0.0,)", "0.0", "-0.0")


@pytest.mark.parametrize("wrong", [math.nan, math.inf])
@pytest.mark.parametrize(("dtype", "interval"), AROUND_ONE)
def test_a_nan_or_infinity(judge, dtype, interval, wrong):
    at = float(stepped(np.ones((), parse_dtype(dtype).numpy), 5))
    m = judged(judge, with_fault("sin", at, lambda y: np.full_like(y, wrong)), "sin", dtype, interval)
    assert (m.special_mismatches, m.misrounded, m.tally.special_example.args) == (1, 0, (at,))
    assert m.max_ulp <= 0.5
    assert m.verdict == "mismatch"


def test_a_number_where_nan_is_due(judge):
    m = judged(judge, with_fault("log", -3.0, np.zeros_like), "log", "float16")
    assert (m.special_mismatches, m.tally.special_example.args) == (1, (-3.0,))


@pytest.mark.parametrize(("dtype", "interval"), AROUND_ZERO)
def test_a_flushed_subnormal(judge, dtype, interval):
    at = 100 * parse_dtype(dtype).min_subnormal
    faulty = with_fault("sin", at, np.zeros_like)
    kept = judged(judge, faulty, "sin", dtype, interval)
    assert (kept.worst.args, kept.max_steps, kept.flushed) == ((at,), 100, 0)
    assert kept.max_ulp == pytest.approx(100)
    excused = judged(judge, faulty, "sin", dtype, interval, ftz=True)
    expected = (1, 0, 0) if dtype in ("float32", "bfloat16") else (0, 1, 100)
    assert (excused.flushed, excused.misrounded, excused.max_steps) == expected


def test_ftz_excuses_a_flushed_argument_but_not_garbage(judge):
    at = 2.0**-130
    flushed = judged(judge, with_fault("log", at, lambda y: np.full_like(y, -np.inf)), "log", "bfloat16", ftz=True)
    assert (flushed.flushed, flushed.special_mismatches) == (1, 0)
    garbage = judged(judge, with_fault("log", at, lambda y: y * 2), "log", "bfloat16", ftz=True)
    assert (garbage.flushed, garbage.worst.args) == (0, (at,))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_the_ulp_just_below_a_power_of_two(judge, dtype):
    """In float64 tanh(50) is 1, whose ULP is twice the true one."""

    def low(x):
        y = reference.tanh(x)
        return np.where(x >= 50, stepped(y, -1), y).astype(x.dtype)

    m = judged(judge, low, "tanh", dtype, (49.9, 50.5))
    assert m.max_ulp == pytest.approx(1)
    assert not m.screen_disagrees


def test_a_fault_in_one_pair_of_arguments(judge):
    def faulty(x, y):
        result = reference.pow(x, y)
        return np.where((x == 1.75) & (y == 2.5), stepped(result, -4), result).astype(x.dtype)

    m = judged(judge, faulty, "pow", "bfloat16", (1, 4))
    assert (m.inputs, m.worst.args, m.max_steps, m.misrounded, m.is_proof) == (257**2, (1.75, 2.5), 4, 1, True)


@pytest.mark.parametrize("base", [(0.75, 0.75), (1, 1.000001)])
def test_results_on_both_sides_of_a_power_of_two(judge, base):
    """Every exact result is 1 in float64. Those below it have half the ULP."""
    m = judged(judge, lambda x, y: np.full_like(x, 1 + 2**-23), "pow", "float32", [base, (-1e-43, 1e-43)])
    assert (m.max_ulp, m.is_proof) == (pytest.approx(2), True)


def test_an_estimate_just_below_an_exact_power_of_two(judge):
    m = judged(judge, np.ones_like, "tgamma", "float64", (3 - 5e-15, 3 + 5e-15))
    assert m.max_ulp == pytest.approx(2**52)
