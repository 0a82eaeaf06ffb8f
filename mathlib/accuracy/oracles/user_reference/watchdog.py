"""Interrupts a call that runs too long, in any thread. A signal would reach only the main one."""

import ctypes
import threading
import time
from collections.abc import Callable
from typing import Any

_POLL_SECONDS = 0.25


class Overdue(BaseException):
    """Not an Exception, so that the interrupted code does not swallow it."""


_lock = threading.Lock()
_deadlines: dict[int, float] = {}
_watcher: threading.Thread | None = None


def call_within(cpu_seconds: float, function: Callable[..., Any], *args: Any) -> Any:
    global _watcher
    thread = threading.get_ident()
    try:
        with _lock:
            _deadlines[thread] = time.process_time() + cpu_seconds
            if _watcher is None or not _watcher.is_alive():
                _watcher = threading.Thread(target=_watch, name="mathlib-watchdog", daemon=True)
                _watcher.start()
        return function(*args)
    finally:
        with _lock:
            _deadlines.pop(thread, None)


def _watch() -> None:
    global _watcher
    while True:
        time.sleep(_POLL_SECONDS)
        with _lock:
            for thread in [thread for thread, deadline in _deadlines.items() if time.process_time() > deadline]:
                del _deadlines[thread]
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Overdue))
            if not _deadlines:
                _watcher = None
                return
