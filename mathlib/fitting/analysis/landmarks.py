"""Finds the points where a function is not smooth: zeros, poles, kinks, jumps and the edges of its domain.

All of them make log |f| rough, so one search finds them all. It looks for spikes in the sixth difference, and zooms in
on each. A spike that comes from a steep but smooth stretch fades quickly; the others stay.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mathlib.core.floats import Array
from mathlib.core.numbers import Interval
from mathlib.proof.exact import Exact

MOST_LANDMARKS = 24

_ORDER = 6
_ZOOM_POINTS = 25
_QUIET = 2.0**-30
_FADING = 400
"""A smooth spike shrinks by 4^6 at each zoom, and one from a jump in the third derivative by 4^3."""
_LOWEST, _HIGHEST = -170, 140
"""Beyond these powers of two, nothing about a value matters but its sign."""


@dataclass(frozen=True)
class Landmark:
    at: float
    power: float = 0.0
    """Beside it, f behaves like |x - at| to this power. 0 unless that is a multiple of a half."""
    logarithm: float = 0.0
    """If not 0, f behaves beside it like this multiple of log2 |x - at|."""
    is_smooth: bool = False
    """A plain zero or pole, which one piece can span."""


def survey(span: Interval, smallest: float, largest: float) -> list[Array]:
    """Geometric grids that overlap. Each is regular, so that its differences mean something."""
    grids = []
    for sign, near, far in ((1, *span), (-1, -span[1], -span[0])):
        near, far = max(near, smallest), min(far, largest)
        for first, last, density in ((-150, -7, 2), (-11, 11, 48), (7, 128, 2)):
            lo, hi = max(near, 2.0**first), min(far, 2.0**last)
            if lo < hi:
                grids.append(sign * np.geomspace(lo, hi, max(int(density * math.log2(hi / lo)), 96)))
    return grids


def count_sign_changes(exact: Exact, grids: list[Array]) -> int:
    value = exact.values(np.sort(np.concatenate(grids)))[0]
    signs = np.sign(value[(value != 0) & ~np.isnan(value)])
    return int(np.count_nonzero(np.diff(signs)))


def find_landmarks(exact: Exact, grids: list[Array], span: Interval) -> list[Landmark]:
    """Sorted by x. Zero always counts, and an end of the range does if f has a power or a logarithm there."""
    windows = [window for grid in grids for window in _spikes(exact, grid)]
    windows.sort(key=lambda window: abs(math.log2(abs(window[0]))))
    places: list[float] = []
    for lo, hi, height in windows[: 4 * MOST_LANDMARKS]:
        if len(places) < MOST_LANDMARKS and not any(lo <= place <= hi for place in places):
            place = _zoom(exact, lo, hi, height)
            places += [] if place is None else [place]
    ends = [end for end in span if math.isfinite(end)]
    landmarks = [
        _describe(exact, place, span) for place in sorted({*places, *ends, 0.0}) if span[0] <= place <= span[1]
    ]
    return [each for each in landmarks if each.at in places or each.at == 0 or each.power or each.logarithm]


def _roughness(exact: Exact, x: Array) -> Array:
    value, error = exact.values(x)
    with np.errstate(all="ignore"):
        size = np.log2(np.abs(value))
        noise = np.nan_to_num(error / np.abs(value), posinf=0)
    signal = np.where(np.isnan(value), 3000, np.clip(size, _LOWEST, _HIGHEST) + 1000 * (value < 0) * (size > _LOWEST))
    spikes = np.abs(np.diff(signal, _ORDER))
    sizes, noises = (np.lib.stride_tricks.sliding_window_view(each, _ORDER + 1) for each in (size, noise))
    matters = (np.isnan(sizes) | ((sizes > _LOWEST + 10) & (sizes < _HIGHEST - 10))).any(axis=1)
    is_clipped = (np.isfinite(sizes) & ((sizes <= _LOWEST) | (sizes >= _HIGHEST))).any(axis=1)
    return np.where(matters & ~is_clipped & (spikes > _QUIET + 200 * noises.max(axis=1)), spikes, 0)


def _spikes(exact: Exact, grid: Array) -> list[tuple[float, float, float]]:
    spikes = _roughness(exact, grid)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(spikes, 3), 7).max(axis=1)
    peaks = np.flatnonzero((spikes > 0) & (spikes == around))
    return [(*sorted((grid[k], grid[k + _ORDER])), spikes[k]) for k in peaks]  # type: ignore[misc]


def _zoom(exact: Exact, lo: float, hi: float, height: float) -> float | None:
    lasted = 0
    while hi - lo > 2.0**-48 * abs(hi):
        step = (hi - lo) / (_ZOOM_POINTS - 1)
        x = lo + step * np.arange(-2, _ZOOM_POINTS + 2)
        spikes = _roughness(exact, x)
        peak = int(spikes.argmax())
        if not spikes[peak]:
            return _simplest(lo, hi) if lasted >= 2 else None
        lasted = lasted + 1 if spikes[peak] * _FADING > height else 0
        lo, hi, height = x[peak], x[peak + _ORDER], spikes[peak]
    return _simplest(lo, hi)


def _simplest(lo: float, hi: float) -> float:
    """The number between them that has the fewest bits."""
    step = 2.0 ** math.frexp(max(abs(lo), abs(hi)))[1]
    while math.ceil(lo / step) * step > hi:
        step /= 2
    return math.ceil(lo / step) * step


def _describe(exact: Exact, at: float, span: Interval) -> Landmark:
    step = abs(at) * 2.0**-30 or 2.0**-60
    sides = []
    for side in (1, -1):
        points = [at + side * step * k for k in (1, 2, 4)]
        values = [exact.settle(x) if span[0] <= x <= span[1] else math.nan for x in points]
        if all(math.isfinite(value) and abs(value) > 2.0**-900 for value in values):
            sides.append((*local_behaviour(values), values[0]))
    if not sides:
        return Landmark(at)
    power, logarithm, _ = max(sides, key=lambda side: (bool(side[0]), bool(side[1])))
    is_smooth = len(sides) == 2 and power % 1 == 0 and power != 0
    is_smooth = is_smooth and math.isclose(sides[0][2], sides[1][2] * (-1) ** int(power), rel_tol=1e-3)
    return Landmark(at, power, logarithm, is_smooth)


def local_behaviour(values: list[float]) -> tuple[float, float]:
    """The power of d, or the multiple of log2 d, that values at distances d, 2d and 4d follow. Else zeros."""
    first, second, third = values
    rise = second - first
    if abs(rise) > 1e-4 * abs(first) and math.isclose(third - second, rise, rel_tol=1e-4):
        return 0.0, rise
    power = math.log2(abs(second / first))
    return (round(2 * power) / 2 if abs(power - round(2 * power) / 2) < 1e-3 and abs(power) <= 8 else 0.0), 0.0
