"""Numbers kept as a leading part, exact where possible, plus the rest.

So 1 + erf(x) cancels exactly, and x y / (1 + exp(-x)) is known to lie just below x y, even where that is a tie.
Every rule is sound for any two balls: exactness of the lead only keeps bounds tight.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mathlib.formula.screen import balls
from mathlib.formula.screen.balls import ZERO, Ball, negated, over, plus, tidy, times, two_sum, unscaled
from mathlib.formula.screen.lanes import (
    Lane,
    cases,
    common_rule,
    floor,
    pick,
    product_residue,
    root,
    rule,
    shared_rule,
    with_sign,
)


class BallPair(NamedTuple):
    """The sum of two balls. An infinity or NaN is in `lead.mid`, and an infinite `lead.error` means unknown."""

    lead: Ball
    rest: Ball

    @property
    def is_special(self) -> Lane:
        return ~(self.lead.size < math.inf)

    @property
    def is_zero(self) -> Lane:
        return self.lead.is_zero & self.rest.is_zero

    @property
    def is_nan(self) -> Lane:
        return self.lead.mid != self.lead.mid

    @property
    def is_unknown(self) -> Lane:
        return self.lead.error == math.inf

    @property
    def is_indeterminate(self) -> Lane:
        return self.lead.tag < 0


def exactly(value: Lane) -> BallPair:
    """For a number that is in range, infinite or NaN."""
    return BallPair(unscaled(value), ZERO)


ONE, NAN, UNKNOWN = exactly(1.0), exactly(math.nan), BallPair(unscaled(0.0, math.inf), ZERO)
INDETERMINATE = BallPair(NAN.lead._replace(tag=np.float64(-1)), ZERO)
"""A NaN from a form such as 0/0, which may have a limit."""


def about(value: Lane, error: Lane) -> BallPair:
    return cases((abs(value) + error < math.inf, lambda: of_ball(tidy(unscaled(value, error)))), lambda: UNKNOWN)


def of_ball(ball: Ball) -> BallPair:
    return cases((ball.error == 0, lambda: BallPair(ball, ZERO)), lambda: BallPair(ZERO, ball))


def _joined(lead: Ball, rest: Ball) -> BallPair:
    """The sum as a pair. It is unknown if a power of e has overflowed."""
    lost = ~(abs(lead.power) + abs(lead.slack) + abs(rest.power) + abs(rest.slack) < 2.0**1010)
    return cases((lost, lambda: UNKNOWN), (lead.is_zero, lambda: of_ball(rest)), lambda: BallPair(lead, rest))


def whole(a: BallPair) -> Ball:
    return plus(a.lead, a.rest)


def neg(a: BallPair) -> BallPair:
    return BallPair(negated(a.lead), negated(a.rest))


@common_rule
def _token(a: BallPair) -> BallPair:
    """1 or -1 for an ordinary number, since only its sign matters beside a zero or an infinity."""

    def sign() -> BallPair:
        ball = whole(a)
        return pick(ball.has_sign, exactly(with_sign(1.0, ball.mid)), UNKNOWN)

    return cases((a.is_special | a.is_zero, lambda: a), sign)


def _by_ieee(operation: Callable[[Lane, Lane], Lane], a: BallPair, b: BallPair) -> BallPair:
    result = operation(a.lead.mid, b.lead.mid)
    return cases(
        (a.is_nan, lambda: a),
        (b.is_nan, lambda: b),
        (a.is_unknown | b.is_unknown, lambda: UNKNOWN),
        (result != result, lambda: INDETERMINATE),
        lambda: exactly(result),
    )


@common_rule
def add(a: BallPair, b: BallPair) -> BallPair:
    def alike() -> BallPair:
        total, lost = two_sum(a.lead.mid, b.lead.mid)
        lead = tidy(a.lead._replace(mid=total, error=a.lead.error + b.lead.error))
        return BallPair(lead, tidy(a.lead._replace(mid=lost, error=ZERO.error)))

    def finite() -> BallPair:
        leads = cases(
            (a.lead.is_zero, lambda: BallPair(b.lead, ZERO)),
            (b.lead.is_zero, lambda: BallPair(a.lead, ZERO)),
            (balls.share_scale(a.lead, b.lead), alike),
            lambda: pick(balls.is_larger(a.lead, b.lead), BallPair(a.lead, b.lead), BallPair(b.lead, a.lead)),
        )
        return _joined(leads.lead, plus(leads.rest, plus(a.rest, b.rest)))

    return cases((a.is_special | b.is_special, lambda: _by_ieee(lambda x, y: x + y, a, b)), finite)


@common_rule
def mul(a: BallPair, b: BallPair) -> BallPair:
    def leads() -> BallPair:
        mid, scale = a.lead.mid * b.lead.mid, balls.product_scale(a.lead, b.lead)
        error = abs(a.lead.mid) * b.lead.error + a.lead.error * b.lead.size
        residue = Ball(product_residue(a.lead.mid, b.lead.mid, mid), ZERO.error, *scale)
        return BallPair(tidy(Ball(mid, error, *scale)), tidy(residue))

    def finite() -> BallPair:
        first = cases((a.lead.is_zero | b.lead.is_zero, lambda: BallPair(ZERO, ZERO)), leads)
        others = plus(times(a.lead, b.rest), cases((a.rest.is_zero, lambda: ZERO), lambda: times(a.rest, whole(b))))
        return _joined(first.lead, plus(first.rest, others))

    def zero() -> BallPair:
        return exactly(0.0 * _token(a).lead.mid * _token(b).lead.mid)

    return cases(
        (a.is_special | b.is_special, lambda: _by_ieee(lambda x, y: x * y, _token(a), _token(b))),
        (a.is_zero | b.is_zero, zero),
        finite,
    )


def square(a: BallPair) -> BallPair:
    return mul(a, a)


def isnan(a: BallPair) -> BallPair:
    return pick(a.is_unknown | a.is_indeterminate, UNKNOWN, exactly(pick(a.is_nan, 1.0, 0.0)))


def _can_lead(ball: Ball) -> Lane:
    """Whether its midpoint, with its scale, is one definite number."""
    return (ball.slack == 0) | (ball.tag != 0)


def _corrected(guess: Ball, excess: Callable[[BallPair], BallPair], slope: Ball) -> BallPair:
    """One Newton step from the midpoint of `guess`. `excess` gives the residual, and `slope` its derivative."""
    lead = guess._replace(error=ZERO.error)
    left = excess(BallPair(lead, ZERO))
    return cases((left.is_special, lambda: UNKNOWN), lambda: _joined(lead, over(whole(left), slope)))


@shared_rule
def div(a: BallPair, b: BallPair) -> BallPair:
    def finite() -> BallPair:
        divisor = whole(b)
        return cases((divisor.has_sign, lambda: quotient(over(whole(a), divisor), divisor)), lambda: UNKNOWN)

    def quotient(guess: Ball, divisor: Ball) -> BallPair:
        is_rough = a.lead.is_zero | b.lead.is_zero | ~_can_lead(guess) | ~guess.has_sign
        return cases(
            (is_rough, lambda: _joined(ZERO, guess)),
            lambda: _corrected(guess, lambda lead: add(a, neg(mul(lead, b))), divisor),
        )

    is_ieee = a.is_special | b.is_special | a.is_zero | b.is_zero
    return cases((is_ieee, lambda: _by_ieee(lambda x, y: x / y, _token(a), _token(b))), finite)


@shared_rule
def sqrt(a: BallPair) -> BallPair:
    def positive(ball: Ball) -> BallPair:
        mid = root(ball.mid)
        guess = Ball(mid, ball.error / mid + mid * balls.ROUNDOFF, ball.power / 2, ball.slack / 2, ball.tag)
        return cases(
            (a.lead.is_zero | ~_can_lead(guess), lambda: BallPair(ZERO, guess)),
            lambda: _corrected(guess, lambda lead: add(a, neg(mul(lead, lead))), guess._replace(mid=2 * mid)),
        )

    return cases((a.is_zero, lambda: a), lambda: of_positive(a, positive))


def of_positive(a: BallPair, function: Callable[[Ball], BallPair]) -> BallPair:
    """For a function that is NaN below zero and infinite at infinity. `a` must not be zero."""

    def finite() -> BallPair:
        ball = whole(a)
        return cases((~ball.has_sign, lambda: UNKNOWN), (ball.mid < 0, lambda: NAN), lambda: function(ball))

    return cases((a.is_special, lambda: pick(a.lead.mid < 0, NAN, a)), finite)


@common_rule
def order(a: BallPair, b: BallPair) -> BallPair:
    """-1, 0 or 1, unless it is NaN or unknown."""
    same_infinity = (a.lead.mid == b.lead.mid) & (abs(a.lead.mid) == math.inf)
    sign = _token(cases((same_infinity, lambda: exactly(0.0)), (b.is_zero, lambda: a), lambda: add(a, neg(b))))
    return pick(abs(sign.lead.mid) == math.inf, exactly(with_sign(1.0, sign.lead.mid)), sign)


@rule
def is_within(a: BallPair, radius: Lane) -> Lane:
    """Whether |a| is surely below `radius`. It serves `near`, where both branches are right close to the radius."""

    def finite() -> Lane:
        value, error = balls.plain(whole(a))
        return abs(value) + error < radius

    return cases((a.is_special, lambda: np.False_), finite)


@shared_rule
def floor_of(a: BallPair) -> BallPair:
    def finite() -> BallPair:
        lead, rest = balls.plain(a.lead), balls.plain(a.rest)
        high, low = two_sum(lead.value, rest.value)
        guess = add(about(floor(high), 0.0), about(pick(floor(high) == high, floor(low), 0.0), 0.0))
        guess = cases((order(a, guess).lead.mid < 0, lambda: add(guess, neg(ONE))), lambda: guess)
        below, above = order(a, guess), order(a, add(guess, ONE))
        return pick(~below.is_special & (below.lead.mid >= 0) & (above.lead.mid < 0), guess, UNKNOWN)

    is_float = a.rest.is_zero & a.lead.is_unscaled & (a.lead.error == 0)
    return cases((a.is_special, lambda: a), (is_float, lambda: exactly(floor(a.lead.mid))), finite)
