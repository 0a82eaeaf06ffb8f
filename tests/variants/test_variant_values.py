"""The implementations that AMD's targets are offered, run through the emulator. The portable ones serve NVIDIA too."""

import numpy as np
import pytest
from variants.judge import Judge, every_input

from mathlib import reference
from mathlib.algorithms import variants
from mathlib.core.floats import same_bits
from mathlib.core.formats import F32, F64, Format
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import implementations
from mathlib.dispatch.requests import store
from mathlib.dispatch.requests.implementations import program_of
from mathlib.hip.emulator import Emulation

AMD = Target("hip", "gfx942")


def edges(fmt):
    sizes = [0, fmt.min_subnormal, 3 * fmt.min_subnormal, fmt.min_normal, 0.5, 1, 2.5, fmt.max, np.inf, np.nan]
    return np.array([sign * size for size in sizes for sign in (1, -1)]).astype(fmt.numpy)


def sample(dtype, count, rng):
    """Edge cases first, then any bits, subnormals and ordinary numbers."""
    if not isinstance(dtype, Format):
        return rng.integers(-40, 40, count).astype(dtype.numpy)
    bits = rng.integers(0, 1 << dtype.bits, count // 2, dtype.storage.numpy)
    subnormal = bits[: count // 30] & (dtype.sign_mask | (1 << dtype.precision) - 1)
    ordinary = [rng.uniform(-limit, limit, count // 6).astype(dtype.numpy) for limit in (1, 10, 150)]
    return np.concatenate([edges(dtype), bits.view(dtype.numpy), subnormal.view(dtype.numpy), *ordinary])


def arguments(signature):
    rng = np.random.default_rng(0)
    if len(signature.args) > 1:
        return [rng.choice(sample(dtype, 24, rng), 400) for dtype in signature.args]
    return [every_input(signature.dtype) if signature.dtype.bits == 16 else sample(signature.dtype, 6000, rng)]


@pytest.mark.parametrize(("name", "fmt"), [key for key in variants() if key[1] != F64], ids=str)
def test_bounds_hold_whether_or_not_the_kernel_flushes(name, fmt):
    judges = {}
    for offer in implementations(name, fmt, AMD):
        signature = offer.binding.signature
        if signature not in judges:
            judges[signature] = Judge(name, *arguments(signature))
        judge = judges[signature]
        for ftz, shift in ((False, -1), (True, 1)) if offer.guarantees else ():
            (got,) = Emulation(offer.binding.program, ftz=ftz).on_host(shift)(*judge.args)
            for guarantee in offer.guarantees:
                assert not judge.failures(got, guarantee.bound), (offer.name, str(guarantee.bound), ftz)


def test_the_judge_sees_each_kind_of_failure():
    x = np.float32([1, -200, 88.72, np.nan, 3])
    judge, right = Judge("exp", x), reference.exp(x)
    got = right * np.float32([1 + 2**-10, -1, np.inf, 1, np.nan])
    assert not judge.failures(right, Request(max_ulp=0.5))
    assert judge.failures(got, Request(max_ulp=2**14)) == [(x[1],), (x[2],), (x[4],)]
    assert judge.failures(got, Request(rtol=2**-11)) == [(x[0],), (x[2],), (x[4],)]
    assert judge.failures(got, Request(rtol=2**-8)) == [(x[4],)]
    assert not judge.failures(got, Request(rtol=2**-8, range=(None, 2)))


CORRECTED = [v for (_, fmt), each in variants().items() for v in each if v.corrected and fmt == F32 and not v.only_on]


@pytest.mark.parametrize("variant", CORRECTED, ids=lambda variant: f"{variant.function}-{variant.name}")
def test_float32_hard_cases_need_their_correction_and_their_neighbours_do_not(variant):
    plain = program_of(variant, AMD, with_corrections=False)
    cases = store.records(variant.function).corrections[plain.digest].cases
    hard = np.array([*cases.too_small, *cases.too_large], np.uint32)
    bits = np.concatenate([hard, hard ^ 0x80000000, hard + 1, hard - 1, np.uint32([0x3F000000])])
    inputs = bits.view(np.float32)
    expected = getattr(reference, variant.function)(inputs)
    (cured,), (uncured,) = (Emulation(program).on_host()(inputs) for program in (program_of(variant, AMD), plain))
    assert same_bits(cured, expected).all()
    assert list(~same_bits(uncured, expected)) == list(np.isin(bits & 0x7FFFFFFF if cases.both_signs else bits, hard))
