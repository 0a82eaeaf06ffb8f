"""Every choice that a request can make on this GPU meets that request, on every input and under every option."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from codes.thorough import by_default
from variants.judge import Judge, every_input
from variants.runners import choices, in_header, in_triton

import mathlib
from mathlib.algorithms import variants
from mathlib.catalog import FUNCTIONS
from mathlib.core.formats import F32, SIXTEEN_BIT
from mathlib.cuda import nvrtc
from mathlib.triton.launch import current_target

pytestmark = pytest.mark.gpu

WAYS = {
    "triton": partial(in_triton, ftz=True, fusion=True),
    "triton-neither": partial(in_triton, ftz=False, fusion=False),
    "header": in_header,
    "header-flush-no-fusion": lambda calls, fmt: in_header(calls, fmt, "--ftz=true", "--fmad=false"),
    "header-fast-math": lambda calls, fmt: in_header(calls, fmt, "--use_fast_math"),
}
UNARY = [FUNCTIONS[name] for name, fmt in variants() if fmt == F32 and len(FUNCTIONS[name].params) == 1]
INEXACT = [function for function in UNARY if not function.exact]
CHUNK = 1 << 25
SCREEN_ERROR = 2**-20
"""In float32 ULPs: far more than the float64 function that judges can be off."""


def judge_binary(name, arch):
    source = Path(__file__).with_name("worst.cu").read_text()
    options = [f"-I{mathlib.include_dir()}", f"-DNAME={name}", "-DMATHLIB_ONLY", f"-DMATHLIB_USE_{name}"]
    return nvrtc.build(source, arch, options)


def worst_errors(name, calls, ways):
    """(way, request, error in the request's measure, input) over all 2^32 inputs."""
    import cupy

    module = cupy.cuda.function.Module()
    module.load(judge_binary(name, current_target().arch))
    judge, runners = module.get_function("judge"), [way(calls, F32) for way in ways.values()]
    bounds = cupy.array([(r.max_ulp or 0, r.rtol or 0, r.atol_in(F32), *r.range_of(0)) for _, r in calls], np.float64)
    worst, inputs = cupy.zeros((len(ways), len(calls)), np.uint64), cupy.arange(CHUNK, dtype=np.uint32)
    for _ in range((1 << 32) // CHUNK):
        for run, row in zip(runners, worst, strict=True):
            judge((CHUNK // 256,), (256,), (inputs, run(inputs), np.int64(CHUNK), bounds, np.int32(len(calls)), row))
        inputs += CHUNK
    found = worst.get().view(np.float32).reshape(len(ways), len(calls), 2).tolist()
    return [
        (way, request, error, x)
        for way, row in zip(ways, found, strict=True)
        for (_, request), (x, error) in zip(calls, row, strict=True)
    ]


@pytest.mark.parametrize("name", by_default(["exp", "tgamma"], [function.name for function in INEXACT]))
def test_float32(name):
    found = worst_errors(name, choices(F32, current_target(), [FUNCTIONS[name]]), WAYS)
    assert any(error > 0 for _, _, error, _ in found)
    assert [
        (way, str(request), error, x.hex())
        for way, request, error, x in found
        if error > (request.max_ulp + SCREEN_ERROR if request.max_ulp else (request.rtol or 0) * (1 + SCREEN_ERROR))
    ] == []


@pytest.mark.parametrize("way", by_default(["header-fast-math"], ["header-fast-math", "triton"]))
@pytest.mark.parametrize("fmt", SIXTEEN_BIT, ids=str)
def test_16_bit_calls_that_round_a_float32_result(fmt, way):
    import cupy

    calls = [(name, request) for name, request in choices(fmt, current_target(), INEXACT) if request.rtol]
    results = WAYS[way](calls, fmt)(cupy.arange(1 << 16, dtype=np.uint16)).get().view(fmt.numpy)
    judges = {name: Judge(name, every_input(fmt)) for name in dict(calls)}
    assert calls
    assert [(n, str(r)) for (n, r), row in zip(calls, results, strict=True) if judges[n].failures(row, r)] == []


@pytest.mark.parametrize(("name", "asked"), [("exp2", "rtol=2**-9,range=:0"), ("cbrt", "max_ulp=2")])
def test_numba_meets_a_request_under_fast_math(name, asked):
    pytest.importorskip("numba.cuda")
    found = mathlib.measure(name, dtype="float32", target="cuda", via="numba", ftz=True, request=asked, samples=1 << 24)
    assert found.passes_gate and found.inputs >= 1 << 24
