"""The references against second sources: mpmath's own functions where those end, and else each defining integral."""

import math
import os

import mpmath
import numpy as np
import pytest

from mathlib import reference
from mathlib.core.formats import BF16, F16, F32, F64
from mathlib.formula import parse
from mathlib.reference.estimates import estimate
from mathlib.reference.truth import truth
from tools.special_samples import NAMES, overload, samples

gmpy2 = pytest.importorskip("gmpy2")

THOROUGH = bool(os.environ.get("MATHLIB_EXHAUSTIVE"))
BY_MPMATH = {
    "gammainc": lambda a, x: mpmath.gammainc(a, 0, x, regularized=True),
    "gammaincc": lambda a, x: mpmath.gammainc(a, x, regularized=True),
    "betainc": lambda a, b, x: mpmath.betainc(a, b, 0, x, regularized=True),
    "betaln": lambda a, b: mpmath.log(mpmath.beta(a, b)),
    "zeta": lambda s, q: mpmath.zeta(s, q),
    "polygamma": mpmath.psi,
    "k0": lambda x: mpmath.besselk(0, x),
    "k1": lambda x: mpmath.besselk(1, x),
    "k0e": lambda x: mpmath.besselk(0, x) * mpmath.exp(x),
    "k1e": lambda x: mpmath.besselk(1, x) * mpmath.exp(x),
    "iv": mpmath.besseli,
    "ive": lambda v, x: mpmath.besseli(v, x) * mpmath.exp(-x),
    "kv": mpmath.besselk,
    "kve": lambda v, x: mpmath.besselk(v, x) * mpmath.exp(x),
}


def rows_of(name, kind, count, fmt=F64):
    return zip(*(column.tolist() for column in samples(name, fmt, count, seed=1)[kind]), strict=True)


def assert_agrees(name, args, second):
    exact = truth(name, overload(name, F64), args).value
    with mpmath.workprec(200):
        if 2.0**-1074 < abs(second) < 2.0**1023:
            assert abs(exact / second - 1) < 2.0**-90, args


def as_mpf(number):
    mantissa, exponent = number.as_mantissa_exp()
    with mpmath.workprec(200):
        return mpmath.ldexp(int(mantissa), int(exponent))


def integral(integrand, step):
    """The trapezoidal rule over the whole line, outward from 0 until the terms are negligible."""
    total = integrand(gmpy2.mpfr(0))
    for side in (step, -step):
        for n in range(1, 100_000):
            total += (term := integrand(n * side))
            if term < total * 2.0**-110:
                break
    return total * step


def tail(log_density, start, side, width):
    """The integral of a density on one side of `start`, by a double exponential substitution."""

    def integrand(t):
        distance = width * gmpy2.exp(t - gmpy2.exp(-t))
        return gmpy2.exp(log_density(start + side * distance)) * distance * (1 + gmpy2.exp(-t))

    return integral(integrand, gmpy2.mpfr(1) / 32)


def wide_enough(args):
    return gmpy2.context(precision=192 + max(0, *(math.frexp(each)[1] for each in args)))


@pytest.mark.parametrize("name", NAMES)
def test_moderate_arguments_against_mpmath(name):
    for args in rows_of(name, "moderate", 60 if THOROUGH else 3):
        with mpmath.workprec(600 if name in ("zeta", "polygamma") else 128):  # Its zeta has an absolute error.
            second = BY_MPMATH[name](*args)
        assert_agrees(name, args, second)


@pytest.mark.parametrize("args", [(2.0, -0.25), (3.0, -7.75), (5.0, -2.5), (4.0, -100.125), (3.0, -1.4999)])
def test_zeta_of_a_negative_argument_by_its_recurrence(args):
    (s, q), count = args, math.ceil(-args[1])
    with mpmath.workprec(200):
        second = mpmath.zeta(s, mpmath.mpf(q) + count) + mpmath.fsum((mpmath.mpf(q) + k) ** -s for k in range(count))
    assert_agrees("zeta", args, second)


@pytest.mark.parametrize("kind", ["edge of Temme's", "nearly equal"])
def test_large_gamma_tails_by_integration(kind):
    for a, x in rows_of("gammainc", kind, 100 if THOROUGH else 4):
        if x <= 0 or abs(x - a) > 60 * math.sqrt(a):  # Beyond that, the tail underflows.
            continue
        with wide_enough((a, x)):
            big_a, big_x = gmpy2.mpfr(a), gmpy2.mpfr(x)
            scale, width = gmpy2.lngamma(big_a), 1 / (abs(big_x - big_a) + gmpy2.sqrt(big_a))
            second = tail(
                lambda t, a=big_a, c=scale: a * t - gmpy2.exp(t) - c, gmpy2.log(big_x), 1 if x > a else -1, width
            )
        assert_agrees("gammaincc" if x > a else "gammainc", (a, x), as_mpf(second))


@pytest.mark.parametrize("kind", ["near the mean", "large", "huge b"])
def test_large_beta_tails_by_integration(kind):
    """Over t = logit(x), where the density is exp(a t) / (1 + exp(t))^(a + b)."""
    for args in rows_of("betainc", kind, 100 if THOROUGH else 3):
        if not 0 < args[2] < 1 or min(args[:2]) < 2:
            continue
        with wide_enough(args):
            a, b, x = map(gmpy2.mpfr, args)
            scale, gap = gmpy2.lngamma(a) + gmpy2.lngamma(b) - gmpy2.lngamma(a + b), (a + b) * x - a

            def log_density(t, a=a, b=b, scale=scale):
                return a * t - (a + b) * gmpy2.log1p(gmpy2.exp(t)) - scale

            width = 1 / (abs(gap) + gmpy2.sqrt(a * b / (a + b)))
            smaller = tail(log_density, gmpy2.log(x / (1 - x)), 1 if gap > 0 else -1, width)
            second = 1 - smaller if gap > 0 else smaller
        assert_agrees("betainc", args, as_mpf(second))


def second_kind(v, x, shift):
    """exp(shift) K is half the integral of exp(shift - x cosh t + v t), whose peak is at asinh(v / x)."""
    peak, step = gmpy2.asinh(v / x), 1 / (4 * gmpy2.sqrt(gmpy2.hypot(v, x)) + 16)
    top = v * peak - x * gmpy2.cosh(peak)
    total = integral(lambda t: gmpy2.exp(v * (peak + t) - x * gmpy2.cosh(peak + t) - top), step)
    return as_mpf(total / 2 * gmpy2.exp(max(-(10**6), min(top + shift, 10**6))))


@pytest.mark.parametrize("kind", ["edge of Debye's", "in balance", "x near v^2"])
def test_large_bessel_functions_by_integration(kind):
    """I follows from the Wronskian I(v) K(v + 1) + I(v + 1) K(v) = 1 / x, if v + 1 is a float64 too."""
    for v, x in rows_of("kv", kind, 100 if THOROUGH else 4):
        if x <= 0:
            continue
        v, suffix = (v + 1) - 1, "e" * (kind == "x near v^2")
        with wide_enough((v, x)):
            here, above = (second_kind(gmpy2.mpfr(v) + n, gmpy2.mpfr(x), x if suffix else 0) for n in (0, 1))
        assert_agrees(f"kv{suffix}", (v, x), here)
        if v < 2**52 and 1e-290 < here < 1e290:
            first, second = (truth(f"iv{suffix}", overload("iv", F64), (v + n, x)).value for n in (0, 1))
            with mpmath.workprec(200):
                assert abs((first * above + second * here) * x - 1) < 2.0**-90, (v, x)


@pytest.mark.parametrize("name", NAMES)
def test_the_quick_estimates_keep_to_their_bounds(name):
    signature = overload(name, F32)
    for arrays in samples(name, F32, 600 if THOROUGH else 10, seed=2).values():
        for *args, value, error in zip(
            *(x.tolist() for x in (*arrays, *estimate(name, signature, arrays))), strict=True
        ):
            if 0 < error < math.inf:
                assert abs(truth(name, signature, tuple(args)).value - value) <= error + 2.0**-1000, args


@pytest.mark.parametrize("fmt", [F16, BF16, F32, F64], ids=str)
def test_exact_ties_round_to_even(fmt):
    """betainc(2, 1, x) is x^2, and so has one bit too many for some x."""
    x = (math.isqrt(2**fmt.precision) + 1 | 1) / 2 ** (fmt.precision // 2 + 1)
    two, one, held = (np.array([each]).astype(fmt.numpy) for each in (2, 1, x))
    assert reference.betainc(two, one, held) == reference.mul_rn(held, held)


@pytest.mark.parametrize(
    ("text", "x", "second"),
    [
        ("log(gammaincc(2.5, x))", 1e6, lambda x: mpmath.log(BY_MPMATH["gammaincc"](2.5, x))),
        ("gammainc(x/3, x/7)", 5, lambda x: BY_MPMATH["gammainc"](x / 3, x / 7)),
        ("betainc(0.1, 3, sigmoid(x))", 1, lambda x: BY_MPMATH["betainc"](mpmath.mpf(1) / 10, 3, mpmath.sigmoid(x))),
        ("log(kv(1/3, x))", 1e20, lambda x: -x),
        ("ive(1.5, x/3)/ive(0.5, x/3)", 6, lambda x: mpmath.coth(2) - 0.5),
        ("zeta(x/3, 0.1)", 7, lambda x: mpmath.zeta(x / 3, mpmath.mpf(1) / 10)),
        ("polygamma(2, x/3)", -4, lambda x: mpmath.psi(2, x / 3)),
        ("x*k1(x)", 0, lambda x: 1),
    ],
)
def test_formulas_with_inexact_arguments(text, x, second):
    formula = parse(text)
    with mpmath.workprec(100):
        wanted = float(second(mpmath.mpf(x)))
    (value,), (error,) = formula.estimate(np.array([float(x)]))
    assert float(formula.value((float(x),))) == pytest.approx(wanted, rel=1e-15)
    assert abs(value - wanted) <= error + abs(wanted) * 1e-15
