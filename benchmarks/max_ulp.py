"""Time accuracy requests against Triton's libdevice, one function at a time: `python benchmarks/max_ulp.py [PART...]`.

A compute-bound kernel applies the function to 128 neighbours of each element and stores one value. A streaming kernel
loads, applies it once and stores. Both sides get the same kernel, the same inputs and Triton's default options;
libdevice computes 16-bit results in float32. Needs an NVIDIA GPU, and exits 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import triton
import triton.language as tl
from timing import Launch, setting, time_each

import mathlib.triton as ml
from mathlib.algorithms.vendor.vendor_float32 import DOCUMENTED
from mathlib.catalog import STANDARD
from mathlib.core.formats import BF16, F32, SIXTEEN_BIT, Format
from mathlib.core.request import Request
from mathlib.dispatch import select
from mathlib.triton import launch

COMMON = ("exp", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos", "tanh", "erf")
IN_16_BITS = (*COMMON, "erfinv", "asinh")
CORRECTLY_ROUNDED = (*COMMON, "rsqrt", "cbrt")
WITH_LADDERS = (*COMMON, "erfc", "erfinv", "normcdf", "sqrt", "rsqrt", "fdiv")
ONE_INSTRUCTION = ("exp2", "sqrt", "rsqrt")
"""In libdevice, as Triton compiles it."""
RANGES = {
    **dict.fromkeys(("log", "log2", "log10", "sqrt", "rsqrt", "lgamma", "tgamma"), (0.01, 8)),
    **dict.fromkeys(("erfinv", "asin", "acos", "atanh"), (-0.99, 0.99)),
    **dict.fromkeys(("erfcinv", "normcdfinv"), (0.01, 0.99)),
    "log1p": (-0.49, 8),
    "acosh": (1.01, 8),
}
OTHER_RANGE = (-4, 4)
BLOCK, ROUNDS = 1024, 128
COMPUTE_ELEMENTS, STREAM_BYTES = 1 << 23, 1 << 28
NOISE = 0.03
"""Kernels whose times are this close count as equally fast."""


@triton.jit
def apply(x, other, function: tl.constexpr, request: tl.constexpr):
    if function is None:
        y = x
    elif function is ml.fdiv:
        y = other / x if request == "" else launch.requested(function, (other, x), request)
    elif request == "":
        y = function(x.to(tl.float32)).to(x.dtype)
    else:
        y = launch.requested(function, (x,), request)
    return y


@triton.jit
def stream(source, result, function: tl.constexpr, request: tl.constexpr, block: tl.constexpr, rounds: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(result + offsets, apply(tl.load(source + offsets), 3.0, function, request))


@triton.jit
def compute(source, result, function: tl.constexpr, request: tl.constexpr, block: tl.constexpr, rounds: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    x = tl.load(source + offsets)
    word: tl.constexpr = tl.int32 if x.dtype == tl.float32 else tl.int16
    bits, total = x.to(word, bitcast=True), tl.zeros([block], word)
    for i in tl.range(rounds, loop_unroll_factor=1):
        neighbour = (bits ^ tl.cast(i, word)).to(x.dtype, bitcast=True)
        total ^= apply(neighbour, x, function, request).to(word, bitcast=True)
    tl.store(result + offsets, total.to(x.dtype, bitcast=True))


@dataclass(frozen=True)
class Elementwise:
    """Its "function" is a request, as text: "" for the plain call, which is libdevice's, and None for a copy."""

    name: str
    fmt: Format
    streaming: bool

    @property
    def size(self) -> int:
        return STREAM_BYTES * 8 // self.fmt.bits if self.streaming else COMPUTE_ELEMENTS

    def launch(self, request: str | None) -> Launch:
        function = None if request is None else getattr(ml, self.name)
        constants = {"function": function, "request": request, "block": BLOCK, "rounds": ROUNDS}
        return Launch(stream if self.streaming else compute, self.fmt, constants, self.size // BLOCK)

    def arrays(self) -> list:
        import cupy

        values = np.random.default_rng(0).uniform(*RANGES.get(self.name, OTHER_RANGE), 1 << 16)
        pattern = cupy.asarray(values.astype(self.fmt.numpy).view(self.fmt.storage.numpy))
        source = cupy.tile(pattern, self.size // pattern.size)
        return [source, cupy.empty_like(source)]


class Ratios(NamedTuple):
    speed_up: float
    """Compute-bound, over libdevice."""
    over_libdevice: float | None
    over_copy: float | None
    """Both are of streaming times."""


class Verdict(NamedTuple):
    what: str
    value: float
    at_least: float = 0.0
    at_most: float = np.inf


def compare(calls: list[tuple[str, Format, str]], streaming: bool = True) -> dict[tuple[str, Format, str], Ratios]:
    """Times each (function, format, request), and prints a table."""
    requests: dict[tuple[str, Format], list[str]] = {}
    for name, fmt, request in calls:
        requests.setdefault((name, fmt), []).append(request)
    cases = [
        (Elementwise(name, fmt, streams), request)
        for (name, fmt), own in requests.items()
        for streams in {False, streaming}
        for request in [*[None] * streams, "", *own]
    ]
    times = {case: timing.seconds for case, timing in zip(cases, time_each(cases, rounds=3, burst=2), strict=True)}
    print(f"\n{'':79}{'compute-bound':>14}{'streaming time over':>22}")
    print(
        f"{'function':14}{'dtype':10}{'request':28}{'implementation':27}{'speed-up':>14}{'libdevice':>12}{'copy':>10}"
    )
    found = {}
    for name, fmt, request in calls:
        busy, streamed = (Elementwise(name, fmt, streams) for streams in (False, True))
        over = [times[streamed, request] / times[streamed, base] if streaming else None for base in ("", None)]
        found[name, fmt, request] = ratios = Ratios(times[busy, ""] / times[busy, request], *over)
        types = [fmt] * (2 if name == "fdiv" else 1)
        chosen = select(name, types, launch.current_target(), Request.parse(request)).implementation
        figures = "".join(f"{each:{width}.2f}" for each, width in zip(ratios, (14, 12, 10), strict=True) if each)
        print(f"{name:14}{fmt!s:10}{request:28}{chosen:27}{figures}", flush=True)
    return found


def loose_float32() -> Iterator[Verdict]:
    found = compare([(name, F32, "rtol=2**-9") for name in WITH_LADDERS])
    counted = [ratios.speed_up for (name, _, _), ratios in found.items() if name not in ONE_INSTRUCTION]
    yield Verdict("float32 rtol=2**-9, mean speed-up, one-instruction functions aside", geometric_mean(counted), 2.2)


def as_good_as_libdevice() -> Iterator[Verdict]:
    """Triton makes libdevice flush, so it meets its documented bound only with an atol, and away from subnormals."""
    calls = []
    for name in (function.name for function in STANDARD if function.name in DOCUMENTED):
        is_singular_at_0 = name in ("cbrt", "rcbrt") or RANGES.get(name, OTHER_RANGE)[0] == 0.01
        excuse = "range=2**-126:" if is_singular_at_0 else "atol=2**-100"
        calls.append((name, F32, f"max_ulp={DOCUMENTED[name][0]},{excuse}"))
    least = min(ratios.speed_up for ratios in compare(calls, streaming=False).values())
    yield Verdict("float32 at libdevice's own bound, least speed-up", least, 1 - NOISE)


def sixteen_bits() -> Iterator[Verdict]:
    keeps, flushes = ("exp2", BF16, "max_ulp=1"), ("exp2", BF16, "rtol=2**-8")
    fast, rounded = ([(name, fmt, f"max_ulp={u}") for fmt in SIXTEEN_BIT for name in IN_16_BITS] for u in (1, 0.5))
    found = compare([*fast, *rounded, flushes])
    yield Verdict("16-bit max_ulp=1, mean speed-up", geometric_mean(found[call].speed_up for call in fast), 2.5)
    least = min(found[call].speed_up for call in fast if call != keeps)
    yield Verdict("16-bit max_ulp=1, least speed-up, bfloat16 exp2 aside", least, 1 - NOISE)
    yield Verdict("bfloat16 exp2 max_ulp=1, speed-up: the price of keeping subnormals", found[keeps].speed_up)
    yield Verdict("bfloat16 exp2 rtol=2**-8, speed-up: they may flush", found[flushes].speed_up, 1 - NOISE)
    yield Verdict("16-bit max_ulp=0.5, mean speed-up", geometric_mean(found[call].speed_up for call in rounded), 1)
    greatest = max(found[call].over_copy for call in fast)
    yield Verdict("16-bit max_ulp=1, greatest streaming time over a copy's", greatest, at_most=1.1)


def correctly_rounded() -> Iterator[Verdict]:
    found = compare([(name, F32, "max_ulp=0.5") for name in CORRECTLY_ROUNDED]).values()
    yield Verdict("float32 max_ulp=0.5, mean speed-up", geometric_mean(each.speed_up for each in found))
    streaming = geometric_mean(each.over_libdevice for each in found)
    yield Verdict("float32 max_ulp=0.5, mean streaming time over libdevice's", streaming, at_most=1.5)


PARTS: dict[str, Callable[[], Iterator[Verdict]]] = {
    "rtol": loose_float32,
    "libdevice": as_good_as_libdevice,
    "16-bit": sixteen_bits,
    "rounded": correctly_rounded,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}. Use {', '.join(PARTS)}.")
    print(setting())
    verdicts = [verdict for part in parts for verdict in PARTS[part]()]
    print("\nMeans are geometric.")
    for what, value, at_least, at_most in verdicts:
        goal = f">= {at_least}" if at_least else f"<= {at_most}" if at_most < np.inf else ""
        outcome = f" (target {goal}: {'met' if at_least <= value <= at_most else 'MISSED'})" if goal else ""
        print(f"{what}: {value:.2f}{outcome}")
    return 0 if all(each.at_least <= each.value <= each.at_most for each in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
