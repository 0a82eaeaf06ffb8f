"""A request on an exact function. There is one choice: the result that the function defines, whatever the flushing."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from mathlib.algorithms.exact import unflushed
from mathlib.catalog import FAMILIES, Function, Signature
from mathlib.core.formats import Format
from mathlib.core.request import Request
from mathlib.dispatch.binding import BACKENDS, Binding, bind, lower
from mathlib.dispatch.requests.growth import Growth
from mathlib.dispatch.requests.implication import implies

BASIS = "IEEE operations, in the function's own rounding mode"

_ALSO_ROUND = ("fdim", "ldexp", "scalbn", "floor_divide", "mod")


@cache
def binding(function: Function, signature: Signature, backend: str) -> Binding:
    plain = bind(function.name, signature.args, backend, pointer_outputs=False)
    recipe = unflushed.recipe(function, signature, BACKENDS[backend].unflushed)
    if recipe is None:
        return replace(plain, implementation="unflushed")
    program = lower(recipe, signature.args, backend, pointer_outputs=False)
    return Binding(function, signature, backend, "composed", program, "unflushed")


def rounding_error(function: Function, signature: Signature) -> float:
    """In ULPs, from the real number that the function rounds. It is 0 where the result is that number."""
    rounds = function in (*FAMILIES["arithmetic"], *FAMILIES["conversion"]) or function.name in _ALSO_ROUND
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
