"""Find the numerical faults in kernels by reading their source, and fix them.

It imports and runs nothing, and needs no GPU. Example: mathlib audit src/ --diff
"""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from mathlib.cli.options import word
from mathlib.cli.output import Output, progress_shown
from mathlib.core.errors import UsageError

if TYPE_CHECKING:
    from mathlib.auditing import Audit

_FORMATS = ("table", "json", "sarif", "github")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="*", default=["."], help="files and folders (default: this one)")
    parser.add_argument("--all", action="store_true", help="show the notes too; with --fix or --diff, mend them too")
    parser.add_argument("--format", type=word, choices=_FORMATS, help="default: table, or by the output's suffix")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument("--exclude", metavar="GLOB", action="append", default=[], help="may be repeated")
    parser.add_argument("--fix", action="store_true", help="write the library calls into the files")
    parser.add_argument("--diff", action="store_true", help="show what --fix would write, and change nothing")


def run(args: argparse.Namespace) -> int:
    if args.diff and (args.fix or args.format or args.output):
        raise UsageError("--diff prints only a patch, and changes nothing. Drop --fix, --format and -o.")
    from mathlib.auditing.fixing import apply, patches_for
    from mathlib.report.audit_writer import WRITERS, summary

    # `main` puts a space before a word that looks like a negative number.
    paths = [path if Path(path).exists() else path.strip() for path in args.paths]
    by_suffix = "sarif" if (args.output or "").lower().endswith(".sarif") else None
    output = Output.chosen(args.output, args.format or by_suffix, _FORMATS, map(Path, paths))
    result = _audited(paths, args.exclude)
    patches = patches_for(result.findings if args.all else result.errors) if args.fix or args.diff else []
    if args.diff:
        sys.stdout.flush()
        sys.stdout.buffer.write(b"".join(patch.diff() for patch in patches))
        print(summary(result), file=sys.stderr)
    else:
        if patches:
            apply(patches)
            print(f"fixed {', '.join(patch.path for patch in patches)}", file=sys.stderr)
            result = _audited(paths, args.exclude)
        output.write(WRITERS[output.format](result, result.findings if args.all else result.errors))
    return 1 if result.errors else 2 if any(each.is_whole_file for each in result.skipped) else 0


def _audited(paths: list[str], exclude: list[str]) -> "Audit":
    from mathlib.auditing import audit

    workers = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
    with progress_shown(quiet_seconds=3) as show:
        return audit(*paths, exclude=exclude, workers=workers, progress=lambda done: show("auditing", done))
