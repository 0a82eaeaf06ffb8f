"""The device's screens against the host's references, which were written separately."""

import uuid
from dataclasses import replace

import numpy as np
import pytest
from engine.rig import judged
from released.interface import released_functions

from mathlib import measure, reference
from mathlib.accuracy.oracles import double_double, screens
from mathlib.accuracy.oracles.oracle import CatalogOracle
from mathlib.accuracy.planning.plan import plan
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.planning.selection import group_overloads, named_overloads
from mathlib.accuracy.running import runner
from mathlib.accuracy.running.workers import Workers
from mathlib.catalog import STANDARD
from mathlib.core.floats import from_ordinals, to_ordinals
from mathlib.core.formats import BF16, F16, F32, F64, Format, parse_dtype

OWN_SCREENS = {
    "float16": "add_rd mul_ru fma_rn rcp_rz fmin fdim copysign hypot saturatef frexp.mantissa lgamma j0 y1",
    "bfloat16": "sub_rz div_rd fma_ru sqrt_ru fmax atan2 ldexp nextafter modf.fraction j1 y0",
}
"""Each kernel takes a compilation, so a screen is tried in one type, and each kind of screen in both."""


def assert_clean(judge, label, dtype, **options):
    function = getattr(reference, label.partition(".")[0])
    m = judged(judge, function, label, dtype, **options)
    assert (m.misrounded, m.special_mismatches, m.screen_disagrees) == (0, 0, False), m.tally
    assert m.unsettled <= (m.inputs // 100 if dtype == "float64" else 0)


@pytest.mark.parametrize(
    ("label", "dtype"), [(label, dtype) for dtype, labels in OWN_SCREENS.items() for label in labels.split()]
)
def test_our_own_screens(label, dtype):
    assert_clean("simulated", label, dtype, samples=1 << 16)


@pytest.mark.parametrize(
    ("label", "dtype"),
    [("double2float_rd", "float64"), ("uint2float_ru", "uint32"), ("jn", "float32"), ("exp", "float64")],
)
def test_screens_of_other_types(label, dtype):
    assert_clean("simulated", label, dtype, samples=600)


@pytest.mark.parametrize(
    ("name", "zero"), [("j0", 5.5200781), ("j1", 29.046829), ("y0", 0.89357697), ("y1", 1958.7830)]
)
def test_bessel_screens_beside_a_zero(name, zero):
    assert_clean("simulated", name, "float32", range=(zero * (1 - 1e-3), zero * (1 + 1e-3)))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_both_judges_count_alike(dtype):
    def sloppy(x):
        fmt = parse_dtype(x.dtype)
        y, noise = reference.exp(x), to_ordinals(x, fmt) % 97
        return from_ordinals(to_ordinals(y, fmt) + np.where(noise < 40, noise - 20, 0), fmt)

    host, device = (judged(j, sloppy, "exp", dtype, samples=1500).tally for j in ("host", "simulated"))
    assert host.misrounded > 100
    for field in ("histogram", "special_mismatches", "worst_cases", "max_steps"):
        assert repr(getattr(host, field)) == repr(getattr(device, field))
    assert host.worst_rel.rel == pytest.approx(device.worst_rel.rel)
    assert host.worst_abs.abs == pytest.approx(device.worst_abs.abs)


def released_overloads(*dtypes):
    """A new function may be judged on the host at first. It needs its screen by the next release."""
    names = released_functions()
    return [overload for overload in group_overloads("all", dtypes) if overload.function.name in names]


def test_every_float_function_of_one_or_two_narrow_floats_can_be_swept_on_the_device():
    for overload in released_overloads(F16, BF16, F32):
        signature = overload.signature
        if isinstance(signature.results[overload.output], Format):
            assert screens.source(overload.function, signature, overload.output, "cuda"), overload.label


def test_every_inexact_float64_function_has_a_reference_on_the_device():
    for overload in [*released_overloads(F64), *named_overloads("fmod", (F64,))]:
        if not overload.function.exact or overload.label == "fmod":
            assert screens.source(overload.function, overload.signature, overload.output, "cuda"), overload.label


class DoubleDoubleOracle(CatalogOracle):
    def screen(self, backend):
        return screens.adapted(double_double.source(self.function.name, self.signature), self.result)


@pytest.mark.gpu
@pytest.mark.parametrize("name", [function.name for function in STANDARD])
def test_two_independent_screens_agree_on_all_of_float32(name):
    (job,) = plan(Query((name,), target="cuda")).jobs
    twin = replace(job, oracle=DoubleDoubleOracle(job.oracle.function, job.oracle.signature), token=uuid.uuid4())
    assert "double_double" not in job.oracle.screen("cuda")
    usual, other = runner.run([job, twin], Workers())
    assert usual.is_proof
    assert (usual.max_ulp, usual.max_steps, usual.special_mismatches) == (other.max_ulp, other.max_steps, 0)
    assert 0 <= usual.misrounded - other.misrounded <= other.unsettled


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["exp", "erfinv", "j1", "lgamma"])
def test_the_fused_kernel_counts_as_the_host_does(name):
    (job,) = plan(Query((name,), target="cuda")).jobs
    run = job.candidate.on_host(job.gpu)
    interval = (-2.9, -2.3) if name == "lgamma" else (0.875, 1.0)
    fused = measure(name, target="cuda", range=interval)
    host = measure(lambda x: run(x)[0], name, target="cpu", range=interval)
    assert fused.is_proof and host.is_proof
    assert (fused.tally.histogram, fused.worst) == (host.tally.histogram, host.worst)
