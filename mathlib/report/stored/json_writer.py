"""Report -> JSON. This is stored data: add keys, but never rename one or change its meaning (docs/reports.md)."""

import json
import math
from collections.abc import Iterable, Mapping
from itertools import groupby
from numbers import Integral
from typing import Any

from mathlib.accuracy.results.measurement import Measurement, Setup
from mathlib.accuracy.results.tally import Case, Tally
from mathlib.catalog.claim import Claim, Interval
from mathlib.core.floats import c_hex
from mathlib.report.report import Report

SCHEMA = 2


def to_json(report: Report) -> str:
    head = {"schema": SCHEMA, "partial": report.partial, "command": report.command, "environment": report.environment}
    opening = "".join(f'"{key}": {json.dumps(value)},\n' for key, value in head.items())
    return "{" + opening + '"results": [\n' + ",\n".join(map(_line, report.results)) + "\n]}\n"


def _exact(value: float) -> str:
    """C hex, in which an integer is told from a float by having no exponent. JSON readers round large numbers."""
    return hex(int(value)) if isinstance(value, Integral) else c_hex(value)


def _line(result: Measurement) -> str:
    return json.dumps(_result(result), separators=(",", ":"), allow_nan=False)


def _result(result: Measurement) -> dict[str, Any]:
    setup, tally = result.setup, result.tally
    always = {
        "function": setup.function,
        "dtype": setup.dtype,
        "target": setup.target,
        "emulated": setup.emulated,
        "via": setup.via,
        "ftz": setup.ftz,
        "coverage": setup.coverage,
        "inputs": result.inputs,
        "max_ulp": _figure(result.max_ulp),
        "max_steps": result.max_steps,
        "max_abs": _figure(result.max_abs),
        "max_rel": _figure(result.max_rel),
        "misrounded": result.misrounded,
        "special_mismatches": result.special_mismatches,
        "differing": result.differing,
        "flushed": result.flushed,
        "unsettled": result.unsettled,
        "worst": _case(result.worst),
        "verdict": result.verdict,
        "proof": result.is_proof,
        "assumptions": list(result.assumptions),
        "partial": result.partial,
        "budget": result.budget,
    }
    unless_empty = {
        "claims": [
            _claim(claim) | _unless_worst("worst", tally.worst_by_claim.get(claim), result) for claim in setup.claims
        ],
        "gate": _gate(result),
        "found_assumptions": list(tally.assumptions),
        "special_example": _case(tally.special_example),
        "next_worst": [_case(case) for case in tally.worst_cases[1:]],
        "screen_disagreement": _figure(tally.screen_disagreement),
        "shifted_ulp": [_figure(ulp) for ulp in tally.shifted_ulp],
        "shifted_steps": list(tally.shifted_steps),
        "histogram": list(tally.histogram),
        "binades": _binade_runs(tally.binades),
        "shards": [list(run) for run in result.shards.runs],
        "seconds": result.seconds if result.partial else 0,
    }
    return always | _details(setup) | _other_extremes(tally, result) | {k: v for k, v in unless_empty.items() if v}


def _details(setup: Setup) -> dict[str, Any]:
    details = {
        "arg_types": None if setup.arg_types == (setup.dtype,) else list(setup.arg_types),
        "ranges": [interval and _interval(interval) for interval in setup.ranges] or None,
        "result_dtype": setup.result_dtype,
        "seed": setup.seed,
        "request": setup.request,
        "against": setup.against,
        "tier": None if setup.tier is None else _figure(setup.tier),
        "implementation": setup.implementation,
        "binding": setup.binding,
        "digest": setup.digest,
        "bitcode": setup.bitcode,
        "approximations": list(setup.approximations) if setup.emulated or setup.approximations else None,
    }
    return {key: value for key, value in details.items() if value is not None}


def _gate(result: Measurement) -> dict[str, Any] | None:
    if (gate := result.setup.gate) is None:
        return None
    return {
        "measure": gate.measure,
        "bound": _figure(gate.bound),
        "atol": _figure(gate.atol),
        **({"stored_as": gate.stored_as.name} if gate.stored_as else {}),
        "passed": result.passes_gate,
        "error": _figure(result.gate_error),
        "worst": _case(result.gate_case),
        "harmless": result.tally.harmless,
    }


def _other_extremes(tally: Tally, result: Measurement) -> dict[str, Any]:
    return (
        _unless_worst("worst_steps", tally.worst_steps, result)
        | _unless_worst("worst_abs", tally.worst_abs, result)
        | _unless_worst("worst_rel", tally.worst_rel, result)
    )


def _unless_worst(key: str, case: Case | None, result: Measurement) -> dict[str, Any]:
    stored = _case(case)
    return {} if stored == _case(result.worst) else {key: stored}


def _case(case: Case | None) -> dict[str, Any] | None:
    if case is None:
        return None
    errors = {"ulp": _figure(case.ulp), "steps": case.steps, "abs": _figure(case.abs), "rel": _figure(case.rel)}
    errors["gated"] = _figure(case.gated)
    return {
        "args": [_exact(arg) for arg in case.args],
        "got": _exact(case.got),
        "expected": _exact(case.expected),
        "exact": case.exact,
    } | {measure: error for measure, error in errors.items() if error}


def _claim(claim: Claim) -> dict[str, Any]:
    stored: dict[str, Any] = {"bound": _figure(claim.bound), "measure": claim.measure, "source": claim.source}
    if claim.mode:
        stored["mode"] = claim.mode
    if claim.atol:
        stored["atol"] = claim.atol
    if region := claim.region:
        intervals = [_interval(interval) for interval in region.intervals]
        stored["region"] = {"text": region.text, "argument": region.argument, "intervals": intervals}
    return stored


def _interval(interval: Interval) -> list[str]:
    return [c_hex(end) if float(end) == end else _exact(end) for end in interval]


def _figure(value: float) -> float | str:
    return float(value) if math.isfinite(value) else str(value)


def _binade_runs(binades: Mapping[int, float]) -> list[list[Any]]:
    """Each stretch of consecutive binades is [first, error, error, ...], where [error, n] repeats an error n times."""
    runs = []
    for stretch in _stretches(binades):
        run: list[Any] = [stretch[0]]
        for error, equal in groupby(_figure(binades[binade]) for binade in stretch):
            count = len(list(equal))
            run.append(error if count == 1 else [error, count])
        runs.append(run)
    return runs


def _stretches(numbers: Iterable[int]) -> list[list[int]]:
    by_offset = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    return [[number for _, number in pairs] for _, pairs in by_offset]
