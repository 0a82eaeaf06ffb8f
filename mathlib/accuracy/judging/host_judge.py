"""Judges inputs with NumPy and mpmath, by the rules of kernels/judge.cuh.

It leaves none unsettled, unless most of a batch would need mpmath for nothing that bears on the gate.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mathlib.accuracy.candidates.kinds import HostRun
from mathlib.accuracy.inputs.boxes import Boxes
from mathlib.accuracy.inputs.space import Space
from mathlib.accuracy.judging.cases import CaseMaker
from mathlib.accuracy.judging.gating import Standing, stand, stand_exactly
from mathlib.accuracy.judging.narrow import estimate_in_range
from mathlib.accuracy.judging.screening import (
    COUNTERS,
    DEFERRED_LIMIT,
    FLUSH_SLACK,
    FLUSHABLE,
    MISROUNDED_ULP,
    SETTLED_STEPS,
    WEAK,
    Counter,
    Peak,
    Screening,
    record_type,
)
from mathlib.accuracy.oracles.oracle import CatalogOracle, Oracle
from mathlib.accuracy.results.gate import Gate
from mathlib.core.floats import (
    Array,
    Rounding,
    from_ordinals,
    round_to,
    same_bits,
    steps_between,
    to_float64,
    to_ordinals,
    ulp_exponent,
)
from mathlib.core.formats import DType, Format

_BATCH = 1 << 16
_BIN_ENDS = np.array([0, *(1 << k for k in range(64))], np.uint64)


@dataclass
class _Errors:
    expected: Array
    ulp: Array
    absolute: Array
    relative: Array
    """Negative where it is not defined."""
    may_double: Array
    """The exact result may lie on either side of a power of two. `ulp` is then the smaller of the two errors."""
    standing: Standing | None = None
    harmless: Array | bool = False
    """Left unsettled, since it cannot change the gate's verdict."""


class HostJudge:
    def __init__(self, oracle: Oracle, space: Space, excuse_flush: bool) -> None:
        self._oracle, self._space, self._excuse_flush = oracle, space, excuse_flush
        self._candidate: HostRun | None = None
        self.cases, self.gate = CaseMaker(oracle), oracle.gate

    def of(self, candidate: HostRun) -> HostJudge:
        """A judge that can run this candidate, and shares what mpmath has already computed."""
        judge = copy.copy(self)
        judge._candidate = candidate
        return judge

    def apply(self, ordinals: Array) -> Array:
        assert self._candidate is not None
        return self._candidate(*self._space.arrays(ordinals))[self._oracle.output]

    def run(self, boxes: Boxes, settle_near_ties: bool = True) -> Screening:
        parts = []
        for rows in boxes.batches(_BATCH):
            ordinals = boxes[rows].ordinals()
            parts.append(self._judge(ordinals, self.apply(ordinals), boxes[rows].count, screened=True))
        return Screening.join(parts)

    def settle(self, deferred: Array) -> Screening:
        """Judge with mpmath the inputs that the device could not."""
        got = deferred["got"].astype(self._oracle.result.storage.numpy).view(self._oracle.result.numpy)
        screening = self._judge(deferred["ordinals"], got, np.ones(len(got), np.int64), screened=False)
        screening.totals[Counter.UNSETTLED] -= np.count_nonzero(deferred["value"] == 0)
        screening.totals[Counter.HARMLESS] -= np.count_nonzero(deferred["value"])
        return screening

    def is_flushed(self, ordinals: Array, got: Array) -> bool:
        """Whether the result at one input would be counted apart, as flushed to zero."""
        return bool(
            self._judge(ordinals[None], got[None], np.ones(1, np.int64), screened=False).totals[Counter.FLUSHED]
        )

    def _judge(self, ordinals: Array, got: Array, counts: Array, screened: bool) -> Screening:
        dtype, arrays = self._oracle.result, self._space.arrays(ordinals)
        if isinstance(dtype, Format) and dtype.padding:
            got = from_ordinals(to_ordinals(got, dtype), dtype)
        with np.errstate(all="ignore"):
            errors = self._errors(arrays, got, screened)
            expected = errors.expected
            steps = steps_between(got, expected, dtype)
            finite = np.isfinite(to_float64(got)) & np.isfinite(to_float64(expected))
            blows_up = np.isfinite(to_float64(expected)) & ~finite
            matches = same_bits(got, expected) | (finite & (steps == 0) & (not self._oracle.signed_zeros))
            flushed = np.zeros(len(got), bool)
            if self._excuse_flush and isinstance(dtype, Format):
                flushed[~matches] = self._flushed(
                    [a[~matches] for a in arrays], got[~matches], expected[~matches], dtype
                )
        standing, harmless = errors.standing, errors.harmless & ~flushed
        tolerated = standing.overflows_tolerably & ~flushed if standing else np.zeros(len(got), bool)
        mismatched = ~matches & ~flushed & ~harmless & ~tolerated & (~finite | (steps == 0))
        measured = finite & ~flushed & ~mismatched & ~harmless
        misrounded = measured & ~matches

        totals = np.bincount(np.searchsorted(_BIN_ENDS, steps[misrounded | tolerated]), minlength=COUNTERS)
        totals[Counter.HARMLESS] = harmless.sum()
        totals[Counter.MISMATCHED], totals[Counter.FLUSHED] = mismatched.sum(), flushed.sum()
        totals[0] = len(got) - totals.sum()
        figures = {
            Peak.ULP: np.where(measured, errors.ulp, -1),
            Peak.STEPS: np.where(misrounded, steps.astype(np.float64), -1),
            Peak.ABS: np.where(measured, errors.absolute, -1),
            Peak.REL: np.where(measured, errors.relative, -1),
            Peak.EDGE: np.where(misrounded & errors.may_double, errors.ulp, -1),
            Peak.SPECIAL: np.where(mismatched, np.where(blows_up, _smallness(arrays), 0), -1),
        }
        if standing and (gate := self._oracle.gate):
            counted = (measured | harmless | tolerated) & (~standing.is_excused | (measured & (gate.measure == "abs")))
            least = MISROUNDED_ULP * misrounded if gate.measure == "ulp" else 0
            figures[Peak.GATE] = np.where(counted, np.maximum(standing.error, least), -1)
            figures[Peak.GATE_EDGE] = np.where(counted & (gate.measure == "ulp"), figures[Peak.EDGE], -1)
        peaks = np.empty((len(counts), len(Peak)), record_type(len(arrays)))
        peaks["value"] = -1
        for peak, figure in figures.items():
            worst, column = _first_maxima(figure, counts), peaks[:, peak]
            column["value"], column["ordinals"] = figure[worst], ordinals[worst]
            column["got"] = got[worst].view(dtype.storage.numpy)
        return Screening(peaks, totals, np.empty(0, peaks.dtype))

    def _errors(self, arrays: Sequence[Array], got: Array, screened: bool = True) -> _Errors:
        oracle, count = self._oracle, len(got)
        if not isinstance(oracle.result, Format):
            assert isinstance(oracle, CatalogOracle)
            expected = oracle.integers(arrays)
            steps = steps_between(got, expected, oracle.result).astype(np.float64)
            standing = stand_exactly(oracle.gate, steps, to_float64(expected)) if oracle.gate else None
            return _Errors(expected, steps, steps, np.full(count, -1.0), np.zeros(count, bool), standing)
        estimate = oracle.estimate(arrays) if screened else None
        value, error = estimate or (np.zeros(count), np.full(count, np.inf))
        if oracle.result.bits <= 8:
            value, error = estimate_in_range(value, error, to_float64(got), oracle.result)
        errors, doubtful = _screen(value, error, got, oracle.result, oracle.rounding, oracle.gate)
        for row in np.flatnonzero(doubtful):
            case, mismatched = self.cases.make([array[row] for array in arrays], got[row])
            errors.expected[row], errors.ulp[row], errors.absolute[row] = case.expected, case.ulp, case.abs
            errors.relative[row], errors.may_double[row] = case.rel, False
            if (standing := errors.standing) and oracle.gate:
                ordinary = math.isfinite(case.got) and math.isfinite(case.expected)
                standing.error[row] = case.gated
                standing.is_excused[row] = ordinary and oracle.gate.excuses(case.abs)
                standing.overflows_tolerably[row] = not (
                    ordinary or mismatched or repr(case.got) == repr(case.expected)
                )
        return errors

    def _flushed(self, arrays: Sequence[Array], got: Array, expected: Array, fmt: Format) -> Array:
        """Which wrong results come from a subnormal result or argument being taken for zero."""
        tiny = (fmt in FLUSHABLE) & (np.abs(to_float64(expected)) <= fmt.min_normal + FLUSH_SLACK * fmt.min_subnormal)
        flushed = tiny & (to_float64(got) == 0) & (np.signbit(to_float64(got)) == np.signbit(to_float64(expected)))
        zeroed = [_flush(array, axis.dtype) for array, axis in zip(arrays, self._space.axes, strict=True)]
        rows = np.flatnonzero(
            ~np.all([same_bits(a, b) for a, b in zip(arrays, zeroed, strict=True)], axis=0) & ~flushed
        )
        if rows.size:
            got, expected = got[rows], expected[rows]
            at_zero = _flush(self._errors([array[rows] for array in zeroed], got).expected, fmt)
            steps = steps_between(got, at_zero, fmt)
            nearer = ~np.isfinite(to_float64(expected)) | (steps < steps_between(got, expected, fmt))
            ordinary = (
                np.isfinite(to_float64(got)) & np.isfinite(to_float64(at_zero)) & ((to_float64(got) != 0) | (steps > 0))
            )
            flushed[rows] = np.where(ordinary, (steps <= FLUSH_SLACK) & nearer, same_bits(got, at_zero))
        return flushed


def _screen(
    value: Array, error: Array, got: Array, fmt: Format, rounding: Rounding, gate: Gate | None
) -> tuple[_Errors, Array]:
    """Errors by the estimate, and the inputs at which it cannot be relied on."""
    expected = np.array(round_to(value, fmt, rounding))
    exponent = np.minimum(ulp_exponent(value, fmt), fmt.emax - fmt.precision + 1)
    ulps, doubt = np.ldexp(np.abs(value), -exponent), np.ldexp(error, -exponent)
    in_range = ulps < 2.0**fmt.precision
    absolute = np.where(in_range | ~same_bits(got, expected), np.abs(to_float64(got) - value), 0)
    ulp = np.ldexp(absolute, -exponent)
    excess = np.abs(ulps - np.rint(ulps))
    near_tie = doubt > (0.5 - excess if rounding == "rn" else excess)
    near_tie &= steps_between(got, expected, fmt) <= SETTLED_STEPS
    weak = (doubt > WEAK) & ~((doubt < WEAK * ulp) & (2 * doubt < ulps))
    lowest = 2.0 ** (fmt.precision - 1)
    may_be_lower = (doubt > 0) & (ulps - lowest <= doubt) & (exponent > fmt.emin - fmt.precision + 1)
    halved = (doubt > 0) & (2 * lowest - ulps <= doubt) & ~same_bits(got, expected)
    relative = np.where(ulps >= lowest, ulp / ulps, -1)
    errors = _Errors(expected, np.where(halved, ulp / 2, ulp), absolute, relative, may_be_lower | halved)
    doubtful = (in_range & (near_tie | weak)) | ((error == np.inf) & ~np.isinf(value))
    if gate is None:
        return errors, doubtful

    results, due = to_float64(got), to_float64(expected)
    ulp_range = np.array([errors.ulp, errors.ulp * (1 + errors.may_double) + doubt])
    errors.standing = standing = stand(gate, fmt, value, error, results, due, ulp_range)
    ties_matter = gate.needs_correct_rounding or rounding != "rn"
    plain = np.isfinite(results) & np.isfinite(due) & (np.signbit(results) == np.signbit(due))
    harmless = doubtful & ~standing.is_unsure & (standing.is_excused | (~weak & plain & (not ties_matter)))
    errors.harmless = harmless & (harmless.sum() > DEFERRED_LIMIT)
    return errors, (doubtful | standing.is_unsure) & ~errors.harmless


def _flush(array: Array, dtype: DType) -> Array:
    if not (isinstance(dtype, Format) and dtype in FLUSHABLE):
        return array
    ordinals = to_ordinals(array, dtype)
    least_normal = 1 << (dtype.precision - 1)
    return from_ordinals(
        np.where((ordinals >= -least_normal) & (ordinals < least_normal), ordinals >> 63, ordinals), dtype
    )


def _smallness(arrays: Sequence[Array]) -> Array:
    """Falls as the largest argument grows, and is 0 if one is not finite. Bits are subtracted, so none is lost."""
    largest = np.max([np.abs(to_float64(array)).view(np.int64) for array in arrays], axis=0)
    return np.maximum(np.float64(np.inf).view(np.int64) - largest, 0).view(np.float64)


def _first_maxima(figure: Array, counts: Array) -> Array:
    """The position of the first largest figure in each box."""
    starts = np.cumsum(counts) - counts
    leading = np.flatnonzero(figure == np.repeat(np.maximum.reduceat(figure, starts), counts))
    return leading[np.searchsorted(leading, starts)]
