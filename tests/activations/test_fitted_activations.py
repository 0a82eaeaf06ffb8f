"""The fitter's variants: that each promised request is served, and that a looser one costs less."""

import numpy as np
import pytest

import mathlib
from mathlib import reference
from mathlib.algorithms.activations.fitted import FUNCTIONS
from mathlib.core.formats import BF16, F16, F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import BACKENDS, bind, select
from mathlib.hip.emulator import Emulation
from tools import fit_variants

H100, AMD = Target("cuda", "90"), Target("hip", "gfx942")


def cost(name, fmt, target, **request):
    program = select(name, (fmt,), target, Request(**request)).program
    return BACKENDS[target.backend].architecture(target.arch).costs.of(program)


def test_every_rung_has_been_fitted():
    assert fit_variants.main(["--check"]) == 0


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_looser_request_costs_less(name):
    coarse = cost(name, F32, H100, rtol=2**-9, atol=1e-3)
    nine, twelve = (cost(name, F32, H100, rtol=rtol) for rtol in (2**-9, 2**-12))
    five, sixteen, nineteen = (cost(name, F32, H100, rtol=2**-bits) for bits in (5, 16, 19))
    assert coarse < nine and five < nine <= twelve <= sixteen < nineteen < cost(name, F32, H100, max_ulp=4)
    for fmt in (F16, BF16):
        assert cost(name, fmt, H100, max_ulp=1) < cost(name, fmt, H100, max_ulp=0.5)


@pytest.mark.parametrize("name", [*FUNCTIONS, "logit"])
def test_four_ulp_costs_no_more_than_the_plain_call(name):
    plain = bind(name, (F32,), "cuda").program
    for target in (H100, Target("cuda", "75"), Target("cuda")):
        assert select(name, (F32,), target, Request(max_ulp=4)).program == plain
    plain_on_amd = BACKENDS["hip"].architecture(AMD.arch).costs.of(bind(name, (F32,), "hip").program)
    assert cost(name, F32, AMD, stored_as=F32) <= plain_on_amd or name in ("softplus", "logsigmoid")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_nine_bits_on_amd_hold_in_the_tail_and_at_the_infinities(name):
    x = np.concatenate([np.linspace(-75, 20, 2001), np.linspace(-1.3, -0.7, 2001), [-np.inf, np.inf]]).astype(
        np.float32
    )
    (got,) = Emulation(select(name, (F32,), AMD, Request(rtol=2**-9)).program).on_host()(x)
    np.testing.assert_allclose(got, getattr(reference, name)(x), rtol=2**-9, atol=2**-100)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["gelu", "silu_grad"])
def test_nine_bits_hold_on_every_float32_in_triton(name):
    m = mathlib.measure(name, target="cuda", via="triton", request=Request(rtol=2**-9))
    assert m.is_proof and m.passes_gate
