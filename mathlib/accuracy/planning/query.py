"""What to measure, as the user asked for it. Building one checks all that can be checked without the catalog."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mathlib.catalog.claim import Interval
from mathlib.core.errors import UsageError

LANGUAGES = ("cpp", "triton", "numba")
MAX_SAMPLES = 1 << 40
MAX_BUDGET = 1 << 50
MAX_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Query:
    functions: tuple[Any, ...] = ()
    """Names of functions or groups, `Expression`s, `FileFunction`s and callables."""
    dtypes: tuple[Any, ...] = ()
    against: Any = None
    target: str | None = None
    emulate: bool = False
    ocml: str | None = None
    via: str | None = None
    ftz: bool | None = None
    ranges: tuple[Interval | None, ...] = ()
    samples: int | None = None
    exhaustive: bool = False
    search: float | None = None
    budget: int | None = None
    seed: int = 0
    tier: float | None = None
    implementation: str | None = None

    def __post_init__(self) -> None:
        asked = [name for name in ("samples", "search", "budget") if getattr(self, name) is not None]
        if len(asked) + self.exhaustive > 1:
            raise UsageError("choose one of samples, exhaustive, search and budget.")
        if self.tier is not None and self.implementation is not None:
            raise UsageError("choose a tier or an implementation, not both.")
        for name, lowest, highest in (("samples", 1, MAX_SAMPLES), ("budget", 1, MAX_BUDGET), ("seed", 0, 2**63 - 1)):
            value = getattr(self, name)
            if value is None and name != "seed":
                continue
            if not (_is_number(value) and lowest <= value <= highest and value % 1 == 0):
                raise UsageError(f"{name} must be a whole number from {lowest} to {highest:.2g}, not {value!r}.")
            object.__setattr__(self, name, int(value))
        if self.search is not None and not (_is_number(self.search) and 0 < self.search <= MAX_SECONDS):
            raise UsageError(
                f"search must be a number of seconds above 0 and up to {MAX_SECONDS}, not {self.search!r}."
            )


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def parse_ranges(given: Any) -> tuple[Interval | None, ...]:
    """From a pair, `LO:HI`, or a sequence with one for each argument. None leaves an argument or an end free."""
    if given is None:
        return ()
    is_pair = isinstance(given, Sequence) and not any(isinstance(end, Sequence) for end in given) and len(given) == 2
    if isinstance(given, str) or is_pair or not isinstance(given, Sequence):
        given = [given]
    return tuple(None if each is None else _interval(each) for each in given)


def _interval(given: Any) -> Interval:
    try:
        first, last = given.split(":") if isinstance(given, str) else given
        lo, hi = _end(first, -math.inf), _end(last, math.inf)
    except (TypeError, ValueError, OverflowError):
        raise UsageError(f"the range {given!r} is not two numbers. Write LO:HI, as in -5:5 or 0x1p-3:inf.") from None
    if _is_inexact_integer(first) or _is_inexact_integer(last):
        raise UsageError(f"the ends of the range {given!r} must be exact in float64. Round them to 53 bits.")
    if not lo <= hi:
        raise UsageError(f"the range {lo}:{hi} holds no number. Write the lower end first.")
    return lo, hi


def _is_inexact_integer(end: Any) -> bool:
    """Whether it is a 64-bit integer that no float equals."""
    return bool(re.fullmatch(r"\s*[-+]?\d{16,20}\s*", str(end))) and float(end) != int(end)


def _end(end: Any, open_end: float) -> float:
    if end is None or (isinstance(end, str) and not end.strip()):
        return open_end
    return parse_number(end) if isinstance(end, str) else float(end)


def parse_number(text: str) -> float:
    """Decimal, C hex, inf or nan. Raises ValueError."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    return float.fromhex(text) if "0x" in text.lower() else float(text)
