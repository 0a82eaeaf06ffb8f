"""Boxes that cover a space completely, or sample it."""

import itertools
import math

import numpy as np

from mathlib.accuracy.inputs.boxes import Boxes
from mathlib.accuracy.inputs.space import Axis, Space, columns
from mathlib.core.floats import Array, round_to, to_ordinals
from mathlib.core.formats import Format, Integer

_MAX_EDGE_CASES = 1 << 13
_SAMPLED_BOXES = 1 << 12


def cover(space: Space, box_size: int) -> Boxes:
    """Every input once. A box keeps to one binade of the primary argument, and one side of every claim and turn."""
    chopped = {}
    for a in sorted(range(len(space.axes)), key=lambda a: a == space.primary):
        first, size = space.axes[a].pieces(a == space.primary, space.axes[a].turns)
        length = min(int(size.max()), box_size)
        box_size //= length
        chopped[a] = _chop(first, size.astype(np.int64), length)
    picks = np.indices([len(chopped[a][0]) for a in sorted(chopped)]).reshape(len(chopped), -1)
    return Boxes.whole(*columns([(chopped[a][0][pick], chopped[a][1][pick]) for a, pick in enumerate(picks)]))


def _chop(first: Array, size: Array, length: int) -> tuple[Array, Array]:
    parts = -(-size // length)
    start = (np.arange(parts.sum()) - np.repeat(np.cumsum(parts) - parts, parts)) * length
    return np.repeat(first, parts) + start, np.minimum(np.repeat(size, parts) - start, length).astype(np.uint64)


def edge_cases(space: Space, limit: int) -> Boxes:
    """Combinations of special and extreme values, at most `limit` of them, one to a box."""
    limit = min(limit, _MAX_EDGE_CASES)
    each = int((limit + 0.5) ** (1 / len(space.axes)))
    points = np.array(list(itertools.product(*(_edges(axis)[:each] for axis in space.axes))), np.int64)
    points = points.reshape(-1, len(space.axes))
    return Boxes.whole(points, np.ones(points.shape, np.uint64))


def _edges(axis: Axis) -> list[int]:
    """Ordinals, the most telling first."""
    dtype = axis.dtype
    if isinstance(dtype, Format):
        sizes = [0, math.inf, 1, math.nan, dtype.min_subnormal, dtype.max, 2, 0.5, 3, dtype.min_normal, 1.5, 2.5, 10]
        sizes += [math.pi * k / 4 for k in (1, 2, 4, 8)] + [2.0 ** (dtype.precision - k) for k in (0, 1, 2)]
        sizes += [
            k * math.log(2) ** n for k in (dtype.emax + 1, dtype.emin, dtype.emin - dtype.precision) for n in (0, 1)
        ]
        values = round_to([signed for size in sizes for signed in (size, -size)], dtype)
    else:
        assert isinstance(dtype, Integer)
        wanted = [0, 1, -1, 2, dtype.max, dtype.min, -2, 3, -3, *(s << k for k in (7, 10, 24, 31, 53) for s in (1, -1))]
        values = np.array([n for n in wanted if dtype.min <= n <= dtype.max], dtype.numpy)
    exact = [*to_ordinals(values, dtype).tolist(), axis.first, axis.last, *axis.cuts]
    near = [n + step for step in (0, -1, 1) for n in exact]
    return [n for n in dict.fromkeys(near) if axis.first <= n <= axis.last]


def random_binades(space: Space, boxes: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The `first` and `size` of boxes that are one binade of each argument.

    In a third of them, arguments of one type have similar magnitudes, which is where sums and quotients are hard.
    """
    lead = space.axes[space.primary]
    lead_pick = rng.choice(len(lead.binades[2]), boxes, p=lead.binades[2])
    similar = rng.random(boxes) < 1 / 3
    intervals = []
    for a, axis in enumerate(space.axes):
        first, size, probability = axis.binades
        pick = lead_pick if a == space.primary else rng.choice(len(first), boxes, p=probability)
        if a != space.primary and axis.dtype == lead.dtype:
            near = lead.binades[0][lead_pick]
            near = np.where(rng.random(boxes) < 0.5, near, ~near)
            shifted = np.searchsorted(first, near, side="right") - 1 + np.rint(rng.laplace(0, 2, boxes)).astype(int)
            pick = np.where(similar, np.clip(shifted, 0, len(first) - 1), pick)
        intervals.append((first[pick], size[pick]))
    return columns(intervals)


def sample(space: Space, count: int, box_size: int, rng: np.random.Generator, with_edges: bool) -> Boxes:
    """Exactly `count` inputs: edge cases if asked, and random ones from binades drawn by their weight."""
    edges = edge_cases(space, (count + 1) // 2 if with_edges else 0)
    remaining = count - len(edges)
    if len(space.axes) == 1:
        first, size, probability = space.axes[0].binades
        first, size, counts = first[:, None], size[:, None], rng.multinomial(remaining, probability)
    else:
        first, size = random_binades(space, _SAMPLED_BOXES, rng)
        counts = rng.multinomial(remaining, np.full(_SAMPLED_BOXES, 1 / _SAMPLED_BOXES))
    rows = np.repeat(np.arange(len(counts)), -(-counts // box_size))
    random = Boxes.sampled(first[rows], size[rows], _chop(np.zeros_like(counts), counts, box_size)[1], rng)
    return Boxes.join([edges, random])
