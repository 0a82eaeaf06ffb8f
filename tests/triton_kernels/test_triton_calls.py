"""How a call's arguments are read: promotion, Python numbers, shapes, keywords, and what is refused."""

import math
import pickle
import re
import struct
from types import SimpleNamespace

import numpy as np
import pytest
import triton.language as tl
from triton.compiler.errors import CompilationError
from triton.runtime.errors import InterpreterError
from triton_kernels.kernels import TARGETS, Batch, compiled, define, interpret, root_cause

import mathlib.triton as ml
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.floats import same_bits
from mathlib.core.formats import BF16, BOOL, F16, F32, F64, I32, I64, U32, integer

I8 = integer(8, signed=True)

# expression, its arguments a and b as (type, value), and the result as (type, value)
CALLS = [
    ("ml.pow(a, 2.0)", [(F64, 1 + 2**-26)], (F64, 1 + 2**-25 + 2**-52)),
    ("ml.pow(2, a)", [(F32, 3)], (F32, 8)),
    ("ml.pow(a, 3)", [(F16, -2)], (F16, -8)),
    ("ml.pow(a, b)", [(F32, 4), (F64, 0.5)], (F64, 2)),
    ("ml.pow(a, b)", [(F32, 2), (I64, 5)], (F32, 32)),
    ("ml.atan2(a, 1)", [(F32, 0)], (F32, 0)),
    ("ml.hypot(a, b)", [(F16, 3), (F32, 4)], (F32, 5)),
    ("ml.fmax(a, b)", [(BF16, 3), (I32, 257)], (F32, 257)),
    ("ml.fmin(a, 0.1)", [(F64, 1)], (F64, 0.1)),
    ("ml.fmin(a, 1 + 2**-8 + 2**-40)", [(BF16, 2)], (BF16, 1 + 2**-7)),
    ("ml.copysign(a, -0.0)", [(F32, 2)], (F32, -2)),
    ("ml.fmin(a, -0.0)", [(F32, 2)], (F32, -0.0)),
    ("ml.nextafter(a, 2)", [(BF16, 1)], (BF16, 1 + 2**-7)),
    ("ml.nextafter(a, 2)", [(F16, 1)], (F16, 1 + 2**-10)),
    ("ml.fma(a, b, 2**-24)", [(F16, 3), (F16, 683)], (F16, 2050)),
    ("ml.ldexp(a, b)", [(F32, 1), (I8, -3)], (F32, 0.125)),
    ("ml.ldexp(a, b)", [(F32, 1), (I64, 2**32)], (F32, math.inf)),
    ("ml.ldexp(a, b)", [(F32, 1), (I64, -(2**32))], (F32, 0)),
    ("ml.ldexp(a, b)", [(F32, 1), (U32, 2**32 - 1)], (F32, math.inf)),
    ("ml.mulhi(a, 4)", [(U32, 2**31)], (U32, 2)),
    ("ml.isnan(a)", [(BF16, math.nan)], (BOOL, True)),
    ("ml.float2uint_rn(a)", [(F32, 2.0**31)], (I32, -(2**31))),
    ("ml.atan2(x=a, y=b)", [(F32, 1), (F32, -0.0)], (F32, -0.0)),
    ("ml.fdim(arg1=a, arg0=b)", [(F32, 1), (F32, 3)], (F32, 2)),
    ("ml.fdiv(a, b, ieee_rounding=True)", [(F32, 2**-140), (F32, 3)], (F32, 171 * 2**-149)),
    ("a + ml.float_as_int(1.0)", [(I32, 0)], (I32, 0x3F800000)),
    ("a + ml.llrint(16777217.25)", [(I32, 0)], (I64, 16777217)),
    ("a + ml.abs(-3)", [(I32, 0)], (I32, 3)),
    ("a + ml.sqrt(tl.program_id(0) + 4.0)", [(F32, 1)], (F32, 3)),
    ("ml.fmax(a[:, None], tl.full((1, 1), 5, tl.float64)).reshape(32)", [(F32, 1)], (F64, 5)),
    ("ml.fmax(a, b)", [(BF16, 5), (F16, 1)], (F16, 5)),
    ("ml.pow(a, a > 0)", [(F32, 3)], (F32, 3)),
    ("ml.fdiv(a, 4, approx=True)", [(F32, 3)], (F32, 0.75)),
]


@pytest.fixture(scope="module")
def calls():
    return Batch([(text, [dtype for dtype, _ in args], [result[0]]) for text, args, result in CALLS])


def wrong_values(run):
    outputs = run([[np.array([value], dtype.numpy) for dtype, value in args] for _, args, _ in CALLS])
    return [
        (text, args, got[0], value)
        for (text, args, (dtype, value)), (got,) in zip(CALLS, outputs, strict=True)
        if not same_bits(got, np.array([value], dtype.numpy)).all()
    ]


@pytest.mark.parametrize("backend", TARGETS)
def test_calls_compile_with_the_promoted_type(calls, backend):
    assert calls.compiled(backend).kernel.startswith(b"\x7fELF")


def test_calls_give_the_promoted_value_in_the_interpreter(calls):
    assert wrong_values(calls.in_interpreter) == []


@pytest.mark.gpu
def test_calls_give_the_promoted_value_on_the_gpu(calls):
    assert wrong_values(calls.on_gpu) == []


def kernel_of(expression):
    return define(f"""
        @triton.jit
        def kernel(p, q):
            x = tl.load(p + tl.arange(0, 32))
            tl.store(q + tl.arange(0, 32), {expression})
    """)["kernel"]


def test_a_number_beside_float64_keeps_all_its_bits():
    ptx = compiled(kernel_of("ml.pow(x, 0.1)"), "cuda", {"p": "*fp64", "q": "*fp64"}).asm["ptx"]
    assert struct.pack(">d", 0.1).hex().upper() in ptx


LOG_TENTH = float.fromhex("-0x1.26bb1bbb55515p+1")

# the type of x, which is 1; statements that leave a result in y; its type and value
FOLDED = [
    (F64, "y = x * ml.log(0.1)", F64, LOG_TENTH),
    (F64, "c = -ml.log(0.1); y = x * c", F64, -LOG_TENTH),
    (F64, "y = ml.log(0.1)", F64, LOG_TENTH),
    (F32, "y = x.to(tl.float64) * ml.log(0.1)", F64, LOG_TENTH),
    (F32, "y = x * ml.log(0.1).to(tl.float64)", F64, LOG_TENTH),
    (F32, "y = x * ml.log(0.1)", F32, LOG_TENTH),
    (F32, "c = ml.log(0.1); y = x * c", F32, LOG_TENTH),
    (F32, "c: tl.constexpr = ml.sqrt(ml.exp2(4.0)); y = x / c", F32, 0.25),
    (F32, "m, e = ml.frexp(12.0); y = x * m + e", F32, 4.75),
    (F16, "y = x * ml.rsqrt(4)", F16, 0.5),
    (F16, "y = x * (1 - 1 / -ml.sqrt(4)).to(tl.float32)", F32, 1.5),
    (F32, "y = ml.exp2(1.0) / x / (1 / ml.log(1.0))", F32, 0),
    (F32, "y = ml.nextafter(1.0, 2.0)", F32, 1 + 2**-23),
    (F64, "y = ml.nextafter(1.0, 2.0)", F64, 1 + 2**-52),
    (F32, "y = ml.div_rz(1.0, 3.0)", F32, float.fromhex("0x1.555554p-2")),
]


@pytest.mark.parametrize(("dtype", "statements", "result_type", "value"), FOLDED)
def test_a_call_on_constants_has_the_precision_of_its_surroundings(dtype, statements, result_type, value):
    kernel = define(f"""
        @triton.jit
        def kernel(p, out):
            x = tl.load(p)
            {statements}
            tl.static_assert(y.dtype == tl.{result_type})
            tl.store(out.to(tl.pointer_type(y.dtype)), y)
    """)["kernel"]
    out = np.zeros(1, np.uint64)
    interpret(kernel, np.ones(1, dtype.numpy), out)
    assert out.view(result_type.numpy)[0] == result_type.numpy.type(value)
    ptx = compiled(kernel, "cuda", {"p": f"*fp{dtype.bits}", "out": "*u64"}).asm["ptx"]
    if result_type == F64:
        bits = np.float64(value).view(np.int64).item()
        assert f"{bits % 2**64:X}" in ptx or str(bits) in ptx
    else:
        assert "f64" not in ptx


@pytest.mark.parametrize(
    ("expression", "options", "instruction"),
    [
        ("ml.floor(x)", {}, "cvt.rmi.f32.f32"),
        ("ml.sqrt(x)", {"enable_reflect_ftz": False}, "sqrt.approx.f32"),
        ("ml.sqrt(x)", {}, "sqrt.approx.ftz.f32"),
        ("ml.sqrt_rn(x)", {}, "sqrt.rn.f32"),
        ("ml.fdiv(x, x + 1)", {}, "div.full.f32"),
        ("ml.fdiv(x, x + 1, ieee_rounding=True)", {}, "div.rn.f32"),
        ("ml.fdiv(x, x + 1, approx=True)", {}, "div.approx.ftz.f32"),
    ],
)
def test_options_choose_the_instruction(expression, options, instruction):
    assert instruction in compiled(kernel_of(expression), "cuda", **options).asm["ptx"]


def test_the_compile_target_picks_the_library():
    kernel = kernel_of("ml.erfinv(x)")
    assert re.findall(r'symbol = "(\w+)"', compiled(kernel, "cuda").asm["ttir"]) == ["__nv_erfinvf"]
    assert re.findall(r'symbol = "(\w+)"', compiled(kernel, "hip").asm["ttir"]) == ["__ocml_erfinv_f32"]


@pytest.mark.parametrize("backend", TARGETS)
def test_max_ulp_changes_the_code(backend):
    plain, bounded = (compiled(kernel_of(f"ml.tanh(x.to(tl.bfloat16), max_ulp={u})"), backend) for u in (None, 1))
    library_call = re.compile(r'symbol = "__(nv|ocml)_tanh')
    assert library_call.search(plain.asm["ttir"]) and not library_call.search(bounded.asm["ttir"])


@pytest.mark.parametrize("backend", TARGETS)
def test_importing_every_name_does_not_break_a_kernel(backend):
    kernel = define("""
        from mathlib.triton import *

        @triton.jit
        def kernel(p):
            tl.store(p, rcbrt(tl.load(p)))
    """)["kernel"]
    assert "rcbrt" in compiled(kernel, backend).asm["ttir"]


REFUSED = [
    ("ml.sin(x.to(tl.int32))", UnsupportedError, r"sin cannot take \(int32\).*\(float16\), \(bfloat16\), \(float32\)"),
    ("ml.clz(x)", UnsupportedError, r"clz cannot take \(float32\).*\(int32\).*\(int64\)"),
    ("ml.ldexp(x, 0.5)", UnsupportedError, r"ldexp cannot take \(float32, 0.5\).*\(float32, int32\)"),
    ("ml.fast_sinf(x.to(tl.float64))", UnsupportedError, r"fast_sinf cannot take \(float64\).*\(float32\)"),
    ("ml.sin(x.to(tl.float8e5))", UnsupportedError, r"sin cannot take \(fp8e5\).*\(float32\)"),
    ("ml.sin(p)", UnsupportedError, r"sin cannot take \(pointer<fp32>\)"),
    ("ml.sin(None)", UnsupportedError, "not NoneType"),
    ("ml.div_rz(1.0, 3.0)", UnsupportedError, "float32 or in float64.*tl.full"),
    ("ml.fdiv(x, x, True, True)", UsageError, "not both"),
    ("ml.tanh(x.to(tl.float16), max_ulp=0.25)", UnsupportedError, r"0\.5"),
    ("ml.tanh(1.0, max_ulp=0.25)", UnsupportedError, r"0\.5"),
    ("ml.lgamma(x.to(tl.float64), max_ulp=0.5)", UnsupportedError, "lgamma"),
    ("ml.tanh(x, max_ulp=x)", UsageError, "known at compile time"),
    ("ml.tanh(x, max_ulp='1')", UsageError, "max_ulp"),
]


@pytest.mark.parametrize(("expression", "error", "message"), REFUSED, ids=[each[0] for each in REFUSED])
def test_a_bad_call_is_refused_by_the_compiler_and_the_interpreter(expression, error, message):
    kernel = kernel_of(expression)
    with pytest.raises(CompilationError) as compiling:
        compiled(kernel, "cuda", {"q": "*fp64"})
    with pytest.raises(InterpreterError) as interpreting:
        interpret(kernel, np.ones(32, np.float32), np.ones(32, np.float64))
    for raised in (compiling, interpreting):
        assert isinstance(root_cause(raised.value), error)
        assert re.search(message, str(raised.value))


def test_an_unknown_back_end_is_named_with_the_function():
    semantic = SimpleNamespace(builder=SimpleNamespace(options=SimpleNamespace(backend_name="xpu")))
    with pytest.raises(UnsupportedError, match=r"erfinv.*'xpu'"):
        ml.erfinv(tl.tensor(None, tl.float32), _semantic=semantic)


def test_a_call_on_an_array_points_to_the_reference():
    with pytest.raises(UnsupportedError, match=r"mathlib\.reference\.erf"):
        ml.erf(np.ones(3))


@pytest.mark.parametrize("thing", [ml, ml.erf], ids=["package", "function"])
def test_pickling_keeps_identity(thing):
    assert pickle.loads(pickle.dumps(thing)) is thing


def test_kernels_that_close_over_different_functions_do_not_share_a_binary():
    make = define("""
        def make(function):
            @triton.jit
            def kernel(p):
                tl.store(p, function(tl.load(p)))
            return kernel
    """)["make"]
    for name in ("sin", "cos"):
        assert f"__nv_{name}f" in compiled(make(getattr(ml, name)), "cuda").asm["ttir"]
