"""Numbers with an error bound, and a range that reaches exp(1e280).

The exponent is a power of e, so that exp of any float is exact: it is 1 e^x. Where the argument of exp has an error,
that error is named by a tag, and cancels in exp(u) / (1 + exp(u)) however large u is.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mathlib.formula.screen.lanes import (
    Lane,
    binade,
    cases,
    floor,
    larger,
    library,
    pick,
    product_residue,
    rule,
    shared_rule,
)

ROUNDOFF = 2.0**-53
TINY = 2.0**-890
"""Bounds whatever is too small for `plain`."""

_RANGE = 2.0**460
"""Mantissas keep within this and its inverse, so that neither a product nor its residue leaves float64's range."""
_LEAST_ERROR = 2.0**-70
"""An error that is not zero is at least this fraction of its number, so that it cannot underflow to zero."""
_NEGLIGIBLE = -52.0
"""The logarithm of a ratio that is safely below that fraction."""
_SLIGHT = 2.0**-10
_LN2 = math.log(2)


class Ball(NamedTuple):
    """A number in (mid +- error) exp(power + slack d), for some d in [-1, 1].

    Balls with one tag have one d, unless the tag is 0. Bounds are themselves rounded to nearest, which the margins of
    each decision and of the final result allow for.
    """

    mid: Lane
    error: Lane
    power: Lane
    slack: Lane
    tag: Lane

    @property
    def size(self) -> Lane:
        return abs(self.mid) + self.error

    @property
    def is_zero(self) -> Lane:
        return self.size == 0

    @property
    def is_unscaled(self) -> Lane:
        return (self.power == 0) & (self.slack == 0)

    @property
    def has_sign(self) -> Lane:
        return abs(self.mid) > 2 * self.error

    @property
    def log_size(self) -> Lane:
        """The logarithm of its size, at most ln 2 too low if the slack is ignored."""
        return self.power + _LN2 * binade(self.size)


class FloatBall(NamedTuple):
    value: Lane
    error: Lane


def unscaled(mid: Lane, error: Lane = 0.0) -> Ball:
    return Ball(*(np.float64(each) if isinstance(each, float) else each for each in (mid, error, 0.0, 0.0, 0.0)))


ZERO = unscaled(0.0)


def negated(a: Ball) -> Ball:
    return a._replace(mid=-a.mid)


def two_sum(a: Lane, b: Lane) -> tuple[Lane, Lane]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@rule
def tidy(a: Ball) -> Ball:
    """The same number, with its mantissa in range and its error not too small."""
    size = a.size
    a = a._replace(error=pick(a.error > 0, larger(a.error, size * _LEAST_ERROR), a.error))
    return cases(((size > _RANGE) | ((size < 1 / _RANGE) & (size > 0)), lambda: _rescaled(a)), lambda: a)


@shared_rule
def _rescaled(a: Ball) -> Ball:
    shift = 2 * floor(_LN2 * binade(a.size) / 2)
    half, error = library("exp", -shift / 2)
    mid = a.mid * half * half
    error = a.error * half * half + abs(mid) * (2 * error / half + 2 * ROUNDOFF)
    return Ball(mid, error, *_product_scale(a, ZERO._replace(power=shift)))


def _product_scale(a: Ball, b: Ball) -> tuple[Lane, Lane, Lane]:
    power, lost = two_sum(a.power, b.power)
    related = (lost == 0) & ((a.slack == 0) | (b.slack == 0) | ((a.tag == b.tag) & (a.tag != 0)))
    slack = pick(related, a.slack + b.slack, abs(a.slack) + abs(b.slack) + abs(lost))
    return power, slack, pick(related & (slack != 0), larger(a.tag, b.tag), 0.0)


def product_scale(a: Ball, b: Ball) -> tuple[Lane, Lane, Lane]:
    return cases(
        (b.is_unscaled, lambda: _Scale(*a[2:])),
        (a.is_unscaled, lambda: _Scale(*b[2:])),
        lambda: _Scale(*_product_scale(a, b)),
    )


class _Scale(NamedTuple):
    power: Lane
    slack: Lane
    tag: Lane


def inverse_scale(a: Ball) -> Ball:
    return a._replace(power=-a.power, slack=-a.slack)


def share_scale(a: Ball, b: Ball) -> Lane:
    return (a.power == b.power) & (a.slack == b.slack) & ((a.slack == 0) | ((a.tag == b.tag) & (a.tag != 0)))


@rule
def times(a: Ball, b: Ball) -> Ball:
    def product() -> Ball:
        mid = a.mid * b.mid
        error = abs(product_residue(a.mid, b.mid, mid)) + abs(a.mid) * b.error + a.error * b.size
        return tidy(Ball(mid, error, *product_scale(a, b)))

    return cases((a.is_zero | b.is_zero, lambda: ZERO), product)


@rule
def over(a: Ball, b: Ball) -> Ball:
    """`b` must have a sure sign."""

    def quotient() -> Ball:
        mid = a.mid / b.mid
        product = mid * b.mid
        rest = abs((product - a.mid) + product_residue(mid, b.mid, product))
        error = (rest + a.error + abs(mid) * b.error) / (abs(b.mid) - b.error)
        return tidy(Ball(mid, error, *product_scale(a, inverse_scale(b))))

    return cases((a.is_zero, lambda: ZERO), quotient)


@rule
def plus(a: Ball, b: Ball) -> Ball:
    def alike() -> Ball:
        mid, lost = two_sum(a.mid, b.mid)
        return tidy(a._replace(mid=mid, error=a.error + b.error + abs(lost)))

    return cases((b.is_zero, lambda: a), (a.is_zero, lambda: b), (share_scale(a, b), alike), lambda: _plus_unlike(a, b))


def is_larger(a: Ball, b: Ball) -> Lane:
    """Whether |a| >= |b|, to within a factor of 2. Neither may be zero."""
    return (a.power - b.power) + _LN2 * (binade(a.size) - binade(b.size)) >= 0


@shared_rule
def _plus_unlike(a: Ball, b: Ball) -> Ball:
    first = is_larger(a, b)
    big, small = pick(first, a, b), pick(first, b, a)
    gap, lost = two_sum(small.power, -big.power)
    related = (a.tag == b.tag) & (a.tag != 0)
    spread = pick(related, abs(a.slack - b.slack), abs(a.slack) + abs(b.slack)) + abs(lost)

    def aligned() -> Ball:
        factor, error = library("exp", gap)
        mid = big.mid + small.mid * factor
        doubt = small.error * factor + small.size * (error + factor * (1.01 * spread + ROUNDOFF))
        return tidy(big._replace(mid=mid, error=big.error + doubt + abs(mid) * ROUNDOFF))

    def bounded() -> Ball:
        power = larger(a.power + abs(a.slack), b.power + abs(b.slack))
        margin = (abs(power) + abs(a.slack) + abs(b.slack)) * (4 * ROUNDOFF)
        return tidy(ZERO._replace(error=a.size + b.size, power=power + margin))

    log_ratio = gap + spread * (1 + 4 * ROUNDOFF) + _LN2 * (binade(small.size) - binade(big.size))
    negligible = big._replace(error=big.error + big.size * _LEAST_ERROR)
    return cases((log_ratio < _NEGLIGIBLE, lambda: negligible), (spread < _SLIGHT, aligned), bounded)


@rule
def plain(a: Ball) -> FloatBall:
    """As a float64. The error is infinite if it is too large for one, or too vague."""
    return cases((a.is_unscaled | a.is_zero, lambda: FloatBall(a.mid, a.error)), lambda: _plain_scaled(a))


@shared_rule
def _plain_scaled(a: Ball) -> FloatBall:
    def converted() -> FloatBall:
        half, error = library("exp", a.power / 2)
        doubt = a.error + a.size * (2 * error / half + 1.01 * abs(a.slack) + 2 * ROUNDOFF)
        return FloatBall(a.mid * half * half, doubt * half * half)

    return cases(
        (a.log_size + abs(a.slack) * (1 + 4 * ROUNDOFF) < -620, lambda: FloatBall(np.float64(0), np.float64(TINY))),
        ((a.log_size < 680) & (abs(a.slack) < _SLIGHT), converted),
        lambda: FloatBall(np.float64(0), np.float64(math.inf)),
    )


def is_vast(a: Ball) -> Lane:
    """Surely above 2^960 in size."""
    return a.has_sign & (a.log_size - abs(a.slack) * (1 + 4 * ROUNDOFF) > 667)
