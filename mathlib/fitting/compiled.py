"""Builds a fitted file with its own compiler, so that a GPU can run the very text that the user gets."""

from __future__ import annotations

import importlib.util
import tempfile
from pathlib import Path

from mathlib.accuracy.candidates.kinds import DeviceRun, launcher, over_arrays
from mathlib.accuracy.gpu import Gpu
from mathlib.accuracy.user_code import FileFunction
from mathlib.catalog import Signature
from mathlib.core.formats import F32, Format
from mathlib.cuda import nvrtc
from mathlib.fitting import emitters
from mathlib.fitting.emitters.statements import least_capability
from mathlib.fitting.result import FittedCode

_APPLY = """
extern "C" __global__ void apply(const {storage}* x, {storage}* y, long long count) {{
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {{
    {statement}
  }}
}}
"""
_STATEMENTS = {
    "float32": "y[i] = fitted(x[i]);",
    "float16": 'float wide; asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x[i]));'
    ' asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y[i]) : "f"(fitted(wide)));',
    "bfloat16": "unsigned bits = __float_as_uint(fitted(__uint_as_float(x[i] << 16)));"
    " y[i] = bits << 1 > 0xff000000 ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;",
}
_PACKAGES = {"triton": "triton", "numba": "numba_cuda", "cpp": "cupy"}


def can_run(language: str) -> bool:
    """A file may be fitted for a language that is not installed here."""
    return importlib.util.find_spec(_PACKAGES[language]) is not None


def runs_on(variant: FittedCode, gpu: Gpu) -> bool:
    backend = variant.platform.backend
    return backend is None or (backend == "cuda" and least_capability(variant) <= int(gpu.arch))


def compiled(variant: FittedCode, language: str, fmt: Format, gpu: Gpu) -> list[DeviceRun]:
    """The variant's text, built with flushing and without. In C++, fusion is on in the one and off in the other."""
    source = emitters.source(language, "fitted", fmt, [variant])
    if language == "cpp":
        source += _APPLY.format(storage="float" if fmt == F32 else "unsigned short", statement=_STATEMENTS[fmt.name])
        binaries = (nvrtc.build(source, gpu.arch, options) for options in (["--use_fast_math"], ["--fmad=false"]))
        return [over_arrays(*gpu.load(binary, "apply")) for binary in binaries]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "fitted.py")).write_text(source, encoding="utf-8")
        function = FileFunction(path, "fitted").load()
        return [launcher(language).user(function, Signature((fmt,), (fmt,)), ftz=ftz) for ftz in (True, False)]
