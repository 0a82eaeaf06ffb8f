"""The inputs in order, to be cut into pieces: by x, or by |x| where the function has a symmetry."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from mathlib.core.floats import Array
from mathlib.core.formats import Format
from mathlib.fitting.analysis.probes import Probes
from mathlib.fitting.analysis.shape import Shape
from mathlib.fitting.forms.families import PieceLocation
from mathlib.fitting.search.builder import MAGNIFIED, TINY

Stretch = tuple[int, int]
"""The first probe of a piece, and the one after its last."""

_COARSE = 1500
_SETTLED = 0.4
"""An asymptote has taken over once it is within this share of the tolerance."""


class ProbeAxis:
    def __init__(self, probes: Probes, shape: Shape, fmt: Format, is_folded: bool, is_magnified: bool = False) -> None:
        self.probes = probes[np.argsort(np.abs(probes.x), kind="stable")] if is_folded else probes
        self.shape, self.is_folded, self.is_magnified, self._fmt = shape, is_folded, is_magnified, fmt
        self.position = np.abs(self.probes.x) if is_folded else self.probes.x
        self.x = self.probes.x * (MAGNIFIED if is_magnified else 1)
        """What forms take as their argument."""
        self.reach = {side: self._reach(side) for side in (-1, 1)}
        """By side, the |x| beyond which an asymptote or an infinity is the answer."""
        if is_folded:
            self.reach = dict.fromkeys((-1, 1), max(self.reach.values()))
        inside = (self.probes.x >= -self.reach[-1]) & (self.probes.x <= self.reach[1])
        self.is_core = inside & ~self.probes.is_special & (np.abs(self.probes.value) < fmt.max)
        core = np.flatnonzero(self.is_core)
        is_everyday = np.abs(np.frexp(self.probes.x[core])[1]) < 9
        parts = (core[is_everyday], core[~is_everyday])
        self.coarse = np.unique(np.concatenate([core[-1:], *(each[:: len(each) // _COARSE | 1] for each in parts)]))
        """The probes by which forms are screened."""

    def _reach(self, side: int) -> float:
        tail, probes = self.shape.tail(side), self.probes
        if tail is None:
            return math.inf
        size = side * probes.x
        with np.errstate(all="ignore"):
            settled = np.abs(probes.value - tail.constant - tail.slope * probes.x) <= _SETTLED * probes.tolerance
        settled |= np.isinf(probes.low) & (probes.low == probes.high) | (np.abs(probes.value) > 2 * self._fmt.max)
        last = size[~settled & np.isfinite(size)].max(initial=0.0)
        return float(size[size > last].min(initial=math.inf))

    @cached_property
    def activity(self) -> Array:
        """At each coarse probe, how much of the function's bending lies before it, from 0 to 1."""
        probes = self.probes[self.coarse]
        if len(probes) < 8:
            return np.linspace(0, 1, len(probes))
        one_side = np.flatnonzero(probes.x > 0 if self.is_folded else probes.x != 0)
        with np.errstate(all="ignore"):
            size = np.log2(np.abs(probes.value) + probes.tolerance)[one_side]
            place = np.log2(np.abs(probes.x))[one_side]
            slope = np.diff(size) / np.diff(place)
            bend = np.abs(np.diff(np.arcsinh(slope)))
            steps = np.nan_to_num(np.cbrt(np.minimum(bend, 1) * np.minimum(np.diff(place)[1:] ** 2, 1)), posinf=0)
        total = np.zeros(len(probes))
        total[one_side[2:]] = steps
        return np.cumsum(total) / max(total.sum(), 1e-300)

    @cached_property
    def width(self) -> float:
        """A power of two near the |x| at which most of the bending happens."""
        weights, sizes = np.diff(self.activity, prepend=0), np.abs(self.x[self.coarse])
        order = np.argsort(sizes)
        middle = np.searchsorted(np.cumsum(weights[order]), 0.6)
        return float(2.0 ** round(math.log2(sizes[order][min(middle, len(order) - 1)]))) if len(order) else 1.0

    def cuts(self, count: int) -> set[int]:
        """Where a piece may begin: at landmarks that are not smooth, and at `count` places that share the bending."""
        cuts = {0, len(self.probes)}
        if not self.is_folded:
            cuts.add(int(np.count_nonzero(np.signbit(self.position))))
            zero = self.before(0.0)
            if np.isnan(self.probes.value[max(zero - 1, 0) : zero + 1]).tolist() == [True, False]:
                cuts.add(zero)  # The domain begins at 0, and holds both zeros.
        if len(self.coarse):
            shares = np.searchsorted(self.activity, (np.arange(count) + 0.5) / count).clip(max=len(self.coarse) - 1)
            cuts |= {self.before(self.position[k]) for k in self.coarse[shares]}
        for each in self.shape.landmarks:
            at = abs(each.at) if self.is_folded else each.at
            if at and not each.is_smooth:
                cuts |= {self.before(at), int(np.searchsorted(self.position, at, "right"))}
        return cuts

    def before(self, position: float) -> int:
        return int(np.searchsorted(self.position, position))

    def ends(self, stretch: Stretch) -> tuple[float, float]:
        return float(self.position[stretch[0]]), float(self.position[stretch[1] - 1])

    def place(self, stretch: Stretch) -> PieceLocation:
        lo, hi = self.ends(stretch)
        side = 1 if lo >= 0 else -1 if hi <= 0 else 0
        slack = 2.0 ** (2 - self._fmt.precision)
        inside = (
            each
            for each in self.shape.landmarks
            if each.at and (each.power or each.logarithm or not each.is_smooth)
            if not (self.is_folded and each.at < 0 and self.shape.parity)
            if lo - slack * abs(lo) <= (abs(each.at) if self.is_folded else each.at) <= hi + slack * abs(hi)
        )
        nearest = 0.0 if not side else min(abs(lo), abs(hi))
        return PieceLocation(side, self.is_folded, nearest <= max(2 * TINY, self._fmt.min_subnormal), tuple(inside))

    def sample(self, stretch: Stretch, count: int) -> Array:
        """Places in `coarse`, spread by rank, by position and by bending, and closer together at the ends."""
        first, end = np.searchsorted(self.coarse, stretch)
        if end - first <= count:
            return np.arange(first, end)
        chosen = [np.linspace(0, end - first - 1, count // 6).astype(int)]
        for measure, share in ((self.position[self.coarse[first:end]], 3), (self.activity[first:end], 2)):
            nodes = (1 - np.cos(np.linspace(0, np.pi, count // share))) / 2
            chosen.append(np.searchsorted(measure, measure[0] + nodes * (measure[-1] - measure[0])))
        return first + np.unique(np.concatenate(chosen).clip(max=end - first - 1))
