"""The user's own code, as a compiler for AMD GPUs left it before the back end."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field

import numpy as np

from mathlib.catalog import Signature
from mathlib.core.floats import round_to, to_float64
from mathlib.core.formats import BF16, F16, F32, F64, Format
from mathlib.ir import codegen

_FORMATS = {"half": F16, "bfloat": BF16, "float": F32, "double": F64}
_TYPE_OR_LITERAL = re.compile(
    r"(?<![%@.\w])(?:half|bfloat|float|double|f0x[0-9A-F]+|[+-](?:inf|qnan|s?nan\(\w+\))|-?\d+\.\d+(?:e[+-]\d+)?)(?![.\w])"
)
_HINTS = re.compile(
    r"^(?:attributes|target|source_filename|!(?!\d+ = !\{float)|\s+#dbg_).*|,? !(?!fpmath)[\w.]+ !\d+| #\d+", re.M
)
_LANE = re.compile(r"(?:tail )?call [^@\n]*@llvm\.amdgcn\.workitem\.id\.x\(\)")


@dataclass(frozen=True)
class AmdKernel:
    """An `amdgpu_kernel` that takes a pointer to each argument, then one to each result. Any more are null."""

    name: str
    signature: Signature
    text: str = field(repr=False)
    """LLVM assembly, from `as_first_lane`."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]


def as_first_lane(assembly: str) -> str:
    """A kernel's LLVM assembly as the emulator reads it, for lane 0 of a launch."""
    with codegen.parsed(_in_older_syntax(assembly)) as module:
        return _LANE.sub("add i32 0, 0", str(module))


def _in_older_syntax(assembly: str) -> str:
    """A compiler's LLVM may be newer than llvmlite's, and LLVM 23 spells float constants and some attributes anew."""
    fmt = F64

    def respelled(token: re.Match[str]) -> str:
        nonlocal fmt
        if token[0] in _FORMATS:
            fmt = _FORMATS[token[0]]
            return token[0]
        bits = _bits(token[0], fmt)
        if fmt == F32:  # written as the equal double
            bits = int(to_float64(np.uint32(bits).view(np.float32)).view(np.uint64))
        return f"0x{'H' if fmt == F16 else 'R'}{bits:04X}" if fmt.bits == 16 else f"0x{bits:016X}"

    return _TYPE_OR_LITERAL.sub(respelled, _HINTS.sub("", assembly))


def _bits(literal: str, fmt: Format) -> int:
    if literal.startswith("f0x"):
        return int(literal[1:], 16)
    if "nan" not in literal:
        return int(round_to(float(literal), fmt).view(fmt.storage.numpy))
    payload = int(literal.partition("(")[2].rstrip(")") or "0", 16)
    quiet = 0 if "snan" in literal else 1 << (fmt.precision - 2)
    return fmt.sign_mask * literal.startswith("-") | fmt.infinity_bits | quiet | payload
