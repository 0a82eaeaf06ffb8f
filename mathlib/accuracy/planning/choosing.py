"""What runs for the user's own function, expression or program at a venue."""

from __future__ import annotations

import hashlib
from typing import Any

from mathlib.accuracy import user_code
from mathlib.accuracy.candidates.kinds import CppCandidate
from mathlib.accuracy.candidates.user import ARRAY_LIBRARIES, ArrayCandidate, CompiledUserCandidate, first_to_accept
from mathlib.accuracy.inputs.covering import edge_cases
from mathlib.accuracy.inputs.space import Space
from mathlib.accuracy.planning.planned import PlannedCandidate, emulated, flushes
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.planning.selection import Overload
from mathlib.accuracy.planning.venue import CPU, Venue
from mathlib.accuracy.user_code import Expression
from mathlib.accuracy.user_code.binding import inputs_of
from mathlib.catalog import Signature
from mathlib.core.errors import CandidateError, MissingToolError, UsageError
from mathlib.cpp import callers
from mathlib.ir import Program
from mathlib.languages import ENGINE_LANGUAGE, language_of

_PROBED_INPUTS = 256


def user_candidate(code: Any, overload: Overload, space: Space, query: Query, venue: Venue) -> PlannedCandidate:
    """The user's expression or function, with the signature of `overload`."""
    if query.implementation:
        raise UsageError("--implementation is for the library's functions, not for your own.")
    signature, ftz = overload.signature, bool(query.ftz)
    if isinstance(code, Program):
        return _program_candidate(code, signature, venue, ftz)
    if len(inputs := inputs_of(user_code.loaded(code), user_code.constants_of(code))) > len(signature.args):
        extra = inputs[len(signature.args)]
        raise CandidateError(
            f"{user_code.name_of(code)} needs {', '.join(inputs)}, but is measured with {len(signature.args)} "
            f"argument(s). Give the others values, as in --set {extra}=1 or constants={{{extra!r}: 1}}."
        )
    language = ENGINE_LANGUAGE if isinstance(code, Expression) else language_of(user_code.loaded(code))
    if language and query.via not in (None, language.name):
        raise UsageError(f"this function can run only via {language.name}, not via {query.via}.")
    if venue.bitcode:
        from mathlib.accuracy.planning.emulating import emulated_user_code

        return emulated_user_code(code, language, overload, query, venue)
    if language is None:
        return _array_candidate(code, overload, space, query, venue)
    if venue.gpu is None:
        other = "check it for AMD: --target gfx942 --emulate" if language.unfused else "measure a NumPy version of it"
        kind = "expression" if isinstance(code, Expression) else "function"
        raise MissingToolError(
            f"a {language.title} {kind} needs a GPU and CuPy: see `mathlib doctor`. With no GPU, {other}."
        )
    if isinstance(code, Expression):
        source = callers.expression_call(code.text, overload.function.params, signature)
        return PlannedCandidate(CppCandidate(signature, source, ftz), venue, language.name, ftz)
    candidate = CompiledUserCandidate(signature, language.name, code, query.ftz)
    return PlannedCandidate(candidate, venue, language.name, flushes(language, overload, query, venue))


def _program_candidate(program: Program, signature: Signature, venue: Venue, ftz: bool) -> PlannedCandidate:
    """A program that was lowered for the venue's back end. On the cpu target, it may hold only IEEE operations."""
    own = Signature(*(tuple(var.dtype for var in side) for side in (program.params, program.results)))
    if own != signature:
        raise UsageError(f"the program is {own}, but its reference is {signature}.")
    details = {"digest": program.digest}
    if venue.target == CPU and program.symbols:
        raise UsageError(f"the cpu target has no {program.symbols[0]}. Use a GPU, or emulate a hip target.")
    if venue.target == CPU or venue.bitcode:
        return emulated(signature, program, venue, ftz, details)
    source = callers.program_call(program, venue.target.backend)
    return PlannedCandidate(
        CppCandidate(signature, source, ftz), venue, ENGINE_LANGUAGE.name, ftz, details, frozenset(program.symbols)
    )


def _array_candidate(code: Any, overload: Overload, space: Space, query: Query, venue: Venue) -> PlannedCandidate:
    """Unless `via` names the array library, the first whose arrays the function accepts is used."""
    if query.via not in (None, *ARRAY_LIBRARIES):
        raise UsageError(f"a plain Python function runs via {', '.join(ARRAY_LIBRARIES)}, not via {query.via}.")
    gpus = [venue.gpu, None] if venue.gpu and not venue.named else [venue.gpu]
    probe = space.arrays(edge_cases(space, _PROBED_INPUTS).ordinals())
    candidate, gpu, answers = first_to_accept(ArrayCandidate(overload.signature, "numpy", code), gpus, query.via, probe)
    # The answers also change with what no file shows, such as an installed package or the environment.
    digest = hashlib.sha256(b"".join(array.tobytes() for array in answers)).hexdigest()[:8]
    details = {"digest": digest} if user_code.files_of(code) else {}
    return PlannedCandidate(candidate, venue if gpu else Venue(CPU), candidate.library, bool(query.ftz), details)
