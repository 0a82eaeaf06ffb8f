"""The implementations of softcap: each is built on one of tanh, and its bounds follow from what is proven of that.

With u = 2^-24, a reciprocal is within 3u: an instruction by its documented step, and Newton's method by a test of every
significand. Its product with s adds u. tanh is odd and concave above 0, so a relative error in its argument changes it
by no more than that share. tanh's own error and the rounding of the last product make up the rest.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from mathlib.algorithms.activations import softcap as recipes
from mathlib.algorithms.primitives.context import Context
from mathlib.catalog import Function, Signature
from mathlib.catalog.activations import SOFTCAP
from mathlib.catalog.numbers import Argument
from mathlib.core.formats import F32, F64, DType
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch.binding import Binding, lower
from mathlib.dispatch.replay import replay
from mathlib.dispatch.requests.growth import Growth
from mathlib.dispatch.requests.implementations import (
    Guarantee,
    Implementation,
    first_with_the_same_instructions,
    priced,
)
from mathlib.dispatch.requests.implication import as_relative, rounded_up
from mathlib.ir import Ops, Program, Value

_U = 2.0**-24
_LEAST_CAP = 2.0**-100


@dataclass(frozen=True)
class _Form:
    name: str
    recipe: Callable[..., Value]
    bounds: Callable[[float, float], list[Request]]
    """From the rtol and atol of tanh."""


def _in_float32(rtol: float) -> float:
    """The margin covers this arithmetic, and tanh's atol wherever its argument is above 2^-14."""
    return rounded_up(((1 + max(rtol, _U)) * (1 + 3 * _U) * (1 + _U) ** 2 - 1) * (1 + 2.0**-20), 4)


def _with_ordinary_cap(rtol: float, atol: float) -> list[Request]:
    """The cap magnifies tanh's atol and a quotient that underflows, to an error b beside the 5u of the roundings.

    With R >= 6u, 5u |y| + b is at most the greater of R |y| and 6 b.
    """
    return [
        Request(rtol=_in_float32(rtol), atol=8 * most * (atol + F32.min_normal), range=(None, (_LEAST_CAP, most)))
        for most in (2.0**11, 2.0**64)
    ]


def _with_any_cap(rtol: float, atol: float) -> list[Request]:
    """Only a cap below 2^-122 or a subnormal needs the atol. Away from those and from overflow, |y| < 2^24 ULP."""
    ulps = rounded_up(_in_float32(rtol) / _U, 4)
    return [
        Request(rtol=_in_float32(rtol), atol=2.0**-121),
        Request(max_ulp=ulps, range=(None, (_LEAST_CAP, 2.0**100))),
    ]


def _with_rounded_quotient(rtol: float, atol: float) -> list[Request]:
    """Three roundings. Only for a correctly rounded tanh, which never exceeds 1, so that nothing overflows."""
    bounds = [Request(max_ulp=3.001, atol=2.0**-121), Request(max_ulp=3.001, range=(None, (_LEAST_CAP, math.inf)))]
    return bounds if rtol <= _U else []


def _through_float64(rtol: float, atol: float) -> list[Request]:
    """The quotient and the product, with 50 good bits or more, leave 2^-48 beside tanh's error."""
    return [Request(max_ulp=0.5 + max(2.0**-16, (rtol + 2.0**-48) * 2.0**25))]


def _in_float64(rtol: float, atol: float) -> list[Request]:
    """A correctly rounded quotient and tanh, as shares of a result below 2^53 ULP; then one rounding."""
    return [Request(max_ulp=rounded_up((1 + rtol * 2.0**53) * (1 + 2.0**-20) + 0.5, 3))]


_FLOAT32_FORMS = (
    _Form("ordinary-cap", recipes.with_ordinary_cap, _with_ordinary_cap),
    _Form("any-cap", recipes.with_any_cap, _with_any_cap),
    _Form("rounded-quotient", recipes.with_rounded_quotient, _with_rounded_quotient),
)
_THROUGH_FLOAT64 = _Form("float64", recipes.through_float64, _through_float64)
_IN_FLOAT64 = _Form("any-cap", recipes.in_float64, _in_float64)


def offers(signature: Signature, target: Target, tanhs: Iterable[Implementation]) -> Iterator[Implementation]:
    """`tanhs` are the implementations of tanh in float32 and float64."""
    for tanh in tanhs:
        fmt = tanh.binding.signature.dtype
        if fmt == F32:
            forms: Sequence[_Form] = _FLOAT32_FORMS if signature.dtype == F32 else ()
        else:
            forms = [_IN_FLOAT64 if signature.dtype == F64 else _THROUGH_FLOAT64]
        proven = [(*as_relative(each.bound, F64 if fmt == F64 else F32, Growth()), each) for each in tanh.guarantees]
        usable = [each for each in proven if each[1] <= 2.0**-120 and each[0] <= 0.25 and not each[2].bound.range]
        for form in forms if usable else ():
            rtol, atol, inner = min(usable, key=lambda each: each[0])
            portable = tanh.portable and form is not _IN_FLOAT64
            basis = f"argued from the roundings of the quotient and product, and tanh's bound: {inner.basis}"
            guarantees = tuple(Guarantee(replace(each, portable=portable), basis) for each in form.bounds(rtol, atol))
            if not guarantees:
                continue
            place = Target(target.backend, None if portable else first_with_the_same_instructions(target))
            program = _program(form, tanh.binding.program, signature.args, place, portable)
            binding = Binding(SOFTCAP, signature, target.backend, "composed", program, f"{form.name}/{tanh.name}")
            yield Implementation(None, binding, priced(program, target), guarantees)


@cache
def _program(form: _Form, tanh: Program, arg_types: tuple[DType, ...], target: Target, portable: bool) -> Program:
    def recipe(ops: Ops, s: Value, cap: Value) -> Value:
        context = Context(ops, instructions="none" if portable else "all", subnormals=False)
        return form.recipe(context, lambda x: replay(ops, tanh, x)[0], s, cap)

    return lower(recipe, arg_types, target.backend, arch=target.arch, pointer_outputs=False)


def knowing_the_cap(function: Function, args: Sequence[Argument], request: Request | None) -> Request | None:
    """A constant cap is its own range."""
    if function is not SOFTCAP or request is None or isinstance(cap := args[-1], DType) or not math.isfinite(cap):
        return request
    return replace(request, range=(request.range_of(0), (cap, cap))) if len(request.range) <= 2 else request


def missing_range(function: Function, request: Request) -> str | None:
    """The cure, if that is why a request is refused."""
    only_atol = request.max_ulp is None and request.rtol is None and request.stored_as is None
    if function is SOFTCAP and only_atol and not all(map(math.isfinite, request.range_of(1))):
        return "the error grows with the cap, so atol needs a constant cap, or a range like `range=(None, (1, 100))`."
    return None
