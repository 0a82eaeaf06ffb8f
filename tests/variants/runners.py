"""Many requests in one kernel, through Triton or through the header, with any options. A number is a `max_ulp`."""

from dataclasses import replace

import numpy as np
import triton
import triton.language as tl

import mathlib.triton as ml
from mathlib.catalog import STANDARD, Signature
from mathlib.core.request import Request
from mathlib.cpp import callers, include_dir
from mathlib.cuda import nvrtc
from mathlib.dispatch.requests import selection
from mathlib.triton import internals, launch
from mathlib.triton.dtypes import to_triton

BLOCK = 128


def choices(fmt, target, functions=STANDARD):
    """Each choice that a request can make, as (name, the tightest request that makes it)."""
    return [
        (function.name, replace(guarantee.bound, portable=False))
        for function in functions
        for offer in selection.ladder(function, Signature((fmt,), (fmt,)), target, False)
        for guarantee in offer.guarantees
    ]


def selections(fmt, target, functions=STANDARD):
    """Those that `max_ulp` alone can make, as (name, its bound), less vendor code whose last bit options may change."""
    return [
        (name, request.max_ulp)
        for name, request in choices(fmt, target, functions)
        if request.max_ulp and request == Request(max_ulp=request.max_ulp)
        if fmt.bits == 16 or "vendor-float32" not in selection.select(name, [fmt], target, request).implementation
    ]


@triton.jit
def _each_call(source, results, count, functions: tl.constexpr, requests: tl.constexpr, block: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    x = tl.load(source + offsets)
    for i in tl.static_range(len(functions)):
        tl.store(results + i * count + offsets, launch.requested(functions[i], (x,), requests[i]))


def triton_binary(calls, fmt, target, ftz, fusion, **others):
    names, requests = zip(*((name, str(selection.as_request(each))) for name, each in calls), strict=True)
    types = {"source": f"*{to_triton(fmt)}", "results": f"*{to_triton(fmt)}", "count": "i64"}
    constants = {"functions": tuple(getattr(ml, name) for name in names), "requests": requests, "block": BLOCK}
    options = {launch.FLUSH_OPTION[target.backend]: ftz, "enable_fp_fusion": fusion, **others}
    return internals.compile_binary(_each_call, types, constants, [], target, options)


def header_binary(calls, fmt, target, flags):
    kind = callers.cpp_type(fmt)
    lines = [
        "#define MATHLIB_ONLY",
        *{f"#define MATHLIB_USE_{name}" for name, _ in calls},
        "#include <mathlib.hpp>",
        f'extern "C" __global__ void each_call({kind}* source, {kind}* results, long long count) {{',
        f"int i = blockIdx.x * {BLOCK} + threadIdx.x;",
    ]
    for row, (name, request) in enumerate(calls):
        limit = callers.request_argument(selection.as_request(request))
        lines.append(f"results[{row} * count + i] = mathlib::{name}(source[i], {limit});")
    source = "\n".join([*lines, "}"])
    return nvrtc.build(source, target.arch, [f"-I{include_dir()}", *flags])


def _runner(kernel, rows):
    def run(inputs):
        """From a device array of bits to one with a row for each call."""
        import cupy

        results = cupy.empty((rows, inputs.size), inputs.dtype)
        kernel(inputs.size // BLOCK, inputs, results, np.int64(inputs.size))
        return results

    return run


def in_triton(calls, fmt, ftz, fusion, **others):
    binary = triton_binary(calls, fmt, launch.current_target(), ftz, fusion, **others)
    return _runner(launch.Kernel(binary), len(calls))


def in_header(calls, fmt, *flags):
    import cupy

    module = cupy.cuda.function.Module()
    module.load(header_binary(calls, fmt, launch.current_target(), flags))
    return _runner(lambda blocks, *args: module.get_function("each_call")((blocks,), (BLOCK,), args), len(calls))
