"""Hurwitz's zeta function for finite s > 1, good to `mp.prec` of its own value. mpmath's has only an absolute bound."""

import itertools

from mathlib.reference.precise import Mpf, despite_cancellation, mp

_GUARD_BITS = 24


def hurwitz_zeta(s: Mpf, q: Mpf) -> Mpf:
    """q is finite and no pole. If it is negative, s is whole."""
    if q > 0:
        return _power(q, s) * _over_first_term(s, q)
    above = mp.fsub(q, mp.floor(q), exact=True)
    below, beyond = mp.fsub(1, above, exact=True), mp.fsub(1, q, exact=True)
    sign = 1 if mp.isint(s / 2) else -1
    if sign < 0 and above == below:
        return hurwitz_zeta(s, beyond)
    largest = _power(min(above, below), s)
    return largest * despite_cancellation(
        lambda: (hurwitz_zeta(s, above) + sign * (hurwitz_zeta(s, below) - hurwitz_zeta(s, beyond))) / largest
    )


def _power(q: Mpf, s: Mpf) -> Mpf:
    with mp.extraprec(_GUARD_BITS + mp.mag(s)):
        return mp.exp(-s * mp.ln(q))


def _over_first_term(s: Mpf, q: Mpf) -> Mpf:
    """Some terms, then the Euler-Maclaurin formula (DLMF 25.11.5), whose least term is about exp(s - 2 pi place)."""
    with mp.extraprec(_GUARD_BITS):
        total, term, place, count = mp.zero, mp.one, q, 0
        is_small_and_whole = s < 1 << 12 and mp.isint(s)
        while place < (s + mp.prec / 2) / 2:
            total, count = total + term, count + 1
            place = q + count
            term = (q / place) ** s if is_small_and_whole else mp.exp(-s * mp.log1p(count / q))
            if mp.mag(term * (1 + place / (s - 1))) < -mp.prec:
                return total
        total += term * (place / (s - 1) + 0.5)
        term *= s / (2 * place)
        for j in itertools.count(2, 2):
            correction = term * mp.bernoulli(j)
            if mp.mag(correction) < mp.mag(total) - mp.prec:
                break
            total += correction
            term *= (s + (j - 1)) * (s + j) / (place * place * ((j + 1) * (j + 2)))
        return total
