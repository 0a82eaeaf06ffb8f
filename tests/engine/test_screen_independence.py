"""A screen shares no code with what it judges, so a fault in both cannot hide."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np
import pytest
from engine import rig

from mathlib import reference
from mathlib.accuracy.oracles import screens
from mathlib.accuracy.oracles.oracle import CatalogOracle
from mathlib.accuracy.planning import venue
from mathlib.accuracy.planning.plan import plan
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.planning.selection import group_overloads
from mathlib.accuracy.running import runner
from mathlib.accuracy.running.job import STAGED
from mathlib.accuracy.running.workers import Workers
from mathlib.core.formats import BF16, F16, F32, F64
from mathlib.core.numbers import parse_ranges
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import bind

FAULT = "(x > 1.2501 && x < 1.2502 ? 1.001 : 1)"


@dataclass(frozen=True)
class KnowingOracle(CatalogOracle):
    symbols: tuple = None

    def screen(self, backend):
        return screens.source(self.function, self.signature, self.output, backend, self.symbols)


class FaultyLibrary(rig.SimulatedGpu):
    """Every float64 function that a screen takes from the library has the fault."""

    def compile(self, source, ftz=False):
        names = set(re.findall(r"mathlib::(\w+)", source))
        faulty = "".join(f"inline double {name}(double x) {{ return ::{name}(x) * {FAULT}; }}" for name in names)
        return source.replace("#include <mathlib.hpp>", f"namespace mathlib {{ {faulty} }}")


def judged(function, name, gpu, symbols, interval=None, dtype="float32"):
    (job,) = plan(Query((function,), (dtype,), name, "cpu", ranges=parse_ranges(interval))).jobs
    job = replace(
        job,
        candidate=rig.CopiedCandidate(job.candidate.signature, function),
        oracle=KnowingOracle(job.oracle.function, job.oracle.signature, symbols=symbols),
        engine=replace(job.engine, on_device=True, box=STAGED.box),
        gpu=gpu,
    )
    return runner.run([job], Workers())[0]


def with_fault_in_both(name, backend, symbols):
    def faulty(x):
        exact = np.vectorize(getattr(math, name.removeprefix("t")))(x.astype(np.float64))
        return (exact * np.where((x > 1.2501) & (x < 1.2502), 1.001, 1)).astype(np.float32)

    return judged(faulty, name, FaultyLibrary("simulated", Target(backend, "90"), "90", "g++"), symbols, (1.25, 1.26))


@pytest.mark.parametrize(
    ("name", "backend", "symbols"),
    [("expm1", "hip", ()), ("tgamma", "hip", ("__ocml_tgamma_f64",)), ("exp", "cuda", None)],
    ids=["the twin is a recipe", "the judged program calls the twin", "the judged code is unknown"],
)
def test_a_fault_in_both_the_function_and_its_float64_twin_is_found(name, backend, symbols):
    assert with_fault_in_both(name, backend, symbols).max_ulp > 8000


def test_the_planted_fault_does_fool_a_twin():
    assert with_fault_in_both("exp", "cuda", ()).max_ulp < 1


@pytest.mark.parametrize("backend", ["cuda", "hip"])
def test_every_twin_is_one_vendor_symbol_that_the_plain_call_does_not_use(backend):
    twins = 0
    for overload in group_overloads("all", (F32,)):
        function, signature = overload.function, overload.signature
        symbols = bind(function.name, signature.args, backend).program.symbols
        assert "mathlib::" not in (screens.source(function, signature, overload.output, backend) or "")
        for name in re.findall(
            r"mathlib::(\w+)", screens.source(function, signature, overload.output, backend, symbols) or ""
        ):
            twin, twins = bind(name, (F64,) * len(signature.args), backend), twins + 1
            assert twin.kind == "native" and not set(twin.program.symbols) & set(symbols), overload.label
    assert twins > 30


def test_a_plain_call_from_the_header_gets_the_quicker_screen(monkeypatch):
    monkeypatch.setattr(venue, "find_gpu", lambda: rig.SIMULATED)
    jobs = plan(Query(target="cuda")).jobs
    assert len(jobs) > 40
    assert [job.setup.function for job in jobs if "double_double" in job.oracle.screen("cuda")] == []
    (requested,) = plan(Query(("exp",), target="cuda", request=Request(max_ulp=0.5))).jobs
    assert "double_double" in requested.oracle.screen("cuda")


@pytest.mark.parametrize("name", ["floor", "ceil", "trunc", "round", "rint", "logb"])
def test_the_screens_of_whole_numbers(name):
    fmt = BF16 if len(name) % 2 else F16
    m = judged(getattr(reference, name), name, rig.SIMULATED, None, dtype=fmt.name)
    assert (m.inputs, m.misrounded, m.special_mismatches, m.unsettled) == (1 << 16, 0, 0, 0)


@pytest.mark.parametrize(("name", "zero"), [("j0", 5.5200781), ("y1", 1958.7830)])
def test_the_stand_in_for_a_bessel_twin_beside_a_zero(name, zero):
    m = judged(getattr(reference, name), name, rig.SIMULATED, (), (zero * (1 - 1e-3), zero * (1 + 1e-3)))
    assert (m.misrounded, m.special_mismatches, m.unsettled, m.screen_disagrees) == (0, 0, 0, False)
