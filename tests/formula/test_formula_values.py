"""A formula's exact value and its estimate, against the catalog's references and against forms that do not cancel."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from released.interface import released_functions

from mathlib import catalog, reference
from mathlib.core.errors import UsageError
from mathlib.core.floats import round_to, ulp_exponent
from mathlib.core.formats import BF16, F32, F64
from mathlib.formula import parse
from mathlib.formula.definitions import ARITIES

INF = math.inf
with np.errstate(invalid="ignore"):
    SPREAD = np.sort(np.random.default_rng(0).integers(0, 2**32, 600, np.uint32)).view(np.float32).astype(float)


def assert_encloses(formula, rows):
    values, errors = formula.estimate(*np.transpose(rows))
    for args, value, error in zip(rows, values.tolist(), errors.tolist(), strict=True):
        if error == INF:
            continue
        exact = formula.value(args, 80)
        if not abs(value) < 2.0**570:
            assert exact != exact if value != value else exact * math.copysign(1, value) > 2.0**560, args
            continue
        with mpmath.workprec(200):
            allowed = error + abs(value) * 2.0**-78 if error else abs(value) * 2.0**-51 + 2.0**-880
            assert abs(mpmath.mpf(exact) - value) <= allowed, args


@pytest.mark.parametrize("name", sorted(ARITIES.keys() & catalog.FUNCTIONS.keys()))
def test_each_function_agrees_with_its_reference(name):
    arity = ARITIES[name]
    formula = parse(f"ml.{name}({', '.join('xyzw'[:arity])})")
    numbers = [0.0, 1e-30, -0.3, 0.6, 1.0, -1.0, 1.5, -2.5, 3.0, -17.25, 40.0, -1e6]
    numbers += [INF, -INF, math.nan] * (arity == 1)
    columns = [np.roll(np.float32(numbers), 5 * a) for a in range(arity)]
    if name in ("ldexp", "scalbn"):
        columns[1] = np.int32(columns[1])
    if name == "polygamma":
        columns[0] = np.int32(columns[0])
    rows = np.transpose(columns).astype(float).tolist()
    np.testing.assert_array_equal([formula.truth(row, F32).rounded for row in rows], getattr(reference, name)(*columns))
    assert_encloses(formula, rows)


def test_every_released_real_function_can_be_called():
    released = map(catalog.lookup, released_functions())
    inexact = [f for f in released if not (f.exact or f.outputs or f.name.startswith("fast_"))]
    assert {function.name for function in inexact} - ARITIES.keys() == {"jn", "yn", "rcp64h"}


@pytest.mark.parametrize(
    ("text", "x", "stable"),
    [
        ("0.5*x*(1+erf(x/sqrt(2)))", -12, lambda x: x * mpmath.ncdf(x)),
        ("x*tanh(log1p(exp(x)))", 1e30, lambda x: x),
        ("x/(1+exp(-x))", -100, lambda x: x * mpmath.exp(x)),
        ("log(1+exp(x))", -90, mpmath.exp),
        ("log(1+exp(x)) - x", 90, lambda x: mpmath.exp(-x)),
        ("(exp(x)-1-x)/x**2", 1e-40, lambda x: 0.5),
        ("log(1+exp(x)) - log(2)", 1e-35, lambda x: x / 2),
        ("1/tanh(x) - 1/x", -1e-25, lambda x: x / 3),
        ("sqrt(x+1) - sqrt(x)", 1e38, lambda x: 1 / (2 * mpmath.sqrt(x))),
        ("log(1+x) - log(x)", 1e25, lambda x: 1 / x),
        ("exp(1.702*x)/(1+exp(1.702*x))", 1e37, lambda x: 1),
        ("log(0.5*(1+erf(x/sqrt(2))))", -1e15, lambda x: -x * x / 2),
        ("log(1-tanh(x)**2)", 1e20, lambda x: -2 * x),
        ("(1+1/x)**x", 1e30, lambda x: mpmath.e),
        ("sin(pi*x)/(pi*x)", 4194304.5, lambda x: 1 / (mpmath.pi * x)),
    ],
)
def test_cancellation_and_overflow_as_typed_lose_nothing(text, x, stable):
    formula, x = parse(text), float(np.float32(x))
    with mpmath.workprec(100):
        wanted = float(stable(mpmath.mpf(x)))
    (value,), (error,) = formula.estimate(np.array([x]))
    assert (float(formula.value((x,))), value) == pytest.approx((wanted, wanted), rel=1e-12, abs=0)
    assert error <= abs(wanted) * 1e-11


@pytest.mark.parametrize(
    ("text", "args", "limit"),
    [
        ("0.5*x*(1+erf(x/sqrt(2)))", (-INF,), 0),
        ("x*y/(1+exp(-x))", (-INF, 3), 0),
        ("x/sqrt(1+x*x)", (-INF,), -1),
        ("(exp(x)-1)/x", (INF,), INF),
        ("(1-cos(x))/x**2", (0,), 0.5),
        ("log(x)/(x-1)", (1,), 1),
        ("x*log(x)", (0,), 0),
        ("abs(x)/x", (-0.0,), -1),
        ("y/x", (-0.0, 2), -INF),
        ("x**y", (-0.0, -3), -INF),
        ("x**y", (-0.0, -2), INF),
        ("sin(x)/x", (INF,), 0),
        ("exp(x*x)*(1-erf(x))", (INF,), 0),
        ("x*sin(x)", (INF,), math.nan),
        ("x - floor(x)", (INF,), math.nan),
        ("abs(x-1)/(x-1)", (1,), math.nan),
        ("x/y", (0, 0), math.nan),
        ("max(x, 0)", (math.nan,), math.nan),
        ("0*log(x)", (-1,), math.nan),
    ],
)
def test_limits(text, args, limit):
    np.testing.assert_equal(parse(text).truth(args, F64).rounded + 0.0, limit + 0.0)
    assert_encloses(parse(text), [args])


def test_a_limit_that_cannot_be_found_is_an_error_and_not_a_guess():
    with pytest.raises(UsageError, match=r"no limit that can be found at inf.*range"):
        parse("log(x)/log(2*x)").value((INF,))


@pytest.mark.parametrize(
    ("text", "args", "fmt", "rounded"),
    [
        ("x/(1+exp(-x))*y", (129 * 2.0**90, 3), BF16, 386 * 2.0**90),  # just below the tie 387, whose even side is 388
        ("x*normcdf(x)", (2.0**-149,), F32, 2.0**-149),
        ("x*normcdf(x)", (-3 * 2.0**-149,), F32, -(2.0**-149)),
        ("0.1*x + 0.3", (2576 - 9,), BF16, 256),
        ("0.1*x + 0.3", (2587,), BF16, 260),
    ],
)
def test_ties_fall_on_the_right_side(text, args, fmt, rounded):
    (value,), (error,) = parse(text).estimate(*([arg] for arg in args))
    assert (parse(text).truth(args, fmt).rounded, float(round_to(value, fmt)), error) == (rounded, rounded, 0)


def test_what_is_exact_but_cannot_be_shown_so():
    assert parse("floor(log2(x))").value((8,)) == 3
    assert parse("1/(log2(x) - 3)").value((8,)) == INF
    with pytest.raises(UsageError, match="still unknown"):
        parse("exp(x + exp(-x)) - exp(x)").value((1e4,))  # It is 1, which 3000 bits cannot see.
    assert parse("i0e(exp(x))*exp(x/2)").value((1e30,)) == pytest.approx(1 / math.sqrt(2 * math.pi))
    assert parse("x**y").truth((9, 1.5), F32).value == 27


@pytest.mark.parametrize(
    "text",
    [
        "0.5*x*(1+tanh(sqrt(2/pi)*(x+0.044715*x**3)))",
        "x if x > 0 else 1.67*(exp(x)-1)",
        "(x+sqrt(x*x+4))/2",
        "log(cosh(x))",
        "1-tanh(x)**2",
        "exp(-x)/(1+exp(-x))**2",
        "exp(-exp(-x))",
        "atan(x) - pi/2",
        "x + sin(x)**2",
        "lgamma(1+x)",
        "(2**x - 1 - x*log(2))/x**2",
        "hypot(x, 1) - abs(x)",
        "x*cos(0.1*x + 1)",
    ],
)
def test_little_is_left_for_mpmath(text):
    value, error = parse(text).estimate(SPREAD)
    assert np.count_nonzero(np.ldexp(error, -ulp_exponent(value, F32))[~(np.abs(value) > F32.max)] > 1e-4) <= 4
    assert_encloses(parse(text), SPREAD[::40, None].tolist())


FUNCTIONS = ["exp", "log", "sqrt", "tanh", "erf", "sin", "atan", "abs", "log1p", "expm1", "cosh", "floor", "-"]
TEXTS = st.recursive(
    st.sampled_from(["x", "x", "x", "y", "1", "0.1", "pi", "1e-30"]),
    lambda inner: (
        st.builds("{}({})".format, st.sampled_from(FUNCTIONS), inner)
        | st.builds("({} {} {})".format, inner, st.sampled_from("+-*/"), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=25)
@given(TEXTS, st.lists(st.tuples(*[st.floats(width=32, allow_infinity=False)] * 2), min_size=4, max_size=4))
def test_the_estimate_encloses_any_formula(text, rows):
    assert_encloses(parse(text), rows)
