"""What a fit comes to."""

from __future__ import annotations

from dataclasses import dataclass

from mathlib.algorithms.primitives.listing import listing
from mathlib.core.formats import F32, Format
from mathlib.core.request import Request, spelled
from mathlib.core.storage import before_rounding
from mathlib.dispatch.requests.implication import rounded_up
from mathlib.fitting.platform import Platform
from mathlib.ir import Program
from mathlib.language.fitted import Routine


@dataclass(frozen=True, eq=False)
class FittedCode:
    """The function for one target, or the portable one."""

    platform: Platform
    program: Program
    description: tuple[str, ...]
    """A line for each piece."""
    cost: float
    """In the target's estimated cycles for one result."""
    uses_float64: bool
    typed_cost: float | None = None
    """That of the formula as typed, with the vendor's functions."""
    error: float | None = None
    """The greatest that `atol` does not excuse: in ULPs, relative or absolute, as the request is."""
    basis: str = "samples only: this is not proven"

    @property
    def target(self) -> str:
        return str(self.platform)

    @property
    def routine(self) -> Routine:
        return Routine(self.platform.backend, self.platform.hardware, self.program, self.description)

    @property
    def listing(self) -> str:
        """The program as data, for `mathlib.algorithms.primitives.listing.recipe`."""
        return listing(self.program, self.platform.hardware)


def bound_in_words(request: Request, fmt: Format) -> str:
    if (stored := request.stored_as) and stored != F32:
        beyond = f" or within {spelled(request.atol)} of it" if request.atol else ""
        before = bound_in_words(before_rounding(request, fmt), fmt)
        return f"rounded to {stored}, a neighbour of the exact value{beyond}. Before the rounding, {before}"
    request = before_rounding(request, fmt)
    atol, (lo, hi) = request.atol_in(fmt), request.range_of(0)
    parts = []
    if request.max_ulp is not None:
        parts.append("correctly rounded" if request.max_ulp == 0.5 else f"within {spelled(request.max_ulp)} ULP")
    if request.rtol is not None:
        parts.append(f"relative error at most {spelled(request.rtol)}")
    if atol or not parts:
        parts.append(f"absolute error at most {spelled(atol)}")
    where = f" from {spelled(lo)} to {spelled(hi)}" * bool(request.range)
    return f"{', or '.join(parts)}, for every {fmt}{where}"


def error_in_words(error: float, request: Request) -> str:
    """Rounded up, so that it is a bound."""
    request, shown = before_rounding(request, F32), rounded_up(error, 4)
    if request.max_ulp is not None:
        return f"{spelled(min(shown, request.max_ulp) if error <= request.max_ulp else shown)} ULP"
    return f"{spelled(shown)} {'absolute' if request.rtol is None else 'relative'}"
