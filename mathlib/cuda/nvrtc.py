"""CUDA C++ to PTX or a cubin, with no GPU.

CuPy's own compiler is not used, because it adds -ftz=true to every kernel.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from mathlib.core.errors import MissingToolError, UsageError

_CURE = 'Install the cuda13 or cuda12 extra, as in `pip install ".[cuda13]"` in a clone.'


@cache
def _bindings() -> Any:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError, OSError) as error:
        raise MissingToolError(f"NVRTC was not found. {_CURE}") from error
    return nvrtc


def version() -> str:
    _, major, minor = _bindings().nvrtcVersion()
    return f"{major}.{minor}"


def build(source: str, arch: str, options: Sequence[str] = (), output: Literal["cubin", "ptx"] = "cubin") -> bytes:
    """Compile for `sm_<arch>`. Subnormals are kept unless `options` say otherwise."""
    nvrtc = _bindings()
    kind = "sm" if output == "cubin" else "compute"
    flags = [flag.encode() for flag in (f"--gpu-architecture={kind}_{arch}", "--std=c++17", *options)]
    if output == "cubin":  # which runs on no later GPU, so mathlib.hpp may use bounds that were measured on this one
        flags.append(b"-DMATHLIB_CUBIN_ONLY")
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), flags)
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = _fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            raise UsageError(f"NVRTC could not compile the kernel:\n{log.strip()}")
        return _fetch(program, output.upper())
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _fetch(program: Any, what: str) -> bytes:
    _, size = getattr(_bindings(), f"nvrtcGet{what}Size")(program)
    buffer = bytearray(size)
    getattr(_bindings(), f"nvrtcGet{what}")(program, buffer)
    return bytes(buffer)
