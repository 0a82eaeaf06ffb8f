"""The vendors are held to what they promise, as they measure it."""

import numpy as np
import pytest
from overloads.bounds import OCML_EXCESS

from mathlib.accuracy.judging.cases import CaseMaker
from mathlib.accuracy.oracles.oracle import CatalogOracle
from mathlib.catalog import Signature, lookup
from mathlib.core.formats import F16, F32, F64
from mathlib.cuda.claims import claims as cuda_claims
from mathlib.hip.claims import claims
from mathlib.report.shipped import shipped_reports

UNARY = Signature((F32,), (F32,))


def absolute_claim(name):
    return next(claim for claim in cuda_claims(name, UNARY) if claim.measure == "abs")


def test_an_absolute_bound_may_be_met_from_the_correctly_rounded_result():
    """At this input an H100 is two steps, which is 2^-24, above the correctly rounded logarithm."""
    x, claim = np.float32(float.fromhex("0x1.0eddfep-1")), absolute_claim("fast_log10f")
    maker, nearest = CaseMaker(CatalogOracle(lookup("fast_log10f"), UNARY)), np.float32(np.log10(np.float64(x)))
    two, three = (
        max(
            (maker.make([x], nearest + np.float32(side * steps * 2.0**-25))[0] for side in (1, -1)), key=lambda c: c.abs
        )
        for steps in (2, 3)
    )
    assert two.abs == pytest.approx(6.49e-8, rel=2e-3) and claim.bound == 2.0**-24
    assert (claim.is_exceeded_by(two), claim.is_exceeded_by(three)) == (False, True)


def test_sources_give_their_caveats():
    cosine = absolute_claim("fast_cosf")
    assert cosine.bound == 2**-21.19 and "13.0" in cosine.source and "not guaranteed" in cosine.source
    swapped = ["swapped" in claims("y0", Signature((fmt,), (fmt,)))[0].source for fmt in (F16, F32, F64)]
    assert swapped == [True, True, False]


def test_each_excess_of_ocml_is_tight():
    measured = {
        (result.function, result.dtype): case.ulp
        for report in shipped_reports().values()
        for result in report.results
        for case in result.violations.values()
        if result.emulated and result.coverage == "exhaustive"
    }
    stated = {(name, fmt.name): ulp for (name, fmt), ulp in OCML_EXCESS.items()}
    assert stated.keys() - measured.keys() <= {("atan2", "float16")}
    for key, ulp in measured.items():
        assert ulp <= stated[key] < ulp + 0.01, key


@pytest.mark.gpu
def test_fast_log10f_is_at_most_2_to_the_minus_24_from_the_correctly_rounded_result():
    import cupy

    x = cupy.arange(*np.array([0.5, 2], np.float32).view(np.int32).tolist(), dtype=np.int32).view(np.float32)
    got = cupy.ElementwiseKernel("float32 x", "float32 y", "y = __log10f(x)")(x)
    assert float(abs(got - cupy.log10(x.astype(np.float64)).astype(np.float32)).max()) == 2.0**-24
