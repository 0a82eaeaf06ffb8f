"""Search and proof in turn: the inputs at which a draft fails go back to the search, until none does."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from mathlib.accuracy.gpu import Gpu
from mathlib.core.errors import MathlibError, UnsupportedError, UsageError
from mathlib.core.floats import Array, decimal_and_hex, values_at
from mathlib.core.formats import F32, Format
from mathlib.core.request import Request
from mathlib.fitting import emitters
from mathlib.fitting.analysis.probes import Probes, make_probes, scattered
from mathlib.fitting.analysis.shape import analyse
from mathlib.fitting.compiled import compiled, runs_on
from mathlib.fitting.forms.typed import with_plain_calls
from mathlib.fitting.platform import Platform, platform_of
from mathlib.fitting.problem import Problem
from mathlib.fitting.result import FittedCode, bound_in_words
from mathlib.fitting.search.assembly import Draft
from mathlib.fitting.search.builder import Builder
from mathlib.fitting.search.searcher import Searcher
from mathlib.fitting.timing import seconds_each
from mathlib.proof.allowance import Allowance
from mathlib.proof.device import DeviceSweep
from mathlib.proof.stretches import Stretches
from mathlib.proof.sweep import HostSweep, Outcome, all_runs, judge_as_in_a_proof
from mathlib.proof.verdict import Bounds

Progress = Callable[[str, float], None]
"""Takes what is being done, and which fraction of that is finished."""
Sweep = Callable[[dict[Platform, Draft]], list[Outcome]]

MOST_ROUNDS = 12
"""Of proving and searching again."""

_MOST_FED_BACK = 200
_EVERYDAY_RUNS = 8
_OTHER_CYCLES = ({"special": 4, "integer": 1}, {"special": 14})
_CLOSE, _CLEARLY_FASTER = 1.3, 0.97


class Session:
    def __init__(self, problem: Problem, time_limit: float, progress: Progress, language: str | None = None) -> None:
        """With a `language`, what is proven is each draft's text in that language."""
        self._language = language
        self.problem, self._progress, self._time_limit = problem, progress, time_limit
        self._searching = 0.0
        progress("finding what the function does", 0)
        self._shape = analyse(problem.exact, problem.allowance, problem.span)
        self._searcher = Searcher(problem.exact, problem.allowance, problem.span, self._shape)
        self._rounds = 0
        self._known_bounds: dict[str, Bounds] = {}
        self.assumptions = list(problem.exact.assumptions)

    def gains_from(self, platform: Platform) -> bool:
        return self._searcher.gains_from(platform)

    def search(self, platform: Platform) -> list[Draft]:
        """Cheapest first. Each has passed samples only."""
        self._progress(f"searching for {platform} code", 0)
        start = time.thread_time()
        drafts = self._searcher.drafts(platform, start + self._time_limit - self._searching)
        self._searching += time.thread_time() - start
        if not drafts:
            raise self._out_of_reach()
        return drafts

    def best(self, platform: Platform, gpu: Gpu | None) -> Draft:
        """By cost. If its GPU is here, by the clock among those that other plausible costs would have chosen."""
        best = self.search(platform)[0]
        has_choices = platform.costs.work(best.program).special and not best.uses_float64
        if gpu is None or platform.backend != gpu.target.backend or not has_choices:
            return best
        finalists = {best.program.digest: best}
        for cycles in _OTHER_CYCLES:
            costs = replace(platform.costs, cycles=platform.costs.cycles._replace(**cycles))
            for draft in self._searcher.drafts_by(costs, platform)[:1]:
                finalists.setdefault(draft.program.digest, replace(draft, cost=platform.costs.of(draft.program)))
        close = [each for each in finalists.values() if each.cost <= _CLOSE * best.cost]
        variants = [self.described(platform, each) for each in close]
        if len(close) == 1 or not runs_on(variants[0], gpu):
            return best
        self._progress(f"timing {len(close)} finalists", 0)
        times = seconds_each(gpu, variants, self.problem.span)
        return close[times.index(min(times))] if min(times) < _CLEARLY_FASTER * times[0] else best

    def prove(self, drafts: dict[Platform, Draft], sweeps: Sequence[Sweep]) -> dict[Platform, tuple[Draft, float]]:
        """Puts the drafts through each sweep, replacing those that fail. Gives the last ones, with their errors."""
        errors: dict[tuple[str, int], float] = {}
        while True:
            for stage, sweep in enumerate(sweeps):
                waiting = {key: draft for key, draft in drafts.items() if (draft.program.digest, stage) not in errors}
                outcomes = dict(zip(waiting, sweep(waiting) if waiting else (), strict=True))
                for platform, outcome in outcomes.items():
                    if outcome.is_complete and not outcome.failures:
                        errors[waiting[platform].program.digest, stage] = outcome.error
                if failed := [platform for platform, outcome in outcomes.items() if outcome.failures]:
                    drafts = drafts | self._again(failed, [each for key in failed for each in outcomes[key].failures])
                    break
            else:
                return {
                    key: (draft, max(errors[draft.program.digest, stage] for stage in range(len(sweeps))))
                    for key, draft in drafts.items()
                }

    def _again(self, platforms: list[Platform], failures: list[int]) -> dict[Platform, Draft]:
        self._rounds += 1
        if self._rounds > MOST_ROUNDS:
            raise self._out_of_reach()
        self._searcher.learn(np.array(failures[:: len(failures) // _MOST_FED_BACK + 1]))
        return {platform: self.search(platform)[0] for platform in platforms}

    def _sample_sweeps(self) -> list[Sweep]:
        """For float32: half a million inputs, simulated. They show most faults in a second."""

        def samples(drafts: dict[Platform, Draft]) -> list[Outcome]:
            self._progress("trying samples", 0)
            ordinals, probes = self._samples
            outcomes = []
            for platform, draft in drafts.items():
                failed = ordinals[Builder(platform, self.problem.allowance, 0).failures(draft.program, probes)]
                outcomes.append(Outcome(0, failed.tolist()))
            return outcomes

        return [samples] * (self.problem.allowance.fmt == F32)

    def host_sweeps(self, is_complete: bool = True) -> list[Sweep]:
        """Unless `is_complete`, float32 is judged as in a proof, but only at the search's own probes."""
        exact, allowance = self.problem.exact, self.problem.allowance
        runs = all_runs(self.problem.span, allowance.fmt)

        def sweep(platform: Platform, draft: Draft) -> Outcome:
            self._progress(f"proving the {platform} code", 0)
            bounds = self._bounds(platform, draft)
            if allowance.fmt != F32:
                return judge_as_in_a_proof(exact, allowance, bounds, np.concatenate([np.arange(*run) for run in runs]))
            probed = judge_as_in_a_proof(exact, allowance, bounds, self._searcher.ordinals)
            if probed.failures or not is_complete:
                return probed
            host = HostSweep(exact, allowance, self._stretches, bounds, probed.error)
            return host.over(runs, lambda done: self._progress(f"proving the {platform} code", done))

        return [*self._sample_sweeps(), lambda drafts: [sweep(*each) for each in drafts.items()]]

    def _bounds(self, platform: Platform, draft: Draft) -> Bounds:
        if draft.program.digest not in self._known_bounds:
            program = draft.program
            if self._language:
                text = emitters.source(
                    self._language, "fitted", self.problem.allowance.fmt, [self.described(platform, draft)]
                )
                (program,) = emitters.read(text, self._language, [platform.hardware])
            self._known_bounds[draft.program.digest] = Bounds(program, platform.hardware)
        return self._known_bounds[draft.program.digest]

    def check_is_proven(self, source: str, variants: Sequence[FittedCode]) -> None:
        """That the whole file holds the very code that was proven a variant at a time."""
        assert self._language is not None
        found = emitters.read(source, self._language, [each.platform.hardware for each in variants])
        if found != [self._known_bounds[each.program.digest].code for each in variants]:
            raise UnsupportedError("the file does not hold the code that was proven. This is a fault in mathlib.")

    def device_sweeps(self, gpu: Gpu, runs_file: bool) -> list[Sweep]:
        """As on the host. If it `runs_file`, the text is also compiled and run."""
        problem, language = self.problem, self._language if runs_file else None
        device = DeviceSweep(problem.exact, problem.allowance, problem.span, gpu)

        def everyday(drafts: dict[Platform, Draft]) -> list[Outcome]:
            """Most failures lie here, and are better found before the text is compiled."""
            self._progress("proving near 1", 0)
            programs = [self._bounds(*each) for each in drafts.items()]
            return device.sweep(programs, [], lambda done: None, _EVERYDAY_RUNS)

        def everything(drafts: dict[Platform, Draft]) -> list[Outcome]:
            programs = [self._bounds(*each) for each in drafts.items()]
            variants = [self.described(platform, draft) for platform, draft in drafts.items()]
            self._progress("compiling", 0)
            runners = [
                run
                for each in variants
                if language and runs_on(each, gpu)
                for run in compiled(each, language, device.fmt, gpu)
            ]
            outcomes = device.sweep(programs, runners, lambda done: self._progress("proving", done))
            failing = [each for each in outcomes if each.failures]
            if failing and not any(each.failures for each in outcomes[: len(programs)]):
                x = values_at(np.array(failing[0].failures[0]), device.fmt)
                raise UnsupportedError(
                    f"the code is proven, but as {language} compiles it for this {gpu.name} it misses the bound at "
                    f"x = {decimal_and_hex(float(x))}. The compiler or the GPU does not do what is documented."
                )
            return [replace(each, is_complete=not failing) for each in outcomes[: len(programs)]]

        return [*self._sample_sweeps(), *[everyday] * (device.fmt == F32), everything]

    @cached_property
    def _samples(self) -> tuple[Array, Probes]:
        problem, ordinals = self.problem, scattered(self.problem.span, 1 << 14, 1 << 6)
        return ordinals, make_probes(problem.exact, problem.allowance, ordinals, (1 + self._searcher.share) / 2, ())

    @cached_property
    def _stretches(self) -> Stretches:
        self._progress("bounding the function", 0)
        stretches = Stretches(self.problem.exact, self.problem.allowance, all_runs(self.problem.span, F32))
        if stretches.sampled and self.problem.exact.formula:
            self.assumptions.append(
                f"the formula, which cancels too much to be bounded at {stretches.sampled:,} inputs, is smooth between "
                "the samples taken there (with a GPU, nothing is assumed)"
            )
        return stretches

    def described(self, platform: Platform, draft: Draft) -> FittedCode:
        formula, typed_cost = self.problem.exact.formula, None
        if formula and platform.backend:
            try:
                typed_cost = platform.costs.of(with_plain_calls(formula.root, platform.backend))
            except (MathlibError, TypeError, KeyError):  # such as a function of integers, which has no float32 overload
                typed_cost = None
        return FittedCode(platform, draft.program, draft.description, draft.cost, draft.uses_float64, typed_cost)

    def _out_of_reach(self) -> UsageError:
        """Looks for the nearest looser request that samples pass, to give as a hint."""
        problem, request, fmt = self.problem, self.problem.allowance.request, self.problem.allowance.fmt
        head = f"no code was found for {problem.exact.label} that is {bound_in_words(request, fmt)}."
        self._progress("looking for a bound that can be met", 0)
        deadline = time.thread_time() + self._time_limit / 2
        for looser in _looser(request, fmt):
            try:
                searcher = Searcher(problem.exact, Allowance(looser, fmt), problem.span, self._shape)
                if searcher.drafts(platform_of("portable"), deadline):
                    return UsageError(f"{head} The best found, on samples, is {looser}.")
            except UsageError:
                break
        return UsageError(f"{head} Nor was any for a looser bound. Give a narrower range, or an absolute tolerance.")


def _looser(request: Request, fmt: Format) -> Iterator[Request]:
    half_step = 2.0**-fmt.precision
    if request.max_ulp is not None:
        yield from (replace(request, max_ulp=each) for each in (0.51, 1, 4) if each > request.max_ulp)
    elif request.rtol is not None:
        yield from (replace(request, rtol=k * half_step) for k in (2, 8) if k * half_step > request.rtol)
    else:
        yield replace(request, rtol=2 * half_step)
    yield replace(
        request, max_ulp=None, rtol=max(request.rtol or 0, 2.0**-9, 2 * half_step), atol=max(request.atol or 0, 1e-6)
    )
