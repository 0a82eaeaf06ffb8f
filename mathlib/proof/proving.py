"""What each variant still has to have shown, and showing it.

| The program has | Its bound holds | Shown by | Needs |
| IEEE operations only | on every GPU | a sweep, and a check that flushing changes no result | any machine |
| instructions | wherever they are as documented | sweeps of both ends of its enclosure | any machine |
| instructions | on sm_90, often more tightly | sweeps with and without flush-to-zero | an sm_90 GPU |
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from mathlib.accuracy.running.workers import Workers
from mathlib.algorithms import Variant, variants
from mathlib.algorithms.primitives.corrections import HardCases, corrected
from mathlib.algorithms.variant import CORRECTLY_ROUNDED
from mathlib.core.errors import UnsupportedError
from mathlib.core.floats import c_hex
from mathlib.core.formats import F32, Format
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import BACKENDS, lower
from mathlib.dispatch.requests import store
from mathlib.dispatch.requests.implementations import documentation_digest, is_ieee_only, program_of
from mathlib.dispatch.requests.store import Correction, Proof, Records
from mathlib.ir import Program
from mathlib.proof.enclosure import enclosure, flushing_matters
from mathlib.proof.fusible import fusible_sums
from mathlib.proof.hard_cases import find_hard_cases
from mathlib.proof.sweeps import Sweep, figure, first_flagged, misrounded_on_host, nvidia_gpu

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
    bound: Request | None
    """None for the search for hard cases."""
    instructions: str = ""

    @property
    def variant(self) -> Variant:
        return variants()[self.function, self.format][self.position]

    @property
    def label(self) -> str:
        return f"{self.format} {self.variant.name}"

    @property
    def key(self) -> object:
        """As `Records` files it."""
        return (
            (self.digest, self.holds_on, store.scope_of(self.bound), self.instructions) if self.bound else self.digest
        )

    @property
    def is_done(self) -> bool:
        stored = store.records(self.function)
        return self.key in stored.proofs or self.key in stored.corrections

    @property
    def needs_gpu(self) -> bool:
        return self.holds_on == str(MEASURED_ON)

    @property
    def can_run(self) -> bool:
        return not self.needs_gpu or getattr(nvidia_gpu(), "target", None) == MEASURED_ON

    def __str__(self) -> str:
        return f"{self.function} {self.label}, {self.bound or 'hard cases'}, on {self.holds_on}"


def tasks(function: str) -> list[Task]:
    """All that the function's variants need. A corrected variant's proofs come only after its hard cases."""
    found: dict[object, Task] = {}
    for (name, _), listed in variants().items():
        for position, variant in enumerate(listed if name == function else ()):
            for task in _tasks(variant, position) if variant.basis is None else ():
                found.setdefault(task.key, task)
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
            yield (search := task(program.digest, holds_on, None))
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


def perform(task: Task, workers: Workers, samples: int | None = None) -> Proof | Correction:
    """With `samples`, the figure is only a preview, which must not be stored."""
    variant, target = task.variant, task.target
    program = program_of(variant, target, with_corrections=task.bound is not None)
    assert program is not None and program.digest == task.digest
    if sums := fusible_sums(program):
        raise UnsupportedError(f"a compiler may fuse a product into {len(sums)} of its sums. Write them with ops.fma.")
    if task.bound is None:

        def with_cases(cases: HardCases) -> Program:
            return lower(corrected(variant.recipe, cases), (task.format,), target.backend, arch=target.arch)

        return Correction(task.label, task.digest, find_hard_cases(task.function, task.format, with_cases, workers))

    worst, worst_input = _worst(task, program, workers, samples, tight=_needs_tight_enclosure(task))
    if task.instructions and worst > store.figure_of(task.bound) and not _needs_tight_enclosure(task):
        worst, worst_input = _worst(task, program, workers, samples, tight=True)
    ran_on = gpu.name if (gpu := nvidia_gpu()) else "CPU"
    bound = store.with_figure(task.bound, worst)
    return Proof(task.label, task.digest, task.holds_on, bound, worst_input, ran_on, task.instructions)


def _worst(task: Task, program: Program, workers: Workers, samples: int | None, tight: bool) -> tuple[float, str]:
    """The largest figure of any sweep, and its input."""
    assert task.bound is not None
    if task.holds_on == store.EVERY_GPU and not samples:
        if (x := first_flagged(flushing_matters(program, task.bound.range_of(0)))) is not None:
            raise UnsupportedError(f"flush-to-zero changes its result at {c_hex(x)}, so it would differ between GPUs.")
        is_long = task.format == F32 and nvidia_gpu() is None and task.bound in CORRECTLY_ROUNDED
        if is_long and not misrounded_on_host(program, task.function, workers.count, most=0).size:
            return 0.5, ""
    worst, worst_input = 0.0, ""
    for sweep in _sweeps(task, program, task.bound, samples, tight):
        measurement = sweep.run(workers)
        case = measurement.tally.special_example or measurement.gate_case
        if (found := figure(measurement, task.bound)) > worst:
            worst, worst_input = found, c_hex(case.args[0]) if case else ""
        if worst == math.inf:
            break
    return worst, worst_input


def _sweeps(task: Task, program: Program, bound: Request, samples: int | None, tight: bool) -> list[Sweep]:
    sweep = partial(Sweep, function=task.function, bound=bound, samples=samples)
    if task.needs_gpu:
        return [sweep(program, ftz=ftz) for ftz in (False, True)]
    if task.holds_on != store.EVERY_GPU:
        hardware = BACKENDS[task.target.backend].architecture(task.target.arch).hardware
        return [sweep(end, through_header=False) for end in enclosure(program, hardware, tight)]
    return [sweep(program)]


def _needs_tight_enclosure(task: Task) -> bool:
    """Whether a few float32 steps of slack in the enclosure would matter."""
    assert task.bound is not None
    return task.format == F32 and (task.bound.max_ulp or (task.bound.rtol or 1) * 2**F32.precision) <= 8
