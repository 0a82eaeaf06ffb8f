"""A number or an integer beside a 16-bit float, which that format may not hold: it stays a float32."""

import math
from collections.abc import Sequence

from mathlib.catalog.function import Function, Signature
from mathlib.core.floats import round_to
from mathlib.core.formats import F32, SIXTEEN_BIT, DType, Format

Argument = DType | int | float
"""A tensor's element type, or a Python number."""

_COMMUTE_WITH_ROUNDING = ("fmin", "fmax", "minimum", "maximum", "clamp", "copysign")


def keeps_numbers(function: Function) -> bool:
    """Whether the result could change if an argument were rounded first."""
    return function.name not in _COMMUTE_WITH_ROUNDING


def with_wide_numbers(function: Function, overload: Signature, args: Sequence[Argument]) -> Signature:
    """The overload, with float32 for each argument that its 16-bit format would round. Its results keep their type."""
    fmt = overload.dtype
    if not isinstance(fmt, Format) or fmt not in SIXTEEN_BIT or not keeps_numbers(function):
        return overload
    pairs = zip(overload.args, args, strict=True)
    return Signature(
        tuple(F32 if wanted == fmt and _would_round(arg, fmt) else wanted for wanted, arg in pairs), overload.results
    )


def _would_round(arg: Argument, fmt: Format) -> bool:
    if isinstance(arg, DType):
        return not isinstance(arg, Format) and arg.bits > fmt.precision
    single = float(round_to(float(arg), F32))
    return not math.isnan(single) and float(round_to(single, fmt)) != single
