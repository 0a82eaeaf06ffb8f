"""Triton's LLVM IR and assembly for HIP overloads and variants give the bits of the emulated program.

That checks the lowering of each recipe, and also the emulator's account of what the AMDGPU back end does. Every native
overload and every recipe runs. Of those that only widen a 16-bit float and round the result, every fifth runs.
"""

import numpy as np
import pytest
from overloads.thinning import is_compiled
from variants.judge import Judge

pytest.importorskip("triton")

from hip_backend.samples import arguments, difference

from mathlib.catalog import FUNCTIONS
from mathlib.core.floats import steps_between
from mathlib.core.formats import F32, FORMATS
from mathlib.core.targets import Target
from mathlib.dispatch import bind, implementations
from mathlib.hip.emulator import Emulation
from mathlib.triton import fusion
from tools.amdgpu import assembly, llvm_ir
from tools.amdgpu.batch import Batch, Call

LANES = 1024
AMD = Target("hip", "gfx942")


def only_widens(binding):
    return binding.signature.dtype.bits == 16 and (
        binding.kind == "promoted" or binding.implementation == "vendor-float64"
    )


def thinned(bindings):
    return [each for each in bindings if not only_widens(each)] + list(filter(only_widens, bindings))[::5]


BINDINGS = thinned(
    [
        bind(function.name, signature.args, "hip", pointer_outputs=False)
        for function in FUNCTIONS.values()
        for signature in function.signatures
        if is_compiled(function, signature)
    ]
)
VARIANTS = thinned(
    [offer.binding for name in FUNCTIONS for fmt in FORMATS for offer in implementations(name, fmt, AMD)]
)


def batches(bindings, size=16):
    groups = [bindings[start : start + size] for start in range(0, len(bindings), size)]
    return [pytest.param(group, id=f"{group[0].function.name}..{group[-1].function.name}") for group in groups]


def inputs_for(binding):
    args = arguments(binding.program, LANES)
    if binding.function.name in ("jn", "yn"):  # the order is the length of a loop
        args[0] = np.clip(args[0], -2, 12)
    return args


def outcomes(bindings, calls, fused):
    """For each binding and each of Triton's stages: a label, the inputs, the stage's results and the emulator's."""
    batch, inputs = Batch(tuple(calls)), list(map(inputs_for, bindings))
    programs = [fusion.protected(binding) if fused else binding.program for binding in bindings]
    emulated = [Emulation(program).on_host()(*args) for program, args in zip(programs, inputs, strict=True)]
    stages = batch.compile(enable_fp_fusion=fused)
    for stage, kernel in (("llir", llvm_ir.Kernel), ("amdgcn", assembly.Kernel)):
        results = batch.run(kernel(stages[stage]), inputs)
        for binding, *outcome in zip(bindings, inputs, results, emulated, strict=True):
            yield stage, binding, outcome


def describe(stage, binding, outcome):
    return f"{binding.function.name}{binding.signature} ({binding.implementation}) in {stage}: {difference(*outcome)}"


def assert_plain_calls_agree(bindings, fused):
    calls = [Call.of(binding.function.name, binding.signature) for binding in bindings]
    wrong = [describe(*each) for each in outcomes(bindings, calls, fused) if difference(*each[2])]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("bindings", batches([binding for binding in BINDINGS if binding.function.exact]))
def test_exact_functions_even_with_fusion(bindings):
    assert_plain_calls_agree(bindings, fused=True)


@pytest.mark.parametrize("bindings", batches([binding for binding in BINDINGS if not binding.function.exact]))
def test_inexact_functions_without_fusion(bindings):
    assert_plain_calls_agree(bindings, fused=False)


def is_rare_last_place(inputs, got, expected, dtype):
    steps = np.where(np.isnan(got[0]) & np.isnan(expected[0]), 0, steps_between(got[0], expected[0], dtype))
    return steps.max() == 1 and steps.mean() < 0.02


def breaks_a_bound(binding, inputs, got):
    found = implementations(binding.function.name, binding.signature.dtype, AMD)
    (guarantees,) = (each.guarantees for each in found if each.binding == binding)
    judge = Judge(binding.function.name, *inputs)
    return any(judge.failures(got[0], each.bound) for each in guarantees)


@pytest.mark.parametrize("bindings", batches(VARIANTS))
@pytest.mark.slow
def test_variants_even_with_fusion(bindings):
    """Only those that call ocml may change: rarely if they round a wider result, and else within their bounds."""
    calls = [Call.running(fusion.protected(binding)) for binding in bindings]
    wrong = []
    for stage, binding, outcome in outcomes(bindings, calls, fused=True):
        if not difference(*outcome):
            continue
        if stage != "amdgcn" or not binding.implementation.startswith("vendor"):
            is_allowed = False
        elif binding.signature.dtype == F32 and binding.implementation.startswith("vendor-float32"):
            is_allowed = not breaks_a_bound(binding, *outcome[:2])
        else:
            is_allowed = is_rare_last_place(*outcome, binding.signature.dtype)
        if not is_allowed:
            wrong.append(describe(stage, binding, outcome))
    assert not wrong, "\n".join(wrong)
