"""Time activations and their derivatives on an NVIDIA GPU: `python benchmarks/activations.py`.

Each is set against the formula that people usually write, with Triton's default options. Exits 1 unless:

- Compute-bound, no request from rtol=2**-5 to 2**-21, or for 4 ULP, is over 3% slower than a tighter one, than the
  plain call, or than the usual formula where that meets it.
- Compute-bound, the gain in the geometric mean is at least 2 at rtol=2**-9, and at least 1 for plain calls.
- Streaming GLUs with plain calls run at no less than 0.97 of the usual speed, forward and backward.
- A matmul with a gelu, gelu_tanh or silu epilogue, stored as bfloat16, takes at most 1.1 times as long as the bare one.
"""

import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import triton
import triton.language as tl
from kernels import Glu, GluBackward, Matmul
from timing import Launch, Timing, compile_each, random_bfloat16, setting, time_each
from triton.language.extra.cuda import libdevice

import mathlib.triton as ml
from mathlib import reference
from mathlib.core.formats import BF16, F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch import bind, select
from mathlib.triton import launch

SLOWEST, LEAST_MEAN_GAIN, LEAST_STREAMING, SLOWEST_EPILOGUE, DISAGREEMENT = 1.03, 2.0, 0.97, 1.1, 2**-4
PLAIN = None
LADDER = {
    **{f"2^-{bits}": Request(rtol=2**-bits) for bits in range(5, 22)},
    "4 ULP": Request(max_ulp=4),
    "plain": PLAIN,
}
"""Each is tighter than those before it."""
IN_KERNELS = {
    "bfloat16": Request(stored_as=BF16),
    "atol=2e-6": Request(stored_as=BF16, atol=2e-6),
    "float16": Request(stored_as="float16"),
    "rtol=2^-16": Request(rtol=2**-16),
    "plain": PLAIN,
}


@triton.jit
def identity(x):
    return x


@triton.jit
def sigmoid(x):
    return tl.sigmoid(x)


@triton.jit
def silu(x):
    return x * tl.sigmoid(x)


@triton.jit
def gelu(x):
    return 0.5 * x * (1 + tl.erf(x * 0.7071067811865476))


@triton.jit
def gelu_tanh(x):
    return 0.5 * x * (1 + libdevice.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))


@triton.jit
def softplus(x):
    return tl.where(x > 20, x, tl.log(1 + tl.exp(x)))


@triton.jit
def logsigmoid(x):
    return tl.minimum(x, 0.0) - tl.log(1 + tl.exp(-tl.abs(x)))


@triton.jit
def mish(x):
    return x * libdevice.tanh(softplus(x))


@triton.jit
def sigmoid_grad(x):
    s = tl.sigmoid(x)
    return s * (1 - s)


@triton.jit
def tanh_grad(x):
    t = libdevice.tanh(x)
    return 1 - t * t


@triton.jit
def silu_grad(x):
    s = tl.sigmoid(x)
    return s * (1 + x * (1 - s))


@triton.jit
def gelu_grad(x):
    return 0.5 * (1 + tl.erf(x * 0.7071067811865476)) + x * 0.3989422804014327 * tl.exp(-0.5 * x * x)


@triton.jit
def gelu_tanh_grad(x):
    t = libdevice.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))
    return 0.5 * (1 + t) + 0.5 * x * (1 - t * t) * (0.7978845608028654 + 0.1070322244089 * x * x)


@triton.jit
def mish_grad(x):
    t = libdevice.tanh(softplus(x))
    return t + x * tl.sigmoid(x) * (1 - t * t)


USUAL = (
    *(sigmoid, silu, gelu, gelu_tanh, softplus, logsigmoid, mish),
    *(sigmoid_grad, tanh_grad, silu_grad, gelu_grad, gelu_tanh_grad, mish_grad),
)
EPILOGUES = (gelu, gelu_tanh, silu)
GLUS = {"SwiGLU": (silu, silu_grad), "GeGLU": (gelu, gelu_grad), "GeGLU, tanh": (gelu_tanh, gelu_tanh_grad)}
_CALLS: dict[str, triton.JITFunction] = {}


def ours(usual: triton.JITFunction, request: Request | None, target: Target) -> triton.JITFunction:
    """Requests that select one program get one function, which is then timed once."""
    name = usual.__name__
    binding = select(name, (F32,), target, request) if request else bind(name, (F32,), target.backend)
    function, given = getattr(ml, name), request.keywords if request else {}
    ulps, relative, absolute, stored = (tl.constexpr(given.get(k)) for k in ("max_ulp", "rtol", "atol", "stored_as"))

    def call(x):
        return function(x, max_ulp=ulps, rtol=relative, atol=absolute, stored_as=stored)

    call.__qualname__ = f"{name}_{binding.program.digest}"  # Triton tells functions apart by name
    if call.__qualname__ not in _CALLS:
        _CALLS[call.__qualname__] = triton.jit(call)
    return _CALLS[call.__qualname__]


@triton.jit
def _repeated(source, out, function: tl.constexpr, rounds: tl.constexpr):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    x = tl.load(source + i).to(tl.float32)
    total = tl.zeros_like(x)
    for _ in tl.range(rounds, loop_unroll_factor=2):
        total += function(x)
        x += 0.001
    tl.store(out + i, total.to(tl.bfloat16))


@dataclass(frozen=True)
class ComputeBound:
    """Many calls for each element that is loaded, with two additions beside each call."""

    title: str
    """Functions are compared with the first of the same title."""
    size: int = 1 << 23
    rounds: int = 128

    def launch(self, function) -> Launch:
        return Launch(_repeated, BF16, {"function": function, "rounds": self.rounds}, self.size // 1024)

    def arrays(self) -> list:
        return [random_bfloat16(self.size, deviation=2.0) for _ in range(2)]


@triton.jit
def _once(source, out, function: tl.constexpr):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + i, function(tl.load(source + i)))


def usual_errors(target: Target) -> list[float]:
    """The greatest relative error of each usual formula, on samples. So it may be credited with too much."""
    import cupy

    zeros = [-1.2784646, -0.7517915, -0.7524614, -1.1924312]  # of the derivatives
    x = np.r_[np.linspace(-80, 80, 4096 - len(zeros)), zeros].astype(np.float32)
    launches = [Launch(_once, F32, {"function": usual}, len(x) // 1024) for usual in USUAL]
    errors = []
    for usual, each, binary in zip(USUAL, launches, compile_each(launches, target), strict=True):
        launch.Kernel(binary)(each.programs, cupy.asarray(x), got := cupy.empty_like(x))
        exact = getattr(reference, usual.__name__)(x).astype(np.float64)
        distance = np.nan_to_num(np.abs(got.get() - exact), nan=np.inf)
        errors.append(float(np.max(np.where(distance > 2**-100, distance, 0) / np.maximum(np.abs(exact), 2**-100))))
    return errors


Row = list[tuple[Any, Any]]
"""Cases of one workload: the usual code, then ours for each request."""
Timings = dict[str, list[Timing]]


def rows(target: Target) -> dict[str, dict[str, Row]]:
    """By table and title."""

    def contenders(usual: triton.JITFunction, requests: dict[str, Request | None]) -> list[triton.JITFunction]:
        return [usual, *(ours(usual, request, target) for request in requests.values())]

    tables: dict[str, dict[str, Row]] = {"ladder": {}, "glu": {}, "epilogue": {"bare": [(Matmul(), identity)]}}
    for usual in USUAL:
        tables["ladder"][usual.__name__] = [(ComputeBound(usual.__name__), f) for f in contenders(usual, LADDER)]
    for title, pair in GLUS.items():
        values, slopes = (contenders(usual, IN_KERNELS) for usual in pair)
        tables["glu"][title] = [(Glu(), each) for each in values]
        tables["glu"][f"{title}, backward"] = [(GluBackward(), each) for each in zip(values, slopes, strict=True)]
    for usual in EPILOGUES:
        tables["epilogue"][usual.__name__] = [(Matmul(), each) for each in contenders(usual, IN_KERNELS)]
    return tables


def _timed(tables: dict[str, dict[str, Row]]) -> dict[str, Timings]:
    """All at once, so that every core has kernels to compile."""

    def key(case: tuple[Any, Any]) -> tuple[Any, ...]:
        return case[0], *map(id, case[1] if isinstance(case[1], tuple) else case[1:])

    distinct = {key(case): case for table in tables.values() for row in table.values() for case in row}
    ordered = sorted(distinct, key=lambda each: repr(each[0]), reverse=True)  # A workload's cases take turns.
    timings = dict(zip(ordered, time_each([distinct[each] for each in ordered], rounds=11), strict=True))
    return {
        name: {title: [timings[key(case)] for case in row] for title, row in table.items()}
        for name, table in tables.items()
    }


def _show(title: str, cells: Any, width: int = 11) -> None:
    print(
        f"{title:22}"
        + "".join(f"{each:{width}.2f}" if isinstance(each, float) else f"{each:>{width}}" for each in cells)
    )


def ladders(timings: Timings, errors: list[float]) -> Iterator[str]:
    """Each of these three prints a table, and yields the targets that are missed."""
    print("\nCompute-bound: the usual formula's time over ours, by rtol")
    _show("", LADDER, 6)
    gains = []
    for (name, (usual, *own)), error in zip(timings.items(), errors, strict=True):
        gains.append([usual.seconds / each.seconds for each in own])
        _show(name, gains[-1], 6)
        for position, (label, request) in enumerate(LADDER.items()):
            meets = request is not None and error <= (request.rtol or 2**-22)
            if own[position].seconds > SLOWEST * min(each.seconds for each in own[position:] + [usual] * meets):
                yield f"{name} at {label} is slower than other code that meets it"
        if not all(each.difference < DISAGREEMENT for each in own):
            yield f"{name}: the outputs disagree"
    means = dict(zip(LADDER, map(statistics.geometric_mean, zip(*gains, strict=True)), strict=True))
    _show("geometric mean", means.values(), 6)
    yield from (
        f"the mean gain at {at}" for at, least in (("2^-9", LEAST_MEAN_GAIN), ("plain", 1)) if means[at] < least
    )


def glus(timings: Timings) -> Iterator[str]:
    print("\nStreaming bfloat16 GLUs: the usual formula's time over ours")
    _show("", IN_KERNELS)
    for title, (usual, *own) in timings.items():
        _show(title, [usual.seconds / each.seconds for each in own])
        yield from [f"{title} with plain calls"] * (usual.seconds / own[-1].seconds < LEAST_STREAMING)


def epilogues(timings: Timings) -> Iterator[str]:
    bare = timings.pop("bare")[0].seconds
    print(f"\nMatmul with an epilogue: its time over the bare one's {bare * 1e6:.0f} us")
    _show("", ["usual", *IN_KERNELS])
    for name, row in timings.items():
        _show(name, [each.seconds / bare for each in row])
        yield from [f"the {name} epilogue"] * (row[1].seconds / bare > SLOWEST_EPILOGUE)


def main() -> int:
    print(setting())
    target = launch.current_target()
    tables = _timed(rows(target))
    missed = [*ladders(tables["ladder"], usual_errors(target)), *glus(tables["glu"]), *epilogues(tables["epilogue"])]
    print("\n" + ("\n".join(f"MISSED: {each}" for each in missed) or "Every target is met."))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
