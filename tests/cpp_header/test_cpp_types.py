"""Which overload a C++ call means, and what is said when there is none."""

import math
from pathlib import Path

import pytest
from cpp_header.sources import instructions, ptx
from cuda.pathfinder import find_nvidia_header_directory
from toolchains import gfx942
from variants.offers import ulp_bound

import mathlib
from mathlib.catalog import FUNCTIONS
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import BF16, F16, F32
from mathlib.core.targets import Target
from mathlib.cpp.callers import library_call, program_call
from mathlib.dispatch import implementations, select

HEADER = "#include <mathlib.hpp>\n"
SAME = "template <class, class> constexpr bool same = false; template <class T> constexpr bool same<T, T> = true;\n"
VARIABLES = "H h, B b, float f, double d, short s, int i, unsigned u, long l, long long ll, unsigned long ul"
RESULTS = {
    "sin(h)": "H",
    "sin(b)": "B",
    "sin(f)": "float",
    "sin(i)": "double",
    "pow(f, 2)": "float",
    "pow(2, f)": "float",
    "pow(f, d)": "double",
    "pow(f, l)": "float",
    "pow(h, 2)": "H",
    "pow(h, f)": "float",
    "pow(h, b)": "float",
    "pow(b, d)": "double",
    "pow(2, 3)": "double",
    "atan2(f, 1)": "float",
    "atan2(1, b)": "B",
    "fma(h, 2, h)": "H",
    "pow(b, l)": "B",
    "pow(500000, h, mathlib::max_ulp<1>)": "H",
    "fdiv(h, i, mathlib::correctly_rounded)": "H",
    "remquo(h, 7, &i)": "H",
    "norm4d(1, h, h, u)": "H",
    "ldexp(f, ll)": "float",
    "ldexp(1, s)": "double",
    "jn(ul, h)": "H",
    "frexp(h, &i)": "H",
    "modf(b, &b)": "B",
    "remquo(f, d, &i)": "double",
    "sincos(h, &h, &h)": "void",
    "sincos(f, &f, &f, mathlib::max_ulp<4>)": "void",
    "sincos(h, &h, &h, mathlib::max_ulp<1>)": "void",
    "xlogy(f, f, mathlib::max_ulp<1>)": "float",
    "isnan(b)": "bool",
    "llrint(h)": "long long",
    "fast_expf(1)": "float",
    "double2int_rn(f)": "int",
    "ll2float_rz(i)": "float",
    "uint_as_float(0x3f800000)": "float",
    "abs(s)": "int",
    "abs(l)": "long",
    "abs(ll)": "long long",
    "abs(u)": "long long",
    "clz(ul)": "int",
    "brev(u)": "unsigned",
    "brev(ul)": "unsigned long",
    "mulhi(i, u)": "unsigned",
    "mulhi(i, l)": "long",
    "sad(i, i, 0)": "int",
    "tanh(h, mathlib::max_ulp<1>)": "H",
    "tanh(b, mathlib::max_ulp<3, 2>)": "B",
    "tanh(f, mathlib::correctly_rounded)": "float",
}


def typed_calls(half, bfloat):
    """A kernel that makes every call, and asserts its type."""
    body = "".join(
        f'mathlib::{call}; static_assert(same<decltype(mathlib::{call}), {result}>, "{call}");\n'
        for call, result in RESULTS.items()
    )
    return f"{SAME} using H = {half}; using B = {bfloat}; __global__ void k({VARIABLES}) {{ {body} }}"


CUDA_HEADERS = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"
ALIASES = "using float16 = __half; using bfloat16 = __nv_bfloat16;\n"


@pytest.mark.parametrize(
    ("includes", "half", "bfloat"),
    [
        pytest.param(HEADER, "mathlib::f16", "mathlib::bf16", id="no vendor header"),
        pytest.param(CUDA_HEADERS + HEADER, "__half", "__nv_bfloat16", id="vendor first"),
        pytest.param(HEADER + CUDA_HEADERS + ALIASES, "float16", "bfloat16", id="vendor last"),
    ],
)
def test_result_types_on_cuda(includes, half, bfloat):
    options = [f"-I{find_nvidia_header_directory('cudart')}"]
    assert ".entry" in ptx(includes + typed_calls(half, bfloat), options=options)


def test_result_types_with_cupys_classes_and_options():
    import cupy

    own = Path(cupy.__file__).parent / "_core" / "include"
    folders = [own, *sorted(own.glob("cupy/_cccl/*/")), find_nvidia_header_directory("cudart")]
    includes = "#include <cupy/float16.cuh>\n#include <cupy/bfloat16.cuh>\n#include <cupy/complex.cuh>\n" + HEADER
    options = [*mathlib.cupy_options(), *(f"-I{each}" for each in folders), "-default-device", "-ftz=true"]
    assert ".entry" in ptx(includes + typed_calls("float16", "bfloat16"), options=options)


@pytest.mark.parametrize(
    ("half", "bfloat"), [("_Float16", "__bf16"), ("__half", "__hip_bfloat16"), ("mathlib::f16", "hip_bfloat16")]
)
def test_result_types_on_hip(half, bfloat):
    # ROCm's headers are not at hand; these have the names and sizes of its classes.
    classes = "".join(
        f"struct {name} {{ unsigned short data; }};" for name in ("__half", "__hip_bfloat16", "hip_bfloat16")
    )
    assert "s_endpgm" in gfx942.assembly(HEADER + classes + typed_calls(half, bfloat), [mathlib.include_dir()], ["-O0"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("fast_sinf(d)", r"fast_sinf takes \(float16\), \(bfloat16\), \(float32\)"),
        ("float_as_int(d)", r"float_as_int takes \(float32\)"),
        ("clz(f)", r"clz takes \(int32\)"),
        ("mul24(l, l)", "mul24 takes"),
        ("abs(ul)", "abs takes"),
        ("ldexp(f, 2.5)", r"ldexp takes \(float16, int32\)"),
        ("sin(&f)", "sin takes"),
        ("tanh(f, mathlib::max_ulp<1, 4>)", r"no mathlib::tanh\(float32\) meets .* the best on offer is max_ulp=0.5"),
        ("tanh(f, mathlib::max_ulp<0>)", "must be positive"),
        ("rcp64h(d, mathlib::max_ulp<1>)", "has no proven max_ulp"),
    ],
)
def test_a_refusal_says_what_would_work(call, message):
    source = f"{HEADER} using H = mathlib::f16; using B = mathlib::bf16; __global__ void k({VARIABLES})"
    with pytest.raises(UsageError, match=f"static assertion failed with .*{message}"):
        ptx(f"{source} {{ mathlib::{call}; }}")


@pytest.mark.parametrize(("max_ulp", "arch"), [(0.5, "90"), (0.6, "90"), (1, "75"), (1, "90"), (math.inf, "90")])
@pytest.mark.parametrize(("name", "dtype"), [("tanh", BF16), ("log", F16), ("exp", F32)])
def test_max_ulp_picks_what_python_picks(name, dtype, max_ulp, arch):
    kernel = 'extern "C" __global__ void k(unsigned long long* p) { candidate(p, p + 1); }'
    binding = select(name, (dtype,), Target("cuda", arch), max_ulp)
    through_header = ptx(library_call(FUNCTIONS[name], binding.signature, max_ulp) + kernel, arch)
    assert instructions(through_header) == instructions(ptx(program_call(binding.program, "cuda") + kernel, arch))


def test_a_bound_is_compared_exactly():
    function, target = FUNCTIONS["rhypot"], Target("cuda", "90")
    signature = next(each for each in function.signatures if each.dtype == F32)
    best = min(ulp_bound(each) for each in implementations("rhypot", F32, target) if ulp_bound(each) is not None)
    assert ".version" in ptx(library_call(function, signature, best))
    with pytest.raises(UnsupportedError):
        select("rhypot", (F32, F32), target, math.nextafter(best, 0))
    with pytest.raises(UsageError, match="the best on offer"):
        ptx(library_call(function, signature, math.nextafter(best, 0)))
