"""Runs a NumPy function through each judge: the host's, the device's compiled for the host, and the device's."""

import ctypes
import functools
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from mathlib.accuracy.candidates.kinds import Candidate
from mathlib.accuracy.gpu import Gpu, find_gpu
from mathlib.accuracy.planning.plan import plan
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.running import runner
from mathlib.accuracy.running.job import STAGED
from mathlib.accuracy.running.workers import Workers
from mathlib.core.numbers import parse_ranges
from mathlib.core.targets import Target

SHIM = Path(__file__).parent / "host_cuda"
JUDGES = ["host", "simulated", pytest.param("gpu", marks=pytest.mark.gpu)]


class DeviceArray(np.ndarray):
    def get(self):
        return np.array(self)


class DeviceArrays:
    asarray = staticmethod(lambda array: np.array(array).view(DeviceArray))
    empty = staticmethod(lambda shape, dtype: np.empty(shape, dtype).view(DeviceArray))
    zeros = staticmethod(lambda shape, dtype: np.zeros(shape, dtype).view(DeviceArray))


@functools.cache
def host_library(source):
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/kernel.so"
        flags = ["-std=c++17", "-O1", "-shared", "-fPIC", "-ffp-contract=off", "-fno-gnu-unique", "-w", f"-I{SHIM}"]
        subprocess.run(
            ["g++", *flags, "-include", "cuda_on_host.h", "-xc++", "-", "-o", path], input=source.encode(), check=True
        )
        return ctypes.CDLL(path)


class SimulatedGpu(Gpu):
    xp = DeviceArrays

    def compile(self, source, ftz=False):
        return source

    def load(self, binary, *names):
        library = host_library(binary)

        def launch(name, blocks, *args):
            raw = [ctypes.c_int64(a.ctypes.data if isinstance(a, np.ndarray) else int(a)) for a in args]
            for block in range(blocks):
                library.enter_block(block, blocks)
                getattr(library, name)(*raw)

        return [functools.partial(launch, name) for name in names]


SIMULATED = SimulatedGpu("simulated", Target("cuda", "90"), "90", "g++")


@dataclass(frozen=True)
class CopiedCandidate(Candidate):
    """A NumPy function, fed from the device's arrays."""

    function: object

    def on_device(self, gpu):
        def run(inputs, outputs):
            args = [array.get().view(dtype.numpy) for array, dtype in zip(inputs, self.signature.args, strict=True)]
            with np.errstate(all="ignore"):
                results = self.function(*args)
            for output, result in zip(outputs, results if isinstance(results, tuple) else [results], strict=True):
                output[:] = gpu.xp.asarray(result.view(output.dtype))

        return run


def judged(judge, function, against, dtype, range=None, **options):
    query = Query((function,), (dtype,), against, "cpu", ranges=parse_ranges(range), **options)
    (job,) = plan(query).jobs
    if judge != "host":
        engine = replace(job.engine, on_device=True, box=min(job.engine.box, STAGED.box))
        gpu = find_gpu() if judge == "gpu" else SIMULATED
        job = replace(job, candidate=CopiedCandidate(job.candidate.signature, function), engine=engine, gpu=gpu)
    (measurement,) = runner.run([job], Workers())
    return measurement
