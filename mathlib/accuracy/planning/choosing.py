"""What runs for an overload at a venue: the candidate, its claims, and how a report describes it."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field, replace
from typing import Any

from mathlib.accuracy import user_code
from mathlib.accuracy.candidates.kinds import (
    Candidate,
    CompiledLibraryCandidate,
    CppCandidate,
    EmulatedCandidate,
    NumPyLibraryCandidate,
    launcher,
)
from mathlib.accuracy.candidates.user import ARRAY_LIBRARIES, ArrayCandidate, CompiledUserCandidate
from mathlib.accuracy.inputs.covering import edge_cases
from mathlib.accuracy.inputs.space import Space
from mathlib.accuracy.planning.query import LANGUAGES, Query
from mathlib.accuracy.planning.selection import Overload
from mathlib.accuracy.planning.venue import CPU, Venue
from mathlib.accuracy.user_code import Expression
from mathlib.catalog.claim import EXACT, Claim
from mathlib.core.errors import CandidateError, MissingToolError, UnsupportedError, UsageError
from mathlib.core.formats import BF16, F32
from mathlib.cpp import callers
from mathlib.cuda.claims import claims as cuda_claims
from mathlib.dispatch import Binding, bind, tiers
from mathlib.hip.claims import claims as hip_claims
from mathlib.reference import host

_PROBED_INPUTS = 16


@dataclass(frozen=True)
class PlannedCandidate:
    """A candidate, with where it will run and how a report describes it."""

    candidate: Candidate
    venue: Venue
    via: str
    ftz: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    """Further fields of the `Setup`."""


def library_candidates(overload: Overload, query: Query, venue: Venue) -> list[PlannedCandidate]:
    """One, or one for each implementation. Raises UnsupportedError if the target has none."""
    if venue.target == CPU:
        return [_numpy_candidate(overload, query, venue)]
    via = query.via or "cpp"
    if via not in LANGUAGES:
        raise UsageError(f"a library function runs via {', '.join(LANGUAGES)}, not via {via}.")
    if via != "cpp" and (venue.bitcode or query.implementation):
        option = "--emulate" if venue.bitcode else "--implementation"
        raise UsageError(f"--via {via} does not go with {option}. Drop one of them.")
    return [_bound_candidate(overload, binding, via, query, venue) for binding in _bindings(overload, query, venue)]


def _numpy_candidate(overload: Overload, query: Query, venue: Venue) -> PlannedCandidate:
    name = overload.function.name
    if query.via not in (None, "numpy") or query.tier is not None or query.implementation:
        raise UsageError("--via, --tier and --implementation need a GPU or --emulate, not the cpu target.")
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
    if query.tier is not None:
        return [tiers.select(name, signature.args, venue.target, query.tier)]
    if query.implementation is None:
        return [bind(name, signature.args, venue.target.backend)]
    offers = [o for o in tiers.implementations(name, signature.dtype, venue.target) if o.binding.signature == signature]
    chosen = [offer.binding for offer in offers if query.implementation.lower() in ("all", offer.name.lower())]
    if not chosen:
        raise UnsupportedError(
            f"{name} in {signature.dtype} on {venue.target} has no implementation {query.implementation!r}. "
            f"It has {', '.join(offer.name for offer in offers) or 'none but the plain call'}."
        )
    return chosen


def _bound_candidate(overload: Overload, binding: Binding, via: str, query: Query, venue: Venue) -> PlannedCandidate:
    function, signature, backend = overload.function, overload.signature, venue.target.backend
    details: dict[str, Any] = {"binding": binding.kind, "digest": binding.program.digest}
    if query.tier is None and query.implementation is None:
        documented = cuda_claims if backend == "cuda" else hip_claims
        details["claims"] = documented(function.name, signature, overload.output, via)
    else:
        details["implementation"] = binding.implementation
    if query.tier is not None:
        details["tier"] = float(query.tier)
        claim = Claim(query.tier, "ulp", "the max_ulp request")
        details["claims"] = (claim, replace(claim, bound=0, measure="steps")) if query.tier <= 0.5 else (claim,)

    ftz = bool(query.ftz)
    if venue.bitcode:
        assert venue.target.arch is not None
        emulated = EmulatedCandidate(signature, binding.program, venue.target.arch, str(venue.bitcode.path), ftz)
        approximations = emulated.emulation().approximations
        details |= {"bitcode": venue.bitcode.version, "approximations": approximations}
        return PlannedCandidate(replace(emulated, approximations=approximations), venue, "llvm", ftz, details)
    if via != "cpp":
        candidate = CompiledLibraryCandidate(signature, via, function, query.ftz, query.tier)
        return PlannedCandidate(candidate, venue, via, _flushes(via, overload, query, venue), details)
    if query.implementation is None:
        source = callers.library_call(function, signature, query.tier)
    else:
        source = callers.program_call(binding.program, backend)
    return PlannedCandidate(CppCandidate(signature, source, ftz), venue, via, ftz, details)


def _flushes(language: str, overload: Overload, query: Query, venue: Venue) -> bool:
    """Unless told otherwise, a kernel language runs with its own default, which touches only float32's range."""
    defaults = launcher(language).FLUSHES_BY_DEFAULT
    if venue.target.backend not in defaults:
        raise UsageError(f"{language} cannot compile for {venue.target}. Use --via cpp.")
    if query.ftz is not None:
        return query.ftz
    signature = overload.signature
    return defaults[venue.target.backend] and not {F32, BF16}.isdisjoint(signature.args + signature.results)


def user_candidate(code: Any, overload: Overload, space: Space, query: Query, venue: Venue) -> PlannedCandidate:
    """The user's expression or function, with the signature of `overload`."""
    if query.tier is not None or query.implementation or venue.bitcode:
        raise UsageError("--tier, --implementation and --emulate are for the library's functions, not for your own.")
    signature, ftz = overload.signature, bool(query.ftz)
    language = "cpp" if isinstance(code, Expression) else user_code.kernel_language(code)
    if language is None:
        return _array_candidate(code, overload, space, query, venue)
    if query.via not in (None, language):
        raise UsageError(f"this function can run only via {language}, not via {query.via}.")
    if venue.gpu is None:
        raise MissingToolError(
            f"a {'C++ expression' if language == 'cpp' else f'{language} function'} needs a GPU and CuPy: see "
            "`mathlib doctor`. With no GPU, measure a NumPy version of it."
        )
    if isinstance(code, Expression):
        source = callers.expression_call(code.text, overload.function.params, signature)
        return PlannedCandidate(CppCandidate(signature, source, ftz), venue, "cpp", ftz)
    candidate = CompiledUserCandidate(signature, language, code, query.ftz)
    return PlannedCandidate(candidate, venue, language, _flushes(language, overload, query, venue))


def _array_candidate(code: Any, overload: Overload, space: Space, query: Query, venue: Venue) -> PlannedCandidate:
    """Unless `via` names the array library, the first whose arrays the function accepts is used."""
    if query.via not in (None, *ARRAY_LIBRARIES):
        raise UsageError(f"a plain Python function runs via {', '.join(ARRAY_LIBRARIES)}, not via {query.via}.")
    options = [(library, venue) for library in ("cupy", "torch") if venue.gpu]
    if venue.gpu is None or not venue.named:
        options += [(library, Venue(CPU)) for library in ("numpy", "torch")]
    if query.via is not None:
        options = [option for option in options if option[0] == query.via]
    elif "torch" not in sys.modules:
        options = [option for option in options if option[0] != "torch"]
    if not options:
        raise UsageError(f"{query.via} arrays do not live on {venue.target}. Choose another target.")
    probe, failures = edge_cases(space, _PROBED_INPUTS).ordinals(), []
    for library, place in options:
        candidate = ArrayCandidate(overload.signature, library, code)
        try:
            candidate.on_host(place.gpu)(*space.arrays(probe))
        except CandidateError as error:
            failures.append(error)
        else:
            return PlannedCandidate(candidate, place, library, bool(query.ftz))
    raise CandidateError("\n".join(dict.fromkeys(map(str, failures)))) from failures[0].__cause__
