"""HIP C++ to LLVM assembly, with any clang and no AMD GPU."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from mathlib.core.errors import CandidateError, MissingToolError

__all__ = ["PRELUDE", "find_clang", "llvm_assembly"]

PRELUDE = Path(__file__).with_name("prelude.hpp")
_NAMES = ("amdclang", "/opt/rocm/llvm/bin/clang", *(f"clang-{version}" for version in range(30, 16, -1)), "clang")
_COMPILE_SECONDS = 120


def find_clang() -> str:
    named = os.environ.get("MATHLIB_CLANG")
    if found := next(filter(None, map(shutil.which, [named] if named else _NAMES)), None):
        return found
    raise MissingToolError(
        f"{named or 'clang'} was not found, and a C++ expression cannot be compiled for AMD GPUs without it. Install "
        "clang 17 or later, or ROCm, or set MATHLIB_CLANG to its path. A Triton function needs no clang."
    )


def llvm_assembly(source: str, arch: str, options: Sequence[str] = ()) -> str:
    """Optimised as hipcc would, with the calls to ocml left unresolved."""
    command = [
        *(find_clang(), "-x", "hip", f"--offload-arch={arch}", "--offload-device-only", "--no-gpu-bundle-output"),
        *("-nogpulib", "-nogpuinc", "-D__HIPCC_RTC__", "-include", str(PRELUDE), "-std=c++17", "-O3", "-cuid=0"),
        *(*options, "-S", "-emit-llvm", "-o", "-", "-"),
    ]
    try:
        done = subprocess.run(command, input=source, capture_output=True, text=True, timeout=_COMPILE_SECONDS)
    except subprocess.TimeoutExpired:
        raise CandidateError(f"clang did not compile the expression in {_COMPILE_SECONDS} s. Simplify it.") from None
    if done.returncode:
        raise CandidateError(f"clang cannot compile the expression for {arch}:\n{done.stderr.strip()[:4000]}")
    return done.stdout
