"""Make a fast device function from a formula, proven on every input.

The file needs nothing from mathlib. Example: mathlib fit "x*tanh(log1p(exp(x)))" --name mish --rtol 2**-9 -o mish.py
"""

import argparse
import sys

from mathlib.cli.options import number, word
from mathlib.cli.output import prints_to_stderr, progress_shown
from mathlib.core.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("function", metavar="FORMULA", help="a formula in x, or FILE.py:NAME for an mpmath function")
    parser.add_argument("--name", help="of the device function (default: the output file's)")
    parser.add_argument("--dtype", metavar="D", default="float32", help="float32 (default), bfloat16 or float16")
    parser.add_argument("-o", "--output", metavar="FILE", help="a .py or .hpp file (default: standard output)")
    parser.add_argument("--via", type=word, help="triton (default for .py), numba, cute or cpp")
    parser.add_argument(
        "--target",
        metavar="T",
        action="append",
        help="cuda, hip, an architecture such as sm_75, or portable; may be repeated (default: cuda and hip)",
    )
    parser.add_argument("--time-limit", metavar="S", type=number, default=120, help="for the search (default: 120)")
    bound = parser.add_argument_group("the bound")
    bound.add_argument(
        "--max-ulp", metavar="U", type=number, help="the greatest error in ULPs; 0.5 is correct rounding"
    )
    bound.add_argument("--stored-as", metavar="D", help="the type that the result is rounded to, such as bfloat16")
    bound.add_argument("--rtol", metavar="R", type=number, help="the greatest relative error, such as 2**-9")
    bound.add_argument("--atol", metavar="A", type=number, help="an absolute error of at most A always passes")
    bound.add_argument("--range", metavar="LO:HI", help="the inputs that matter, such as -20:20 or 0:")


def run(args: argparse.Namespace) -> int:
    if args.max_ulp is None and args.rtol is None and args.atol is None and args.stored_as is None:
        raise UsageError("say how accurate it must be: --stored-as bfloat16, --rtol 2**-9, --max-ulp 1 or --atol 1e-6.")
    from mathlib.fitting import fit

    output = None if args.output == "-" else args.output
    names = ("name", "dtype", "max_ulp", "rtol", "atol", "range", "stored_as", "target", "via")
    options = {key: getattr(args, key) for key in names}
    with prints_to_stderr(), progress_shown() as progress:
        result = fit(args.function, **options, output=output, time_limit=args.time_limit, progress=progress)
    print(result, file=sys.stdout if output else sys.stderr)
    print(f"wrote {output}" if output else result.source, end="\n" if output else "")
    return 0
