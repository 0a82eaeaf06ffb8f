"""Boxes: sets of inputs given by an interval of ordinals for each argument. Every kind of coverage is made of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mathlib.core.floats import Array

_LOW_WORD = np.uint64(0xFFFFFFFF)


@dataclass(frozen=True)
class Boxes:
    first: Array
    """int64, a row for each box and a column for each argument."""
    size: Array
    """uint64, of the same shape."""
    count: Array
    """int64: how many inputs to take from each box."""
    seed: Array
    """uint64: 0 takes every input in turn, anything else takes random ones."""

    @classmethod
    def whole(cls, first: Array, size: Array) -> Boxes:
        return cls(first, size, size.prod(axis=1).astype(np.int64), np.zeros(len(first), np.uint64))

    @classmethod
    def sampled(cls, first: Array, size: Array, count: Array | int, rng: np.random.Generator) -> Boxes:
        counts = np.broadcast_to(count, len(first)).astype(np.int64)
        return cls(first, size, counts, rng.integers(1, 1 << 64, len(first), np.uint64))

    @classmethod
    def join(cls, parts: Sequence[Boxes]) -> Boxes:
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in ("first", "size", "count", "seed")))

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, rows: slice | Array) -> Boxes:
        return Boxes(self.first[rows], self.size[rows], self.count[rows], self.seed[rows])

    @property
    def inputs(self) -> int:
        return int(self.count.sum())

    @property
    def offsets(self) -> Array:
        """Where each box's inputs start when all are laid end to end."""
        return np.cumsum(self.count) - self.count

    def swept_where_small(self) -> Boxes:
        """A box with no more inputs than its count is swept completely instead."""
        volume = self.size.astype(np.float64).prod(axis=1)
        small = volume <= self.count
        count = np.where(small, volume, self.count).astype(np.int64)
        return Boxes(self.first, self.size, count, np.where(small, np.uint64(0), self.seed))

    def batches(self, limit: int) -> Iterator[slice]:
        """Runs of boxes with at most `limit` inputs in all, or of one box if that alone has more."""
        ends, start = np.cumsum(self.count), 0
        while start < len(self):
            stop = max(start + 1, int(np.searchsorted(ends, ends[start] - self.count[start] + limit, side="right")))
            yield slice(start, stop)
            start = stop

    def ordinals(self) -> Array:
        """Every input, a row each, exactly as kernels/boxes.cuh makes them."""
        index = (np.arange(self.inputs) - np.repeat(self.offsets, self.count)).astype(np.uint64)
        seed, arity = np.repeat(self.seed, self.count), self.first.shape[1]
        remaining, columns = index, []
        for a in reversed(range(arity)):
            size = np.repeat(self.size[:, a], self.count)
            remaining, step = np.divmod(remaining, size) if a else (remaining, remaining)
            if self.seed.any():
                random = _scramble(seed + (index * np.uint64(arity) + np.uint64(a)) * np.uint64(0x9E3779B97F4A7C15))
                step = np.where(seed != 0, _high_product(random, size), step)
            columns.append(np.repeat(self.first[:, a], self.count) + step.view(np.int64))
        return np.stack(columns[::-1], axis=1)


def _scramble(z: Array) -> Array:
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> 31


def _high_product(a: Array, b: Array) -> Array:
    middle = (a >> 32) * (b & _LOW_WORD) + ((a & _LOW_WORD) * (b & _LOW_WORD) >> 32)
    other = (a & _LOW_WORD) * (b >> 32) + (middle & _LOW_WORD)
    return (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32)
