"""The implementations that AMD's targets are offered, run through the emulator. The portable ones serve NVIDIA too."""

import numpy as np
import pytest

from mathlib import reference
from mathlib.catalog import FUNCTIONS, STANDARD, Signature
from mathlib.catalog.tiered import nearly_rounded, single
from mathlib.catalog.tiered.hard_cases import HARD_CASES
from mathlib.core.floats import same_bits, to_float64, ulp_exponent
from mathlib.core.formats import BF16, F16, F32, FORMATS
from mathlib.core.targets import Target
from mathlib.dispatch import lower, tiers
from mathlib.hip.emulator import Emulation
from mathlib.reference.estimates import estimate
from tools.derive_bounds import worst_error
from tools.derive_hard_cases import every_input

AMD = Target("hip", "gfx942")


def offered(functions, formats):
    pairs = [(f.name, fmt) for f in functions for fmt in formats if tiers.implementations(f.name, fmt, AMD)]
    return pytest.mark.parametrize(("name", "fmt"), pairs, ids=str)


def edges(fmt):
    sizes = [0, fmt.min_subnormal, 3 * fmt.min_subnormal, fmt.min_normal, 0.5, 1, 2.5, fmt.max, np.inf, np.nan]
    return np.array([sign * size for size in sizes for sign in (1, -1)]).astype(fmt.numpy)


def random_bits(fmt, count, seed=0):
    return np.random.default_rng(seed).integers(0, 1 << fmt.bits, count, fmt.storage.numpy).view(fmt.numpy)


@offered(STANDARD, [F16, BF16])
def test_16_bit_bounds_hold_on_every_input(name, fmt):
    for offer in tiers.implementations(name, fmt, AMD):
        for ftz in (False, True):
            emulation = Emulation(offer.binding.program, ftz=ftz)
            for shift in (-1, 1) if offer.name in ("hardware", "vendor-float32") else (0,):
                (results,) = emulation.on_host(shift)(every_input(fmt))
                slack = 0.001 if offer.bound > 0.5 else 0  # worst_error rounds up
                assert worst_error(name, fmt, results) <= offer.bound + slack, (offer.name, ftz, shift)


@offered(STANDARD, [F32])
def test_float32_bounds_hold_on_samples(name, fmt):
    rng = np.random.default_rng(0)
    ordinary = [rng.uniform(-limit, limit, 1000).astype(np.float32) for limit in (1, 10, 150)]
    subnormal = (random_bits(F32, 200).view(np.uint32) & 0x80FFFFFF).view(np.float32)
    inputs = np.concatenate([edges(F32), random_bits(F32, 3000), subnormal, *ordinary])
    expected = getattr(reference, name)(inputs)
    exact, _ = estimate(name, Signature((F32,), (F32,)), [inputs])
    for offer in tiers.implementations(name, F32, AMD):
        for ftz in (False, True):
            (got,) = Emulation(offer.binding.program, ftz=ftz).on_host()(inputs)
            wrong = ~same_bits(got, expected)
            errors = np.ldexp(np.abs(to_float64(got[wrong]) - exact[wrong]), -ulp_exponent(exact[wrong], F32))
            assert np.all((errors > 0.499) & (errors <= offer.bound)), (offer.name, ftz, inputs[wrong])
            assert offer.bound > 0.5 or not wrong.any()


@pytest.mark.parametrize("name", single.FORMULAS)
def test_float32_hard_cases_need_their_cure_and_their_neighbours_do_not(name):
    cases = HARD_CASES[name, "float32"]
    hard = np.array([*cases.too_small, *cases.too_large], np.uint32)
    bits = np.concatenate([hard, hard ^ 0x80000000, hard + 1, hard - 1, np.uint32([0x3F000000])])
    inputs = bits.view(np.float32)
    expected = getattr(reference, name)(inputs)
    (cured,) = Emulation(tiers.select(name, (F32,), AMD, 0.5).program).on_host()(inputs)
    (uncured,) = Emulation(lower(nearly_rounded(name, F32), (F32,), "hip")).on_host()(inputs)
    assert same_bits(cured, expected).all()
    assert list(~same_bits(uncured, expected)) == list(np.isin(bits & 0x7FFFFFFF if cases.both_signs else bits, hard))


@offered([function for function in FUNCTIONS.values() if function not in STANDARD], FORMATS)
def test_other_functions_keep_subnormals_in_a_kernel_that_flushes(name, fmt):
    (offer,) = tiers.implementations(name, fmt, AMD)
    rng = np.random.default_rng(1)
    pool = np.concatenate([edges(fmt), random_bits(fmt, 10), rng.uniform(-3, 3, 10).astype(fmt.numpy)])
    args = [rng.choice(pool, 300) for _ in FUNCTIONS[name].params]
    (got,) = Emulation(offer.binding.program, ftz=True).on_host()(*args)
    wrong = ~same_bits(got, getattr(reference, name)(*args))
    if offer.bound > 0.5:
        exact, _ = estimate(name, offer.binding.signature, args)
        wrong[wrong] = ~(
            np.ldexp(abs(to_float64(got[wrong]) - exact[wrong]), -ulp_exponent(exact[wrong], fmt)) <= offer.bound
        )
    assert not wrong.any(), [arg[wrong] for arg in args]
