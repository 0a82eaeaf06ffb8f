"""The exhaustive float32 sweep beside the functions evaluated alone, and beside the same sweep in CuPy ufuncs."""

import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cupy as cp
import numpy as np

from mathlib.accuracy.gpu import Gpu, Kernel, find_gpu
from mathlib.accuracy.judging.device_judge import DeviceJudge
from mathlib.accuracy.planning.plan import plan
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.running.job import Job
from mathlib.accuracy.running.shards import precompile

UFUNCS = ("exp", "sin", "tanh")
KERNEL_MS: list[float] = []
CHUNK = 1 << 26
ALONE_BLOCKS = 1 << 14
ALONE = """
#define MATHLIB_ONLY
#define MATHLIB_USE_NAME
#include <mathlib.hpp>
extern "C" __global__ void alone(TYPE* out) {
  TYPE total = 0;
#pragma unroll 1
  for (unsigned i = threadIdx.x; i < 1 << 18; i += blockDim.x)
    total += mathlib::NAME((TYPE)__uint_as_float(blockIdx.x << 18 | i));
  if (total == 1) *out = total;
}
"""


def seconds(run: Callable[[], object]) -> float:
    """Wall time, the better of two runs."""
    return min(timeit.repeat(run, number=1, repeat=2))


class TimedGpu(Gpu):
    """Its kernels leave their time on the device in KERNEL_MS."""

    def load(self, binary: bytes, *names: str) -> list[Kernel]:
        def timed(kernel: Kernel, *args: object) -> None:
            start, end = cp.cuda.Event(), cp.cuda.Event()
            start.record()
            kernel(*args)
            end.record()
            end.synchronize()
            KERNEL_MS.append(cp.cuda.get_elapsed_time(start, end))

        return [partial(timed, kernel) for kernel in super().load(binary, *names)]


def compiled(job: Job) -> list[bytes]:
    assert job.gpu is not None
    precompile(job)
    source = ALONE.replace("NAME", job.setup.function)
    return [job.gpu.compile(source.replace("TYPE", ctype)) for ctype in ("double", "float")]


def ufunc_sweep(name: str) -> tuple[float, int, int, int]:
    """Less than the kernel finds: the largest error, its input, the most steps and the misrounded count."""
    function, found = getattr(cp, name), []
    for start in range(0, 1 << 32, CHUNK):
        x = (cp.arange(CHUNK, dtype=np.uint32) + np.uint32(start)).view(np.float32)
        got, exact = function(x), function(x.astype(np.float64))
        expected = exact.astype(np.float32)
        finite = cp.isfinite(expected)
        error = cp.where(finite, cp.ldexp(cp.abs(got - exact), 24 - cp.maximum(cp.frexp(exact)[1], -125)), 0)
        steps = cp.where(finite, cp.abs(got.view(np.int32) - expected.view(np.int32)), 0)
        worst = error.argmax()
        found.append((float(error[worst]), start + int(worst), int(steps.max()), int(cp.count_nonzero(steps))))
    return *max(found)[:2], max(each[2] for each in found), sum(each[3] for each in found)


def main() -> None:
    planned, gpu = plan(Query(target="cuda")), TimedGpu(**vars(find_gpu()))
    with ThreadPoolExecutor() as threads:
        binaries = list(threads.map(compiled, planned.jobs))
    print(f"{gpu.name}, {gpu.toolkit}; kernel time in ms for 2^32 inputs")
    print(f"{'':14} {'sweep':>8} {'float64':>8} {'float32':>8}")
    kernels, wall, out = {}, {}, cp.empty(1)
    for job, alone in zip(planned.jobs, binaries, strict=True):
        name, judge = job.setup.function, DeviceJudge(gpu, job.oracle, job.space, False, job.candidate)
        KERNEL_MS.clear()
        wall[name] = seconds(partial(judge.run, job.swept_boxes(0)))
        for binary in alone:
            seconds(partial(*gpu.load(binary, "alone"), ALONE_BLOCKS, out))
        kernels[name] = np.reshape(KERNEL_MS, (3, -1)).min(axis=1)
        print(f"{name:14}", *(f"{each:8.1f}" for each in kernels[name]))
    sweep, doubles, singles = sum(kernels.values())
    print(f"{'total':14} {sweep:8.1f} {doubles:8.1f} {singles:8.1f}")
    print(f"sweep / float64 alone: {sweep / doubles:.2f}x (limit 2x); sweep / float32 alone: {sweep / singles:.2f}x")
    ufuncs, fused = sum(seconds(partial(ufunc_sweep, name)) for name in UFUNCS), sum(wall[name] for name in UFUNCS)
    print(f"{', '.join(UFUNCS)}, wall time: {ufuncs:.3f} s in ufuncs, {fused:.3f} s fused")
    print(f"ufuncs / fused: {ufuncs / fused:.1f}x (at least 10x)")


if __name__ == "__main__":
    main()
