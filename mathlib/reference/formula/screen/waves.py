"""sin(c x + d) at large x, where c x is not a float and 106 bits of it say nothing about its angle."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from mpmath import libmp

from mathlib.reference.formula import intervals
from mathlib.reference.formula.intervals import Interval, Value
from mathlib.reference.formula.screen import functions, pairs
from mathlib.reference.formula.screen.evaluation import pair_of
from mathlib.reference.formula.screen.lanes import Lane
from mathlib.reference.formula.screen.pairs import Pair
from mathlib.reference.formula.series import Series
from mathlib.reference.precise import mp

_LEAST = 2.0**20
_CHUNKS = 3
"""Of 53 bits each. What they leave of c is small enough to multiply by the largest float32."""


@dataclass(frozen=True)
class Wave:
    """The angle is 2 pi (|x| sum(`rates`) + `phase`). Whole turns are dropped from each exact product."""

    name: str
    side: int
    rates: tuple[Pair, ...]
    phase: Pair
    turn: Pair

    def covers(self, x: Lane) -> Lane:
        return (x * float(self.side) >= _LEAST) & (abs(x) <= 2.0**150)

    def value(self, x: Lane) -> Pair:
        products = [pairs.mul(pairs.exactly(abs(x)), rate) for rate in self.rates]
        turns = functools.reduce(pairs.add, [*map(_fraction, products[:-1]), products[-1], self.phase])
        return functions.transcendental(self.name, pairs.mul(turns, self.turn))


def _fraction(a: Pair) -> Pair:
    """Another that differs by a whole number. Each part is a float."""
    return pairs.add(*(pairs.add(part, pairs.neg(pairs.floor_of(part))) for part in map(pairs.of_ball, a)))


def wave_of(name: str, side: int, angle: Series) -> Wave | None:
    """If `angle`, a series at infinity, is a straight line."""
    if angle.order != -1 or angle.logs or len(angle.terms) > 2:
        return None
    turn = Interval(*(libmp.mpf_shift(libmp.mpf_pi(mp.prec, rounding), 1) for rounding in "fc"))
    rate, phase = (intervals.div(term, turn) for term in (*angle.terms, 0.0)[:2])
    chunks: list[Value] = []
    while len(chunks) < _CHUNKS and isinstance(rate, Interval):
        chunks.append(intervals.point(libmp.mpf_pos(rate.lo, 53)))
        rate = intervals.add(rate, intervals.neg(chunks[-1]))
    if not all(isinstance(chunk, Interval) and abs(intervals.magnitude(chunk.lo)) < 300 for chunk in chunks):
        return None
    return Wave(name, side, tuple(map(pair_of, (*chunks, rate))), pair_of(phase), pair_of(turn))
