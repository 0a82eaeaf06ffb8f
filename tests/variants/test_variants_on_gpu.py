"""Every choice that `max_ulp` can make on this GPU, on every input, whatever the options."""

from functools import partial

import numpy as np
import pytest
from variants.judge import Judge, every_input
from variants.runners import in_header, in_triton, selections

import mathlib
from mathlib.algorithms import variants
from mathlib.catalog import FUNCTIONS
from mathlib.core.formats import BF16, F16, F32
from mathlib.core.request import Request
from mathlib.triton.launch import current_target

pytestmark = pytest.mark.gpu

WAYS = {
    "triton": partial(in_triton, ftz=True, fusion=True),
    "triton-neither": partial(in_triton, ftz=False, fusion=False),
    "header-flush": lambda calls, fmt: in_header(calls, fmt, "--ftz=true"),
    "header-no-fusion": lambda calls, fmt: in_header(calls, fmt, "--fmad=false"),
    "header-fast-math": lambda calls, fmt: in_header(calls, fmt, "--use_fast_math"),
}
ROUNDED = [name for (name, fmt), each in variants().items() if fmt == F32 and any(v.corrected for v in each)]
OWN_FLOAT32 = [FUNCTIONS[name] for name in ROUNDED]


def assert_meets(measurement, max_ulp):
    assert measurement.coverage == "exhaustive"
    assert (measurement.special_mismatches, measurement.flushed) == (0, 0)
    assert measurement.max_ulp <= max_ulp
    assert max_ulp > 0.5 or (measurement.misrounded, measurement.unsettled) == (0, 0)


@pytest.mark.parametrize("way", ["header", *WAYS])
@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
def test_16_bit_bounds_hold(fmt, way):
    import cupy

    calls = selections(fmt, current_target())
    results = WAYS.get(way, in_header)(calls, fmt)(cupy.arange(1 << 16, dtype=np.uint16)).get().view(fmt.numpy)
    assert len(calls) > 50
    for (name, max_ulp), row in zip(calls, results, strict=True):
        assert not Judge(name, every_input(fmt)).failures(row, Request(max_ulp=max_ulp)), (name, max_ulp)


@pytest.mark.parametrize("name", ROUNDED)
def test_float32_is_correctly_rounded(name):
    assert_meets(mathlib.measure(name, dtype="float32", target="cuda", request="max_ulp=0.5"), 0.5)


@pytest.mark.parametrize("way", WAYS)
def test_options_change_no_float32_result(way):
    import cupy

    calls, chunk = selections(F32, current_target(), OWN_FLOAT32), 1 << 22
    usual, other = in_header(calls, F32), WAYS[way](calls, F32)
    note_differences = cupy.ElementwiseKernel(
        "uint32 a, uint32 b, int64 chunk",
        "raw int32 differs",
        "if (a != b && !((a << 1) > 0xff000000u && (b << 1) > 0xff000000u)) differs[i / chunk] = 1",
    )
    differs, inputs = cupy.zeros(len(calls), np.int32), cupy.arange(chunk, dtype=np.uint32)
    for _ in range((1 << 32) // chunk):
        note_differences(usual(inputs), other(inputs), chunk, differs)
        inputs += chunk
    assert len(calls) >= len(OWN_FLOAT32)
    assert not [call for call, flag in zip(calls, differs.get(), strict=True) if flag]


@pytest.mark.parametrize("ftz", [False, True])
@pytest.mark.parametrize(
    ("name", "dtype", "max_ulp"),
    [
        ("exp", "bfloat16", 1),
        ("sin", "bfloat16", 0.5),
        ("erfinv", "bfloat16", 0.5),
        ("log1p", "float16", 0.5),
        ("exp", "float32", 0.5),
        ("log", "float32", 0.5),
        ("erf", "float32", 2),
    ],
)
def test_numba_meets_the_bound(name, dtype, max_ulp, ftz):
    pytest.importorskip("numba.cuda")
    assert_meets(
        mathlib.measure(name, dtype=dtype, target="cuda", via="numba", ftz=ftz, request={"max_ulp": max_ulp}), max_ulp
    )
