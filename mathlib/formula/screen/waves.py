"""sin(c x + d) at large x, where c x is not a float and 106 bits of it say nothing about its angle."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from mpmath import libmp

from mathlib.formula import intervals
from mathlib.formula.intervals import Interval
from mathlib.formula.screen import functions, pairs
from mathlib.formula.screen.balls import tidy, two_sum, unscaled
from mathlib.formula.screen.evaluation import pair_of
from mathlib.formula.screen.lanes import Lane, floor, product_residue
from mathlib.formula.screen.pairs import BallPair
from mathlib.formula.series import Series
from mathlib.reference.precise import mp

_LEAST = 2.0**20
_CHUNKS = 3
"""How many float64s c is split into. What they leave of c is small enough to multiply by the largest float32."""
_SUMMING_ERROR = 2.0**-96
"""Bounds the error of summing six fractions of a turn in two floats."""


@dataclass(frozen=True)
class Wave:
    """The angle is 2 pi (|x| (sum(`chunks`) + `rest`) + `phase`). Whole turns are dropped from each exact product."""

    name: str
    side: int
    chunks: tuple[float, ...]
    rest: BallPair
    phase: BallPair
    turn: BallPair

    def covers(self, x: Lane) -> Lane:
        return (x * float(self.side) >= _LEAST) & (abs(x) <= 2.0**150)

    def value(self, x: Lane) -> BallPair:
        high, low = np.float64(0), np.float64(0)
        for chunk in self.chunks:
            product = abs(x) * chunk
            for part in (product, product_residue(abs(x), np.float64(chunk), product)):
                high, lost = two_sum(high, part - floor(part + 0.5))
                low = low + lost
        turns = BallPair(tidy(unscaled(high)), tidy(unscaled(low, _SUMMING_ERROR)))
        turns = pairs.add(turns, pairs.add(pairs.mul(pairs.exactly(abs(x)), self.rest), self.phase))
        return functions.transcendental(self.name, pairs.mul(turns, self.turn))


def wave_of(name: str, side: int, angle: Series) -> Wave | None:
    """If `angle`, a series at infinity, is a straight line."""
    if angle.order != -1 or angle.logs or len(angle.terms) > 2:
        return None
    turn = Interval(*(libmp.mpf_shift(libmp.mpf_pi(mp.prec, rounding), 1) for rounding in "fc"))
    rate, phase = (intervals.div(term, turn) for term in (*angle.terms, 0.0)[:2])
    chunks: list[float] = []
    while len(chunks) < _CHUNKS and isinstance(rate, Interval) and abs(intervals.magnitude(rate.lo)) < 300:
        chunks.append(libmp.to_float(rate.lo))
        rate = intervals.add(rate, intervals.point(-chunks[-1]))
    return Wave(name, side, tuple(chunks), pair_of(rate), pair_of(phase), pair_of(turn)) if chunks else None
