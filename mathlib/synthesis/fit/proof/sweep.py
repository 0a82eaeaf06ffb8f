"""Sweeps programs over inputs on the CPU."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from mathlib.core.floats import Array, from_ordinals, ordinal_limits, to_float64
from mathlib.core.formats import Format
from mathlib.core.numbers import Interval
from mathlib.hip.emulator import Emulation
from mathlib.hip.emulator.emulation import HostRunner
from mathlib.ir import Program
from mathlib.synthesis.fit.analysis.allowance import Allowance
from mathlib.synthesis.fit.analysis.exact import Exact
from mathlib.synthesis.fit.analysis.probes import ordinal_span
from mathlib.synthesis.fit.proof.stretches import Stretches
from mathlib.synthesis.fit.proof.verdict import bound_of, error_figures

Run = tuple[int, int]
"""Ordinals, from the first to the one after the last."""

_BATCH = 1 << 16
_BINADE = 1 << 23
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


class HostSweep:
    """`programs` give the least and greatest possible result, as `extremes` makes them."""

    def __init__(self, exact: Exact, allowance: Allowance, programs: Sequence[Program]) -> None:
        self._exact, self._allowance = exact, allowance
        self._runners = [Emulation(program).on_host() for program in programs]
        self._programs = programs
        self._figures: HostRunner | None = None

    def at(self, ordinals: Array) -> list[Outcome]:
        return self._batch(from_ordinals(ordinals, self._allowance.fmt), ordinals, None)

    def over(self, runs: Sequence[Run], stretches: Stretches | None, advance: Callable[[float], None]) -> list[Outcome]:
        """Stops early once a program has failed, so that nothing is then known of the others."""
        totals = [Outcome() for _ in self._runners]
        if stretches:
            self._figures = Emulation(error_figures(self._programs, self._allowance)).on_host()
            self._figures(np.zeros(_WARM_UP, np.float32), np.zeros(_WARM_UP), np.zeros(_WARM_UP))
        pool = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_THREADS))
        try:
            for k, outcomes in enumerate(pool.map(partial(self._run, stretches), runs)):
                for total, outcome in zip(totals, outcomes, strict=True):
                    total.add(outcome)
                advance((k + 1) / len(runs))
                if k % 32 == 31 and any(total.failures for total in totals):
                    break
        finally:
            pool.shutdown(cancel_futures=True)
        return totals

    def _run(self, stretches: Stretches | None, run: Run) -> list[Outcome]:
        fmt = self._allowance.fmt

        def batches() -> Iterator[list[Outcome]]:
            failing = 0
            for first in range(*run, _BATCH):
                ordinals = np.arange(first, min(first + _BATCH, run[1]), dtype=f"int{fmt.bits}")
                x = (ordinals ^ (fmt.sign_mask - 1) if first < 0 else ordinals).view(fmt.numpy)
                yield (outcomes := self._batch(x, ordinals, stretches.estimate(first, x) if stretches else None))
                failing += any(each.failures for each in outcomes)
                if failing >= 4:
                    return

        return self._merged(batches())

    def _merged(self, batches: Iterator[list[Outcome]]) -> list[Outcome]:
        totals = [Outcome() for _ in self._runners]
        for outcomes in batches:
            for total, outcome in zip(totals, outcomes, strict=True):
                total.add(outcome)
        return totals

    def _batch(self, x: Array, ordinals: Array, estimate: tuple[Array, Array] | None) -> list[Outcome]:
        with np.errstate(invalid="ignore"):
            single = x.astype(np.float32, copy=False)
        if estimate is None or self._figures is None:
            figures = [np.full(len(x), np.inf)] * len(self._runners)
        else:
            figures = list(self._figures(single, *estimate))
        outcomes, bound = [], bound_of(self._allowance)
        for runner, figure in zip(self._runners, figures, strict=True):
            outcome = Outcome(float(figure.max()))
            if not outcome.error < bound and outcome.error:
                doubts = np.flatnonzero(figure >= np.float64(bound))
                outcome = judge(self._exact, self._allowance, ordinals[doubts], runner(single[doubts]))
                outcome.error = max(outcome.error, float(np.delete(figure, doubts).max(initial=0)))
            outcomes.append(outcome)
        return outcomes
