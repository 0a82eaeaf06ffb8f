"""Weighted minimax polynomials, in mpmath so that every platform derives the same coefficients."""

from collections.abc import Sequence
from itertools import groupby

from mpmath import mp, mpf

from mathlib.algorithms.primitives.polynomial import Curve

Sample = tuple[mpf, mpf, mpf]
"""An argument, the value wanted there, and the weight of an error in it."""

_POINTS = 400
_MOST_EXCHANGES = 30
_MOST_TERMS = 48


def _evaluate(coefficients: Sequence[mpf], x: mpf) -> mpf:
    total = mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def _errors(coefficients: Sequence[mpf], samples: Sequence[Sample]) -> list[mpf]:
    return [(_evaluate(coefficients, x) - value) * weight for x, value, weight in samples]


def _remez(samples: Sequence[Sample], terms: int) -> list[mpf]:
    """The exchange algorithm: level the error on terms + 1 samples, then move those to the error's peaks."""
    chosen = [round((len(samples) - 1) * (index + 0.25) / (terms + 0.5)) for index in range(terms + 1)]
    for _ in range(_MOST_EXCHANGES):
        nodes = [samples[index] for index in chosen]
        rows = [[x**power for power in range(terms)] + [(-1) ** i / weight] for i, (x, _, weight) in enumerate(nodes)]
        coefficients = list(mp.lu_solve(rows, [value for _, value, _ in nodes]))[:terms]
        errors = _errors(coefficients, samples)
        runs = groupby(enumerate(errors), key=lambda each: each[1] > 0)
        peaks = [max(run, key=lambda each: abs(each[1]))[0] for _, run in runs]
        while len(peaks) > terms + 1:
            peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
        if peaks == chosen or len(peaks) <= terms:
            break
        chosen = peaks
    return coefficients


def _rounded_fit(samples: Sequence[Sample], terms: int, precision: int, constant: float | None) -> list[mpf]:
    """Fit with the constant term rounded first, so that the others make up for its rounding."""

    def rounded(value: mpf) -> mpf:
        with mp.workprec(precision):
            return +value

    free = [*map(rounded, _remez(samples, terms))] if constant is None else None
    first = free[0] if free else mpf(constant)
    if terms == 1:
        return [first]
    rest = [(x, (value - first) / x, weight * abs(x)) for x, value, weight in samples]
    refitted = [first, *map(rounded, _remez(rest, terms - 1))]
    # Where the interval has 0 inside it, the weight vanishes there and the second fit may not converge.
    failed = free and max(map(abs, _errors(refitted, samples))) > 2 * max(map(abs, _errors(free, samples)))
    return free if free and failed else refitted


def shortest(
    curve: Curve,
    interval: tuple[float, float],
    bits: float,
    precision: int,
    weight: Curve | None = None,
    constant: float | None = None,
) -> tuple[tuple[float, ...], float]:
    """The shortest polynomial with a weighted error of at most 2^-bits, and its correct bits.

    Coefficients have `precision` bits. With no `weight` the error is relative. `constant` fixes the constant term.
    """
    with mp.workprec(200):
        middle, radius = (mpf(interval[1]) + interval[0]) / 2, (mpf(interval[1]) - interval[0]) / 2
        points = [middle - radius * mp.cospi(mpf(2 * index + 1) / (2 * _POINTS)) for index in range(_POINTS)]
        values = [curve(x) for x in points]
        samples = [(x, y, weight(x) if weight else 1 / abs(y)) for x, y in zip(points, values, strict=True)]
        for terms in range(1, _MOST_TERMS + 1):
            coefficients = _rounded_fit(samples, terms, precision, constant)
            achieved = -mp.log(max(map(abs, _errors(coefficients, samples))), 2)
            if achieved >= bits:
                return tuple(map(float, coefficients)), float(achieved)
    raise ValueError(f"no polynomial of {_MOST_TERMS} terms has {bits} correct bits on {interval}")
