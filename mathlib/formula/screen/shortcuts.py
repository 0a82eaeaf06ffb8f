"""Where pairs lose their accuracy toward zero or infinity, a series takes over.

Sample inputs show where a series is worth having. Its error bound is rigorous, and does not rest on those samples.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from mpmath import libmp

from mathlib.core.floats import Array
from mathlib.formula import intervals, series
from mathlib.formula.intervals import IndeterminateError, UndecidedError, Value
from mathlib.formula.screen import balls, pairs
from mathlib.formula.screen.evaluation import Estimator, Shortcut, pair_of
from mathlib.formula.screen.lanes import Lane, cases
from mathlib.formula.screen.pairs import BallPair
from mathlib.formula.screen.waves import Wave, wave_of
from mathlib.formula.series import Expansion, NoSeriesError, Series
from mathlib.formula.tree import Call, Node, variables_of, walk
from mathlib.reference.precise import LOCK, mp

_ENDS = [(side, at_infinity) for at_infinity in (False, True) for side in (1, -1)]
_PROBES = np.ldexp(np.float64(np.float32(math.sqrt(1.5))), [*range(-125, -20, 7), *range(-20, 5)])
_RADII = [2.0**binade for binade in (4, 1, -2, -4, -7, -12, -20)]
_WEAK = 2.0**-40
"""A relative error that would leave thousands of near ties in each float32 binade."""
_ENOUGH = 2.0**-44
_WEAK_PROBES = 4
"""Fewer inaccurate samples than this may only mean that they lie beside zeros of the formula."""
_MAX_ATTEMPTS = 48
_LARGEST_ORDER = 16
_LARGEST_DIVISOR = 1 << 20


@dataclass(frozen=True)
class _Piece:
    """s^order (lead + s^gap (tail[0] + tail[1] s + ...)) / divisor, for s up to `radius`."""

    side: int
    at_infinity: bool
    radius: float
    order: Fraction
    lead: BallPair
    gap: int
    tail: tuple[tuple[float, float], ...]
    """Each coefficient, and its error with that of summing the terms."""
    divisor: float

    def covers(self, x: Lane) -> Lane:
        ends = sorted(
            end ** (-1 if self.at_infinity else 1) * self.side for end in (2.0**series.LEAST_BINADE, self.radius)
        )
        return (x >= ends[0]) & (x <= ends[1])

    def value(self, x: Lane) -> BallPair:
        size, direction = pairs.exactly(abs(x)), -1 if self.at_infinity else 1
        total = self.lead
        if self.tail:
            tail = pairs.about(*_horner(self.tail, 1 / abs(x) if self.at_infinity else abs(x)))
            total = pairs.add(total, _times_power(tail, size, Fraction(direction * self.gap)))
        total = _times_power(total, size, direction * self.order)
        return total if self.divisor == 1 else pairs.div(total, pairs.exactly(self.divisor))


def _horner(coefficients: tuple[tuple[float, float], ...], s: Lane) -> tuple[Lane, Lane]:
    value, error = map(np.float64, coefficients[-1])
    for mid, doubt in reversed(coefficients[:-1]):
        value, error = value * s + mid, error * s + doubt
    return value, error


def _times_power(a: BallPair, base: BallPair, power: Fraction) -> BallPair:
    for factor in [base] * int(abs(power)) + ([pairs.sqrt(base)] if power.denominator == 2 else []):
        a = pairs.mul(a, factor) if power > 0 else pairs.div(a, factor)
    return a


def find_shortcuts(root: Node) -> dict[Node, Shortcut]:
    finder = _Finder()
    with np.errstate(all="ignore"):
        for node in walk(root):
            for end in _ENDS if isinstance(node, Call) and node.name == "part" else ():
                assert isinstance(node, Call)
                finder.mend(node.args[0], end, is_whole=True)
    return {node: functools.partial(_by_pieces, pieces) for node, pieces in finder.pieces.items()}


def _by_pieces(pieces: list[_Piece | Wave], x: Lane, usual: Callable[[], BallPair]) -> BallPair:
    return cases(*((piece.covers(x), functools.partial(piece.value, x)) for piece in pieces), usual)


class _Finder:
    def __init__(self) -> None:
        self.pieces: dict[Node, list[_Piece | Wave]] = {}
        self._attempts = 0
        self._probed = functools.cache(_probe)
        self._expansion = functools.cache(Expansion)
        self.mend = functools.cache(self._mend)

    def _mend(self, node: Node, end: tuple[int, bool], is_whole: bool = False) -> None:
        """Gives the node a series, or else those of its operands that need one."""
        if not isinstance(node, Call) or not variables_of(node):
            return
        weak, blurred = (each[_ENDS.index(end)] for each in self._probed(node))
        is_weak = weak.sum() >= _WEAK_PROBES
        if not is_weak and not (is_whole and blurred[:_WEAK_PROBES].all()):
            return
        wanted = 4 * _PROBES[weak].max() if is_weak else _RADII[-2]
        if node.name in ("sin", "cos") and end[1] and (wave := self._wave(node, end[0])):
            self.pieces.setdefault(node, []).append(wave)
        elif piece := max(self._candidates(node, end, wanted), key=lambda each: each.radius, default=None):
            self.pieces.setdefault(node, []).append(piece)
        elif is_weak:
            for operand in node.args:
                self.mend(operand, end)

    def _wave(self, node: Call, side: int) -> Wave | None:
        with LOCK, mp.workprec(series.BITS), suppress(NoSeriesError, IndeterminateError, UndecidedError):
            return wave_of(node.name, side, self._expansion(side, True, _RADII[-1]).of(node.args[0]))
        return None

    def _candidates(self, node: Node, end: tuple[int, bool], wanted: float) -> Iterator[_Piece]:
        for radius in _RADII:
            if (radius > wanted and radius != _RADII[-1]) or self._attempts >= _MAX_ATTEMPTS:
                continue
            try:
                with LOCK, mp.workprec(series.BITS):
                    piece = _piece(self._expansion(*end, radius).of(node), end, radius)
            except (NoSeriesError, IndeterminateError):
                return
            except UndecidedError:
                piece = None
            self._attempts += 1
            if piece:
                yield piece
                if piece.radius >= radius / 4:
                    return


def _probe(node: Node) -> tuple[Array, Array]:
    """A row for each end: where the error is large, and where it would hide the side of a tie."""
    x = np.concatenate([side * np.float32(1 / _PROBES if far else _PROBES).astype(np.float64) for side, far in _ENDS])
    value = Estimator(node, {}, [x] * 4).result()
    ball = pairs.whole(value)
    in_range = ~value.is_special & (abs(ball.log_size) < 600)
    weak = value.is_unknown | (in_range & (ball.error > abs(ball.mid) * _WEAK))
    blurred = in_range & (value.rest.error > 0) & (value.lead.is_zero | ~value.rest.has_sign)
    return np.broadcast_to(weak, x.shape).reshape(len(_ENDS), -1), np.broadcast_to(blurred, x.shape).reshape(4, -1)


def _piece(expansion: Series, end: tuple[int, bool], radius: float) -> _Piece | None:
    """With the radius cut to where it is accurate enough."""
    order, terms = expansion.order, expansion.terms
    if expansion.logs or not terms or order.denominator > 2 or abs(order) > _LARGEST_ORDER:
        raise NoSeriesError
    lead, doubt = _float(terms[0])
    if not doubt < abs(lead) * _ENOUGH:
        raise NoSeriesError
    # As in `lowering`, dividing last keeps x / 6 exact where it is a tie.
    fraction = Fraction(lead).limit_denominator(_LARGEST_DIVISOR)
    divisor = float(fraction.denominator if float(fraction) == lead else 1)
    terms = tuple(intervals.mul(term, intervals.point(divisor)) for term in terms)
    gap = next((k for k, term in enumerate(terms) if k and not series.is_negligible(term)), len(terms))
    # A term that is negligible but not zero goes into the lead, at its largest.
    skipped = functools.reduce(
        intervals.add, (intervals.mul(term, _powers(radius, k)) for k, term in enumerate(terms[1:gap], 1)), terms[0]
    )
    tail = tuple((mid, error + abs(mid) * 4 * series.TERMS * balls.ROUNDOFF) for mid, error in map(_float, terms[gap:]))
    for reach in (radius / 2**k for k in range(8)):
        value, error = _horner(tail, reach) if tail else (0, 0)
        if error * reach**gap < abs(lead) * divisor * _ENOUGH and abs(value) * reach**gap < abs(lead) * divisor / 2:
            return _Piece(*end, reach, order, pair_of(skipped), gap, tail, divisor)
    return None


def _powers(radius: float, k: int) -> Value:
    return intervals.Interval(libmp.fzero, libmp.from_float(radius**k))


def _float(term: Value) -> tuple[float, float]:
    """A midpoint and an error."""
    if isinstance(term, float):
        return 0.0, 0.0
    if max(map(intervals.magnitude, term)) > 400:
        raise NoSeriesError
    lo, hi = map(libmp.to_float, term)
    return (lo + hi) / 2, (hi - lo) / 2 + max(abs(lo), abs(hi)) * 4 * balls.ROUNDOFF + 2.0**-1000
