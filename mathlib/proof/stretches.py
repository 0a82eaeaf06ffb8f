"""The exact function over all of float32 as parabolas with error bounds, which are a hundred times quicker to evaluate.

Between two inputs a and b, f(x) is its chord plus f''(t) (x - a) (x - b) / 2 for some t between them. So bounds on f''
over the stretch bound the parabola's error at every input in it. Stretches are divided until that error is small.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mathlib.core.errors import UsageError
from mathlib.core.floats import Array, ulp_exponent, values_at
from mathlib.core.formats import F32
from mathlib.core.request import Request
from mathlib.proof.curvature import curvature_bounds, value_bounds
from mathlib.proof.exact import Exact

MOST_ONE_BY_ONE = 1 << 28
"""Inputs that no parabola serves, and at which the function itself is evaluated."""

_SHARE = 2.0**-8
"""Of the tolerance, which a parabola's error may take."""
_SIZES = (23, 20, 17, 15, 13, 11, 9, 7, 5)
"""Of the stretches, as powers of two."""
_SAMPLED_SIZES = (14, 12, 10, 8)
"""For an mpmath function's table, which already assumes that the function is smooth between samples."""
_MOST_STRETCHES = 1 << 20
"""Of one size."""
GROUP = 1 << _SIZES[-1]
"""So many aligned ordinals always share a parabola."""
_FAR, _FAINT = 2.0**900, 2.0**-171
"""Stand-ins for values of which only the sign matters, as they are far outside float32's range."""


class Parabolas(NamedTuple):
    """From the ordinal `first`, at `start`, f is within `error` of constant + slope d + bend d^2, for d = x - start."""

    first: Array
    start: Array
    constant: Array
    slope: Array
    bend: Array
    error: Array


def tolerance(request: Request, size: Array) -> Array:
    """About how far a float32 result of this size may be off. It only steers how finely the inputs are divided."""
    if request.max_ulp is None:
        return np.maximum((request.rtol or 0.0) * size, request.atol_in(F32))
    ulp = np.ldexp(1.0, ulp_exponent(np.minimum(np.nan_to_num(size), F32.max), F32))
    return np.maximum(request.max_ulp * ulp, request.atol_in(F32))


class Stretches:
    def __init__(self, exact: Exact, request: Request, runs: Sequence[tuple[int, int]]) -> None:
        """Each run of ordinals must lie within a binade, or among the NaNs."""
        self._exact, self._request, self._has_atol = exact, request, request.atol_in(F32) > 0
        self._found: list[Parabolas] = []
        first, end = self._without_specials(runs)
        for size in _SIZES if exact.formula else ():
            if (end - first).sum() >> size > _MOST_STRETCHES:
                break
            first, end = _divided(first, end, size)
            first, end = self._keep(self._bounded(first, end), first, end)
        for size in _SAMPLED_SIZES if exact.is_sampled else ():
            if (end - first).sum() >> size <= _MOST_STRETCHES:
                first, end = _divided(first, end, size)
                first, end = self._keep(self._sampled(first, end), first, end)
        if (end - first).sum() > MOST_ONE_BY_ONE and not exact.is_quick:
            raise UsageError(
                f"{exact.label} cancels or changes too much between inputs, as near x = "
                f"{values_at(first[len(first) // 2], F32):.6g}, to be proven without a GPU. Give a range that leaves "
                "those out, write it with less cancellation, or fit it on a machine with an NVIDIA GPU."
            )
        self._found.append(_constant(first, 0, np.inf))
        order = np.argsort(np.concatenate([each.first for each in self._found]))
        self._all = Parabolas(*(np.concatenate(column)[order] for column in zip(*self._found, strict=True)))

    def estimate(self, ordinals: Array, x: Array) -> tuple[Array, Array]:
        """Like `Exact.estimate`. The rows rise, and each lies within one run and one aligned `GROUP` of ordinals."""
        first, last = self._rows(ordinals[[0, -1], 0])
        rows = (
            first
            if first == last
            else first + np.searchsorted(self._all.first[first + 1 : last + 1], ordinals[:, :1], "right")
        )
        _, start, constant, slope, bend, bound = (each[rows] for each in self._all)
        with np.errstate(invalid="ignore"):
            distance = x - start
            value = distance * bend
            value += slope
            value *= distance
            value += constant
            error = np.full(x.shape, bound)
            if len(unknown := np.flatnonzero(error[:, 0] == np.inf)):
                value[unknown], error[unknown] = self._exact.estimate(x[unknown].astype(np.float64))
        return value, error

    def enclose(self, first: Array, last: Array) -> tuple[Array, Array]:
        """A value and an error that hold for all the ordinals from each `first` to its `last`."""
        rows = self._rows(first)
        _, start, constant, slope, bend, error = (each[rows] for each in self._all)
        with np.errstate(invalid="ignore"):
            distances = [values_at(each, F32) - start for each in (first, last)]
            left, right = ((each * bend + slope) * each + constant for each in distances)
            spread = np.abs(right - left) / 2 + np.abs(bend) * (distances[1] - distances[0]) ** 2 / 4
        error = error + np.where(np.isnan(left), 0, spread * (1 + 2.0**-20))
        return (left + right) / 2, np.where(rows == self._rows(last), error, np.inf)

    def _rows(self, ordinals: Array) -> Array:
        return np.searchsorted(self._all.first, ordinals, "right") - 1

    def _without_specials(self, runs: Sequence[tuple[int, int]]) -> tuple[Array, Array]:
        """The NaNs are known. The zeros and infinities, and the least subnormals, are taken one by one."""
        first, end = np.array(runs).T
        x = values_at(first, F32)
        is_nan, is_lowest = np.isnan(x), (first >= -(1 << 23)) & (end <= 1 << 23)
        self._found += [_constant(first[is_nan], np.nan, 0), _constant(first[np.isinf(x)], 0, np.inf)]
        ordinary = np.isfinite(x) & ~is_lowest
        edges = np.sort(np.outer([-1, 1], 1 << np.arange(5, 24)).ravel())
        parts = [
            np.unique(np.clip(np.r_[edges, 0], lo, hi)) for lo, hi in zip(first[is_lowest], end[is_lowest], strict=True)
        ]
        lows, highs = (np.concatenate([first[:0], *(each[k] for each in parts)]) for k in (slice(-1), slice(1, None)))
        at_zero = (lows >= -GROUP) & (highs <= GROUP)
        self._found.append(_constant(lows[at_zero], 0, np.inf))
        return np.r_[first[ordinary], lows[~at_zero]], np.r_[end[ordinary], highs[~at_zero]]

    def _keep(self, found: Parabolas, first: Array, end: Array) -> tuple[Array, Array]:
        """Gives the stretches that are still not served."""
        served = found.error < np.inf
        self._found.append(Parabolas(*(each[served] for each in found)))
        return first[~served], end[~served]

    def _allowed(self, least: Array) -> Array:
        return _SHARE * tolerance(self._request, least) * (2.0**-8 if self._request.max_ulp == 0.5 else 1)

    def _bounded(self, first: Array, end: Array) -> Parabolas:
        formula, lo, hi = self._exact.formula, values_at(first, F32), values_at(end - 1, F32)
        assert formula is not None
        middle, radius, least = value_bounds(formula, lo, hi)
        with np.errstate(all="ignore"):
            overflows = (least >= 2.0**129) & (middle == middle)
            is_faint = (least > 0) & (np.abs(middle) + radius < _FAINT)
            middle = np.where(
                overflows, np.copysign(_FAR, middle), np.where(is_faint, np.copysign(_FAINT, middle), middle)
            )
            radius = np.where(overflows, 0, np.where(is_faint, _FAINT * (1 - 2.0**-50), radius))
            is_flat = (radius == 0) | (radius <= self._allowed(least))
            is_flat &= (radius < np.abs(middle)) | ~(least > 0) | (radius == 0) | self._has_atol
            is_flat &= (middle != 0) | (not self._exact.signed_zeros)  # A formula does not know a zero's sign.
        found = _constant(first, middle, np.where(is_flat, radius, np.inf))
        rows = np.flatnonzero(~is_flat & (least == least) & (radius < np.inf))
        if len(rows):
            curvature, spread, _ = curvature_bounds(formula, lo[rows], hi[rows])
            spread = np.where(np.isfinite(curvature), spread, np.inf)
            parabolas = self._through_ends(first[rows], lo[rows], hi[rows], curvature / 2, spread / 2)
            for column, each in zip(found, parabolas, strict=True):
                column[rows] = each
        return found

    def _through_ends(self, first: Array, lo: Array, hi: Array, bend: Array, spread: Array) -> Parabolas:
        """f''/2 is within `spread` of `bend`. The error is infinite where it would be too large."""
        (left, left_error), (right, right_error) = self._exact.estimate(lo), self._exact.estimate(hi)
        with np.errstate(all="ignore"):
            width = hi - lo
            slope = np.where(width > 0, (right - left) / width, 0) - bend * width
            rounding = 2.0**-49 * (np.abs(left) + np.abs(right) + np.abs(bend) * width**2)
            error = (spread * width**2 / 4 + np.maximum(left_error, right_error) + rounding) * (1 + 2.0**-20)
            least = np.minimum(np.abs(left), np.abs(right)) * (left * right > 0)
            is_good = (error <= self._allowed(least)) & ((error < least / 4) | self._has_atol)
            is_good &= np.maximum(np.abs(left), np.abs(right)) < 2.0**500
        return Parabolas(first, lo, left, slope, bend, np.where(is_good, error, np.inf))

    def _sampled(self, first: Array, end: Array) -> Parabolas:
        """The parabola through three points, with four times the error that it has at two more."""
        lo, hi = values_at(first, F32), values_at(end - 1, F32)
        width = hi - lo
        values, errors = np.array([self._exact.estimate(lo + width * k / 4) for k in range(5)]).swapaxes(0, 1)
        with np.errstate(all="ignore"):
            bend = np.nan_to_num(2 * (values[0] - 2 * values[2] + values[4]) / width**2)
            misses = [values[k] - (3 * values[2 * k - 2] + 6 * values[2] - values[6 - 2 * k]) / 8 for k in (1, 3)]
            spread = np.nan_to_num(16 * (np.abs(misses).max(axis=0) + errors.max(axis=0)) / width**2, nan=np.inf)
            found = self._through_ends(first, lo, hi, bend, spread)
            saturated = np.where(np.abs(values) >= 2.0**129, np.copysign(_FAR, values), values)
            is_constant = (np.all(saturated == saturated[0], axis=0) | np.isnan(values).all(axis=0)) & np.isfinite(
                errors
            ).all(axis=0)
            is_constant &= ~(np.abs(saturated[0]) < 2.0**129) | (np.abs(values[0]) <= errors[0] + _FAINT)
        flat = _constant(first, saturated[0], np.where(np.abs(saturated[0]) < 1, errors.max(axis=0), 0))
        return Parabolas(*(np.where(is_constant, *pair) for pair in zip(flat, found, strict=True)))


def _constant(first: Array, value: Array | float, error: Array | float) -> Parabolas:
    zeros = np.zeros(len(first))
    return Parabolas(
        first.copy(),
        zeros,
        np.broadcast_to(value, zeros.shape).astype(float),
        zeros.copy(),
        zeros.copy(),
        error + zeros,
    )


def _divided(first: Array, end: Array, size: int) -> tuple[Array, Array]:
    """At every multiple of 2^size."""
    counts = ((end - 1) >> size) - (first >> size) + 1
    owners = np.repeat(np.arange(len(first)), counts)
    starts = (np.arange(counts.sum()) - (np.cumsum(counts) - counts)[owners] + (first >> size)[owners]) << size
    return np.maximum(starts, first[owners]), np.minimum(starts + (1 << size), end[owners])
