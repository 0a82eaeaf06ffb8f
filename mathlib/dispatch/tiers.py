"""`max_ulp`: the cheapest implementation whose proven bound meets a request."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence

from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import DType
from mathlib.core.targets import Target
from mathlib.dispatch.binding import Binding, bind
from mathlib.dispatch.offers import Implementation, architectures, implementations

__all__ = ["Implementation", "architectures", "check_request", "implementations", "select"]


def check_request(max_ulp: object) -> float:
    """`max_ulp` as a float."""
    if isinstance(max_ulp, bool) or not isinstance(max_ulp, numbers.Real) or max_ulp != max_ulp:
        raise UsageError(f"max_ulp must be a constant number, such as 1 or 0.5, not {max_ulp!r}.")
    try:
        return float(max_ulp)
    except OverflowError:
        return -math.inf if max_ulp < 0 else math.inf


def select(name: str, arg_types: Sequence[DType], target: Target, max_ulp: float) -> Binding:
    """The cheapest implementation whose bound on `target` is at most `max_ulp`."""
    request = check_request(max_ulp)
    plain = bind(name, arg_types, target.backend)
    offers = implementations(name, plain.signature.dtype, target)
    for offer in offers:
        if offer.bound is not None and offer.bound <= request and offer.binding.signature == plain.signature:
            return offer.binding
    call = f"{plain.function.name}({', '.join(map(str, arg_types))})"
    raise UnsupportedError(f"no implementation of {call} meets max_ulp={max_ulp} on {target}: {_cure(plain, offers)}")


def _cure(plain: Binding, offers: Sequence[Implementation]) -> str:
    bounds = [offer.bound for offer in offers if offer.bound is not None]
    if not bounds:
        exact = "its result is exact, subnormals aside" if plain.function.exact else "no bound is proven for all inputs"
        return f"{exact}, so none is on offer. Call it without max_ulp."
    best = min(bounds)
    if offers[0].binding.signature != plain.signature:
        return f"the best bound on offer is {best} ULP, for floats only. Write 2.0 for 2, or convert the integer."
    return (
        f"the best bound on offer is {best} ULP{', which is correct rounding' * (best == 0.5)}. Ask for that or more."
    )
