"""Search for the largest errors of the functions in docs/special-functions.md, on the host: no GPU is needed.

    python -m tools.search_special [FUNCTION...] [--count N]

Each float64 result is judged by the reference, and so is SciPy's for the same argument. Each float32 result is screened
by the float64 program, which lets it try a hundred times as many, and the worst of those are judged by the reference.
Exits 1 if a bound is exceeded.
"""

import argparse
import math
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import NamedTuple

import mpmath
import numpy as np
import scipy.special

from mathlib.core.floats import Array, ulp_exponent
from mathlib.core.formats import F32, F64, Format
from mathlib.dispatch import bind, claims
from mathlib.hip.emulator import Emulation
from mathlib.ir.jit import HostRunner
from mathlib.reference.truth import Truth, truth
from tools.special_samples import NAMES, overload, samples

_BATCH, _SCREENED_PER_JUDGED, _CERTIFIED = 500, 100, 4


class Worst(NamedTuple):
    """In ULP, among the arguments that a bound in ULP covers."""

    tried: int
    error: float
    args: tuple[float, ...]
    scipy: float = 0.0
    """At the moderate arguments only, since elsewhere it may be NaN."""
    moderate: float = 0.0


@cache
def _runner(name: str, fmt: Format) -> HostRunner:
    return Emulation(bind(name, overload(name, fmt).args, "hip").program).on_host()


def _error(got: float, exact: Truth, fmt: Format, atol: float = 0.0) -> float:
    if not math.isfinite(got) or exact.value is None:
        return 0.0 if repr(got) == repr(float(exact.rounded)) else math.inf
    with mpmath.workprec(128):
        distance = abs(got - exact.value)
        unit = int(ulp_exponent(min(abs(exact.rounded), fmt.max), fmt))
        return 0.0 if distance <= atol else float(mpmath.ldexp(distance, -unit))


def _screened(name: str, arrays: tuple[Array, ...], got: Array, atol: float) -> Array:
    """The places of the float32 results that are farthest from the float64 program's."""
    with np.errstate(all="ignore"):
        (near,) = _runner(name, F64)(*(x.astype(np.float64) if x.dtype == np.float32 else x for x in arrays))
        distance, rounded = np.abs(got - near), near.astype(np.float32)
        is_alike = (distance <= atol) | (~np.isfinite(got) & (got == rounded)) | (np.isnan(got) & np.isnan(near))
        errors = distance / np.ldexp(1.0, ulp_exponent(np.fmin(np.abs(near), F32.max), F32))
    return np.argsort(np.where(is_alike, 0, errors))[-_CERTIFIED:]


def search(name: str, fmt: Format, seed: int) -> Worst:
    signature, tried, found, moderate = overload(name, fmt), 0, [], [(0.0, 0.0)]
    bounds = claims(name, signature, "hip")
    for kind, arrays in samples(name, fmt, _BATCH * (_SCREENED_PER_JUDGED if fmt == F32 else 1), seed).items():
        (got,) = _runner(name, fmt)(*arrays)
        places = _screened(name, arrays, got, bounds[-1].atol) if fmt == F32 else range(got.size)
        tried += got.size
        for place in places:
            args = tuple(x[place].item() for x in arrays)
            for claim in [each for each in bounds if each.region is None or each.region.holds(args)][:1]:
                exact = truth(name, signature, args)
                found.append((_error(got[place].item(), exact, fmt, claim.atol), args))
                if kind == "moderate" and fmt == F64 and F64.min_normal < abs(exact.rounded) < F64.max:
                    theirs = float(getattr(scipy.special, name)(*args))
                    moderate.append((_error(theirs, exact, fmt), _error(got[place].item(), exact, fmt)))
    return Worst(tried, *max(found), *np.max(moderate, axis=0).tolist())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help="default: all")
    parser.add_argument("--count", type=int, default=2000, help="float64 arguments of each kind (default: 2000)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes (default: one for each core)")
    options = parser.parse_args()
    if unknown := set(options.functions) - set(NAMES):
        parser.error(f"{', '.join(sorted(unknown))} is not one of {', '.join(NAMES)}")
    seeds, status = range(max(options.count // _BATCH, 1)), 0
    with ProcessPoolExecutor(options.jobs) as pool:
        cases = [(name, fmt) for name in options.functions or NAMES for fmt in (F32, F64)]
        running = {case: [pool.submit(search, *case, seed) for seed in seeds] for case in cases}
        for (name, fmt), futures in running.items():
            results = [future.result() for future in futures]
            worst, bound = max(results, key=lambda each: each.error), claims(name, overload(name, fmt), "hip")[0].bound
            line = f"{name:10}{fmt}: {sum(each.tried for each in results):>9} tried, {worst.error:.3g} of {bound:g} ULP"
            ours, theirs = max(each.moderate for each in results), max(each.scipy for each in results)
            print(f"{line} at {worst.args}" + f"; moderate: {ours:.3g}, SciPy {theirs:.3g}" * (fmt == F64), flush=True)
            status |= worst.error > bound
    return status


if __name__ == "__main__":
    sys.exit(main())
