"""A plain call is never wrong in kind: not by flushing, not NaN for a value, not worse as an integer grows."""

import re

import numpy as np
import pytest
from cpp_header import sources
from numba import cuda
from numba_kernels.batches import combined
from overloads import cases
from overloads.nvidia_on_host import on_host
from toolchains import gfx942
from triton_kernels import kernels

from mathlib import include_dir, reference
from mathlib.catalog import FUNCTIONS
from mathlib.core.floats import round_to, steps_between, to_float64
from mathlib.core.formats import BF16, F32, F64, I32
from mathlib.cuda import nvrtc
from mathlib.cuda.backend import CUDA
from mathlib.cuda.unflushed import OPCODES
from mathlib.dispatch import bind
from mathlib.numba.extension import numba_type

OWN_RECIPES = ["fmod", "mod", "remainder", "remquo", "floor_divide", "modf", "fdim", "nextafter", "ldexp", "frexp"]
OWN_RECIPES += ["ilogb", "logb", "rsqrt_rn", "div_rz", "div_rd", "div_ru", "fma", "floor", "maximum", "clamp", "sign"]

CASES = [
    ("fmod", (F32, F32), (3.4e38, 2.0**-149), 0.0),
    ("mod", (F32, F32), (3.4e38, 2.0**-149), 0.0),
    ("floor", (F32,), (-1e-40,), -1.0),
    ("ceil", (BF16,), (1e-39,), 1.0),
    ("jn", (I32, F32), (2, 0.0), 0.0),
    ("jn", (I32, F64), (2, 0.0), 0.0),
    ("jn", (I32, F32), (2, 2.0**-45), 2.0**-93),
    ("jn", (I32, F32), (-1, 1.0), -0.4400505857),
    ("yn", (I32, F32), (-1, 1.0), 0.7812128213),
    ("pow", (F32, I32), (1.0001, 5000), 1.6488168),
]


def overload(name, dtype):
    return FUNCTIONS[name], next(each for each in FUNCTIONS[name].signatures if each.dtype == dtype)


def arrays_of(types, args):
    return [np.array([arg]).astype(dtype.numpy) for arg, dtype in zip(args, types, strict=True)]


@pytest.mark.parametrize(("name", "types", "args", "wanted"), CASES)
def test_known_cases_on_the_host(name, types, args, wanted):
    (got,) = on_host(bind(name, types, "cuda").program)(*arrays_of(types, args))
    assert got[0] == got.dtype.type(wanted)


@pytest.mark.gpu
def test_known_cases_in_a_kernel_with_tritons_default_options(monkeypatch):
    monkeypatch.setitem(kernels.launch.FLUSH_OPTION, "cuda", "debug")  # so that Batch leaves flushing on
    bindings = [bind(name, types, "cuda") for name, types, *_ in CASES]
    batch = kernels.Batch([kernels.call_of(each.function, each.signature) for each in bindings])
    results = batch.on_gpu([arrays_of(types, args) for _, types, args, _ in CASES])
    assert [got[0] for (got,) in results] == [got.dtype.type(c[-1]) for (got,), c in zip(results, CASES, strict=True)]


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
def test_the_error_of_an_integer_power_does_not_grow(dtype):
    rng = np.random.default_rng(0)
    n = (rng.choice([-1, 1], 512) * 2 ** rng.uniform(3.2, 30.9, 512)).astype(np.int32)
    x = round_to(rng.choice([-1, 1], 512) * np.exp(rng.uniform(-80, 80, 512) / n), dtype)
    ((got,),) = kernels.Batch([("ml.pow(a, b)", (dtype, I32), (dtype,))]).on_gpu([(x, n)])
    assert steps_between(got, reference.pow(x, n), dtype).max() <= 4


@pytest.mark.parametrize("name", OWN_RECIPES)
def test_nvidias_exact_recipes_give_the_references_bits(name):
    for dtype, pointer_outputs in ((F32, True), (BF16, False)):
        function, signature = overload(name, dtype)
        program = bind(name, signature.args, "cuda", pointer_outputs=pointer_outputs).program
        inputs = cases.inputs(function, signature, 20_000)
        assert not cases.problems(function, signature, "cuda", inputs, on_host(program)(*inputs))


@pytest.mark.parametrize("steps", [-1, 1])
def test_remainders_allow_for_the_reciprocals_error(steps):
    """Quotients of every size, at and beside whole numbers and halves."""
    rng, count = np.random.default_rng(1), 100_000
    y = round_to(2 ** rng.uniform(-149, 128, count), F32)
    x = round_to(y * np.rint(2 ** rng.uniform(-1, 25, count)) / 2, F32)
    x = (x.view(np.int32) + rng.integers(-1, 2, count, np.int32)).view(np.float32)
    for name in ("fmod", "remquo"):
        got = on_host(bind(name, (F32, F32), "cuda").program, steps)(x, y)
        assert not cases.problems(*overload(name, F32), "cuda", (x, y), got)


@pytest.mark.parametrize("name", ["jn", "yn"])
def test_bessel_functions_of_every_order_have_a_value(name):
    function, signature = overload(name, F32)
    inputs = cases.inputs(function, signature, 300)
    got = on_host(bind(name, signature.args, "cuda").program)(*inputs)
    assert not cases.problems(function, signature, "cuda", inputs, got)


def test_no_bfloat16_has_an_rsqrt_near_a_tie():
    """Scaling x by 4 halves the result exactly, so two binades stand for all."""
    exact = to_float64(np.arange(0x3F80, 0x4080, dtype=np.uint16).view(BF16.numpy)) ** -0.5
    assert (round_to(exact * (1 - 2**-22), BF16) == round_to(exact * (1 + 2**-22), BF16)).all()


def test_each_instruction_is_libdevices_own_without_flushing():
    calls = [sources.Call(*overload(name, F64 if name.startswith("double") else F32)) for name in OPCODES]
    for call in calls:
        assert CUDA.symbol(call.function, call.signature) in CUDA.harmed_by_flushing
    types = {"float32": "float", "float64": "double", "int32": "int", "uint32": "int"}
    lines = []
    for k, (function, signature, *_) in enumerate(calls):
        result, *args = (types.get(each.name, "long long") for each in (*signature.results, *signature.args))
        symbol, passed = CUDA.symbol(function, signature), ", ".join(f"x[{a}]" for a in range(len(args)))
        lines.append(f'extern "C" __device__ {result} {symbol}({", ".join(args)});')
        lines.append(f'extern "C" __global__ void call{k}({args[0]}* x, {result}* y) {{ *y = {symbol}({passed}); }}')
    bodies = nvrtc.build("\n".join(lines), "90", [], "ptx").decode().split(".entry")[1:]
    assert [name for name, body in zip(OPCODES, bodies, strict=True) if OPCODES[name] not in body] == []


def harmed_calls():
    """But for float32 rsqrt_rn, which hands libdevice a normal number."""
    names = [*OWN_RECIPES, *OPCODES, "abs", "copysign", "scalbn"]
    return [
        sources.Call(FUNCTIONS[name], signature)
        for name in dict.fromkeys(names)
        for signature in FUNCTIONS[name].signatures
        if signature.dtype == (BF16 if name in ("rsqrt_rn", "add_ru", "floor") else F32) or "2float" in name
    ]


def in_cpp(calls):
    return nvrtc.build(sources.kernels(calls), "90", [f"-I{include_dir()}", "--use_fast_math"], "ptx").decode()


def in_triton(calls):
    return kernels.Batch([kernels.call_of(*call[:2]) for call in calls]).compiled("cuda").asm["ptx"]


def in_numba(calls):
    texts = []
    for function, signature in map(combined, kernels.in_batches(calls, 8)):
        arg_types = tuple(map(numba_type, signature.args))
        texts.append(cuda.compile_ptx(function, arg_types, device=True, cc=(9, 0), fastmath=True)[0])
    return "\n".join(texts)


@pytest.mark.parametrize("compiled", [in_cpp, in_triton, in_numba])
def test_no_instruction_of_an_exact_function_flushes(compiled):
    """Only the reciprocal of the remainders does, and they allow for it. A test for infinity sees no difference."""
    flushing = set(re.findall(r"\S*\.ftz\S*f32\S*", compiled(harmed_calls())))
    assert "rcp.approx.ftz.f32" in flushing <= {"rcp.approx.ftz.f32", "abs.ftz.f32", "setp.eq.ftz.f32"}


@pytest.mark.parametrize("n", [2, 3, -2, 8])
def test_a_small_constant_exponent_compiles_as_in_libdevice(n):
    ours, theirs = (
        re.findall(r"\S+\.f(?:32|64)\b", kernels.Batch([(call, (F32,), (F32,))]).compiled("cuda").asm["ptx"])
        for call in (f"ml.pow(a, {n})", f"libdevice.pow(a, {n})")
    )
    assert ours == theirs != []


def test_on_amd_the_compiler_keeps_only_the_code_for_the_kernels_mode():
    source = "#define MATHLIB_ONLY\n#define MATHLIB_USE_fma\n#include <mathlib.hpp>\n"
    source += "__global__ void k(float* p) { *p = mathlib::fma(p[0], p[1], p[2]); }"
    kept, flushed = (
        gfx942.assembly(source, [include_dir()], ["-O3", *options])
        for options in ([], ["-fgpu-flush-denormals-to-zero"])
    )
    assert len(re.findall(r"\bv_\w+_f(?:32|64)", kept)) == 1
    assert "_f64" in flushed and not re.search(r"v_fmac?_f32", flushed)
    batch = kernels.Batch([("ml.fma(a, b, c)", (F32,) * 3, (F32,))])
    in_float64 = ["_f64" in batch.compiled("hip", allow_flush_denorm=flag).asm["amdgcn"] for flag in (False, True)]
    assert in_float64 == [False, True]
