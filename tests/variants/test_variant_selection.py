import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from variants.offers import ulp_bound

from mathlib.algorithms import variants
from mathlib.catalog import STANDARD
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import BF16, F16, F32, F64, I32
from mathlib.core.targets import Target, parse_target
from mathlib.dispatch import architectures, implementations, select

TARGETS = [parse_target(each) for each in ("cuda", "cuda:70", "cuda:80", "cuda:90", "cuda:120", "gfx942", "gfx1100")]
H100 = Target("cuda", "90")
NARROW = ("exp", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos", "tanh", "erf", "erfinv", "asinh")
SINGLE = (*NARROW[:10], "rsqrt", "cbrt")


def instructions(binding):
    return " ".join(str(step.detail) for step in binding.program.walk() if step.op in ("ptx", "extern"))


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_the_cheapest_that_meets_the_request_is_chosen(target):
    for name, fmt in [(name, fmt) for fmt in (F16, BF16) for name in NARROW] + [(name, F32) for name in SINGLE]:
        offers = [offer for offer in implementations(name, fmt, target) if ulp_bound(offer) is not None]
        for request in (0.5, 0.6, 1, 4):
            chosen = select(name, (fmt,), target, request)
            (offer,) = (offer for offer in offers if offer.binding == chosen)
            assert ulp_bound(offer) <= request
            assert offer.cost == min(other.cost for other in offers if ulp_bound(other) <= request)


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_correctly_rounded_float32_calls_no_vendor_function(target):
    assert not any(instructions(select(name, (F32,), target, 0.5)) for name in SINGLE)


@pytest.mark.parametrize("target", [H100, Target("hip", "gfx942")], ids=str)
def test_every_standard_function_is_on_offer(target):
    for function in STANDARD:
        for fmt in (F16, BF16, F32):
            bounds = [ulp_bound(offer) for offer in implementations(function.name, fmt, target) if ulp_bound(offer)]
            is_only_faithful = function.name in ("lgamma", "j0", "j1", "y0", "y1") and fmt == F32
            assert min(bounds) < (1 if is_only_faithful else 0.501)


def test_a_measurement_of_an_instruction_counts_only_where_it_was_made():
    assert "tanh.approx" in instructions(select("tanh", (F16,), H100, 1))
    assert "tanh.approx" not in instructions(select("tanh", (F16,), Target("cuda", "100"), 1))
    assert not instructions(select("exp", (F16,), Target("cuda", "100"), 0.5))


def test_a_documented_error_counts_wherever_the_instruction_exists():
    assert "tanh.approx" in instructions(select("tanh", (BF16,), Target("cuda", "80"), 1))
    assert "tanh.approx" not in instructions(select("tanh", (BF16,), Target("cuda", "70"), 1))


def test_unlisted_architectures_get_the_general_choice():
    assert {"70", "90"} <= set(architectures("cuda")) and "86" not in architectures("cuda")
    for name in NARROW:
        listed, general = (implementations(name, F16, t) for t in (Target("cuda", "86"), Target("cuda")))
        assert [(offer.binding, ulp_bound(offer)) for offer in listed] == [
            (offer.binding, ulp_bound(offer)) for offer in general
        ]


def test_a_recipe_that_has_changed_is_not_selected(monkeypatch):
    (variant,) = (each for each in variants()["erf", F32] if each.name == "ieee64-rounded")
    changed = replace(variant, recipe=lambda ops, x: variant.recipe(ops, -x))
    monkeypatch.setitem(variants(), ("erf", F32), [changed])
    (offer,) = implementations.__wrapped__("erf", F32, H100)
    assert not offer.guarantees


@pytest.mark.parametrize(
    ("name", "types", "request_", "message"),
    [
        ("rhypot", (F32, F32), 0.5, r"rhypot\(float32, float32\) meets max_ulp=0.5 on cuda:90: the best .* is 0\.5000"),
        ("exp", (F16,), 0.4, "best bound on offer is 0.5 ULP, which is correct rounding"),
        ("exp", (F16,), 0, "best bound on offer is 0.5 ULP"),
        ("exp", (F16,), -1, "best bound on offer is 0.5 ULP"),
        ("erf", (F64,), 4, "no bound is proven .* without max_ulp"),
        ("j0", (F64,), 100, "no bound is proven"),
        ("pow", (F32, I32), 0.5, r"pow\(float32, int32\).*0\.5000\d* ULP"),
        ("sincos", (F32,), 0.4, r"sin\(float32\).*best bound on offer is 0.5 ULP"),
    ],
)
def test_a_refusal_names_the_best_on_offer(name, types, request_, message):
    with pytest.raises(UnsupportedError, match=message):
        select(name, types, H100, request_)


@pytest.mark.parametrize("request_", ["1", True, math.nan, 1j, [1]])
def test_a_request_must_be_a_number(request_):
    with pytest.raises(UsageError, match="max_ulp must be a constant number"):
        select("exp", (F16,), H100, request_)


@pytest.mark.parametrize("request_", [np.float32(1), np.int64(1), Fraction(3, 2), 10**400])
def test_any_real_number_is_a_request(request_):
    assert select("exp", (F16,), H100, request_) == select("exp", (F16,), H100, 1)


def test_an_unknown_back_end_is_named():
    with pytest.raises(UnsupportedError, match=r"exp.*'cpu'"):
        select("exp", (F16,), Target("cpu"), 1)


@pytest.mark.parametrize("target", [Target("cuda", "90"), Target("cuda", "89"), Target("hip", "gfx942")], ids=str)
def test_a_name_tells_an_implementation_apart_and_says_whether_it_is_portable(target):
    for name, fmt in variants():
        offers = implementations(name, fmt, target)
        assert len({(each.name, each.binding.signature) for each in offers}) == len(offers), (name, fmt)
        assert all(each.portable for each in offers if each.name.startswith("ieee") and each.guarantees), (name, fmt)
