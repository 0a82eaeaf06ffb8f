"""A number beside a 16-bit float stays a float32, and the result is rounded once."""

import math
from fractions import Fraction

import numpy as np
import pytest
from cpp_header.sources import ptx
from numba import cuda
from numba.cuda import types
from overloads import cases
from overloads.nvidia_on_host import on_host
from triton_kernels.kernels import TARGETS, Batch

import mathlib.numba as ml
from mathlib import reference
from mathlib.catalog import FUNCTIONS, Signature
from mathlib.core.errors import UnsupportedError
from mathlib.core.floats import from_ordinals, round_to, same_bits, to_float64, to_ordinals
from mathlib.core.formats import BF16, F16, F32, I32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import bind, resolve_overload, select
from mathlib.hip.emulator import Emulation
from mathlib.reference.arrays import evaluate

# The call, its tensor's type and value, and the result. From add_rn on, a float32 result would be a false tie.
CALLS = [
    ("fdiv(a, 100000.0, max_ulp=1)", F16, 1000, 0.01),
    ("fdiv(a, 100000)", F16, 1000, 0.01),
    ("pow(500000.0, a)", F16, 0.25, 500000**0.25),
    ("pow(500000.0, a, max_ulp=1)", F16, 0.25, 500000**0.25),
    ("pow(1.001, a, rtol=2**-7)", BF16, 1000, 1.001**1000),
    ("fmod(a, 6.283185307)", BF16, 1000, 1000 % (2 * math.pi)),
    ("nextafter(a, 1.0001)", BF16, 1, 1 + 2**-7),
    ("mul_ru(a, 1e-40)", F16, 1, 2**-24),
    ("add_rn(a, 257)", BF16, 2**-100, 258),
    ("mod(a, 259)", BF16, -(2**-100), 258),
    ("fdim(259, a)", BF16, 2**-100, 258),
    ("fma(a, a, 2049)", F16, 2**-24, 2050),
]


@pytest.fixture(scope="module")
def batch():
    return Batch([(f"ml.{text}", [fmt], [fmt]) for text, fmt, *_ in CALLS])


def wrong_values(run):
    outputs = run([[round_to([x], fmt)] for _, fmt, x, _ in CALLS])
    judged = zip(CALLS, outputs, strict=True)
    return [(text, got) for (text, fmt, _, wanted), (got,) in judged if got[0] != round_to(wanted, fmt)]


def test_in_tritons_interpreter(batch):
    assert wrong_values(batch.in_interpreter) == []


@pytest.mark.gpu
def test_on_the_gpu(batch):
    assert wrong_values(batch.on_gpu) == []


@pytest.mark.parametrize("backend", TARGETS)
def test_triton_keeps_the_tensors_type(batch, backend):
    assert batch.compiled(backend).kernel.startswith(b"\x7fELF")


def test_numba_keeps_the_number_and_the_tensors_type():
    text, returned = cuda.compile_ptx(lambda x: ml.mul_rn(x, 100001.0), (types.float16,), device=True, cc=(9, 0))
    assert returned == types.float16
    assert np.float32(100001).view(np.uint32).item().to_bytes(4).hex().upper() in text


def test_cpp_keeps_an_integer():
    source = "#define MATHLIB_ONLY\n#define MATHLIB_USE_fdiv\n#include <mathlib.hpp>\n"
    source += "__global__ void k(mathlib::f16* p) { *p = mathlib::fdiv(*p, 100000); }"
    assert "div.rn.f32" in (text := ptx(source)) and "0f47C35000" in text and text.count("cvt.rn.f16.f32") == 1


def test_in_the_reference():
    assert reference.fdiv(np.float16(1000), 100000.0) == np.float16(0.01)
    assert reference.fdiv(np.float16([1000]), np.int32([100000])).tolist() == [float(np.float16(0.01))]
    for x in (1000.0, -3.0, 0.007):
        rest = Fraction(float(np.float16(x))) % Fraction(float(np.float32(0.1)))
        assert reference.mod(np.float16(x), 0.1) == np.float16(float(rest))


def test_only_what_would_be_rounded_is_widened():
    atan2 = FUNCTIONS["atan2"]
    assert resolve_overload(atan2, [F16, 2.5]).args == resolve_overload(atan2, [F16, math.inf]).args == (F16, F16)
    assert resolve_overload(atan2, [0.1, BF16]) == Signature((F32, BF16), (BF16,))
    assert resolve_overload(atan2, [F16, I32]) == Signature((F16, F32), (F16,))


def hard_inputs(function, signature):
    """The usual ones, and float32 numbers at and beside the ties of the 16-bit format."""
    arrays = [array.copy() for array in cases.inputs(function, signature, 3000)]
    for array, dtype in zip(arrays, signature.args, strict=True):
        if dtype == F32:
            below = round_to(array[::2], signature.dtype)
            above = from_ordinals(to_ordinals(below, signature.dtype) + 1, signature.dtype)
            with np.errstate(invalid="ignore"):
                array[::2] = round_to((to_float64(below) + to_float64(above)) / 2, F32)
    return arrays


EXACT = ["add_rn", "sub_rd", "mul_rn", "mul_ru", "div_rn", "div_rz", "fma", "fdim", "nextafter"]
EXACT += ["mod", "fmod", "remquo", "floor_divide"]


@pytest.mark.parametrize("name", EXACT)
def test_an_exact_function_is_rounded_once_on_both_back_ends(name):
    function = FUNCTIONS[name]
    for arg_types in ((BF16, F32, F32), (F32, F16, F16)):
        bindings = [bind(name, arg_types[: len(function.params)], backend) for backend in ("cuda", "hip")]
        inputs = hard_inputs(function, bindings[0].signature)
        wanted = evaluate(function, bindings[0].signature, inputs)
        for run in (on_host(bindings[0].program), Emulation(bindings[1].program, ftz=True).on_host()):
            for got, expected in zip(run(*inputs), wanted, strict=True):
                assert same_bits(got, expected).all(), [each[~same_bits(got, expected)][:3] for each in inputs]


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
def test_a_quotient_can_be_correctly_rounded(fmt):
    binding = select("fdiv", (fmt, F32), Target("hip", "gfx942"), 0.5)
    inputs = hard_inputs(binding.function, binding.signature)
    (got,) = Emulation(binding.program, ftz=True).on_host()(*inputs)
    assert same_bits(got, *evaluate(binding.function, binding.signature, inputs)).all()


def test_what_cannot_be_guaranteed_is_refused_with_the_cure():
    with pytest.raises(UnsupportedError, match=r"nearest request that can be met is `max_ulp=0\.5000"):
        select("pow", (F32, F16), Target("cuda", "90"), 0.5)


def test_a_range_is_not_trusted_of_the_number():
    """In float16, the range's end would round up into that of the quickest division."""
    anywhere, promised = (Request(rtol=2**-9, range=each) for each in (None, (None, (0.9999, 2))))
    chosen = {select("fdiv", (F16, F32), Target("cuda", "90"), each).implementation for each in (anywhere, promised)}
    assert len(chosen) == 1
