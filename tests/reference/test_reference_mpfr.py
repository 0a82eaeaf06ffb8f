"""Every function that rounds, against MPFR."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from overloads.cases import inputs
from reference.comparison import assert_same
from reference.hard_inputs import around, hard_inputs

from mathlib import reference
from mathlib.catalog import FAMILIES, FUNCTIONS, STANDARD
from mathlib.core.floats import from_ordinals, round_to, to_float64
from mathlib.core.formats import BF16, F16, F32, F64, FORMATS
from mathlib.reference import cylinder
from mathlib.reference.entry import OnArrays
from mathlib.reference.families import ENTRIES
from mathlib.reference.precise import dyadic, round_dyadic
from mathlib.reference.truth import truth

gmpy2 = pytest.importorskip("gmpy2")
from reference import mpfr  # noqa: E402

# MPFR has few of these. test_reference_activations.py and tests/special hold them to their definitions.
NOT_IN_MPFR = (*FAMILIES["activations"], *FAMILIES["statistical"])
ROUNDED = [
    name for name, entry in ENTRIES.items() if not isinstance(entry, OnArrays) and FUNCTIONS[name] not in NOT_IN_MPFR
]
MODES = ["rn", "rz", "rd", "ru"]


def overload(name, *arrays):
    dtypes = [array.dtype for array in arrays]
    return next(each for each in FUNCTIONS[name].signatures if [dtype.numpy for dtype in each.args] == dtypes)


def check(name, *arrays):
    function, results = FUNCTIONS[name], getattr(reference, name)(*arrays)
    for output, got in enumerate(results if function.outputs else (results,)):
        assert_same(got, mpfr.rounded(function, overload(name, *arrays), arrays, output), arrays)


def check_truth(name, *arrays):
    """Reported errors are measured from `value`, in units set by its binade."""
    function, signature = FUNCTIONS[name], overload(name, *arrays)
    for output, fmt in enumerate(signature.results):
        wanted = to_float64(mpfr.rounded(function, signature, arrays, output)).tolist()
        for *args, expected in zip(*(array.tolist() for array in arrays), wanted, strict=True):
            rounded, value = truth(name, signature, tuple(args), output)
            assert repr(float(rounded)) == repr(expected), args
            exact = mpfr.truncated(function, args, output)
            if not gmpy2.is_finite(exact):
                assert value is None, args
            elif exact and abs(gmpy2.get_exp(exact)) < 1200:
                mantissa, exponent = dyadic(value)
                assert mantissa.bit_length() + exponent == gmpy2.get_exp(exact), args
                with gmpy2.context(precision=256):
                    assert abs(mantissa * gmpy2.exp2(exponent) / exact - 1) < 2.0 ** -(fmt.precision + 48), args


def test_mpfr_has_an_opinion_on_every_function_that_rounds():
    assert set(ROUNDED) <= set(mpfr.FORMULAS) <= set(FUNCTIONS)


@pytest.mark.parametrize("name", ROUNDED)
def test_edge_cases_and_random_inputs(name):
    function = FUNCTIONS[name]
    for signature in function.signatures:
        check(name, *inputs(function, signature, 150 * min(len(function.params), 2) ** 2))


@pytest.mark.parametrize("name", ROUNDED)
def test_exact_values(name):
    function = FUNCTIONS[name]
    for signature in function.signatures:
        check_truth(name, *inputs(function, signature, 60 if signature.dtype.bits > 16 else 12, seed=1))


@pytest.mark.parametrize("function", STANDARD, ids=lambda function: function.name)
def test_zeros_poles_overflow_and_underflow(function):
    for fmt in FORMATS:
        x = around(hard_inputs(function, fmt, 6 if fmt == F64 else 30), fmt, [-2, -1, 0, 1])
        check(function.name, x)
        check_truth(function.name, x[:: 1 if fmt.bits > 16 else 8])


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
@pytest.mark.parametrize("name", ["exp", "log"])
def test_every_16_bit_input(name, fmt):
    check(name, np.arange(1 << 16, dtype=np.uint16).view(fmt.numpy))


@pytest.mark.parametrize("fmt", [F32, F64], ids=str)
@pytest.mark.parametrize(
    ("name", "x"),
    [
        *[("tanh", 20), ("tanh", -1e30), ("erf", 6), ("erf", -1e30), ("erfc", -7), ("normcdf", 1e30)],
        *[("expm1", -50), ("expm1", -1e30), ("exp", -1e-30), ("exp2", -1e-30), ("erfcx", 1e-30), ("erfc", 1e-30)],
        *[("cos", 1e-20), ("cospi", 1e-40), ("j0", 1e-40), ("sin", math.pi / 2), ("normcdf", -1e-40)],
        *[(name, 2.0**-120) for name in ("sin", "atan", "tanh", "asinh", "log1p", "j1", "tgamma")],
    ],
)
def test_a_value_just_below_a_power_of_two_stays_below_it(name, x, fmt):
    array = round_to([x], fmt)
    rounded, value = truth(name, overload(name, array), (array.item(),))
    assert abs(math.frexp(rounded)[0]) == 0.5
    assert -abs(rounded) < value < abs(rounded)
    check_truth(name, array)


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_powers_that_are_exact_or_ties(fmt):
    """An odd number of p + 1 bits is a tie, and so is any odd multiple of half the least subnormal."""
    pairs = []
    for power in (2, 3, 5, 7):
        first = int(2 ** (fmt.precision / power))
        roots = np.arange(first, first + 12.0)
        pairs += [(sign * root, power) for root in roots for sign in (1, -1)]
        pairs += [(root**2, power / 2) for root in roots] + [(root**4, power / 4) for root in roots]
        lowest = (fmt.emin - fmt.precision) // power
        pairs += [(math.ldexp(odd, lowest + step), power) for odd in (1, 3, 5, 7) for step in (0, 1)]
    pairs += [(base, (fmt.emin - fmt.precision) / math.log2(base)) for base in (2, 4, 0.5, 0.25)]
    check("pow", *(round_to(column, fmt) for column in zip(*pairs, strict=True)))
    check("exp10", round_to(np.arange(-30, 31), fmt))
    check("exp2", round_to(fmt.emin - fmt.precision + np.arange(-2, 3), fmt))
    check("tgamma", round_to(np.arange(1, 40), fmt))


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_lengths_that_are_ties(fmt):
    """Euclid's triples whose hypotenuse is odd and has p + 1 bits."""
    m = int(2 ** (fmt.precision / 2) * 0.95)
    legs = np.array([(m * m - n * n, 2 * m * n) for n in range(m // 2 | 1 if m % 2 == 0 else m // 2 & ~1, m, 2)[:20]])
    x, y = (round_to(leg, fmt) for leg in legs.T)
    assert (to_float64(x) == legs[:, 0]).all() and (to_float64(y) == legs[:, 1]).all()
    check("hypot", x, y)
    for third in (0, fmt.min_subnormal):
        check("norm3d", x, y, np.full_like(x, third))


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_results_a_hair_from_a_subnormal_tie(fmt):
    x = from_ordinals(np.arange(-9, 9), fmt)
    for name in ("j1", "cyl_bessel_i1"):
        check(name, x)
    check("jn", np.ones(x.size, np.int32), x)
    check("atan2", x, np.full_like(x, 2))


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_exact_roots_and_logarithms(fmt):
    whole = np.arange(1.0, 30)
    for name, x in [("cbrt", -(whole**3)), ("sqrt", whole**2), ("log10", 10 ** whole[:22])]:
        check_truth(name, round_to(x, fmt))
    for name in ("log2", "rsqrt", "cbrt", "rcbrt"):
        check_truth(name, round_to(2 ** (whole - 15), fmt))


@pytest.mark.parametrize("name", ["jn", "yn"])
@pytest.mark.parametrize("fmt", [F32, F64], ids=str)
def test_high_orders_on_both_sides_of_the_turning_point(name, fmt):
    orders, ratios = np.meshgrid([40, 150, 256, 257, 400], [0.05, 0.5, 0.9, 1, 1.01, 1.5, 4])
    check(name, orders.ravel().astype(np.int32), round_to((orders * ratios).ravel(), fmt))


@pytest.mark.parametrize("name", ["jn", "yn"])
def test_debyes_expansion(name, monkeypatch):
    """It is meant for orders in the thousands, where MPFR takes seconds."""
    monkeypatch.setattr(cylinder, "_LONGEST_RECURRENCE", 50)
    check_truth(name, np.array([100, 400, 590, 605], np.int32), np.full(4, 600.25))


@given(st.sampled_from(FORMATS), st.sampled_from(MODES), st.integers(-(2**70), 2**70).filter(bool), st.data())
def test_a_dyadic_number_is_rounded_once(fmt, mode, mantissa, data):
    binades = [fmt.emin - fmt.precision, fmt.emin, 0, fmt.emax]
    exponent = data.draw(st.sampled_from(binades)) + data.draw(st.integers(-3, 3)) - mantissa.bit_length()
    with mpfr.arithmetic_of(fmt, mode):
        wanted = float(gmpy2.mpfr(mantissa * gmpy2.mpq(2) ** exponent))
    assert round_dyadic(mantissa, exponent, fmt, mode).hex() == wanted.hex()


@given(st.sampled_from(MODES), st.lists(st.tuples(st.floats(), st.floats(), st.floats()), min_size=1))
def test_float64_arithmetic_in_every_mode(mode, rows):
    x, y, z = map(np.array, zip(*rows, strict=True))
    for name in ("add", "sub", "mul", "div"):
        check(f"{name}_{mode}", x, y)
    for name in ("rcp", "sqrt", "double2float"):
        check(f"{name}_{mode}", x)
    with np.errstate(all="ignore"):
        for addend in (z, -x * y):
            check(f"fma_{mode}", x, y, addend)
