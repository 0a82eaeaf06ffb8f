"""Keeps a valid report on disk as shards finish, so that a killed run can continue."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mathlib.accuracy import Measurement
from mathlib.accuracy.planning.plan import Plan
from mathlib.accuracy.running.job import Job
from mathlib.accuracy.running.runner import unstarted
from mathlib.core.errors import UsageError
from mathlib.core.files import cache_dir, is_stream, write_atomically
from mathlib.report import Report, load, render

_WORK_PER_SAVE = 10
"""A large report is slow to write, so at least this many times as long passes before the next is written."""


class Checkpoint:
    """The file is the JSON output if there is one, and otherwise one in the cache that goes when the run ends."""

    def __init__(self, plan: Plan, command: str, path: Path | None) -> None:
        self._plan, self._command = plan, command
        self._is_scratch = path is None or is_stream(path)
        identity = repr([(job.setup, job.budget, job.seconds) for job in plan.jobs])
        scratch = cache_dir() / f"partial-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"
        self._path = scratch if path is None or self._is_scratch else path
        self.results = [unstarted(job) for job in plan.jobs]
        self._unsaved, self._next_save = False, 0.0

    @property
    def report(self) -> Report:
        return Report(self._plan.environment, tuple(self.results), self._command)

    def resume(self) -> None:
        if not self._path.exists():
            where = "this command" if self._is_scratch else self._path
            raise UsageError(f"there is no partial report for {where}. Drop --resume to start from the beginning.")
        stored, jobs = load(self._path), self._plan.jobs
        if [result.setup for result in stored.results] != [job.setup for job in jobs] or not all(
            job.shard_size(number) == size
            for job, result in zip(jobs, stored.results, strict=True)
            for number, size in result.shards
        ):
            raise UsageError(
                f"{self._path} is the report of other options or other code: `{stored.command}`. "
                "Repeat that command with --resume, or drop --resume."
            )
        if stored.environment != self._plan.environment:
            raise UsageError(f"{self._path} was measured with {stored.environment}. Resume it there, or drop --resume.")
        self.results = [
            replace(result, partial=result.partial or _has_more(job, result))
            for job, result in zip(jobs, stored.results, strict=True)
        ]

    def save(self, position: int, so_far: Measurement) -> None:
        self.results[position], self._unsaved = so_far, True
        if (started := time.monotonic()) >= self._next_save:
            self.flush()
            self._next_save = started + _WORK_PER_SAVE * (time.monotonic() - started)

    def flush(self) -> None:
        if not self._unsaved:
            return
        self._unsaved = False
        if not self._is_scratch:
            write_atomically(self._path, render(self.report, "json"))
        elif self.report.partial:
            with suppress(OSError):  # A cache that cannot be written costs only the means to resume.
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._path, render(self.report, "json"))

    def finish(self, results: Sequence[Measurement]) -> None:
        self.results, self._unsaved = list(results), False
        if self._is_scratch:
            with suppress(OSError):
                self._path.unlink()
        else:
            write_atomically(self._path, render(self.report, "json"))


def _has_more(job: Job, result: Measurement) -> bool:
    """A finished result is reopened if the command now asks for more inputs."""
    return job.total is not None and result.budget < job.total
