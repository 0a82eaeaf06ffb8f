"""The quick look at float32 on an NVIDIA GPU, which is fast enough to take each input by itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import numpy as np

from mathlib.accuracy.candidates.kinds import DeviceRun, over_arrays
from mathlib.accuracy.gpu import Gpu, Kernel, find_gpu
from mathlib.accuracy.judging.sources import judge_source
from mathlib.core.errors import MissingToolError
from mathlib.core.floats import Array
from mathlib.core.formats import F32
from mathlib.ir import Program, jit
from mathlib.proof.exact import Exact
from mathlib.proof.figure import Rules
from mathlib.proof.obligation import Built, Enclosed, Run, Verdict, in_whole_blocks

Judge = Callable[[Any, Any, Any, Any], None]
"""From arrays of inputs, values and errors on the device, it fills one of figures."""

_BLOCKS = 1 << 12
_INDEX_BITS = 25
"""Of a place in a run."""

_KERNELS = f"""
#define EACH(i) for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)

extern "C" __global__ void exact_values(long long first, long long count, const double* table, float* x, double* value,
                                        double* error) {{
  EACH(i) {{
    int ordinal = first + i;
    double wide = x[i] = __uint_as_float(ordinal < 0 ? ordinal ^ 0x7fffffff : ordinal);
    auto exact = sweep::estimate(&wide, table);
    value[i] = exact.hi;
    error[i] = exact.error;
  }}
}}

// Figures are never negative, so their bits are in the same order as they are. `found` gets the greatest figure that
// passes, the same with its place in the low bits, and how many do not pass. With no `doubts`, that count stops at 1.
typedef unsigned long long Bits;
extern "C" __global__ void sift(const Bits* figures, long long count, Bits bound, Bits* found, int* doubts) {{
  Bits greatest = 0, place = 0;
  EACH(i) {{
    if (figures[i] > bound && doubts) doubts[atomicAdd(found + 2, 1ull)] = i;
    else if (figures[i] > bound) found[2] = 1;
    else if (figures[i] > greatest) greatest = figures[i], place = i;
  }}
  place |= greatest >> {_INDEX_BITS} << {_INDEX_BITS};
  if (greatest > found[0]) atomicMax(found, greatest);
  if (place > found[1]) atomicMax(found + 1, place);
}}
"""


@cache
def nvidia_gpu() -> Gpu | None:
    with suppress(MissingToolError):
        if (gpu := find_gpu()).target.backend == "cuda":
            return gpu
    return None


class DeviceLook:
    def __init__(self, exact: Exact, gpu: Gpu) -> None:
        oracle, self._gpu = exact.oracle(), gpu
        compiler = ThreadPoolExecutor(1)  # It takes seconds, in which the caller can go on.
        self._binary = compiler.submit(gpu.compile, judge_source(oracle, "cuda", None, False, False) + _KERNELS)
        compiler.shutdown(wait=False)
        self._table = gpu.xp.asarray(oracle.table_data)
        self._loaded = cache(self._load)

    def _load(self, program: Program) -> DeviceRun:
        return over_arrays(*self._gpu.load(jit.as_ptx(program, self._gpu.arch), "apply"))

    @cached_property
    def _kernels(self) -> list[Kernel]:
        return self._gpu.load(self._binary.result(), "exact_values", "sift")

    def judge(self, code: Enclosed | Built, rules: Rules) -> Judge:
        if isinstance(code, Enclosed):
            of_inputs = self._loaded(rules.judging(code.of_input))
            return lambda x, value, error, figures: of_inputs([x, value, error], [figures])
        of_results = self._loaded(rules.judging_results(F32, 1))

        def judge(x: Any, value: Any, error: Any, figures: Any) -> None:
            code.run([x], [y := self._gpu.xp.empty(len(x), np.uint32)])
            of_results([y, value, error], [figures])

        return judge

    def over(self, run: Run, judges: Sequence[tuple[Judge, float]]) -> list[tuple[Verdict, Array]]:
        """For each judge and its bound: the verdict on the inputs that surely pass, and the ordinals of the others."""
        xp, (exact_values, sifter), count = self._gpu.xp, self._kernels, np.int64(run[1] - run[0])
        assert count <= 1 << _INDEX_BITS
        x, doubts, value, error, figures = (xp.empty(in_whole_blocks(int(count)), t) for t in ("u4", "i4", *["f8"] * 3))
        exact_values(_BLOCKS, np.int64(run[0]), count, self._table, x, value, error)

        def sift(judge: Judge, bound: float, found: Any, listed: Any) -> None:
            judge(x, value, error, figures)
            sifter(_BLOCKS, figures, count, np.float64(bound).view(np.uint64), found, listed)

        def doubted(judge: Judge, bound: float) -> Array:
            sift(judge, bound, found := xp.zeros(3, np.uint64), doubts)
            return run[0] + np.sort(doubts[: int(found.get()[2])].get()).astype(np.int64)

        rows = xp.zeros((len(judges), 3), np.uint64)
        for k, each in enumerate(judges):
            sift(*each, rows[k], np.uint64(0))
        return [
            (
                Verdict(float(greatest.view(np.float64)), run[0] + int(place) % (1 << _INDEX_BITS)),
                doubted(*each) if has_doubts else np.arange(0),
            )
            for each, (greatest, place, has_doubts) in zip(judges, rows.get(), strict=True)
        ]
