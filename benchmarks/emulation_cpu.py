"""Evaluations a second on one core: emulated ocml for the 41 float32 functions, beside NumPy and SciPy.

    python benchmarks/emulation_cpu.py

Exits 1 if the median is under 50 million a second.
"""

import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

from mathlib.catalog import STANDARD, Function
from mathlib.core.floats import Array
from mathlib.core.formats import F32
from mathlib.dispatch import bind
from mathlib.hip.bitcode import find_ocml
from mathlib.hip.emulator import Emulation
from mathlib.ir import codegen
from mathlib.reference.host import implementation

COUNT = 1 << 20
GOAL = 50e6


def inputs(function: Function, rng: np.random.Generator) -> Array:
    """Half are spread over the domain within [-20, 20], and half over its bit patterns, in random order."""
    low, high = function.domain
    patterns = rng.integers(0, 1 << 32, 4 * COUNT, dtype=np.uint32).view(np.float32)
    anywhere = patterns[(patterns >= low) & (patterns <= high)][: COUNT // 2]
    ordinary = rng.uniform(max(low, -20), min(high, 20), COUNT - anywhere.size).astype(np.float32)
    return rng.permutation(np.concatenate([anywhere, ordinary]))


def rate(call: Callable[[Array], object], x: Array) -> float:
    def seconds() -> float:
        start = time.process_time()
        call(x)
        return time.process_time() - start

    return x.size / min(seconds() for _ in range(4))


def main() -> int:
    print(f"ocml of {find_ocml().version}, on {codegen.host().name}; millions of evaluations a second")
    print(f"{'function':14}{'emulated':>10}{'NumPy/SciPy':>13}{'ratio':>8}")
    rng, rates, ratios = np.random.default_rng(0), [], []
    for function in STANDARD:
        x, binding = inputs(function, rng), bind(function.name, (F32,), "hip")
        peer = implementation(function.name, binding.signature)
        rates.append(rate(Emulation(binding.program).on_host(), x))
        line = f"{function.name:14}{rates[-1] / 1e6:10.0f}"
        if peer:
            ratios.append(rates[-1] / rate(peer.call, x))
            line += f"{rates[-1] / ratios[-1] / 1e6:13.0f}{ratios[-1]:8.2f}"
        print(line)
    median = statistics.median(rates)
    print(f"median: {median / 1e6:.0f} million a second, {statistics.median(ratios):.2f} times NumPy/SciPy's rate")
    return 0 if median >= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
