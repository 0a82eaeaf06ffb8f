"""`stored_as` and `softcap` reach the same selection from every language."""

import itertools
import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from cpp_header.sources import instructions, ptx
from numba import cuda
from numba.core.errors import TypingError
from numba.cuda import types
from triton.compiler.errors import CompilationError
from triton_kernels.kernels import compiled, define, interpret

import mathlib.numba
from mathlib import reference
from mathlib.core.errors import UsageError
from mathlib.core.formats import BF16, E4M3, F16, F32, F64, FORMATS
from mathlib.core.request import Request
from mathlib.core.storage import STORAGE_FORMATS, before_rounding
from mathlib.core.targets import Target
from mathlib.cpp.callers import cpp_type, request_argument
from mathlib.cpp.emitter import declarations, definition, type_name
from mathlib.dispatch import select

KERNELS = define("""
    @triton.jit
    def gelu(x_ptr, out_ptr):
        i = tl.arange(0, 128)
        x = tl.load(x_ptr + i)
        y = ml.gelu(x, stored_as=out_ptr.dtype.element_ty)
        is_double: tl.constexpr = x.dtype.is_fp64() or out_ptr.dtype.element_ty.is_fp64()
        tl.static_assert(y.dtype == (tl.float64 if is_double else tl.float32))
        tl.store(out_ptr + i, y.to(out_ptr.dtype.element_ty))

    @triton.jit
    def spelled(x_ptr, out_ptr):
        i = tl.arange(0, 128)
        x = tl.load(x_ptr + i)
        y = ml.silu(x, stored_as=tl.bfloat16) + ml.exp(x, stored_as="float8_e4m3fn", range=(None, 9))
        tl.store(out_ptr + i, y + ml.pow(x, 2, stored_as=tl.float16) + ml.floor(x, stored_as=x.dtype))

    @triton.jit
    def capped(x_ptr, out_ptr, cap, how: tl.constexpr):
        i = tl.arange(0, 128)
        x = tl.load(x_ptr + i)
        if how == "constant":
            y = ml.softcap(x, 50.0, atol=2**-9)
        elif how == "ranged":
            y = ml.softcap(x, cap, atol=2**-9, range=(None, (1, 100)))
        elif how == "stored":
            y = ml.softcap(x, cap, stored_as=tl.bfloat16)
        else:
            y = ml.softcap(x, cap, atol=2**-9)
        tl.store(out_ptr + i, y)
""")


@pytest.mark.parametrize(
    ("backend", "given", "kept"),
    [("cuda", "bf16", "bf16"), ("cuda", "fp8e4nv", "fp8e5"), ("cuda", "fp16", "fp64"), ("hip", "fp64", "fp16")],
)
def test_one_triton_kernel_serves_every_type(backend, given, kept):
    kernel = compiled(KERNELS["gelu"], backend, {"x_ptr": f"*{given}", "out_ptr": f"*{kept}"})
    assert ("f64" in kernel.asm["ttir"]) == ("fp64" in (given, kept))


def test_a_torch_dtype_may_be_named_or_passed():
    torch = pytest.importorskip("torch")
    kernel = define("""
        import torch

        @triton.jit
        def kernel(p, KEPT: tl.constexpr):
            tl.store(p, ml.exp(tl.load(p), stored_as=KEPT) + ml.log(tl.load(p), stored_as=torch.half))
    """)["kernel"]
    assert "ex2.approx" in compiled(kernel, "cuda", constants={"KEPT": torch.float8_e4m3fn}).asm["ptx"]


def test_the_interpreter_computes_in_the_wider_type():
    x = np.linspace(-9, 9, 128).astype(ml_dtypes.bfloat16)
    for dtype in (np.float32, np.float64):
        interpret(KERNELS["gelu"], x, out := np.empty(128, dtype))
        np.testing.assert_array_equal(out, reference.gelu(x.astype(dtype)))
    interpret(KERNELS["spelled"], x, out := np.empty(128, np.float32))
    wide = x.astype(np.float32)
    np.testing.assert_array_equal(out, reference.silu(wide) + reference.exp(wide) + wide * wide + np.floor(wide))
    compiled(KERNELS["spelled"], "cuda", {"x_ptr": "*bf16"})


@pytest.mark.parametrize("how", ["constant", "ranged", "stored"])
def test_a_soft_cap_is_one_tanh_instruction_on_sm_90(how):
    text = compiled(KERNELS["capped"], "cuda", {"cap": "fp32"}, {"how": how}).asm["ptx"]
    assert text.count("tanh.approx") == 1
    assert "ex2." not in text and "div." not in text
    x = np.linspace(-200, 200, 128, dtype=np.float32)
    interpret(KERNELS["capped"], x, out := np.empty_like(x), 50.0, how)
    np.testing.assert_allclose(out, 50 * np.tanh(x.astype(np.float64) / 50), rtol=2**-24)


def test_atol_needs_to_know_the_cap():
    with pytest.raises(CompilationError, match="atol needs a constant cap, or a range"):
        compiled(KERNELS["capped"], "cuda", {"cap": "fp32"}, {"how": "unknown"})


def in_numba(call, *arg_types):
    function = eval(f"lambda x, out: {call}", {"__name__": __name__, "ml": mathlib.numba, "np": np, "types": types})
    return cuda.compile_ptx(function, arg_types, device=True, cc=(9, 0), fastmath=True)


def test_numba():
    for spelling in ("out.dtype", "'fp16'", "np.float16", "types.float16"):
        assert in_numba(f"ml.gelu(x, stored_as={spelling})", types.float16, types.float16[:])[1] == types.float32
    assert in_numba("ml.silu(x, stored_as=out.dtype)", types.bfloat16, types.bfloat16[:])[1] == types.float32
    text, result = in_numba("ml.log(x, stored_as=out.dtype)", types.float32, types.float64[:])
    assert result == types.float64 and "cvt.ftz.f64.f32" not in text
    assert in_numba("ml.softcap(x, 50.0, atol=2**-9)", types.float32, types.float32)[1] == types.float32
    with pytest.raises(TypingError, match="atol needs a constant cap"):
        in_numba("ml.softcap(x, out, atol=2**-9)", types.float32, types.float32)


def test_numbas_simulator():
    calls = "ml.exp(np.float16(1), stored_as=np.dtype('f2')), ml.softcap(np.float32(1e9), 50.0, atol=2**-9)"
    code = f"import numpy as np, mathlib.numba as ml\nprint(*({calls}))"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, capture_output=True
    )
    assert done.stdout.split() == [str(np.float32(np.e)).encode(), b"50.0"]


ONLY = "".join(f"#define MATHLIB_{each}\n" for each in ("ONLY", "USE_gelu", "USE_softcap", "USE_i0e", "USE_encode"))
ONLY += "#include <mathlib.hpp>\n"


def test_the_header_lowers_it_as_python_does():
    checks = []
    for fmt, result, atol in itertools.product(STORAGE_FORMATS, (F32, F64), (None, 1e-3)):
        needed = before_rounding(request := Request(stored_as=fmt, atol=atol), result)
        same = " && ".join(f"got.{name} == {float(value).hex()}" for name, value in needed.tolerances.items())
        asked = request_argument(request).replace("MATHLIB_REQUEST", "")
        checks.append(
            f"{{ struct Written : Keywords {{ MATHLIB_CONSTEXPR Written() {{ {asked}; }} }};"
            f"constexpr Keywords got = before_rounding(Written(), limits({type_name(result)}{{}}));"
            f"static_assert({same}); }}"
        )
    namespaces = "using namespace mathlib::storage;\nusing namespace mathlib::detail;"
    assert ".entry" in ptx(f"{ONLY}{namespaces}\n__global__ void k() {{ {' '.join(checks)} }}")


def test_the_header_selects_what_python_selects():
    calls = [("gelu", [F32], Request(stored_as=fmt)) for fmt in (E4M3, F16, BF16, F32)]
    calls += [("gelu", [F64], Request(stored_as=BF16)), ("i0e", [F32], Request(stored_as=F16))]
    capped = [Request(atol=2**-9, range=(None, (1, cap))) for cap in (50, 1000)]
    calls += [("softcap", [F32, F32], each) for each in (*capped, Request(stored_as=BF16), Request(max_ulp=1))]
    lines = [ONLY]
    for k, (name, args, request) in enumerate(calls):
        program = select(name, args, Target("cuda", "90"), request).program
        lines += ["namespace mathlib::detail::twin {", *declarations([program]), *definition(f"p{k}", program), "}"]
        given = ", ".join(f"p[{i}]" for i in range(len(args)))
        both = {"ours": f"{name}({given}, {request_argument(request)})", "twin": f"detail::twin::p{k}({given})"}
        for side, call in both.items():
            lines.append(f'extern "C" __global__ void {side}{k}({cpp_type(args[0])}* p) {{ *p = mathlib::{call}; }}')
    lines += [
        "template <class In, class Out> __device__ auto gelu(In x) {",
        "  return mathlib::gelu(x, MATHLIB_REQUEST(stored_as = mathlib::format_of<Out>()));\n}",
        "__global__ void sizes() {",
    ]
    for given, kept in itertools.product(FORMATS, FORMATS):
        size = 8 if F64 in (given, kept) else 4
        lines.append(f"static_assert(sizeof(gelu<{cpp_type(given)}, {cpp_type(kept)}>({{}})) == {size});")
    kernels = instructions(ptx("\n".join([*lines, "}"]), "90"))
    assert [each for k, each in enumerate(calls) if kernels[f"ours{k}"] != kernels[f"twin{k}"]] == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("gelu(*p, MATHLIB_REQUEST(stored_as = Format::float16, rtol = 1e-3))", "takes the place of"),
        ("gelu(*(mathlib::bf16*)p, MATHLIB_REQUEST(rtol = 0x1p-9))", "stored_as = Format::bfloat16"),
        ("softcap(*p, 50.0f, MATHLIB_REQUEST(atol = 0x1p-9))", "give the range of the cap"),
        ("encode<mathlib::Format::float32>(*p)", "at most 16 bits"),
    ],
)
def test_the_header_refuses_with_a_cure(call, message):
    with pytest.raises(UsageError, match=message):
        ptx(f"{ONLY}__global__ void k(float* p) {{ *p = mathlib::{call}; }}")
