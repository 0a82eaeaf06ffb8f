"""Time activations and their derivatives on an NVIDIA GPU: `python benchmarks/activations.py`.

Each is set against the formula that people usually write, with Triton's default options. Exits 1 unless, at
rtol=2**-9, the compute-bound gain is at least 2 in the geometric mean and at least 1 for each, and a matmul with a
gelu, gelu_tanh or silu epilogue takes at most 1.1 times as long as the bare one.
"""

import itertools
import statistics
import sys
from dataclasses import dataclass
from typing import Any

import triton
import triton.language as tl
from kernels import Matmul
from timing import Launch, random_bfloat16, setting, time_each
from triton.language.extra.cuda import libdevice

import mathlib.triton as ml
from mathlib.core.formats import BF16

LEAST_MEAN_GAIN, SLOWEST_EPILOGUE, DISAGREEMENT = 2.0, 1.1, 2**-5
REQUESTS = {
    "rtol=2**-9": (2**-9, None),
    "with atol=1e-6": (2**-9, 1e-6),
    "rtol=2**-12": (2**-12, None),
    "plain call": (None, None),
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


def ours(name: str, rtol: float | None, atol: float | None) -> triton.JITFunction:
    function, relative, absolute = getattr(ml, name), tl.constexpr(rtol), tl.constexpr(atol)

    def call(x):
        return function(x, rtol=relative, atol=absolute)

    call.__qualname__ = f"{name}_{abs(hash((rtol or 0, atol or 0)))}"  # Triton tells functions apart by name
    return triton.jit(call)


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


def _contenders(usual: triton.JITFunction) -> list[triton.JITFunction]:
    return [usual, *(ours(usual.__name__, *request) for request in REQUESTS.values())]


def cases() -> list[tuple[Any, triton.JITFunction]]:
    """In the order that `main` reads their timings."""
    computing = [(ComputeBound(usual.__name__), each) for usual in USUAL for each in _contenders(usual)]
    epilogues = [identity, *(each for usual in EPILOGUES for each in _contenders(usual))]
    return computing + [(Matmul(), each) for each in epilogues]


def _row(title: str, first: str, figures: list[float]) -> None:
    print(f"{title:16}{first:>10}" + "".join(f"{each:16.2f}" for each in figures))


def main() -> int:
    timings, heading = iter(time_each(cases(), rounds=9)), "".join(f"{each:>16}" for each in REQUESTS)
    gains, missed = [], []
    print(f"{setting()}\n\nCompute-bound: the usual formula's time over ours\n{'':16}{'usual, us':>10}{heading}")
    for usual in USUAL:
        first, *others = itertools.islice(timings, 1 + len(REQUESTS))
        gains.append([first.seconds / each.seconds for each in others])
        _row(usual.__name__, f"{first.seconds * 1e6:.0f}", gains[-1])
        missed += [f"{usual.__name__} is slower"] * (gains[-1][0] < 1)
        missed += [f"{usual.__name__}: the outputs disagree"] * any(
            not each.difference < DISAGREEMENT for each in others
        )
    means = [statistics.geometric_mean(column) for column in zip(*gains, strict=True)]
    _row("geometric mean", "", means)
    missed += ["the mean gain"] * (means[0] < LEAST_MEAN_GAIN)

    bare = next(timings).seconds
    print(f"\nMatmul with an epilogue: its time over the bare one's {bare * 1e6:.0f} us\n{'':16}{'usual':>10}{heading}")
    for usual in EPILOGUES:
        first_ratio, *ratios = (each.seconds / bare for each in itertools.islice(timings, 1 + len(REQUESTS)))
        _row(usual.__name__, f"{first_ratio:.2f}", ratios)
        missed += [f"the {usual.__name__} epilogue"] * (ratios[0] > SLOWEST_EPILOGUE)
    print("\n" + ("\n".join(f"MISSED: {each}" for each in missed) or "Every target is met."))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
