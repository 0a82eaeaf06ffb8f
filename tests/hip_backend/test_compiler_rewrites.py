"""LLVM rewrites a program after it is proven. These tests step through the gfx942 assembly that comes out.

With `--every-offer`, they step every implementation that a request may select, on more inputs.
"""

import re
import runpy

import numpy as np
import pytest
from toolchains import gfx942
from variants.judge import Judge, every_input

pytest.importorskip("triton")

import triton
import triton.language as tl
from hip_backend.samples import calling, sample
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import mathlib
from mathlib import reference
from mathlib.catalog import FAMILIES, FUNCTIONS
from mathlib.core.floats import same_bits
from mathlib.core.formats import F16, F32, F64, Format
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import bind, select
from mathlib.dispatch.requests import selection
from mathlib.hip.emulator import Emulation
from mathlib.ir import trace
from mathlib.ir.hardware import Hardware
from mathlib.language.fitted import Routine
from mathlib.triton import fusion
from mathlib.triton.record.fitted import FITTED
from tools.amdgpu import assembly
from tools.amdgpu.batch import Batch, Call

AMD = Target("hip", "gfx942")
MERGED = re.compile(r"v_fma_mix(?:lo|hi)_f16")


def pytest_generate_tests(metafunc):
    if "offers" in metafunc.fixturenames:
        names = FUNCTIONS if metafunc.config.getoption("--every-offer") else ("sqrt", "rsqrt", "floor")
        offers = [
            offer
            for function in map(FUNCTIONS.get, names)
            for signature in function.signatures
            for offer in selection.offers(function, signature, AMD)
            if offer.guarantees
        ]
        groups = [offers[start : start + 16] for start in range(0, len(offers), 16)]
        metafunc.parametrize("offers", groups, ids=lambda group: group[0].binding.function.name)


def stepped(programs, inputs, **options):
    batch = Batch(tuple(map(Call.running, programs)))
    return batch.run(assembly.Kernel(batch.compile(**options)["amdgcn"]), inputs)


def rich_in_subnormals(dtype, count, rng):
    if isinstance(dtype, Format) and count == 1 << dtype.bits:
        return rng.permutation(every_input(dtype))
    values = sample(dtype, count, rng)
    if isinstance(dtype, Format):
        values.view(dtype.storage.numpy)[::4] &= dtype.sign_mask | (1 << dtype.precision) - 1
    return rng.permutation(values)


@pytest.mark.parametrize("flush", [False, True], ids=["keeping", "flushing"])
def test_offers_keep_their_bounds(offers, flush, request):
    """test_variant_values.py judges the emulator, so only results that differ from it are judged here."""
    rng, count = np.random.default_rng(0), 1 << 16 if request.config.getoption("--every-offer") else 1024
    programs = [fusion.protected(offer.binding) for offer in offers]
    inputs = [[rich_in_subnormals(var.dtype, count, rng) for var in program.params] for program in programs]
    results = stepped(programs, inputs, enable_fp_fusion=True, allow_flush_denorm=flush)
    wrong = []
    for offer, program, args, got in zip(offers, programs, inputs, results, strict=True):
        differs = ~np.all(list(map(same_bits, got, Emulation(program, ftz=flush).on_host()(*args))), axis=0)
        if not differs.any():
            continue
        name, dtype, args = offer.binding.function.name, offer.binding.signature.dtype, [arg[differs] for arg in args]
        if offer.portable or dtype == F64:
            failures = list(zip(*args, strict=True))[:3]
        else:
            judge = Judge(name, *args)
            failures = [case for each in offer.guarantees for case in judge.failures(got[0][differs], each.bound)]
        wrong += [f"{name} {dtype} {offer.name}: {failures}"] * bool(failures)
    assert not wrong, "\n".join(wrong)


def test_the_stepper_flushes_only_if_the_kernel_does():
    program, x = trace(lambda ops, x: (x * 0.5, x.eq(0), -x), [F32]), np.float32([2**-126, -(2**-140)])
    (kept,), (flushed,) = (stepped([program], [[x]], allow_flush_denorm=flush) for flush in (False, True))
    assert [each.tolist() for each in kept] == [[2**-127, -(2**-141)], [False, False], [-(2**-126), 2**-140]]
    assert [each.tolist() for each in flushed] == [[0, 0], [False, True], [-(2**-126), 2**-140]]


NEGATIVE_SUBNORMAL_AND_OTHERS = np.float32([-1e-38, 1e-38, -0.0, 4])


def test_the_root_of_a_negative_subnormal_is_nan_in_a_triton_kernel_that_flushes():
    x, program = NEGATIVE_SUBNORMAL_AND_OTHERS, select("sqrt", (F32,), AMD, Request(max_ulp=0.5)).program
    ((got,),) = stepped([program], [[x]], allow_flush_denorm=True)
    assert same_bits(got, reference.sqrt(x)).all()


def test_the_root_of_a_negative_subnormal_is_nan_in_a_hip_kernel_that_flushes():
    source = """#include <mathlib.hpp>
    __global__ void root(float* p) { p += threadIdx.x; *p = mathlib::sqrt(*p, mathlib::correctly_rounded); }"""
    x, records = NEGATIVE_SUBNORMAL_AND_OTHERS, np.zeros((4, 1), np.uint64)
    records.view(np.float32)[:, 0] = x
    assembly.Kernel(gfx942.assembly(source, [mathlib.include_dir()], ["-fgpu-flush-denormals-to-zero"]))(records)
    assert same_bits(records.view(np.float32)[:, 0], reference.sqrt(x)).all()


ACTIVATIONS = {function.name: len(function.params) for function in FAMILIES["activations"]}


def test_no_float16_activation_merges_a_product_into_its_rounding_in_triton():
    calls = [Call.of(name, bind(name, (F16,) * count, "hip").signature) for name, count in ACTIVATIONS.items()]
    listing = Batch(tuple(calls)).compile(enable_fp_fusion=True)["amdgcn"]
    assert listing.count("v_cvt_f16_f32") >= len(ACTIVATIONS) > 10
    assert not MERGED.findall(listing)


def test_no_float16_activation_merges_a_product_into_its_rounding_in_hip():
    calls = "".join(
        f"*p = mathlib::{name}({', '.join(f'p[{k}]' for k in range(count))}); p += 64;"
        for name, count in ACTIVATIONS.items()
    )
    source = f"#include <mathlib.hpp>\n__global__ void all(mathlib::f16* p) {{ p += threadIdx.x; {calls} }}"
    listing = gfx942.assembly(source, [mathlib.include_dir()])
    assert listing.count("v_cvt_f16_f32") >= len(ACTIVATIONS)
    assert not MERGED.findall(listing)


def test_a_program_rounds_a_product_and_then_its_conversion():
    program, x = trace(lambda ops, x: (x.to(F32) * 1.1).to(F16), [F16]), every_input(F16)
    with np.errstate(all="ignore"):
        twice = (x.astype(np.float32) * np.float32(1.1)).astype(np.float16)
    assert same_bits(stepped([program], [[x]])[0][0], twice).all()
    assert same_bits(Emulation(program).on_host()(x)[0], twice).all()


def test_ocmls_float16_acosh_is_correctly_rounded_only_if_the_merged_product_rounds_once():
    """A real gfx1030 gives no misrounded result."""
    program, x = calling("__ocml_acosh_f16", [F16], F16), every_input(F16)
    emulation = Emulation(program)
    assert "v_fma_mixlo_f16" in emulation.approximations
    assert same_bits(emulation.on_host()(x)[0], reference.acosh(x)).all()
    assert same_bits(stepped([program], [[x]], enable_fp_fusion=False)[0][0], reference.acosh(x)).all()


@triton.jit
def in_place(records, function: tl.constexpr):
    cell = records + tl.arange(0, 64).to(tl.int64) * (1 << 32)
    tl.store(cell, function(tl.load(cell)))


def test_a_fitted_triton_function_tells_a_subnormal_from_zero_in_a_kernel_that_flushes(tmp_path):
    program = trace(lambda ops, x: ops.select((x.bits & 0x7FFFFFFF).eq(0), 1.0, x + 2.0), [F32])
    path = tmp_path / "zero_test.py"
    path.write_text("\n".join(FITTED.lines("zero_test", F32, [Routine(None, Hardware(), program, ())])) + "\n")
    function = runpy.run_path(str(path))["zero_test"]
    source = ASTSource(in_place, {"records": "*fp32", "function": "constexpr"}, {"function": function})
    options = {"num_warps": 1, "allow_flush_denorm": True}
    listing = triton.compile(source, target=GPUTarget("hip", "gfx942", 64), options=options).asm["amdgcn"]
    records = np.uint64([[0], [1], [0x80000000], [0x80000001]])
    assembly.Kernel(listing)(records)
    assert records.view(np.float32)[:, 0].tolist() == [1, 2, 1, 2]
