"""Interrupts a call that computes for too long or has stopped computing, in any thread."""

import ctypes
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

_POLL_SECONDS = 0.25
_PATIENCE = 3
"""A call may take this many times its CPU seconds by the clock, on a busy machine."""
_IDLE_SHARE = 0.02
_WAKING_SIGNAL = signal.SIGURG  # Ignored by default, and hardly ever used.


class Overdue(BaseException):
    """Not an Exception, so that the interrupted code does not swallow it."""


@dataclass
class _Call:
    cpu_seconds: float
    started: float
    outcome: Future[Any] | None
    """Where another thread awaits it."""
    polls: int = 0
    """Time is counted in these, so that a suspended process loses none."""


_lock = threading.Lock()
_calls: dict[int, _Call] = {}
_watcher: threading.Thread | None = None
_local = threading.local()


def call_within(cpu_seconds: float, function: Callable[[], Any]) -> Any:
    """Only the main thread can be woken from a sleep. Any other hands the call to a thread that it can abandon."""
    if threading.current_thread() is threading.main_thread():
        if not hasattr(_local, "can_wake"):
            _local.can_wake = True
            signal.signal(_WAKING_SIGNAL, lambda *_: None)  # Running any handler raises the pending exception.
        return _watched(cpu_seconds, function, None)
    if not hasattr(_local, "helper"):
        _local.helper = _Helper()
    outcome: Future[Any] = Future()
    _local.helper.tasks.put((cpu_seconds, function, outcome))
    try:
        return outcome.result()
    except Overdue:
        del _local.helper
        raise


class _Helper:
    def __init__(self) -> None:
        self.tasks: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=_serve, args=(self.tasks,), name="mathlib-reference", daemon=True).start()

    def __del__(self) -> None:
        self.tasks.put(None)


def _serve(tasks: SimpleQueue[Any]) -> None:
    for cpu_seconds, function, outcome in iter(tasks.get, None):
        with suppress(InvalidStateError):  # The caller has given up.
            try:
                value = _watched(cpu_seconds, function, outcome)
            except BaseException as error:
                outcome.set_exception(error)
            else:
                outcome.set_result(value)


def _watched(cpu_seconds: float, function: Callable[[], Any], outcome: Future[Any] | None) -> Any:
    global _watcher
    thread = threading.get_ident()
    try:
        with _lock:
            _calls[thread] = _Call(cpu_seconds, time.process_time(), outcome)
            if _watcher is None or not _watcher.is_alive():
                _watcher = threading.Thread(target=_watch, name="mathlib-watchdog", daemon=True)
                _watcher.start()
        return function()
    finally:
        with _lock:
            _calls.pop(thread, None)


def _watch() -> None:
    """Idle time adds up over calls, since a measurement makes thousands and each may sleep only a little."""
    global _watcher
    idle_seconds = 0.0
    while True:
        before = time.process_time()
        time.sleep(_POLL_SECONDS)
        now = time.process_time()
        idle_seconds = idle_seconds + _POLL_SECONDS if now - before < _IDLE_SHARE * _POLL_SECONDS else 0
        with _lock:
            for thread, call in list(_calls.items()):
                call.polls += 1
                if max(now - call.started, idle_seconds, call.polls * _POLL_SECONDS / _PATIENCE) > call.cpu_seconds:
                    _interrupt(thread, _calls.pop(thread), is_busy=now - call.started > call.cpu_seconds)
            if not _calls:
                _watcher = None
                return


def _interrupt(thread: int, call: _Call, is_busy: bool) -> None:
    """A helper that sleeps is only abandoned: while an exception waits for it, Python 3.11 hangs under a profiler."""
    if is_busy or call.outcome is None:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Overdue))
    if call.outcome is None:
        signal.pthread_kill(thread, _WAKING_SIGNAL)
    else:
        call.outcome.set_exception(Overdue())
