"""Error and time of the special functions on an NVIDIA GPU, beside torch.special and cupyx.scipy.special.

`python benchmarks/special.py [float32] [float64]`. Every contender gets the same arrays of ordinary arguments, in
random order, so that neighbouring threads take different paths. Errors are the largest in ULP over the first of them,
judged by mathlib.reference. Exits 1 unless float32 is at least 1.5 times as fast as the peers in the geometric mean,
and no peer is more accurate by over a twentieth of an ULP.
"""

import multiprocessing
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import triton
import triton.language as tl

import mathlib.triton as ml
from mathlib import reference

SIZE, JUDGED, ROUNDS, LEAST_MEAN_GAIN, SLACK = 1 << 24, 1500, 7, 1.5, 0.05
IN_TORCH = {
    **{name: name for name in ("gammainc", "gammaincc", "polygamma", "zeta")},
    **{f"k{n}": f"modified_bessel_k{n}" for n in (0, 1)},
    **{f"k{n}e": f"scaled_modified_bessel_k{n}" for n in (0, 1)},
}
ORDERS = {"polygamma(1, x)": 1, "polygamma(3, x)": 3}
CASES = [
    *("gammainc", "gammaincc", "betainc", "betaln", *ORDERS, "zeta"),
    *("k0", "k1", "k0e", "k1e", "iv", "ive", "kv", "kve"),
]


def arguments(case: str, dtype: str, size: int, library=np) -> list:
    """Each is uniform in its logarithm, but for betainc's x."""
    rng = library.random.default_rng(0)

    def spread(lo: float, hi: float):
        return lo * (hi / lo) ** rng.random(size)

    if case.startswith("gammainc"):
        columns = [a := spread(0.1, 1000), a * spread(0.25, 4)]
    elif case.startswith("beta"):
        columns = [spread(0.1, 1000), spread(0.1, 1000), rng.random(size)][: 2 + (case == "betainc")]
    elif case == "zeta":
        columns = [1 + spread(0.1, 10), spread(0.1, 100)]
    else:
        columns = [spread(0.1, 30)] * (case[1] == "v") + [spread(0.05, 50)]
    return [column.astype(dtype) for column in columns]


@triton.jit
def _kernel(out, x, y, z, function: tl.constexpr, arity: tl.constexpr, order: tl.constexpr, block: tl.constexpr):
    i = tl.program_id(0) * block + tl.arange(0, block)
    if order > 0:
        result = function(order, tl.load(x + i))
    elif arity == 1:
        result = function(tl.load(x + i))
    elif arity == 2:
        result = function(tl.load(x + i), tl.load(y + i))
    else:
        result = function(tl.load(x + i), tl.load(y + i), tl.load(z + i))
    tl.store(out + i, result)


def constants(case: str, arity: int) -> dict:
    """Code with branches runs best with one element for each thread."""
    function, block = getattr(ml, case.partition("(")[0]), 1024 if case[:2] in ("k0", "k1") else 128
    return {"function": function, "arity": arity, "order": ORDERS.get(case, 0), "block": block}


def contenders(case: str, dtype: str) -> dict[str, Callable]:
    """Each gives a tensor or a CuPy array. Their first arguments are those that `exact` judges."""
    import cupy
    import cupyx.scipy.special
    import torch

    name, order = case.partition("(")[0], [ORDERS[case]] if case in ORDERS else []
    arrays = arguments(case, dtype, SIZE, cupy)
    for array, judged in zip(arrays, arguments(case, dtype, JUDGED), strict=True):
        array[:JUDGED] = cupy.asarray(judged)
    tensors = [torch.from_dlpack(array) for array in arrays]
    out, options = torch.empty_like(tensors[0]), constants(case, len(arrays))

    def ours():
        _kernel[(SIZE // options["block"],)](out, *(tensors * 3)[:3], **options)
        return out

    found = {"mathlib": ours}
    if name in IN_TORCH:
        found["torch"] = lambda: getattr(torch.special, IN_TORCH[name])(*order, *tensors)
    if hasattr(cupyx.scipy.special, name):
        orders = [cupy.asarray(each, dtype) for each in order]
        found["CuPy"] = lambda: getattr(cupyx.scipy.special, name)(*orders, *arrays)
    return found


def exact(case: str, dtype: str) -> np.ndarray:
    """As float64, so an error of a float64 result is known only to half an ULP."""
    order = [ORDERS[case]] if case in ORDERS else []
    return getattr(reference, case.partition("(")[0])(
        *order, *(x.astype(float) for x in arguments(case, dtype, JUDGED))
    )


def warm_up(case: str, dtype: str) -> np.ndarray:
    """Fills each library's cache of compiled kernels, in a process of its own."""
    for call in contenders(case, dtype).values():
        call()
    return exact(case, dtype)


def measured(call: Callable, wanted: np.ndarray, dtype: str) -> tuple[float, float]:
    """The largest error where the result is a normal number, and the median time in microseconds."""
    import cupy

    got = cupy.from_dlpack(call())[:JUDGED].get().astype(dtype)
    is_normal = (np.abs(wanted) > np.finfo(dtype).tiny) & (np.abs(wanted) < np.finfo(dtype).max)
    errors = np.abs(got[is_normal] - wanted[is_normal]) / np.spacing(np.abs(wanted[is_normal]).astype(dtype))
    events = [cupy.cuda.Event() for _ in range(ROUNDS + 1)]
    for event in events:
        call()
        call()
        event.record()
    events[-1].synchronize()
    times = map(cupy.cuda.get_elapsed_time, events, events[1:])
    return float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max()), statistics.median(times) * 500


def main() -> int:
    import cupy
    import torch
    from timing import setting

    missed = []
    print(f"{setting()}, torch {torch.__version__}, CuPy {cupy.__version__}: {SIZE} elements")
    for dtype in sys.argv[1:] or ["float32"]:
        with ProcessPoolExecutor(8, multiprocessing.get_context("spawn")) as pool:
            truths = list(pool.map(warm_up, CASES, [dtype] * len(CASES)))
        gains: dict[str, list[float]] = {"torch": [], "CuPy": []}
        print(f"\n{dtype:16}" + "".join(f"{each + ', ULP':>14}{'us':>8}" for each in ("mathlib", *gains)))
        for case, wanted in zip(CASES, truths, strict=True):
            results = {who: measured(call, wanted, dtype) for who, call in contenders(case, dtype).items()}
            cells = (
                "{:14.3g}{:8.0f}".format(*results[who]) if who in results else " " * 22 for who in ("mathlib", *gains)
            )
            print(f"{case:16}{''.join(cells)}", flush=True)
            error, time = results.pop("mathlib")
            for who, (their_error, their_time) in results.items():
                gains[who].append(their_time / time)
                missed += [f"{who}'s {dtype} {case} is more accurate"] * (their_error + SLACK < error)
        for who, own in gains.items():
            print(f"{who}'s time over ours, geometric mean: {statistics.geometric_mean(own):.2f}")
            missed += [f"the gain on {who}"] * (dtype == "float32" and statistics.geometric_mean(own) < LEAST_MEAN_GAIN)
    print("\n" + ("\n".join(f"MISSED: {each}" for each in missed) or "Every target is met."))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
