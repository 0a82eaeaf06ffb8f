"""fdiv's bounds are argued, not swept. These look for a counterexample where the argument has least room."""

import os

import numpy as np
import pytest
from variants.judge import Judge
from variants.offers import ulp_bound

import mathlib
from mathlib.algorithms.elementary.division import H100_RECIPROCAL
from mathlib.catalog import Signature
from mathlib.core.formats import F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import BACKENDS, implementations, lower
from mathlib.hip.emulator import Emulation
from mathlib.ir import jit
from mathlib.proof.enclosure import enclosure

AMD = Target("hip", "gfx942")
ROUTES = [{"via": "triton"}, {"via": "cpp"}, {"target": "gfx942", "emulate": True}]
SEARCHES = [(where, ftz) for where in ROUTES for ftz in (True, False)]


def hard_pairs(count):
    """Operands and quotients at every edge of the exponent range, with fractions that are equal, adjacent or random."""
    rng = np.random.default_rng(0)
    edges = [0, 0, 1, 2, 3, 56, 57, 58, 101, 102, 125, 126, 127, 128, 129, 130, 131, 251, 252, 253, 254, 254, 255]
    fractions = rng.integers(0, 1 << 23, (2, count)) >> rng.choice([0, 0, 0, 12, 23], (2, count))
    fractions[1] = np.where(rng.random(count) < 0.5, fractions[1], (fractions[0] + rng.integers(-2, 3, count)) % 2**23)
    bits = rng.integers(0, 2, (2, count)) << 31 | rng.choice(edges, (2, count)) << 23 | fractions
    return bits.astype(np.uint32).view(np.float32)


def own_offers(target):
    offers = [each for each in implementations("fdiv", F32, target) if each.name.startswith("hardware")]
    assert len(offers) >= 4
    return offers


@pytest.fixture(scope="module")
def judge():
    return Judge("fdiv", *hard_pairs(40_000))


@pytest.mark.parametrize("ftz", [False, True])
def test_bounds_hold_with_amd_s_reciprocal_a_step_either_way(judge, ftz):
    for offer in own_offers(AMD):
        emulation = Emulation(offer.binding.program, ftz=ftz)
        for shift in (-1, 1):
            (got,) = emulation.on_host(shift)(*judge.args)
            for guarantee in offer.guarantees:
                assert not judge.failures(got, guarantee.bound), (offer.name, str(guarantee.bound), shift)


def test_overflow_is_exact_wherever_nvidia_s_division_is_within_its_documented_error(judge):
    (offer,) = (each for each in own_offers(Target("cuda", "89")) if each.name.endswith("-clamped"))
    ends = jit.on_host(enclosure(offer.binding.program, BACKENDS["cuda"].architecture("89").hardware))
    for got in ends(*judge.args):
        assert not judge.failures(got, Request(max_ulp=ulp_bound(offer)))


@pytest.mark.gpu
def test_bounds_hold_at_the_edges_on_the_gpu():
    from mathlib.accuracy.candidates.kinds import CppCandidate
    from mathlib.accuracy.gpu import find_gpu
    from mathlib.cpp import callers

    gpu, judge = find_gpu(), Judge("fdiv", *hard_pairs(1_000_000))
    for offer in own_offers(gpu.target):
        call = callers.program_call(offer.binding.program, gpu.target.backend)
        for ftz in (False, True):
            (got,) = CppCandidate(Signature((F32, F32), (F32,)), call, ftz).on_host(gpu)(*judge.args)
            for guarantee in offer.guarantees:
                assert not judge.failures(got, guarantee.bound), (offer.name, str(guarantee.bound), ftz)


@pytest.mark.gpu
@pytest.mark.parametrize(("where", "ftz"), SEARCHES if os.environ.get("MATHLIB_EXHAUSTIVE") else SEARCHES[:1], ids=str)
def test_a_search_finds_no_input_beyond_a_bound(where, ftz):
    from mathlib.triton.launch import current_target

    for offer in own_offers(AMD if "target" in where else current_target()):
        for guarantee in offer.guarantees:
            found = mathlib.measure("fdiv", request=guarantee.bound, ftz=ftz, budget=1 << 30, **where)
            assert found.passes_gate, (offer.name, str(guarantee.bound), found.gate_case)


@pytest.mark.gpu
def test_an_h100_s_reciprocal_is_as_good_as_its_bounds_take_it_to_be():
    from mathlib.proof.device import nvidia_gpu

    if nvidia_gpu().target != Target("cuda", "90"):
        pytest.skip("needs an sm_90 GPU")
    program = lower(lambda ops, x: ops.instruction("reciprocal", x), (F32,), "cuda", arch="90")
    for span in ((2.0**-126, 2.0**126), (-(2.0**126), -(2.0**-126))):
        bound = Request(rtol=H100_RECIPROCAL, atol=0, range=span)
        found = mathlib.measure(program, dtype="float32", against="rcp_rn", request=bound, exhaustive=True)
        assert found.passes_gate and found.is_proof
