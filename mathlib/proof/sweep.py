"""Sweeps programs over inputs on the CPU."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from mathlib.core.floats import Array, from_ordinals, ordinal_limits, ordinal_span, to_float64
from mathlib.core.formats import Format
from mathlib.core.numbers import Interval
from mathlib.hip.emulator import Emulation
from mathlib.ir import Program
from mathlib.ir.jit import HostRunner
from mathlib.proof.allowance import Allowance
from mathlib.proof.exact import Exact
from mathlib.proof.stretches import GROUP, Stretches
from mathlib.proof.verdict import Bounds, bound_of, error_figure

Run = tuple[int, int]
"""Ordinals, from the first to the one after the last."""

_BATCH = 1 << 16
_BINADE = 1 << 23
_BLOCK = 4 * GROUP
_LOOSENESS = 1.02
_MOST_FAILING_BATCHES = 4
_MOST_THREADS = 16
_WARM_UP = 1 << 20
"""Elements after which a runner is optimised. That should happen once, before the threads start."""
_KEPT_FAILURES = 3
"""From each batch that has any, beside the worst."""


@dataclass
class Outcome:
    error: float = 0.0
    """The greatest, in the request's measure."""
    failures: list[int] = field(default_factory=list)
    """Some ordinals of inputs that failed."""
    is_complete: bool = True
    """False if the sweep was cut short because another program failed."""

    def add(self, other: Outcome) -> None:
        self.error = max(self.error, other.error)
        self.failures += other.failures


def all_runs(span: Interval, fmt: Format, size: int = _BINADE) -> list[Run]:
    """Every input in the range, and every NaN. Sizes near 1 come first, since most faults lie there."""
    (first, last), (lowest, highest) = ordinal_span(span, fmt), ordinal_limits(fmt)
    negative, positive = -fmt.infinity_bits - 1, fmt.infinity_bits
    whole = [(max(first, negative + 1), min(last + 1, positive)), (lowest, negative), (positive + 1, highest + 1)]
    whole += [(infinity, infinity + 1) for infinity in (negative, positive) if first <= infinity <= last]
    runs = [(max(k, lo), min(k + size, end)) for lo, end in whole for k in range(lo - lo % size, end, size) if lo < end]
    one = fmt.emax << (fmt.precision - 1)
    return sorted(runs, key=lambda run: abs(abs(run[0]) - one))


def judge(exact: Exact, allowance: Allowance, ordinals: Array, results: Sequence[Array]) -> Outcome:
    """`results` are the least and the greatest possible, or the only one. An input in doubt goes to mpmath."""
    x = to_float64(from_ordinals(ordinals, allowance.fmt))

    def passing(value: Array, error: Array) -> Array:
        passes = np.all([allowance.passes(each, value, error) for each in results], axis=0)
        holds_both_zeros = np.signbit(results[0]) != np.signbit(results[-1])
        return passes & ~(holds_both_zeros & (results[0] == results[0]) & (allowance.zero_signs(value, error) != 0))

    value, error = exact.values(x)
    passes = passing(value, error)
    failed = ~passes & ~passing(value, -error)
    if not passes.all() and not failed.any():
        value, error = exact.values(x, settle=~passes)
        failed = ~passing(value, error)
    errors = np.max([allowance.errors(each, value, error) for each in results], axis=0)
    places = np.flatnonzero(failed)
    if not len(places):
        return Outcome(float(min(errors.max(initial=0), bound_of(allowance))))
    kept = {*places[np.linspace(0, len(places) - 1, _KEPT_FAILURES).astype(int)], places[errors[places].argmax()]}
    return Outcome(float(errors.max()), ordinals[sorted(kept)].tolist())


def judge_as_in_a_proof(exact: Exact, allowance: Allowance, bounds: Bounds, ordinals: Array) -> Outcome:
    with np.errstate(invalid="ignore"):
        x = from_ordinals(ordinals, allowance.fmt).astype(np.float32)
    return judge(exact, allowance, ordinals, bounds.at(x))


class HostSweep:
    """Sweeps one program over float32 in three steps, each of which takes only what the one before left in doubt.

    First whole blocks of inputs, by interval arithmetic; then single inputs, by compiled code; then NumPy and mpmath.
    """

    def __init__(self, exact: Exact, allowance: Allowance, stretches: Stretches, bounds: Bounds, seen: float) -> None:
        """`seen` is the greatest error found so far. Blocks may exceed it only a little, so the figure stays tight."""
        self._exact, self._allowance, self._stretches, self._bounds = exact, allowance, stretches, bounds
        self._bound = bound_of(allowance)
        self._block_bound = min(self._bound, max(seen * _LOOSENESS, self._bound / 64))
        # Across a block, most functions change by more than a tight bound allows.
        is_tight = allowance.tolerance(np.ones(1))[0] < _BLOCK * 2.0**-23
        self._of_blocks = (
            None if is_tight and bounds.is_determined else _optimised(error_figure(bounds.between, allowance))
        )
        self._of_inputs = _optimised(error_figure(bounds.program, allowance))

    def over(self, runs: Sequence[Run], advance: Callable[[float], None]) -> Outcome:
        """Stops soon after a failure."""
        total = Outcome()
        pool = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_THREADS))
        try:
            for k, outcome in enumerate(pool.map(self._run, runs)):
                total.add(outcome)
                advance((k + 1) / len(runs))
                if k % 32 == 31 and total.failures:
                    break
        finally:
            pool.shutdown(cancel_futures=True)
        return total

    def _run(self, run: Run) -> Outcome:
        starts = np.arange(run[0] - run[0] % _BLOCK, run[1], _BLOCK, dtype=np.int32)
        total, doubted, failing = Outcome(), starts, 0
        if self._of_blocks:
            first, last = (np.clip(each, run[0], run[1] - 1) for each in (starts, starts + (_BLOCK - 1)))
            (figures,) = self._of_blocks(_floats(first), _floats(last), *self._stretches.enclose(first, last))
            is_settled = (figures < np.float64(self._block_bound)) & ~np.isnan(_floats(first))
            total, doubted = Outcome(float(figures[is_settled].max(initial=0))), starts[~is_settled]
        for k in range(0, len(doubted), _BATCH // _BLOCK):
            ordinals = doubted[k : k + _BATCH // _BLOCK, None] + np.arange(_BLOCK, dtype=np.int32)
            if ordinals[0, 0] < run[0] or ordinals[-1, -1] >= run[1]:
                ordinals = np.clip(ordinals, run[0], run[1] - 1)
            total.add(outcome := self._one_by_one(ordinals.reshape(-1, GROUP)))
            failing += bool(outcome.failures)
            if failing >= _MOST_FAILING_BATCHES:
                break
        return total

    def _one_by_one(self, ordinals: Array) -> Outcome:
        x = _floats(ordinals)
        (figures,) = self._of_inputs(x, *self._stretches.estimate(ordinals, x))
        if (greatest := float(figures.max())) < self._bound:
            return Outcome(greatest)
        doubts = figures >= np.float64(self._bound)
        outcome = judge_as_in_a_proof(self._exact, self._allowance, self._bounds, ordinals[doubts].astype(np.int64))
        outcome.add(Outcome(float(figures[~doubts].max(initial=0))))
        return outcome


def _floats(ordinals: Array) -> Array:
    """For int32 ordinals of one sign."""
    return (ordinals ^ 0x7FFFFFFF if ordinals.flat[0] < 0 else ordinals).view(np.float32)


def _optimised(program: Program) -> HostRunner:
    runner = Emulation(program).on_host()
    runner(*(np.zeros(_WARM_UP, var.dtype.numpy) for var in program.params))
    return runner
