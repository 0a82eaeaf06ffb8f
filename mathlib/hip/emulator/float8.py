"""Models of the float8 conversion instructions, with the FP16_OVFL mode off. Code that sets it is refused."""

from __future__ import annotations

import re
from collections.abc import Callable

from mathlib.algorithms.exact.codes import software
from mathlib.core.codes import Decoding, Encoding
from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import U8, U32
from mathlib.hip.codes import FLOAT8
from mathlib.ir import Value


def recipe(intrinsic: str, arch: str) -> Callable[..., Value] | None:
    """None if the intrinsic is not one of them."""
    found = re.fullmatch(r"amdgcn\.cvt\.(pk|f32)\.(fp8|bf8)", intrinsic)
    if found is None:
        return None
    if arch not in FLOAT8:
        raise UnsupportedError(f"llvm.{intrinsic} is emulated for {' and '.join(FLOAT8)}, not for {arch}.")
    fmt = FLOAT8[arch][found[2]]

    def encode_pair(low: Value, high: Value, old: Value, into_high_half: Value) -> Value:
        first, second = (software(Encoding(fmt, saturate=False), x.ops, x).to(U32) for x in (low, high))
        pair = first | (second << 8)
        return old.ops.select(into_high_half, (old.bits & 0xFFFF) | (pair << 16), (old.bits & 0xFFFF0000) | pair)

    def decode(word: Value, byte: Value) -> Value:
        return software(Decoding(fmt), word.ops, (word.bits >> (byte.bits << 3)).to(U8))

    return encode_pair if found[1] == "pk" else decode
