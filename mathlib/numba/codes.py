"""`encode`, `decode` and `block_scale` in Numba's CUDA kernels. The bodies run only in Numba's simulator."""

from __future__ import annotations

from typing import Any

from mathlib.core import codes
from mathlib.core.codes import Conversion
from mathlib.core.errors import UsageError
from mathlib.numba.runtime import config

__all__ = ["block_scale", "decode", "encode"]


def encode(
    x: float, format: str, rounding: str = "nearest", saturate: bool | None = None, random: int | None = None
) -> int:
    """The code of x in a narrow or 16-bit format, rounded once: uint8, or uint16 for a 16-bit format.

    `rounding` is nearest (ties to even), zero, up, down or stochastic. The last rounds away from zero where
    `random` / 2^32 is less than the discarded fraction. `saturate` clamps overflow and infinities to the largest value;
    without it they give infinity, or NaN where the format has none. By default only the narrow formats saturate.
    """
    conversion = codes.encoding(format, rounding, saturate, random is not None)
    return _simulate(conversion, x, *(() if random is None else (random,)))


def decode(code: int, format: str) -> float:
    """The value of a code, exactly, as float32. Bits above the format's width are ignored."""
    return _simulate(codes.decoding(format), code)


def block_scale(amax: float, format: str, rule: str = "floor") -> int:
    """The float8_e8m0fnu code of the scale for a block of `format` elements whose largest magnitude is `amax`.

    floor is the OCP MX rule, 2^(floor(log2 amax) - emax). ceil is the least power of two under which nothing clips.
    Zero gives code 0, and an infinity or NaN gives 255, which is NaN.
    """
    return _simulate(codes.scaling(format, rule), amax)


def _simulate(conversion: Conversion, *operands: Any) -> Any:
    if not config.ENABLE_CUDASIM:
        name = conversion.function
        raise UsageError(f"mathlib.numba.{name} runs only inside @cuda.jit. On the host, use mathlib.reference.{name}.")
    from mathlib.reference.codes import evaluate

    return evaluate(conversion, *operands)


if not config.ENABLE_CUDASIM:
    from mathlib.numba.codes_extension import register

    register(encode, codes.encoding)
    register(decode, codes.decoding)
    register(block_scale, codes.scaling)
