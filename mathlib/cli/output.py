"""Where a command's result goes, and keeping everything else out of it."""

from __future__ import annotations

import ctypes
import io
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

from mathlib.cli.options import format_by_suffix
from mathlib.core.errors import UsageError
from mathlib.core.files import is_stream, output_path, write_atomically

_STDOUT, _STDERR = 1, 2
_SOURCE_SUFFIXES = {".py", ".pyi", ".ipynb", ".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hip", ".hpp"}


@dataclass(frozen=True)
class Output:
    path: Path | None
    """None for stdout."""
    format: str

    @classmethod
    def chosen(cls, text: str | None, format: str | None, formats: tuple[str, ...], inputs: Iterable[Path]) -> Output:
        """From -o and --format. It fails now, rather than after the work, if the result cannot go there."""
        if text is None or text == "-":
            sys.stdout.write("")
            return cls(None, format or "table")
        path = output_path(text, inputs)
        if not _SOURCE_SUFFIXES.isdisjoint((path.suffix.lower(), Path(os.path.realpath(path)).suffix.lower())):
            raise UsageError(f"{text} is a name for source code, which a report must not replace. Give -o another.")
        if (format := format or format_by_suffix(path)) not in formats:
            raise UsageError(f"this command writes no {format}, as {text} suggests. It has {', '.join(formats)}.")
        return cls(path, format)

    @property
    def file(self) -> Path | None:
        """The path, unless it is a pipe or a device, which has no earlier content to lose."""
        return None if self.path is None or is_stream(self.path) else self.path

    def write(self, text: str) -> None:
        if self.path is None:
            sys.stdout.write(text)
            return
        try:
            write_atomically(self.path, text)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise UsageError(f"cannot write {self.path}: {error.strerror}. Give -o another file.") from error


class _Closed(io.TextIOBase):
    def write(self, text: str) -> int:
        raise UsageError("stdout is closed, so the result has nowhere to go. Leave it open, or give -o FILE.")


def prepare_streams() -> None:
    """A closed descriptor is filled, or the next file to be opened would take its place. stdout stays unwritable."""
    if sys.stderr is None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), _STDERR)
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    if sys.stdout is None:
        os.dup2(os.open(os.devnull, os.O_RDONLY), _STDOUT)
        sys.stdout = _Closed()
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def abandon_stdout() -> None:
    """Drop what could not be written, or Python complains as it exits."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """While the user's code runs: what it prints, from Python, C or a child process, stays out of the result."""
    sys.stdout.flush()
    saved = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        ctypes.CDLL(None).fflush(None)
        os.dup2(saved, _STDOUT)
        os.close(saved)


@contextmanager
def progress_shown(quiet_seconds: float = 0) -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal. Elsewhere, a line for each step and each quarter of one, after `quiet_seconds`."""
    from rich.console import Console
    from rich.progress import Progress

    console, last = Console(stderr=True), [""]
    first_line_at = time.monotonic() + quiet_seconds
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def show(doing: str, done: float) -> None:
            bar.update(task, completed=done, description=doing)
            line = doing + f": {25 * int(4 * done)}%" * (done >= 0.25)
            if (
                not console.is_terminal
                and line != last[0]
                and time.monotonic() >= first_line_at
                and (last[0] or not quiet_seconds)
            ):
                print(line, file=sys.stderr, flush=True)
            last[0] = line

        yield show
