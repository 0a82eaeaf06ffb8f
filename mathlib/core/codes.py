"""What a call of `encode`, `decode` or `block_scale` asks for. Every language checks its options here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from mathlib.core.errors import UnsupportedError, UsageError, suggestion
from mathlib.core.formats import (
    E8M0,
    F32,
    FORMATS,
    NARROW,
    SIXTEEN_BIT,
    TARGETS_ONLY,
    DType,
    Format,
    Integer,
    dtype_name,
    find_format,
)

CODED = (*NARROW, *SIXTEEN_BIT, *TARGETS_ONLY)
"""The formats that `encode` and `decode` take."""
SCALED = tuple(fmt for fmt in (*NARROW, *SIXTEEN_BIT) if fmt != E8M0)
"""Those that `block_scale` takes."""
ROUNDINGS = ("nearest", "zero", "up", "down", "stochastic")
RULES = ("floor", "ceil")


@dataclass(frozen=True)
class Encoding:
    function: ClassVar = "encode"

    format: Format
    rounding: str = "nearest"
    saturate: bool = True

    @property
    def result(self) -> DType:
        return self.format.storage

    @property
    def clamps(self) -> bool:
        """A format with neither infinity nor NaN has nothing to overflow to."""
        return self.saturate or not (self.format.has_nan or self.format.specials.infinity)


@dataclass(frozen=True)
class Decoding:
    function: ClassVar = "decode"
    result: ClassVar = F32

    format: Format


@dataclass(frozen=True)
class Scaling:
    function: ClassVar = "block_scale"
    result: ClassVar = E8M0.storage

    format: Format
    rule: str = "floor"


Conversion = Encoding | Decoding | Scaling


def encoding(format: object, rounding: object, saturate: object, has_random: bool) -> Encoding:
    fmt, mode = _format("encode", format, CODED), _choice("rounding", rounding, ROUNDINGS)
    if saturate is None:  # mixed-precision training lowers its loss scale when it sees a 16-bit overflow
        saturate = fmt.bits <= 8
    if saturate not in (True, False):
        raise UsageError(f"saturate must be True or False, not {saturate!r}.")
    if mode == "stochastic" and not has_random:
        raise UsageError('rounding="stochastic" needs random=, 32 random bits for each element.')
    if mode != "stochastic" and has_random:
        raise UsageError(f'rounding="{mode}" takes no random bits. Add rounding="stochastic", or leave out random=.')
    return Encoding(fmt, mode, bool(saturate))


def decoding(format: object) -> Decoding:
    return Decoding(_format("decode", format, CODED))


def scaling(format: object, rule: object) -> Scaling:
    return Scaling(_format("block_scale", format, SCALED), _choice("rule", rule, RULES))


def every_conversion() -> list[Conversion]:
    return [
        *(Encoding(fmt, mode, saturate) for fmt in CODED for mode in ROUNDINGS for saturate in (True, False)),
        *(Decoding(fmt) for fmt in CODED),
        *(Scaling(fmt, rule) for fmt in SCALED for rule in RULES),
    ]


def check_operands(conversion: Conversion, first: object, random: object = None) -> None:
    """Refuse operands of the wrong type. A type that mathlib does not know may be given as its name."""
    if isinstance(conversion, Decoding):
        fmt = conversion.format
        if first != fmt and not (isinstance(first, Integer) and first.bits >= fmt.storage.bits):
            raise UnsupportedError(f"decode takes codes of {fmt} as {fmt.storage} or a wider integer, not as {first}.")
    elif first not in FORMATS and not (
        isinstance(conversion, Encoding) and isinstance(first, Integer) and first.bits > 1
    ):
        offered = ", ".join(map(str, FORMATS)) + " or an integer" * isinstance(conversion, Encoding)
        raise UnsupportedError(f"{conversion.function} takes {offered}, not {first}. Convert the argument first.")
    if random is not None and not (isinstance(random, Integer) and random.bits >= 32):
        raise UnsupportedError(f"random must be 32 random bits, as uint32 or int32, not {random}.")


def _format(function: str, spelling: object, offered: Sequence[Format]) -> Format:
    fmt = find_format(spelling)
    if fmt is None or fmt not in offered:
        names = ", ".join(each.name for each in offered)
        raise UsageError(f"{function} has no format {dtype_name(spelling)!r}. Use one of {names}.")
    return fmt


def _choice(option: str, given: object, offered: Sequence[str]) -> str:
    if not isinstance(given, str) or given not in offered:
        raise UsageError(
            f"unknown {option} {given!r}. Use one of {', '.join(offered)}.{suggestion(str(given), offered)}"
        )
    return given
