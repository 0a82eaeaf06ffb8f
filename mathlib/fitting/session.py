"""Search and proof in turn: the inputs at which a draft fails go back to the search, until none does."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from mathlib.accuracy.gpu import Gpu
from mathlib.core.errors import MathlibError, UnsupportedError, UsageError
from mathlib.core.floats import Array, decimal_and_hex, values_at
from mathlib.core.formats import F32, Format
from mathlib.core.request import Request
from mathlib.fitting import emitters
from mathlib.fitting.analysis.allowance import Allowance
from mathlib.fitting.analysis.probes import Probes, make_probes, scattered
from mathlib.fitting.analysis.shape import analyse
from mathlib.fitting.compiled import compiled, runs_on
from mathlib.fitting.forms.typed import with_plain_calls
from mathlib.fitting.platform import Platform, platform_of
from mathlib.fitting.problem import Problem
from mathlib.fitting.result import FittedCode, bound_in_words
from mathlib.fitting.search.builder import Draft, ProgramBuilder
from mathlib.fitting.search.searcher import Searcher
from mathlib.fitting.timing import seconds_each
from mathlib.proof.obligation import Built, Enclosed, Obligation, Verdict
from mathlib.proof.prover import Prover

Progress = Callable[[str, float], None]
"""Takes what is being done, and which fraction of that is finished."""
Trial = Callable[[dict[Platform, Draft]], list[Verdict]]

MOST_ROUNDS = 12
"""How often a failed proof may send the search back to work."""

_MOST_FED_BACK = 200
_EVERYDAY_RUNS = 8
_OTHER_CYCLES = ({"special": 4, "integer": 1}, {"special": 14})
_CLOSE, _CLEARLY_FASTER = 1.3, 0.97


class Session:
    def __init__(
        self,
        problem: Problem,
        time_limit: float,
        progress: Progress,
        language: str | None = None,
        gpu: Gpu | None = None,
    ) -> None:
        """With a `language`, what is proven is each draft's text in that language."""
        self._language, self._gpu = language, gpu
        self.problem, self._progress, self._time_limit = problem, progress, time_limit
        self._searching = 0.0
        progress("finding what the function does", 0)
        self._shape = analyse(problem.exact, problem.allowance, problem.span)
        self._searcher = Searcher(problem.exact, problem.allowance, problem.span, self._shape)
        self._prover = Prover(problem.exact, problem.span, gpu)
        self._rounds = 0
        self._enclosed: dict[str, Enclosed] = {}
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

    def best(self, platform: Platform) -> Draft:
        """The cheapest draft. If its GPU is here, it is timed against those that other cost estimates would choose."""
        best, gpu = self.search(platform)[0], self._gpu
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

    def prove(
        self, drafts: dict[Platform, Draft], runs_file: bool = False, is_complete: bool = True
    ) -> dict[Platform, tuple[Draft, float]]:
        """Puts the drafts through each trial, replacing those that fail. Gives the last ones, with their errors.

        If it `runs_file`, the text is also compiled and run. Unless `is_complete`, float32 is only sampled.
        """
        trials: list[Trial] = []
        if self._prover.fmt == F32:  # Most faults show in a second here, before anything slow is compiled.
            trials = [self._simulated, self._near_one if self._gpu else self._at_probes]
        if is_complete or not trials:
            trials.append(partial(self._everywhere, self._gpu if runs_file else None))
        errors: dict[tuple[str, int], float] = {}
        while True:
            for stage, trial in enumerate(trials):
                waiting = {key: draft for key, draft in drafts.items() if (draft.program.digest, stage) not in errors}
                verdicts = dict(zip(waiting, trial(waiting) if waiting else (), strict=True))
                errors |= {(waiting[key].program.digest, stage): v.figure for key, v in verdicts.items() if v.holds}
                if failed := [platform for platform, verdict in verdicts.items() if verdict.failures]:
                    drafts = drafts | self._again(failed, [each for key in failed for each in verdicts[key].failures])
                    break
            else:
                return {key: (draft, errors[draft.program.digest, len(trials) - 1]) for key, draft in drafts.items()}

    def _again(self, platforms: list[Platform], failures: list[int]) -> dict[Platform, Draft]:
        self._rounds += 1
        if self._rounds > MOST_ROUNDS:
            raise self._out_of_reach()
        self._searcher.learn(np.array(failures[:: len(failures) // _MOST_FED_BACK + 1]))
        return {platform: self.search(platform)[0] for platform in platforms}

    def _simulated(self, drafts: dict[Platform, Draft]) -> list[Verdict]:
        """At half a million inputs, with no compiler to wait for."""
        self._progress("trying samples", 0)
        ordinals, probes = self._samples
        builders = {platform: ProgramBuilder(platform, self.problem.allowance, 0) for platform in drafts}
        return [
            Verdict(failures=ordinals[builders[key].failures(each.program, probes)].tolist())
            for key, each in drafts.items()
        ]

    def _at_probes(self, drafts: dict[Platform, Draft]) -> list[Verdict]:
        return [self._prover.at(self._obligation(*each), self._searcher.ordinals) for each in drafts.items()]

    def _near_one(self, drafts: dict[Platform, Draft]) -> list[Verdict]:
        self._progress("proving near 1", 0)
        return self._prover.verdicts(
            [self._obligation(*each) for each in drafts.items()], runs=self._prover.runs[:_EVERYDAY_RUNS]
        )

    def _everywhere(self, gpu: Gpu | None, drafts: dict[Platform, Draft]) -> list[Verdict]:
        """On a `gpu`, the text is also judged as its own compiler builds it."""
        self._progress("proving", 0)
        obligations = [self._obligation(*each) for each in drafts.items()]
        for variant in (self.described(*each) for each in drafts.items()):
            if gpu and self._language and runs_on(variant, gpu):
                builds = compiled(variant, self._language, self._prover.fmt, gpu)
                obligations += [Obligation(Built(run, gpu), self.problem.allowance.request) for run in builds]
        verdicts = self._prover.verdicts(obligations, lambda done: self._progress("proving", done))
        proofs, failures = verdicts[: len(drafts)], [x for each in verdicts[len(drafts) :] for x in each.failures]
        if gpu and failures:
            if all(each.holds for each in proofs):
                x = decimal_and_hex(float(values_at(np.array(failures[0]), self._prover.fmt)))
                raise UnsupportedError(
                    f"the code is proven, but as its compiler builds it for this {gpu.name} it misses the bound at "
                    f"x = {x}. The compiler or the GPU does not do what is documented."
                )
            return [replace(each, is_complete=False) for each in proofs]  # It is not known whose text failed.
        return proofs

    def _obligation(self, platform: Platform, draft: Draft) -> Obligation:
        if draft.program.digest not in self._enclosed:
            program = draft.program
            if self._language:
                text = emitters.source(
                    self._language, "fitted", self.problem.allowance.fmt, [self.described(platform, draft)]
                )
                (program,) = emitters.read(text, self._language, [platform.hardware])
            self._enclosed[draft.program.digest] = Enclosed(program, platform.hardware)
        return Obligation(self._enclosed[draft.program.digest], self.problem.allowance.request)

    def check_is_proven(self, source: str, variants: Sequence[FittedCode]) -> None:
        """Raises unless the whole file holds the very code that was proven a variant at a time."""
        assert self._language is not None
        found = emitters.read(source, self._language, [each.platform.hardware for each in variants])
        proven = [self._enclosed[each.program.digest].program for each in variants]
        if [each.digest for each in found] != [each.digest for each in proven]:  # Layout varies with the name's length.
            raise UnsupportedError("the file does not hold the code that was proven. This is a fault in mathlib.")

    @cached_property
    def _samples(self) -> tuple[Array, Probes]:
        problem, ordinals = self.problem, scattered(self.problem.span, 1 << 14, 1 << 6)
        return ordinals, make_probes(problem.exact, problem.allowance, ordinals, (1 + self._searcher.share) / 2, ())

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
