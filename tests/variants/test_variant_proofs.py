"""What the bounds rest on: current proofs, sound derivations, and programs that no option can change."""

import math
import re

import numpy as np
import pytest
from mpmath import mp
from variants.judge import every_input

from mathlib import reference
from mathlib.algorithms import variants
from mathlib.algorithms.primitives.polynomial import DERIVED, derived
from mathlib.algorithms.vendor import through_vendor
from mathlib.catalog import FUNCTIONS, STANDARD, Signature
from mathlib.core.floats import round_to, same_bits, to_float64
from mathlib.core.formats import BF16, F16, F32, F64
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import implementations, lower, select
from mathlib.fitting import polynomials
from mathlib.fitting.minimax import shortest
from mathlib.proof.fusible import fusible_sums
from mathlib.reference.estimates import estimate
from mathlib.reference.truth import truth

H100, AMD = Target("cuda", "90"), Target("hip", "gfx942")


def own_offers(target):
    offers = (offer for name, fmt in variants() for offer in implementations(name, fmt, target))
    return [offer for offer in offers if offer.variant.basis is None or offer.portable]


def label(offer):
    return f"{offer.binding.function.name}, {offer.binding.signature.dtype}, {offer.name}"


def test_every_variant_meets_the_bounds_that_it_states():
    assert not [label(offer) for offer in own_offers(H100) if not offer.guarantees], "run python -m tools.prove"


def test_the_check_for_fusible_sums_sees_them():
    assert fusible_sums(lower(lambda ops, x: -(x * x) + 1.0, (F32,), "hip"))
    assert fusible_sums(lower(lambda ops, x: ops.fma(x.to(F32), 1.0, 2.0), (F16,), "hip"))
    assert not fusible_sums(lower(lambda ops, x: ops.fma(x, x, 1.0) + 1.0, (F32,), "hip"))


@pytest.mark.parametrize("target", [H100, AMD], ids=str)
def test_there_is_nothing_to_fuse(target):
    assert not [label(offer) for offer in own_offers(target) if fusible_sums(offer.binding.program)]


def test_a_portable_variant_is_one_program_for_both_vendors():
    on_nvidia, on_amd = ({o.binding.program for o in own_offers(target) if o.portable} for target in (H100, AMD))
    assert on_nvidia == on_amd
    assert not {"extern", "ptx", "div"} & {operation.op for program in on_amd for operation in program.walk()}


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
def test_amd_s_compiler_merges_no_product_into_a_conversion(fmt):
    pytest.importorskip("triton")
    from variants.runners import selections, triton_binary

    names = "exp exp2 expm1 log log2 log1p tanh asinh erf erfinv sin cos"
    calls = selections(fmt, AMD, [FUNCTIONS[name] for name in names.split()])
    assembly = triton_binary(calls, fmt, AMD, ftz=True, fusion=True).assembly
    assert "v_exp_f32" in assembly
    assert not re.search("v_(fma|mad)_mix(lo|hi)", assembly)


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
@pytest.mark.parametrize("name", sorted(through_vendor.UNARY))
def test_the_vendor_s_allowed_error_cannot_change_a_16_bit_result(name, fmt):
    """So float64 rounded once is correctly rounded with any version of the vendor's library."""
    inputs, signature = every_input(fmt), Signature((fmt,), (fmt,))
    exact, uncertainty = estimate(name, signature, [inputs])
    finite = np.flatnonzero(np.isfinite(exact) | (uncertainty != 0))

    def straddle(values, margin):
        return ~same_bits(
            round_to(abs(values) - np.minimum(margin, abs(values)), fmt), round_to(abs(values) + margin, fmt)
        )

    with np.errstate(all="ignore"):
        margin = abs(exact) * through_vendor.ALLOWED_ERROR[F64] + uncertainty
        doubtful = to_float64(inputs)[finite][(straddle(exact, margin) | ~np.isfinite(margin))[finite]]
        values = np.array([float(truth(name, signature, (x,)).value or 0) for x in doubtful.tolist()])
        values = values[np.isfinite(values)]
        assert straddle(values, abs(values) * through_vendor.ALLOWED_ERROR[F64]).any() == (
            (name, fmt) in through_vendor.TIES
        )
        # Nor can float32's allowed error decide whether a result overflows.
        if any(each.name == "vendor-float32" for each in variants()[name, fmt]):
            overflows = np.isinf(to_float64(getattr(reference, name)(inputs)))[finite]
            for side in (-1, 1):
                moved = round_to(exact[finite] * (1 + side * through_vendor.ALLOWED_ERROR[F32]), fmt)
                assert np.array_equal(np.isinf(to_float64(moved)), overflows)


def test_minimax_finds_the_known_best_line():
    """On [0, 1], exp is best matched by the line of slope e - 1, to within 0.1059."""
    (constant, slope), bits = shortest(mp.exp, (0, 1), 3, F64.precision, weight=lambda x: 1)
    assert (constant, slope, 2**-bits) == pytest.approx((0.8941, math.e - 1, 0.1059), abs=1e-4)


def test_coefficients_are_those_that_were_specified():
    assert not polynomials.stale(), "run python -m tools.prove"
    assert polynomials.text() == DERIVED.read_text(), "run python -m tools.prove"
    assert polynomials.derive("exp") == derived()["exp"]


@pytest.mark.parametrize("target", [H100, Target("cuda", "86"), AMD], ids=str)
def test_standard_float32_functions_are_correctly_rounded_with_no_vendor_function(target):
    for function in STANDARD:
        if function.name not in ("lgamma", "j0", "j1", "y0", "y1"):
            assert not select(function.name, (F32,), target, Request(max_ulp=0.5)).program.symbols, function.name
            assert select(function.name, (F32,), target, Request(max_ulp=0.5, portable=True))
