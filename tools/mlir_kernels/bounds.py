"""Sweeps each float32 request of one argument, as the MLIR languages compile it, with the measuring engine."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mathlib.accuracy.candidates.kinds import Candidate, DeviceRun
from mathlib.accuracy.gpu import THREADS, Gpu
from mathlib.accuracy.planning.plan import plan
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.running import runner, workers
from mathlib.accuracy.running.job import Job
from tools.mlir_kernels.batches import WrittenCall
from tools.mlir_kernels.compiling import Binaries


@dataclass(frozen=True)
class CubinCandidate(Candidate):
    cubin: bytes
    kernel: str

    def on_device(self, gpu: Gpu) -> DeviceRun:
        (kernel,) = gpu.load(self.cubin, self.kernel)

        def run(inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
            count = inputs[0].size
            kernel(-(-count // THREADS), *inputs, *outputs, np.int64(count))

        return run


def _jobs(call: WrittenCall, cubin: bytes, kernel: str) -> list[Job]:
    """Those that would measure the call in Triton, with this kernel in Triton's place."""
    query = Query((call.name,), dtypes=("float32",), target="cuda", via="triton", request=call.request, exhaustive=True)
    return [replace(job, candidate=CubinCandidate(call.signature, cubin, kernel)) for job in plan(query).jobs]


def all_meet_their_bounds(compiled: Sequence[tuple[WrittenCall, Binaries]]) -> bool:
    sweeps = [
        (way, call, job)
        for call, binaries in compiled
        for way, binary in binaries.items()
        for job in _jobs(call, *binary)
    ]
    with workers.open_workers(len(os.sched_getaffinity(0))) as pool:
        measurements = runner.run([job for *_, job in sweeps], pool)
    swept, failed = Counter[str](), Counter[str]()
    for (way, call, _), found in zip(sweeps, measurements, strict=True):
        swept[way] += 1
        if not found.passes_gate:
            failed[way] += 1
            print(f"{way}: {call.text} {'FAILS' if found.fails_gate else 'IS IN DOUBT'}: {found}, {found.gate_case}")
    for way, total in swept.items():
        print(f"{way}: {total - failed[way]} of {total} float32 requests meet their bounds on every input")
    return not failed
