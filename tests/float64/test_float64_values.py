"""The float64 recipes, run through the emulator and judged by MPFR, which shares nothing with their analysis."""

import itertools
import math
from functools import cache

import numpy as np
import pytest

from mathlib.algorithms import variants
from mathlib.core.floats import same_bits
from mathlib.core.formats import F64, I32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import lower, select
from mathlib.hip.emulator import Emulation

gmpy2 = pytest.importorskip("gmpy2")
REQUEST = Request(max_ulp=0.51, portable=True)
LN2 = math.log(2)
SIZES = [0, 5e-324, 1.5e-323, F64.min_normal, 2**-60, 2**-53, 2**-30, 0.5, 1 - 2**-53, 1, 1 + 2**-52, 2, 2.5, 3, 40]
SIZES += [1075, 2**52 - 0.5, 2**52 + 1, 2**53 - 1, 2**53, 1e300, F64.max, math.inf, math.nan]
EDGES = np.array([sign * size for size in SIZES for sign in (1.0, -1.0)])
TURNS = {
    "exp": [LN2 / 2, 708, 1022 * LN2, 1024 * LN2, 710, 1074 * LN2, 1075 * LN2, 745.5],
    "exp2": [0.5, 1021, 1022, 1023.5, 1024, 1074, 1075, 1075.5],
    "expm1": [LN2 / 2, 53.5 * LN2, 54 * LN2, 40, 1023.5 * LN2, 1024 * LN2],
    "tanh": [LN2 / 4, 19.06, 20],
    "log": [0.5**0.5, 1, 2**0.5, F64.min_normal],
    "log1p": [1 - 0.5**0.5, 2**0.5 - 1, 0.5, 1, 2.0**53, 2**54.5, 2**1023.5],
    "sin": [1, math.pi / 2, math.pi, 29 * math.pi / 2, 2**30, 2**101, 2**1013, 6381956970095103 * 2.0**797, 1e22],
}
"""Where a recipe or its result changes character. Among sin's is the float closest to a multiple of pi / 2."""
TURNS |= {"log2": TURNS["log"], "cos": TURNS["sin"]}


@cache
def runner(name, *types):
    on_amd, on_nvidia = (select(name, types, target, REQUEST).program for target in (Target("hip"), Target("cuda")))
    assert on_amd == on_nvidia and not on_amd.symbols
    return Emulation(on_amd).on_host()


def call(name, *args):
    return runner(name, *(I32 if arg.dtype == np.int32 else F64 for arg in args))(*args)[0]


def worst_ulps(name, *args):
    """A result that is representable, rounds to zero or is not finite must be right bit for bit."""
    function, worst = getattr(gmpy2, name, None) or pow, 0
    with gmpy2.context(precision=100):
        for got, *values in zip(call(name, *args).tolist(), *(arg.tolist() for arg in args), strict=True):
            exact = function(*map(gmpy2.mpfr, values))
            if not (math.isfinite(got) and math.isfinite(float(exact))) or float(exact) in (0, exact):
                assert repr(got) == repr(float(exact)), values
            else:
                worst = max(worst, abs(got - exact) / gmpy2.exp2(max(gmpy2.get_exp(exact) - 53, -1074)))
    return worst


def any_floats(rng, count):
    return rng.integers(0, 2**64, count, np.uint64).view(np.float64)


@pytest.mark.parametrize("name", TURNS)
def test_one_argument_stays_within_the_bound(name):
    rng, turns = np.random.default_rng(0), np.outer([1, -1], np.float64(TURNS[name])).reshape(-1, 1)
    neighbours = (turns.view(np.int64) + np.arange(-8, 9)).view(np.float64)
    nearby = turns * (1 + rng.uniform(-1, 1, 100) * 2.0 ** rng.uniform(-30, -1, 100))
    ordinary = [rng.uniform(-limit, limit, 1500) for limit in (0.01, 1, 40, 1100)]
    x = np.concatenate([EDGES, neighbours.ravel(), nearby.ravel(), any_floats(rng, 2000), *ordinary])
    assert 0.49 < worst_ulps(name, x) <= 0.51


def test_pow_stays_within_the_bound_out_to_overflow_and_underflow():
    rng = np.random.default_rng(0)
    near_one = 1 + rng.uniform(-1, 1, 3000) * 2.0 ** rng.uniform(-45, -1, 3000)
    x = np.concatenate([abs(any_floats(rng, 3000)), rng.uniform(0.7, 1.42, 6000), near_one])
    with np.errstate(all="ignore"):
        y = rng.choice([-745, -725, -708, -100, 1, 100, 705], x.size) + rng.uniform(-6, 6, x.size)
        y /= np.log(x)
    assert 0.49 < worst_ulps("pow", x, y) <= 0.51
    assert worst_ulps("pow", -x, np.rint(y)) <= 0.51
    assert (
        worst_ulps("pow", np.where(rng.random(x.size) < 0.5, x, -x), np.nan_to_num(y).clip(-2e9, 2e9).astype(np.int32))
        <= 0.51
    )


@pytest.mark.parametrize("exponents", [EDGES, np.int32([0, 1, -1, 2, -2, 3, -3, 1075, 2**31 - 1, -(2**31)])])
def test_pow_has_the_special_cases_of_c(exponents):
    x, y = (grid.ravel() for grid in np.meshgrid(EDGES, exponents))
    assert worst_ulps("pow", x, y) <= 0.51


def test_representable_results_come_out_exactly():
    k = np.arange(-1074, 1024)
    powers, whole = np.ldexp(1.0, k), k.astype(np.float64)
    assert (call("exp2", whole) == powers).all()
    assert (call("log2", powers) == whole).all()
    assert (call("pow", np.full(k.size, 2.0), whole) == powers).all()

    pairs = [(b, n) for b, n in itertools.product(range(-99, 100), range(34)) if abs(b**n) < 2**53]
    bases, exponents = np.array(pairs, np.float64).T
    exact = np.array([b**n for b, n in pairs], np.float64)
    assert (call("pow", bases, exponents) == exact).all()
    assert (call("pow", bases, exponents.astype(np.int32)) == exact).all()
    assert (call("pow", bases**4, np.full(bases.size, 0.75)) == abs(bases) ** 3).all()

    x = any_floats(np.random.default_rng(0), 5000)
    assert same_bits(call("pow", x, np.ones(x.size)), x).all()


def test_amd_s_compiler_keeps_the_bits_with_fusion_on():
    """Steps through Triton's gfx942 assembly. Each argument is a product, as a caller's may be."""
    pytest.importorskip("triton")
    from tools.amdgpu import assembly
    from tools.amdgpu.batch import Batch, Call

    def of_products(name, arity):
        recipe = variants()[name, F64][0].recipe
        return lower(lambda ops, *args: recipe(ops, *(arg * 0.7 for arg in args)), (F64,) * arity, "hip")

    rng, arities = np.random.default_rng(0), dict.fromkeys(TURNS, 1) | {"pow": 2}
    x = np.concatenate([EDGES, any_floats(rng, 80), rng.uniform(-3, 3, 256), rng.uniform(-1100, 1100, 128)])
    programs = [of_products(name, arity) for name, arity in arities.items()]
    inputs = [[x, rng.permutation(x)][:arity] for arity in arities.values()]
    batch = Batch(tuple(map(Call.running, programs)))
    stepped = batch.run(assembly.Kernel(batch.compile(enable_fp_fusion=True)["amdgcn"]), inputs)
    for name, program, args, (got,) in zip(arities, programs, inputs, stepped, strict=True):
        assert same_bits(got, Emulation(program).on_host()(*args)[0]).all(), name
