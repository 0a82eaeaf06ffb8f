"""Narrow formats as `dtype` and `result_dtype`, through the host's judge and the device's."""

import math

import mpmath
import numpy as np
import pytest
from codes.thorough import thorough
from engine.rig import JUDGES, judged
from triton_kernels.kernels import define

import mathlib
from mathlib.accuracy import array_reference
from mathlib.core.errors import CandidateError, UsageError
from mathlib.core.floats import round_to, to_float64
from mathlib.core.formats import BF16, E2M1, E2M3, E4M3, E4M3_UZ, E5M2, E8M0, INT4, INT8, NARROW, TF32, UINT8
from mathlib.reference import decode, encode
from mathlib.report import Report, render

each_judge = pytest.mark.parametrize("judge", JUDGES)
ONE_OF_EACH_KIND = [E4M3, E5M2, E4M3_UZ, E8M0, E2M1, INT8]


def faults(result):
    return result.inputs - result.tally.histogram[0]


@each_judge
@pytest.mark.parametrize("fmt", ONE_OF_EACH_KIND, ids=str)
def test_a_right_quantiser_passes_whether_or_not_it_saturates(judge, fmt):
    for saturate in (True, False):
        result = judged(judge, lambda x, s=saturate: encode(x, fmt, saturate=s), "x", "bfloat16", result_dtype=fmt)
        assert (result.inputs, faults(result), result.max_ulp, result.is_proof) == (1 << 16, 0, 0.5, True)


@each_judge
@pytest.mark.parametrize("fmt", ONE_OF_EACH_KIND, ids=str)
def test_every_wrong_code_is_counted(judge, fmt):
    x = np.arange(1 << 16, dtype=np.uint16).view(BF16.numpy)
    result = judged(judge, lambda x: encode(x, fmt, "zero"), "x", "bfloat16", result_dtype=fmt)
    assert faults(result) == np.count_nonzero(encode(x, fmt, "zero") != encode(x, fmt))
    assert 0.9 < result.max_ulp < 1 and result.special_mismatches == 0


@each_judge
def test_an_integer_result_must_round_and_saturate(judge):
    def quantiser(fmt, rounding=np.rint, limit=None):
        def function(x):
            whole = np.clip(rounding(np.nan_to_num(to_float64(x))), *(limit or (fmt.min, fmt.max)))
            return whole.astype(np.int64).astype(fmt.numpy)

        return judged(judge, function, "x", "bfloat16", result_dtype=fmt.numpy)

    assert [(faults(each), each.max_ulp) for each in map(quantiser, (UINT8, INT4))] == [(0, 0.5)] * 2
    assert quantiser(INT8, np.trunc).max_ulp == 1 - 2**-8
    assert quantiser(INT8, limit=(-128, 128)).max_ulp == 255
    assert quantiser(INT8, limit=(-127, 127)).max_ulp == 1


@each_judge
def test_a_float32_result_counts_as_the_tf32_that_a_tensor_core_reads(judge):
    def third(x):
        return to_float64(x) / 3

    rounded = judged(judge, lambda x: encode(third(x), TF32), "x/3", "bfloat16", result_dtype="tf32")
    assert faults(rounded) == 0 and math.isclose(rounded.max_ulp, 1 / 3)
    cut = judged(judge, lambda x: third(x).astype(np.float32), "x/3", "bfloat16", result_dtype="tf32")
    assert faults(cut) > 0 and math.isclose(cut.max_ulp, 2 / 3)


@each_judge
def test_overflowing_too_early_and_losing_a_nan_are_mismatches(judge):
    def early(x):
        return np.where(abs(to_float64(x)) > 448, np.uint8(0x7F), encode(x, E4M3))

    assert judged(judge, early, "x", "bfloat16", result_dtype=E4M3).special_mismatches == 2 * len(range(450, 465, 2))
    lossy = judged(judge, lambda x: encode(np.nan_to_num(to_float64(x)), E4M3), "x", "bfloat16", result_dtype=E4M3)
    assert lossy.special_mismatches == 2 * 127


@each_judge
def test_ties_that_go_away_from_zero_fail_correct_rounding(judge):
    def sloppy(x):
        return encode(to_float64(x) * (1 + 2.0**-30), E2M1)

    result = judged(judge, sloppy, "x", "bfloat16", result_dtype=E2M1)
    assert faults(result) == 2 * len([0.25, 1.25, 2.5, 5]) and result.misrounded


@pytest.mark.parametrize("fmt", [E4M3_UZ, E2M3, E8M0, INT8, TF32], ids=str)
@pytest.mark.parametrize(
    "against", ["sinh", "sinh(x)", mpmath.sinh, array_reference(np.sinh)], ids=["name", "formula", "mpmath", "array"]
)
def test_an_activation_that_ends_in_a_narrow_format(against, fmt):
    def fused(x):
        return encode(np.sinh(to_float64(x)), fmt)

    result = mathlib.measure(fused, against, dtype="bfloat16", result_dtype=fmt, target="cpu", range=(-9, -0.01))
    assert faults(result) == 0


@pytest.mark.parametrize("fmt", NARROW, ids=str)
def test_a_narrow_argument(fmt):
    widened = mathlib.measure(lambda x: decode(x, fmt), "x", dtype=fmt, result_dtype="float32", target="cpu")
    assert (widened.inputs, widened.max_ulp, faults(widened)) == (1 << fmt.bits, 0, 0)
    for name, function in (("exp", np.exp), ("fabs", np.abs)):
        result = mathlib.measure(lambda x, f=function: round_to(f(to_float64(x)), fmt), name, dtype=fmt, target="cpu")
        assert faults(result) == 0
    values = decode(np.arange(1 << fmt.bits), fmt)
    ranged = mathlib.measure(lambda x: x, "x", dtype=fmt, target="cpu", range=(-1e9, 1), rtol=0.01)
    assert ranged.inputs == np.count_nonzero((values >= -1e9) & (values <= 1)) and ranged.passes_gate


def test_two_narrow_arguments_and_torch():
    torch = pytest.importorskip("torch")

    def product(x, y):
        return (x.float() * y.float()).to(torch.float8_e5m2)

    result = mathlib.measure(product, "x*y", dtype=torch.float8_e4m3fn, result_dtype=torch.float8_e5m2, target="cpu")
    assert (result.inputs, faults(result)) == (1 << 16, 0)


def test_reports_say_how_overflow_was_judged():
    result = mathlib.measure(
        lambda x: encode(to_float64(x), E4M3), "x", dtype="e5m2", result_dtype="e4m3", target="cpu"
    )
    assert "<svg" in render(Report({}, (result,)), "html")
    for style in ("markdown", "csv"):
        assert "beyond 448, saturating and overflowing both count as right" in render(Report({}, (result,)), style)


def test_bad_input():
    with pytest.raises(UsageError, match=r"float8_e4m3fn.*float4_e2m1fn"):
        mathlib.measure(lambda x: x, "x", result_dtype="float8", target="cpu")
    with pytest.raises(CandidateError, match="float8_e5m2, not float8_e4m3fn"):
        mathlib.measure(lambda x: x.astype(E5M2.numpy), "x", result_dtype=E4M3, target="cpu")


def triton_function(expression):
    return define(f"@triton.jit\ndef function(x):\n    return {expression}")["function"]


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("expression", "fmt"),
    [
        ("x.to(tl.float8e4nv)", E4M3),
        *(pytest.param(f"ml.encode(x, '{f}', saturate=False)", f, marks=thorough) for f in ONE_OF_EACH_KIND),
    ],
    ids=str,
)
def test_all_of_float32_on_the_gpu(expression, fmt):
    result = mathlib.measure(triton_function(expression), "x", result_dtype=fmt)
    assert (result.inputs, faults(result), result.max_ulp, result.is_proof) == (1 << 32, 0, 0.5, True)


@pytest.mark.gpu
@thorough
def test_other_kinds_of_function_on_the_gpu():
    import cupy
    from numba import cuda

    import mathlib.numba as ml

    twice = mathlib.measure(triton_function("x.to(tl.float16).to(tl.float8e4nv)"), "x", result_dtype=E4M3)
    assert math.isclose(twice.max_ulp, 0.5 + 2.0**-8)
    gelu = mathlib.measure(triton_function("ml.encode(ml.gelu(x), 'e4m3')"), "gelu", result_dtype=E4M3, max_ulp=0.51)
    assert gelu.passes_gate and gelu.is_complete
    right = [
        ("mathlib::encode<mathlib::Format::float4_e2m1fn>(x)", "float32", E2M1),
        ("mathlib::encode<mathlib::Format::tf32>(x)", "float32", TF32),
        (triton_function("ml.decode(ml.encode(x, 'tf32'), 'tf32')"), "float32", TF32),
        (triton_function("ml.encode(x, 'int8').to(tl.int8)"), "float32", INT8),
        (cuda.jit(device=True)(lambda x: ml.decode(ml.encode(x, "tf32"), "tf32")), "float32", TF32),
        ("__nv_cvt_float_to_fp8(x, __NV_SATFINITE, __NV_E5M2)", "float32", E5M2),
        (cuda.jit(device=True)(lambda x: ml.encode(x, "e2m3")), "float16", E2M3),
        (triton_function("x.to(tl.float32)"), E5M2, "float32"),
        (triton_function("ml.decode(x, 'e2m1')"), E2M1, "float32"),
        (lambda x: (cupy.asarray(x).astype(np.uint16) << 8).view(np.float16), E5M2, "float16"),
    ]
    for function, dtype, result_dtype in right:
        assert faults(mathlib.measure(function, "x", dtype=dtype, result_dtype=result_dtype)) == 0, function
