"""The statistical functions against their references. They run on the host, through the emulator."""

import itertools
import math
import os

import numpy as np
import pytest
import scipy.special
from overloads import cases
from overloads.nvidia_on_host import on_host

from mathlib import reference
from mathlib.algorithms.special import uniform_tail
from mathlib.catalog import FAMILIES, FUNCTIONS
from mathlib.core.floats import from_ordinals, round_to, to_ordinals
from mathlib.core.formats import F32, F64
from mathlib.dispatch import bind
from mathlib.hip.emulator import Emulation
from tools.special_samples import NAMES, overload, samples

COUNT = 400 if os.environ.get("MATHLIB_EXHAUSTIVE") else 12
INF, NAN = math.inf, math.nan
_RUNNERS = {}

each_format = pytest.mark.parametrize("fmt", [F32, F64], ids=str)


def run(name, fmt, *arrays):
    if (name, fmt) not in _RUNNERS:
        _RUNNERS[name, fmt] = Emulation(bind(name, overload(name, fmt).args, "hip").program).on_host()
    return _RUNNERS[name, fmt](*arrays)[0]


def as_arrays(name, fmt, rows):
    with np.errstate(over="ignore"):
        return [
            np.array(x).astype(each.numpy)
            for x, each in zip(zip(*rows, strict=True), overload(name, fmt).args, strict=True)
        ]


def assert_within_bounds(name, fmt, arrays):
    assert not cases.problems(FUNCTIONS[name], overload(name, fmt), "hip", arrays, run(name, fmt, *arrays))


def test_every_function_of_the_family_is_sampled():
    assert set(NAMES) == {function.name for function in FAMILIES["statistical"]}


@each_format
@pytest.mark.parametrize("name", NAMES)
def test_where_the_algorithm_changes_or_cancels(name, fmt):
    assert_within_bounds(name, fmt, [*map(np.concatenate, zip(*samples(name, fmt, COUNT).values(), strict=True))])


@each_format
@pytest.mark.parametrize("name", NAMES)
def test_every_combination_of_edges(name, fmt):
    edges = [-1, -0.0, 0, fmt.min_subnormal, 1, fmt.max, INF, NAN]
    columns = {"polygamma": [[-1, 0, 1, 2, 2**31 - 1], [*edges, -0.5, -INF]], "betainc": [edges, edges, [0, 0.5, 1, 2]]}
    rows = itertools.product(*columns.get(name, [[*edges, 3, -0.5, -INF]] * len(FUNCTIONS[name].params)))
    assert_within_bounds(name, fmt, as_arrays(name, fmt, rows))


@each_format
@pytest.mark.parametrize(
    ("name", "args", "wanted"),
    [
        ("gammainc", (100, 100), 0.51329880),
        ("gammainc", (10, 150), 1),
        ("gammainc", (3, 0), 0),
        ("gammainc", (1e30, 1e30), 0.5),
        ("gammaincc", (1, 80), math.exp(-80)),
        ("betainc", (2, 3, 0.5), 0.6875),
        ("betainc", (3e38, 3e38, 0.5), 0.5),
        ("betaln", (1, 1e8), -18.420681),
        ("betaln", (1, 1), 0),
        ("zeta", (2, 1), math.pi**2 / 6),
        ("zeta", (2, -0.5), 4 + math.pi**2 / 2),
        ("polygamma", (1, 0.5), math.pi**2 / 2),
        ("polygamma", (0, 1), -0.57721566),
        ("k0", (1,), 0.42102444),
        ("k1e", (1,), 1.63615349),
        ("kve", (0.5, 2), math.sqrt(math.pi) / 2),
        ("iv", (3, -2), -0.21273996),
        *[(name, (0,), INF) for name in ("k0", "k1", "k0e", "k1e")],
        *[(name, (INF,), 0) for name in ("k0", "k1", "k0e", "k1e")],
        *[(name, (-1, 1), NAN) for name in ("gammainc", "betaln", "zeta", "polygamma", "iv", "kv")],
    ],
)
def test_known_values(name, args, wanted, fmt):
    arrays = as_arrays(name, fmt, [args])
    for got in (run(name, fmt, *arrays), getattr(reference, name)(*arrays)):
        assert got[0] == pytest.approx(wanted, rel=2e-7, abs=0, nan_ok=True)


def test_float32_zeta_keeps_its_relative_bound_beside_its_zeros():
    """An odd power has one near each negative half-integer. Beyond these, the half-integer is the nearest float32."""
    s, half = (each.ravel() for each in np.meshgrid(np.arange(3.0, 17, 2), -0.5 - np.arange(64)))
    lo, hi = half - 0.25, half + 0.25
    for _ in range(40):
        middle = (lo + hi) / 2
        is_above = run("zeta", F64, s, middle) > 0
        lo, hi = np.where(is_above, middle, lo), np.where(is_above, hi, middle)
    nearest = round_to(lo, F32)
    apart = nearest != half
    assert apart.any() and not apart[(s == s.max()) | (half == half.min())].any()
    for step in (-1, 0, 1):
        q = from_ordinals(to_ordinals(nearest[apart], F32) + step, F32)
        assert_within_bounds("zeta", F32, [s[apart].astype(np.float32), q])


@each_format
@pytest.mark.parametrize("name", ["iv", "kv"])
def test_huge_orders_whose_results_are_in_range(name, fmt):
    """x / v is a convergent of the ratio at which the exponent cancels, and both are scaled up."""
    import mpmath

    with mpmath.workprec(400):
        ratio = 1 / mpmath.sinh(mpmath.findroot(lambda s: s - mpmath.coth(s), 1.2))
        rest, (x, v), (x_before, v_before), rows = ratio, (0, 1), (1, 0), []
        while v < 2**fmt.precision:
            scale = 2.0 ** math.floor(mpmath.log(40 / abs(x - ratio * v), 2))
            rows.append((v * scale, x * scale))
            whole, rest = int(1 / rest), mpmath.frac(1 / rest)
            (x, v), (x_before, v_before) = (whole * x + x_before, whole * v + v_before), (x, v)
    arrays = as_arrays(name, fmt, rows[-8:])
    assert arrays[0].max() > 4.0**fmt.precision and 0 < run(name, fmt, *arrays)[-1] < INF
    assert_within_bounds(name, fmt, arrays)


@pytest.mark.parametrize("name", ["gammainc", "betainc", "zeta", "ive", "kv"])
def test_nvidias_program_gives_the_same_bits(name):
    arrays = [*map(np.concatenate, zip(*samples(name, F32, 200).values(), strict=True))]
    (got,) = on_host(bind(name, overload(name, F32).args, "cuda").program)(*arrays)
    np.testing.assert_array_equal(got, run(name, F32, *arrays))


@pytest.mark.parametrize("name", ["gammainc", "gammaincc", "betainc", "betaln", "k0", "iv", "kv"])
def test_float64_is_no_worse_than_scipy(name):
    arrays = samples(name, F64, 100)["moderate"]
    exact = getattr(reference, name)(*arrays)
    ours, theirs = (
        np.max(np.abs(got - exact) / np.spacing(np.abs(exact)), where=np.isfinite(exact), initial=0)
        for got in (run(name, F64, *arrays), getattr(scipy.special, name)(*arrays))
    )
    assert ours <= theirs


def test_the_uniform_expansion_has_the_published_coefficients():
    """Those of DLMF 8.12, where d(0, n) is the coefficient n + 1 here. The gamma distribution has a skew of 1."""
    published = [1, -1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600]
    assert [term for (term,) in uniform_tail.taylor_terms(7, of_gamma=True)] == pytest.approx(published, rel=1e-15)
    assert [*map(sum, uniform_tail.taylor_terms(7))] == pytest.approx(published, rel=1e-12)
