"""What a target has on offer for a function: each variant's program, its cost, and the bounds that are proven of it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

from mathlib.algorithms import Variant, variants
from mathlib.algorithms.primitives.corrections import corrected
from mathlib.catalog import Signature, lookup
from mathlib.core.errors import MissingInstructionError, NeedsTargetError
from mathlib.core.formats import DType
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch.binding import BACKENDS, Binding, lower
from mathlib.dispatch.requests import store
from mathlib.dispatch.simplify import simplified
from mathlib.ir import Program, Recipe, trace
from mathlib.ir.hardware import Instruction


@dataclass(frozen=True)
class Guarantee:
    bound: Request
    """The tightest that is known. It is `portable` if every back end runs the same program of IEEE operations."""
    basis: str
    """What it rests on."""


@dataclass(frozen=True)
class Implementation:
    """What one target has on offer for one overload."""

    variant: Variant | None
    """None if it is a plain call, or is built on another function."""
    binding: Binding
    cost: float
    guarantees: tuple[Guarantee, ...]
    """Empty if nothing is proven of it on this target."""
    inner: Binding | None = None
    """The float32 implementation, if this one only widens its arguments and rounds its result."""

    @property
    def name(self) -> str:
        return self.binding.implementation

    @property
    def portable(self) -> bool:
        return any(each.bound.portable for each in self.guarantees)


def priced(program: Program, target: Target) -> float:
    return BACKENDS[target.backend].architecture(target.arch).costs.of(program)


def architectures(backend: str) -> tuple[str, ...]:
    """The architectures whose choice may differ from that of `Target(backend)`."""
    return tuple(name for each in BACKENDS[backend].architectures for name in each.names)


@cache
def implementations(name: str, dtype: DType, target: Target) -> tuple[Implementation, ...]:
    """What a request chooses between, cheapest first, for the overloads with this `Signature.dtype`."""
    if target.backend not in BACKENDS:
        return ()
    offers: dict[str, Implementation] = {}
    for variant in variants().get((lookup(name).name, dtype), ()):
        if found := implementation(variant, target):
            # Variants that come to the same program are one implementation, under the first one's name.
            same = offers.get(found.binding.program.digest, found)
            guarantees = dict.fromkeys((*same.guarantees, *found.guarantees))
            offers[found.binding.program.digest] = replace(same, guarantees=tuple(guarantees))
    return tuple(sorted(offers.values(), key=lambda offer: (offer.cost, bool(offer.variant and offer.variant.basis))))


def implementation(variant: Variant, target: Target) -> Implementation | None:
    """None where the variant has no program."""
    program = program_of(variant, target)
    if program is None:
        return None
    signature = Signature(tuple(var.dtype for var in program.params), tuple(var.dtype for var in program.results))
    binding = Binding(lookup(variant.function), signature, target.backend, "composed", program, variant.name)
    cost = priced(program, target)
    return Implementation(variant, binding, cost, tuple(_guarantees(variant, program, target)))


def program_of(variant: Variant, target: Target, with_corrections: bool = True) -> Program | None:
    """None if the variant is not for this target, or lacks an instruction there, or if fusion would harm it there."""
    if variant.only_on and not {target.backend, str(target)} & set(variant.only_on):
        return None
    backend = BACKENDS[target.backend]
    arch = first_with_the_same_instructions(target)
    program = _traced(variant, backend.name, arch, None)
    if program is None:
        return None
    harms = [backend.harmed_by_fusion[symbol] for symbol in program.symbols if symbol in backend.harmed_by_fusion]
    if any(harm.shows_from_bits <= 32 and not harm.cure_is_cheap for harm in harms):
        return None
    correction = store.records(variant.function).corrections.get(program.digest)
    if with_corrections and variant.corrected and correction:
        return _traced(variant, backend.name, arch, correction)
    return program


@cache
def first_with_the_same_instructions(target: Target) -> str | None:
    """Such architectures share the work of tracing."""
    backend = BACKENDS[target.backend]
    alike = next(each for each in backend.architectures if each.hardware == backend.architecture(target.arch).hardware)
    return next(iter(alike.names), None)


def _recipe(variant: Variant, correction: store.Correction | None) -> tuple[Recipe, tuple[DType, ...]]:
    arg_types = variant.arg_types or (variant.format,) * len(lookup(variant.function).params)
    return corrected(variant.recipe, correction.cases) if correction else variant.recipe, arg_types


@cache
def _traced_for_all(variant: Variant, correction: store.Correction | None) -> Program | None:
    """The one program of a recipe that needs nothing from its target."""
    try:
        program = simplified(trace(*_recipe(variant, correction)))
    except NeedsTargetError:
        return None
    return program if is_ieee_only(program) else None


@cache
def _traced(variant: Variant, backend: str, arch: str | None, correction: store.Correction | None) -> Program | None:
    if shared := _traced_for_all(variant, correction):
        return shared
    try:
        return lower(*_recipe(variant, correction), backend, arch=arch, pointer_outputs=False)
    except MissingInstructionError:
        return None


def is_ieee_only(program: Program) -> bool:
    """Whether it has only operations that IEEE 754 specifies exactly, and so gives the same bits everywhere."""
    return not any(operation.op in ("ptx", "extern", "div") for operation in program.walk())


def instructions_of(program: Program, target: Target) -> Mapping[str, Instruction]:
    """The target's instructions that the program uses, by their spelling."""
    used = {str(operation.detail).split()[0] for operation in program.walk() if operation.op in ("ptx", "extern")}
    table = BACKENDS[target.backend].architecture(target.arch).hardware.instructions
    return {each.spelling: each for each in table.values() if each.spelling in used}


def documentation_digest(program: Program, target: Target) -> str:
    """Changes with the documented errors of the program's instructions, so that a proof from them lapses."""
    described = sorted(
        (spelling, each.computes, each.flushes, [(e.relative, e.absolute, e.on, e.steps) for e in each.errors])
        for spelling, each in instructions_of(program, target).items()
    )
    return hashlib.sha256(repr(described).encode()).hexdigest()[:8]


def _guarantees(variant: Variant, program: Program, target: Target) -> Iterator[Guarantee]:
    portable = is_ieee_only(program) and all(program_of(variant, Target(other)) == program for other in BACKENDS)
    if variant.basis is not None:
        yield from (Guarantee(replace(bound, portable=portable), variant.basis) for bound in variant.bounds)
        return
    # A run of approximate instructions says nothing of any architecture but the one that ran them.
    places = [
        (store.EVERY_GPU, "", "every input; IEEE operations only"),
        *[(str(target), "", f"every input, on {target}")] * (target.arch is not None),
        (target.backend, documentation_digest(program, target), "every input, by the instructions' documented errors"),
    ]
    proofs = store.records(variant.function).proofs
    for stated in variant.bounds:
        for holds_on, instructions, basis in places:
            if proof := proofs.get((program.digest, holds_on, store.scope_of(stated), instructions)):
                if not proof.fails and proof.bound.figure <= stated.figure:
                    yield Guarantee(replace(proof.bound, portable=portable), basis)
                break
