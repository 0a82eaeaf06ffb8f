"""From a query to jobs. Whatever is wrong with a query is found here, before any measuring."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from mathlib.accuracy import user_code
from mathlib.accuracy.judging.screening import FLUSHABLE
from mathlib.accuracy.oracles.kernel import KernelOracle
from mathlib.accuracy.planning.choosing import user_candidate
from mathlib.accuracy.planning.constants import with_constants
from mathlib.accuracy.planning.coverage import (
    BESSEL_ORDERS,
    choose_coverage,
    input_ranges,
    input_space,
)
from mathlib.accuracy.planning.library import library_candidates
from mathlib.accuracy.planning.planned import PlannedCandidate
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.planning.references import (
    Reference,
    choose_oracle,
    reference_for_library,
    references_for_own_code,
)
from mathlib.accuracy.planning.selection import (
    GROUPS,
    Overload,
    group_overloads,
    named_overloads,
    parse_dtypes,
)
from mathlib.accuracy.planning.venue import Venue, choose_venue
from mathlib.accuracy.results.gate import Gate
from mathlib.accuracy.results.measurement import Setup
from mathlib.accuracy.running.job import Job
from mathlib.accuracy.user_code import Expression
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.dispatch.requests import stored
from mathlib.ir import Program
from mathlib.languages import LANGUAGES


@dataclass(frozen=True)
class Plan:
    jobs: tuple[Job, ...]
    environment: dict[str, str]


@dataclass(frozen=True)
class _Item:
    overload: Overload
    """Of the candidate; for the user's code, that of the reference."""
    reference: Reference
    code: Any = None
    from_group: bool = False


def plan(query: Query) -> Plan:
    query = with_constants(query)
    items = list(dict.fromkeys(_items(query)))
    if not items:
        raise UsageError("none of these functions has that dtype. `mathlib list` shows what there is.")
    venue = choose_venue(query, library_only=query.via is None and all(item.code is None for item in items))
    jobs: list[Job] = []
    skipped: list[UnsupportedError] = []
    environment: dict[str, str] = {}
    for item in items:
        try:
            for job, planned in _jobs(item, query, venue):
                jobs.append(job)
                environment = planned.venue.environment() | environment
                if planned.via in LANGUAGES and LANGUAGES[planned.via].package:
                    environment[planned.via] = LANGUAGES[planned.via].launcher().version()
                elif planned.via in ("torch", "jax"):
                    environment[planned.via] = str(importlib.import_module(planned.via).__version__)
        except UnsupportedError as error:
            if not item.from_group:
                raise
            skipped.append(error)
    if not jobs:
        raise skipped[0]
    return Plan(tuple(jobs), environment)


def _items(query: Query) -> Iterator[_Item]:
    def library_item(overload: Overload, from_group: bool = False) -> _Item:
        results = stored.widened_overload(overload.function, overload.signature, query.request).results
        overload = replace(overload, signature=replace(overload.signature, results=results))
        return _Item(overload, reference_for_library(overload, query.against, query.result_dtype), None, from_group)

    dtypes = parse_dtypes(query.dtypes)
    for function in query.functions or ("standard",):
        if isinstance(function, str) and function.strip().lower() in GROUPS:
            yield from (library_item(each, True) for each in group_overloads(function.strip().lower(), dtypes))
        elif isinstance(function, str):
            yield from map(library_item, named_overloads(function, dtypes))
        elif not (callable(function) or isinstance(function, Expression | Program)):
            raise UsageError(f"cannot measure {function!r}. Give a function's name, a callable or a C++ expression.")
        elif query.against is None:
            raise UsageError("say what your function should compute: against a catalog name, a formula or a reference.")
        else:
            user_code.loaded(function)
            references = references_for_own_code(query.against, dtypes, query.result_dtype)
            yield from (_Item(each.overload, each, function) for each in references)


def _jobs(item: _Item, query: Query, venue: Venue) -> Iterator[tuple[Job, PlannedCandidate]]:
    overload, against = item.overload, query.against
    ranges = input_ranges(overload, query.ranges, query.request)
    if item.code is None:
        candidates, label = library_candidates(overload, query, venue), overload.label
    else:
        candidates = [user_candidate(item.code, overload, input_space(overload, ranges, ()), query, venue)]
        label = item.code.text if isinstance(item.code, Expression) else user_code.name_of(item.code)
    for planned in candidates:
        details = dict(planned.details)
        if against is not None:
            details |= {"claims": (), "against": item.reference.label}
            digests = (details.get("digest"), user_code.fingerprint(item.code), user_code.fingerprint(against))
            details["digest"] = "+".join(filter(None, digests)) or None
        if overload.function.name == "yn" and ranges[0] and ranges[0][1] > BESSEL_ORDERS[1]:
            details["claims"] = tuple(claim for claim in details.get("claims", ()) if not claim.region)
        space = input_space(overload, ranges, details.get("claims", ()))
        tolerances = query.gate or query.request
        gate = Gate.of(tolerances, overload.signature.results[overload.output]) if tolerances else None
        # Only a gate finds the worst error beyond an atol, so a claim with one takes the gate if that is free.
        claims = details["claims"] = tuple(claim for claim in details.get("claims", ()) if not (gate and claim.atol))
        watched = next((Gate("ulp", claim.bound, claim.atol) for claim in claims if claim.atol), gate)
        oracle = replace(choose_oracle(item.reference, planned, space, query, venue), gate=watched)
        details["assumptions"] = (*details.get("assumptions", ()), *oracle.assumptions)
        engine, coverage, budget = choose_coverage(label, oracle, space, planned, query)
        setup = Setup(
            function=label,
            dtype=overload.signature.dtype.name,
            arg_types=tuple(dtype.name for dtype in overload.signature.args),
            target=str(planned.venue.target),
            coverage=coverage,
            emulated=planned.venue.bitcode is not None,
            via=planned.via,
            ftz=planned.ftz,
            ranges=ranges,
            seed=None if coverage == "exhaustive" else query.seed,
            result_dtype=_result_dtype(overload),
            request=str(query.request) if query.request and item.code is None else None,
            gate=gate,
            **details,
        )
        excuse_flush = planned.ftz and _may_flush(item, query, gate) and not isinstance(oracle, KernelOracle)
        seconds = query.search if coverage == "searched" else None
        gpu = planned.venue.gpu
        yield Job(setup, planned.candidate, oracle, space, engine, gpu, excuse_flush, budget, seconds), planned


def _may_flush(item: _Item, query: Query, gate: Gate | None) -> bool:
    """Whether results that flushing explains are counted apart, given that the code runs with flushing on."""
    if query.request or query.implementation is not None or isinstance(item.code, Program):
        return False  # These keep their bounds whether or not the kernel flushes.
    if gate and not (query.ftz and gate.measure == "ulp"):
        return False  # A compiler's default must not loosen a gate. Under rtol, it is atol that lets results flush.
    signature = item.overload.signature
    result = signature.results[item.overload.output]
    return result.bits > 8 and not FLUSHABLE.isdisjoint((*signature.args, result))


def _result_dtype(overload: Overload) -> str | None:
    result = overload.signature.results[overload.output]
    is_own = overload.signature not in overload.function.signatures
    return result.name if is_own and result != overload.signature.dtype else None
