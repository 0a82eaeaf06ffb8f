"""Judges inputs on the GPU. Device memory depends on the batch sizes here, not on the number of inputs."""

import functools
from typing import Any

import numpy as np

from mathlib.accuracy.candidates.kinds import Candidate, CppCandidate, DeviceRun, over_arrays, through_device
from mathlib.accuracy.gpu import Gpu
from mathlib.accuracy.inputs.boxes import Boxes
from mathlib.accuracy.inputs.space import Space
from mathlib.accuracy.judging.screening import (
    COUNTERS,
    DEFERRED_LIMIT,
    HISTOGRAM_BINS,
    Counter,
    Peak,
    Screening,
    record_type,
)
from mathlib.accuracy.judging.sources import judge_source
from mathlib.accuracy.oracles.arrays import ArrayOracle
from mathlib.accuracy.oracles.kernel import KernelOracle
from mathlib.accuracy.oracles.oracle import Oracle
from mathlib.core.floats import Array

_STAGING_BYTES = 1 << 29


def is_fused(oracle: Oracle, candidate: Candidate) -> bool:
    return isinstance(candidate, CppCandidate) and not isinstance(oracle, ArrayOracle | KernelOracle)


def judge_binary(gpu: Gpu, oracle: Oracle, candidate: Candidate, excuse_flush: bool) -> bytes:
    fused, ftz = None, False
    if isinstance(candidate, CppCandidate) and is_fused(oracle, candidate):
        fused, ftz = candidate.source, candidate.ftz
    return gpu.compile(judge_source(oracle, gpu.target.backend, fused, ftz, excuse_flush), ftz)


class DeviceJudge:
    """A C++ candidate is fused into the judging kernel. Any other runs between a staging kernel and that one.

    So does a reference that is array code or a kernel, and then any candidate.
    """

    def __init__(self, gpu: Gpu, oracle: Oracle, space: Space, excuse_flush: bool, candidate: Candidate) -> None:
        self._xp, self._oracle, self._space = gpu.xp, oracle, space
        self._fused, self._excuse_flush = is_fused(oracle, candidate), excuse_flush
        binary = judge_binary(gpu, oracle, candidate, excuse_flush)
        self._judge, self._stage = gpu.load(binary, "judge", "apply" if self._fused else "stage")
        self._widen = gpu.load(binary, "widen")[0] if isinstance(oracle, ArrayOracle) else None
        self._candidate = over_arrays(self._stage) if self._fused else candidate.on_device(gpu)
        self._reference = oracle.kernel.on_device(gpu) if isinstance(oracle, KernelOracle) else None
        self._on_host = through_device(self._candidate, oracle.signature, gpu)
        self._table = gpu.xp.asarray(oracle.table_data)
        self._record = record_type(len(space.axes))

    def apply(self, ordinals: Array) -> Array:
        return self._on_host(*self._space.arrays(ordinals))[self._oracle.output]

    def run(self, boxes: Boxes, settle_near_ties: bool = True) -> Screening:
        xp, words = self._xp, self._record.itemsize // 8
        batches = [slice(0, len(boxes))] if self._fused else list(boxes.batches(self._staged_inputs()))
        offsets = np.concatenate([boxes[rows].offsets for rows in batches])
        fields = [boxes.first, boxes.size.view(np.int64), boxes.count, boxes.seed.view(np.int64), offsets]
        described = xp.asarray(np.column_stack(fields))
        peaks = xp.empty((len(boxes), len(Peak), words), np.uint64)
        totals, deferred = xp.zeros(COUNTERS, np.uint64), xp.empty((2, DEFERRED_LIMIT, words), np.uint64)
        for rows in batches:
            blocks = rows.stop - rows.start
            batch = (described[rows], blocks, boxes[rows].inputs)
            staged = peaks if self._fused else self._staged_results(self._candidate, *batch)
            values = functools.partial(self._reference_values, *batch)
            exact = values(flush=False)
            flushed = values(flush=True) if self._excuse_flush else exact
            arguments = (staged, exact, flushed, peaks[rows], totals, deferred, np.int32(settle_near_ties))
            self._judge(blocks, described[rows], *arguments)

        counts = totals.get().astype(np.int64)
        lengths, counts[Counter.DEFERRED :] = counts[Counter.DEFERRED :].tolist(), 0
        counts[0] = boxes.inputs - counts[1:HISTOGRAM_BINS].sum() - counts[HISTOGRAM_BINS:].sum()
        # Which inputs an overflowing list holds depends on scheduling, so none of them is used.
        lists = [deferred[k, : length if length <= DEFERRED_LIMIT else 0].get() for k, length in enumerate(lengths)]
        records = np.concatenate(lists).view(self._record)[:, 0]
        records = records[np.lexsort(records["ordinals"].T)]
        return Screening(peaks.get().view(self._record)[..., 0], counts, records)

    def _staged_inputs(self) -> int:
        signature = self._oracle.signature
        size = sum(dtype.storage.bits // 8 for dtype in (*signature.args, *signature.results))
        return _STAGING_BYTES // (size + 8 * (len(signature.args) + 1) * bool(self._widen or self._reference))

    def _reference_values(self, described: Any, blocks: int, count: int, flush: bool) -> Any:
        """A kernel's bits; an array reference's values, if `flush` with subnormal arguments made zero; or the table."""
        if self._reference:
            return self._staged_results(self._reference, described, blocks, count).astype(np.uint64)
        if not (self._widen and isinstance(self._oracle, ArrayOracle)):
            return self._table
        capacity = max(count, self._staged_inputs())
        args = self._xp.empty((len(self._space.axes), capacity), np.float64)
        self._widen(blocks, described, args, np.int64(capacity), np.int32(flush))
        return self._oracle.values_on_device(self._xp, [row[:count] for row in args])

    def _staged_results(self, run: DeviceRun, described: Any, blocks: int, count: int) -> Any:
        """Allocations are all of one size, so that the memory pool reuses them."""
        signature, capacity = self._oracle.signature, max(count, self._staged_inputs())
        inputs, outputs = (
            [self._xp.empty(capacity, dtype.storage.numpy)[:count] for dtype in side]
            for side in (signature.args, signature.results)
        )
        self._stage(blocks, described, *inputs)
        run(inputs, outputs)
        return outputs[self._oracle.output]
