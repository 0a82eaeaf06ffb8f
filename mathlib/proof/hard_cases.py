"""Finds the few inputs that a nearly correctly rounded recipe gets wrong. A proof then checks the corrected recipe."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np

from mathlib import reference
from mathlib.accuracy.running.shards import run_shard
from mathlib.accuracy.running.workers import Workers
from mathlib.algorithms.primitives.corrections import HardCases
from mathlib.algorithms.variant import CORRECTLY_ROUNDED
from mathlib.core.errors import UnsupportedError
from mathlib.core.floats import Array, same_bits, steps_between, to_float64
from mathlib.core.formats import Format
from mathlib.ir import Program
from mathlib.proof.sweeps import Sweep, misrounded_on_host, nvidia_gpu, on_arrays

MOST_CASES = 48
"""A recipe that needs more comparisons than this needs a longer polynomial."""


def find_hard_cases(function: str, fmt: Format, program: Callable[[HardCases], Program], workers: Workers) -> HardCases:
    """`program` gives the recipe with some cases corrected."""
    uncorrected = on_arrays(program(HardCases()))

    def among(inputs: Array) -> HardCases:
        return _classified(inputs, uncorrected(inputs), getattr(reference, function)(inputs), fmt)

    if fmt.bits == 16 or nvidia_gpu() is None:
        return among(misrounded_on_host(program(HardCases()), function, workers.count, 2 * MOST_CASES))
    # A measurement names only its worst few inputs, so a shard that has more is swept again with those corrected.
    found: set[float] = set()
    cases, job = HardCases(), Sweep(program(HardCases()), function, CORRECTLY_ROUNDED[0]).job()
    pending = list(itertools.takewhile(job.shard_size, itertools.count()))
    while pending:
        shards, pending = {number: workers.submit(run_shard, job, number) for number in pending}, []
        for number, future in shards.items():
            tally = future.result().tally
            named = {case.args[0] for case in (*tally.worst_cases, tally.worst_steps) if case and case.steps}
            if tally.special_mismatches or tally.misrounded > 2 * MOST_CASES or named & found:
                raise _too_wrong(
                    tally.misrounded + tally.special_mismatches, tally.special_example or tally.worst_steps
                )
            found |= named
            pending += [number] * (0 < len(named) < tally.misrounded)
        cases = among(np.array(sorted(found), fmt.numpy)) if found else cases
        if pending:
            job = Sweep(program(cases), function, CORRECTLY_ROUNDED[0]).job()
    return cases


def _classified(inputs: Array, got: Array, expected: Array, fmt: Format) -> HardCases:
    wrong = ~same_bits(got, expected)
    inputs, got, expected = inputs[wrong], got[wrong], expected[wrong]
    is_small = np.abs(to_float64(got)) < np.abs(to_float64(expected))
    is_large = np.abs(to_float64(got)) > np.abs(to_float64(expected))
    groups = [set(inputs[side].view(fmt.storage.numpy).tolist()) for side in (is_small, is_large)]
    both_signs = any(groups) and all(group == {bits ^ fmt.sign_mask for bits in group} for group in groups)
    too_small, too_large = (tuple(sorted(b for b in g if not (both_signs and b & fmt.sign_mask))) for g in groups)
    is_one_step = (steps_between(got, expected, fmt) == 1) & (is_small | is_large)
    if len(too_small) + len(too_large) > MOST_CASES or not is_one_step.all():
        raise _too_wrong(len(inputs), float(inputs[is_one_step.argmin()]))
    return HardCases(too_small, too_large, both_signs)


def _too_wrong(count: int, example: object) -> UnsupportedError:
    return UnsupportedError(
        f"{count} inputs are wrong, such as {example}. At most {MOST_CASES} can be corrected, each by one step: "
        "make the recipe more accurate."
    )
