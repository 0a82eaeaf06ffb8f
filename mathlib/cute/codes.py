"""`encode`, `decode` and `block_scale` in CuTe DSL kernels. A format is a name, or a type like `cutlass.Float8E5M2`."""

from typing import Any

from mathlib.core import codes
from mathlib.cute.internals import device_function
from mathlib.cute.runtime import compile_time, convert


@device_function
def encode(x: Any, format: Any, rounding: str = "nearest", saturate: bool | None = None, random: Any = None) -> Any:
    """The code of a float or an integer, rounded once: Uint8, or Uint16 for a 16-bit format, or Uint32 for tf32.

    `rounding` is nearest (ties to even), zero, up, down or stochastic, which needs 32 `random` bits. `saturate` clamps
    overflow and infinities to the largest value. By default the formats of up to 8 bits saturate.
    """
    options = compile_time("format", format), rounding, compile_time("saturate", saturate)
    return convert(codes.encoding(*options, has_random=random is not None), [x] if random is None else [x, random])


@device_function
def decode(code: Any, format: Any) -> Any:
    """The value of a code, exactly, as Float32. Bits outside the format are ignored."""
    return convert(codes.decoding(compile_time("format", format)), [code])


@device_function
def block_scale(amax: Any, format: Any, rule: str = "floor") -> Any:
    """The float8_e8m0fnu code of the scale for a block of `format` elements whose largest magnitude is `amax`.

    floor is the OCP MX rule, 2^(floor(log2 amax) - emax). ceil is the least power of two under which nothing clips.
    """
    return convert(codes.scaling(compile_time("format", format), rule), [amax])
