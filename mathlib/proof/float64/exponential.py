"""exp, exp2, expm1 and tanh, each in three steps. The exponent is (k + t) ln 2.

1. The program's k is whole, and leaves |t| at most about 1/2.
2. For any such k and t, the series gives a pair of floats close to 2^t, or to 2^t - 1.
3. For each k in turn and any such pair, the result is accurate.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from mathlib.algorithms.float64.parts import TINY
from mathlib.core.formats import F64
from mathlib.proof.float64 import series
from mathlib.proof.float64.evaluation import Evaluation, Subject
from mathlib.proof.float64.forms import Taylor, require, two_to
from mathlib.proof.float64.rounding import Quantity
from mathlib.proof.float64.steps import (
    Range,
    above,
    below,
    both_signs,
    cover,
    pair_near,
    require_accurate,
    require_copy,
    require_pair_near,
    require_tiny_is_kept,
    require_whole,
    require_within,
    whole_numbers,
)

_EXCESSES = (-0.2929, 0.41422)
"""The range of 2^t - 1."""
_POWER_ERROR, _POWER_LOW = 2.0**-59.65, 2.0**-30
_EXCESS_ERROR, _EXCESS_LOW = 2.0**-62, 2.0**-44
"""What step 2 shows of its pairs: their errors, and the size of their low parts."""


@dataclass(frozen=True)
class Exponent:
    given: Callable[[Taylor], dict[str, Quantity]]
    """The program's values, for an exponent of so many octaves."""
    octaves: Range
    largest_t: float = 0.500001
    spacing: int = 1
    """The gap between the floats that hold consecutive values of k."""

    @property
    def ks(self) -> range:
        return range(round(self.octaves[0]), round(self.octaves[1]) + 1)

    def at(self, first_k: int, last_k: int, t: Taylor) -> dict[str, Quantity]:
        k, shifted = whole_numbers(first_k, last_k, self.spacing)
        return {"shifted": shifted, **self.given(k + t)}


def in_octaves(low: float, high: float) -> Range:
    """A range that holds this one over ln 2, with room for the error of a computed exponent."""
    return float((series.LOG2_E * low).bounds[0]) - 0.001, float((series.LOG2_E * high).bounds[1]) + 0.001


def _of_argument(low: float, high: float) -> Exponent:
    return Exponent(lambda octaves: {"x": Quantity.of(octaves * series.LN2, low, high)}, in_octaves(low, high))


def _reduction(subject: Subject, exponent: Exponent) -> None:
    octaves = Taylor.between(*exponent.octaves)

    def claim(run: Evaluation) -> None:
        k = require_whole(run["shifted"], exponent.ks[0], exponent.ks[-1], exponent.spacing)
        require_within(octaves - k, exponent.largest_t, "|t|")

    subject.check(exponent.given(octaves), claim)
    least, greatest = (series.expm1(series.LN2 * (sign * exponent.largest_t)).bounds for sign in (-1, 1))
    require(_EXCESSES[0] <= least[0] and greatest[1] <= _EXCESSES[1], "2^t - 1 stays in its range")


def _series(subject: Subject, exponent: Exponent, ts: Range, name: str, error: float, low_part: float) -> None:
    """The "power" is close to 2^t, and the "excess" to 2^t - 1 unless k is 0."""
    is_power = name == "power"
    ks = [(exponent.ks[0], -1), *[(0, 0)] * is_power, (1, exponent.ks[-1])]

    def claim(low: float, high: float) -> None:
        t = Taylor.between(low, high)
        truth = series.expm1(t * series.LN2) + is_power
        for first, last in (each for each in ks if each[0] <= each[1]):
            subject.check(exponent.at(first, last, t), lambda run: require_pair_near(run, name, truth, error, low_part))

    cover(*ts, claim, pieces=4)


def power_of_e(subject: Subject, exponent: Exponent, by_binade: bool = False) -> None:
    """`by_binade` takes longer, but allows twice the error where 2^t >= 1, since a ULP is twice as large there."""
    _reduction(subject, exponent)
    size, (least, greatest) = exponent.largest_t, _EXCESSES
    halves = [((-size, 0.0), (least, 0.0), _POWER_ERROR), ((0.0, size), (0.0, greatest), 2 * _POWER_ERROR)]
    for ts, excesses, error in halves if by_binade else [((-size, size), _EXCESSES, _POWER_ERROR)]:
        _series(subject, exponent, ts, "power", error, _POWER_LOW)
        t, power = Taylor.between(*ts), Taylor.between(*excesses) + 1
        pair = pair_near("power", power, error, _POWER_LOW)
        for k in exponent.ks:
            subject.check(exponent.at(k, k, t) | pair, partial(require_accurate, "scaled", power * two_to(k)))


def saturates(subject: Subject, name: str, domain: Range, unit: Taylor, result: str, lowest: float = 0.0) -> None:
    """Beyond the domain, the result is the correctly rounded one. The exponent is `unit` times the named value."""
    least_octave = -1075 if lowest == 0 else -54
    low, high = ((unit * series.LOG2_E * end).bounds for end in domain)
    require(low[1] < least_octave - 0.01 and high[0] > 1024.01, "the true result saturates too")
    for first, last, limit in ((-math.inf, below(domain[0]), lowest), (above(domain[1]), math.inf, math.inf)):
        require_copy(subject, {name: Quantity.beyond(first, last)}, result, Quantity.exactly(limit))


def exp(subject: Subject) -> None:
    domain = (-745.5, 710.0)
    power_of_e(subject, _of_argument(*domain))
    _passes_on_scaled(subject, domain, Taylor.of(1))


def exp2(subject: Subject) -> None:
    domain = (-1075.5, 1024.25)
    power_of_e(subject, Exponent(lambda octaves: {"x": Quantity.of(octaves, *domain)}, domain, 0.5, spacing=2))
    _passes_on_scaled(subject, domain, series.LN2)


def _passes_on_scaled(subject: Subject, domain: Range, unit: Taylor) -> None:
    saturates(subject, "x", domain, unit, "scaled")
    require(subject.labels["scaled"] == subject.labels["result"], "the scaled power is the result")


def _from_excess(subject: Subject, exponent: Exponent, name: str, function: Callable[[Taylor], Taylor]) -> None:
    """For k other than 0, the named value is this function of the exponential minus one."""
    _reduction(subject, exponent)
    _series(subject, exponent, (-exponent.largest_t, exponent.largest_t), "excess", _EXCESS_ERROR, _EXCESS_LOW)
    t = Taylor.within(exponent.largest_t)

    def claim(k: int, low: float, high: float) -> None:
        excess = Taylor.between(low, high)
        given = exponent.at(k, k, t) | pair_near("excess", excess, _EXCESS_ERROR, _EXCESS_LOW)
        subject.check(given, partial(require_accurate, name, function((excess + 1) * two_to(k) - 1)))

    for k in exponent.ks:
        if k:
            cover(*_EXCESSES, partial(claim, k))


def _near_zero(
    subject: Subject, exponent: Exponent, name: str, function: Callable[[Taylor], Taylor], low: float, high: float
) -> None:
    """For k = 0, the error must be small beside a small result, so the program is followed from end to end."""

    def claim(start: float, end: float) -> None:
        t = Taylor.between(start, end)
        subject.check(exponent.at(0, 0, t), partial(require_accurate, name, function(series.expm1(t * series.LN2))))

    cover(low, high, claim)


def expm1(subject: Subject) -> None:
    domain = (-40.0, 710.0)
    require_tiny_is_kept(subject, TINY, series.expm1_over_x)
    saturates(subject, "x", domain, Taylor.of(1), "result", lowest=-1.0)
    exponent = _of_argument(*domain)
    _from_excess(subject, exponent, "result", lambda excess: excess)
    for low, high in both_signs(TINY, exponent.largest_t):
        _near_zero(subject, exponent, "result", lambda excess: excess, low, high)


def tanh(subject: Subject) -> None:
    """The program finds -tanh |x|, which is e / (e + 2) with e = expm1(-2 |x|)."""
    tiny, limit = 2.0**-30, 20.0
    require_tiny_is_kept(subject, tiny, series.tanh_over_x)
    negative = Quantity.between(-1, 0)
    for (low, high), sign in zip(both_signs(tiny, F64.max), (1, -1), strict=True):
        x = Quantity.between(low, high)
        require_copy(subject, {"x": x}, "size", x, sign)
        require_copy(subject, {"x": x, "negative": negative}, "result", negative, -sign)
    require((series.LOG2_E * (2 * limit)).bounds[0] > 55, "1 - tanh x, which is below 2 exp(-2 x), rounds away")
    require_copy(subject, {"size": Quantity.between(above(limit), F64.max)}, "negative", Quantity.exactly(-1))

    def ratio(excess: Taylor) -> Taylor:
        return excess * series.reciprocal(excess + 2)

    exponent = Exponent(
        lambda octaves: {"size": Quantity.of(octaves * series.LN2 * -0.5, tiny, limit)}, in_octaves(-2 * limit, 0)
    )
    _from_excess(subject, exponent, "negative", ratio)
    _near_zero(subject, exponent, "negative", ratio, -exponent.largest_t, -tiny)
