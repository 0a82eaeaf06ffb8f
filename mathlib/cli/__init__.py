"""The `mathlib` command. Each subcommand is a module with `configure(parser)` and `run(args)`."""

import argparse
import importlib
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from mathlib.cli.output import abandon_stdout, prepare_streams
from mathlib.core.errors import MathlibError, UsageError, suggestion
from mathlib.core.version import __version__

__all__ = ["main"]

_COMMANDS = ("audit", "report", "list", "show", "eval", "compare", "fit", "doctor")
_NEGATIVE_VALUE = re.compile(r"-([\d.(]|inf|nan|(pi|tau|e|x)\b|(?!o)\w+ *[:(*/+^])", re.IGNORECASE)
"""A number, a range or a formula. -oFILE is an option."""
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status 0 is success, 1 a failed check or a regression, and 2 bad usage or a missing tool."""
    prepare_streams()
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        abandon_stdout()
        return _PIPE_CLOSED
    except (MathlibError, OSError) as error:
        print(f"mathlib: error: {error}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            abandon_stdout()
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED


def _run(argv: list[str]) -> int:
    if argv[:1] == ["help"]:
        argv = [*argv[1:2], "--help"]
    if not argv or argv[0].startswith("-"):
        _overview().parse_args(argv)
    name = argv[0].lower()
    if name not in _COMMANDS:
        raise UsageError(f"unknown command {argv[0]!r}.{suggestion(name, _COMMANDS)} Use {', '.join(_COMMANDS)}.")
    command = importlib.import_module(f"mathlib.cli.{name}_command")
    parser = _Parser(prog=f"mathlib {name}", description=command.__doc__)
    command.configure(parser)
    # argparse would take -5:5, -1e9 or -x*log(x) for an option, unless a space comes first.
    args = parser.parse_intermixed_args([f" {word}" if _NEGATIVE_VALUE.match(word) else word for word in argv[1:]])
    args.argv = [name, *argv[1:]]
    return int(command.run(args))


def _overview() -> argparse.ArgumentParser:
    parser = _Parser(prog="mathlib", description="Measure and look up the accuracy of device math functions.")
    parser.add_argument("--version", action="version", version=f"mathlib {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in _COMMANDS:
        summary = importlib.import_module(f"mathlib.cli.{name}_command").__doc__ or ""
        commands.add_parser(name, help=summary.partition("\n")[0])
    return parser
