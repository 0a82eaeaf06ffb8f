"""A request that the vendor's float32 code meets stays in float32, on bounds that documents and runs support."""

import pytest

from mathlib.algorithms.vendor.vendor_float32 import DOCUMENTED
from mathlib.catalog import FUNCTIONS, STANDARD, Signature
from mathlib.core.formats import F32, F64
from mathlib.core.request import Request
from mathlib.core.targets import Target, parse_target
from mathlib.dispatch import claims, implementations, select
from mathlib.report.shipped import shipped_reports

NOT_BESSEL = [f.name for f in STANDARD if f.name not in ("lgamma", "j0", "j1", "y0", "y1") and "bessel" not in f.name]


def uses_float64(program):
    return any(var.dtype == F64 for operation in program.walk() for var in operation.results)


@pytest.fixture(scope="module")
def plain_calls():
    results = [each for report in shipped_reports().values() for each in report.results]
    return [each for each in results if each.dtype == "float32" and not each.setup.implementation]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_bound_is_no_tighter_than_what_is_documented_or_measured(name, plain_calls):
    signature = Signature((F32,) * len(FUNCTIONS[name].params), (F32,))
    stated = dict(zip(("cuda", "hip"), DOCUMENTED[name], strict=True))
    for backend, ulps in stated.items():
        (claim,) = claims(name, signature, backend)
        assert ulps >= claim.bound + 0.5 * (claim.measure == "steps")
    measured = [each for each in plain_calls if each.function == name]
    assert measured
    assert all(each.max_ulp <= stated[parse_target(each.target).backend] for each in measured)


@pytest.mark.parametrize("target", [Target("cuda", "90"), Target("cuda", "86")], ids=str)
@pytest.mark.parametrize("name", [name for name in NOT_BESSEL if name in DOCUMENTED])
def test_what_libdevice_meets_stays_in_float32(name, target):
    """A huge angle is reduced in float64, by libdevice too."""
    for request in (Request(rtol=2**-9), Request(max_ulp=DOCUMENTED[name][0], atol=2**-100), Request(max_ulp=16)):
        assert name in ("sin", "cos") or not uses_float64(select(name, [F32], target, request).program), request


def test_what_fusion_harms_is_not_offered_on_amd():
    names = [each.name for each in implementations("asinh", F32, Target("hip", "gfx942"))]
    assert names and not any(name.startswith("vendor") for name in names)


@pytest.mark.parametrize("name", [name for name in NOT_BESSEL if name != "tgamma"])
def test_a_loose_request_stays_in_float32_on_amd(name):
    """ocml's tgamma needs float64 itself."""
    program = select(name, [F32], Target("hip", "gfx1100"), Request(rtol=2**-9)).program
    assert name in ("sin", "cos") or not uses_float64(program)
