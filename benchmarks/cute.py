"""Time requests in a compute-bound CuTe DSL kernel, against the same calls in Triton. For an H100 or H200.

python benchmarks/cute.py compile FILE    # needs CuTe DSL, and no GPU
python benchmarks/cute.py run FILE        # needs the GPU, CuPy and Triton

ptxas schedules a kernel differently if "cutlass" is in its name, which is CuTe's default. So both names are timed.
"""

import argparse
import itertools
import pickle
import statistics
from pathlib import Path

import numpy as np
import triton
import triton.language as tl
from timing import Launch, compile_each, setting

import mathlib.triton as ml
from mathlib.core.formats import F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.triton.launch import Kernel, requested

CALLS = [
    *((name, "rtol=2**-9") for name in ("exp", "log", "tanh", "erf", "sigmoid", "silu", "gelu", "softplus", "mish")),
    *((name, "stored_as=bfloat16") for name in ("gelu_tanh", "log1p", "sin")),
    *((name, "max_ulp=4") for name in ("gelu", "expm1", "cos")),
    *((name, "max_ulp=2,portable") for name in ("exp", "log", "tanh")),
    *((name, "max_ulp=0.5") for name in ("exp", "log")),
]
THREADS, EACH, STEPS, BLOCKS = 128, 8, 512, 132 * 48
"""A thread holds EACH elements, and sums the function of each at STEPS points."""


@triton.jit
def _in_triton(source, out, function: tl.constexpr, request: tl.constexpr, block: tl.constexpr, steps: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    x = tl.load(source + offsets)
    total = tl.zeros_like(x)
    for _ in range(steps):
        total += requested(function, (x,), request)
        x += 0.001
    tl.store(out + offsets, total)


def triton_launch(name, request):
    constants = {"function": getattr(ml, name), "request": request, "block": THREADS * EACH, "steps": STEPS}
    return Launch(_in_triton, F32, constants, BLOCKS, {"num_warps": THREADS // 32})


def in_cute(name, request, is_renamed):
    import mathlib.cute
    from mathlib.cute.internals import binary, cute, cutlass

    function, keywords = getattr(mathlib.cute, name), Request.parse(request).keywords

    def own_elements(address):
        start = address + (cute.arch.block_idx()[0] * THREADS + cute.arch.thread_idx()[0]) * (4 * EACH)
        pointer = cute.make_ptr(cutlass.Float32, start, cutlass.AddressSpace.gmem, assumed_align=16)
        return cute.make_tensor(pointer, cute.make_layout((EACH,)))

    @cute.kernel
    def kernel(source: cutlass.Int64, out: cutlass.Int64):
        x = own_elements(source).load()
        total = cute.zeros_like(x)
        for _ in range(STEPS):
            total += function(x, **keywords)
            x += 0.001
        own_elements(out).store(total)

    @cute.jit
    def launch(source: cutlass.Int64, out: cutlass.Int64):
        kernel(source, out).launch(grid=(BLOCKS, 1, 1), block=(THREADS, 1, 1))

    kernel.set_name_prefix("", remove_cutlass_symbol=is_renamed)
    compiled = binary(launch, [cutlass.Int64(0), cutlass.Int64(0)], "90a")
    return compiled.cubin, compiled.kernel


def run(cubins):
    binaries = compile_each([triton_launch(*call) for call in CALLS], Target("cuda", "90"))
    import cupy

    x = cupy.asarray(np.random.default_rng(0).uniform(0.1, 3, BLOCKS * THREADS * EACH).astype(np.float32))
    print(f"{setting()}\n\n| Call | Triton, µs | CuTe DSL over that | Renamed |\n|---|---|---|---|")
    for (name, request), binary, both in zip(CALLS, binaries, cubins, strict=True):
        theirs, ours, outputs = Kernel(binary), [], [cupy.full_like(x, k) for k in range(3)]
        for cubin, entry in both:
            (module := cupy.cuda.Module()).load(cubin)
            ours.append(module.get_function(entry))
        rounds = [[cupy.cuda.Event() for _ in range(4)] for _ in range(9)]
        for start, middle, *ends in rounds:
            start.record()
            theirs(BLOCKS, x, outputs[0])
            middle.record()
            for kernel, output, end in zip(ours, outputs[1:], ends, strict=True):
                kernel((BLOCKS,), (THREADS,), (x, output))
                end.record()
        for output in outputs[1:]:
            np.testing.assert_allclose(output.get()[::97], outputs[0].get()[::97], rtol=1e-4, atol=1e-2)
        times = [[cupy.cuda.get_elapsed_time(*pair) for pair in itertools.pairwise(events)] for events in rounds]
        first, usual, renamed = map(statistics.median, zip(*times, strict=True))
        print(f"| `{name}`, `{request}` | {1000 * first:.0f} | {usual / first:.3f} | {renamed / first:.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("compile", "run"))
    parser.add_argument("file", type=Path)
    options = parser.parse_args()
    if options.step == "compile":
        options.file.write_bytes(pickle.dumps([[in_cute(*call, each) for each in (False, True)] for call in CALLS]))
    else:
        run(pickle.loads(options.file.read_bytes()))
