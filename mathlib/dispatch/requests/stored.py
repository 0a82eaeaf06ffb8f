"""How `stored_as` changes a call: it computes in float32 or float64, whatever its arguments are."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mathlib.catalog import Function, Signature
from mathlib.catalog.claim import Claim
from mathlib.core.formats import F32, F64, Format
from mathlib.core.request import Request
from mathlib.core.storage import computed_in
from mathlib.dispatch.binding import bind, claims

_MOVES = ("bitcast", "select", "convert")


def widened_overload(function: Function, signature: Signature, request: Request | None) -> Signature:
    """The overload that serves a request, given that of the plain call. A cast or a test keeps its own."""
    if request is None or request.stored_as is None or not isinstance(signature.results[0], Format):
        return signature
    wide = computed_in(request.stored_as, *signature.args)
    args = tuple(wide if isinstance(dtype, Format) else dtype for dtype in signature.args)
    return next((each for each in function.signatures if each.args == args), signature)


def computes_in_float64(function: Function, signature: Signature, backend: str) -> bool:
    """Whether the plain call does nothing with a float32 but move it. Some of our own float32 functions are so."""
    if signature.dtype != F32:
        return signature.results == (F64,)
    operations = bind(function.name, signature.args, backend).program.walk()
    return all(each.op in _MOVES for each in operations if any(var.dtype == F32 for var in each.operands))


def stated_bound(function: Function, signature: Signature, backend: str) -> Request | None:
    """What is stated of a plain call on all inputs. NVIDIA counts steps, which adds half a ULP."""
    stated = [each for each in claims(function.name, signature, backend) if each.measure != "abs"]
    holding = [each for each in stated if each.region is None][:1] or (stated if _cover_all_inputs(stated) else [])
    if not holding:
        return None
    ulps = max(each.bound + 0.5 * (each.measure == "steps") for each in holding)
    return Request(max_ulp=ulps, atol=max(each.atol for each in holding) or None)


def _cover_all_inputs(stated: Sequence[Claim]) -> bool:
    regions, reached = [each.region for each in stated if each.region], -math.inf
    for lo, hi in sorted(interval for each in regions for interval in each.intervals):
        reached = max(reached, hi) if lo <= math.nextafter(reached, math.inf) else reached
    return reached == math.inf and len({each.argument for each in regions}) == 1
