"""Sweeps on an NVIDIA GPU: the same programs as on the CPU, and also the emitted text as its own compiler builds it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from mathlib.accuracy.candidates.kinds import DeviceRun, over_arrays
from mathlib.accuracy.gpu import THREADS, Gpu
from mathlib.accuracy.judging.sources import judge_source
from mathlib.core.floats import Array, from_ordinals
from mathlib.core.formats import F32, F64
from mathlib.core.numbers import Interval
from mathlib.hip.emulator import Emulation
from mathlib.ir import trace
from mathlib.proof.allowance import Allowance
from mathlib.proof.exact import Exact
from mathlib.proof.sweep import Outcome, Run, all_runs, judge
from mathlib.proof.verdict import Bounds, bound_of, error_figure, figure

_BLOCKS = 1 << 12
_RUN = 1 << 25
_HOST_BATCH = 1 << 16

_KERNELS = """
extern "C" __global__ void exact_values(long long first, long long count, const double* table, float* x, double* value,
                                        double* error) {
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    int ordinal = first + i;
    double wide = x[i] = __int_as_float(ordinal < 0 ? ordinal ^ 0x7fffffff : ordinal);
    auto exact = sweep::estimate(&wide, table);
    value[i] = exact.hi;
    error[i] = exact.error;
  }
}

// Figures are never negative, so their bits are in the same order. found = {the greatest that passes, how many do
// not}. Without `doubts` to list those in, the count stops at 1.
extern "C" __global__ void sift(const unsigned* figures, long long count, unsigned bound, unsigned* found,
                                int* doubts) {
  unsigned greatest = 0;
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    if (figures[i] < bound) greatest = max(greatest, figures[i]);
    else if (doubts) doubts[atomicAdd(found + 1, 1)] = i;
    else found[1] = 1;
  }
  if (greatest > *found) atomicMax(found, greatest);
}
"""


class DeviceSweep:
    def __init__(self, exact: Exact, allowance: Allowance, span: Interval, gpu: Gpu) -> None:
        self._exact, self._allowance, self._gpu, self.fmt = exact, allowance, gpu, allowance.fmt
        self._judges: dict[str, DeviceRun] = {}
        self._runs = all_runs(span, allowance.fmt, _RUN)
        if self.fmt == F32:
            oracle = exact.oracle()
            source = judge_source(oracle, "cuda", None, False, False) + _KERNELS
            compiler = ThreadPoolExecutor(1)  # It takes seconds, in which the search can go on.
            self._binary = compiler.submit(gpu.compile, source)
            compiler.shutdown(wait=False)
            self._table = gpu.xp.asarray(oracle.table_data)

    def sweep(
        self,
        programs: Sequence[Bounds],
        runners: Sequence[DeviceRun],
        advance: Callable[[float], None],
        most_runs: int | None = None,
    ) -> list[Outcome]:
        """An outcome for each program, then for each compiled file. It stops early at a failure."""
        on_host = [each.at for each in programs]
        results = [
            *(lambda x, run=run: run(x.astype(np.float32)) for run in on_host),
            *map(self._through_device, runners),
        ]
        totals = [Outcome() for _ in results]
        first_look = self._first_look(programs, runners) if self.fmt == F32 else None
        for k, run in enumerate(self._runs[:most_runs]):
            looks = first_look(run) if first_look else [(0.0, np.arange(*run))] * len(totals)
            for total, result, (error, doubts) in zip(totals, results, looks, strict=True):
                total.add(Outcome(error))
                for start in range(0, len(doubts), _HOST_BATCH):
                    ordinals = doubts[start : start + _HOST_BATCH]
                    with np.errstate(invalid="ignore"):
                        outcome = judge(
                            self._exact, self._allowance, ordinals, result(from_ordinals(ordinals, self.fmt))
                        )
                    total.add(outcome)
                    if outcome.failures:
                        break
            advance((k + 1) / len(self._runs))
            if k % 8 == 7 and any(total.failures for total in totals):
                break
        return totals

    def _through_device(self, runner: DeviceRun) -> Callable[[Array], Sequence[Array]]:
        def run(x: Array) -> Sequence[Array]:
            padded = np.resize(x.view(self.fmt.storage.numpy), -(-len(x) // THREADS) * THREADS)
            y = self._gpu.xp.empty_like(given := self._gpu.xp.asarray(padded))
            runner([given], [y])
            return [y.get()[: len(x)].view(self.fmt.numpy).astype(np.float32)]

        return run

    def _first_look(
        self, programs: Sequence[Bounds], runners: Sequence[DeviceRun]
    ) -> Callable[[Run], list[tuple[float, Array]]]:
        """For each program and file: the greatest error among the inputs that surely pass, and the other ordinals."""
        gpu, xp, allowance = self._gpu, self._gpu.xp, self._allowance
        exact_values, sifter = gpu.load(self._binary.result(), "exact_values", "sift")
        of_result = trace(lambda ops, y, value, error: figure(ops, [y], value, error, allowance), [F32, F64, F64])
        judges = [*(error_figure(each.program, allowance) for each in programs), of_result]
        for each in judges:
            if each.digest not in self._judges:
                self._judges[each.digest] = over_arrays(*gpu.load(Emulation(each).ptx(gpu.arch), "apply"))
        *bounded, measured = (self._judges[each.digest] for each in judges)
        most = -(-max(end - first for first, end in self._runs) // THREADS) * THREADS
        buffers = [
            xp.empty(most, dtype) for dtype in (np.uint32, np.uint32, np.uint32, np.float64, np.float64, np.int32)
        ]
        bound = np.float32(bound_of(allowance) * (1 - 2.0**-23)).view(np.uint32)

        def look(run: Run) -> list[tuple[float, Array]]:
            count = run[1] - run[0]
            x, y, figures, value, error, doubts = (each[: -(-count // THREADS) * THREADS] for each in buffers)
            exact_values(_BLOCKS, np.int64(run[0]), np.int64(count), self._table, x, value, error)

            def sift(k: int, found: Any, listed: Any) -> None:
                if k >= len(bounded):
                    runners[k - len(bounded)]([x], [y])
                    measured([y, value, error], [figures])
                else:
                    bounded[k]([x, value, error], [figures])
                sifter(_BLOCKS, figures, np.int64(count), max(bound, np.uint32(1)), found, listed)

            def doubted(k: int) -> Array:
                sift(k, found := xp.zeros(2, np.uint32), doubts)
                return run[0] + np.sort(doubts[: int(found.get()[1])].get()).astype(np.int64)

            rows = xp.zeros((len(bounded) + len(runners), 2), np.uint32)
            for k in range(len(rows)):
                sift(k, rows[k], np.uint64(0))
            return [
                (float(greatest.view(np.float32)), doubted(k) if has_doubts else np.arange(0))
                for k, (greatest, has_doubts) in enumerate(rows.get())
            ]

        return look
