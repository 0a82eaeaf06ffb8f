"""What got better or worse between two reports.

A sample or a search gives a lower bound, which rises with effort alone. So a figure counts as higher only where the
lower one had its chance at the same inputs, or where luck cannot explain it; any other difference is inconclusive.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product, zip_longest
from typing import Literal, get_args

from mathlib.accuracy.results.measurement import Measurement, Setup
from mathlib.accuracy.results.tally import Case, histogram_bin
from mathlib.core.errors import UsageError
from mathlib.report import phrases
from mathlib.report.report import Report

Status = Literal["worse", "better", "inconclusive", "removed", "added", "same"]

MAX_ALIKE = 100
"""Results for one function and dtype in a report. Each is weighed against each of the other report's."""
_SIX_DIGITS = 1e-5
_MOST_DRAWS = 8192
"""A sample of several arguments is drawn in clusters, so more inputs than this are not more independent draws."""


@dataclass(frozen=True)
class Change:
    old: Measurement | None
    new: Measurement | None
    status: Status
    notes: tuple[str, ...] = ()

    @property
    def latest(self) -> Measurement:
        result = self.new or self.old
        assert result is not None
        return result


@dataclass(frozen=True)
class Comparison:
    old: Report
    new: Report
    changes: tuple[Change, ...]
    """Regressions first."""

    @property
    def regressed(self) -> bool:
        return any(change.status == "worse" for change in self.changes)


@dataclass(frozen=True)
class _Figure:
    """Something that should not rise, with the input that shows it."""

    value: float
    witness: Case | None
    measure: str | None = None
    """None for a count."""

    def __str__(self) -> str:
        return phrases.amount(self.value, self.measure) if self.measure else f"{self.value:,}"


def compare(old: Report, new: Report) -> Comparison:
    changes = [
        _change(before, after) for before, after in _pairs(phrases.started(old.results), phrases.started(new.results))
    ]
    if not any(change.old and change.new for change in changes):
        raise UsageError("the reports have no function and dtype in common. Measure the same ones in both.")
    changes.sort(key=lambda change: get_args(Status).index(change.status))
    return Comparison(old, new, tuple(changes))


def _subject(setup: Setup) -> tuple[object, ...]:
    """Only results with the same subject are paired. A request stays the same subject whatever serves it."""
    variant = setup.request or phrases.variant(setup)
    return setup.function, setup.dtype, setup.result_dtype, setup.against, variant


def _likeness(old: Measurement, new: Measurement) -> list[bool]:
    same_backend = old.target.partition(":")[0] == new.target.partition(":")[0]
    fields = ("target", "emulated", "via", "ftz", "ranges", "coverage", "seed")
    return [same_backend, *(getattr(old.setup, field) == getattr(new.setup, field) for field in fields)]


def _pairs(
    old: Sequence[Measurement], new: Sequence[Measurement]
) -> Iterator[tuple[Measurement | None, Measurement | None]]:
    """Where a subject was measured in several ways, the most alike are paired first."""
    subjects: defaultdict[object, tuple[dict[int, Measurement], ...]] = defaultdict(lambda: ({}, {}))
    for side, results in enumerate((old, new)):
        for index, result in enumerate(results):
            subjects[_subject(result.setup)][side][index] = result
    for before, after in subjects.values():
        if len(alike := max(before, after, key=len)) > MAX_ALIKE:
            result = next(iter(alike.values()))
            raise UsageError(f"a report has over {MAX_ALIKE} results for {result.function} {result.dtype}. Split it.")
        likeness = {(i, j): _likeness(before[i], after[j]) for i, j in product(before, after)}
        for i, j in sorted(likeness, key=likeness.__getitem__, reverse=True):
            if i in before and j in after:
                yield before.pop(i), after.pop(j)
        yield from zip_longest(before.values(), after.values())


def _change(old: Measurement | None, new: Measurement | None) -> Change:
    if old is None or new is None:
        return Change(old, new, "added" if new else "removed")
    before, after = _figures(old), _figures(new)
    findings: dict[str, Status] = {}
    for label in before:
        if label in after and not _equal(before[label], after[label]):
            findings[label] = _judge(old, before[label], new, after[label])
    notes = [f"{label}: {before[label]} -> {after[label]}" for label in findings if label not in ("ulp", "steps")]
    status: Status = next((each for each in get_args(Status) if each in findings.values()), "same")

    if status == "same" and _same_effort(old, new) and old.coverage != "searched" and old.misrounded != new.misrounded:
        notes.append(f"misrounded: {old.misrounded:,} -> {new.misrounded:,}")
        if abs(new.misrounded - old.misrounded) > max(old.unsettled, new.unsettled):
            status = "worse" if new.misrounded > old.misrounded else "better"
    if status == "worse":
        witnesses = (after[label].witness for label, finding in findings.items() if finding == "worse")
        notes += [f"now {phrases.outcome(case)}" for case in filter(None, witnesses)][:1]
    if old.passes_check != new.passes_check:
        notes.append(f"verdict: {old.verdict} -> {new.verdict}")
    if "inconclusive" in findings.values():
        notes.append(f"the inputs differ. Old: {phrases.basis(old)}. New: {phrases.basis(new)}")
    notes += [f"now assumes that {each}" for each in new.assumptions if each not in old.assumptions]
    for side, result in (("old", old), ("new", new)):
        notes += [f"the {side} result is partial"] * result.partial
        notes += [f"the {side} screen disagrees with mpmath"] * result.screen_disagrees
    return Change(old, new, status, tuple(notes))


def _figures(result: Measurement) -> dict[str, _Figure]:
    tally = result.tally
    figures = {
        "ulp": _Figure(result.max_ulp, result.worst, "ulp"),
        "steps": _Figure(result.max_steps, tally.worst_steps, "steps"),
        "special mismatches": _Figure(result.special_mismatches, tally.special_example),
        "flushed subnormals": _Figure(result.flushed, None),
    }
    if result.setup.against:
        figures["max abs"] = _Figure(result.max_abs, tally.worst_abs, "abs")
        figures["max rel"] = _Figure(result.max_rel, tally.worst_rel, "rel")
    if gate := result.setup.gate:  # Where atol excuses a tail, the overall maxima lie there and hide everything else.
        case = result.gate_case
        figures[f"error under {gate}"] = _Figure(case.gated if case else 0.0, case, gate.measure)
    for claim, case in tally.worst_by_claim.items():
        if claim.region:  # The overall maximum of j0 lies at a zero and hides everything else.
            label = f"{claim.measure} for {claim.region.text}"
            figures[label] = _Figure(case.error(claim.measure), case, claim.measure)
    return figures


def _equal(first: _Figure, second: _Figure) -> bool:
    """The same result at the same input has the same error, even if one file kept fewer digits of it."""
    if first.measure in ("ulp", "abs", "rel") and first.witness and second.witness:  # noqa: SIM102
        if (first.witness.args, first.witness.got) == (second.witness.args, second.witness.got):
            return math.isclose(first.value, second.value, rel_tol=_SIX_DIGITS)
    return first.value == second.value


def _judge(old: Measurement, before: _Figure, new: Measurement, after: _Figure) -> Status:
    if after.value > before.value:
        return "worse" if _truly_below(old, before, new, after) else "inconclusive"
    return "better" if _truly_below(new, after, old, before) else "inconclusive"


def _truly_below(lower: Measurement, low: _Figure, higher: Measurement, high: _Figure) -> bool:
    """Whether `lower` has the lower figure on merit, rather than for having missed the inputs that `higher` found."""
    if _same_effort(lower, higher) and (high.measure or not low.value or lower.coverage != "searched"):
        return True
    if high.measure is None and low.value:  # Two counts over different inputs say nothing.
        return False
    if _beyond_luck(lower, higher, high):
        return True
    if lower.is_complete and (
        _reaches(lower.setup, high.witness) if high.witness else _spans(lower.setup, higher.setup)
    ):
        return True
    return high.witness is not None and any(
        case.identity == high.witness.identity and repr(case.got) != repr(high.witness.got) for case in _cases(lower)
    )


def _same_effort(first: Measurement, second: Measurement) -> bool:
    """The same inputs; or the same search, which would have found the same figures in the same function."""
    if first.coverage != second.coverage or phrases.ranges(first.setup) != phrases.ranges(second.setup):
        return False
    if first.coverage == "exhaustive":
        return first.inputs == second.inputs and (
            first.shards == second.shards or not (first.partial or second.partial)
        )
    return (first.setup.seed, first.shards, first.inputs) == (second.setup.seed, second.shards, second.inputs)


def _beyond_luck(lower: Measurement, higher: Measurement, high: _Figure) -> bool:
    """Whether inputs worse than any in one sample are so common in another that the first would have drawn some.

    The first must have been due 100 of them. At least half of a sample is random, so drawing none is not chance.
    """
    samples = lower.coverage == higher.coverage == "sampled" and lower.setup.ranges == higher.setup.ranges
    has_other_edge_cases = len(higher.setup.arg_types) > 1 and higher.inputs > lower.inputs
    if not samples or has_other_edge_cases or high.measure in ("abs", "stored"):
        return False
    beyond = sum(higher.tally.histogram[histogram_bin(lower.max_steps) + 1 :]) if high.measure else high.value
    return beyond >= 30 and beyond / higher.inputs * min(lower.inputs, _MOST_DRAWS) >= 100


def _reaches(setup: Setup, case: Case) -> bool:
    return all(
        not limits or limits[0] <= arg <= limits[1] for limits, arg in zip(setup.ranges, case.args, strict=False)
    )


def _spans(outer: Setup, inner: Setup) -> bool:
    return all(
        not larger or (narrow and larger[0] <= narrow[0] and narrow[1] <= larger[1])
        for larger, narrow in zip_longest(outer.ranges, inner.ranges)
    )


def _cases(result: Measurement) -> Iterator[Case]:
    """The inputs whose results the report holds, none of them a special mismatch."""
    tally = result.tally
    extremes = (tally.worst_steps, tally.worst_abs, tally.worst_rel, *tally.worst_by_claim.values())
    return filter(None, (*tally.worst_cases, *extremes))
