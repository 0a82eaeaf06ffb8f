"""float64 inputs judged in a second by the search on the GPU, beside MPFR on one core. Needs gmpy2."""

import random
import statistics
import time

import gmpy2

from mathlib.accuracy.planning.plan import plan
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.running import runner
from mathlib.accuracy.running.workers import open_workers

SECONDS = 1.5
MPFR_INPUTS = 5000
FUNCTIONS = ("sin", "tan", "asin", "tanh", "asinh", "exp", "log", "cbrt", "erfc", "lgamma", "tgamma", "j0", "y1")
MPFR_NAMES = {"tgamma": "gamma"}


def mpfr_rate(name: str) -> float:
    """Evaluations a second at 63 bits, the least that tells 0.001 ULP. Python's overhead is included."""
    inputs = [gmpy2.mpfr(random.uniform(0, 1 if name == "asin" else 10)) for _ in range(MPFR_INPUTS)]
    function = getattr(gmpy2.context(precision=63), MPFR_NAMES.get(name, name))
    start = time.perf_counter()
    list(map(function, inputs))
    return MPFR_INPUTS / (time.perf_counter() - start)


def main() -> None:
    random.seed(0)
    planned = plan(Query(FUNCTIONS, ("float64",), target="cuda", search=SECONDS))
    with open_workers() as workers:
        results = runner.run(planned.jobs, workers)
    print(f"{planned.environment['device']}; searches of {SECONDS} s, with their steering and mpmath")
    rates = {m.function: (m.inputs / m.seconds, mpfr_rate(m.function)) for m in results}
    rates["geometric mean"] = tuple(map(statistics.geometric_mean, zip(*rates.values(), strict=True)))
    print(f"{'':14} {'search':>9} {'MPFR':>9} {'ratio':>9}")
    for name, (ours, theirs) in rates.items():
        print(f"{name:14} {ours:9.2e} {theirs:9.2e} {ours / theirs:9.0f}")


if __name__ == "__main__":
    main()
