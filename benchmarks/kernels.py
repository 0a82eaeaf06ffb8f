"""Kernels as people write them, each with a gap for the `@triton.jit` function under test.

All take bfloat16, compute in float32 and round once at the end.
"""

from dataclasses import dataclass

import triton
import triton.language as tl
from timing import Launch, random_bfloat16

from mathlib.core.formats import BF16


@triton.jit
def _attention(
    q, k, v, out, function: tl.constexpr, mode: tl.constexpr, length: tl.constexpr, width: tl.constexpr,
    rows: tl.constexpr, columns: tl.constexpr,
):  # fmt: skip
    head = tl.program_id(0) // (length // rows) * length * width
    own = (tl.program_id(0) * rows + tl.arange(0, rows))[:, None] * width + tl.arange(0, width)[None, :]
    tile = head + tl.arange(0, columns)[:, None] * width + tl.arange(0, width)[None, :]
    scale: tl.constexpr = width**-0.5
    log2_e: tl.constexpr = 1.4426950408889634
    cap: tl.constexpr = 50.0
    queries = tl.load(q + own)
    top = tl.full([rows], -float("inf"), tl.float32)
    total, result = tl.zeros([rows], tl.float32), tl.zeros([rows, width], tl.float32)
    for start in range(0, length * width, columns * width):
        scores = tl.dot(queries, tl.load(k + start + tile).T)
        if mode == "soft cap":
            scores = function(scores * (scale / cap))
            factor = cap * log2_e
        elif mode == "score":
            scores, factor = function(scores, scale)
            factor *= log2_e
        else:
            factor = scale * log2_e if mode == "exp2" else scale
        new_top = tl.maximum(top, tl.max(scores, 1) * factor)
        if mode == "soft cap" or mode == "score":
            weights, decay = tl.exp2(scores * factor - new_top[:, None]), tl.exp2(top - new_top)
        else:
            weights, decay = function(scores * factor - new_top[:, None]), function(top - new_top)
        total = total * decay + tl.sum(weights, 1)
        result = tl.dot(weights.to(tl.bfloat16), tl.load(v + start + tile), result * decay[:, None])
        top = new_top
    tl.store(out + own, (result / total[:, None]).to(tl.bfloat16))


@dataclass(frozen=True)
class Attention:
    """Flash attention. The function is the softmax's `exp` or `exp2`, or the tanh of a `soft cap`.

    In the mode `score`, it takes the dot products and their scale, and gives two factors of the capped scores. The
    second is a constant, which costs nothing: it joins log2(e).
    """

    mode: str
    heads: int = 32
    length: int = 4096
    width: int = 128
    rows: int = 128
    columns: int = 64
    warps: int = 8
    stages: int = 3

    def launch(self, function) -> Launch:
        constants = {"function": function, "mode": self.mode, "length": self.length, "width": self.width}
        constants |= {"rows": self.rows, "columns": self.columns}
        programs = self.heads * self.length // self.rows
        return Launch(_attention, BF16, constants, programs, {"num_warps": self.warps, "num_stages": self.stages})

    def arrays(self) -> list:
        return [random_bfloat16(self.heads, self.length, self.width) for _ in "qkvo"]


@triton.jit
def _matmul(
    a, b, out, function: tl.constexpr, size: tl.constexpr, depth: tl.constexpr, rows: tl.constexpr,
    columns: tl.constexpr,
):  # fmt: skip
    group: tl.constexpr = 8  # neighbouring programs share tiles in the L2 cache
    tile, across = tl.program_id(0), size // columns
    i = (tile // (group * across) * group + tile % group) * rows + tl.arange(0, rows)
    j = tile % (group * across) // group * columns + tl.arange(0, columns)
    step = tl.arange(0, 64)
    left, right = a + i[:, None] * depth + step[None, :], b + j[None, :] * depth + step[:, None]
    result = tl.zeros([rows, columns], tl.float32)
    for start in range(0, depth, 64):
        result = tl.dot(tl.load(left + start), tl.load(right + start), result)
    tl.store(out + i[:, None] * size + j[None, :], function(result).to(tl.bfloat16))


@dataclass(frozen=True)
class Matmul:
    """A linear layer, function(a b^T), with the function as its epilogue. The products have a deviation of 1."""

    size: int = 8192
    depth: int = 1024
    rows: int = 128
    columns: int = 128
    warps: int = 4

    def launch(self, function) -> Launch:
        constants = {"function": function, "size": self.size, "depth": self.depth}
        constants |= {"rows": self.rows, "columns": self.columns}
        programs = self.size**2 // (self.rows * self.columns)
        return Launch(_matmul, BF16, constants, programs, {"num_warps": self.warps, "num_stages": 3})

    def arrays(self) -> list:
        factors = [random_bfloat16(self.size, self.depth, deviation=self.depth**-0.25) for _ in "ab"]
        return [*factors, random_bfloat16(self.size, self.size)]


@triton.jit
def _glu(gate, value, out, function: tl.constexpr):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    result = function(tl.load(gate + i).to(tl.float32)) * tl.load(value + i).to(tl.float32)
    tl.store(out + i, result.to(tl.bfloat16))


@dataclass(frozen=True)
class Glu:
    """A streaming gated linear unit, function(gate) * value."""

    size: int = 1 << 26

    def launch(self, function) -> Launch:
        return Launch(_glu, BF16, {"function": function}, self.size // 1024)

    def arrays(self) -> list:
        return [random_bfloat16(self.size) for _ in range(3)]


@triton.jit
def _glu_backward(gate, value, d_out, d_value, d_gate, function: tl.constexpr, derivative: tl.constexpr):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    x, upstream = tl.load(gate + i).to(tl.float32), tl.load(d_out + i).to(tl.float32)
    other = tl.load(value + i).to(tl.float32)
    tl.store(d_value + i, (upstream * function(x)).to(tl.bfloat16))
    tl.store(d_gate + i, (upstream * other * derivative(x)).to(tl.bfloat16))


@dataclass(frozen=True)
class GluBackward:
    """Both gradients of `Glu`. It takes a pair: the function and its derivative."""

    size: int = 1 << 26

    def launch(self, functions) -> Launch:
        constants = dict(zip(("function", "derivative"), functions, strict=True))
        return Launch(_glu_backward, BF16, constants, self.size // 1024)

    def arrays(self) -> list:
        return [random_bfloat16(self.size) for _ in range(5)]


@triton.jit
def _rotary(x, out, function: tl.constexpr, heads: tl.constexpr, length: tl.constexpr):
    token, pair = tl.program_id(0) * 16 + tl.arange(0, 16), tl.arange(0, 64)
    frequency = tl.exp2(pair * (-13.287712379549449 / 64))  # 10000^(-pair / 64)
    sine, cosine = function((token % length)[:, None] * frequency[None, :])
    for head in tl.static_range(heads):
        i = (token[:, None] * heads + head) * 128 + pair[None, :]
        first, second = tl.load(x + i).to(tl.float32), tl.load(x + i + 64).to(tl.float32)
        tl.store(out + i, (first * cosine - second * sine).to(tl.bfloat16))
        tl.store(out + i + 64, (first * sine + second * cosine).to(tl.bfloat16))


@dataclass(frozen=True)
class Rotary:
    """Rotary embedding of heads 128 wide, with no table. The function gives an angle's sine and cosine."""

    heads: int
    length: int = 8192
    size: int = 1 << 26

    def launch(self, function) -> Launch:
        constants = {"function": function, "heads": self.heads, "length": self.length}
        return Launch(_rotary, BF16, constants, self.size // (16 * 128 * self.heads))

    def arrays(self) -> list:
        return [random_bfloat16(self.size // (128 * self.heads), self.heads, 128) for _ in range(2)]
