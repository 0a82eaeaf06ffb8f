"""floor_divide and mod against Python and NumPy, as AMD's emulated code computes them. NVIDIA's has the same recipe."""

from fractions import Fraction

import numpy as np
import pytest
from overloads.cases import inputs

from mathlib import reference
from mathlib.catalog import FUNCTIONS, Signature
from mathlib.core.floats import same_bits
from mathlib.core.formats import F16, F32, F64, I32, I64, U32, U64, parse_dtype
from mathlib.dispatch import bind, lower, resolve_overload
from mathlib.hip.emulator import Emulation
from mathlib.ir.jit import on_host


def call(name, x, y):
    return Emulation(bind(name, (parse_dtype(x.dtype),) * 2, "hip").program).on_host()(x, y)[0]


def test_the_results_that_a_rounded_quotient_gets_wrong():
    x, y = np.float32([1, -7, 7, 1e30, -1e-30]), np.float32([0.1, 2, -2, 7, 1e30])
    assert call("floor_divide", x, y).tolist() == [9, -4, -4, np.float32(1e30) / np.float32(7), -1]
    assert call("mod", x, y).tolist() == [np.float32(1) % np.float32(0.1), 1, -1, int(x[3]) % 7, y[4]]


@pytest.mark.parametrize("dtype", [F16, F32, F64, I32, U32, I64, U64], ids=str)
@pytest.mark.parametrize("name", ["floor_divide", "mod"])
def test_numpy_agrees_at_zeros_infinities_and_overflow(name, dtype):
    x, y = inputs(FUNCTIONS[name], Signature((dtype, dtype), (dtype,)), 4000)
    with np.errstate(all="ignore"):
        expected, agrees = getattr(np, name)(x, y), np.full(x.size, True)
        if name == "floor_divide" and dtype in (F32, F64):  # NumPy rounds a long quotient more than once
            agrees = ~(abs(x / y) >= 2.0 ** (dtype.precision - 2)) | ~np.isfinite(x) | (y == 0)
    assert same_bits(call(name, x, y), expected)[agrees].all()


@pytest.mark.parametrize("fmt", [F32, F64], ids=str)
def test_a_long_quotient_is_the_exact_floor_rounded_once(fmt):
    rng, count = np.random.default_rng(0), 6000
    y = (
        rng.choice([-1, 1], count)
        * np.where(rng.random(count) < 0.5, rng.uniform(1, 2, count), rng.integers(1, 99, count))
    ).astype(fmt.numpy)
    sizes = np.where(rng.random(count) < 0.8, rng.uniform(-3, 7, count), rng.integers(-1, 4, count))
    x = (y * rng.choice([-1, 1], count) * 2.0 ** (fmt.precision + sizes)).astype(fmt.numpy)
    x = (x.view(fmt.storage.numpy) + rng.integers(0, 3, count).astype(fmt.storage.numpy) - 1).view(fmt.numpy)
    gmpy2 = pytest.importorskip("gmpy2")
    with gmpy2.context(precision=fmt.precision):
        exact = [float(gmpy2.mpfr(Fraction(a) // Fraction(b))) for a, b in zip(x.tolist(), y.tolist(), strict=True)]
    assert (np.floor(x / y) != exact).sum() > count / 20
    assert call("floor_divide", x, y).tolist() == exact == reference.floor_divide(x, y).tolist()
    assert (call("mod", x, y) == np.mod(x, y)).all()


def test_no_integer_division_traps_in_the_emulator():
    bare = lower(lambda ops, x, y: ops.binary("quotient", x, y), (I32, I32), "hip")
    (got,) = on_host(bare)(np.int32([5, I32.min, -7, -7]), np.int32([0, -1, -1, 2]))
    assert got.tolist()[2:] == [7, -3]


@pytest.mark.parametrize(
    ("args", "dtype"), [((I32, 2), I32), ((I64, I32), I64), ((F32, 2), F32), ((I32, 0.5), F32), ((-7, 2), I32)]
)
def test_integers_stay_integers_unless_a_float_joins_them(args, dtype):
    assert resolve_overload(FUNCTIONS["floor_divide"], args).results == (dtype,)
