"""Builds a fitted file with its own compiler, so that a GPU can run the very text that the user gets."""

from __future__ import annotations

import importlib.util
import tempfile
from pathlib import Path

from mathlib.accuracy.candidates.apply_source import apply_source
from mathlib.accuracy.candidates.kinds import DeviceRun, over_arrays
from mathlib.accuracy.gpu import Gpu
from mathlib.accuracy.user_code import FileFunction
from mathlib.catalog import Signature
from mathlib.core.formats import Format
from mathlib.cpp import callers, include_dir
from mathlib.cuda import nvrtc
from mathlib.fitting import emitters
from mathlib.fitting.result import FittedCode
from mathlib.languages import ENGINE_LANGUAGE, LANGUAGES


def can_run(language: str) -> bool:
    """A file may be fitted for a language that is not installed here."""
    package = LANGUAGES[language].package
    return package is None or importlib.util.find_spec(package) is not None


def runs_on(variant: FittedCode, gpu: Gpu) -> bool:
    backend = variant.platform.backend
    return backend is None or (backend == "cuda" and variant.routine.least_capability <= int(gpu.arch))


def compiled(variant: FittedCode, language: str, fmt: Format, gpu: Gpu) -> list[DeviceRun]:
    """The variant's text, built with flushing and without. In C++, fusion is on in the one and off in the other."""
    source, signature = emitters.source(language, "fitted", fmt, [variant]), Signature((fmt,), (fmt,))
    if LANGUAGES[language] is ENGINE_LANGUAGE:
        source = apply_source(source + callers.expression_call("fitted(x)", ["x"], signature), signature)
        binaries = (
            nvrtc.build(source, gpu.arch, [f"-I{include_dir()}", each]) for each in ("--use_fast_math", "--fmad=false")
        )
        return [over_arrays(*gpu.load(binary, "apply")) for binary in binaries]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "fitted.py")).write_text(source, encoding="utf-8")
        function = FileFunction(path, "fitted").load()
        return [LANGUAGES[language].launcher().user(function, signature, ftz=ftz) for ftz in (True, False)]
