"""Compile Triton kernels on every core, and time them on an NVIDIA GPU.

A workload has `launch(function)`, which gives a `Launch`, and `arrays()`, which gives the kernel's arguments with the
output last.
"""

import itertools
import multiprocessing
import os
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import triton

from mathlib.core.formats import Format
from mathlib.core.targets import Target
from mathlib.triton import internals, launch
from mathlib.triton.dtypes import to_triton

_launches: Sequence["Launch"] = ()


class Launch(NamedTuple):
    """Every parameter that is not a constant points to `fmt`."""

    kernel: triton.JITFunction
    fmt: Format
    constants: dict[str, Any]
    programs: int
    options: dict[str, Any] | None = None

    def compiled(self, target: Target) -> internals.Binary:
        pointers = {name: f"*{to_triton(self.fmt)}" for name in self.kernel.arg_names if name not in self.constants}
        aligned = [(position,) for position in range(len(pointers))]
        return internals.compile_binary(self.kernel, pointers, self.constants, aligned, target, self.options or {})


class Timing(NamedTuple):
    seconds: float
    difference: float
    """From the output of the workload's first function, relative to its norm. Only for bfloat16."""


def random_bfloat16(*shape: int, deviation: float = 1.0):
    """The bits of normally distributed values."""
    import cupy

    values = cupy.random.default_rng(np.random.randint(1 << 31)).standard_normal(shape, np.float32)
    return ((values * np.float32(deviation)).view(np.uint32) >> 16).astype(np.uint16)


def as_float32(bfloat16_bits):
    return (bfloat16_bits.astype(np.uint32) << 16).view(np.float32)


def setting() -> str:
    import cupy

    device = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    return f"{device}, Triton {triton.__version__}"


def _compile_one(index: int, target: Target) -> internals.Binary:
    return _launches[index].compiled(target)


def compile_each(launches: Sequence[Launch], target: Target) -> list[internals.Binary]:
    """Forked workers inherit the kernels, which cannot be pickled. They only compile, so CUDA does not mind."""
    global _launches
    _launches = launches
    launches[0].compiled(target)  # so that each worker need not hash Triton and mathlib for its cache key
    with multiprocessing.get_context("fork").Pool(min(len(launches), len(os.sched_getaffinity(0)))) as pool:
        return pool.starmap(_compile_one, [(index, target) for index in range(len(launches))], chunksize=1)


def time_each(cases: Sequence[tuple[Any, Any]], rounds: int = 15, burst: int = 3) -> list[Timing]:
    """For each (workload, function), the median over the rounds of the mean time in a burst of launches.

    Neighbouring cases of one workload share their arrays and take turns, so that a drifting clock slows all alike.
    """
    import cupy

    launches = [workload.launch(function) for workload, function in cases]
    kernels = map(launch.Kernel, compile_each(launches, launch.current_target()))
    timings = []
    for workload, group in itertools.groupby(zip(cases, launches, kernels, strict=True), key=lambda each: each[0][0]):
        arrays, runs = workload.arrays(), [(kernel, each.programs) for _, each, kernel in group]
        differences, first = [], None
        for kernel, programs in runs:
            arrays[-1].view(np.uint8).fill(0xFF)  # NaNs, which show up any element that is not written
            kernel(programs, *arrays)
            output = as_float32(arrays[-1].ravel()[::61])
            first = output if first is None else first
            differences.append(float((((output - first) ** 2).sum() / (first**2).sum()) ** 0.5))
        events = [[[cupy.cuda.Event(), cupy.cuda.Event()] for _ in range(rounds)] for _ in runs]
        for turn in range(rounds):
            for index in np.random.default_rng(turn).permutation(len(runs)):
                (kernel, programs), (start, end) = runs[index], events[index][turn]
                kernel(programs, *arrays)  # keeps the GPU busy while the timed launches are queued
                start.record()
                for _ in range(burst):
                    kernel(programs, *arrays)
                end.record()
        cupy.cuda.Device().synchronize()
        for own, difference in zip(events, differences, strict=True):
            milliseconds = statistics.median(cupy.cuda.get_elapsed_time(*pair) for pair in own)
            timings.append(Timing(milliseconds / 1000 / burst, difference))
    return timings
