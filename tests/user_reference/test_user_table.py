import ctypes
import functools
import math
import pickle
import shutil
import subprocess

import mpmath
import numpy as np
import pytest
from double_double.screens import ESTIMATE, RECORD
from toolchains.gfx942 import code_object
from user_reference.references import gelu, reference, relu, silu, softplus

import mathlib
from mathlib.accuracy.judging.sources import judge_source
from mathlib.accuracy.oracles.oracle import UserOracle
from mathlib.accuracy.oracles.user_reference import fitting
from mathlib.core.errors import UsageError
from mathlib.core.floats import from_ordinals, round_to, to_float64, to_ordinals, ulp_exponent
from mathlib.core.formats import BF16, F16, F32, F64
from mathlib.cuda import nvrtc

TINY = 2.0**-124

# The function, its format and range, and the points that make it hard.
CASES = {
    "gelu-tail": (gelu, F32, -17, -0.5, [-14.4, -13.1]),
    "gelu-origin": (gelu, F32, -TINY, TINY, [0]),
    "silu": (silu, F32, -130, -15, [-108.7, -91.9]),
    "softplus": (softplus, F32, 2.0**120, math.inf, [F32.max]),
    "relu": (relu, BF16, -(2.0**-115), 2.0**-115, [0]),
    "kink": (lambda x: abs(x - 0.7), F32, 0.5, 1, [0.7]),
    "hard-sigmoid": (lambda x: min(max(x + 3, 0), 6) / 6, F32, -4, -(2.0**-6), [-3]),
    "nearly-a-line": (lambda x: mpmath.sin(x / 6), F32, 2.0**-135, 2.0**-133, [2.0**-134]),
    "log": (mpmath.log, F32, 0.5, 2, [1]),
    "tan": (mpmath.tan, F32, 1, 4, [math.pi / 2, math.pi]),
    "asin": (mpmath.asin, F32, -3, -0.5, [-1]),
    "exp": (mpmath.exp, F32, 70, 1000, [88.7228]),
    "sin": (mpmath.sin, F16, 0.25, 40, [math.pi]),
    "one-input": (lambda x: 7 if x == 3 else x, F32, 2, 4, [3]),
    "narrow-step": (lambda x: x + (1.3 < x < 1.305), F32, 1, 2, [1.3, 1.302]),
    "one-half-input": (lambda x: 7 if x == 1 + 333 / 1024 else x, F16, 1, 2, [1 + 333 / 1024]),
}


@functools.cache
def table_of(name):
    function, fmt, lo, hi, _ = CASES[name]
    return reference(function, fmt).tabulate(lo, hi)


def inputs_of(name, count):
    """Random ones, and ones at every distance from the hard points."""
    _, fmt, lo, hi, hard = CASES[name]
    rng = np.random.default_rng(0)
    first, last, *centers = to_ordinals(round_to([lo, hi, *hard], fmt), fmt)
    distances = rng.choice([-1, 1], count) * (2 ** rng.uniform(-1, fmt.precision, count)).astype(int)
    ordinals = np.concatenate([centers, rng.choice(centers, count) + distances, rng.integers(first, last, count)])
    return to_float64(from_ordinals(np.clip(ordinals, first, last), fmt))


def left_to_mpmath(value, error, fmt):
    with np.errstate(invalid="ignore"):
        ulps, doubt = (np.ldexp(each, -ulp_exponent(value, fmt)) for each in (value, error))
        return (doubt > 0.5 - np.abs(ulps - np.rint(ulps))) | (doubt > 1e-3)


@pytest.mark.parametrize("name", CASES)
def test_the_error_is_a_true_bound_and_zero_means_sure(name):
    function, fmt, *_ = CASES[name]
    x = inputs_of(name, 100)
    for each, value, error in zip(x.tolist(), *table_of(name).estimate(x), strict=True):
        rounded, exact = reference(function, fmt).truth((each,))
        if error == 0:
            np.testing.assert_equal(float(round_to(value, fmt)) + 0.0, rounded + 0.0, err_msg=each.hex())
        if math.isfinite(value) and error < math.inf:
            assert abs(exact - value) <= (error or max(abs(value) * 2.0**-51, 2.0**-1000)), each.hex()


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case[1] == F32 and name != "nearly-a-line"])
def test_few_inputs_are_left_to_mpmath(name):
    _, fmt, lo, hi, _ = CASES[name]
    first, last = to_ordinals(round_to([lo, hi], fmt), fmt)
    x = to_float64(from_ordinals(np.random.default_rng(0).integers(first, last, 1 << 16), fmt))
    assert left_to_mpmath(*table_of(name).estimate(x), fmt).sum() <= 8


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: x * x, 1 + 2.0**-12),
        (lambda x: 1 - mpmath.cos(x), 2.0**-50 * (1 + 2.0**-12)),
        (lambda x: mpmath.sin(1.5 * x), 2.0**-80 * (1 + 2.0**-23)),
        (lambda x: 1 + x, 0.5 + 2.0**-24),
        (lambda x: 0.01 * x, 2.0**-149 * 1000050),
        (lambda x: x / 100, 2.0**-149 * 1000150),
        (lambda x: (x + 3) / 6, 3 * 1001 * 2.0**-24),
    ],
)
def test_the_table_decides_the_ties_that_come_in_multitudes(function, x, monkeypatch):
    monkeypatch.setattr(fitting, "CHECKED_INPUTS", 0)  # for speed
    value, error = reference(function).tabulate(x * 0.8, x * 1.2).estimate(np.array([x]))
    assert error[0] == 0
    assert round_to(value, F32)[0] == reference(function).truth((x,)).rounded


def test_zeros_infinities_and_inputs_out_of_range_have_no_answer():
    _, error = table_of("gelu-origin").estimate(np.array([0.0, -0.0, 2 * TINY, -2 * TINY, math.inf, -math.inf]))
    assert (error == math.inf).all()
    value, error = table_of("softplus").estimate(np.array([math.inf, math.nan, F32.max]))
    np.testing.assert_equal((value[1:], error), ([math.nan, F32.max], [math.inf, 0, 0]))


def test_a_table_survives_pickling():
    assert np.array_equal(pickle.loads(pickle.dumps(table_of("log"))).data, table_of("log").data)


def test_what_cannot_be_tabulated_is_refused(monkeypatch):
    for unfit in (reference(mpmath.exp, F64), reference(mpmath.hypot, arity=2)):
        with pytest.raises(UsageError, match="one floating-point argument of at most 32 bits"):
            unfit.tabulate(0, 1)
    with pytest.raises(UsageError, match=r"too many zeros.*Narrow the range"):
        reference(mpmath.sin).tabulate(-math.inf, math.inf)
    monkeypatch.setattr(fitting, "MAX_SECONDS", -1)
    with pytest.raises(UsageError, match="takes over"):
        reference(mpmath.sin).tabulate(1, 2)


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_the_device_code_gives_the_same_estimates_as_numpy(tmp_path):
    program = f"""#include <math.h>
#define __device__
#define __double_as_longlong(x) __builtin_bit_cast(long long, x)
#define __longlong_as_double(x) __builtin_bit_cast(double, x)
{ESTIMATE}{table_of("log").source}
extern "C" void run(const double* x, const double* table, Estimate* out, int count) {{
  for (int k = 0; k < count; ++k) out[k] = screen(x + k, table);
}}"""
    flags = ["-std=c++17", "-ffp-contract=off", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / "table.so"]
    subprocess.run(["g++", *flags], input=program.encode(), check=True)
    run = ctypes.CDLL(str(tmp_path / "table.so")).run
    for name in CASES:
        x = np.append(inputs_of(name, 1000), [0.0, -0.0, math.inf, -math.inf, math.nan])
        records, data = np.zeros(len(x), RECORD), table_of(name).data
        run(x.ctypes, data.ctypes, records.ctypes, len(x))
        np.testing.assert_equal((records["hi"], records["error"]), table_of(name).estimate(x), err_msg=name)


def judging_kernel(backend):
    oracle = UserOracle(mpmath.log, reference(mpmath.log).signature, table_of("log"))
    return judge_source(oracle, backend, None, False, False)


def test_the_judging_kernel_compiles_with_nvrtc():
    pytest.importorskip("cuda.bindings")
    assert b"judge" in nvrtc.build(judging_kernel("cuda"), "90", [f"-I{mathlib.include_dir()}"])


def test_the_judging_kernel_compiles_for_gfx942():
    assert b"judge.kd" in code_object(judging_kernel("hip"), [mathlib.include_dir()])
