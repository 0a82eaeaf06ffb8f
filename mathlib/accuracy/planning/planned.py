"""A candidate with its venue, and the choices that library functions and the user's own have in common."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from mathlib.accuracy.candidates.kinds import Candidate, EmulatedCandidate
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.planning.selection import Overload
from mathlib.accuracy.planning.venue import Venue
from mathlib.catalog import Signature
from mathlib.core.errors import UsageError
from mathlib.core.formats import BF16, F32
from mathlib.ir import Program
from mathlib.language import Language

if TYPE_CHECKING:
    from mathlib.hip.emulator import AmdKernel


@dataclass(frozen=True)
class PlannedCandidate:
    """A candidate, with where it will run and how a report describes it."""

    candidate: Candidate
    venue: Venue
    via: str
    ftz: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    """Further fields of the `Setup`."""
    symbols: frozenset[str] | None = None
    """The vendor's functions that it calls, which its screen must not. None if they are not known."""


def emulated(
    signature: Signature, program: Program | AmdKernel, venue: Venue, ftz: bool, details: dict[str, Any]
) -> PlannedCandidate:
    """`program`, compiled by LLVM for the CPU or an NVIDIA GPU. On the cpu target no ocml is linked."""
    bitcode = venue.bitcode
    path = str(bitcode.path) if bitcode else None
    candidate = EmulatedCandidate(signature, program, venue.target.arch, path, ftz)
    approximations = candidate.emulation().approximations
    details = details | {"bitcode": bitcode and bitcode.version, "approximations": approximations}
    candidate = replace(candidate, approximations=approximations)
    # A kernel can call only ocml, and an emulated one is screened by NumPy or libdevice.
    symbols = frozenset(program.symbols if isinstance(program, Program) else ())
    return PlannedCandidate(candidate, venue, "llvm", ftz, details, symbols)


def flushes(language: Language, overload: Overload, query: Query, venue: Venue) -> bool:
    """Unless told otherwise, a kernel language runs with its own default, which touches only float32's range."""
    language.launcher()  # A language that is not installed fails now, and not in a worker.
    defaults = language.flushes_by_default
    if venue.target.backend not in defaults:
        raise UsageError(f"{language.name} cannot compile for {venue.target}. Leave out --via.")
    if query.ftz is not None:
        return query.ftz
    signature = overload.signature
    return defaults[venue.target.backend] and not {F32, BF16}.isdisjoint(signature.args + signature.results)
