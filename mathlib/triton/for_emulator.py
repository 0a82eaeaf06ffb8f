"""Compile a user's elementwise `@triton.jit` function for an AMD GPU, as far as LLVM assembly. Needs no GPU."""

from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from mathlib.catalog import Signature
from mathlib.triton.globals_read import globals_read
from mathlib.triton.launch import (
    FLUSH_OPTION,
    check_function,
    checked,
    dtype_names,
    explained_errors,
    pointer_types,
    typed,
)

__all__ = ["ENTRY", "FUSES_INSIDE", "OCML", "llvm_assembly"]

ENTRY = "_one_element"
OCML = Path(triton.__file__).parent / "backends/amd/lib/ocml.bc"
"""Triton links this one, whatever else is installed."""
FUSES_INSIDE = ("llvm.exp", "llvm.exp10", "llvm.log", "llvm.log10")
"""Triton's fusion option also reaches inside the back end's own expansions of these."""


def llvm_assembly(function: Any, signature: Signature, arch: str, ftz: bool) -> str:
    """A kernel whose first lane reads one element of each input and writes one of each output.

    Fusion is off, since it happens in the back end, whose work the emulator does not see.
    """
    check_function(function)
    lanes = 64 if arch[3] == "9" else 32
    constants = {"function": function, "lanes": lanes, "dtypes": dtype_names(signature), "key": globals_read(function)}
    source = ASTSource(_one_element, pointer_types(signature) | dict.fromkeys(constants, "constexpr"), constants)
    options = {"num_warps": 1, "enable_fp_fusion": False, FLUSH_OPTION["hip"]: ftz}
    with explained_errors(function, signature, _one_element):
        return str(triton.compile(source, target=GPUTarget("hip", arch, lanes), options=options).asm["llir"])


@triton.JITFunction
def _one_element(  # type: ignore[no-untyped-def]
    inputs, outputs, function: tl.constexpr, lanes: tl.constexpr, dtypes: tl.constexpr, key: tl.constexpr
):
    # 64-bit offsets keep Triton from using buffer instructions.
    offsets = tl.arange(0, lanes).to(tl.int64) * (1 << 32)
    args = typed([tl.load(pointer + offsets) for pointer in inputs], dtypes)
    results = checked(function(*args), outputs, dtypes, offsets)
    for i in tl.static_range(len(outputs)):
        tl.store(outputs[i] + offsets, results[i])
