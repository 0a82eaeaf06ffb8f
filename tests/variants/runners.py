"""Many `max_ulp` calls in one kernel, through Triton or through the header, with any options."""

import numpy as np
import triton
import triton.language as tl

import mathlib.triton as ml
from mathlib.catalog import STANDARD
from mathlib.cpp import callers, include_dir
from mathlib.cuda import nvrtc
from mathlib.dispatch import tiers
from mathlib.triton import internals, launch
from mathlib.triton.dtypes import to_triton

BLOCK = 128


def selections(fmt, target, functions=STANDARD):
    """Each choice that `max_ulp` can make, as (name, its bound)."""
    calls = []
    for function in functions:
        best = np.inf
        for offer in tiers.implementations(function.name, fmt, target):
            if offer.bound is not None and offer.bound < best:
                best = offer.bound
                calls.append((function.name, best))
    return calls


@triton.jit
def _each_call(source, results, count, functions: tl.constexpr, requests: tl.constexpr, block: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    x = tl.load(source + offsets)
    for i in tl.static_range(len(functions)):
        tl.store(results + i * count + offsets, functions[i](x, max_ulp=requests[i]))


def triton_binary(calls, fmt, target, ftz, fusion):
    names, requests = zip(*calls, strict=True)
    types = {"source": f"*{to_triton(fmt)}", "results": f"*{to_triton(fmt)}", "count": "i64"}
    constants = {"functions": tuple(getattr(ml, name) for name in names), "requests": requests, "block": BLOCK}
    options = {launch.FLUSH_OPTION[target.backend]: ftz, "enable_fp_fusion": fusion}
    return internals.compile_binary(_each_call, types, constants, [], target, options)


def header_binary(calls, fmt, target, flags):
    kind = callers.cpp_type(fmt)
    lines = [
        "#include <mathlib.hpp>",
        f'extern "C" __global__ void each_call({kind}* source, {kind}* results, long long count) {{',
        f"int i = blockIdx.x * {BLOCK} + threadIdx.x;",
    ]
    for row, (name, request) in enumerate(calls):
        limit = "mathlib::max_ulp<{}, {}>".format(*request.as_integer_ratio())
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


def in_triton(calls, fmt, ftz, fusion):
    return _runner(launch.Kernel(triton_binary(calls, fmt, launch.current_target(), ftz, fusion)), len(calls))


def in_header(calls, fmt, *flags):
    import cupy

    module = cupy.cuda.function.Module()
    module.load(header_binary(calls, fmt, launch.current_target(), flags))
    return _runner(lambda blocks, *args: module.get_function("each_call")((blocks,), (BLOCK,), args), len(calls))
