"""Saves a run's work as shards finish, so that a killed run can continue. It never replaces a finished report."""

import hashlib
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mathlib.accuracy import Measurement
from mathlib.accuracy.planning.plan import Plan
from mathlib.accuracy.running.job import Job
from mathlib.accuracy.running.runner import unstarted
from mathlib.core.errors import UsageError
from mathlib.core.files import cache_dir, write_atomically
from mathlib.report import Report, load, render

_WORK_PER_SAVE = 10
"""A large report is slow to write, so at least this many times as long passes before the next is written."""


class Checkpoint:
    """The work is kept in FILE.partial if the report will be the JSON file FILE, and otherwise in the cache."""

    def __init__(self, plan: Plan, command: str, json_output: Path | None) -> None:
        self._plan, self._command, self._output = plan, command, json_output
        identity = repr([(job.setup, job.budget, job.seconds) for job in plan.jobs])
        in_cache = cache_dir() / f"partial-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"
        self._path = Path(f"{json_output}.partial") if json_output else in_cache
        self._is_named = False
        """Whether the path is that of a partial report which the user named. It is finished in place."""
        self.results = [unstarted(job) for job in plan.jobs]
        self._unsaved, self._next_save = False, 0.0

    @property
    def report(self) -> Report:
        return Report(self._plan.environment, tuple(self.results), self._command)

    def resume(self, named: Path | None) -> None:
        """From the named report, or the output. Work that was saved since then comes first."""
        beside = named and Path(f"{named}.partial")
        paths = [path for path in (self._path, beside, named or self._output) if path and path.exists()]
        if not paths:
            where = named or self._output or "this command"
            raise UsageError(f"there is no partial report for {where}. Drop --resume to start from the beginning.")
        for path in paths:
            if self._is_this_run(stored := load(path)):
                break
        else:
            raise UsageError(
                f"{path} is the report of other options or other code: `{stored.command}`. "
                "Repeat that command with --resume, or drop --resume."
            )
        if stored.environment != self._plan.environment:
            raise UsageError(f"{path} was measured with {stored.environment}. Resume it there, or drop --resume.")
        if path != self._path and stored.partial:
            self._path, self._is_named = path, path != beside
        self.results = [
            replace(result, partial=result.partial or _has_more(job, result))
            for job, result in zip(self._plan.jobs, stored.results, strict=True)
        ]

    def _is_this_run(self, stored: Report) -> bool:
        jobs = self._plan.jobs
        return [result.setup for result in stored.results] == [job.setup for job in jobs] and all(
            job.shard_size(number) == size
            for job, result in zip(jobs, stored.results, strict=True)
            for number, size in result.shards
        )

    def save(self, position: int, so_far: Measurement) -> None:
        self.results[position], self._unsaved = so_far, True
        if (started := time.monotonic()) >= self._next_save:
            self.flush()
            self._next_save = started + _WORK_PER_SAVE * (time.monotonic() - started)

    def flush(self) -> None:
        if self._unsaved:
            self._unsaved = False
            with suppress(OSError):  # That costs only the means to resume.
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._path, render(self.report, "json"))

    def close(self) -> None:
        """Once the finished report is safely written."""
        if self._is_named:
            write_atomically(self._path, render(self.report, "json"))
        else:
            with suppress(OSError):
                self._path.unlink()


def _has_more(job: Job, result: Measurement) -> bool:
    """A finished result is reopened if the command now asks for more inputs."""
    return job.total is not None and result.budget < job.total
