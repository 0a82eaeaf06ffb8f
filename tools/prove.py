"""Derive and prove whatever has changed in mathlib/algorithms/, then regenerate the header.

    python -m tools.prove [FUNCTION...]

It needs no GPU, except for the tighter bounds of sm_90, which wait until it runs on one. Each result is saved as it
comes, so it can be stopped and run again. A float32 sweep takes a fraction of a second on a GPU and minutes on a CPU.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from mathlib.accuracy.running.workers import Workers, open_workers
from mathlib.algorithms import variants
from mathlib.algorithms.primitives.polynomial import DERIVED, derived
from mathlib.catalog import lookup
from mathlib.core.errors import MathlibError
from mathlib.core.files import write_atomically
from mathlib.cpp import freshness
from mathlib.dispatch.requests import store
from mathlib.dispatch.requests.store import Correction, Proof
from mathlib.fitting import polynomials
from mathlib.proof import proving
from mathlib.proof.proving import Task
from mathlib.proof.sweeps import nvidia_gpu
from tools.generated import ROOT, argument_parser, write_or_check

_COMMAND = "python -m tools.prove"
_PREVIEW_SAMPLES = 1 << 17

Outcome = Proof | Correction | MathlibError


def _attempt(task: Task, samples: int | None, workers: Workers | None = None) -> Outcome:
    try:
        return proving.perform(task, workers or Workers(), samples)
    except MathlibError as error:
        return error


def _outcomes(tasks: Sequence[Task], processes: int, samples: int | None) -> Iterator[tuple[Task, Outcome]]:
    """Processes take whole tasks where those are quick, and otherwise share the shards of each."""
    is_slow = nvidia_gpu() is None and samples is None and any(task.format.bits == 32 for task in tasks)
    if is_slow or processes == 1:
        with open_workers(processes) as workers:
            yield from ((task, _attempt(task, samples, workers)) for task in tasks)
        return
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        running = {pool.submit(_attempt, task, samples): task for task in tasks}
        yield from ((running[future], future.result()) for future in as_completed(running))


def _described(task: Task, outcome: Outcome) -> str:
    if isinstance(outcome, Proof) and task.bound:
        found = store.figure_of(outcome.bound)
        return (
            f"{found:g}"
            + f" at {outcome.worst_input}" * bool(outcome.worst_input)
            + ", which is beyond the bound, so it is not offered there" * (found > store.figure_of(task.bound))
        )
    if isinstance(outcome, Correction):
        return str(len(outcome.cases.too_small + outcome.cases.too_large))
    return f"FAILED: {outcome}"


def _prove(functions: Sequence[str], options: argparse.Namespace) -> bool:
    """Hard cases come first, since the programs to prove depend on them. True if every task could be carried out."""
    succeeded, samples = True, _PREVIEW_SAMPLES if options.preview else None
    for proofs in (True,) if options.preview else (False, True):
        tasks = [task for name in functions for task in proving.tasks(name) if task.can_run]
        if options.preview:  # A recipe whose hard cases are not yet known is previewed without them.
            tasks = [
                task if task.bound or task.is_done else replace(task, bound=task.variant.bounds[0]) for task in tasks
            ]
        tasks = [task for task in tasks if bool(task.bound) == proofs and (options.again or not task.is_done)]
        tasks = [task for task in tasks if options.only in str(task)]
        for task, outcome in _outcomes(tasks, options.jobs, samples) if tasks else ():
            print(f"{task}: {_described(task, outcome)}", flush=True)
            if isinstance(outcome, MathlibError):
                succeeded = False
            elif not options.preview:
                store.records(task.function).add(outcome)
                write_atomically(store.path_of(task.function), store.records(task.function).text())
    return succeeded


def _tidy_files(functions: Sequence[str]) -> Iterator[tuple[Path, str]]:
    yield DERIVED, polynomials.text()
    for name in functions:
        if (text := proving.current_records(name).text()) or store.path_of(name).exists():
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
        undone = [task for name in functions for task in proving.tasks(name) if not task.is_done] if not missing else []
    except MathlibError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    if options.preview:
        return int(not succeeded)
    missing += [str(task) for task in undone if not task.needs_gpu]
    print("".join(f"not proven: {each}\n" for each in missing), end="")
    if waiting := sum(task.needs_gpu for task in undone):
        print(f"{waiting} optional proof(s) wait for an sm_90 GPU.")
    status = write_or_check(_tidy_files(functions), options.check, _COMMAND)
    if not options.check:  # in a new process, which has not yet worked out what requests select
        status |= subprocess.call([sys.executable, ROOT / "tools" / "gen_bindings.py"])
    return status or int(bool(missing))


if __name__ == "__main__":
    sys.exit(main())
