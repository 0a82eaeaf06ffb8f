"""What the library's variants need to have proven, and proving it.

| The program has | Its bound holds | What is judged | Needs |
| IEEE operations only | on every GPU | its results, which no option may change | any machine |
| instructions | wherever they are as documented | all that their documented errors allow | any machine |
| instructions | on sm_90, often more tightly | its results there, with flush-to-zero and without | an sm_90 GPU |
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mathlib.accuracy.candidates.kinds import CppCandidate
from mathlib.algorithms import Variant, variants
from mathlib.catalog import Signature
from mathlib.core.errors import UnsupportedError
from mathlib.core.floats import c_hex, from_ordinals, to_float64, values_at
from mathlib.core.formats import F32, Format
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.cpp import callers
from mathlib.dispatch import BACKENDS
from mathlib.dispatch.requests import store
from mathlib.dispatch.requests.implementations import documentation_digest, is_ieee_only, program_of
from mathlib.dispatch.requests.implication import rounded_up
from mathlib.dispatch.requests.store import Correction, Proof, Records
from mathlib.ir import Program
from mathlib.proof.device import nvidia_gpu
from mathlib.proof.exact import Listed
from mathlib.proof.hard_cases import MOST_CASES, hard_cases
from mathlib.proof.obligation import Built, Enclosed, Obligation, Verdict
from mathlib.proof.prover import Prover

MEASURED_ON = Target("cuda", "90")
"""The one architecture whose instructions are run, and not only trusted to their documentation."""


@dataclass(frozen=True)
class Task:
    """One record that the store should hold. It is plain data, so that another process can take it."""

    function: str
    format: Format
    position: int
    """Of the variant, among those of its function and format."""
    target: Target
    digest: str
    holds_on: str
    bound: Request
    instructions: str = ""
    finds_hard_cases: bool = False
    """It is the search for the inputs that the uncorrected program misrounds."""

    @property
    def variant(self) -> Variant:
        return variants()[self.function, self.format][self.position]

    @property
    def program(self) -> Program:
        program = program_of(self.variant, self.target, with_corrections=not self.finds_hard_cases)
        assert program is not None and program.digest == self.digest
        return program

    @property
    def label(self) -> str:
        return f"{self.format} {self.variant.name}"

    @property
    def key(self) -> object:
        """As `Records` files it."""
        if self.finds_hard_cases:
            return self.digest
        return self.digest, self.holds_on, store.scope_of(self.bound), self.instructions

    @property
    def proof(self) -> Proof | None:
        return store.records(self.function).proofs.get(self.key)  # type: ignore[call-overload]

    @property
    def is_done(self) -> bool:
        if self.proof is None:
            return self.key in store.records(self.function).corrections
        return not self.proof.fails or self.proof.bound.figure > self.bound.figure

    @property
    def needs_gpu(self) -> bool:
        return self.holds_on == str(MEASURED_ON)

    @property
    def can_run(self) -> bool:
        return not self.needs_gpu or getattr(nvidia_gpu(), "target", None) == MEASURED_ON

    def enclosed(self, tight: bool) -> Obligation:
        hardware = BACKENDS[self.target.backend].architecture(self.target.arch).hardware
        request = replace(self.bound, portable=self.holds_on == store.EVERY_GPU)
        return Obligation(Enclosed(self.program, hardware, tight), request)

    def obligations(self, tight: bool = False) -> list[Obligation]:
        """A bound of a few float32 steps always gets the tight enclosure."""
        steps = self.bound.max_ulp or (self.bound.rtol or 1) * 2**F32.precision
        enclosed = self.enclosed(tight or (self.format == F32 and steps <= 8))  # It refuses what could be fused.
        if not self.needs_gpu or (gpu := nvidia_gpu()) is None:
            return [enclosed]
        signature, source = Signature((self.format,), (self.format,)), callers.program_call(self.program, "cuda")
        builds = (CppCandidate(signature, source, ftz).on_device(gpu) for ftz in (False, True))
        return [Obligation(Built(run, gpu), enclosed.request) for run in builds]

    def __str__(self) -> str:
        return (
            f"{self.function} {self.label}, {'hard cases' if self.finds_hard_cases else self.bound}, on {self.holds_on}"
        )


def tasks(function: str) -> list[Task]:
    """All that the function's variants need. A corrected variant's proofs come only after its hard cases."""
    found: dict[object, Task] = {}
    for (name, _), listed in variants().items():
        for position, variant in enumerate(listed if name == function else ()):
            for task in _tasks(variant, position) if variant.basis is None else ():
                # Variants that come to one program share a proof, which must not stop short of either's bound.
                found[task.key] = max(found.get(task.key, task), task, key=lambda each: each.bound.figure)
    return list(found.values())


def _tasks(variant: Variant, position: int) -> Iterator[Task]:
    if variant.format.bits > 32 or len(variant.arg_types) > 1:
        raise UnsupportedError(f"no sweep can prove {variant.function} in {variant.format}. State the variant's basis.")
    rows = [(backend.name, row) for backend in BACKENDS.values() for row in backend.architectures]
    for target in (Target(backend, arch) for backend, row in rows for arch in row.names or (None,)):
        if (program := program_of(variant, target, with_corrections=False)) is None:
            continue
        task = partial(Task, variant.function, variant.format, position, target)
        holds_on = (
            store.EVERY_GPU if is_ieee_only(program) else str(target) if target == MEASURED_ON else target.backend
        )
        if variant.corrected and holds_on == target.backend:
            continue  # Where an instruction misrounds can be found only by running it.
        if variant.corrected:
            yield (search := task(program.digest, holds_on, variant.bounds[0], finds_hard_cases=True))
            if not search.is_done:
                continue
        program = program_of(variant, target) or program
        instructions = documentation_digest(program, target) if holds_on == target.backend else ""
        yield from (task(program.digest, holds_on, bound, instructions) for bound in variant.bounds)


def current_records(function: str) -> Records:
    """What is stored, less what no variant needs any more."""
    stored, keys = store.records(function), {task.key for task in tasks(function)}
    return Records(
        {key: proof for key, proof in stored.proofs.items() if key in keys},
        {key: correction for key, correction in stored.corrections.items() if key in keys},
    )


def group_of(task: Task) -> object:
    """Tasks of one group can be performed together, and then share the function's exact values."""
    return task.function, task.format, task.bound.range_of(0), task.finds_hard_cases


def prover_for(task: Task, on_gpu: bool) -> Prover:
    return Prover(Listed(task.function, task.format), task.bound.range_of(0), nvidia_gpu() if on_gpu else None)


def perform(group: Sequence[Task], preview: bool = False) -> list[Proof | Correction]:
    """A `preview` takes only samples of float32, and must not be stored."""
    prover = prover_for(group[0], on_gpu=not preview)

    def judged(chosen: Sequence[Task], tight: bool) -> dict[Task, list[tuple[Obligation, Verdict]]]:
        owned = [(task, each) for task in chosen for each in task.obligations(tight)]
        obligations = [each for _, each in owned]
        if preview and prover.fmt == F32:
            verdicts = [prover.at(each, prover.samples) for each in obligations]
        else:
            verdicts = prover.verdicts(obligations, tolerated=2 * MOST_CASES * group[0].finds_hard_cases)
        return {task: [(o, v) for (t, o), v in zip(owned, verdicts, strict=True) if t == task] for task in chosen}

    found = judged(group, tight=False)
    found |= judged([task for task in group if task.instructions and found[task][0][1].failures], tight=True)
    return [_record(task, *max(found[task], key=lambda pair: pair[1].figure)) for task in group]


def _record(task: Task, obligation: Obligation, verdict: Verdict) -> Proof | Correction:
    if task.finds_hard_cases:
        inputs = from_ordinals(np.array(verdict.failures, np.int64), task.format)
        got = obligation.code.results(inputs)[0] if verdict.failures else inputs
        return Correction(task.label, task.digest, hard_cases(task.function, inputs, got, verdict.is_complete))
    worst = np.array([verdict.worst])
    x, results = c_hex(values_at(worst, task.format)[0]), obligation.code.results(from_ordinals(worst, task.format))
    if obligation.request.portable and results[0].tobytes() != results[-1].tobytes():
        raise UnsupportedError(f"flush-to-zero changes its result at {x}, so it would differ between GPUs.")
    figure = _rounded_up(verdict.figure, task.bound)
    return Proof(
        task.label,
        task.digest,
        task.holds_on,
        task.bound.with_figure(min(figure, task.bound.figure) if verdict.holds else verdict.figure),
        worst_input=x,
        worst_result=c_hex(to_float64(results[0])[0]) if task.needs_gpu else "",
        ran_on=gpu.name if (gpu := nvidia_gpu()) and (task.needs_gpu or task.format == F32) else "CPU",
        instructions=task.instructions,
        fails=not verdict.holds,
    )


def _rounded_up(figure: float, bound: Request) -> float:
    """Only correct rounding gives 0.5 ULP, and nothing gives less."""
    if bound.max_ulp is None or figure == math.inf:
        return rounded_up(figure, 4)
    thousandths = math.floor(max(figure, 0.5) * 1000)
    return next(each / 1000 for each in (thousandths, thousandths + 1) if each / 1000 >= figure)
