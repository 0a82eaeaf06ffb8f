"""Have the fitter write the variants that the families in mathlib/algorithms/ list in `FITTED`.

    python -m tools.fit_variants [FUNCTION...]

It fits whatever has no code yet, and saves each as it comes.
It needs no GPU. Its code has passed only samples, so no request selects it until `python -m tools.prove` has run.
"""

import json
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed

from mathlib.algorithms import rungs
from mathlib.algorithms.primitives.fitted import KEY_FIELDS, STORED, Row, Rung, stored
from mathlib.core.errors import MathlibError
from mathlib.core.files import write_atomically
from tools.generated import argument_parser


def _fit(rung: Rung) -> Row:
    from mathlib.fitting import find

    code = find(f"{rung.function}(x)", rung.format, rung.asked or rung.bound, rung.target)
    found = {"cost": code.cost, "form": code.description, "listing": code.listing.replace("\n", ";")}
    return dict(zip(KEY_FIELDS, rung.key, strict=True)) | found


def main(argv: Sequence[str] | None = None) -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help="default: all")
    parser.add_argument("--again", action="store_true", help="also redo what has code")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the rungs whose description has this text")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes (default: one for each core)")
    options = parser.parse_args(argv)
    wanted = {rung.key: rung for rung in rungs()}
    functions = list(dict.fromkeys(rung.function for rung in wanted.values()))
    if unknown := sorted(set(options.functions) - set(functions)):
        parser.error(f"{unknown[0]!r} is not one of {', '.join(functions)}.")

    rows = {key: row for key, row in stored().items() if key in wanted}
    chosen = [key for key in wanted if key[0] in (options.functions or functions) and options.only in " ".join(key)]
    missing = [key for key in chosen if options.again or key not in rows]
    if options.check:
        print("".join(f"not fitted: {' '.join(key)}\n" for key in missing), end="")
        return int(bool(missing))

    failed = False
    with ProcessPoolExecutor(options.jobs) as pool:
        running = {pool.submit(_fit, wanted[key]): key for key in missing}
        for future in as_completed(running):
            key = running[future]
            try:
                rows[key] = row = future.result()
            except MathlibError as error:
                print(f"{' '.join(key)}: FAILED: {error}", flush=True)
                failed = True
                continue
            print(f"{' '.join(key)}: cost {row['cost']:g}: {'; '.join(row['form'])}", flush=True)
            write_atomically(STORED, "".join(json.dumps(rows[each]) + "\n" for each in sorted(rows)))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
