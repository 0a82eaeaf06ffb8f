"""A promised error bound: its measure, where it holds, in which compile mode, and who says so."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from mathlib.core.formats import Format
from mathlib.core.numbers import Interval

Measure = Literal["steps", "ulp", "abs"]


class Judged(Protocol):
    """The result at one input, beside the correctly rounded one."""

    @property
    def got(self) -> float: ...

    @property
    def expected(self) -> float: ...

    def error(self, measure: str) -> float: ...


@dataclass(frozen=True)
class Region:
    """Closed intervals of one argument, given by its position."""

    text: str
    intervals: tuple[Interval, ...]
    argument: int = 0

    def holds(self, args: Sequence[float]) -> bool:
        return any(lo <= args[self.argument] <= hi for lo, hi in self.intervals)


@dataclass(frozen=True)
class Claim:
    bound: float
    measure: Measure
    source: str
    region: Region | None = None
    mode: str = ""
    atol: float = 0.0
    """An absolute error of at most this passes too: for a function that cancels beside its zeros but also has poles."""

    def __str__(self) -> str:
        unit = {"steps": "step" if self.bound == 1 else "steps", "ulp": "ULP", "abs": "absolute"}[self.measure]
        alternative = f" or {self.atol:g} absolute" if self.atol else ""
        return f"{self.bound:g} {unit}{alternative}" + (f" for {self.region.text}" if self.region else "")

    def is_exceeded_by(self, case: Judged) -> bool:
        """NVIDIA seems to take absolute errors from the correctly rounded result, so that reading may excuse one."""
        excused = self.measure == "abs" and abs(case.got - case.expected) <= self.bound
        return case.error(self.measure) > self.bound and not (excused or self.is_within_atol(case))

    def is_within_atol(self, case: Judged) -> bool:
        return self.atol > 0 and case.error("abs") <= self.atol

    def after_rounding(self, rounded_to: Format) -> "Claim":
        """What follows from this float32 claim for the result rounded once to a 16-bit format."""
        source = f"derived from the float32 bound in {self.source}"
        if self.measure == "abs":  # Every function with an absolute bound stays below 2 where the bound holds.
            return replace(self, bound=self.bound + 2.0**-rounded_to.precision, source=source)
        if self.atol:  # Rounding adds half an ULP. Where that and atol pass 1 ULP, it is less than atol.
            return replace(self, bound=1, source=source, atol=2 * self.atol)
        return replace(self, bound=min(math.ceil(self.bound), 1), measure="steps", source=source)


EXACT = Claim(0, "steps", "the function's definition")


def within(limit: float, argument: int = 0) -> Region:
    below = math.nextafter(limit, 0)
    return Region(f"|x| < {limit:g}", ((-below, below),), argument)


def beyond(limit: float, argument: int = 0) -> Region:
    return Region(f"|x| >= {limit:g}", ((-math.inf, -limit), (limit, math.inf)), argument)


def inside(lo: float, hi: float) -> Region:
    return Region(f"x in [{lo:g}, {hi:g}]", ((lo, hi),))


def outside(lo: float, hi: float) -> Region:
    intervals = ((-math.inf, math.nextafter(lo, -math.inf)), (math.nextafter(hi, math.inf), math.inf))
    return Region(f"x outside [{lo:g}, {hi:g}]", intervals)
