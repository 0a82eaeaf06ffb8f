"""The numerical core: least squares to guess the degree that a form needs, and a linear program for coefficients."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import linprog

from mathlib.core.floats import Array

NO_DEGREE = 99

_FIRST_ROWS, _ADDED_ROWS, _ROUNDS = 60, 24, 6


class Goals(NamedTuple):
    """P(t) should be near `middle`, give or take `room`. Where `room` is infinite, anything goes."""

    t: Array
    middle: Array
    room: Array


class Limits(NamedTuple):
    """sense (P(t) - limit) must be at least 0, and should be as many times `unit` as can be."""

    t: Array
    limit: Array
    sense: Array
    unit: Array


def _powers(t: Array, count: int) -> Array:
    columns = np.empty((*t.shape[:-1], count, t.shape[-1]))
    columns[..., 0, :] = 1
    for k in range(1, count):
        columns[..., k, :] = columns[..., k - 1, :] * t
    return columns.swapaxes(-1, -2)


def _spread(t: Array) -> Array:
    """Weights that make points count as if they were Chebyshev nodes, so that least squares is nearly minimax."""
    lo, hi = t.min(axis=-1, keepdims=True), t.max(axis=-1, keepdims=True)
    order = np.argsort(t, axis=-1)
    angle = np.arccos(np.clip(1 - 2 * (np.take_along_axis(t, order, -1) - lo) / np.maximum(hi - lo, 1e-300), -1, 1))
    weights = np.empty_like(t)
    np.put_along_axis(weights, order, np.gradient(angle, axis=-1) + 0.1 / t.shape[-1], -1)
    return np.sqrt(weights)


def guess_degrees(goals: Goals, most: int) -> Array:
    """For each row of points, about the least degree that stays within the room; else NO_DEGREE.

    One QR factorisation gives the residuals of every degree. Their weighted mean size bounds the minimax error from
    below, and their greatest size from above.
    """
    t, middle, room = goals
    most = min(most, t.shape[1] - 1)
    if most < 1:
        return np.zeros(len(t), int)
    with np.errstate(all="ignore"):
        lo, hi = t.min(axis=1, keepdims=True), t.max(axis=1, keepdims=True)
        centred = t - np.where(np.minimum(abs(lo), abs(hi)) > (hi - lo) / 8, (lo + hi) / 2, 0)
        spread = _spread(t)
        matrix = _powers(centred / np.maximum(abs(centred).max(axis=1, keepdims=True), 1e-300), most + 1)
        matrix = matrix * (spread / room)[..., None]
        basis = np.linalg.qr(np.nan_to_num(matrix / np.maximum(abs(matrix).max(axis=1, keepdims=True), 1e-300)))[0]
        wanted = (middle / room * spread)[..., None]
        residuals = wanted - np.cumsum(basis * (basis * wanted).sum(axis=1, keepdims=True), axis=2)
        greatest = abs(residuals / spread[..., None]).max(axis=1)
        least = (residuals**2).sum(axis=1) / abs(residuals * spread[..., None]).sum(axis=1)
        fits = np.fmin(greatest, np.maximum(1.15 * least, greatest / 3)) <= 1
    return np.where(fits.any(axis=1), fits.argmax(axis=1), NO_DEGREE)


def solve(goals: Goals, limits: Limits, degree: int, rounded: type | None) -> tuple[Array, float] | None:
    """The coefficients that keep furthest inside the limits, and that distance. None if there is no answer.

    The program solves for a correction to the least-squares fit, in an orthonormal basis, so that the solver's own
    tolerance is far below any limit's unit. It starts with few limits and takes in those that the answer breaks.
    """
    scale = max(float(abs(goals.t).max()), 1e-300)
    spread = _spread(goals.t) if len(goals.t) > 1 else np.ones(1)
    matrix = _powers(goals.t / scale, degree + 1) * (spread / goals.room)[:, None]
    sizes = abs(matrix).max(axis=0)
    if len(matrix) <= degree or not (np.isfinite(sizes) & (sizes > 0)).all():
        return None
    basis, triangle = np.linalg.qr(matrix / sizes)
    if abs(np.diag(triangle)).min() < 1e-15:
        return None
    to_powers = solve_triangular(triangle, np.eye(degree + 1)) / sizes[:, None]
    start = to_powers @ (basis.T @ (goals.middle / goals.room * spread))
    powers = _powers(limits.t / scale, degree + 1)
    slack = limits.sense * (powers @ start - limits.limit) / limits.unit
    slopes = powers @ to_powers * (limits.sense / limits.unit)[:, None]
    if not (np.isfinite(slack).all() and np.isfinite(slopes).all()):
        return None
    found = _widest_margin(slack, slopes)
    if found is None:
        return None
    scales = scale ** np.arange(degree + 1.0)
    coefficients = (start + to_powers @ found[0]) / scales
    return (_round_in_turn(coefficients, matrix * scales, rounded) if rounded else coefficients), found[1]


def _widest_margin(slack: Array, slopes: Array) -> tuple[Array, float] | None:
    """Maximises the least of slack + slopes @ correction, up to 1."""
    count = slopes.shape[1]
    correction, margin, margins = np.zeros(count), 1.0, slack
    chosen = _least_of_each_stretch(margins, 2 * _FIRST_ROWS, np.inf)
    for _ in range(_ROUNDS if len(slack) else 0):
        rows = np.column_stack([-slopes[chosen], np.ones(len(chosen))])
        sizes = abs(rows).max(axis=1)
        bounds = [(-100, 100)] * count + [(None, 1)]
        limits = np.minimum(slack[chosen] / sizes, 1e6)
        solved = linprog([0] * count + [-1], rows / sizes[:, None], limits, bounds=bounds, options={"presolve": False})
        if solved.x is None:
            return None
        correction, margin = solved.x[:-1], float(solved.x[-1])
        margins = slack + slopes @ correction
        if margin < -0.5 or margins.min() > margin - max(0.1 * abs(margin), 0.002):
            break
        chosen = np.union1d(chosen, _least_of_each_stretch(margins, 4 * _ADDED_ROWS, margin))
    return correction, float(margins.min(initial=margin))


def _least_of_each_stretch(margins: Array, stretches: int, below: float) -> Array:
    size = -(-len(margins) // stretches) or 1
    padded = np.pad(margins, (0, -len(margins) % size), constant_values=np.inf).reshape(-1, size)
    least = padded.argmin(axis=1) + size * np.arange(len(padded))
    return least[margins[least] < below]


def _round_in_turn(coefficients: Array, matrix: Array, rounded: type) -> Array:
    """From the constant term up, letting the later coefficients make up for each rounding."""
    for k in range(len(coefficients)):
        lost = coefficients[k] - float(rounded(coefficients[k]))
        coefficients[k] -= lost
        sizes = abs(matrix[:, k + 1 :]).max(axis=0)
        if np.isfinite(lost) and len(sizes) and (np.isfinite(sizes) & (sizes > 0)).all():
            coefficients[k + 1 :] += np.linalg.lstsq(matrix[:, k + 1 :] / sizes, matrix[:, k] * lost)[0] / sizes
    return coefficients
