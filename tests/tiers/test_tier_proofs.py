"""What the bounds rest on: current measurements, sound derivations, and programs that no option can change."""

import math
import re

import numpy as np
import pytest
from mpmath import mp

from mathlib import reference
from mathlib.catalog import FUNCTIONS, STANDARD, Signature
from mathlib.catalog.tiered import narrow, vendor
from mathlib.catalog.tiered.coefficients import QUICK, TURN_WINDOWS
from mathlib.core.floats import round_to, same_bits, to_float64
from mathlib.core.formats import BF16, F16, F32, F64
from mathlib.core.targets import Target
from mathlib.dispatch import lower, tiers
from mathlib.dispatch.measured_bounds import MEASURED
from mathlib.hip.emulator import Emulation
from mathlib.reference.estimates import estimate
from mathlib.reference.truth import truth
from tools import derive_bounds, derive_polynomials
from tools.bindgen import tier_bounds
from tools.derive_hard_cases import every_input
from tools.intervals import enclose
from tools.minimax import shortest

H100, AMD = Target("cuda", "90"), Target("hip", "gfx942")
FORMAT_NAMED = {fmt.name: fmt for fmt in (F16, BF16, F32)}


def own_offers(target):
    return [
        offer
        for function in STANDARD
        for fmt in (F16, BF16, F32)
        for offer in tiers.implementations(function.name, fmt, target)
        if not offer.name.startswith("vendor-")
    ]


def label(offer):
    return f"{offer.binding.function.name}, {offer.binding.signature.dtype}, {offer.name}"


def test_no_recipe_has_changed_since_its_measurement():
    offers = own_offers(H100)
    stale = [label(offer) for offer in offers if str(H100) not in MEASURED.get(offer.binding.program.digest, {})]
    assert not stale, "run tools/measure_tiers.sh on an sm_90 GPU"
    assert MEASURED.keys() == {offer.binding.program.digest for offer in offers}


def test_the_table_is_what_the_reports_say():
    ((path, text),) = tier_bounds.files().items()
    assert (tier_bounds.REPORTS.parents[1] / path).read_text() == text


def test_derived_bounds_are_current():
    assert derive_bounds.OUTPUT.read_text() == derive_bounds.text(), "run python -m tools.derive_bounds"


def test_triton_has_run_today_s_choices_on_every_input():
    runs = [result for result in tier_bounds.results() if result["via"] == "triton"]
    assert {(run["dtype"], run["tier"]) for run in runs} >= {("float16", 1), ("bfloat16", 0.5), ("float32", 0.5)}
    for run in runs:
        chosen = tiers.select(run["function"], (FORMAT_NAMED[run["dtype"]],), H100, run["tier"])
        assert chosen.program.digest == run["digest"], "run tools/measure_tiers.sh on an sm_90 GPU"
        assert tier_bounds.is_proof(run) and tier_bounds.bound(run) <= run["tier"]


def test_no_measurement_exceeds_a_derived_bound():
    measured = {}
    for result in tier_bounds.results():
        measured[result["digest"]] = max(tier_bounds.bound(result), measured.get(result["digest"], 0))
    for offer in own_offers(Target("cuda")) + own_offers(AMD):
        if offer.bound is not None:
            assert measured[offer.binding.program.digest] <= offer.bound, label(offer)


PERFECT = {"coverage": "exhaustive", "inputs": 65536, "dtype": "float16", "emulated": False, "partial": False}
PERFECT |= {"max_ulp": 0.49999, "misrounded": 0, "unsettled": 0, "special_mismatches": 0, "flushed": 0}


@pytest.mark.parametrize(
    ("change", "bound"),
    [
        ({}, 0.5),
        ({"misrounded": 1, "max_ulp": 0.5}, 0.501),
        ({"unsettled": 1}, 0.501),
        ({"misrounded": 9, "max_ulp": 0.7504}, 0.751),
        ({"special_mismatches": 1}, math.inf),
        ({"flushed": 1}, math.inf),
        ({"max_ulp": "inf"}, math.inf),
    ],
)
def test_a_result_becomes_a_bound(change, bound):
    assert tier_bounds.bound(PERFECT | change) == bound


@pytest.mark.parametrize(
    "change",
    [{"coverage": "sampled"}, {"inputs": 60000}, {"partial": True}, {"emulated": True, "approximations": ["exp2"]}],
)
def test_an_incomplete_or_modelled_result_proves_nothing(change):
    assert tier_bounds.is_proof(PERFECT)
    assert not tier_bounds.is_proof(PERFECT | change)


def fusible_sums(program):
    """The sums that a product may reach. An argument counts as one, and so does a float16 one once it is widened."""
    products, units, sums = set(program.params), set(), []
    for step in program.walk():
        first = step.results[0]
        if first.dtype not in (F32, F64):
            continue
        passes_on = step.op in ("neg", "select") or (step.op == "convert" and step.operands[0].dtype == F16)
        if step.op == "const" and abs(np.array(step.detail, first.dtype.storage.numpy).view(first.dtype.numpy)) == 1:
            units.add(first)
        elif step.op == "mul" or (passes_on and products.intersection(step.operands)):
            products.add(first)
        elif step.op in ("add", "sub") or (step.op == "fma" and units.intersection(step.operands[:2])):
            sums += [step] * bool(products.intersection(step.operands))
    return sums


def test_the_check_for_fusible_sums_sees_them():
    assert fusible_sums(lower(lambda ops, x: -(x * x) + 1.0, (F32,), "hip"))
    assert fusible_sums(lower(lambda ops, x: ops.fma(x.to(F32), 1.0, 2.0), (F16,), "hip"))
    assert not fusible_sums(lower(lambda ops, x: ops.fma(x, x, 1.0) + 1.0, (F32,), "hip"))


@pytest.mark.parametrize("target", [H100, AMD], ids=str)
def test_there_is_nothing_to_fuse(target):
    assert not [label(offer) for offer in own_offers(target) if fusible_sums(offer.binding.program)]


def test_portable_recipes_are_one_program_of_ieee_operations():
    on_nvidia, on_amd = ([o for o in own_offers(target) if "hardware" not in o.name] for target in (H100, AMD))
    assert {offer.binding.program for offer in on_nvidia} == {offer.binding.program for offer in on_amd}
    assert not {"extern", "ptx", "div"} & {step.op for offer in on_amd for step in offer.binding.program.walk()}


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
def test_amd_s_compiler_merges_no_product_into_a_conversion(fmt):
    pytest.importorskip("triton")
    from tiers.runners import selections, triton_binary

    calls = selections(fmt, AMD, [FUNCTIONS[name] for name in (*narrow.FORMULAS, "sin", "cos")])
    assembly = triton_binary(calls, fmt, AMD, ftz=True, fusion=True).assembly
    assert "v_exp_f32" in assembly
    assert not re.search("v_(fma|mad)_mix(lo|hi)", assembly)


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
@pytest.mark.parametrize("name", narrow.FORMULAS)
def test_intervals_enclose_the_emulator_s_results(name, fmt):
    (program,) = (offer.binding.program for offer in tiers.implementations(name, fmt, AMD) if offer.name == "hardware")
    first, second = map(to_float64, enclose(program, every_input(fmt)))
    got = to_float64(Emulation(program).on_host(1)(every_input(fmt))[0])
    assert np.all(same_bits(got, first) | (np.minimum(first, second) <= got) & (got <= np.maximum(first, second)))


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
@pytest.mark.parametrize("name", sorted(vendor.UNARY))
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
        margin = abs(exact) * vendor.ALLOWED_ERROR[F64] + uncertainty
        doubtful = to_float64(inputs)[finite][(straddle(exact, margin) | ~np.isfinite(margin))[finite]]
        values = np.array([float(truth(name, signature, (x,)).value or 0) for x in doubtful.tolist()])
        values = values[np.isfinite(values)]
        assert straddle(values, abs(values) * vendor.ALLOWED_ERROR[F64]).any() == ((name, fmt) in vendor.TIES)
        # Nor can float32's allowed error decide whether a result overflows.
        if "vendor-float32" in vendor.vendor_recipes(name, fmt, "cuda"):
            overflows = np.isinf(to_float64(getattr(reference, name)(inputs)))[finite]
            for side in (-1, 1):
                moved = round_to(exact[finite] * (1 + side * vendor.ALLOWED_ERROR[F32]), fmt)
                assert np.array_equal(np.isinf(to_float64(moved)), overflows)


def test_minimax_finds_the_known_best_line():
    """On [0, 1], exp is best matched by the line of slope e - 1, to within 0.1059."""
    (constant, slope), bits = shortest(mp.exp, (0, 1), 3, F64.precision, weight=lambda x: 1)
    assert (constant, slope, 2**-bits) == pytest.approx((0.8941, math.e - 1, 0.1059), abs=1e-4)


def test_committed_constants_are_those_derived():
    """A sample: all of them take a minute, with `python -m tools.derive_polynomials --check`."""
    row = next(derive_polynomials.quick_rows())
    coefficients, _ = shortest(row.curve, row.interval, row.bits, F32.precision, row.weight, row.constant)
    assert coefficients == QUICK[row.name].coefficients
    assert tuple(derive_polynomials.turn_windows()) == TURN_WINDOWS
