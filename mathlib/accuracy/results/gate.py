"""The tolerances of a request, as they apply to results of one type."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from mathlib.core.formats import DType, Format
from mathlib.core.request import Request, spelled

GateMeasure = Literal["ulp", "rel", "abs"]

_KEYWORDS = {"ulp": "max_ulp", "rel": "rtol", "abs": "atol"}


@dataclass(frozen=True)
class Gate:
    """A result passes if its error by `measure` is at most `bound`, or its absolute error is at most `atol`."""

    measure: GateMeasure
    bound: float
    atol: float = 0.0

    @classmethod
    def of(cls, request: Request, result: DType) -> Gate:
        atol = request.atol_in(result) if isinstance(result, Format) else request.atol or 0.0
        if request.max_ulp is not None:
            return cls("ulp", request.max_ulp, atol)
        return cls("abs", atol, atol) if request.rtol is None else cls("rel", request.rtol, atol)

    @property
    def needs_correct_rounding(self) -> bool:
        return self.measure == "ulp" and self.bound <= 0.5

    def __str__(self) -> str:
        has_atol = self.measure == "rel" or (self.measure == "ulp" and self.atol > 0)
        return f"{_KEYWORDS[self.measure]}={spelled(self.bound)}" + f",atol={spelled(self.atol)}" * has_atol
