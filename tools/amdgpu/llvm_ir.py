"""Run the LLVM IR of a `Batch` on the CPU, through the emulator."""

import re

import numpy as np

from mathlib.core.floats import Array, round_to, to_float64
from mathlib.core.formats import BF16, F16, F32, F64, Format
from mathlib.hip.emulator import codegen, linker

_FORMATS = {"half": F16, "bfloat": BF16, "float": F32, "double": F64}
_TYPE_OR_LITERAL = re.compile(
    r"(?<![%@.\w])(?:half|bfloat|float|double|f0x[0-9A-F]+|[+-](?:inf|qnan|s?nan\(\w+\))|-?\d+\.\d+(?:e[+-]\d+)?)(?![.\w])"
)
_LOOP = """
define void @apply(ptr %records, i64 %stride, i64 %count) {
start:
  br label %body
body:
  %i = phi i64 [0, %start], [%next, %body]
  %offset = mul i64 %i, %stride
  %record = getelementptr i8, ptr %records, i64 %offset
  call void @_kernel(ptr %record, ptr null, ptr null)
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %body, label %done
done:
  ret void
}"""


def _bits(literal: str, fmt: Format) -> int:
    if literal.startswith("f0x"):
        return int(literal[1:], 16)
    if "nan" not in literal:
        return int(round_to(float(literal), fmt).view(fmt.storage.numpy))
    payload = int(literal.partition("(")[2].rstrip(")") or "0", 16)
    quiet = 0 if "snan" in literal else 1 << (fmt.precision - 2)
    return fmt.sign_mask * literal.startswith("-") | fmt.infinity_bits | quiet | payload


def _in_older_syntax(llir: str) -> str:
    """Triton's LLVM may be newer than llvmlite's, and LLVM 23 spells float constants and some attributes anew."""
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

    kept = re.sub(r"^(?:attributes|target|!(?!\d+ = !\{float)).*|,? !(?!fpmath)[\w.]+ !\d+| #\d+", "", llir, flags=re.M)
    return _TYPE_OR_LITERAL.sub(respelled, kept)


class Kernel:
    """Call it with a matrix that has a lane's record in each row. Each lane is lane 0 of its own launch."""

    def __init__(self, llir: str, ftz: bool = False) -> None:
        with codegen.parsed(_in_older_syntax(llir)) as module:
            text = re.sub(r"(?:tail )?call [^@\n]*@llvm\.amdgcn\.workitem\.id\.x\(\)", "add i32 0, 0", str(module))
        linked = linker.link("_kernel", [linker.Assembly(text, "Triton's LLVM IR")], "gfx942", ftz)
        self._function = codegen.HostFunction(linked.complete() + _LOOP, "apply", optimised=False)

    def __call__(self, records: Array) -> None:
        self._function(records.ctypes.data, records.strides[0], len(records))
