"""A request on an exact function. The plain call serves it, if the function's own rounding is close enough."""

from __future__ import annotations

from mathlib.catalog import FAMILIES, Function, Signature
from mathlib.core.formats import Format
from mathlib.core.request import Request
from mathlib.dispatch.requests.growth import Growth
from mathlib.dispatch.requests.implication import implies

BASIS = "IEEE operations, in the function's own rounding mode"

_ALSO_ROUND = ("fdim", "ldexp", "scalbn", "floor_divide", "mod")


def rounding_error(function: Function, signature: Signature) -> float:
    """In ULPs, from the real number that the function rounds. It is 0 where the result is that number."""
    rounds = function in (*FAMILIES["arithmetic"], *FAMILIES["conversion"]) or function.name in _ALSO_ROUND
    rounds |= signature.has_wide_numbers
    if not rounds or not isinstance(signature.results[0], Format):
        return 0
    return 0.5 if function.rounding == "rn" else 1


def meets(function: Function, signature: Signature, request: Request) -> bool:
    """`max_ulp=0.5` asks for correct rounding, which for a directed function is in its own direction."""
    error, fmt = rounding_error(function, signature), signature.results[0]
    if not error or (request.max_ulp or 0) >= 0.5:
        return True
    assert isinstance(fmt, Format)
    return implies(Request(max_ulp=error, portable=True), request, fmt, Growth())
