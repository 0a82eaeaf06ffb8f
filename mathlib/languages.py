"""The kernel languages. A new one is a folder with a `record`, and its name here."""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import FunctionType
from typing import Any

from mathlib.language import Language


def _record(folder: str) -> Language:
    """Loaded without the package around it, which imports the language itself and fails if that is not installed."""
    name = f"mathlib.{folder}.record"
    if name not in sys.modules:
        spec = PathFinder.find_spec(name, [str(Path(__file__).with_name(folder))])
        assert spec is not None and spec.loader is not None
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name].LANGUAGE


LANGUAGES = {name: _record(name) for name in ("triton", "numba", "cute", "cpp")}
"""`fit` writes the first, or the first that has the output's suffix."""

ENGINE_LANGUAGE = next(each for each in LANGUAGES.values() if each.package is None)
"""That of the measuring engine's own kernels, and so of expressions and of library calls by default."""


def find_language(spelling: str) -> Language | None:
    return next(
        (each for each in LANGUAGES.values() if spelling.strip().lower() in (each.name, each.title.lower())), None
    )


def language_of(function: Any) -> Language | None:
    """None for a plain Python function."""
    home = type(function).__module__
    if isinstance(function, FunctionType) and hasattr(function, "__wrapped__"):  # a decorator that gives a function
        home = function.__globals__.get("__name__", "")
    return next((each for each in LANGUAGES.values() if home.startswith(each.function_modules)), None)
