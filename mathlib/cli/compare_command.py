"""Show what got better or worse between two JSON reports; exit 1 on worse."""

import argparse
import os
from pathlib import Path

from mathlib.cli.options import format_name
from mathlib.cli.output import Output
from mathlib.core.errors import UsageError

_FORMATS = ("table", "markdown", "html")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD.json")
    parser.add_argument("new", metavar="NEW.json")
    parser.add_argument(
        "--format", type=format_name, choices=_FORMATS, help="default: by the suffix of FILE, else table"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write here instead of to stdout")


def run(args: argparse.Namespace) -> int:
    from mathlib.report import compare, load, render

    paths = [Path(os.path.expanduser(text)) for text in (args.old, args.new)]
    output = Output.chosen(args.output, args.format, _FORMATS, paths)
    old, new = map(load, paths)
    try:
        comparison = compare(old, new)
    except UsageError as error:
        raise UsageError(f"cannot compare {args.old} with {args.new}: {error}") from None
    output.write(render(comparison, output.format))
    unfinished = [name for name, report in ((args.old, old), (args.new, new)) if report.partial]
    if unfinished and not comparison.regressed:
        raise UsageError(
            f"{unfinished[0]} is the report of an interrupted run, so it cannot show that nothing got worse. "
            "Finish it by repeating its command with --resume."
        )
    return int(comparison.regressed)
