"""What runs for a library function at a venue, and the claims that it is held to."""

from __future__ import annotations

from typing import Any

from mathlib.accuracy.candidates.kinds import (
    CompiledLibraryCandidate,
    CppCandidate,
    NumPyLibraryCandidate,
)
from mathlib.accuracy.planning.planned import PlannedCandidate, emulated, flushes
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.planning.selection import Overload
from mathlib.accuracy.planning.through_torch import torch_candidate
from mathlib.accuracy.planning.venue import CPU, Venue
from mathlib.catalog.claim import EXACT
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.cpp import callers
from mathlib.dispatch import Binding, bind, select
from mathlib.dispatch.requests import selection
from mathlib.languages import ENGINE_LANGUAGE, LANGUAGES
from mathlib.reference import host


def library_candidates(overload: Overload, query: Query, venue: Venue) -> list[PlannedCandidate]:
    """One, or one for each implementation. Raises UnsupportedError if the target has none."""
    if query.via == "torch":
        return [torch_candidate(overload, query, venue)]
    if venue.target == CPU:
        return [_numpy_candidate(overload, query, venue)]
    via = query.via or ENGINE_LANGUAGE.name
    if via not in LANGUAGES:
        raise UsageError(f"a library function runs via {', '.join(LANGUAGES)} or torch, not via {via}.")
    if LANGUAGES[via].package and (venue.bitcode or query.implementation):
        option = "--emulate" if venue.bitcode else "--implementation"
        raise UsageError(f"--via {via} does not go with {option}. Drop one of them.")
    return [_bound_candidate(overload, binding, via, query, venue) for binding in _bindings(overload, query, venue)]


def _numpy_candidate(overload: Overload, query: Query, venue: Venue) -> PlannedCandidate:
    name = overload.function.name
    if query.via not in (None, "numpy") or query.request or query.implementation:
        raise UsageError("--via, --request and --implementation need a GPU or --emulate, not the cpu target.")
    if query.ftz:
        raise UsageError("NumPy and SciPy have no flush-to-zero mode. Drop --ftz, or choose another target.")
    implementation = host.implementation(name, overload.signature)
    if implementation is None:
        raise UnsupportedError(f"the cpu target has no {name}: neither NumPy nor SciPy has. Use --emulate or a GPU.")
    details = {
        "implementation": implementation.description,
        "binding": implementation.kind,
        "claims": (EXACT,) if overload.function.exact else (),
    }
    return PlannedCandidate(NumPyLibraryCandidate(overload.signature, name), venue, "numpy", details=details)


def _bindings(overload: Overload, query: Query, venue: Venue) -> list[Binding]:
    name, signature = overload.function.name, overload.signature
    if query.request:
        return [select(name, signature.args, venue.target, query.request)]
    if query.implementation is None:
        return [bind(name, signature.args, venue.target.backend)]
    offers = selection.offers(overload.function, signature, venue.target)
    wanted = query.implementation.lower()
    chosen = [each.binding for each in offers if wanted == each.name.lower() or (wanted == "all" and not each.inner)]
    if not chosen:
        raise UnsupportedError(
            f"{name} in {signature.dtype} on {venue.target} has no implementation {query.implementation!r}. "
            f"It has {', '.join(offer.name for offer in offers) or 'none but the plain call'}."
        )
    return chosen


def _bound_candidate(overload: Overload, binding: Binding, via: str, query: Query, venue: Venue) -> PlannedCandidate:
    function, signature, backend = overload.function, overload.signature, venue.target.backend
    details: dict[str, Any] = {"binding": binding.kind, "digest": binding.program.digest}
    is_plain = query.request is None and query.implementation is None
    if is_plain:
        details["claims"] = LANGUAGES[via].claims(function.name, signature, backend, overload.output)
    else:
        details["implementation"] = binding.implementation

    ftz = bool(query.ftz)
    if venue.bitcode:
        return emulated(signature, binding.program, venue, ftz, details)
    if LANGUAGES[via].package:
        candidate = CompiledLibraryCandidate(signature, via, function, query.ftz, query.request)
        return PlannedCandidate(candidate, venue, via, flushes(LANGUAGES[via], overload, query, venue), details)
    if query.implementation is None:
        source = callers.library_call(function, signature, query.request)
    else:
        source = callers.program_call(binding.program, backend)
    # Known symbols allow the vendor's quicker screen. A request keeps ours, which leaves fewer near ties unsettled.
    symbols = frozenset(binding.program.symbols) if is_plain else None
    return PlannedCandidate(CppCandidate(signature, source, ftz), venue, via, ftz, details, symbols)
