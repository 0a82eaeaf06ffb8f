"""From a request to the cheapest implementation that is proven to meet it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from mathlib.algorithms import variants
from mathlib.algorithms.primitives.conversions import from_float64, to_float32, to_float64
from mathlib.algorithms.primitives.through_float32 import round_once
from mathlib.algorithms.vendor import through_vendor
from mathlib.catalog import FUNCTIONS, Function, Signature
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import F32, F64, FORMATS, SIXTEEN_BIT, DType, Format
from mathlib.core.request import EVERYWHERE, Request, spelled
from mathlib.core.storage import MAY_FLUSH, before_rounding
from mathlib.core.targets import Target
from mathlib.dispatch.binding import BACKENDS, Binding, bind
from mathlib.dispatch.replay import replay
from mathlib.dispatch.requests import exact, softcap, store, stored
from mathlib.dispatch.requests.growth import growth
from mathlib.dispatch.requests.implementations import (
    Guarantee,
    Implementation,
    architectures,
    implementation,
    implementations,
    is_ieee_only,
    priced,
)
from mathlib.dispatch.requests.implication import after_rounding, implies
from mathlib.dispatch.requests.refusal import as_keywords, nearest
from mathlib.dispatch.simplify import simplified
from mathlib.ir import Ops, Program, Value, trace

PARTS = {"sincos": ("sin", "cos"), "sincospi": ("sinpi", "cospi")}
"""A request of such a function is made of each of its results."""
PLAIN_FLOAT64 = "plain-float64"
"""The name of a float32 implementation that rounds the result of the plain float64 call."""


def targets(backend: str) -> list[Target]:
    """The architectures that may have a choice of their own, and last the one that stands for every other."""
    return [*(Target(backend, arch) for arch in architectures(backend)), Target(backend)]


def as_request(given: Request | float) -> Request:
    """A bare number is a `max_ulp`."""
    return given if isinstance(given, Request) else Request(max_ulp=given)


def select(name: str, arg_types: Sequence[DType], target: Target, request: Request | float) -> Binding:
    """The cheapest implementation of the overload with these argument types that meets the request on `target`.

    Under `stored_as` its results are float32 or float64, whatever the arguments are.
    """
    return _select(name, tuple(arg_types), target, as_request(request))


def require_some_target(name: str, arg_types: Sequence[DType], backends: Iterable[str], request: Request) -> None:
    """For interpreters: refuse a request that would compile for no GPU of these back ends."""
    refusals = []
    for target in (target for backend in backends for target in targets(backend)):
        try:
            select(name, arg_types, target, request)
            return
        except UnsupportedError as refusal:
            refusals.append(refusal)
    raise UnsupportedError(f"{refusals[0]} No other target meets the request either.")


def check_ranges(function: Function, request: Request) -> None:
    if len(request.range) not in (0, 1, len(function.params)):
        raise UsageError(
            f"{function.name}({', '.join(function.params)}) takes {len(function.params)} argument(s), but range has "
            f"{len(request.range)} intervals. Give one (lo, hi) for all arguments, or one for each."
        )


@cache
def _select(name: str, arg_types: tuple[DType, ...], target: Target, request: Request) -> Binding:
    plain = bind(name, arg_types, target.backend)
    function, signature = plain.function, plain.signature
    check_ranges(function, request)
    wide = stored.widened_overload(function, signature, request)
    if wide != signature:
        return _taking(_select(name, wide.args, target, request), arg_types)
    if function.name in PARTS:
        return _together(plain, [_select(part, arg_types, target, request) for part in PARTS[function.name]])
    result = signature.results[0]
    needed = before_rounding(request, result) if isinstance(result, Format) else request
    for offer in ladder(function, signature, target, request.portable):
        if function.exact and exact.meets(function, signature, needed):
            return offer.binding
        if not function.exact and _meets(offer.guarantees, needed, offer.binding):
            return offer.binding
    last = last_resort(function, signature, target.backend, request.portable) if request.stored_as else None
    if last and _meets(last.guarantees, needed, plain):
        return last.binding
    call = f"{function.name}({', '.join(map(str, arg_types))})"
    cure = softcap.missing_range(function, request) or _stored_cure(plain, last, request)
    cure = cure or _cure(plain, target, request)
    raise UnsupportedError(f"no implementation of {call} meets {as_keywords(request)} on {target}: {cure}")


def _together(plain: Binding, parts: Sequence[Binding]) -> Binding:
    """One program for all the results, in which the work that they share is done once."""

    def recipe(ops: Ops, *args: Value) -> list[Value]:
        return [result for part in parts for result in replay(ops, part.program, *args)]

    name = " and ".join(dict.fromkeys(part.implementation for part in parts))
    return replace(plain, kind="composed", program=simplified(trace(recipe, plain.signature.args)), implementation=name)


@cache
def last_resort(function: Function, signature: Signature, backend: str, portable: bool) -> Implementation | None:
    """A plain call that computes in float64, which no flush option touches. It serves `stored_as` if no proof does."""
    bounds = (each.bound for rung in ladder(function, signature, Target(backend), False) for each in rung.guarantees)
    is_unserved = signature.dtype == F32 and all(each.range or each.atol_in(F32) > MAY_FLUSH for each in bounds)
    if function.exact or not (signature.dtype == F64 or is_unserved):
        return None
    double = stored.widened_overload(function, signature, Request(stored_as=F64))
    called = next((each for each in (signature, double) if stored.computes_in_float64(function, each, backend)), None)
    if called is None or (bound := stored.stated_bound(function, called, backend)) is None:
        return None
    programs = {each: bind(function.name, called.args, each).program for each in BACKENDS}
    is_portable = len(set(programs.values())) == 1 and is_ieee_only(programs[backend])
    if portable and not is_portable:
        return None
    binding = bind(function.name, called.args, backend)
    if called != signature:  # A float32 ULP is 2^29 of float64's, and rounding at most doubles an absolute error.
        wide = _taking(binding, signature.args).program
        program = trace(lambda ops, *args: from_float64(ops, replay(ops, wide, *args)[0], F32), signature.args)
        binding = replace(binding, signature=signature, program=program, implementation=PLAIN_FLOAT64)
        bound = Request(max_ulp=0.5 + bound.figure * 2.0**-29, atol=bound.atol and 2 * bound.atol)
    guarantee = Guarantee(replace(bound, portable=is_portable), "the stated error of a plain call, in float64")
    return Implementation(None, binding, math.inf, (guarantee,))


@cache
def _taking(wide: Binding, arg_types: tuple[DType, ...]) -> Binding:
    """The same implementation, for arguments of narrower types."""

    def argument(ops: Ops, x: Value, wanted: DType) -> Value:
        return x if x.dtype == wanted else to_float64(ops, x) if wanted == F64 else to_float32(x)

    def recipe(ops: Ops, *args: Value) -> list[Value]:
        pairs = zip(args, wide.signature.args, strict=True)
        return replay(ops, wide.program, *(argument(ops, *pair) for pair in pairs))

    return replace(wide, signature=Signature(arg_types, wide.signature.results), program=trace(recipe, arg_types))


def _meets(guarantees: Iterable[Guarantee], request: Request, binding: Binding) -> bool:
    fmt = _format(binding.signature)
    results = growth(binding.function.name, fmt)
    return any(implies(each.bound, request, fmt, results) for each in guarantees)


def _format(signature: Signature) -> Format:
    (fmt,) = signature.results
    assert isinstance(fmt, Format)
    return fmt


@cache
def offers(function: Function, signature: Signature, target: Target) -> tuple[Implementation, ...]:
    """Every implementation of an overload, proven or not, cheapest first."""
    if function.exact:
        return (_exact_offer(function, signature, target),) if target.backend in BACKENDS else ()
    found = [o for o in implementations(function.name, signature.dtype, target) if o.binding.signature == signature]
    fmt, count = signature.dtype, len(signature.args)
    single = Signature((F32,) * count, (F32,))
    if function is softcap.SOFTCAP:
        tanh = FUNCTIONS["tanh"]
        tanhs = (each for wide in (F32, F64) for each in _selectable(tanh, Signature((wide,), (wide,)), target))
        found += softcap.offers(signature, target, tanhs)
    if signature.has_wide_numbers:
        found += _through_float64(function, signature, target)
    all_floats = signature.results == (fmt,) and set(signature.args) <= {fmt, F32}
    if fmt in SIXTEEN_BIT and all_floats and single in function.signatures:
        found += [_through_float32(each, signature, target) for each in _selectable(function, single, target)]
    return tuple(sorted(found, key=lambda offer: offer.cost))


def _selectable(function: Function, signature: Signature, target: Target) -> list[Implementation]:
    """The offers that some request selects, with all of their guarantees."""
    useful = {each.name for portable in (False, True) for each in ladder(function, signature, target, portable)}
    return [each for each in offers(function, signature, target) if each.name in useful]


def ladder(function: Function, signature: Signature, target: Target, portable: bool) -> tuple[Implementation, ...]:
    """The offers that some request selects, cheapest first, with only the guarantees that nothing cheaper has."""
    return _ladder(function, signature, _representative(function.name, target), portable)


@cache
def _representative(name: str, target: Target) -> Target:
    """Architectures in one row of a back end's table make one choice, unless a proof or a variant names one of them."""
    name = "tanh" if name == softcap.SOFTCAP.name else name
    named = {proof.holds_on for proof in store.records(name).proofs.values()}
    named.update(place for fmt in FORMATS for each in variants().get((name, fmt), ()) for place in each.only_on)
    row = (Target(target.backend, arch) for arch in BACKENDS[target.backend].architecture(target.arch).names)
    return target if str(target) in named else next((each for each in row if str(each) not in named), target)


@cache
def _ladder(function: Function, signature: Signature, target: Target, portable: bool) -> tuple[Implementation, ...]:
    if function.exact:
        return offers(function, signature, target)
    candidates = _portable(function, signature, target) if portable else offers(function, signature, target)
    rungs: list[Implementation] = []
    known: list[Guarantee] = []
    for offer in candidates:
        start = len(known)
        for guarantee in offer.guarantees:
            if not _meets(known, guarantee.bound, offer.binding):
                known.append(guarantee)
        if new := tuple(known[start:]):
            rungs.append(replace(offer, guarantees=new))
    return tuple(rungs)


def _exact_offer(function: Function, signature: Signature, target: Target) -> Implementation:
    binding = bind(function.name, signature.args, target.backend, pointer_outputs=False, arch=target.arch)
    cost = priced(binding.program, target)
    bound = Request(max_ulp=exact.rounding_error(function, signature), portable=True)
    return Implementation(None, binding, cost, (Guarantee(bound, exact.BASIS),))


def _portable(function: Function, signature: Signature, target: Target) -> list[Implementation]:
    """The order and the guarantees are those of one fixed target, so that every target makes the same choice.

    Correct rounding fixes the bits too, so where we have no such code, a vendor's serves if every back end has it.
    """
    by_backend = [offers(function, signature, Target(backend)) for backend in BACKENDS]
    chosen = [
        replace(each, binding=replace(each.binding, backend=target.backend)) for each in by_backend[0] if each.portable
    ]
    if any(map(_rounds_correctly, chosen)):
        return chosen
    shared = set.intersection(*({each.name for each in own if _rounds_correctly(each)} for own in by_backend))
    return chosen + [each for each in offers(function, signature, Target(target.backend)) if each.name in shared][:1]


def _rounds_correctly(offer: Implementation) -> bool:
    return any(replace(each.bound, portable=False) == Request(max_ulp=0.5) for each in offer.guarantees)


def _through_float32(single: Implementation, signature: Signature, target: Target) -> Implementation:
    """A request's range is read in the 16-bit format, so a bound that limits a float32 argument is of no use."""
    fmt = _format(signature)
    wide = [position for position, dtype in enumerate(signature.args) if dtype == F32]
    guarantees = tuple(
        Guarantee(request, f"the float32 bound and one rounding; {each.basis}")
        for each in single.guarantees
        if all(each.bound.range_of(position) == EVERYWHERE for position in wide)
        for request in after_rounding(each.bound, fmt)
    )
    program = _wrapped(single.binding.program, signature)
    binding = replace(single.binding, signature=signature, program=program, implementation=f"float32/{single.name}")
    return Implementation(single.variant, binding, priced(program, target), guarantees, single.binding)


def _through_float64(function: Function, signature: Signature, target: Target) -> Iterator[Implementation]:
    """No sweep of 16-bit inputs covers a float32 argument, but these recipes and their bounds hold for any."""
    for variant in variants().get((function.name, signature.dtype), ()):
        is_general = variant.name == through_vendor.IN_FLOAT64
        if is_general and (each := implementation(replace(variant, arg_types=signature.args), target)):
            yield each


@cache
def _wrapped(program: Program, signature: Signature) -> Program:
    def recipe(ops: Ops, *args: Value) -> Value:
        (result,) = replay(ops, program, *map(to_float32, args))
        return round_once(result, _format(signature))

    return trace(recipe, signature.args)


def _stored_cure(plain: Binding, last: Implementation | None, request: Request) -> str | None:
    if last and (atol := last.guarantees[0].bound.atol):
        return f"it cancels beside a zero, where only an absolute error is known. Add `atol={spelled(2 * atol)}`."
    if last and request.stored_as == F64:
        ulps = spelled(last.guarantees[0].bound.figure)
        return f"in float64 only the plain call is on offer, and it states {ulps} ULP. Call it without stored_as."
    if request.stored_as and request.portable and last_resort(plain.function, plain.signature, plain.backend, False):
        return "only a plain call in float64 is on offer, whose bits may differ between GPUs. Call it without portable."
    return None


def _cure(plain: Binding, target: Target, request: Request) -> str:
    function, signature = plain.function, plain.signature
    if function.exact:
        return "its result is rounded. The best bound on offer is `max_ulp=0.5`, which is correct rounding."
    if not ladder(function, signature, target, False):
        keyword = str(request).partition("=")[0]
        return f"no bound is proven for all inputs, so none is on offer. Call it without {keyword}."

    fmt = _format(signature)
    request, choices = before_rounding(request, fmt), []
    for portable in (True, False) if request.portable else (False,):
        guarantees = [each.bound for rung in ladder(function, signature, target, portable) for each in rung.guarantees]
        choices += nearest(replace(request, portable=portable), guarantees, fmt, growth(function.name, fmt))
    if not choices:
        return f"no bound is proven in that range. `mathlib show {function.name}` lists those that are."
    first, *others = dict.fromkeys(map(as_keywords, choices))
    offered = f"nearest request that can be met is `{first}`{''.join(f', or `{each}`' for each in others[:2])}."
    if fmt in SIXTEEN_BIT:
        offered += f' That counts the rounding to {fmt}. To store the result as {fmt}, ask for `stored_as="{fmt}"`.'
    if (ulps := choices[0].max_ulp) and choices[0] == replace(request, max_ulp=ulps, rtol=None):
        remark = ", which is correct rounding" * (ulps == 0.5)
        return f"the best bound on offer is {spelled(ulps)} ULP{remark}. The {offered}"
    return f"the {offered}"
