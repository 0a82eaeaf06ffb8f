"""I(v, x) and K(v, x), or exp(-x) I and exp(x) K, for finite v >= 0 and x > 0 of any size, good to `mp.prec`."""

import itertools
import math
from fractions import Fraction
from functools import cache

from mathlib.reference.precise import Mpf, mp

_GUARD_BITS = 32


def modified_bessel(v: Mpf, x: Mpf, second_kind: bool, scaled: bool) -> Mpf:
    sign = -1 if second_kind else 1
    with mp.extraprec(_GUARD_BITS):
        if mp.hypot(v, x) > mp.prec:
            return _debye(v, x, sign, scaled)
        value = _second_kind(v, x) if second_kind else _series(v, x)
        return value * mp.exp(-sign * x) if scaled else value


def _series(v: Mpf, x: Mpf) -> Mpf:
    """DLMF 10.25.2, for an order of either sign."""
    return (x / 2) ** v * mp.rgamma(v + 1) * mp.hyp0f1(v + 1, x * x / 4, force_series=True)


def _second_kind(v: Mpf, x: Mpf) -> Mpf:
    """DLMF 10.27.4. A whole order is moved by too little to matter, and the precision covers all that cancels."""
    if x < 1 and mp.isint(v):  # which spares the gamma function, at the high precisions that a tiny x may need
        return _of_whole_order(int(v), x)
    least = mp.ldexp(1, -mp.prec - 10)
    if abs(v - mp.nint(v)) < least:
        v = mp.fadd(mp.nint(v), least, exact=True)
    lost = 3 * x - mp.mag(v - mp.nint(v))
    with mp.extraprec(64 * math.ceil(lost / 64 + 0.5)):
        return mp.pi / 2 * (_series(-v, x) - _series(v, x)) / mp.sinpi(v)


def _of_whole_order(n: int, x: Mpf) -> Mpf:
    """DLMF 10.31.1"""
    half, square = x / 2, x * x / 4
    total = mp.fsum(math.factorial(n - k - 1) * (-square) ** k / math.factorial(k) for k in range(n)) / half**n
    term, weight = (-half) ** n / math.factorial(n), mp.fsum(mp.one / k for k in range(1, n + 1))
    weight -= 2 * (mp.ln(half) + mp.euler)
    for k in itertools.count(1):
        total += term * weight
        term, weight = term * square / (k * (n + k)), weight + mp.one / k + mp.one / (n + k)
        if mp.mag(term * weight) < mp.mag(total) - mp.prec:
            break
    return total / 2


@cache
def _debye_terms(k: int) -> tuple[Fraction, ...]:
    """U_k(p) / p^k, in powers of p^2 from the constant up (DLMF 10.41.9)."""
    if k == 0:
        return (Fraction(1),)
    before = [Fraction(0), *_debye_terms(k - 1), Fraction(0)]
    return tuple(
        ((2 * n - 1) ** 2 * before[j + 1] - (2 * n - 1) * (2 * n - 5) * before[j]) / Fraction(8 * n)
        for j, n in enumerate(range(k, 3 * k + 1, 2))
    )


def _debye(v: Mpf, x: Mpf, sign: int, scaled: bool) -> Mpf:
    """DLMF 10.41.3 and 10.41.4. Its least term is about exp(-2 hypot(v, x)), or less."""
    with mp.extraprec(max(mp.mag(v), 0 if scaled else mp.mag(x), 0) + 16):
        root = mp.hypot(v, x)
        exponent = sign * ((v * v / (root + x) if scaled else root) - v * mp.asinh(v / x))
    bits, total, power = 2 * mp.prec, mp.one, mp.one
    square = int(mp.ldexp((v / root) ** 2, bits))
    for k in itertools.count(1):
        terms, power, polynomial = _debye_terms(k), power * sign / root, 0
        if mp.mag(power) + math.ceil(terms[0]).bit_length() < -mp.prec:  # A term is largest at p = 0.
            break
        for term in reversed(terms):
            polynomial = (polynomial * square >> bits) + (term.numerator << bits) // term.denominator
        total += mp.ldexp(polynomial, -bits) * power
    return mp.exp(exponent) * total / mp.sqrt(2 * root * mp.pi**sign)
