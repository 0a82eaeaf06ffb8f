"""Runs one shard of a job. This is all that a worker does."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mathlib.accuracy.candidates.kinds import Candidate, CppCandidate
from mathlib.accuracy.candidates.repeated import Repeated
from mathlib.accuracy.inputs.covering import sample
from mathlib.accuracy.inputs.space import Space, ordinal_interval
from mathlib.accuracy.judging.certify import PEAK_OF, certify
from mathlib.accuracy.judging.device_judge import DeviceJudge, judge_binary
from mathlib.accuracy.judging.host_judge import HostJudge
from mathlib.accuracy.judging.screening import Judge, Peak, Screening
from mathlib.accuracy.oracles.kernel import KernelOracle
from mathlib.accuracy.results.measurement import UNREPEATABLE, Measurement
from mathlib.accuracy.results.shards import Run, Shards
from mathlib.accuracy.results.tally import Tally
from mathlib.accuracy.running.job import Job
from mathlib.accuracy.search.rounds import Search


class Bench:
    """A job's judges, compiled: one for the candidate, then one for each shifted emulation of it."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.host = HostJudge(job.oracle, job.space, job.excuse_flush)
        self._repeated = Repeated(job.candidate) if job.candidate.may_vary else None
        shifted = () if isinstance(job.oracle, KernelOracle) else job.candidate.shifted()  # both would have to move
        self.judges = [self._judge(each) for each in (self._repeated or job.candidate, *shifted)]

    def _judge(self, candidate: Candidate) -> Judge:
        job = self.job
        if job.engine.on_device:
            assert job.gpu is not None
            return DeviceJudge(job.gpu, job.oracle, job.space, job.excuse_flush, candidate)
        return self.host.of(candidate.on_host(job.gpu))

    def run(self, number: int) -> Measurement:
        job, started = self.job, time.perf_counter()
        tally, *shifted = (self._tally(judge, number) for judge in self.judges)
        tally = replace(
            tally,
            shifted_ulp=tuple(each.max_ulp for each in shifted),
            shifted_steps=tuple(each.max_steps for each in shifted),
        )
        if self._repeated and self._repeated.take_count():
            tally = replace(tally, assumptions=(*tally.assumptions, UNREPEATABLE))
        shards = Shards((Run(number, 1, job.shard_size(number)),))
        return Measurement(job.setup, tally, shards, seconds=time.perf_counter() - started)

    def _tally(self, judge: Judge, number: int) -> Tally:
        job = self.job
        return certify(self._screening(judge, number), job.space, job.oracle.result, job.setup.claims, self.host)

    def _screening(self, judge: Judge, number: int) -> Screening:
        job = self.job
        if job.setup.coverage == "exhaustive":
            return judge.run(job.swept_boxes(number))
        size, rng = job.shard_size(number), np.random.default_rng([job.setup.seed or 0, number])
        if job.setup.coverage == "sampled":
            return judge.run(sample(job.space, size, job.engine.box, rng, with_edges=number == 0))
        goals = list(_goals(job))
        space, peak = goals[number % len(goals)]
        return Search(judge, space, job.oracle.result, peak, rng).run(size, with_edges=number == 0)


def _goals(job: Job) -> Iterator[tuple[Space, Peak]]:
    """Shards take turns: the worst error anywhere, and the worst on each interval that has a bound of its own."""
    yield job.space, Peak.GATE if job.oracle.gate else Peak.ULP
    for claim in job.setup.claims:
        for interval in claim.region.intervals if claim.region else ():
            assert claim.region is not None
            axes = list(job.space.axes)
            axis = axes[claim.region.argument]
            first, last = ordinal_interval(interval, axis.dtype)
            axes[claim.region.argument] = part = replace(axis, first=max(first, axis.first), last=min(last, axis.last))
            if part.size > 0 and interval[1] >= axis.domain[0]:
                yield replace(job.space, axes=tuple(axes)), PEAK_OF["abs" if claim.measure == "abs" else "ulp"]


def precompile(job: Job) -> None:
    """Fill the disk cache with a job's kernels. It may run in any thread."""
    if job.gpu is None:
        return
    if job.engine.on_device:
        judge_binary(job.gpu, job.oracle, job.candidate, job.excuse_flush)
    if not (job.engine.on_device and isinstance(job.candidate, CppCandidate)):
        for candidate in (job.candidate, *job.candidate.shifted()):
            candidate.precompile(job.gpu)


_LOCK = threading.Lock()
_benches: list[Bench] = []


def run_shard(job: Job, number: int) -> Measurement:
    """A process runs one shard at a time, since a user's mpmath function shares one global precision."""
    with _LOCK:
        if not _benches or _benches[0].job.token != job.token:
            _benches[:] = [Bench(job)]
        return _benches[0].run(number)
