"""From a screening to a tally whose every error figure was recomputed with mpmath."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mathlib.accuracy.inputs.space import Space, binade_of, ordinal_interval
from mathlib.accuracy.judging.host_judge import HostJudge
from mathlib.accuracy.judging.screening import HISTOGRAM_BINS, Counter, Peak, Screening
from mathlib.accuracy.results.tally import WORST_KEPT, Case, Tally, most_telling, worst_by, worst_few, worst_for
from mathlib.catalog.claim import Claim
from mathlib.core.floats import Array, to_float64
from mathlib.core.formats import DType

PEAK_OF = {"ulp": Peak.ULP, "steps": Peak.STEPS, "abs": Peak.ABS, "rel": Peak.REL}
_RECOMPUTED = {Peak.ULP: WORST_KEPT + 3, Peak.STEPS: 2, Peak.ABS: 2, Peak.REL: 2}


def certify(screening: Screening, space: Space, result: DType, claims: Sequence[Claim], host: HostJudge) -> Tally:
    if len(screening.deferred):
        screening = Screening.join([screening, host.settle(screening.deferred)])
    peaks, totals = screening.peaks, screening.totals
    certifier = _Certifier(space, result, host)
    for peak, count in _RECOMPUTED.items():
        certifier.recompute(_largest(peaks[:, peak], count), peak)
    certifier.recompute(_example(peaks[:, Peak.SPECIAL], space), Peak.SPECIAL)
    for claim in claims:
        for peak in dict.fromkeys((PEAK_OF[claim.measure], Peak.ULP)):
            certifier.recompute(_largest(_inside(peaks[:, peak], claim, space), 2), peak)
        if claim.atol and claim.region:
            certifier.recompute(_largest(_inside(peaks[:, Peak.GATE], claim, space), 2), Peak.GATE)
    certifier.resolve_edges(peaks[:, Peak.EDGE])
    certifier.recompute(_largest(peaks[:, Peak.GATE], WORST_KEPT), Peak.GATE)
    certifier.resolve_gate_edges(peaks[:, Peak.GATE_EDGE])

    cases = certifier.cases
    by_claim = {c: worst_for(c, (k for k in cases if not c.region or c.region.holds(k.args))) for c in claims}
    return Tally(
        histogram=tuple(np.trim_zeros(totals[:HISTOGRAM_BINS], "b").tolist()),
        special_mismatches=int(totals[Counter.MISMATCHED]),
        flushed=int(totals[Counter.FLUSHED]),
        unsettled=int(totals[Counter.UNSETTLED] + totals[Counter.HARMLESS]),
        harmless=int(totals[Counter.HARMLESS]),
        worst_cases=worst_few(cases),
        worst_steps=worst_by("steps", cases),
        worst_abs=worst_by("abs", cases),
        worst_rel=worst_by("rel", cases),
        worst_gated=worst_by("gated", certifier.gated),
        special_example=most_telling(certifier.mismatches),
        worst_by_claim={claim: case for claim, case in by_claim.items() if case},
        binades=_binade_maxima(np.concatenate([peaks[:, Peak.ULP], *certifier.recomputed]), space),
        screen_disagreement=certifier.disagreement,
    )


class _Certifier:
    def __init__(self, space: Space, result: DType, host: HostJudge) -> None:
        self._space, self._result, self._host = space, result, host
        self.cases: list[Case] = []
        self.mismatches: list[Case] = []
        self.gated: list[Case] = []
        """The cases that the screen took to be beyond atol. One a hair within it stays, for the others of its box."""
        self.recomputed: list[Array] = []
        self.disagreement = 0.0

    def recompute(self, records: Array, peak: Peak) -> None:
        records = records.copy()
        got = records["got"].astype(self._result.storage.numpy).view(self._result.numpy)
        for row, scalars in enumerate(zip(*self._space.arrays(records["ordinals"]), strict=True)):
            case, mismatched = self._host.cases.make(scalars, got[row])
            (self.mismatches if mismatched else self.cases).append(case)
            if mismatched != (peak == Peak.SPECIAL):
                self.disagreement = max(self.disagreement, 1.0)
            elif peak in (Peak.ULP, Peak.EDGE):
                self.disagreement = max(self.disagreement, _disagreement(float(records["value"][row]), case))
            elif peak in (Peak.GATE, Peak.GATE_EDGE):
                self.gated.append(case)
                self.disagreement = max(self.disagreement, self._gate_disagreement(float(records["value"][row]), case))
            records["value"][row] = case.ulp
        self.recomputed.append(records)

    def resolve_edges(self, records: Array) -> None:
        """The error of these may be twice what the screen says, so each that could be kept is recomputed."""
        kept = worst_few(self.cases)
        for record in self._representatives(records):
            if len(kept) == WORST_KEPT and 2 * record["value"][0] <= kept[-1].ulp * (1 + 1e-9):
                return
            self.recompute(record, Peak.EDGE)
            kept = worst_few([*kept, *self.cases[-1:]])

    def resolve_gate_edges(self, records: Array) -> None:
        for record in self._representatives(records):
            if 2 * record["value"][0] <= max((case.gated for case in self.gated), default=0):
                return
            self.recompute(record, Peak.GATE_EDGE)

    def _gate_disagreement(self, screened: float, case: Case) -> float:
        if self._host.gate and self._host.gate.measure == "ulp":
            return _disagreement(screened, case)
        if self._host.gate and self._host.gate.stored_as:
            return abs(min(screened, 1e300) - min(case.gated, 1e300)) / max(1, min(screened, 1e300))
        # Below an ULP or so, a screen promises its error in ULP and not as a fraction of the error.
        return abs(screened - case.gated) / max(screened, case.gated) if case.ulp > 1 and case.gated < 1 else 0.0

    def _representatives(self, records: Array) -> Iterator[Array]:
        """Single records near a power of two, worst first.

        Only the worst is tried of those that share a binade and lie on the same side of -1, 0 and 1 in each argument:
        the exact results of such inputs are all on one side of the power of two.
        """
        records, axes = _largest(records, len(records)), self._space.axes
        sides = [np.searchsorted(axis.turns, records["ordinals"][:, a], side="right") for a, axis in enumerate(axes)]
        _, firsts = np.unique(np.column_stack([_binades(records, self._space), *sides]), axis=0, return_index=True)
        return (records[row : row + 1] for row in np.sort(firsts))


def _disagreement(screened: float, case: Case) -> float:
    """Beside a power of two, the screen may have taken the ULP of the other side."""
    factors = (1, 2, 0.5) if abs(math.frexp(case.expected)[0]) == 0.5 else (1,)
    screened = min(screened, np.finfo(float).max)
    return min(abs(case.ulp - factor * screened) for factor in factors) / max(1, case.ulp, screened)


def _largest(records: Array, count: int) -> Array:
    """The records with the largest figures, of distinct inputs, largest first."""
    values, enough = records["value"], 64 * count
    least = np.partition(values, -enough)[-enough] if len(values) > enough else 0
    order = np.flatnonzero(values >= max(least, 0))
    order = order[np.argsort(-values[order], kind="stable")[:enough]]
    _, firsts = np.unique(records["ordinals"][order], axis=0, return_index=True)
    return records[order[np.sort(firsts)[:count]]]


def _example(records: Array, space: Space) -> Array:
    """The smallest that blow up, or else a mismatch, if possible without a NaN, whose payload a report loses."""
    if (records["value"] > 0).any():
        return _largest(records[records["value"] > 0], 2)
    records = records[records["value"] >= 0]
    has_nan = np.isnan([to_float64(array) for array in space.arrays(records["ordinals"])]).any(axis=0)
    return records[np.argsort(has_nan, kind="stable")[:1]]


def _inside(records: Array, claim: Claim, space: Space) -> Array:
    if claim.region is None:
        return records[:0]
    ordinals, dtype = records["ordinals"][:, claim.region.argument], space.axes[claim.region.argument].dtype
    ends = (ordinal_interval(interval, dtype) for interval in claim.region.intervals)
    return records[np.any([(ordinals >= first) & (ordinals <= last) for first, last in ends], axis=0)]


def _binades(records: Array, space: Space) -> Array:
    return binade_of(records["ordinals"][:, space.primary], space.axes[space.primary].dtype)


def _binade_maxima(records: Array, space: Space) -> dict[int, float]:
    records = records[records["value"] >= 1e-4]
    binades, which = np.unique(_binades(records, space), return_inverse=True)
    maxima = np.zeros(len(binades))
    np.maximum.at(maxima, which, np.minimum(records["value"], 1e308))
    return {binade: float(f"{ulp:.4g}") for binade, ulp in zip(binades.tolist(), maxima.tolist(), strict=True)}
