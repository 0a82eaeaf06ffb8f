"""What a function does toward an infinity: the line that it approaches, and how the rest decays or grows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath
import numpy as np

from mathlib.core.errors import CandidateError
from mathlib.core.floats import Array
from mathlib.fitting.analysis.landmarks import local_behaviour
from mathlib.proof.exact import Exact
from mathlib.reference.precise import LOCK

_BITS = 640
_EXPONENT_TERMS = ((1,), (2,), (1, 2), (1, 3), (1, 2, 3), (4,), (2, 4))
"""The powers of |x| that an exponent may have, simplest first."""


@dataclass(frozen=True)
class Tail:
    """Far out, f(x) - constant - slope x is about |x|^power 2^exponent(|x|), or logarithm log2 |x|."""

    constant: float = 0.0
    slope: float = 0.0
    power: float = 0.0
    logarithm: float = 0.0
    exponent: tuple[float, ...] = ()
    """The coefficients of |x|, x^2 and so on."""
    vanishes_at: float = math.inf
    """From this |x| on, the rest is too small to change any float32 result."""

    @property
    def line(self) -> tuple[float, float]:
        return self.constant, self.slope


def find_tail(exact: Exact, side: int) -> Tail | None:
    """`side` is -1 or 1. None if the function has no value out there."""
    with LOCK, mpmath.workprec(_BITS):
        try:
            return _tail(lambda size: mpmath.mpf(exact.precise(side * size, _BITS)), side)
        except (CandidateError, ArithmeticError):
            return None


def _tail(f: Callable[[float], Any], side: int) -> Tail | None:
    if mpmath.isnan(f(2.0**12)):
        return None
    constant, slope = _asymptote(f)

    def rest(size: float) -> Any:
        return f(size) - constant - slope * size

    def bits_of_rest(size: float) -> float:
        return float(mpmath.log(abs(rest(size)), 2))

    line = float(constant), float(side * slope)
    start = _reaches(bits_of_rest, 64)
    if start < 2.0**24 and not abs(bits_of_rest(2 * start) - bits_of_rest(start)) < 20:
        decays = bits_of_rest(start) < 0
        vanishes_at = _reaches(bits_of_rest, 30 if any(line) else 156) if decays else math.inf
        sizes = np.linspace(start, min(_reaches(bits_of_rest, 400), 8 * start), 16)
        power, exponent = _exponent(sizes, np.array([bits_of_rest(size) for size in sizes.tolist()]))
        return Tail(*line, power=power, exponent=exponent, vanishes_at=vanishes_at)
    values = [float(rest(2.0**power)) for power in (40, 41, 42)]
    if not all(math.isfinite(value) and value for value in values):
        return Tail(*line)
    return Tail(*line, *local_behaviour(values))


def _asymptote(f: Callable[[float], Any]) -> tuple[Any, Any]:
    """The constant and the slope in |x|. Each is 0 unless two far chords agree on it."""
    chords = []
    for size in (2.0**80, 2.0**110):
        near, far = f(size), f(2 * size)
        chords.append((2 * near - far, (far - near) / size))
    constant, slope = (
        far if 2.0**-60 < abs(far) < 2.0**120 and abs(far - near) < 2.0**-34 * abs(far) else mpmath.mpf(0)
        for near, far in zip(*chords, strict=True)
    )
    return constant, slope


def _reaches(bits_at: Callable[[float], float], bits: float) -> float:
    """Roughly the |x| from which the rest stays beyond 2^bits or below its inverse."""
    hi = 2.0**-6
    while hi < 2.0**24 and not (abs(bits_at(hi)) >= bits and abs(bits_at(1.3 * hi)) >= bits):
        hi *= 2
    lo = hi / 2
    for _ in range(7 if hi < 2.0**24 else 0):
        middle = (lo + hi) / 2
        lo, hi = (lo, middle) if abs(bits_at(middle)) >= bits else (middle, hi)
    return hi


def _exponent(sizes: Array, bits: Array) -> tuple[float, tuple[float, ...]]:
    """Fits bits = exponent(size) + power log2 size + a series in 1 / size, with as few terms as will do."""
    if not np.isfinite(bits).all():
        return 0.0, ()
    unit = sizes / sizes[-1]
    for corrections, residual in ((1, 1e-9), (4, 1e-6)):
        for terms in _EXPONENT_TERMS:
            columns = np.stack([unit**k for k in (*terms, *range(0, -corrections, -1))], axis=1)
            power = np.linalg.lstsq(np.column_stack([np.log2(unit), columns]), bits)[0][0]
            power = round(2 * power) / 2
            solution = np.linalg.lstsq(columns, bits - power * np.log2(unit))[0]
            if abs(power) <= 8 and np.abs(columns @ solution + power * np.log2(unit) - bits).max() < residual:
                found = {k: float(f"{c / sizes[-1] ** k:.12g}") for k, c in zip(terms, solution, strict=False)}
                return power, tuple(found.get(k, 0.0) for k in range(1, max(terms) + 1))
    return 0.0, ()
