"""The user's own functions: naming them, and loading them from files."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.util
import sys
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from mathlib.core.errors import CandidateError, UsageError, suggestion


@dataclass(frozen=True)
class Expression:
    """CUDA or HIP C++ in the variables of the function that it is measured against."""

    text: str


@dataclass(frozen=True)
class FileFunction:
    """`path.py:name`. Each process loads it for itself."""

    path: Path
    name: str

    @classmethod
    def parse(cls, text: str) -> FileFunction | None:
        path, _, name = text.rpartition(":")
        if text.lower().endswith(".py"):
            raise UsageError(f"name the function too, as in {text}:my_function.")
        return cls(Path(path).expanduser().resolve(), name) if path.lower().endswith(".py") else None

    def load(self) -> Any:
        module = _module(self.path)
        if not callable(getattr(module, self.name, None)):
            hint = suggestion(self.name, (name for name, value in vars(module).items() if callable(value)))
            raise UsageError(f"{self.path} defines no function {self.name!r}.{hint}")
        return getattr(module, self.name)

    def __call__(self, *args: Any) -> Any:
        return self.load()(*args)


@functools.cache
def _module(path: Path) -> ModuleType:
    if not path.is_file():
        raise UsageError(f"there is no file {path}. Give the path of a Python file, then a colon and a name.")
    name = f"mathlib_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path, loader=SourceFileLoader(name, str(path)))
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    try:
        with contextlib.redirect_stdout(sys.stderr):  # stdout is for the report
            spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise CandidateError(f"importing {path} raised {type(error).__name__}: {error}") from error
    return module


def loaded(function: Any) -> Any:
    return function.load() if isinstance(function, FileFunction) else function


def name_of(function: Any) -> str:
    if isinstance(function, FileFunction):
        return function.name
    return str(getattr(function, "__name__", type(function).__name__))


def fingerprint(function: Any) -> str | None:
    """Changes with the file, so that a run cannot resume across an edit."""
    return hashlib.sha256(function.path.read_bytes()).hexdigest()[:16] if isinstance(function, FileFunction) else None


def kernel_language(function: Any) -> str | None:
    """triton or numba, if the function belongs to either."""
    home = type(loaded(function)).__module__
    if home.startswith(("triton", "mathlib.triton")):
        return "triton"
    return "numba" if home.startswith(("numba.cuda", "numba_cuda")) else None
