"""Where shards run: in this process, in local processes, or on a Dask cluster."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import Any

from mathlib.accuracy.gpu import use_gpu
from mathlib.accuracy.running.job import Job
from mathlib.accuracy.running.shards import precompile
from mathlib.core.errors import MissingToolError, UsageError

MAX_PROCESSES = 256
_COMPILER_THREADS = 4  # Each takes some 60 MB.
_CONNECT_SECONDS = 5
_WAIT_FOR_WORKER_SECONDS = 20
_POLL_SECONDS = 1


class Workers:
    """This process, with kernels compiled ahead in threads."""

    count = 1

    def __init__(self) -> None:
        self._compilers = ThreadPoolExecutor(_COMPILER_THREADS)
        self._compiling: dict[object, Future[None]] = {}

    def call_nearby(self, function: Callable[..., Any], *args: Any) -> Any:
        """Run a function on a machine with the workers' hardware."""
        return function(*args)

    def prepare(self, jobs: Sequence[Job]) -> None:
        self._compiling = {job.token: self._compilers.submit(precompile, job) for job in jobs if job.gpu}

    def submit(self, function: Callable[[Job, int], Any], job: Job, number: int) -> Future[Any]:
        if job.token in self._compiling:
            self._compiling.pop(job.token).result()
        future: Future[Any] = Future()
        future.set_result(function(job, number))
        return future

    def next_result(self, running: Collection[Future[Any]]) -> tuple[Future[Any], Any]:
        """Wait for one of them to finish."""
        future = next(iter(wait(running, return_when=FIRST_COMPLETED).done))
        return future, future.result()

    def close(self) -> None:
        self._compilers.shutdown(cancel_futures=True)


class _Pool(Workers):
    def __init__(self, executor: Executor, count: int) -> None:
        self._executor, self.count = executor, count

    def prepare(self, jobs: Sequence[Job]) -> None:
        pass

    def submit(self, function: Callable[[Job, int], Any], job: Job, number: int) -> Future[Any]:
        return self._executor.submit(function, job, number)


class _Processes(_Pool):
    def __init__(self, count: int) -> None:
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork.
        self._others = set(multiprocessing.active_children())
        super().__init__(ProcessPoolExecutor(count, context, _start_process, (context.Value("i", 0),)), count)

    def close(self) -> None:
        for process in set(multiprocessing.active_children()) - self._others:
            process.terminate()
        self._executor.shutdown(cancel_futures=True)


def _start_process(started: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent saves its work, then ends this process.
    os.dup2(2, 1)  # What the user's function prints must not end up inside the parent's report.
    sys.stdout = sys.stderr
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with started.get_lock():
        started.value += 1
        number = started.value - 1
    with suppress(MissingToolError):
        use_gpu(number)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


class _Cluster(_Pool):
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise MissingToolError(
                'Dask was not found. Install it with `pip install ".[cluster]"` in a clone.'
            ) from error
        self._address = address
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise MissingToolError(
                f"no Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
            ) from error
        super().__init__(self._client.get_executor(pure=False), 0)
        try:
            self.count = self._await_workers()
        except BaseException:
            self.close()
            raise

    def _await_workers(self) -> int:
        """How many there are. Without this check, Dask waits for ever for one to come."""
        for _ in range(int(_WAIT_FOR_WORKER_SECONDS / _POLL_SECONDS)):
            with self._connected():
                workers = self._client.sync(self._client.scheduler.ncores, callback_timeout=_WAIT_FOR_WORKER_SECONDS)
            if workers:
                return len(workers)
            time.sleep(_POLL_SECONDS)
        raise MissingToolError(
            f"the Dask scheduler at {self._address} has had no worker for {_WAIT_FOR_WORKER_SECONDS} s. Start one with "
            f"`dask worker {self._address}`. If the run had begun, continue it with --resume."
        )

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """Dask reports a lost scheduler with many types of exception, depending on the moment."""
        try:
            yield
        except Exception as error:
            raise self._lost() from error

    def _lost(self) -> MissingToolError:
        return MissingToolError(
            f"the Dask scheduler at {self._address} was lost. Start it again, and repeat the command with --resume."
        )

    def submit(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        with self._connected():
            return self._executor.submit(function, *args)

    def call_nearby(self, function: Callable[..., Any], *args: Any) -> Any:
        return self.next_result([self.submit(function, *args)])[1]

    def next_result(self, running: Collection[Future[Any]]) -> tuple[Future[Any], Any]:
        from distributed import KilledWorker

        while not wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
            self._await_workers()
        try:
            return super().next_result(running)
        except CancelledError as error:
            raise self._lost() from error
        except KilledWorker as error:
            raise MissingToolError(
                "each Dask worker that tried one shard died, perhaps of a crash in the function or for lack of memory. "
                "See the workers' logs, then repeat the command with --resume."
            ) from error

    def close(self) -> None:
        with suppress(Exception):  # The scheduler may be gone.
            self._client.close(timeout=_CONNECT_SECONDS)


@contextmanager
def open_workers(processes: int = 1, cluster: str | None = None) -> Iterator[Workers]:
    if not 1 <= processes <= MAX_PROCESSES:
        raise UsageError(f"jobs must be from 1 to {MAX_PROCESSES}, not {processes}.")
    try:
        with _without_logging() if cluster else nullcontext():
            workers = _Cluster(cluster) if cluster else _Processes(processes) if processes > 1 else Workers()
            with closing(workers):
                yield workers
    except BrokenExecutor as error:
        raise MissingToolError(
            "a worker process died, perhaps of a crash in the function or for lack of memory. "
            "Try --resume with fewer jobs."
        ) from error


@contextmanager
def _without_logging() -> Iterator[None]:
    """Dask logs several tracebacks for a lost connection."""
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
