"""A worst-case search for inputs too many to sweep. It knows nothing about any particular function.

A search surveys every binade. Then, round by round, it samples boxes of all sizes around the worst inputs so far, on
fewer and fewer leads, while a share of each round keeps exploring. It ends by sweeping the neighbourhoods of the
worst inputs completely. What it does depends only on the seed and the budget.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mathlib.accuracy.inputs.boxes import Boxes
from mathlib.accuracy.inputs.covering import edge_cases, random_binades
from mathlib.accuracy.inputs.space import Space
from mathlib.accuracy.judging.screening import Judge, Peak, Screening
from mathlib.accuracy.search.landmarks import find_landmarks
from mathlib.core.floats import Array
from mathlib.core.formats import DType, Format

_MAX_BOXES = 4096
_FIRST_LEADS, _LAST_LEADS = 512, 16
_FIRST_EXPLORING, _LAST_EXPLORING = 0.7, 0.1


@dataclass(frozen=True)
class _Leads:
    """The worst input of each box so far that was among the best, and how wide that box was, in bits."""

    error: Array
    centre: Array
    width: Array


class Search:
    def __init__(self, judge: Judge, space: Space, result: DType, peak: Peak, rng: np.random.Generator) -> None:
        self._judge, self._space, self._result, self._peak, self._rng = judge, space, result, peak, rng
        arity = len(space.axes)
        self._binade_bits = np.array(
            [a.dtype.precision - 1 if isinstance(a.dtype, Format) else a.size.bit_length() - 2 for a in space.axes]
        ).clip(1, 60)
        self._leads = _Leads(np.empty(0), np.empty((0, arity), np.int64), np.empty((0, arity)))
        self._screening: list[Screening] = []
        self._remaining = 0

    def run(self, budget: int, with_edges: bool) -> Screening:
        self._remaining = budget
        rounds = int(np.clip(5 * (math.log2(budget) - 26), 8, 48))
        boxes = int(np.clip(math.sqrt(budget / rounds) / 2, 8, _MAX_BOXES))
        if with_edges:
            self._try(edge_cases(self._space, (budget + 7) // 8), _FIRST_LEADS, 0)
        count = max(self._remaining // (rounds * boxes), 1)
        landmarks = find_landmarks(self._judge, self._space, self._result, boxes, self._rng)
        self._try(self._survey(boxes, count), _FIRST_LEADS, 0)
        for progress in np.linspace(0, 1, rounds - 2):
            share = _FIRST_EXPLORING + (_LAST_EXPLORING - _FIRST_EXPLORING) * math.sqrt(progress)
            exploring = math.ceil(boxes * share) if len(self._leads.error) else boxes
            parts = [self._explore(exploring, count, landmarks), self._narrow(boxes - exploring, count)]
            leads = _FIRST_LEADS * (_LAST_LEADS / _FIRST_LEADS) ** progress
            self._try(Boxes.join(parts), max(min(round(leads), boxes // 4), 2), progress)
        self._try(self._neighbourhoods(boxes, count), 1, 1)
        return Screening.join(self._screening)

    def _try(self, boxes: Boxes, leads: int, progress: float) -> None:
        boxes = boxes.swept_where_small()
        boxes = boxes[np.cumsum(boxes.count) <= self._remaining]
        if not len(boxes):
            return
        self._remaining -= boxes.inputs
        # In float64, near ties are far too many for mpmath, and they have no bearing on the worst case.
        screening = self._judge.run(boxes, settle_near_ties=self._result.bits < 64)
        self._screening.append(screening)
        worst, old = screening.peaks[:, self._peak], self._leads
        error = np.concatenate([old.error, worst["value"]])
        centre = np.concatenate([old.centre, worst["ordinals"]])
        width = np.concatenate([old.width, np.log2(boxes.size)])
        order = np.argsort(-error, kind="stable")[: np.count_nonzero(error >= 0)]
        # Only the best of each cell is kept, so that one region cannot crowd out the rest. Cells shrink as it goes.
        cells = centre[order] >> np.maximum(self._binade_bits - 2 - round(10 * progress), 0)
        _, firsts = np.unique(cells @ (1 + 1_000_003 * np.arange(cells.shape[1]) ** 3), return_index=True)
        kept = order[np.sort(firsts)[:leads]]
        self._leads = _Leads(error[kept], centre[kept], width[kept])

    def _survey(self, boxes: int, count: int) -> Boxes:
        first, size, _ = self._space.axes[0].binades
        if len(self._space.axes) == 1 and len(first) <= boxes * count:
            rows = np.arange(max(boxes, len(first))) % len(first)
            return Boxes.sampled(first[rows, None], size[rows, None], boxes * count // len(rows), self._rng)
        return Boxes.sampled(*random_binades(self._space, boxes, self._rng), count, self._rng)

    def _explore(self, boxes: int, count: int, landmarks: list[Array]) -> Boxes:
        """Boxes at random places, at the ends of binades, and on one side of a landmark."""
        rng = self._rng
        first, size = random_binades(self._space, boxes, rng)
        anywhere = first + rng.integers(0, size, dtype=np.uint64).view(np.int64)
        choices = [anywhere, anywhere, first, *(marks[rng.integers(len(marks), size=boxes)] for marks in landmarks)]
        centre = np.stack(choices)[rng.integers(len(choices), size=boxes), np.arange(boxes)]
        narrowing = rng.exponential(1, first.shape) * np.where(rng.random((boxes, 1)) < 0.8, 0.1, 0.4)
        extent = _extent(np.maximum(self._binade_bits * (1 - narrowing), self._least_width(count)))
        below = np.where(rng.random(first.shape) < 0.5, extent, np.uint64(0))
        return Boxes.sampled(*self._space.around(centre, below, extent - below), count, rng)

    def _narrow(self, boxes: int, count: int) -> Boxes:
        """Boxes around the leads. Half are about as wide as the box that gave the lead, and half are of any width."""
        rng, leads = self._rng, self._leads
        parent = (len(leads.error) * rng.random(boxes) ** 2).astype(int)
        least, arity = self._least_width(count), len(self._space.axes)
        fresh = rng.uniform(least, np.maximum(self._binade_bits + 2, least), (boxes, arity))
        width = np.where(
            rng.random((boxes, arity)) < 0.5, leads.width[parent] + rng.normal(-1, 2, (boxes, arity)), fresh
        )
        extent = _extent(np.maximum(width, least))
        below = (extent * rng.random((boxes, arity))).astype(np.uint64)
        return Boxes.sampled(*self._space.around(leads.centre[parent], below, extent - below), count, rng)

    def _neighbourhoods(self, boxes: int, count: int) -> Boxes:
        """Adjoining boxes on both sides of each lead, small enough to sweep."""
        leads, space = self._leads, self._space
        boxes = boxes if len(leads.error) else 0
        side = max(int(count ** (1 / len(space.axes))), 1)
        tile, parent = np.divmod(np.arange(boxes), max(len(leads.error), 1))
        centre = leads.centre[parent]
        centre[:, space.primary] += (tile + 1) // 2 * np.where(tile % 2, side, -side)
        below = np.full(centre.shape, side // 2, np.uint64)
        return Boxes.whole(*space.around(centre, below, np.uint64(side - 1) - below))

    def _least_width(self, count: int) -> float:
        return math.log2(count) / len(self._space.axes)


def _extent(width: Array) -> Array:
    return np.exp2(np.minimum(width, 61)).astype(np.uint64)
