"""The conversions in Triton, Numba and C++ with no GPU: what compiles where, the interpreters, and bad calls."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from codes import groups
from codes.groups import BLOCK, DECODINGS, GROUPS, Group, assert_same, encodings, expected, inputs
from codes.interpreting import interpret
from numba import cuda
from numba.core.errors import TypingError
from numba.cuda import types
from toolchains import gfx942
from triton_kernels.kernels import compiled, define, root_cause

import mathlib.numba as ml
from mathlib import include_dir
from mathlib.core.codes import Decoding, Encoding, every_conversion
from mathlib.core.errors import MathlibError, UsageError
from mathlib.core.formats import BF16, E2M1, E4M3, E4M3_UZ, E5M2, E8M0, F16, F32, F64, I32, INT8, TF32, U32, U64
from mathlib.core.targets import parse_target
from mathlib.cuda import nvrtc
from mathlib.numba.extension import numba_type
from mathlib.triton.internals import compile_binary

FLOAT8 = {"e4m3x2.f32", "e5m2x2.f32", "f16x2.e4m3x2", "f16x2.e5m2x2"}
BLACKWELL = FLOAT8 | {pair for name in ("e2m3", "e3m2", "e2m1") for pair in (f"{name}x2.f32", f"f16x2.{name}x2")}
AMD = {"v_cvt_pk_fp8_f32", "v_cvt_pk_bf8_f32", "v_cvt_f32_fp8", "v_cvt_f32_bf8"}
NVIDIA_TARGETS = {"sm_80": set(), "sm_89": FLOAT8, "sm_90": FLOAT8, "sm_100a": BLACKWELL, "sm_120a": BLACKWELL}
INSTRUCTIONS = NVIDIA_TARGETS | {"gfx90a": set(), "gfx942": AMD, "gfx950": AMD}

FROM_FLOAT32 = Group("", tuple(each for each in every_conversion() if not isinstance(each, Decoding)), F32, U32)
FROM_OTHERS = [encodings(E4M3, BF16), encodings(E4M3_UZ, F16), encodings(E2M1, F64)]
FROM_OTHERS += [encodings(INT8, F32), encodings(TF32, I32), encodings(BF16, U64)]


def instructions(assembly):
    return set(re.findall(r"e\dm\dx2\.f32|f16x2\.e\dm\dx2|v_cvt_(?:pk_[fb][pf]8_f32|f32_[fb][pf]8)", assembly))


@pytest.mark.parametrize("target", INSTRUCTIONS)
def test_triton_compiles_with_the_instructions_that_the_target_has(target):
    """Software is the same program on every target, so one of each kind stands for the rest."""
    plain = [each for each in FROM_FLOAT32.conversions if getattr(each, "rounding", "") == "nearest" and each.saturate]
    others = [*encodings(BF16, F32).conversions, Encoding(E2M1, "stochastic"), Encoding(E8M0, "up", False)]
    found = set()
    for group in (FROM_FLOAT32._replace(conversions=(*plain, *others)), DECODINGS):
        kernel = define(groups.triton_source(group))["kernel"]
        binary = compile_binary(kernel, groups.triton_types(group), {}, [], parse_target(target), {})
        found |= instructions(binary.assembly)
    assert found == INSTRUCTIONS[target]


@pytest.mark.parametrize("target", NVIDIA_TARGETS)
def test_cpp_compiles_with_the_instructions_that_the_target_has(target):
    source, options = groups.cpp_source([FROM_FLOAT32, DECODINGS, *FROM_OTHERS]), [f"-I{include_dir()}"]
    ptx = nvrtc.build(source, target.removeprefix("sm_"), options, "ptx").decode()
    assert instructions(ptx) == INSTRUCTIONS[target]


@pytest.mark.parametrize("target", ["gfx90a", "gfx942", "gfx950"])
def test_cpp_compiles_for_amd(target):
    """clang 19 has no gfx950, so the macros choose each target's code and gfx942 compiles it."""
    every = [FROM_FLOAT32, *FROM_OTHERS] if target == "gfx942" else [encodings(E4M3, F32), encodings(E5M2, F32)]
    source = f"#undef __gfx942__\n#define __{target}__ 1\n{groups.cpp_source([DECODINGS, *every])}"
    assert instructions(gfx942.assembly(source, [include_dir()])) == INSTRUCTIONS[target]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("encode<Format::float16, Rounding::stochastic>(1.f)", "needs a second argument"),
        ("encode<Format::float16>(1.f, 1u)", "only with Rounding::stochastic"),
        ("block_scale<Format::float16>(1)", "takes float16, bfloat16, float or double"),
        ("block_scale<Format::int8>(1.f)", "a signed float of up to 16 bits"),
        ("decode<Format::float16>(1.f)", "as an integer"),
    ],
)
def test_a_bad_call_in_cpp(call, message):
    source = groups.cpp_source([]) + f"\n__global__ void kernel(float* out) {{ *out = {call}; }}"
    with pytest.raises(UsageError, match=message):
        nvrtc.build(source, "90", [f"-I{include_dir()}"], "ptx")


@pytest.mark.parametrize("group", [encodings(E4M3, F32), DECODINGS, *FROM_OTHERS], ids=str)
def test_numba_compiles(group):
    arg_types = (numba_type(group.source), types.int64)
    ptx, returned = cuda.compile_ptx(groups.numba_function(group), arg_types, device=True, cc=(9, 0))
    assert list(returned) == [numba_type(each.result) for each in group.conversions]
    assert bool(instructions(ptx)) == (group.conversions[0].format == E4M3)


FORMAT, SATURATE = "e5m2", False


def test_numba_takes_globals_and_positional_options():
    def function(x, bits):
        return ml.decode(ml.encode(x, FORMAT, "stochastic", SATURATE, bits >> 1), format=FORMAT) + ml.encode(9, "e5m2")

    assert cuda.compile_ptx(function, (types.float32, types.uint32), device=True, cc=(8, 0))[1] == types.float32


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, n: ml.encode(x, "float8"), "float8_e4m3fn"),
        (lambda x, n: ml.encode(x, "e4m3", saturate=n > 0), "saturate must be known at compile time"),
        (lambda x, n: ml.block_scale(n, "e4m3"), "not int32"),
        (lambda x, n: ml.encode(x, "e4m3", rounding="stochastic"), "needs random="),
        (lambda x, n: ml.decode(x, "e4m3"), "as uint8"),
    ],
)
def test_a_bad_call_in_numba(function, message):
    with pytest.raises(TypingError, match=message):
        cuda.compile_ptx(function, (types.float32, types.int32), device=True, cc=(9, 0))


def test_numba_simulates():
    script = (
        "import mathlib.numba as ml; print(ml.decode(ml.encode(1.0625001, 'e4m3'), 'e4m3'), ml.block_scale(6., 'e2m1'))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"})
    assert output.split() == [b"1.125", b"127"]
    with pytest.raises(UsageError, match=r"mathlib\.reference\.encode"):
        ml.encode(1.0, "e4m3")


@pytest.mark.parametrize("group", [GROUPS[0], DECODINGS, *FROM_OTHERS], ids=str)
def test_the_interpreter(group):
    x, random = (np.resize(array[::61], 4 * BLOCK) for array in inputs(group))
    out = np.zeros((len(group.conversions), x.size), group.row.numpy)
    interpret(define(groups.triton_source(group))["kernel"], x, random, out, x.size, grid=(4,))
    assert_same(group, x, out.view(group.row.storage.numpy), expected(group, x, random))


def statement(line):
    source = (
        f"@triton.jit\ndef kernel(p):\n    i = tl.arange(0, 4)\n    x = tl.load(p + i)\n    tl.store(p + i, {line})"
    )
    return define(source)["kernel"]


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("ml.decode(ml.encode(1.0625 + 2**-40, tl.float8e4nv), tl.float8e4nv)", 1.125),
        ("ml.decode(ml.encode(x, tl.float8e5).to(tl.float8e5, bitcast=True), 'e5m2')", 8),
        ("ml.decode(ml.encode(x, 'e5m2', 'stochastic', random=0), 'e5m2')", 10),
        ("ml.decode(ml.encode(9, 'e5m2', 'stochastic', random=-1 - i), 'e5m2')", 8),
        ("ml.decode(ml.encode(x, tl.bfloat16, 'stochastic', random=tl.randint(1, i)), tl.bfloat16)", 9),
        ("ml.decode(ml.encode(259 + 0 * i, tl.bfloat16), tl.bfloat16)", 260),
        ("ml.decode(ml.encode(2**62 + 2**54 + 1, tl.bfloat16), tl.bfloat16)", 2**62 + 2**55),
        ("ml.decode(ml.encode(-x, tl.int8).to(tl.int8), tl.int8) + ml.decode(ml.encode(-x, tl.uint8), tl.uint8)", -9),
        ("ml.decode(ml.block_scale(tl.max(x), 'e2m1'), 'e8m0') + ml.decode(7, 'e2m1')", 8),
    ],
)
def test_numbers_scalars_and_the_types_of_triton(line, wanted):
    x = np.full(4, 9, np.float32)
    interpret(statement(line), x)
    assert x.tolist() == [wanted] * 4
    assert compiled(statement(line), "cuda").kernel


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ml.encode(x, tl.float8e4b15)", "no format 'fp8e4b15'.*float8_e4m3fn"),
        ("ml.encode(x, 'e4m3', saturate=x > 0)", "saturate must be known at compile time"),
        ("ml.block_scale(i, 'e4m3')", "not int32"),
        ("ml.encode(x, 'e4m3', 'stochastic', random=tl.rand(1, i))", "32 random bits"),
        ("ml.decode(x.to(tl.float8e5), 'e4m3')", "not as float8_e5m2"),
    ],
)
def test_a_bad_call_in_triton(line, message):
    with pytest.raises(Exception, match=r"ml\.") as caught:
        compiled(statement(line), "cuda")
    assert isinstance(root_cause(caught.value), MathlibError) and re.search(message, str(root_cause(caught.value)))


@pytest.mark.parametrize(("fmt", "saturates"), [(BF16, False), (F16, False), (E4M3, True)], ids=str)
def test_by_default_only_narrow_formats_saturate(fmt, saturates):
    name = fmt.name
    source = "#define MATHLIB_ONLY\n#define MATHLIB_USE_encode\n#include <mathlib.hpp>\n"
    source += f"__global__ void k(float* x, int* y) {{ *y = mathlib::encode<mathlib::Format::{name}>(*x); }}"
    in_cpp = nvrtc.build(source, "90", [f"-I{include_dir()}"], "ptx").decode()
    in_numba, _ = cuda.compile_ptx(lambda x: ml.encode(x, name), (types.float32,), device=True, cc=(9, 0))
    kernel = define(f"@triton.jit\ndef k(x, y):\n    tl.store(y, ml.encode(tl.load(x), '{name}'))")["k"]
    in_triton = compiled(kernel, "cuda", {"y": "*u16"}).asm["ptx"]
    assert [".satfinite" in ptx for ptx in (in_cpp, in_numba, in_triton)] == [saturates] * 3
