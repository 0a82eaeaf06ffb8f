"""pow, atan2 and hypot cannot be swept in float32, so what their bounds are argued from is checked here."""

import itertools

import numpy as np
import pytest
from mpmath import mp, mpf

from mathlib import reference
from mathlib.algorithms.elementary import inverse_trigonometric, power, roots
from mathlib.algorithms.primitives.through_float64 import ALLOWED_ERROR
from mathlib.core.floats import same_bits
from mathlib.core.formats import BF16, F16, F32, F64, I32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import lower, select
from mathlib.hip.emulator import Emulation

rng = np.random.default_rng(0)
PORTABLE = Request(max_ulp=0.51, portable=True)


def selected(name, *args):
    types = [{"int32": I32, "float16": F16, "bfloat16": BF16, "float32": F32}[arg.dtype.name] for arg in args]
    return Emulation(select(name, types, Target("hip"), PORTABLE).program, ftz=True).on_host()(*args)[0]


def pow_arguments(count):
    """Exponents that take the result anywhere in range, where the logarithm's error counts most."""
    x = np.concatenate(
        [2.0 ** rng.uniform(-149, 128, count), 1 + rng.normal(0, 1e-5, count), rng.uniform(0.5, 2, count)]
    )
    x = x.astype("f4")[x.astype("f4") != 1]
    return x, (rng.uniform(-149, 128, len(x)) / np.log2(x.astype(float))).astype("f4")


def any_sizes(count):
    first = rng.uniform(-140, 120, count)
    return [(2.0**size * rng.choice([-1, 1], count)).astype("f4") for size in (first, first + rng.normal(0, 2, count))]


@pytest.mark.parametrize(
    ("formula", "exact", "args"),
    [
        (power.power, mp.power, pow_arguments(300)),
        (roots.hypot, mp.hypot, any_sizes(300)),
        (inverse_trigonometric.atan2, mp.atan2, any_sizes(600)),
    ],
    ids=["pow", "hypot", "atan2"],
)
def test_the_float64_value_has_bits_to_spare(formula, exact, args):
    args = [arg.astype(float) for arg in args]
    (got,) = Emulation(lower(formula, [F64, F64], "hip")).on_host()(*args)
    with mp.workprec(120):
        errors = [
            abs(mpf(float(value)) / exact(float(x), float(y)) - 1) for value, x, y in zip(got, *args, strict=True)
        ]
    assert max(errors) < ALLOWED_ERROR / 8


@pytest.mark.parametrize("fmt", [F16, BF16, F32], ids=str)
@pytest.mark.parametrize("name", ["pow", "atan2", "hypot"])
def test_special_values(name, fmt):
    sizes = [0, fmt.min_subnormal, 0.5, 1, 2, 3, fmt.max, np.inf, np.nan]
    x, y = (
        np.array(list(itertools.product([s * size for size in sizes for s in (1, -1)], repeat=2))).astype(fmt.numpy).T
    )
    x, y = np.ascontiguousarray(x), np.ascontiguousarray(y)
    right = same_bits(selected(name, x, y), getattr(reference, name)(x, y))
    assert right.all(), list(zip(x[~right], y[~right], strict=True))


def test_what_float32_can_hold_comes_out_exactly():
    bases, exponents = np.array([(b, n) for b in range(-40, 41) for n in range(16) if abs(b) ** n < 2**24]).T
    exact = (bases**exponents).astype("f4")
    assert np.array_equal(selected("pow", bases.astype("f4"), exponents.astype("f4")), exact)
    assert np.array_equal(selected("pow", bases.astype("f4"), exponents.astype("i4")), exact)
    assert np.array_equal(
        selected("pow", np.float32([9, 4, 2**-100]), np.float32([1.5, -70, 0.25])), [27, 2**-140, 2**-25]
    )
    assert np.array_equal(
        selected("hypot", np.float32([3, 5 * 2**-149]), np.float32([4, 12 * 2**-149])), [5, 13 * 2**-149]
    )


def test_an_integer_exponent_of_any_size():
    x, n = np.float32([1.0001, -1 - 2**-23, -1, -1, 0, -0.0]), np.int32([5000, 2**29 + 1, 2**31 - 1, -(2**31), 0, -3])
    assert same_bits(selected("pow", x, n), reference.pow(x, n)).all()
