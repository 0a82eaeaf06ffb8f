"""mathlib.hpp: where it is, and what CuPy needs to use it."""

import os
import shlex
import sys
from functools import cache
from pathlib import Path

from mathlib.core.errors import MissingToolError
from mathlib.core.files import digest_of
from mathlib.cpp import freshness

__all__ = ["cupy_options", "header_digest", "include_dir"]


@cache
def include_dir() -> str:
    """The folder that holds mathlib.hpp, for a compiler's -I."""
    if freshness.is_checkout() and (fault := freshness.fault()):
        command = shlex.join([sys.executable, str(freshness.GENERATOR)])
        raise MissingToolError(f"mathlib.hpp is generated, and in this checkout it is {fault}. Run `{command}`.")
    return str(freshness.INCLUDE)


@cache
def header_digest() -> str:
    """Changes whenever any file of the header does."""
    folder = Path(include_dir())
    return digest_of(sorted(folder.rglob("*.hpp")), folder)[:16]


def cupy_options() -> tuple[str, ...]:
    """The `options=` that let a RawKernel, RawModule or ElementwiseKernel `#include <mathlib.hpp>`.

    CuPy's kernel cache looks at options but not at included files, so the header's digest is one of the options.
    CuPy compiles to a cubin unless CUPY_COMPILE_WITH_PTX is set, so bounds that were measured on one GPU are safe.
    """
    makes_cubin = os.environ.get("CUPY_COMPILE_WITH_PTX", "") in ("", "0")
    return (f"-I{include_dir()}", f"-DMATHLIB_DIGEST={header_digest()}", *["-DMATHLIB_CUBIN_ONLY"] * makes_cubin)
