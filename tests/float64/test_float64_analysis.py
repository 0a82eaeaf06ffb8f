"""The error analysis passes on the code that kernels get, and fails on code with a fault."""

import struct
from dataclasses import replace

import pytest

from mathlib.algorithms import variants
from mathlib.algorithms.float64 import exponential, logarithm, trigonometric
from mathlib.algorithms.float64.parts import BASIS, POW_BASIS, one_over
from mathlib.core.targets import Target
from mathlib.dispatch import BACKENDS
from mathlib.dispatch.requests.implementations import program_of
from mathlib.dispatch.simplify import simplified

gmpy2 = pytest.importorskip("gmpy2")
from mathlib.proof.float64 import ANALYSES, Subject, Unproven, analyse, subject_of  # noqa: E402
from mathlib.proof.float64.steps import EXCESS  # noqa: E402
from mathlib.proof.float64.trigonometric import closest_approach  # noqa: E402

ANALYSED = [variant for each in variants().values() for variant in each if variant.basis in (BASIS, POW_BASIS)]


def test_every_analysis_has_a_variant():
    assert {variant.function for variant in ANALYSED} == set(ANALYSES)


@pytest.mark.parametrize("name", ANALYSES)
def test_the_bound_holds_of_the_program_that_kernels_get(name):
    for variant in (each for each in ANALYSED if each.function == name):
        subject = subject_of(variant)
        assert all(simplified(subject.program) == program_of(variant, Target(backend)) for backend in BACKENDS)
        assert [bound.max_ulp for bound in variant.bounds] == [float(EXCESS + 0.5)]
        analyse(name, subject)


def with_constant(name, old, new):
    """The function's program with one constant changed wherever it stands."""
    old, new = (struct.unpack("<Q", struct.pack("<d", n))[0] if isinstance(n, float) else n for n in (old, new))

    def edited(block):
        operations = (
            replace(each, detail=new)
            if (each.op, each.detail) == ("const", old)
            else replace(each, blocks=tuple(map(edited, each.blocks)))
            for each in block.operations
        )
        return replace(block, operations=tuple(operations))

    subject = subject_of(next(each for each in ANALYSED if each.function == name))
    assert edited(subject.program) != subject.program
    return Subject(edited(subject.program), subject.labels)


CUBE = exponential.FROM_CUBE.coefficients[0]
CHUNK = trigonometric._CHUNKS[17]
FAULTS = {
    "a coefficient one ULP off": ("exp", CUBE, CUBE + 2.0**-55),
    "ln 2 a little short": ("exp", -exponential.LN2_LOW, -exponential.LN2_LOW * 0.9999),
    "overflow too early": ("exp", 710.0, 709.7),
    "subnormal results rounded twice": ("exp2", 1021.0, 1022.0 + 2.0**-40),
    "a wrong low part of 1/6": ("expm1", one_over(6)[1], -one_over(6)[1] * 3),
    "saturation too early": ("tanh", 20.0, 19.0),
    "x returned for too large an x": ("sin", 2.0**-30, 2.0**-27),
    "the last bit of a far chunk of 1 / pi": ("cos", CHUNK, CHUNK + 2.0**-48),
    "the quick reduction used too far": ("sin", trigonometric.HUGE, 2.0**40),
    "subnormal arguments scaled wrongly": ("log", 54, 53),
    "a threshold moved": ("log1p", logarithm.SQRT_HALF_WORD - (1 << 20), logarithm.SQRT_HALF_WORD - (1 << 20) + 2000),
    "no low part of 1/80": ("pow", one_over(80)[1], 0.0),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault):
    name, old, new = FAULTS[fault]
    with pytest.raises(Unproven):
        analyse(name, with_constant(name, old, new))


def test_a_sum_that_a_compiler_could_fuse_is_refused():
    variant = next(each for each in ANALYSED if each.function == "exp")
    with pytest.raises(Unproven, match="fuse"):
        analyse("exp", subject_of(replace(variant, recipe=lambda ops, x: variant.recipe(ops, x + 0.0))))


def test_the_closest_approach_to_a_multiple_of_half_pi_is_the_known_one():
    """At 6381956970095103 * 2^797, whose cosine MPFR gives."""
    cosine = gmpy2.cos(gmpy2.mpfr(6381956970095103 * 2.0**797))
    assert float(closest_approach() * gmpy2.const_pi()) == pytest.approx(abs(float(cosine)), rel=1e-12, abs=0)
