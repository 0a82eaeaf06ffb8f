"""mathlib.numba with no GPU: every overload compiles to PTX, and calls have the types that a user expects."""

import inspect
import math
import re
from types import SimpleNamespace

import numpy as np
import pytest
from cpp_header.sources import bounded_calls, native_calls, plain_calls
from numba import cuda
from numba.core.errors import TypingError
from numba.cuda import libdevice
from numba.cuda.types import UniTuple, boolean, float16, float32, float64, int8, int32, int64, uint32
from numba.cuda.types.ext_types import bfloat16
from numba_kernels.batches import batches, combined

import mathlib.numba as ml
from mathlib.catalog import FUNCTIONS, Signature
from mathlib.core.errors import CandidateError, UsageError
from mathlib.core.formats import BF16, BOOL, F16, F32, F64
from mathlib.core.request import KEYWORDS
from mathlib.core.targets import Target
from mathlib.dispatch import select
from mathlib.numba import launch
from mathlib.numba.extension import numba_type, result_type

TOLERANCE = np.float32(1)


def compiled(function, *arg_types, cc=(9, 0), **options):
    return cuda.compile_ptx(function, arg_types, device=True, cc=cc, **options)


def instructions(text):
    return [re.sub(r"_Z\w+", "name", line) for line in text[text.index(".visible .func") :].splitlines()]


@pytest.fixture
def h100(monkeypatch):
    """Numba asks the device for its architecture when one jitted function calls another."""
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))


def libdevice_names():
    """The native calls that numba.cuda.libdevice has too."""
    names = {call: symbol.removeprefix("__nv_") for call, symbol in native_calls("cuda").items()}
    return {call: name for call, name in names.items() if hasattr(libdevice, name)}


def checked_ptx(calls):
    function, signature = combined(calls)
    text, returned = compiled(function, *map(numba_type, signature.args))
    assert returned == result_type(signature)
    assert ".extern" not in text
    return text


def test_native_overloads_have_the_instructions_of_numbas_libdevice():
    names = libdevice_names()
    assert len(names) > 250

    def in_libdevice(call, args):
        return f"libdevice.{names[call]}({args}){' != 0' * (call.signature.results == (BOOL,))}"

    for batch in batches(names):
        function, signature = combined(batch, in_libdevice)
        theirs, _ = compiled(function, *map(numba_type, signature.args))
        assert instructions(checked_ptx(batch)) == instructions(theirs), list(map(str, batch))


def test_every_other_overload_compiles():
    compared = libdevice_names()
    calls = [call for call in plain_calls() if call not in compared] + bounded_calls(Target("cuda", "90"))
    for batch in batches(calls):
        assert ".visible .func" in checked_ptx(batch)


def test_every_function_has_its_parameter_names_and_a_docstring():
    assert ml.__all__ == [*FUNCTIONS, "encode", "decode", "block_scale"]
    for name, function in FUNCTIONS.items():
        assert tuple(inspect.signature(getattr(ml, name)).parameters) == (*function.params, *KEYWORDS)
        assert getattr(ml, name).__doc__.startswith(function.doc)


CALLS = [
    (lambda x: ml.pow(x, 2.0), [float32], float32),
    (lambda x: ml.pow(2, x), [bfloat16], bfloat16),
    (lambda x: ml.pow(y=math.pi, x=x), [float16], float16),
    (lambda x: ml.pow(x, np.float64(2)), [float32], float64),
    (lambda x, y: ml.pow(x, y), [float32, float64], float64),
    (lambda x, y: ml.pow(x, y), [float32, int64], float32),
    (lambda i: ml.pow(i, 0.5), [int64], float64),
    (lambda x: ml.fmax(x, -math.inf), [float32], float32),
    (lambda x: ml.fmod(x, 2 * math.pi), [float32], float32),
    (lambda x: ml.exp(x * 0.5), [float32], float64),
    (lambda x: ml.atan2(x, -1), [float32], float32),
    (lambda x: ml.ldexp(x, 3), [float16], float16),
    (lambda x, n: ml.ldexp(x, n + 1), [float32, int8], float32),
    (lambda x: ml.jn(2, x), [float32], float32),
    (lambda i: ml.sin(i), [int32], float64),
    (lambda: ml.log(0.1), [], float64),
    (lambda: ml.fast_expf(1), [], float32),
    (lambda i: ml.abs(i), [int32], int32),
    (lambda i: ml.clz(i), [int64], int32),
    (lambda i: ml.brev(i), [uint32], uint32),
    (lambda i: ml.int_as_float(i | 1), [int32], float32),
    (lambda i: ml.uint2float_rz(i + 1), [uint32], float32),
    (lambda i: ml.byte_perm(i, i >> 8, 0x3210), [int32], int32),
    (lambda i: ml.sad(i, 3, i + 1), [int32], int32),
    (lambda x: ml.isnan(x), [bfloat16], boolean),
    (lambda x: ml.sincos(x), [float32], UniTuple(float32, 2)),
    (lambda x: ml.tanh(x, max_ulp=0.5), [float32], float32),
    (lambda x: ml.tanh(x, max_ulp=TOLERANCE), [float16], float16),
]


@pytest.mark.parametrize(("function", "arg_types", "expected"), CALLS)
def test_result_types(function, arg_types, expected):
    assert compiled(function, *arg_types)[1] == expected


def test_a_constant_is_rounded_once_to_the_type_beside_it():
    assert "0d3FB999999999999A" in compiled(lambda x: ml.fmin(x, 0.1), float64)[0]
    assert "0f3DCCCCCD" in compiled(lambda x: ml.fmin(x, 0.1), float32)[0]


def test_a_variable_that_changes_is_not_a_constant():
    def accumulate(x):
        exponent = 2.0
        while exponent < x:
            exponent += ml.pow(x, exponent)
        return ml.pow(x, exponent)

    assert compiled(accumulate, float32)[1] == float64


@pytest.mark.parametrize("inline", ["never", "always"])
def test_constants_are_seen_inside_device_functions(h100, inline):
    inner = cuda.jit(device=True, inline=inline)(lambda x: ml.pow(ml.tanh(x, max_ulp=1), 1.5))
    assert compiled(lambda x: inner(x), float32)[1] == float32


@pytest.mark.parametrize(("arch", "cc"), [("75", (7, 5)), ("90", (9, 0))])
def test_max_ulp_follows_the_architecture(arch, cc):
    program = select("tanh", (BF16,), Target("cuda", arch), 1).program
    text = compiled(lambda x: ml.tanh(x, max_ulp=1), bfloat16, cc=cc)[0]
    assert ("tanh.approx" in text) == ("tanh.approx" in repr(program))
    assert arch != "75" or "cvt.rn.bf16" not in text


@pytest.mark.parametrize(
    ("function", "arg_type", "message"),
    [
        (lambda x: ml.fast_sinf(x), float64, r"cannot take \(float64\)\. Convert to one of: .*\(float32\)"),
        (lambda x: ml.clz(x), float32, r"Convert to one of: \(int32\)"),
        (lambda x: ml.ldexp(x, 2.5), float32, "ldexp cannot take"),
        (lambda x: ml.sin(x), float32[:], "takes real scalars, not array"),
        (lambda x: ml.sin(x, 1), float32, r"sin\(x\): too many"),
        (lambda x: ml.tanh(x, max_ulp=x), float32, "max_ulp must be a constant"),
        (lambda x: ml.tanh(x, max_ulp=0.25), float32, r"max_ulp=0\.25.*0\.5"),
    ],
)
def test_a_refusal_says_what_would_work(function, arg_type, message):
    with pytest.raises(TypingError, match=message):
        compiled(function, arg_type)


def test_a_call_on_the_host_points_to_the_reference():
    with pytest.raises(UsageError, match=r"mathlib\.reference\.erf"):
        ml.erf(1.0)


@pytest.mark.parametrize(
    ("function", "dtype", "message"),
    [
        (lambda x: x * 0.5, F32, r"returns float64 for \(float32\), not float32.*float32\(0\.5\)"),
        (lambda x: float32(x), F16, "returns float32 for"),
        (lambda x: (x, x), F64, "returns UniTuple"),
        (lambda x: None, F32, "must take scalars and return its result"),
    ],
)
def test_a_users_function_of_the_wrong_type_is_refused(h100, function, dtype, message):
    signature = Signature((dtype,), (dtype,))
    kernel = launch.elementwise(cuda.jit(device=True)(function), signature)
    with pytest.raises(CandidateError, match=message):
        cuda.compile_ptx(kernel, launch.kernel_types(signature), cc=(9, 0))


@pytest.mark.parametrize("name", ["remquo", "isnan", "jn"])
def test_the_launchers_kernel_loads_each_argument_and_stores_each_result(name):
    signature = FUNCTIONS[name].signatures[1]
    kernel = launch.elementwise(getattr(ml, name), signature)
    text, _ = cuda.compile_ptx(kernel, launch.kernel_types(signature), cc=(9, 0))
    stored = [int(bits) for bits in re.findall(r"st\.global\.[a-z](\d+)", text)]
    assert stored == [dtype.storage.bits for dtype in signature.results]
    assert len(re.findall(r"ld\.global\.[a-z]\d", text)) == len(signature.args)
