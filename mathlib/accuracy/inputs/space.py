"""The inputs that a measurement may take: an interval of ordinals for each argument."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mathlib.catalog.claim import Interval
from mathlib.core.floats import Array, from_ordinals, ordinal_limits, round_to, to_float64, to_ordinals
from mathlib.core.formats import NARROW, U64, DType, Format, Integer


def ordinal_interval(interval: Interval, dtype: DType) -> tuple[int, int]:
    """The first and last ordinal whose value lies in a closed interval; the first is greater if none does."""
    lo, hi = interval
    if isinstance(dtype, Integer):
        shift = 1 << 63 if dtype == U64 else 0
        first, last = min(max(lo, dtype.min), dtype.max + 1), max(min(hi, dtype.max), dtype.min - 1)
        return math.ceil(first) - shift, math.floor(last) - shift
    assert isinstance(dtype, Format)
    if dtype in NARROW:  # an end of the interval may have no value to round to
        least, greatest = ordinal_limits(dtype)
        values = to_float64(from_ordinals(np.arange(least, greatest + 1), dtype))
        inside = least + np.flatnonzero((values >= lo) & (values <= hi))
        return (int(inside[0]), int(inside[-1])) if inside.size else (1, 0)
    first, last = int(to_ordinals(round_to(lo, dtype, "ru"), dtype)), int(to_ordinals(round_to(hi, dtype, "rd"), dtype))
    return -1 if first == 0 else first, 0 if last == -1 else last


def binade_of(ordinals: Array, dtype: DType) -> Array:
    """As `Tally.binades` numbers them."""
    if isinstance(dtype, Format):
        return ordinals >> (dtype.precision - 1)
    values = to_float64(from_ordinals(ordinals, dtype))
    return np.where(values < 0, -1 - np.frexp(-1 - values)[1], np.frexp(values)[1])


def _binade_starts(dtype: DType) -> list[int]:
    if isinstance(dtype, Format):
        first, last = ordinal_limits(dtype)
        return list(range(first, last, 1 << (dtype.precision - 1)))
    powers = [1 << k for k in range(dtype.bits)]
    return [n - (1 << 63 if dtype == U64 else 0) for n in (0, *powers, *(-power for power in powers))]


@dataclass(frozen=True)
class Axis:
    dtype: DType
    first: int
    last: int
    cuts: tuple[int, ...] = ()
    """Ordinals at which a claim starts or stops holding. No box of a sweep crosses one."""
    domain: Interval = (-math.inf, math.inf)

    @property
    def size(self) -> int:
        return self.last - self.first + 1

    @cached_property
    def turns(self) -> list[int]:
        """Cuts that set apart -1, -0, 0 and 1, where a result such as pow's passes to the other side of 1."""
        if not isinstance(self.dtype, Format):
            return [0, 1]
        return sorted({n + step for n in to_ordinals([-1, -0.0, 0, 1], self.dtype).tolist() for step in (0, 1)})

    def pieces(self, by_binade: bool = True, more_cuts: Sequence[int] = ()) -> tuple[Array, Array]:
        """First ordinals and sizes of intervals that cover the axis once."""
        inner = {*self.cuts, *more_cuts, *(_binade_starts(self.dtype) if by_binade else ())}
        starts = [self.first, *sorted(start for start in inner if self.first < start <= self.last)]
        sizes = [end - start for start, end in zip(starts, [*starts[1:], self.last + 1], strict=True)]
        return np.array(starts, np.int64), np.array(sizes, np.uint64)

    @cached_property
    def binades(self) -> tuple[Array, Array, Array]:
        """The pieces, and a probability for each: a part spread evenly, and the rest on moderate magnitudes."""
        first, size = self.pieces()
        middle = to_float64(from_ordinals(first + (size >> 1).view(np.int64), self.dtype))
        inside = (middle >= self.domain[0]) & (middle <= self.domain[1])
        distance = np.abs(np.frexp(np.where(np.isnan(middle), 0, middle))[1])
        weight = np.minimum(size / size.max() * 64, 1) if isinstance(self.dtype, Format) else np.ones(len(size))
        shares = [weight * mask for mask in (True, inside, inside & (distance <= 40), inside & (distance <= 10))]
        total = sum(share / share.sum() * part for share, part in zip(shares, (1, 2, 2, 5), strict=True) if share.any())
        return first, size, total / np.sum(total)

    def around(self, centre: Array, below: Array, above: Array) -> tuple[Array, Array]:
        """The first ordinals and sizes of [centre - below, centre + above], cut to the axis."""
        centre = np.clip(centre, self.first, self.last)
        below = np.minimum(below, (centre - np.int64(self.first)).view(np.uint64))
        above = np.minimum(above, (np.int64(self.last) - centre).view(np.uint64))
        return centre - below.view(np.int64), below + above + np.uint64(1)


@dataclass(frozen=True)
class Space:
    axes: tuple[Axis, ...]
    primary: int
    """The argument by whose binades the error is plotted."""

    @property
    def size(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    def arrays(self, ordinals: Array) -> list[Array]:
        """An array of values for each argument, from rows of ordinals."""
        return [from_ordinals(ordinals[:, a], axis.dtype) for a, axis in enumerate(self.axes)]

    def around(self, centre: Array, below: Array, above: Array) -> tuple[Array, Array]:
        return columns([axis.around(centre[:, a], below[:, a], above[:, a]) for a, axis in enumerate(self.axes)])


def columns(intervals: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The `first` and `size` of boxes, from those of each argument."""
    first, size = zip(*intervals, strict=True)
    return np.stack(first, axis=1), np.stack(size, axis=1)
