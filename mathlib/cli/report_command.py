"""Measure the error of library functions, or of your own."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mathlib.cli.options import add_target_options, constants, count, format_name, number, target_fields
from mathlib.cli.output import Output, prints_to_stderr
from mathlib.core.errors import UsageError
from mathlib.core.files import check_not_input, user_path
from mathlib.core.numbers import parse_ranges
from mathlib.core.request import Request

if TYPE_CHECKING:
    from mathlib.accuracy.planning.query import Query
    from mathlib.cli.checkpoint import Checkpoint
    from mathlib.report import Report

_FORMATS = ("table", "json", "csv", "markdown", "html")
_NOT_IN_THE_RESULT = ("--jobs", "--cluster", "--resume", "--format", "-o", "--output")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "functions",
        metavar="FUNCTION",
        nargs="*",
        help="a name, a family, standard (the 41 functions; default), others, all, or FILE.py:NAME",
    )
    own = parser.add_argument_group("your own function")
    own.add_argument(
        "--expr", metavar="C++", action="append", default=[], help="an expression in x, such as '__expf(x)'"
    )
    own.add_argument(
        "--against",
        metavar="NAME",
        help="a catalog name, a formula such as x/(1+exp(-x)), or FILE.py:NAME for a function of mpmath numbers, "
        "an array_reference or another kernel",
    )
    own.add_argument("--result-dtype", metavar="D", help="what it returns, if not --dtype; ULPs are this type's")
    own.add_argument(
        "--set", metavar="NAME=VALUE", action="append", default=[], help="a value for another parameter, as in beta=1"
    )
    add_target_options(parser)

    inputs = parser.add_argument_group("inputs")
    inputs.add_argument(
        "--range", metavar="LO:HI", action="append", help="a closed interval; once, or once an argument"
    )
    coverage = inputs.add_mutually_exclusive_group()
    coverage.add_argument("--samples", metavar="N", type=count, help="edge cases, then seeded random inputs")
    coverage.add_argument("--exhaustive", action="store_true", help="every input (the default where that is quick)")
    coverage.add_argument("--search", metavar="SECONDS", type=number, help="hunt for each function's worst case")
    coverage.add_argument("--budget", metavar="N", type=count, help="search with N inputs, which is reproducible")
    inputs.add_argument("--seed", metavar="N", type=count, default=0)

    gates = parser.add_argument_group("gates, which exit 1")
    gate = gates.add_mutually_exclusive_group()
    gate.add_argument("--check", action="store_true", help="fail if a documented bound or a special value is wrong")
    gate.add_argument("--max-ulp", metavar="U", type=number, help="fail above U ULP, or if a special value is wrong")
    gate.add_argument("--rtol", metavar="R", type=number, help="fail above this relative error, such as 2**-9")
    gate.add_argument("--stored-as", metavar="D", help="fail unless, rounded to D, results neighbour the exact ones")
    gates.add_argument("--atol", metavar="A", type=number, help="an absolute error of at most A always passes")

    long_runs = parser.add_argument_group("long runs")
    workers = long_runs.add_mutually_exclusive_group()
    workers.add_argument("--jobs", metavar="N", type=count, default=1, help="local processes, shared among the GPUs")
    workers.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler")
    long_runs.add_argument(
        "--resume", metavar="FILE", nargs="?", const="", help="continue this command's partial report"
    )

    output = parser.add_argument_group("output")
    output.add_argument(
        "--format", type=format_name, choices=_FORMATS, help="default: by the suffix of FILE, else table"
    )
    output.add_argument("-o", "--output", metavar="FILE", help="write here instead of to stdout")


def run(args: argparse.Namespace) -> int:
    if args.max_ulp is not None and not args.max_ulp >= 0:
        raise UsageError(f"--max-ulp must be a number of at least 0, not {args.max_ulp}. Correct rounding is 0.5.")
    if args.check and args.atol is not None:
        raise UsageError("--atol goes with --max-ulp or --rtol, or alone. --check uses the documented bounds.")
    if args.check and args.against is not None and args.request is None:
        raise UsageError(
            "--check holds library functions to their documented bounds, and with --against there is none. "
            "Give a bound of your own instead: --max-ulp, --rtol or --atol."
        )
    query = _query(args)
    output = Output.chosen(args.output, args.format, _FORMATS, _inputs(query))
    checkpoint = _measure(args, query, output)
    report = checkpoint.report

    from mathlib.report import render

    if report.partial:
        if output.file is None:
            output.write(render(report, output.format))
        untouched = f", so {args.output} was not written" if output.file else ""
        print(f"mathlib: interrupted{untouched}. Repeat the command with --resume to continue.", file=sys.stderr)
        raise KeyboardInterrupt
    output.write(render(report, output.format))
    checkpoint.close()
    if output.path:
        print(f"wrote {args.output}", file=sys.stderr)
    return _gate(report, args)


def _query(args: argparse.Namespace) -> Query:
    from mathlib.accuracy.planning.query import Query
    from mathlib.accuracy.user_code import Expression, FileFunction, told_apart

    functions: list[Any] = []
    for text in args.functions:
        own = FileFunction.parse(text)
        functions += [own] if own else text.replace(",", " ").split() or [text]
    return Query(
        functions=(*told_apart(functions), *(Expression(text.strip()) for text in args.expr)),
        against=args.against and (FileFunction.parse(args.against) or args.against),
        ranges=parse_ranges(args.range),
        constants=constants(args.set),
        result_dtype=args.result_dtype,
        gate=Request.of(args.max_ulp, args.rtol, args.atol, stored_as=args.stored_as),
        **{name: getattr(args, name) for name in ("samples", "exhaustive", "search", "budget", "seed")},
        **target_fields(args),
    )


def _inputs(query: Query) -> list[Path]:
    """The files that the command reads. Those that the user's files read are known once these are loaded."""
    from mathlib.accuracy.user_code import files_of

    own = [path for function in (*query.functions, query.against) for path in files_of(function)]
    return own + [user_path(ocml) for ocml in (query.ocml, os.environ.get("MATHLIB_OCML")) if ocml]


def _measure(args: argparse.Namespace, query: Query, output: Output) -> Checkpoint:
    """Its report is whole or, after Ctrl-C, partial."""
    from contextlib import suppress

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    from mathlib.accuracy import Measurement
    from mathlib.accuracy.planning.plan import plan
    from mathlib.accuracy.running import runner
    from mathlib.accuracy.running.workers import open_workers
    from mathlib.cli.checkpoint import Checkpoint

    resumed = user_path(args.resume) if args.resume else None
    if resumed and output.file and output.format != "json":
        check_not_input(output.file, [resumed])
    with prints_to_stderr(), open_workers(args.jobs, args.cluster) as workers:
        plan = workers.call_nearby(plan, query)
        if output.path:
            check_not_input(output.path, _inputs(query))
        checkpoint = Checkpoint(plan, _command(args.argv), output.file if output.format == "json" else None)
        if args.resume is not None:
            checkpoint.resume(resumed)
        console = Console(stderr=True)
        fractions = [0.0 if result.partial else 1.0 for result in checkpoint.results]
        with (
            Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
            suppress(KeyboardInterrupt),
        ):
            task = bar.add_task("compiling", total=len(plan.jobs))

            def on_shard(position: int, so_far: Measurement, fraction: float) -> None:
                checkpoint.save(position, so_far)
                fractions[position] = fraction
                bar.update(task, completed=sum(fractions), description=escape(f"{so_far.function} {so_far.dtype}"))

            try:
                checkpoint.results = runner.run(plan.jobs, workers, checkpoint.results, on_shard)
            finally:
                checkpoint.flush()
    return checkpoint


def _command(argv: list[str]) -> str:
    """The command without the options that have no bearing on its result."""
    kept, skipping = ["mathlib"], False
    for argument in argv:
        if not (skipping and not argument.startswith("-")) and argument.partition("=")[0] not in _NOT_IN_THE_RESULT:
            kept.append(argument)
        skipping = argument in _NOT_IN_THE_RESULT
    return shlex.join(kept)


def _gate(report: Report, args: argparse.Namespace) -> int:
    from mathlib.accuracy.results.measurement import FLUSH_HINT

    tolerances = {"--max-ulp": args.max_ulp, "--rtol": args.rtol, "--atol": args.atol}
    words = ["--check"] * args.check + [f"{flag} {value:g}" for flag, value in tolerances.items() if value is not None]
    words += [f"--stored-as {args.stored_as}"] * (args.stored_as is not None)
    if not words and args.request is None:
        return 0
    gate = " ".join(words) or f"--request {args.request}"
    failed = [m for m in report.results if (args.check and not m.passes_check) or m.fails_gate]
    unsure = [m for m in report.results if not m.is_decided and m not in failed]
    partly = [m for m in report.results if m.coverage != "exhaustive" and m not in failed and m not in unsure]
    verdicts = {
        "failed": failed,
        "could not be decided": unsure,
        "passed on a sample of the inputs only": partly,
        "found no documented bound, so it judged only special values": [
            m for m in report.results if m.verdict == "undocumented"
        ],
    }
    for verdict, results in verdicts.items():
        if results:
            names = ", ".join(f"{m.function} {m.dtype}" for m in results)
            print(f"mathlib: {gate} {verdict} for {names}", file=sys.stderr)
    if any(m.fails_by_flushing for m in failed):
        print(f"mathlib: {FLUSH_HINT}", file=sys.stderr)
    return int(bool(failed or unsure))
