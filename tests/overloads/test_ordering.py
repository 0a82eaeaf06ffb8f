"""maximum, minimum, clamp and sign keep a NaN, and are one instruction where the target has one."""

import itertools
import math
import re

import numpy as np
import pytest
from cpp_header import sources
from numba import cuda
from numba.cuda import types
from overloads import cases
from triton_kernels import kernels

import mathlib.numba as ml
from mathlib import include_dir, reference
from mathlib.catalog import FUNCTIONS
from mathlib.core.floats import round_to, same_bits, to_float64
from mathlib.core.formats import BF16, F16, F32, FORMATS
from mathlib.core.targets import parse_target
from mathlib.cuda import nvrtc
from mathlib.dispatch import bind
from mathlib.formula import parse
from mathlib.hip.emulator import Emulation
from mathlib.triton.internals import compile_binary
from tools.amdgpu import assembly
from tools.amdgpu.batch import Batch, Call

NAMES = ("maximum", "minimum", "clamp", "sign")


def overload(name, fmt):
    return FUNCTIONS[name], next(each for each in FUNCTIONS[name].signatures if each.dtype == fmt)


def corners(name, fmt):
    """Every combination of some special values, with both signs."""
    values = [0.0, fmt.min_subnormal, 2 * fmt.min_subnormal, 1.5, math.inf, math.nan]
    rows = itertools.product([*values, *(-each for each in values)], repeat=len(FUNCTIONS[name].params))
    return [round_to(column, fmt) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize("name", NAMES)
def test_the_reference_is_numpys_with_ordered_zeros(name):
    args = corners(name, F32)
    np.testing.assert_array_equal(getattr(reference, name)(*args), getattr(np, name.replace("clamp", "clip"))(*args))
    zeros = [reference.maximum(-0.0, 0.0), reference.minimum(0.0, -0.0), reference.sign(-0.0)]
    assert np.signbit(zeros).tolist() == [False, True, False]
    assert reference.maximum(np.int64(2**62 + 1), np.int64(2**62)) == 2**62 + 1


@pytest.mark.parametrize(("arch", "ftz"), [("gfx942", False), ("gfx942", True), ("gfx950", False), ("gfx950", True)])
@pytest.mark.parametrize("name", NAMES)
def test_on_emulated_amd(name, arch, ftz):
    for fmt in FORMATS if arch == "gfx942" else (F16, F32):
        args = corners(name, fmt)
        program = bind(name, (fmt,) * len(args), "hip", arch=arch).program
        (got,) = Emulation(program, arch=arch, ftz=ftz).on_host()(*args)
        assert same_bits(got, getattr(reference, name)(*args)).all()


def test_subnormals_count_in_the_assembly_of_a_kernel_that_flushes():
    calls = list(itertools.product(NAMES, (F32, BF16)))
    inputs = [[np.resize(each, 12**3) for each in corners(*call)] for call in calls]
    batch = Batch(tuple(Call.of(name, overload(name, fmt)[1]) for name, fmt in calls))
    results = batch.run(assembly.Kernel(batch.compile(allow_flush_denorm=True)["amdgcn"]), inputs)
    for (name, _), args, (got,) in zip(calls, inputs, results, strict=True):
        assert same_bits(got, getattr(reference, name)(*args)).all(), name


@pytest.mark.parametrize("name", NAMES)
def test_formulas_mean_the_same(name):
    args = [to_float64(each) for each in corners(name, F32)]
    formula = parse(f"ml.{name}({', '.join('xyz'[: len(args)])})")
    for row in list(zip(*args, strict=True))[::7]:
        np.testing.assert_array_equal(float(formula.value(row)), getattr(reference, name)(*row))


@pytest.mark.parametrize(
    ("target", "kind", "wanted"),
    [
        ("sm_90", "fp32", r"max\.NaN\.f32"),
        ("sm_80", "bf16", r"max\.NaN\.bf16"),
        ("sm_80", "fp16", r"max\.NaN\.f16"),
        ("gfx950", "fp32", "v_maximum3_f32"),
        ("gfx1201", "fp16", "v_maximum3?_f16"),
    ],
)
def test_triton_reduces_with_the_instruction(target, kind, wanted):
    source = "@triton.jit\ndef larger(a, b):\n    return ml.maximum(a, b)\n"
    source += "@triton.jit\ndef k(x):\n    tl.store(x, tl.reduce(tl.load(x + tl.arange(0, 64)), 0, larger))"
    binary = compile_binary(kernels.define(source)["k"], {"x": f"*{kind}"}, {}, [], parse_target(target), {})
    assert re.search(wanted, binary.assembly)


@pytest.mark.parametrize("sm", [75, 80])
def test_cpp_and_numba_use_the_instruction_only_where_it_exists(sm):
    source = sources.kernels([sources.Call(*overload("clamp", fmt)) for fmt in FORMATS])
    in_cpp = nvrtc.build(source, str(sm), [f"-I{include_dir()}"], "ptx").decode()
    in_numba, _ = cuda.compile_ptx(lambda x: ml.clamp(x, -1, 1), (types.float32,), device=True, cc=divmod(sm, 10))
    assert (in_cpp.count(".NaN."), in_numba.count(".NaN.")) == ((6, 2) if sm >= 80 else (0, 0))


@pytest.mark.gpu
def test_every_corner_in_a_triton_kernel():
    overloads = [overload(name, fmt) for name in NAMES for fmt in FORMATS]
    inputs = [[np.resize(each, 12**3) for each in corners(f.name, s.dtype)] for f, s in overloads]
    results = kernels.Batch([kernels.call_of(*each) for each in overloads]).on_gpu(inputs)
    for each, args, got in zip(overloads, inputs, results, strict=True):
        assert not cases.problems(*each, "cuda", args, got)
