"""Checks a stored proof without doing it again, by judging its worst input afresh."""

from __future__ import annotations

import numpy as np

from mathlib.core.floats import c_hex, to_float64, to_ordinals
from mathlib.proof.obligation import Verdict
from mathlib.proof.tasks import Task, prover_for


def contradiction(task: Task, on_gpu: bool = False) -> str | None:
    """What shows that the task's stored proof is wrong, if anything does.

    A proof that was measured is replayed from the result that it stores, or `on_gpu` by running the code again.
    """
    proof, fmt = task.proof, task.format
    if proof is None or proof.fails:
        return None
    if not proof.worst_input or (task.needs_gpu and not proof.worst_result):
        return "it does not name its worst case"
    prover, x = prover_for(task, on_gpu=False), np.array([float.fromhex(proof.worst_input)]).astype(fmt.numpy)
    worst = to_ordinals(x, fmt)
    if not any(first <= worst[0] < end for first, end in prover.runs):
        return f"its worst input, {proof.worst_input}, is outside its range"

    def judged(tight: bool) -> Verdict:
        """The samples expose a record whose worst input is wrong too. Alone, an input gets mpmath's exact figure."""
        total = Verdict()
        for each in task.obligations(tight) if on_gpu or not task.needs_gpu else ():
            for ordinal in (worst[0], prover.at(each, prover.samples[::64]).worst):
                total.add(prover.at(each, np.array([ordinal])))
        return total

    found = judged(tight=False)
    if task.instructions and found.figure > proof.bound.figure:
        found = judged(tight=True)
    if task.needs_gpu:
        result = np.array([float.fromhex(proof.worst_result)]).astype(fmt.numpy)
        found.add(prover.of_results(task.bound, worst, [result]))
        if on_gpu:
            given = {c_hex(to_float64(each.code.results(x)[0])[0]) for each in task.obligations()}
            if proof.worst_result not in given:
                return f"the result at {proof.worst_input} is {' or '.join(given)}, not {proof.worst_result}"
    if found.figure > proof.bound.figure:
        return f"its bound is {proof.bound}, but an error of {found.figure:.6g} was found"
    return None
