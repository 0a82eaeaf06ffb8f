"""The bounds of softcap are argued, not swept, so these tests look for a counterexample to each at many caps."""

import math

import mpmath
import numpy as np
import pytest
from codes.thorough import by_default
from variants.judge import Judge

from mathlib import reference
from mathlib.algorithms.primitives.context import Context
from mathlib.algorithms.primitives.roots import reciprocal
from mathlib.catalog import FUNCTIONS, Signature
from mathlib.core.errors import UnsupportedError
from mathlib.core.floats import round_to, ulp_exponent
from mathlib.core.formats import BF16, F32, F64
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import BACKENDS, select
from mathlib.dispatch.requests import selection
from mathlib.hip.emulator import Emulation
from mathlib.ir import trace
from mathlib.ir.jit import on_host
from mathlib.proof.enclosure.programs import enclosure
from mathlib.proof.fusible import fusible_sums

H100, AMD, DOCUMENTED = Target("cuda", "90"), Target("hip", "gfx942"), Target("cuda", "100")
SOFTCAP = FUNCTIONS["softcap"]


def pairs(count, fmt=F32, seed=1):
    """Scores around caps of every size and of ordinary sizes, and every pair of edge cases."""
    draw = np.random.default_rng(seed)
    lowest = math.log2(fmt.min_subnormal)
    caps = 2 ** np.concatenate([draw.uniform(lowest, fmt.emax + 0.99, count), draw.uniform(-2, 11, count)])
    ratios = 2 ** np.where(
        draw.random(2 * count) < 0.8, draw.uniform(-15, 5, 2 * count), draw.uniform(-160, 160, 2 * count)
    )
    sizes = [
        0,
        fmt.min_subnormal,
        fmt.min_normal,
        2.0**-122,
        2.0**-100,
        1,
        50,
        2048,
        2.0**100,
        fmt.max,
        math.inf,
        math.nan,
    ]
    edges = np.meshgrid(*[[*sizes, *(-each for each in sizes)]] * 2)
    with np.errstate(over="ignore"):
        scores = caps * ratios * draw.choice([-1, 1], 2 * count)
    return [round_to(np.append(each, edge), fmt) for each, edge in zip((scores, caps), edges, strict=True)]


def offers(target, fmt=F32):
    return selection.offers(SOFTCAP, Signature((fmt, fmt), (fmt,)), target)


@pytest.fixture(scope="module")
def judge():
    return Judge("softcap", *pairs(10_000))


def test_the_reference():
    inf, nan = math.inf, math.nan
    s, cap = np.array([[3, -inf, 3, inf, 0, -3, 3, nan, 0, 1e-300], [-2, 50, inf, inf, 0, 0, nan, 1, nan, 1e300]])
    expected = [float(2 * mpmath.tanh(1.5)), -50, 3, inf, 0, -0.0, nan, nan, nan, 1e-300]
    np.testing.assert_array_equal(reference.softcap(s, cap), expected)


@pytest.mark.parametrize("ftz", by_default([True], [False, True]))
def test_every_bound_on_emulated_amd(judge, ftz):
    for offer in offers(AMD):
        emulation = Emulation(offer.binding.program, ftz=ftz)
        for shift in (-1, 1) if emulation.approximations else (0,):
            (got,) = emulation.on_host(shift)(*judge.args)
            assert [(offer.name, str(g.bound), f) for g in offer.guarantees for f in judge.failures(got, g.bound)] == []


def test_the_tanh_instruction_at_the_ends_of_its_documented_error(judge):
    hardware = BACKENDS["cuda"].architecture(DOCUMENTED.arch).hardware
    chosen = [each for each in offers(DOCUMENTED) if "tanh.approx" in str(each.binding.program)]
    assert len(chosen) >= 2
    for offer in chosen:
        for end in on_host(enclosure(offer.binding.program, hardware))(*judge.args):
            assert [(offer.name, str(g.bound), f) for g in offer.guarantees for f in judge.failures(end, g.bound)] == []


def test_float64():
    s, cap = pairs(300, F64)
    (offer,) = offers(AMD, F64)
    (got,), expected = Emulation(offer.binding.program).on_host()(s, cap), reference.softcap(s, cap)
    ordinary = np.isfinite(expected) & (expected != 0) & np.isfinite(cap)
    np.testing.assert_array_equal(got[~ordinary], expected[~ordinary])
    with mpmath.workprec(120):
        for a, b, y, exponent in zip(
            *(each[ordinary].tolist() for each in (s, cap, got, ulp_exponent(expected, F64))), strict=True
        ):
            assert abs(y - b * mpmath.tanh(mpmath.mpf(a) / b)) <= mpmath.ldexp(
                offer.guarantees[0].bound.max_ulp, exponent
            )


def test_newtons_reciprocal_is_within_three_roundings_for_every_significand():
    x = np.arange(0x3F800000, 0x40000000, dtype=np.uint32).view(np.float32)
    (inverse,) = on_host(trace(lambda ops, x: reciprocal(Context(ops), x), [F32]))(x)
    assert np.abs(inverse.astype(np.float64) * x - 1).max() <= 3 * 2.0**-24


@pytest.mark.parametrize("target", [H100, AMD], ids=str)
def test_no_part_can_be_fused(target):
    assert [each.name for fmt in (F32, F64) for each in offers(target, fmt) if fusible_sums(each.binding.program)] == []


def test_atol_follows_the_cap():
    def chosen(target, cap, portable=False):
        return select("softcap", [F32, F32], target, Request(atol=2**-9, range=(None, (cap, cap)), portable=portable))

    assert [each.op for each in chosen(H100, 50).program.operations] == ["ptx"] * 4
    assert "tanh.approx" not in str(chosen(H100, 500).program) + str(chosen(DOCUMENTED, 50).program)
    assert chosen(H100, 50, portable=True).program == chosen(AMD, 50, portable=True).program
    with pytest.raises(UnsupportedError, match="nearest request"):
        chosen(H100, 1e9)
    with pytest.raises(UnsupportedError, match="stored_as"):
        select("softcap", [BF16, BF16], H100, Request(atol=2**-9, range=(None, (50, 50))))
