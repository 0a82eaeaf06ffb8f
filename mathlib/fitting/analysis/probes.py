"""The inputs by which the search judges: some tens of thousands of them, or every float16."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from mathlib.core.floats import Array, ordinal_span, round_to, to_float64, to_ordinals, values_at
from mathlib.core.formats import F32
from mathlib.core.numbers import Interval
from mathlib.fitting.analysis.allowance import Allowance
from mathlib.proof.exact import Exact

_EVERYDAY = (-7, 8)
"""The binades, as powers of two, in which most functions do most of what they do."""
_MOST_ADDED = 3000


@dataclass(frozen=True, eq=False)
class Probes:
    """Arrays with one element for each input."""

    x: Array
    value: Array
    low: Array
    high: Array
    """The least and greatest float32 result that passes. NaN if it must be NaN."""
    sign: Array
    """-1 or 1 where the result's sign bit is prescribed, else 0."""
    tolerance: Array
    """How far from `value` a float32 result may safely be."""
    is_special: Array
    """A zero, an infinity or a landmark: an input that may be given its result outright if no form gets it right."""

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: Array | slice) -> Probes:
        return Probes(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def accept(self, result: Array) -> Array:
        with np.errstate(invalid="ignore"):
            inside = (self.low <= result) & (result <= self.high) & (self.sign * np.copysign(1, result) >= 0)
        return np.where(np.isnan(self.low), np.isnan(result), inside)


def scattered(span: Interval, everyday: int, elsewhere: int) -> Array:
    """Ordinals of float32 inputs with arbitrary low bits: `everyday` or `elsewhere` of them in each binade."""
    first, last = ordinal_span(span, F32)
    random, size = np.random.default_rng(everyday), 1 << 23
    parts = [first + (np.arange(4 * everyday) + random.random(4 * everyday)) * ((last - first) / (4 * everyday))]
    for field in range(255):
        count = everyday if _EVERYDAY[0] <= field - 127 < _EVERYDAY[1] else elsewhere
        places = (field + (np.arange(count) + random.random(count)) / count) * size
        parts += [places, -1 - places]
    ordinals = np.concatenate(parts).astype(np.int64)
    return np.unique(ordinals[(ordinals >= first) & (ordinals <= last)])


def first_ordinals(exact: Exact, allowance: Allowance, span: Interval, landmarks: Sequence[float]) -> Array:
    """Float32 is probed closely beside each landmark, and on both sides of where it overflows."""
    first, last = ordinal_span(span, allowance.fmt)
    if allowance.fmt != F32:
        ordinals = np.arange(first, last + 1)
        binades = np.abs(np.frexp(values_at(ordinals, allowance.fmt))[1])
        is_dull = (binades > 16) & (binades < 124) & (allowance.fmt.emin == F32.emin)
        return np.union1d(ordinals[~is_dull | (ordinals % 31 == 0)], [first, last])
    steps = np.unique(np.geomspace(1, 2**24, 200).astype(np.int64))
    marks = to_ordinals(round_to([*landmarks, 0.0], F32), F32)[:, None] + np.concatenate([-steps, [0], steps])
    rounds = to_ordinals(np.outer([-1, 1], np.r_[2.0 ** np.arange(-149, 128), 1:33, np.inf, F32.max]), F32)
    near_rounds = rounds.ravel()[:, None] + np.array([-1, 0, 1])
    ordinals = np.concatenate([scattered(span, 640, 12), marks.ravel(), near_rounds.ravel(), [first, last]])
    ordinals = _refined(exact, np.unique(ordinals[(ordinals >= first) & (ordinals <= last)]))

    def overflows(at: Array) -> Array:
        return np.abs(exact.values(values_at(at, F32))[0]) >= allowance.overflow

    edges = np.flatnonzero(np.diff(overflows(ordinals)))[:16]
    below, above = ordinals[edges], ordinals[edges + 1]
    state = overflows(below)
    while (above - below > 1).any():
        middle = (below + above) // 2
        same = overflows(middle) == state
        below, above = np.where(same, middle, below), np.where(same, above, middle)
    return np.union1d(ordinals, np.clip(below[:, None] + np.arange(-8, 9), first, last))


def _refined(exact: Exact, ordinals: Array) -> Array:
    """Halves the gaps across which log |f| is far from straight in log |x|."""

    def logs(at: Array) -> Array:
        x = values_at(at, F32)
        return np.stack([np.log2(np.abs(x)), np.clip(np.log2(np.abs(exact.values(x)[0])), -155, 130)])

    below, above, added = ordinals[:-1], ordinals[1:], [ordinals]
    with np.errstate(all="ignore"):
        for _ in range(8):
            middle = (below + above) // 2
            (x0, y0), (x1, y1), (x2, y2) = logs(below), logs(middle), logs(above)
            bent = (np.abs(y1 - y0 - (y2 - y0) * (x1 - x0) / (x2 - x0)) > 2.0**-13) & (above - below > 1)
            if not 0 < np.count_nonzero(bent) <= _MOST_ADDED:
                break
            added.append(middle[bent])
            below, above = np.r_[below[bent], middle[bent]], np.r_[middle[bent], above[bent]]
    return np.unique(np.concatenate(added))


def make_probes(
    exact: Exact, allowance: Allowance, ordinals: Array, share: float, landmarks: Sequence[float]
) -> Probes:
    """`share` is the part of the tolerance that the probes may use; the rest is for the inputs between them."""
    fmt, x = allowance.fmt, values_at(ordinals, allowance.fmt)
    value, error = exact.values(x)
    low, high = allowance.results(value, error, share)
    if (low > high).any():
        value, error = exact.values(x, settle=low > high)
        low, high = allowance.results(value, error, share)
    at_limit = np.isinf(x) & (to_float64(round_to(value, fmt)) == value)
    low, high = allowance.before_rounding(np.where(at_limit, value, low), np.where(at_limit, value, high))
    sign = _with_signs_of_zeros(x, value, allowance.zero_signs(value, error)) * (low <= 0) * (high >= 0)
    low, high = np.where(sign > 0, 0.0, low), np.where(sign < 0, -0.0, high)
    is_special = np.isin(x, [0, -np.inf, np.inf, *landmarks])
    return Probes(x, value, low, high, sign, _safe_distance(allowance, value, share), is_special)


def _safe_distance(allowance: Allowance, value: Array, share: float) -> Array:
    tolerance, ulp = share * allowance.tolerance(value), allowance.ulp(value)
    if allowance.fmt == F32:
        return tolerance
    # Rounding to 16 bits takes half a ULP. Correct rounding leaves nothing, but few values lie very near to a tie.
    return np.maximum(tolerance - ulp / 2, ulp * 2.0 ** -(allowance.fmt.precision + 1))


def _with_signs_of_zeros(x: Array, value: Array, sign: Array) -> Array:
    """A value that has underflowed float64, or is the zero at x = 0, takes the sign of its neighbours."""
    known = np.flatnonzero(sign)
    if not len(known):
        return sign
    places = np.arange(len(x))
    before, after = (known[np.clip(np.searchsorted(known, places) + k, 0, len(known) - 1)] for k in (-1, 0))
    inward, outward = np.where(np.signbit(x), after, before), np.where(np.signbit(x), before, after)
    faded = (np.abs(value[inward]) < 2.0**-160) & (np.signbit(x[inward]) == np.signbit(x))
    beside_zero = (x == 0) & (np.abs(outward - places) == 1)
    return np.where(value != 0, sign, np.where(beside_zero, sign[outward], np.where(faded, sign[inward], 0)))
