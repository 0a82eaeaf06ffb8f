"""Derive and prove whatever has changed in mathlib/algorithms/, then regenerate the header.

    python -m tools.prove [FUNCTION...]

It needs no GPU, except for the tighter bounds of sm_90, which wait until it runs on one. Each result is saved as it
comes, so it can be stopped and run again. A float32 proof takes about a second on a GPU, and up to minutes on a CPU.
`--check` proves nothing: it lists what is missing, and replays the worst input of every stored proof.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from mathlib.algorithms import variants
from mathlib.algorithms.primitives.polynomial import DERIVED, derived
from mathlib.catalog import lookup
from mathlib.core.errors import MathlibError
from mathlib.core.files import write_atomically
from mathlib.cpp import freshness
from mathlib.dispatch.requests import store
from mathlib.dispatch.requests.store import Correction, Proof
from mathlib.fitting import polynomials
from mathlib.proof.device import nvidia_gpu
from mathlib.proof.replay import contradiction
from mathlib.proof.tasks import Task, current_records, group_of, perform, tasks
from tools.generated import ROOT, argument_parser, write_or_check

_COMMAND = "python -m tools.prove"

Outcome = Proof | Correction | MathlibError
Work = TypeVar("Work")
Result = TypeVar("Result")


def _each(do: Callable[[Work], Result], work: Sequence[Work], processes: int) -> Iterator[tuple[Work, Result]]:
    if processes == 1 or len(work) < 2:
        yield from ((each, do(each)) for each in work)
        return
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        running = {pool.submit(do, each): each for each in work}
        yield from ((running[future], future.result()) for future in as_completed(running))


def _attempt(group: Sequence[Task], preview: bool) -> Sequence[Outcome]:
    """One task's error does not cost the others their proofs."""
    try:
        return perform(group, preview)
    except MathlibError as error:
        return [error] if len(group) == 1 else [_attempt([task], preview)[0] for task in group]


def _described(outcome: Outcome) -> str:
    if isinstance(outcome, Proof):
        beyond = ", which is beyond the bound, so it is not offered there"
        return f"{outcome.bound.figure:g} at {outcome.worst_input}" + beyond * outcome.fails
    if isinstance(outcome, Correction):
        return str(len(outcome.cases.too_small + outcome.cases.too_large))
    return f"FAILED: {outcome}"


def _prove(functions: Sequence[str], options: argparse.Namespace) -> bool:
    """Hard cases come first, since the programs to prove depend on them. True if every task could be carried out."""
    succeeded = True
    for finds_hard_cases in (False,) if options.preview else (True, False):
        groups: dict[object, list[Task]] = {}
        for task in (task for name in functions for task in tasks(name) if task.can_run and options.only in str(task)):
            is_due = task.finds_hard_cases == finds_hard_cases and (options.again or not task.is_done)
            if is_due or (options.preview and not task.is_done):  # with no corrections yet, if it needs them
                task = replace(task, finds_hard_cases=finds_hard_cases)
                groups.setdefault(group_of(task), []).append(task)
        # Without a GPU, a proof of float32 takes every core by itself.
        is_threaded = nvidia_gpu() is None and not options.preview
        work = sorted(groups.values(), key=lambda group: -len(group) * group[0].format.bits ** 2)
        processes = 1 if is_threaded and any(group[0].format.bits == 32 for group in work) else options.jobs
        for group, outcomes in _each(partial(_attempt, preview=options.preview), work, processes):
            for task, outcome in zip(group, outcomes, strict=True):
                print(f"{task}: {_described(outcome)}", flush=True)
                if isinstance(outcome, MathlibError):
                    succeeded = False
                elif not options.preview:
                    store.records(task.function).add(outcome)
                    write_atomically(store.path_of(task.function), store.records(task.function).text())
    return succeeded


def _contradictions(function: str) -> list[str]:
    return [f"{task}: {cause}" for task in tasks(function) if (cause := contradiction(task))]


def _tidy_files(functions: Sequence[str]) -> Iterator[tuple[Path, str]]:
    yield DERIVED, polynomials.text()
    for name in functions:
        if (text := current_records(name).text()) or store.path_of(name).exists():
            yield store.path_of(name), text


def main(argv: Sequence[str] | None = None) -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help="default: all")
    parser.add_argument("--preview", action="store_true", help="only sample the bounds, and store no proof")
    parser.add_argument("--again", action="store_true", help="also redo what is proven")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the tasks whose description has this text")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes (default: one for each core)")
    options = parser.parse_args(argv)
    try:
        functions = [lookup(name).name for name in options.functions] or list(dict.fromkeys(n for n, _ in variants()))
        missing = [f"polynomial {name}" for name in polynomials.stale()]
        if not options.check:
            for name in polynomials.stale():
                derived()[name] = polynomials.derive(name)
                write_atomically(DERIVED, polynomials.text())
            with freshness.pinned() if nvidia_gpu() else nullcontext():
                succeeded, missing = _prove(functions, options), []
        undone = [task for name in functions for task in tasks(name) if not task.is_done] if not missing else []
    except MathlibError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    if options.preview:
        return int(not succeeded)
    missing += [str(task) for task in undone if not task.needs_gpu]
    print("".join(f"not proven: {each}\n" for each in missing), end="")
    if waiting := sum(task.needs_gpu for task in undone):
        print(f"{waiting} optional proof(s) wait for an sm_90 GPU.")
    wrong = [line for _, lines in _each(_contradictions, functions * options.check, options.jobs) for line in lines]
    print("".join(f"wrong: {each}. Run {_COMMAND} --again.\n" for each in wrong), end="")
    status = write_or_check(_tidy_files(functions), options.check, _COMMAND)
    if not options.check:  # in a new process, which has not yet worked out what requests select
        status |= subprocess.call([sys.executable, ROOT / "tools" / "gen_bindings.py"])
    return status or int(bool(missing or wrong))


if __name__ == "__main__":
    sys.exit(main())
