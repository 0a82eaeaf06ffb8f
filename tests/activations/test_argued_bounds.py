"""Requests that no sweep can prove: the premises of their arguments, and a search for an input that breaks them."""

import math

import numpy as np
import pytest

from mathlib import reference
from mathlib.algorithms import variants
from mathlib.algorithms.activations.float32.log_space import BITS_LEFT, LOGARITHMS
from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import implementations, select
from mathlib.dispatch.requests.growth import Growth
from mathlib.dispatch.requests.implementations import implementation
from mathlib.dispatch.requests.implication import as_relative
from mathlib.hip.emulator import Emulation

AMD = Target("hip", "gfx942")
TARGETS = [Target("cuda", "90"), Target("cuda", "75"), Target("cuda"), AMD]
ROUNDING = 2.0**-24
EDGES = np.float32([0, 1e-45, 1e-39, 1e-30, 1e-8, 0.5, math.log(2), 1, 1.0000001, 3, 70, 1e30, np.inf, np.nan])


def proven_rtol(variant, target):
    found = implementation(variant, target)
    return found and min(as_relative(each.bound, F32, Growth())[0] for each in found.guarantees)


@pytest.mark.parametrize("target", TARGETS, ids=str)
@pytest.mark.parametrize("logarithm", LOGARITHMS.values())
def test_a_logarithm_leaves_room_for_the_product(logarithm, target):
    left = {f"hardware-{rung}": bits for rung, bits in BITS_LEFT.items()}
    errors = [(proven_rtol(each, target), left[each.name]) for each in variants()[logarithm, F32] if each.name in left]
    errors = [(rtol, bits) for rtol, bits in errors if rtol]
    assert len(errors) > 1 and all((1 + rtol) * (1 + ROUNDING) - 1 < 2.0**-bits for rtol, bits in errors)


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_softplus_leaves_room_for_logaddexp(target):
    rungs = {each.name: each for each in variants()["softplus", F32]}
    for name, with_atol, without in (("hardware-16bit", 16, 15), ("hardware-19bit", 19, 17)):
        unrounded = proven_rtol(rungs[name], target) + ROUNDING
        assert unrounded * math.log(2) + 2 * ROUNDING < 2.0**-with_atol
        assert unrounded + (77 + 1) * ROUNDING < 2.0**-without


def pairs():
    edges, random = np.r_[EDGES, -EDGES], np.random.default_rng(0)
    x, y = (each.ravel() for each in np.meshgrid(edges, edges))
    near = random.uniform(-3, 0, 200)
    cancelling = near, np.log(-np.expm1(near))
    spread = random.normal(0, 1, (2, 600)) * 10 ** random.uniform(-3, 2, (2, 600))
    return [np.concatenate(each).astype(np.float32) for each in zip((x, y), cancelling, spread, strict=True)]


@pytest.mark.parametrize("name", ["xlogy", "xlog1py", "logaddexp"])
def test_each_bound_holds_at_the_edges_and_on_samples_with_and_without_flushing(name):
    x, y = pairs()
    exact = getattr(reference, name)(x.astype(np.float64), y.astype(np.float64))
    is_ordinary = np.abs(exact) < F32.max
    for offer in implementations(name, F32, AMD):
        for ftz in (False, True):
            (got,) = Emulation(offer.binding.program, ftz=ftz).on_host()(x, y)
            with np.errstate(over="ignore", invalid="ignore"):
                np.testing.assert_array_equal(got[~is_ordinary], exact[~is_ordinary].astype(np.float32))
                error = np.abs(got - exact)
            for bound in (each.bound for each in offer.guarantees):
                rtol, atol = as_relative(bound, F32, Growth())
                inside = is_ordinary & (x >= bound.range_of(0)[0]) & (y >= bound.range_of(1)[0])
                assert np.all((error <= np.maximum(rtol * np.abs(exact), atol))[inside]), (offer.name, bound)


def test_logaddexp_needs_an_atol_where_it_can_cancel():
    with pytest.raises(UnsupportedError, match="atol"):
        select("logaddexp", (F32, F32), AMD, Request(rtol=2**-9))


@pytest.mark.parametrize("request_", [Request(rtol=2**-9), Request(max_ulp=0.5), Request(stored_as="float16")], ids=str)
def test_sincos_gives_what_sin_and_cos_give_for_less(request_):
    both, *parts = (select(name, (F32,), AMD, request_).program for name in ("sincos", "sin", "cos"))
    x = np.float32([0, 1e-3, -2, 355, 1e9])
    expected = [Emulation(each).on_host()(x)[0] for each in parts]
    np.testing.assert_array_equal(Emulation(both).on_host()(x), expected)
    np.testing.assert_allclose(expected, reference.sincos(x), rtol=2**-9)
    assert len(both.operations) < sum(len(each.operations) for each in parts)
