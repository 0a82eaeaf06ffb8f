"""Check on an NVIDIA GPU that each portable implementation gives the same bits as on emulated gfx942.

    python -m tools.same_bits [FUNCTION ...] [--dtype float64]

Requests are compiled by Triton and by NVRTC, both with flushing and fusion on. Arguments of 32 bits in all take
every value. Wider ones take 2^32 seeded values, a quarter of them at or beside an edge case. Any NaN matches any NaN.
"""

import argparse
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from mathlib.accuracy.candidates.kinds import CppCandidate, DeviceRun, EmulatedCandidate
from mathlib.accuracy.gpu import Gpu, find_gpu
from mathlib.algorithms import variants
from mathlib.catalog import Signature, lookup
from mathlib.core.floats import decimal_and_hex, round_to
from mathlib.core.formats import DType, Format, parse_dtype
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.cpp.callers import library_call, program_call
from mathlib.dispatch import Binding, select
from mathlib.dispatch.binding import BACKENDS
from mathlib.dispatch.requests.selection import ladder, targets
from mathlib.languages import LANGUAGES

AMD = Target("hip", "gfx942")
_BATCH = 1 << 25
_EXACT_RECIPES = ("floor_divide", "mod")
"""Other exact functions are checked when they are named."""

_SEEDED = """
unsigned long long state = (start + i) * 0x9e3779b97f4a7c15ull + seed * 0xd1b54a32d192ed03ull, draws[2];
for (auto& draw : draws) {
  state = (state ^ state >> 30) * 0xbf58476d1ce4e5b9ull;
  state = (state ^ state >> 27) * 0x94d049bb133111ebull;
  draw = state ^= state >> 31;
}
unsigned long long any = draws[0], kind = draws[1] & 7, choice = draws[1] >> 8, span = (draws[1] >> 48) % digits;
unsigned long long sign = any & sign_mask, ordinary = sign | (first + (any & (sign_mask - 1)) % (last - first));
bits = kind < 2 ? any
     : kind < 5 ? ordinary
     : kind < 6 ? ordinary >> span << span
     : edges[choice % edge_count] + (kind < 7 ? 0 : (long long)any >> (63 - span));
"""
"""Any bits; ordinary magnitudes; those with few digits, such as whole numbers; edge cases; and their neighbours."""


@dataclass(frozen=True)
class Call:
    name: str
    signature: Signature
    request: Request | None
    """None if only other GPUs select the implementation. Then NVRTC compiles its program, and Triton is left out."""
    on_amd: Binding

    def __str__(self) -> str:
        arguments = [*self.signature.args, self.request] if self.request else self.signature.args
        return f"{self.name}({', '.join(map(str, arguments))}), {self.on_amd.implementation}"


def portable_calls(target: Target, names: Sequence[str] = (), dtype: DType | None = None) -> Iterator[Call]:
    """Each portable implementation that some GPU selects, with the request that selects it on `target`."""
    everywhere = [target, *(each for backend in BACKENDS for each in targets(backend))]
    for name in names or dict.fromkeys([*(name for name, _ in variants()), *_EXACT_RECIPES]):
        function = lookup(name)
        for signature in (each for each in function.signatures if dtype in (None, each.dtype)):
            rungs = ladder(function, signature, target, True)
            for offer in rungs:
                request = replace(offer.guarantees[0].bound, portable=True)
                yield Call(name, signature, request, select(name, signature.args, AMD, request))
            # Costs differ, so a GPU may select portable code that `portable=True` passes over.
            seen = {rung.name for rung in rungs}
            for place in everywhere:
                for offer in ladder(function, signature, place, False):
                    if offer.portable and offer.name not in seen:
                        seen.add(offer.name)
                        request = replace(offer.guarantees[0].bound, portable=False)
                        yield Call(name, signature, request if place == target else None, offer.binding)


def edge_cases(dtype: DType) -> Any:
    """As bits."""
    if not isinstance(dtype, Format):
        whole = [0, 1, 2, 3, 7, 1000, 1 << (dtype.bits - 1), (1 << (dtype.bits - 1)) - 1]
        return np.array([sign * n % (1 << dtype.bits) for n in whole for sign in (1, -1)], np.uint64)
    octaves = (dtype.precision, dtype.emax + 1, dtype.emin, dtype.emin - dtype.precision)
    sizes = [0, dtype.min_subnormal, dtype.min_normal, dtype.max, math.inf, math.nan, 0.5, 1, 2, 3, math.sqrt(2)]
    sizes += [math.pi / 2, math.pi, 2.0**30, 2.0**dtype.precision, *octaves, *(n * math.log(2) for n in octaves)]
    values = round_to([sign * size for size in sizes for sign in (1, -1)], dtype)
    return values.view(dtype.storage.numpy).astype(np.uint64)


@cache
def _kernels(xp: Any) -> tuple[Any, Any]:
    inputs = ", ".join(f"uint64 {name}" for name in ("start", "seed", "digits", "sign_mask", "first", "last"))
    inputs += ", raw uint64 edges, uint64 edge_count"
    seeded = xp.ElementwiseKernel(inputs, "T bits", _SEEDED, "seeded")
    differ = "differs = a != b && !((a & mask) > infinity && (b & mask) > infinity)"
    return seeded, xp.ElementwiseKernel("T a, T b, T mask, T infinity", "bool differs", differ, "differ")


def input_batches(gpu: Gpu, types: Sequence[DType], total: int, seeded: bool = False) -> Iterator[list[Any]]:
    xp, widths = gpu.xp, [dtype.storage.bits for dtype in types]
    for start in range(0, total, _BATCH):
        size, batch = min(_BATCH, total - start), []
        for position, dtype in enumerate(types):
            storage = dtype.storage.numpy
            if sum(widths) <= 32 and not seeded:
                batch.append(
                    (xp.arange(start, start + size, dtype=np.uint64) >> sum(widths[:position])).astype(storage)
                )
                continue
            is_float = isinstance(dtype, Format)
            ordinary = round_to([2.0**-10, 2.0**10], dtype).view(storage) if isinstance(dtype, Format) else (0, 2000)
            edges = xp.asarray(edge_cases(dtype))
            numbers = map(
                np.uint64,
                (
                    start,
                    position,
                    dtype.precision if isinstance(dtype, Format) else 8,
                    1 << (dtype.bits - 1),
                    *ordinary,
                ),
            )
            bits = _kernels(xp)[0](*numbers, edges, np.uint64(edges.size), xp.empty(size, storage))
            batch.append(bits if is_float or start // _BATCH % 2 else ~bits)  # small integers of either sign
        yield batch


def _first_difference(gpu: Gpu, dtype: DType, a: Any, b: Any) -> int | None:
    everything = (1 << dtype.storage.bits) - 1
    nan_test = (dtype.sign_mask - 1, dtype.infinity_bits) if isinstance(dtype, Format) else (everything, everything)
    differs = _kernels(gpu.xp)[1](a, b, *map(a.dtype.type, nan_test))
    return int(differs.argmax()) if differs.any() else None


def _candidates(call: Call) -> tuple[EmulatedCandidate, CppCandidate]:
    program = call.on_amd.program
    function = lookup(call.name)
    source = library_call(function, call.signature, call.request) if call.request else program_call(program, "cuda")
    return EmulatedCandidate(call.signature, program, AMD.arch, None, False), CppCandidate(call.signature, source, True)


def compare(call: Call, gpu: Gpu, limit: int = 1 << 32) -> tuple[int, str | None]:
    """How many inputs there were, and the first difference if there is one."""
    signature, (emulated, header) = call.signature, _candidates(call)
    runs: dict[str, DeviceRun] = {}
    if call.request:
        runs["Triton"] = (
            LANGUAGES["triton"].launcher().library(lookup(call.name), signature, ftz=True, request=call.request)
        )
    runs["NVRTC"] = header.on_device(gpu)
    total = min(limit, 1 << sum(dtype.storage.bits for dtype in signature.args))

    def results(run: Callable[..., None], inputs: list[Any]) -> list[Any]:
        outputs = [gpu.xp.empty(inputs[0].size, dtype.storage.numpy) for dtype in signature.results]
        run(inputs, outputs)
        return outputs

    def shown(arrays: Sequence[Any], types: Sequence[DType], at: int) -> str:
        values = (array[at : at + 1].get().view(dtype.numpy).item() for array, dtype in zip(arrays, types, strict=True))
        return ", ".join(map(decimal_and_hex, values))

    on_amd = emulated.on_device(gpu)
    for inputs in input_batches(gpu, signature.args, total):
        expected = results(on_amd, inputs)
        for compiler, run in runs.items():
            got = results(run, inputs)
            for dtype, a, b in zip(signature.results, got, expected, strict=True):
                if (at := _first_difference(gpu, dtype, a, b)) is not None:
                    ours, theirs = (shown(each, signature.results, at) for each in (got, expected))
                    return total, f"at {shown(inputs, signature.args, at)}, {compiler} gives {ours} and gfx942 {theirs}"
    return total, None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("functions", nargs="*", type=lambda name: lookup(name).name)
    parser.add_argument("--dtype", type=parse_dtype)
    options = parser.parse_args()
    gpu, failed = find_gpu(), False
    calls = list(portable_calls(gpu.target, options.functions, options.dtype))
    if not calls:
        parser.error("nothing portable matches. `mathlib show FUNCTION` lists what there is.")
    print(gpu.name)
    with ThreadPoolExecutor() as pool:
        compiled = [pool.submit(_candidates(call)[1].precompile, gpu) for call in calls]
        for call, binary in zip(calls, compiled, strict=True):
            binary.result()
            count, difference = compare(call, gpu)
            print(f"{call}: {f'DIFFERS {difference}' if difference else f'the same on {count:,} inputs'}", flush=True)
            failed |= difference is not None
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
