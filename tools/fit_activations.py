"""Have the fitter write the variants of the activations and their derivatives.

    python -m tools.fit_activations [FUNCTION...]

It fits whatever `mathlib/algorithms/activations/fitted.py` asks for and has no code yet, and saves each as it comes.
It needs no GPU. Its code has passed only samples, so no request selects it until `python -m tools.prove` has run.
"""

import json
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Any

from mathlib.algorithms.activations.fitted import FITTED, RUNGS, Rung, stored
from mathlib.catalog import activations
from mathlib.core.errors import MathlibError
from mathlib.core.files import write_atomically
from tools.generated import argument_parser

FUNCTIONS = [function.name for function in activations.ACTIVATIONS + activations.DERIVATIVES]

Row = dict[str, Any]


def _key(row: Row) -> tuple[str, ...]:
    return row["function"], row["format"], row["rung"]


def _asked(function: str, rung: Rung) -> Row:
    asked = {"function": function, "format": rung.format.name, "rung": rung.name}
    return asked | {"request": str(rung.asked_of(function)), "target": rung.target}


def _fit(function: str, rung: Rung) -> Row:
    from mathlib.fitting import find

    code = find(f"{function}(x)", rung.format, rung.asked_of(function), rung.target)
    found = {"cost": code.cost, "form": code.description, "listing": code.listing.replace("\n", ";")}
    return _asked(function, rung) | found


def main(argv: Sequence[str] | None = None) -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help="default: all")
    parser.add_argument("--again", action="store_true", help="also redo what has code")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="only the rungs whose format and name have this text"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes (default: one for each core)")
    options = parser.parse_args(argv)
    if unknown := sorted(set(options.functions) - set(FUNCTIONS)):
        parser.error(f"{unknown[0]!r} is not one of {', '.join(FUNCTIONS)}.")

    wanted = {_key(_asked(name, rung)): (name, rung) for rung in RUNGS for name in FUNCTIONS}
    rows = {_key(row): row for row in stored() if _key(row) in wanted}
    rows = {key: row for key, row in rows.items() if _asked(*wanted[key]).items() <= row.items()}
    missing = [
        (name, rung)
        for key, (name, rung) in wanted.items()
        if (options.again or key not in rows) and name in (options.functions or FUNCTIONS) and options.only in str(rung)
    ]
    if options.check:
        print("".join(f"not fitted: {name} {rung}\n" for name, rung in missing), end="")
        return int(bool(missing))

    failed = False
    with ProcessPoolExecutor(options.jobs) as pool:
        running = {pool.submit(_fit, name, rung): f"{name} {rung}" for name, rung in missing}
        for future in as_completed(running):
            try:
                row = future.result()
            except MathlibError as error:
                print(f"{running[future]}: FAILED: {error}", flush=True)
                failed = True
                continue
            print(f"{running[future]}: cost {row['cost']:g}: {'; '.join(row['form'])}", flush=True)
            rows[_key(row)] = row
            write_atomically(FITTED, "".join(json.dumps(rows[key]) + "\n" for key in sorted(rows)))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
