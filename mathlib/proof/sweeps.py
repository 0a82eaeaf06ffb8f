"""Runs a program on every input, on the GPU if there is one and otherwise on the CPU."""

from __future__ import annotations

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from mathlib import reference
from mathlib.accuracy import Measurement
from mathlib.accuracy.candidates.kinds import CppCandidate, EmulatedCandidate
from mathlib.accuracy.gpu import Gpu, find_gpu
from mathlib.accuracy.planning.plan import plan
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.running import runner
from mathlib.accuracy.running.job import Job
from mathlib.accuracy.running.workers import Workers
from mathlib.catalog import Signature
from mathlib.core.errors import MissingToolError
from mathlib.core.floats import Array, same_bits, to_float64
from mathlib.core.request import Request
from mathlib.cpp import callers
from mathlib.ir import Program

_HOST_CHUNK, _DEVICE_CHUNK = 1 << 16, 1 << 26


@cache
def nvidia_gpu() -> Gpu | None:
    with suppress(MissingToolError):
        if (gpu := find_gpu()).target.backend == "cuda":
            return gpu
    return None


def _signature(program: Program) -> Signature:
    return Signature(tuple(var.dtype for var in program.params), tuple(var.dtype for var in program.results))


@dataclass(frozen=True)
class Sweep:
    """A program of one argument, to be held to a bound against a catalog function."""

    program: Program
    function: str
    bound: Request
    through_header: bool = True
    """On a GPU, compile it as mathlib.hpp would. Otherwise LLVM compiles it, which is quicker for a large program."""
    ftz: bool = False
    samples: int | None = None
    """Take only this many inputs, which proves nothing."""

    def job(self) -> Job:
        emulate = nvidia_gpu() is not None and not self.through_header
        query = Query(
            (self.program,),
            dtypes=(self.program.params[0].dtype,),
            against=self.function,
            target="hip" if emulate else "cuda" if nvidia_gpu() else "cpu",
            emulate=emulate,
            ftz=self.ftz or None,
            request=self.bound,
            samples=self.samples,
            exhaustive=self.samples is None,
        )
        (job,) = plan(query).jobs
        return job

    def run(self, workers: Workers) -> Measurement:
        (measurement,) = runner.run([self.job()], workers)
        return measurement


def figure(measurement: Measurement, bound: Request) -> float:
    """The largest error by the bound's measure, rounded up. Only correct rounding gives 0.5 ULP."""
    error = measurement.gate_error
    if not measurement.is_decided or measurement.assumptions or error == math.inf:
        return math.inf
    if bound.max_ulp is None:
        digits = 3 - math.floor(math.log10(error)) if error else 0
        rounded = round(math.floor(error * 10.0**digits + 1) / 10.0**digits, digits) if error else 0.0
        stated = bound.atol if bound.rtol is None else bound.rtol
    else:
        misrounds = measurement.misrounded or measurement.unsettled
        rounded, stated = (math.floor(max(error, 0.5) * 1000) + 1) / 1000 if misrounds else 0.5, bound.max_ulp
    return min(rounded, stated or 0.0) if measurement.passes_gate else rounded


def on_arrays(program: Program) -> Callable[[Array], Array]:
    """A function of NumPy arrays. A program with NVIDIA's instructions runs on the GPU."""
    if any(operation.op == "ptx" for operation in program.walk()):
        run = CppCandidate(_signature(program), callers.program_call(program, "cuda"), False).on_host(nvidia_gpu())
    else:
        run = EmulatedCandidate(_signature(program), program, None, None, False).on_host(None)
    return lambda inputs: run(inputs)[0]


def misrounded_on_host(program: Program, function: str, threads: int, most: int) -> Array:
    """The inputs at which the result is not the reference's. It stops early once there are more than `most`.

    Comparing bits is some ten times as quick on a CPU as measuring each error.
    """
    (fmt,), run = _signature(program).args, on_arrays(program)
    found: list[int] = []
    offsets = np.arange(min(_HOST_CHUNK, 1 << fmt.bits), dtype=fmt.storage.numpy)

    def check(start: int) -> None:
        if len(found) <= most:
            inputs = (offsets + fmt.storage.numpy.type(start)).view(fmt.numpy)
            got, expected = run(inputs), getattr(reference, function)(inputs)
            rows = np.flatnonzero(got.view(offsets.dtype) != expected.view(offsets.dtype))
            found.extend(inputs[rows[~same_bits(got[rows], expected[rows])]].view(offsets.dtype).tolist())

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(check, range(0, 1 << fmt.bits, len(offsets))))
    return np.array(sorted(found), offsets.dtype).view(fmt.numpy)


def first_flagged(test: Program) -> float | None:
    """The first input, in the order of their bits, for which a program of IEEE operations gives a uint32 of 1."""
    (fmt,), gpu = _signature(test).args, nvidia_gpu()
    candidate, xp = EmulatedCandidate(_signature(test), test, None, None, False), gpu.xp if gpu else np
    inputs = xp.arange(min(_DEVICE_CHUNK if gpu else _HOST_CHUNK, 1 << fmt.bits), dtype=fmt.storage.numpy)
    if gpu:
        flags, on_device = xp.empty(len(inputs), np.uint32), candidate.on_device(gpu)
    else:
        on_host = candidate.on_host(None)
    for start in range(0, 1 << fmt.bits, len(inputs)):
        bits = inputs + fmt.storage.numpy.type(start)
        if gpu:
            on_device([bits], [flags])
        else:
            (flags,) = on_host(bits.view(fmt.numpy))
        if flags.any():
            return float(to_float64(np.array(start + int(flags.argmax()), fmt.storage.numpy).view(fmt.numpy)))
    return None
