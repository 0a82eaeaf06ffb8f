"""The fast path's error bounds hold, and are tight enough to be of use. The accuracy engine relies on both."""

import math

import numpy as np
import pytest
from overloads.cases import inputs
from reference.hard_inputs import around, hard_inputs

from mathlib import reference
from mathlib.catalog import FUNCTIONS, STANDARD
from mathlib.core.floats import round_to, to_float64
from mathlib.core.formats import BF16, F32, F64
from mathlib.reference import arrays as evaluation
from mathlib.reference.estimates import estimate
from mathlib.reference.truth import truth

SEVERAL_ARGUMENTS = ["atan2", "pow", "hypot", "rhypot", "norm3d", "rnorm4d", "jn", "yn", "fma_rd", "div_ru", "ldexp"]
STANDARD_NAMES = [function.name for function in STANDARD]


def overload(name, fmt):
    return next(signature for signature in FUNCTIONS[name].signatures if signature.dtype == fmt)


def check_bounds(name, *arrays):
    signature = overload(name, F32)
    values, errors = estimate(name, signature, arrays)
    rounded = to_float64(round_to(values, F32, FUNCTIONS[name].rounding))
    for *args, value, error, result in zip(
        *(each.tolist() for each in (*arrays, values, errors, rounded)), strict=True
    ):
        expected, exact = truth(name, signature, tuple(args))
        if error == 0:
            assert repr(result) == repr(float(expected)), args
            error = 2.0**-51 * abs(value) + 2.0**-900 if abs(value) <= F32.max else math.inf
        assert error == math.inf or abs(exact - value) <= error, args


@pytest.mark.parametrize("name", STANDARD_NAMES + SEVERAL_ARGUMENTS)
def test_bounds_hold_on_edge_cases_and_random_inputs(name):
    check_bounds(name, *inputs(FUNCTIONS[name], overload(name, F32), 500, seed=2))


@pytest.mark.parametrize("name", STANDARD_NAMES)
def test_bounds_hold_near_zeros_poles_and_the_ends_of_the_range(name):
    offsets = [-(1 << 20), -1000, -30, -1, 0, 1, 30, 1000, 1 << 20]
    check_bounds(name, around(hard_inputs(FUNCTIONS[name], F32, 30), F32, offsets))


@pytest.mark.parametrize(
    ("name", "lowest", "highest"),
    [
        *[(name, 25, 40) for name in ("j0", "j1", "y0", "y1")],
        *[(name, 1e6, 1e9) for name in ("j0", "j1", "y0", "y1")],
        ("normcdf", -40, -5),
        ("erfc", 5, 28),
        ("erfcx", -10, -5),
        ("erfinv", 0.999, 1),
        ("tgamma", -180, -30),
        ("lgamma", -12, 3),
    ],
)
def test_bounds_hold_where_scipy_is_weak(name, lowest, highest):
    check_bounds(name, np.random.default_rng(0).uniform(lowest, highest, 200).astype(np.float32))


@pytest.mark.parametrize("name", ["jn", "yn"])
def test_bounds_hold_for_every_order(name):
    orders = np.arange(-2, 260, dtype=np.int32)
    check_bounds(name, orders, (orders * np.random.default_rng(0).uniform(0.2, 3, orders.size)).astype(np.float32))


@pytest.mark.parametrize("name", [*STANDARD_NAMES, "atan2", "pow", "hypot"])
def test_few_inputs_are_left_to_mpmath(name, monkeypatch):
    calls = []
    monkeypatch.setattr(evaluation, "truth", lambda *call: calls.append(call) or truth(*call))
    rng = np.random.default_rng(0)
    for fmt in (F32, BF16):
        shape = (len(FUNCTIONS[name].params), 1 << 15)
        getattr(reference, name)(*rng.integers(0, 1 << fmt.bits, shape, fmt.storage.numpy).view(fmt.numpy))
    assert len(calls) < 64


def test_an_estimate_on_the_wrong_side_of_a_tie_is_not_believed():
    """Rounding the float64 logarithm of this float32 gives the wrong neighbour."""
    x = np.float32(float.fromhex("0x1.2f1fd6p+3"))
    assert reference.log(x) == truth("log", overload("log", F32), (float(x),)).rounded
    assert reference.log(x) != np.float32(reference.log(np.float64(x)))


def test_there_is_no_estimate_of_a_float64_or_an_integer():
    assert estimate("exp", overload("exp", F64), [np.ones(1)]) is None
    assert estimate("ilogb", overload("ilogb", F32), [np.ones(1, np.float32)]) is None
