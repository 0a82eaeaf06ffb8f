"""Time float64 `max_ulp=0.51` against Triton's libdevice on an NVIDIA GPU: `python benchmarks/float64.py`.

A streaming kernel loads, applies the function once and stores. A compute-bound one applies it to 64 neighbours of each
element and stores one value. Both sides get the same kernel and inputs, and the better of two block sizes.
Exits 1 if streaming takes over 1.3 times libdevice's time in the geometric mean.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import triton
import triton.language as tl
from triton.language.extra.cuda import libdevice

import mathlib.triton as ml
from mathlib.triton import internals, launch

RANGES = dict.fromkeys(("exp", "exp2", "expm1", "tanh"), (-4, 4)) | {"log": (0.01, 8), "log2": (0.01, 8)}
RANGES |= {"log1p": (-0.49, 8), "sin": (-100, 100), "cos": (-100, 100), "pow": (0.01, 8)}
"""Both arguments of pow come from its range."""
UNCOUNTED = {"sin": (1e15, 1e16)}
BLOCKS, ROUNDS, REPEATS, TARGET = (256, 1024), 64, 5, 1.3
STREAM_ELEMENTS, COMPUTE_ELEMENTS = 1 << 25, 1 << 22


class Case(NamedTuple):
    name: str
    is_ours: bool
    rounds: int
    block: int


@triton.jit
def apply(x, y, function: tl.constexpr, is_ours: tl.constexpr):
    if y is None:
        result = function(x, max_ulp=0.51) if is_ours else function(x)
    else:
        result = function(x, y, max_ulp=0.51) if is_ours else function(x, y)
    return result


@triton.jit
def kernel(
    xs,
    ys,
    out,
    function: tl.constexpr,
    is_ours: tl.constexpr,
    is_pow: tl.constexpr,
    rounds: tl.constexpr,
    block: tl.constexpr,
):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    bits, total = tl.load(xs + offsets), tl.zeros([block], tl.int64)
    y = tl.load(ys + offsets) if is_pow else None
    for i in tl.range(rounds, loop_unroll_factor=1):
        step = tl.cast(i, tl.int64)
        neighbour = (bits ^ (step << 32 | step)).to(tl.float64, bitcast=True)
        total ^= apply(neighbour, y, function, is_ours).to(tl.int64, bitcast=True)
    tl.store(out + offsets, total)


def compiled(case: Case, target) -> internals.Binary:
    function = getattr(ml if case.is_ours else libdevice, case.name)
    constants = {"function": function, "is_ours": case.is_ours, "is_pow": case.name == "pow"}
    constants |= {"rounds": case.rounds, "block": case.block}
    types = {"xs": "*i64", "ys": "*fp64", "out": "*i64"}
    return internals.compile_binary(kernel, types, constants, [(0,), (1,), (2,)], target, {})


def compile_all(target) -> dict[Case, internals.Binary]:
    cases = [Case(*each) for each in product(RANGES, (False, True), (1, ROUNDS), BLOCKS)]
    with ProcessPoolExecutor() as pool:  # the workers only compile, so they may be forked from a CUDA process
        return dict(zip(cases, pool.map(compiled, cases, [target] * len(cases)), strict=True))


def seconds(case: Case, binary: internals.Binary, interval: tuple[float, float]) -> float:
    """The least of several launches."""
    import cupy

    size = STREAM_ELEMENTS if case.rounds == 1 else COMPUTE_ELEMENTS
    patterns = np.random.default_rng(0).uniform(*interval, (2, 1 << 16))
    xs, ys = (cupy.tile(cupy.asarray(pattern), size // pattern.size) for pattern in patterns)
    out, run = cupy.empty_like(xs), launch.Kernel(binary)
    events = [cupy.cuda.Event() for _ in range(REPEATS + 1)]
    for event in events:
        run(size // case.block, xs, ys, out)
        event.record()
    events[-1].synchronize()
    return min(map(cupy.cuda.get_elapsed_time, events, events[1:])) / 1000


def main() -> int:
    import cupy

    binaries = compile_all(launch.current_target())
    device = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    print(f"{device}, Triton {triton.__version__}. Time over libdevice's:")
    print(f"{'function':10}{'arguments':20}{'streaming':>10}{'compute-bound':>15}")

    def best(name: str, interval: tuple[float, float], is_ours: bool, rounds: int) -> float:
        cases = [Case(name, is_ours, rounds, block) for block in BLOCKS]
        return min(seconds(case, binaries[case], interval) for case in cases)

    rows = []
    for name, interval in (*RANGES.items(), *UNCOUNTED.items()):
        rows.append([best(name, interval, True, n) / best(name, interval, False, n) for n in (1, ROUNDS)])
        print(f"{name:10}{'{:g} to {:g}'.format(*interval):20}{rows[-1][0]:10.2f}{rows[-1][1]:15.2f}", flush=True)
    streaming, compute = map(geometric_mean, zip(*rows[: len(RANGES)], strict=True))
    print(f"{f'geometric mean of {len(RANGES)}':30}{streaming:10.2f}{compute:15.2f}")
    return int(streaming > TARGET)


if __name__ == "__main__":
    sys.exit(main())
