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
FEW_BLOCKS = 132 * 2
"""As many warps as a matmul or attention kernel has."""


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


def milliseconds(kernels, blocks, x):
    """Of each kernel, which takes a number of blocks, x and an output. They must give the same sums."""
    import cupy

    outputs = [cupy.full_like(x, k) for k in range(len(kernels))]
    rounds = [[cupy.cuda.Event() for _ in range(len(kernels) + 1)] for _ in range(9)]
    for start, *ends in rounds:
        kernels[0](BLOCKS, x, outputs[0])  # keeps the GPU busy while the timed launches are queued
        start.record()
        for kernel, output, end in zip(kernels, outputs, ends, strict=True):
            kernel(blocks, x, output)
            end.record()
    expected, *others = (output[: blocks * THREADS * EACH : 97].get() for output in outputs)
    for output in others:
        np.testing.assert_allclose(output, expected, rtol=1e-4, atol=1e-2)
    times = [[cupy.cuda.get_elapsed_time(*pair) for pair in itertools.pairwise(events)] for events in rounds]
    return list(map(statistics.median, zip(*times, strict=True)))


def loaded(cubin, entry):
    import cupy

    (module := cupy.cuda.Module()).load(cubin)
    kernel = module.get_function(entry)
    return lambda blocks, *arrays: kernel((blocks,), (THREADS,), arrays)


def run(cubins):
    binaries = compile_each([triton_launch(*call) for call in CALLS], Target("cuda", "90"))
    import cupy

    x = cupy.asarray(np.random.default_rng(0).uniform(0.1, 3, BLOCKS * THREADS * EACH).astype(np.float32))
    print(f"{setting()}. CuTe DSL's time over Triton's.\n")
    print("| Call | Full GPU | Renamed | 8 warps an SM | Renamed |\n|---|--:|--:|--:|--:|")
    rows = []
    for (name, request), binary, both in zip(CALLS, binaries, cubins, strict=True):
        kernels = [Kernel(binary), *(loaded(*each) for each in both)]
        times = [milliseconds(kernels, blocks, x) for blocks in (BLOCKS, FEW_BLOCKS)]
        rows.append([ours / theirs for theirs, *both_names in times for ours in both_names])
        show(f"`{name}`, `{request}`", rows[-1])
    show("Geometric mean", map(statistics.geometric_mean, zip(*rows, strict=True)))


def show(label, ratios):
    print(f"| {label} | {' | '.join(f'{ratio:.3f}' for ratio in ratios)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("compile", "run"))
    parser.add_argument("file", type=Path)
    options = parser.parse_args()
    if options.step == "compile":
        options.file.write_bytes(pickle.dumps([[in_cute(*call, each) for each in (False, True)] for call in CALLS]))
    else:
        run(pickle.loads(options.file.read_bytes()))
