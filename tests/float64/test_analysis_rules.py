"""The rules of the analysis, against real arithmetic. An unsound rule would make every bound worthless."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

gmpy2 = pytest.importorskip("gmpy2")
from gmpy2 import mpq  # noqa: E402

from mathlib.proof.float64 import series  # noqa: E402
from mathlib.proof.float64.forms import Taylor, Unproven, two_to  # noqa: E402
from mathlib.proof.float64.rounding import Arithmetic, Quantity, product  # noqa: E402
from mathlib.proof.float64.steps import cover  # noqa: E402


def symbol_of(form):
    return max(form.terms)[0]


def at(form, values):
    """The centre and radius of a form, once the symbols in `values` are known."""
    centre, radius = mpq(0), form.radius
    for monomial, coefficient in form.terms.items():
        if all(symbol in values for symbol in monomial):
            centre += coefficient * math.prod(values[symbol] for symbol in monomial)
        else:
            radius += abs(coefficient)
    return centre, radius


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([0, 0, 0, -1021, -1060, -520]))
def test_a_real_run_of_any_program_is_one_of_those_that_the_forms_allow(seed, binade):
    """Each step's new symbol must have a value in [-1, 1] that explains the real result. So a step that was wrongly
    called exact fails. Operands are mostly recent values, which makes error-free transformations common."""
    rng, arithmetic, symbols = random.Random(seed), Arithmetic(), {}
    values = [(Quantity.exactly(c), c) for c in (0.0, 1.0, -0.5, 2.0, 1.5 * 2**52, 3.0, 0.1)]
    for _ in range(2):
        low = math.ldexp(rng.uniform(-2, 2), binade + rng.choice([0, 0, 1, -1, -30, -55]))
        high = low + abs(low) * rng.choice([1e-9, 0.1, 1, 3]) + 1e-322
        number, real = (
            Quantity.between(low, high),
            rng.choice([low, high, rng.uniform(low, high), rng.uniform(low, high)]),
        )
        symbols[symbol_of(number.form)] = (2 * mpq(real) - mpq(low) - mpq(high)) / (mpq(high) - mpq(low))
        values.append((number, real))

    def operand():
        number, real = rng.choice(values[-4:] if rng.random() < 0.8 else values)
        return (number, real) if rng.random() < 0.5 else (-number, -real)

    for _ in range(10):
        (a, x), (b, y), (c, z) = operand(), operand(), operand()
        if rng.random() < 0.3:
            a, x = product(a, b), mpq(x) * mpq(y)
        exact, result = mpq(x) + mpq(z), arithmetic.rounded_sum(a, c, is_reused=True)
        if not result.is_finite or result.magnitude > 1e100:
            return
        real = int(exact.numerator) / int(exact.denominator)
        centre, radius = at(result.form, symbols)
        assert abs(mpq(real) - centre) <= radius
        assert result.low <= real <= result.high
        assert (mpq(real) / two_to(min(result.grain, 2000))).denominator == 1
        if radius:
            symbols[max(symbol for monomial in result.form.terms for symbol in monomial)] = (
                mpq(real) - centre
            ) / radius
        if result.unrounded:
            middle, spread = at(result.unrounded, symbols)
            ends = [int(end.numerator) / int(end.denominator) for end in (middle - spread, middle + spread)]
            assert ends[0] <= real <= ends[1]
        values.append((result, real))


@pytest.mark.parametrize(
    ("enclose", "function", "low", "high"),
    [
        (series.expm1, gmpy2.expm1, -0.35, 0.35),
        (series.log1p_over_x, lambda x: gmpy2.log1p(x) / x, 0.3, 0.42),
        (series.sin_over_x, lambda x: gmpy2.sin(x) / x, 1.0, 1.6),
        (series.cos, gmpy2.cos, 0.0, 1.0),
        (series.tanh_over_x, lambda x: gmpy2.tanh(x) / x, 0.01, 0.1),
        (series.reciprocal, lambda x: 1 / x, -2.0, -1.5),
    ],
)
def test_series_enclose_their_functions_tightly(enclose, function, low, high):
    x = Taylor.between(low, high)
    form = enclose(x)
    for place in (mpq(-1), mpq(-1, 3), mpq(5, 7), mpq(1)):
        centre, radius = at(form, {symbol_of(x): place})
        with gmpy2.context(precision=200):
            assert abs(function(gmpy2.mpfr(at(x, {symbol_of(x): place})[0])) - centre) <= radius < 2.0**-70


def test_pieces_cover_the_range_and_a_false_claim_names_its_place():
    pieces = []

    def narrow_enough(low, high):
        if high > 1.7 * low:
            raise Unproven("too wide")
        pieces.append((low, high))

    cover(1e-9, 3.0, narrow_enough, pieces=3)
    starts, ends = zip(*sorted(pieces), strict=True)
    assert (*starts, 3.0) == (1e-9, *ends)
    with pytest.raises(Unproven, match="too wide, between"):
        cover(0.0, 1.0, narrow_enough)
