"""`encode`, `decode` and `block_scale` in Triton kernels. Triton itself supplies `_semantic`."""

from __future__ import annotations

import importlib
from functools import partial
from types import ModuleType
from typing import Any

import triton.language as tl

from mathlib.core import codes
from mathlib.triton.internals import Semantic, device_function

__all__ = ["block_scale", "decode", "encode"]


@device_function
def encode(
    x: Any,
    format: Any,
    rounding: Any = "nearest",
    saturate: Any = None,
    random: Any = None,
    _semantic: Semantic = None,
) -> tl.tensor:
    """The code of a float or an integer, rounded once: uint8, or uint16 for a 16-bit format, or uint32 for tf32.

    `rounding` is nearest (ties to even), zero, up, down or stochastic. The last rounds away from zero where
    `random` / 2^32 is less than the discarded fraction. `saturate` clamps overflow and infinities to the largest value;
    without it they give infinity, or NaN where the format has none. By default the formats of up to 8 bits saturate.
    int8, uint8 and int4 always do, and turn a NaN into 0.
    """
    random = random.value if isinstance(random, tl.constexpr) else random
    parse = partial(codes.encoding, has_random=random is not None)
    operands = [x] if random is None else [x, random]
    return _runtime().convert(parse, operands, _semantic, format=format, rounding=rounding, saturate=saturate)


@device_function
def decode(code: Any, format: Any, _semantic: Semantic = None) -> tl.tensor:
    """The value of a code, exactly, as float32. Bits outside the format are ignored."""
    return _runtime().convert(codes.decoding, [code], _semantic, format=format)


@device_function
def block_scale(amax: Any, format: Any, rule: Any = "floor", _semantic: Semantic = None) -> tl.tensor:
    """The float8_e8m0fnu code of the scale for a block of `format` elements whose largest magnitude is `amax`.

    floor is the OCP MX rule, 2^(floor(log2 amax) - emax). ceil is the least power of two under which nothing clips.
    Zero gives code 0, and an infinity or NaN gives 255, which is NaN.
    """
    return _runtime().convert(codes.scaling, [amax], _semantic, format=format, rule=rule)


def _runtime() -> ModuleType:
    """Imported at the first call, so that importing the names does not load the recipes."""
    return importlib.import_module("mathlib.triton.runtime")
