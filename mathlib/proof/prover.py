"""Proves obligations in two looks: a quick one at every input, and a close one at the few that it leaves in doubt."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property

import numpy as np

from mathlib.accuracy.gpu import Gpu
from mathlib.core.floats import Array, from_ordinals, ordinal_limits, ordinal_span, to_float64
from mathlib.core.formats import F32, Format, parse_dtype
from mathlib.core.numbers import Interval
from mathlib.core.request import Request
from mathlib.ir import Program, jit
from mathlib.ir.hardware import Hardware
from mathlib.proof.device import DeviceLook
from mathlib.proof.exact import Exact
from mathlib.proof.figure import Rules
from mathlib.proof.host import HostLook
from mathlib.proof.obligation import Enclosed, Obligation, Run, Verdict
from mathlib.proof.stretches import Stretches

_HOST_RUN, _DEVICE_RUN = 1 << 23, 1 << 25
_BATCH = 1 << 16
_MOST_THREADS = 16
_SAMPLES = 1 << 15
_SOME_FAILURES = 3


def prove(program: Program, exact: Exact, request: Request, hardware: Hardware | None = None) -> Verdict:
    """Whether the program meets the request at every input in its range, and at every NaN. It needs no GPU."""
    (verdict,) = Prover(exact, request.range_of(0)).verdicts(
        [Obligation(Enclosed(program, hardware or Hardware()), request)]
    )
    return verdict


class Prover:
    """For one function over one range. It keeps what it has worked out about the function between obligations."""

    def __init__(self, exact: Exact, span: Interval, gpu: Gpu | None = None) -> None:
        self._exact, self._span, self.fmt = exact, span, exact.fmt
        can_use_gpu = gpu is not None and self.fmt == F32 and exact.oracle().screen(gpu.target.backend) is not None
        self._device = DeviceLook(exact, gpu) if gpu and can_use_gpu else None
        self.runs = all_runs(span, self.fmt, _DEVICE_RUN if self._device else _HOST_RUN)
        self._stretches = cache(lambda request: Stretches(exact, request, self.runs))

    def verdicts(
        self,
        obligations: Sequence[Obligation],
        advance: Callable[[float], None] = lambda done: None,
        runs: Sequence[Run] | None = None,
        tolerated: int = 0,
    ) -> list[Verdict]:
        """Over every input, or over some of `self.runs`.

        Up to `tolerated` failures are all listed. With more, an obligation is soon dropped, and only some are listed.
        """
        runs = self.runs if runs is None else runs
        if self.fmt != F32:
            return [self.at(each, np.concatenate([np.arange(*run) for run in runs]), tolerated) for each in obligations]
        if self._device:
            return self._on_device(self._device, obligations, advance, runs, tolerated)
        return [self._on_host(each, advance, runs, tolerated) for each in obligations]

    @cached_property
    def samples(self) -> Array:
        """Ordinals from all over the range, the same each time."""
        first, last = ordinal_span(self._span, self.fmt)
        return np.unique(np.r_[first, np.random.default_rng(0).integers(first, last + 1, _SAMPLES), last])

    def at(self, obligation: Obligation, ordinals: Array, tolerated: int = 0) -> Verdict:
        """The close look."""
        with np.errstate(invalid="ignore"):
            results = obligation.code.results(from_ordinals(ordinals, self.fmt))
        return self.of_results(obligation.request, ordinals, results, tolerated)

    def of_results(self, request: Request, ordinals: Array, results: Sequence[Array], tolerated: int = 0) -> Verdict:
        """mpmath gives the value at every input that does not pass by its estimate, and at the worst that do."""
        x, bound = to_float64(from_ordinals(ordinals, self.fmt)), _bound(request)
        judge = _judge(self._rules(request), parse_dtype(results[0].dtype), len(results))
        value, error = self._exact.estimate(x)
        (figures,) = judge(*results, value, error)

        def settle(places: Array) -> Array:
            """Gives those that then fail."""
            unsure = places[error[places] != 0]
            exact = self._exact.values(x[unsure], settle=np.ones(len(unsure), bool))
            (figures[unsure],) = judge(*(each[unsure] for each in results), *exact)
            return places[figures[places] > bound]

        doubted = np.flatnonzero(figures > bound)
        is_listed = True
        if len(doubted) > tolerated:  # Code that is plainly wrong is not worth mpmath's time at every input.
            some = doubted[np.linspace(0, len(doubted) - 1, _SOME_FAILURES).astype(int)]
            failed = settle(np.union1d(some, figures.argmax()))
            is_listed = not len(failed)
        if is_listed:
            failed = settle(doubted)
        worst = failed if len(failed) else np.argsort(figures)[-_SOME_FAILURES:]
        settle(worst)
        place = worst[figures[worst].argmax()]
        figure = figures[place] if len(failed) else figures.max()
        return Verdict(float(figure), int(ordinals[place]), ordinals[failed].tolist(), is_listed)

    def _rules(self, request: Request) -> Rules:
        return Rules(request, self.fmt, self._exact.signed_zeros)

    def _with_doubts(self, obligation: Obligation, passed: Verdict, doubts: Array, tolerated: int) -> Verdict:
        for start in range(0, len(doubts), _BATCH):
            passed.add(self.at(obligation, doubts[start : start + _BATCH], tolerated))
            if not passed.is_complete:
                break
        return passed

    def _on_host(
        self, obligation: Obligation, advance: Callable[[float], None], runs: Sequence[Run], tolerated: int
    ) -> Verdict:
        assert isinstance(obligation.code, Enclosed)
        total, request = self.at(obligation, self.samples, tolerated), obligation.request
        if len(total.failures) > tolerated:
            return Verdict(total.figure, total.worst, total.failures, is_complete=False)
        look = HostLook(obligation.code, self._rules(request), self._stretches(request), total.figure)

        def over(run: Run) -> Verdict:
            found = Verdict()
            for passed, doubts in look.over(run):
                found.add(self._with_doubts(obligation, passed, doubts, tolerated))
                if not found.is_complete:
                    break
            return found

        total.failures.clear()  # The runs will meet them again.
        pool = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_THREADS))
        try:
            for done, found in enumerate(pool.map(over, runs), 1):
                total.add(found)
                advance(done / len(runs))
                if done % 32 == 0 and len(total.failures) > tolerated:
                    total.is_complete = False
                    break
        finally:
            pool.shutdown(cancel_futures=True)
        return total

    def _on_device(
        self,
        look: DeviceLook,
        obligations: Sequence[Obligation],
        advance: Callable[[float], None],
        runs: Sequence[Run],
        tolerated: int,
    ) -> list[Verdict]:
        """All at once, so that the exact values are worked out only once."""
        totals = {each: Verdict() for each in obligations}
        judges = {each: look.judge(each.code, self._rules(each.request)) for each in totals}
        for done, run in enumerate(runs, 1):
            found = look.over(run, [(judge, _bound(each.request)) for each, judge in judges.items()])
            for each, (passed, doubts) in zip(list(judges), found, strict=True):
                totals[each].add(self._with_doubts(each, passed, doubts, tolerated))
                if done % 8 == 0 and len(totals[each].failures) > tolerated:
                    totals[each].is_complete = False
                    del judges[each]
            advance(done / len(runs))
            if not judges:
                break
        return [totals[each] for each in obligations]


def all_runs(span: Interval, fmt: Format, size: int = _HOST_RUN) -> list[Run]:
    """Every input in the range, and every NaN. Sizes near 1 come first, since most faults lie there."""
    (first, last), (lowest, highest) = ordinal_span(span, fmt), ordinal_limits(fmt)
    negative, positive = -fmt.infinity_bits - 1, fmt.infinity_bits
    whole = [(max(first, negative + 1), min(last + 1, positive)), (lowest, negative), (positive + 1, highest + 1)]
    whole += [(infinity, infinity + 1) for infinity in (negative, positive) if first <= infinity <= last]
    runs = [(max(k, lo), min(k + size, end)) for lo, end in whole for k in range(lo - lo % size, end, size) if lo < end]
    one = fmt.emax << (fmt.precision - 1)
    return sorted(runs, key=lambda run: abs(abs(run[0]) - one))


def _bound(request: Request) -> float:
    """An infinite figure never passes."""
    return min(request.figure, sys.float_info.max)


@cache
def _judge(rules: Rules, dtype: Format, count: int) -> jit.HostRunner:
    return jit.on_host(rules.judging_results(dtype, count))
