"""How `stored_as` changes a call: it computes in float32 or float64, whatever its arguments are."""

from __future__ import annotations

from mathlib.catalog import Function, Signature
from mathlib.core.formats import F64, Format
from mathlib.core.request import Request
from mathlib.core.storage import computed_in
from mathlib.dispatch.binding import claims


def widened_overload(function: Function, signature: Signature, request: Request | None) -> Signature:
    """The overload that serves a request, given that of the plain call. A cast or a test keeps its own."""
    if request is None or request.stored_as is None or not isinstance(signature.results[0], Format):
        return signature
    wide = computed_in(request.stored_as, *signature.args)
    args = tuple(wide if isinstance(dtype, Format) else dtype for dtype in signature.args)
    return next((each for each in function.signatures if each.args == args), signature)


def stated_bound(function: Function, signature: Signature, backend: str) -> Request | None:
    """What is stated of a plain float64 call on all inputs. NVIDIA counts steps, which adds half a ULP."""
    if signature.results != (F64,):
        return None
    for claim in claims(function.name, signature, backend):
        if claim.region is None and claim.measure != "abs":
            return Request(max_ulp=claim.bound + 0.5 * (claim.measure == "steps"), atol=claim.atol or None)
    return None
