"""The tails of the gamma and beta distributions, at any precision, in a time that hardly grows with the parameters.

mpmath's own versions sum a series whose length does. Arguments are positive and finite, and results good to `mp.prec`.
"""

import itertools
import math
from collections.abc import Callable, Iterator

from mathlib.reference.precise import Mpf, despite_cancellation, mp

_GUARD_BITS = 24
_UNIFORM_FROM = 8
"""Times the precision. The least term of the uniform expansion is then far below it."""


def gamma_tail(a: Mpf, x: Mpf, upper: bool) -> Mpf:
    """P(a, x), or Q(a, x)."""
    size = _bits_of(a, x)
    with mp.extraprec(_GUARD_BITS):
        gap = mp.fsub(x, a, exact=True)
        with mp.extraprec(size):
            decay = a * _shortfall(x / a, gap / a)
        if a > _UNIFORM_FROM * mp.prec and decay < a / 32:
            return _side(_uniform(a, decay, gap > 0, mp.one, mp.zero), upper == (gap > 0))

        def leading() -> Mpf:
            with mp.extraprec(size):
                return mp.exp(a * mp.ln(x) - x - mp.loggamma(a + 1))

        if gap > mp.prec / 4 + 4 * mp.sqrt(a):  # DLMF 8.9.2
            terms = ((n * (a - n), gap + (2 * n + 1)) for n in itertools.count(1))
            return _side(leading() * a / _fraction(gap + 1, terms), upper)
        return _from_lower(lambda: leading() * _series(x, mp.zero, a + 1), upper, a)


def beta_tail(a: Mpf, b: Mpf, x: Mpf, upper: bool = False) -> Mpf:
    """I(a, b, x), or 1 minus that, for x < 1."""
    y = mp.fsub(1, x, exact=True)
    if x > y:
        return beta_tail(b, a, y, not upper)
    size = _bits_of(a, b)
    with mp.extraprec(_GUARD_BITS):
        total = mp.fadd(a, b, exact=True)
        gap, h = mp.fsub(mp.fmul(total, x, exact=True), a, exact=True), a * b / total
        with mp.extraprec(size):
            decay = a * _shortfall(x * total / a, gap / a) + b * _shortfall(y * total / b, -gap / b)
        if h > _UNIFORM_FROM * mp.prec and decay < h / 32:
            return _side(_uniform(h, decay, gap > 0, (b - a) / total, h / total), upper == (gap > 0))

        def leading() -> Mpf:
            with mp.extraprec(size):
                return mp.exp(a * mp.ln(x) + b * mp.log1p(-x) - log_beta(a, b))

        if gap > mp.prec / 4 + 4 * mp.sqrt(h):
            with mp.extraprec(size):  # Its terms cancel, by up to as much.
                fraction = _fraction(mp.one, _beta_terms(b, a, y), mp.prec - size)
            return _side(leading() / (b * fraction), upper)
        return _from_lower(lambda: leading() / a * _series(total * x, x, a + 1), upper, a)


def log_beta(a: Mpf, b: Mpf) -> Mpf:
    """Its error is relative to the largest of its three terms."""
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(mp.fadd(a, b, exact=True))


def _bits_of(*numbers: Mpf) -> int:
    """Of x log x before the point, rounded up, since mpmath prepares its gamma function anew for each precision."""
    return 64 * math.ceil((max(0, *map(mp.mag, numbers)) + 12) / 64)


def _shortfall(ratio: Mpf, excess: Mpf) -> Mpf:
    """excess - log(ratio), where excess = ratio - 1."""
    if not excess or abs(excess) > 0.25:
        return excess - mp.ln(ratio) if excess else excess
    with mp.extraprec(-mp.mag(excess)):
        return excess - mp.ln(mp.fadd(1, excess, exact=True))


def _side(tail: Mpf, is_wanted: bool) -> Mpf:
    return tail if is_wanted else 1 - tail


def _from_lower(lower: Callable[[], Mpf], upper: bool, a: Mpf) -> Mpf:
    if not upper:
        return lower()
    with mp.extraprec(_bits_of(1 / a)):  # The upper tail shrinks with a.
        return despite_cancellation(lambda: 1 - lower(), 2.0 ** -min(_bits_of(1 / a), 1000))


def _series(top: Mpf, stride: Mpf, bottom: Mpf) -> Mpf:
    """1 + top / bottom (1 + (top + stride) / (bottom + 1) (1 + ...)), in fixed point (DLMF 8.7.1 and 8.17.8)."""
    bits = mp.prec + _GUARD_BITS
    upper, step, lower = (int(mp.ldexp(each, bits)) for each in (top, stride, bottom))
    total = term = one = 1 << bits
    while term:
        term = term * upper // lower
        total, upper, lower = total + term, upper + step, lower + one
    return mp.ldexp(total, -bits)


def _beta_terms(a: Mpf, b: Mpf, x: Mpf) -> Iterator[tuple[Mpf, Mpf]]:
    """DLMF 8.17.23"""
    for m in itertools.count():
        yield -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)), mp.one
        yield (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)), mp.one


def _fraction(first: Mpf, terms: Iterator[tuple[Mpf, Mpf]], bits: int = 0) -> Mpf:
    """first + n1 / (d1 + n2 / (d2 + ...)), until two more steps leave `bits` bits as they are."""
    (top, top_before), (bottom, bottom_before), last = (first, mp.one), (mp.one, mp.zero), first
    for count, (numerator, denominator) in enumerate(terms):
        top, top_before = denominator * top + numerator * top_before, top
        bottom, bottom_before = denominator * bottom + numerator * bottom_before, bottom
        if count % 4 == 3:
            last, before = top / bottom, last
            if abs(last - before) <= mp.ldexp(abs(last), 8 - (bits or mp.prec)):
                break
    return last


def _uniform(h: Mpf, decay: Mpf, is_upper: bool, skew: Mpf, spread: Mpf) -> Mpf:
    """The smaller tail of exp(-h t^2 / 2) f(t), by the moments of f's Taylor series (DLMF 8.12 and 8.18).

    f = t / u, where u u' = t (1 + skew u - spread u^2). Its radius of convergence is at least sqrt(4 pi).
    """
    start, skew = mp.sqrt(2 * decay / h), skew if is_upper else -skew
    with mp.extraprec(_bits_of(decay)):
        edge = mp.exp(-decay) / mp.sqrt(2 * mp.pi * h)
        tails, wholes = [mp.erfc(mp.sqrt(decay)) / 2, edge], [mp.one, mp.zero]
    u, f, square = [mp.one], [mp.one], [mp.one]  # of u / t, its inverse and its square
    while (m := len(f)) < 3 or mp.mag(tails[m - 1] / tails[0]) - 1.8 * (m - 1) > -mp.prec:
        square.append(2 * (skew * u[m - 1] - (spread * square[m - 2] if m > 1 else 0)) / (m + 2))
        u.append((square[m] - mp.fdot(u[1:], u[:0:-1])) / 2)
        f.append(-mp.fdot(u[1:], f[::-1]))
        edge *= start
        tails.append(edge + m * tails[m - 1] / h)
        wholes.append(m * wholes[m - 1] / h)
    return mp.fdot(f, tails) / mp.fdot(f, wholes)
