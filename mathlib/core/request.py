"""An accuracy request: one value with one meaning in kernels, gates, proofs, `fit` and on the command line."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from typing import Any

from mathlib.core.errors import UsageError, suggestion
from mathlib.core.formats import Format
from mathlib.core.numbers import Interval, is_real, parse_number, parse_ranges
from mathlib.core.storage import storage_format

KEYWORDS = ("max_ulp", "rtol", "atol", "range", "portable", "stored_as")
EVERYWHERE: Interval = (-math.inf, math.inf)

_TRUTH = {"true": True, "yes": True, "1": True, "": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Request:
    """A result passes if its error meets `max_ulp` or `rtol`, or is at most `atol`.

    A NaN stays one, and an infinite argument gives the limit. Under `rtol`, a result within the tolerance of overflow
    may fall on either side of it. Where `atol` is not 0, the sign of a zero is free. `max_ulp=0.5` is correct rounding.
    """

    max_ulp: float | None = None
    rtol: float | None = None
    atol: float | None = None
    """None stands for the default, which `atol_in` gives."""
    range: tuple[Interval | None, ...] = ()
    """What the caller promises: a closed interval for each argument, or one for all. It takes all that users write."""
    portable: bool = False
    """The same bits on every GPU."""
    stored_as: Format | None = None
    """In place of `max_ulp` and `rtol`: the type that the caller rounds the result to. See `core.storage`."""

    def __post_init__(self) -> None:
        for name in ("max_ulp", "rtol", "atol"):
            object.__setattr__(self, name, _tolerance(name, getattr(self, name)))
        if self.max_ulp is not None and self.rtol is not None:
            raise UsageError("give max_ulp or rtol, not both. atol goes with either.")
        if self.stored_as is not None:
            object.__setattr__(self, "stored_as", storage_format(self.stored_as))
            if self.max_ulp is not None or self.rtol is not None:
                raise UsageError("stored_as takes the place of max_ulp and rtol: give one of them. atol goes with any.")
        elif self.max_ulp is None and self.rtol is None and self.atol is None:
            raise UsageError("a request needs a tolerance: add max_ulp, rtol or atol, as in rtol=2**-9, or stored_as.")
        if not isinstance(self.portable, bool):
            raise UsageError(f"portable must be the constant True or False, not {self.portable!r}.")
        ranges = tuple(None if each == EVERYWHERE else each for each in parse_ranges(self.range))
        object.__setattr__(self, "range", ranges if any(ranges) else ())

    @classmethod
    def of(
        cls,
        max_ulp: Any = None,
        rtol: Any = None,
        atol: Any = None,
        range: Any = None,
        portable: Any = False,
        stored_as: Any = None,
    ) -> Request | None:
        """From the keywords of a call; None if it has none of them."""
        if all(each is None for each in (max_ulp, rtol, atol, range, stored_as)) and portable is False:
            return None
        return cls(max_ulp, rtol, atol, range, portable, stored_as)

    @classmethod
    def parse(cls, text: str) -> Request:
        """From `rtol=2**-9,atol=1e-6,range=:0,portable`. `range` is repeated for each further argument."""
        given: dict[str, Any] = {}
        for part in re.findall(r"[^,;\s]+", re.sub(r"\s*([=:*/^])\s*", r"\1", text)):
            key, _, value = part.lower().partition("=")
            key = key.replace("-", "_")
            if key not in KEYWORDS:
                raise UsageError(
                    f"a request has no {key!r}.{suggestion(key, KEYWORDS)} Write it as in rtol=2**-9,range=:0."
                )
            if key == "range":
                given.setdefault(key, []).append(value)
            elif key in given:
                raise UsageError(f"the request {text!r} gives {key} twice. Keep one.")
            elif key == "stored_as":
                given[key] = value.strip("'\"")
            else:
                given[key] = _TRUTH.get(value, value) if key == "portable" else _number(key, value)
        return cls(**given)

    @property
    def tolerances(self) -> dict[str, float]:
        """Those that are given, by keyword."""
        return {name: value for name in ("max_ulp", "rtol", "atol") if (value := getattr(self, name)) is not None}

    @property
    def keywords(self) -> dict[str, Any]:
        """Those of a kernel's call that makes this request."""
        given = {name: getattr(self, name) for name in KEYWORDS} | {"stored_as": self.stored_as and self.stored_as.name}
        return {name: value for name, value in given.items() if value not in (None, ())}

    @property
    def figure(self) -> float:
        """The number that bounds the error: `max_ulp` or `rtol`, or else `atol`."""
        return next(iter(self.tolerances.values()))

    def with_figure(self, figure: float) -> Request:
        return replace(self, **{next(iter(self.tolerances)): figure})  # type: ignore[arg-type]

    def atol_in(self, fmt: Format) -> float:
        """With `rtol` the default lets tiny results flush; with `max_ulp` it is 0."""
        if self.atol is not None or self.rtol is None:
            return self.atol or 0.0
        return 2.0**-1000 if fmt.bits == 64 else max(2.0**-100, fmt.min_subnormal if fmt.emin > -100 else 0)

    def range_of(self, position: int) -> Interval:
        if len(self.range) > 1:
            return self.range[position] or EVERYWHERE
        return (self.range[0] if self.range else None) or EVERYWHERE

    def __str__(self) -> str:
        """As `parse` reads it."""
        parts = [f"stored_as={self.stored_as}"] * bool(self.stored_as)
        parts += [f"{name}={spelled(value)}" for name, value in self.tolerances.items()]
        ends = (["" if math.isinf(end) else spelled(end) for end in each or EVERYWHERE] for each in self.range)
        return ",".join([*parts, *(f"range={lo}:{hi}" for lo, hi in ends), *["portable"] * self.portable])


def spelled(number: float) -> str:
    """The shortest text that `parse_number` reads back exactly, with small and large powers of two as such."""
    mantissa, exponent = math.frexp(number)
    if abs(mantissa) == 0.5 and not -2 <= exponent <= 13:
        return f"{'-' * (number < 0)}2**{exponent - 1}"
    return repr(number).removesuffix(".0")


def _number(key: str, text: str) -> float:
    try:
        return parse_number(text)
    except ValueError:
        raise UsageError(f"{key} must be a number, such as 1, 1e-6 or 2**-9, not {text!r}.") from None


def _tolerance(name: str, value: Any) -> float | None:
    if value is None:
        return None
    if not is_real(value) or value != value:
        example = "1 or 0.5" if name == "max_ulp" else "2**-9 or 1e-6"
        raise UsageError(f"{name} must be a constant number, such as {example}, not {value!r}.")
    if value < 0 and name != "max_ulp":  # A negative max_ulp is refused like any other below 0.5: as out of reach.
        raise UsageError(f"{name} must be 0 or more, not {value!r}.")
    try:
        return float(value)
    except OverflowError:
        return -math.inf if value < 0 else math.inf
