"""Stops a call that takes too long."""

import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

_TICKS = 10
"""Time is counted in ticks of a timer, so that a process loses at most one while it is suspended."""


class Overdue(BaseException):
    """Not an Exception, so that the interrupted code does not swallow it."""


def call_within(seconds: float, function: Callable[[], Any]) -> Any:
    """Raises Overdue. Only the main thread gets signals, so in any other a sleeping call is stopped when it wakes."""
    is_main = threading.current_thread() is threading.main_thread()
    return _with_alarm(seconds, function) if is_main else _with_trace(seconds, function)


def _with_alarm(seconds: float, function: Callable[[], Any]) -> Any:
    ticks = iter(range(_TICKS - 1))

    def tick(*_: object) -> None:
        if next(ticks, None) is None:
            raise Overdue

    timer = signal.setitimer(signal.ITIMER_REAL, 0)  # The caller's own, such as a test runner's, waits meanwhile.
    handler = signal.signal(signal.SIGALRM, tick)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds / _TICKS, seconds / _TICKS)
        return function()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)
        signal.setitimer(signal.ITIMER_REAL, *timer)


def _with_trace(seconds: float, function: Callable[[], Any]) -> Any:
    """All of mpmath's arithmetic calls Python functions, and the clock is read at each such call."""
    deadline, previous = time.monotonic() + seconds, sys.gettrace()

    def check(*_: object) -> None:
        if time.monotonic() > deadline:
            raise Overdue

    sys.settrace(check)
    try:
        returned = function()
    finally:
        sys.settrace(previous)
    check()
    return returned
