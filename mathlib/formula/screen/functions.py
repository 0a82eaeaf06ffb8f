"""The transcendental primitives over pairs. Each widens a library function's bound by its argument's error."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mathlib.formula.screen import balls, pairs
from mathlib.formula.screen.balls import ROUNDOFF, ZERO, Ball, over, plain, plus, tidy, times, unscaled
from mathlib.formula.screen.lanes import (
    Lane,
    binade,
    cases,
    common_rule,
    larger,
    library,
    library_in_parts,
    pick,
    root,
    shared_rule,
    with_sign,
)
from mathlib.formula.screen.pairs import INDETERMINATE, NAN, ONE, UNKNOWN, BallPair, about, add, exactly, whole
from mathlib.formula.with_parameters import MONOTONIC
from mathlib.reference.entry import Real
from mathlib.reference.families import ENTRIES

_SMALL = 2.0**-26
"""Below this, two terms of a Maclaurin series are as good as a library function."""
_FAR, _FAR_SLACK = 2.0**1000, 2.0**1000 - 2.0**955
"""The power and slack that stand for an argument of exp beyond 2^960. Only the end nearer zero is a bound."""


@dataclass(frozen=True)
class _Maclaurin:
    """F(x) is `constant` + `linear` x + `next` x^`degree`, with the last term off by less than 4 |x| of itself."""

    constant: float
    linear: float
    next: float
    degree: int
    is_rounded: bool = False
    """Whether `linear` is inexact."""


@dataclass(frozen=True)
class _Primitive:
    name: str
    """In the catalog."""
    slope: Callable[[Lane], Lane]
    """Bounds |F'| over any ball that is allowed, given its midpoint."""
    reach: float = math.inf
    """The largest argument for which `slope` holds."""
    series: _Maclaurin | None = None
    at_zero: float | None = None
    """Given for a function of positive numbers only, whose argument must also be known to a thousandth."""
    at_infinity: float = 0.0


_ROOT_PI = math.sqrt(math.pi)
_FUNCTIONS = {
    "_expm1": _Primitive("expm1", lambda _: 2.0, 0.6, _Maclaurin(0, 1, 1 / 2, 2)),
    "_log1p": _Primitive("log1p", lambda _: 2.0, 0.4, _Maclaurin(0, 1, -1 / 2, 2)),
    "_sinh": _Primitive("sinh", lambda _: 2.0, 1.1, _Maclaurin(0, 1, 1 / 6, 3)),
    "_cosh": _Primitive("cosh", lambda _: 2.0, 1.1, _Maclaurin(1, 0, 1 / 2, 2)),
    "_tanh": _Primitive("tanh", lambda _: 1.0, series=_Maclaurin(0, 1, -1 / 3, 3)),
    "_atan": _Primitive("atan", lambda _: 1.0, series=_Maclaurin(0, 1, -1 / 3, 3)),
    "_erf": _Primitive("erf", lambda _: 1.2, series=_Maclaurin(0, 2 / _ROOT_PI, -2 / _ROOT_PI / 3, 3, True)),
    "_erfinv": _Primitive("erfinv", lambda _: 2.0, 0.6, _Maclaurin(0, _ROOT_PI / 2, _ROOT_PI**3 / 24, 3, True)),
    "sin": _Primitive("sin", lambda _: 1.0, series=_Maclaurin(0, 1, -1 / 6, 3)),
    "cos": _Primitive("cos", lambda _: 1.0, series=_Maclaurin(1, 0, -1 / 2, 2)),
    "j0": _Primitive("j0", lambda _: 1.0, series=_Maclaurin(1, 0, -1 / 4, 2)),
    "j1": _Primitive("j1", lambda _: 1.0, series=_Maclaurin(0, 1 / 2, -1 / 16, 3)),
    "_i0e": _Primitive("i0e", lambda x: 1.01 / larger(1.0, x * root(x)), math.inf, _Maclaurin(1, -1, 3 / 4, 2), 1.0),
    "_i1e": _Primitive("i1e", lambda x: 1 / larger(1.0, x * root(x)), math.inf, _Maclaurin(0, 1 / 2, -1 / 2, 2), 0.0),
    "_erfcx": _Primitive("erfcx", lambda x: 1.2 / larger(1.0, x * x), 2.0**500, at_zero=1.0),
    "_erfcinv": _Primitive("erfcinv", lambda y: 1 / y, 1.0, at_zero=math.inf, at_infinity=math.nan),
    "_lgamma": _Primitive("lgamma", lambda x: 1.01 / x + abs(binade(x)) + 2, at_zero=math.inf, at_infinity=math.inf),
    "_digamma": _Primitive("digamma", lambda x: 1.01 * (1 + 1 / x) / x, at_zero=-math.inf, at_infinity=math.inf),
    "_k0e": _Primitive("k0e", lambda x: 1.01 / (x * larger(1.0, root(x))), at_zero=math.inf),
    "_k1e": _Primitive("k1e", lambda x: (1.01 / x + 1.27 / root(x)) / x, at_zero=math.inf),
    "_y0": _Primitive("y0", lambda x: 1 / x + 1, at_zero=-math.inf),
    "_y1": _Primitive("y1", lambda x: 1 / (x * x) + 1, at_zero=-math.inf),
}


def _near_zero(series: _Maclaurin, a: BallPair, ball: Ball, size: Lane) -> BallPair:
    factor = tidy(unscaled(series.next, abs(series.next) * (4 * size + 4 * ROUNDOFF)))
    last = times(times(ball, ball), factor if series.degree == 2 else times(ball, factor))
    if not series.linear:
        return BallPair(unscaled(float(series.constant)), last)
    linear = unscaled(float(series.linear), abs(series.linear) * 4 * ROUNDOFF * series.is_rounded)
    result = add(a if series.linear == 1 else pairs.mul(a, pairs.of_ball(linear)), BallPair(ZERO, last))
    return add(exactly(float(series.constant)), result) if series.constant else result


def _by_library(function: _Primitive, x: Lane, doubt: Lane) -> BallPair:
    def widened() -> BallPair:
        high, low, error = library_in_parts(function.name, x)
        error = error + pick(doubt > 0, doubt * function.slope(x), 0.0)
        if low is None:
            return about(high, error)
        is_finite = abs(high) + error < math.inf
        return cases((is_finite, lambda: BallPair(tidy(unscaled(high)), tidy(unscaled(low, error)))), lambda: UNKNOWN)

    allowed = abs(x) + doubt < function.reach
    if function.at_zero is not None:
        allowed = allowed & (doubt < x * 2.0**-10)
    return cases((allowed, widened), lambda: UNKNOWN)


def _turned(name: str, a: BallPair) -> BallPair:
    """sin or cos by the addition formula, since the sum of the two parts of a large argument would be rounded."""
    (sin_lead, cos_lead), (sin_rest, cos_rest) = (
        [whole(_wave(each, *plain(part))) for each in ("sin", "cos")] for part in a
    )
    if name == "sin":
        return pairs.of_ball(plus(times(sin_lead, cos_rest), times(cos_lead, sin_rest)))
    return pairs.of_ball(plus(times(cos_lead, cos_rest), balls.negated(times(sin_lead, sin_rest))))


@shared_rule
def _wave(name: str, x: Lane, doubt: Lane) -> BallPair:
    return cases((doubt < 1, lambda: _by_library(_FUNCTIONS[name], x, doubt)), lambda: about(0.0, 1.0))


@shared_rule
def transcendental(name: str, a: BallPair) -> BallPair:
    function, is_wave = _FUNCTIONS[name], name in ("sin", "cos")

    def special() -> BallPair:
        limit = INDETERMINATE if is_wave else exactly(function.at_infinity)
        undefined = (a.lead.mid < 0) & np.bool_(function.at_zero is not None)
        return pick(undefined, NAN, pick(abs(a.lead.mid) == math.inf, limit, a))

    def at_zero() -> BallPair:
        value = function.series.constant if function.series else function.at_zero
        return exactly(float(value)) if value else a

    def finite() -> BallPair:
        ball = whole(a)
        x, doubt = plain(ball)
        size, branches = abs(x) + doubt, []
        if function.at_zero is not None:
            branches.append((ball.has_sign & (ball.mid < 0), lambda: NAN))
        if series := function.series:
            branches.append((size < _SMALL, lambda: _near_zero(series, a, ball, size)))
        if name == "_lgamma":
            branches.append(((doubt == 0) & ((x == 1) | (x == 2)), lambda: exactly(0.0)))
        if is_wave:
            branches.append(((size > 1) & (doubt > 0) & ~a.lead.is_zero, lambda: _turned(name, a)))
        return cases(*branches, lambda: _wave(name, x, doubt) if is_wave else _by_library(function, x, doubt))

    return cases((a.is_special, special), (a.is_zero, at_zero), finite)


def of_several(name: str, *args: BallPair) -> BallPair:
    """On the host only. A monotonic function lies between its values at the corners; another needs exact arguments."""
    entry, columns = ENTRIES[name.lstrip("_")], [plain(whole(a)) for a in args]
    assert isinstance(entry, Real)
    shape = np.broadcast_shapes(*(np.shape(lane) for column in columns for lane in column))
    is_known = functools.reduce(operator.and_, (~a.is_special for a in args))
    ends = []
    for x, doubt in columns:
        reach = np.where(doubt > 0, doubt + abs(x) * 4 * ROUNDOFF, 0)
        is_known = is_known & ((doubt == 0) | (name in MONOTONIC))
        ends.append([np.broadcast_to(x + side * reach, shape).ravel() for side in ((-1, 1) if reach.any() else (0,))])
    values, errors = np.swapaxes([entry.fast(*corner) for corner in itertools.product(*ends)], 0, 1)
    lo, hi = (values - errors).min(axis=0).reshape(shape)[()], (values + errors).max(axis=0).reshape(shape)[()]
    return cases((is_known & (hi - lo < math.inf), lambda: about((lo + hi) / 2, (hi - lo) * 0.501)), lambda: UNKNOWN)


@common_rule
def exp(a: BallPair, tag: Lane) -> BallPair:
    """`tag` identifies `a`, and -`tag` identifies -a, so that the errors in exp(a) exp(-a) are seen to cancel."""

    def scaled(power: Lane, slack: Lane) -> BallPair:
        return BallPair(
            Ball(ONE.lead.mid, ZERO.error, power, with_sign(slack, tag), pick(slack > 0, abs(tag), 0.0)), ZERO
        )

    def finite() -> BallPair:
        ball = whole(a)
        x, doubt = plain(ball)
        return cases(
            (abs(x) + doubt < 0.5, lambda: add(ONE, transcendental("_expm1", a))),
            (balls.is_vast(ball), lambda: scaled(with_sign(_FAR, ball.mid), np.float64(_FAR_SLACK))),
            (doubt < math.inf, lambda: scaled(x, doubt * (1 + 2.0**-20))),
            lambda: UNKNOWN,
        )

    return cases((a.is_special, lambda: pick(a.lead.mid < 0, exactly(0.0), a)), finite)


def _log_of_ball(ball: Ball) -> BallPair:
    """The power is kept as the lead, so that log(1 + exp(x)) - x cancels exactly."""
    value, error = library("log", ball.mid)
    error = pick(ball.mid == 1, 0.0, error) + ball.error / (ball.mid - ball.error) + abs(ball.slack)
    return cases(
        (abs(ball.slack) < 2.0**950, lambda: add(about(ball.power, 0.0), about(value, error))), lambda: UNKNOWN
    )


@shared_rule
def log(a: BallPair) -> BallPair:
    def positive(ball: Ball) -> BallPair:
        x, doubt = plain(ball)
        return cases(
            (abs(x - 1) + doubt < 0.25, lambda: transcendental("_log1p", add(a, pairs.neg(ONE)))),
            ((a.lead.power != 0) & (a.lead.mid > 0) & a.lead.has_sign, lambda: by_lead(ball)),
            lambda: _log_of_ball(ball),
        )

    def by_lead(ball: Ball) -> BallPair:
        ratio = pairs.of_ball(over(a.rest, a.lead))
        return cases(
            (pairs.is_within(ratio, 0.25), lambda: add(_log_of_ball(a.lead), transcendental("_log1p", ratio))),
            lambda: _log_of_ball(ball),
        )

    return cases((a.is_zero, lambda: exactly(-math.inf)), lambda: pairs.of_positive(a, positive))
