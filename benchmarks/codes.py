"""Streaming `encode` from bfloat16, as a ratio to Triton's own float8 cast in the same run. Needs sm_89 or later."""

import statistics
import sys

import ml_dtypes
import numpy as np
import triton
import triton.language as tl

import mathlib.triton as ml
from mathlib.core.formats import E4M3, E5M2, NARROW
from mathlib.triton import launch
from mathlib.triton.internals import Binary, compile_binary

ELEMENTS, BLOCK, ROUNDS = 1 << 28, 2048, 15
CASTS = {E4M3: tl.float8e4nv, E5M2: tl.float8e5}
Case = tuple[object, str, bool]


@triton.jit
def stream(x_ptr, out_ptr, FORMAT: tl.constexpr, ROUNDING: tl.constexpr, SATURATE: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i)
    if ROUNDING == "cast":
        tl.store(out_ptr + i, x.to(FORMAT).to(tl.uint8, bitcast=True))
    else:
        tl.store(out_ptr + i, ml.encode(x, FORMAT, ROUNDING, SATURATE))


def all_cases() -> list[Case]:
    modes = (("nearest", True), ("nearest", False), ("zero", True), ("up", True))
    return [*((cast, "cast", True) for cast in CASTS.values()), *((f.name, *mode) for f in NARROW for mode in modes)]


def compiled(case: Case, target: launch.Target) -> Binary:
    constants = dict(zip(("FORMAT", "ROUNDING", "SATURATE", "BLOCK"), (*case, BLOCK), strict=True))
    return compile_binary(stream, {"x_ptr": "*bf16", "out_ptr": "*u8"}, constants, [(0,), (1,)], target, {})


def median_seconds(kernels: dict[Case, launch.Kernel]) -> dict[Case, float]:
    """The cases take turns, so that a drift in the clock reaches all of them alike."""
    import cupy

    values = np.random.default_rng(0).standard_normal(1 << 16).astype(ml_dtypes.bfloat16)
    x = cupy.tile(cupy.asarray(values.view(np.uint16)), ELEMENTS >> 16)
    out = cupy.empty(ELEMENTS, np.uint8)
    turns = list(kernels) * (ROUNDS + 1)
    events = [cupy.cuda.Event() for _ in turns]
    for case, event in zip(turns, events, strict=True):
        kernels[case](ELEMENTS // BLOCK, x, out)
        event.record()
    events[-1].synchronize()
    after_warming_up = list(map(cupy.cuda.get_elapsed_time, events, events[1:]))[len(kernels) - 1 :]
    return {case: statistics.median(after_warming_up[k :: len(kernels)]) / 1000 for k, case in enumerate(kernels)}


def main() -> int:
    import cupy

    target = launch.current_target()
    times = median_seconds({case: launch.Kernel(compiled(case, target)) for case in all_cases()})
    device = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    print(f"{device}, Triton {triton.__version__}")
    for cast in CASTS.values():
        print(f"Triton's cast to {cast}: {3 * ELEMENTS / times[cast, 'cast', True] / 1e12:.2f} TB/s")
    print(f"\n{'':18}{'nearest':>10}{'no saturation':>15}{'zero':>10}{'up':>10}")
    met = True
    for fmt in NARROW:
        peer = times[CASTS.get(fmt, tl.float8e4nv), "cast", True]
        nearest, exact, zero, up = (time / peer for case, time in times.items() if str(case[0]) == fmt.name)
        goal = 1.03 if fmt in CASTS else 1.15
        met &= nearest <= goal
        verdict = f"nearest <= {goal}: {'met' if nearest <= goal else 'MISSED'}"
        print(f"{fmt!s:18}{nearest:10.3f}{exact:15.3f}{zero:10.3f}{up:10.3f}   {verdict}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
