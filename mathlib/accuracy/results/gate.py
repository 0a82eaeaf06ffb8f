"""The tolerances of a request, as they apply to results of one type."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

from mathlib.core.formats import F32, DType, Format
from mathlib.core.request import Request, spelled
from mathlib.core.storage import WIDE_ULPS, before_rounding

GateMeasure = Literal["ulp", "rel", "abs", "stored"]

_KEYWORDS = {"ulp": "max_ulp", "rel": "rtol", "abs": "atol"}
_FREES_ZEROS = 2.0**-1000
"""An `atol` that only lets a zero have either sign."""


@dataclass(frozen=True)
class Gate:
    """A result passes if its error by `measure` is at most `bound`, or its absolute error is at most `atol`.

    The measure "stored" first rounds the result to `stored_as`. It counts the error in steps of that format, each as
    long as the one from the rounded result toward the exact value. Just the two neighbours are less than one step off.
    """

    measure: GateMeasure
    bound: float
    atol: float = 0.0
    stored_as: Format | None = None

    @classmethod
    def of(cls, request: Request, result: DType) -> Gate:
        if (stored := request.stored_as) and isinstance(result, Format):
            if stored.bits >= F32.bits and stored == result:
                return cls.of(before_rounding(request, result), result)
            bound = WIDE_ULPS if stored.bits >= F32.bits else math.nextafter(1, 0)
            return cls("stored", bound, max(request.atol or 0, _FREES_ZEROS), stored)
        if request.stored_as:  # An integer result is not rounded again.
            return cls("abs", request.atol or 0.0, request.atol or 0.0)
        atol = request.atol_in(result) if isinstance(result, Format) else request.atol or 0.0
        if request.max_ulp is not None:
            return cls("ulp", request.max_ulp, atol)
        return cls("abs", atol, atol) if request.rtol is None else cls("rel", request.rtol, atol)

    @property
    def needs_correct_rounding(self) -> bool:
        return self.measure == "ulp" and self.bound <= 0.5

    def excuses(self, error: float) -> bool:
        """Whether `atol` lets this absolute error pass. The measure "stored" has taken `atol` into account already."""
        return self.stored_as is None and self.atol > 0 and error <= self.atol

    def __str__(self) -> str:
        if self.stored_as:
            return f"stored_as={self.stored_as}" + f",atol={spelled(self.atol)}" * (self.atol > _FREES_ZEROS)
        has_atol = self.measure == "rel" or (self.measure == "ulp" and self.atol > 0)
        return f"{_KEYWORDS[self.measure]}={spelled(self.bound)}" + f",atol={spelled(self.atol)}" * has_atol
