"""Where shards run: in this process, in local processes, or on a Dask cluster."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from mathlib.accuracy.gpu import use_gpu
from mathlib.accuracy.running.job import Job
from mathlib.accuracy.running.shards import precompile
from mathlib.core.errors import MissingToolError, UsageError

MAX_PROCESSES = 256
_COMPILER_THREADS = 4  # Each takes some 60 MB.
_CONNECT_SECONDS = 5
_WAIT_FOR_WORKER_SECONDS = 30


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
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            self._client.wait_for_workers(1, timeout=_WAIT_FOR_WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise MissingToolError(
                f"no Dask scheduler with a worker answers at {address} ({error}). Start them with `dask scheduler` and "
                "`dask worker ADDRESS`."
            ) from error
        super().__init__(self._client.get_executor(pure=False), len(self._client.nthreads()))

    def call_nearby(self, function: Callable[..., Any], *args: Any) -> Any:
        return self._executor.submit(function, *args).result()

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()


@contextmanager
def open_workers(processes: int = 1, cluster: str | None = None) -> Iterator[Workers]:
    if not 1 <= processes <= MAX_PROCESSES:
        raise UsageError(f"jobs must be from 1 to {MAX_PROCESSES}, not {processes}.")
    workers = _Cluster(cluster) if cluster else _Processes(processes) if processes > 1 else Workers()
    try:
        yield workers
    except BrokenExecutor as error:
        raise MissingToolError(
            "a worker process died, perhaps for lack of memory. Try --resume with fewer jobs."
        ) from error
    finally:
        workers.close()
