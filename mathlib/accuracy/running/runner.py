"""Hands shards to workers and merges what comes back."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace

from mathlib.accuracy.results.measurement import Measurement
from mathlib.accuracy.running.job import Job
from mathlib.accuracy.running.shards import run_shard
from mathlib.accuracy.running.workers import Workers


class _Progress:
    """One job's finished and running shards."""

    def __init__(self, job: Job, so_far: Measurement, workers: int) -> None:
        self.job, self.measurement, self.running, self._workers = job, so_far, 0, workers
        done = dict(so_far.shards)
        self._last_done = max(done, default=-1)
        self._numbers = (number for number in itertools.count() if number not in done)
        self._next = next(self._numbers)

    def take(self) -> int | None:
        """The next shard to start, if there is one now."""
        if not self._wants_next():
            return None
        number, self._next = self._next, next(self._numbers)
        self.running += 1
        return number

    def _wants_next(self) -> bool:
        job, so_far = self.job, self.measurement
        if not so_far.partial:
            return False
        if job.seconds is None:
            return job.shard_size(self._next) > 0
        if not so_far.shards.runs or self._next < self._last_done:  # With no gaps, the budget repeats a timed search.
            return self._next < max(self._workers, self._last_done)
        remaining = job.search_budget_before(self._next + 1) - so_far.budget
        return so_far.seconds * (1 + remaining / so_far.budget) <= job.seconds * self._workers

    def finish(self, shard: Measurement) -> None:
        self.running -= 1
        self.measurement = self.measurement.merge(shard)
        self.close_if_done()

    def close_if_done(self) -> None:
        if self.measurement.partial and not self.running and not self._wants_next():
            self.measurement = replace(self.measurement, partial=False)

    @property
    def fraction(self) -> float:
        so_far, job = self.measurement, self.job
        if not so_far.partial:
            return 1
        return min(
            so_far.seconds / (job.seconds * self._workers) if job.seconds else so_far.budget / (job.total or 1), 1
        )


def unstarted(job: Job) -> Measurement:
    return Measurement(job.setup, partial=True)


def run(
    jobs: Sequence[Job],
    workers: Workers,
    resumed: Sequence[Measurement] | None = None,
    on_shard: Callable[[int, Measurement, float], None] = lambda *_: None,
) -> list[Measurement]:
    """Measure each job. After every shard, `on_shard` gets its job's position, measurement and fraction done."""
    starts = resumed or [unstarted(job) for job in jobs]
    states = [_Progress(job, so_far, workers.count) for job, so_far in zip(jobs, starts, strict=True)]
    for state in states:
        state.close_if_done()
    unfinished = [position for position, state in enumerate(states) if state.measurement.partial]
    workers.prepare([jobs[position] for position in unfinished])
    running: dict[Future[Measurement], int] = {}
    while unfinished:
        for position in unfinished:
            while len(running) < workers.count and (number := states[position].take()) is not None:
                running[workers.submit(run_shard, jobs[position], number)] = position
        future, shard = workers.next_result(running)
        position = running.pop(future)
        states[position].finish(shard)
        on_shard(position, states[position].measurement, states[position].fraction)
        unfinished = [position for position in unfinished if states[position].measurement.partial]
    return [state.measurement for state in states]
