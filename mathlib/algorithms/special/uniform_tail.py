"""Temme's uniform expansion, for the tail of a gamma or beta distribution whose parameters are large (DLMF 8.12, 8.18).

A change of variable turns the density into exp(-h eta^2 / 2) f(eta). For the beta distribution, h = a b / (a + b) and
f = eta / u, where u u' = eta (1 + skew u - spread u^2), with skew = (b - a) / (a + b) and spread = a b / (a + b)^2. The
gamma distribution is the limit of a large b. Integrating f's Taylor series by parts leaves erfc and a power series.
"""

import math
from collections.abc import Sequence
from functools import cache

from mpmath import mp, mpf

from mathlib.algorithms.special.working import Approximant, Working
from mathlib.ir import Value

_MIDDLE = 4.0


def _flattened_erfcx(t: mpf) -> mpf:
    y = _MIDDLE * (0.5 + t) / (0.5 - t)
    return mp.exp(y * y) * mp.erfc(y) * (y + 0.5) / 2


_ERFCX = Approximant("erfcx(y) (y + 1/2) / 2", _flattened_erfcx, (-0.5, 0.375), (29, 52.5), weight=None)
"""In t = y / (y + 4) - 1/2, up to y = 28, where every tail has underflowed."""

Terms = list[mpf]
"""A polynomial in the skew, from the constant term up."""


def _sum_of_products(pairs: Sequence[tuple[Terms, Terms]], length: int) -> Terms:
    total = [mpf(0)] * length
    for first, second in pairs:
        for i, left in enumerate(first):
            for j, right in enumerate(second if left else ()):
                total[i + j] += left * right if right else 0
    return total


@cache
def taylor_terms(count: int, of_gamma: bool = False) -> list[list[float]]:
    """The coefficient of each power m of eta in f, as a polynomial in skew^2, to be multiplied by the skew if m is odd.

    From the equation of u follows eta f' = f - f (f^2 + skew eta f - spread eta^2), and spread = (1 - skew^2) / 4.
    """
    with mp.workprec(128):
        skew, minus_spread = ([mpf(1)], [mpf(0)]) if of_gamma else ([mpf(0), mpf(1)], [mpf(-0.25), mpf(0), mpf(0.25)])
        f, square = [[mpf(1)]], [[mpf(1)]]
        for m in range(1, count):
            length = 1 if of_gamma else m + 1
            inner = _sum_of_products([(f[k], f[m - k]) for k in range(1, m)], length)
            known = [(f[0], inner), (skew, square[m - 1]), *((f[k], square[m - k]) for k in range(1, m))]
            known += [(minus_spread, f[m - 2])] * (m > 1)
            f.append([-term / (m + 2) for term in _sum_of_products(known, length)])
            square.append([rest + 2 * term for rest, term in zip(inner, f[m], strict=True)])
        return [[float(term) for term in (each if of_gamma else each[m % 2 :: 2])] for m, each in enumerate(f)]


def scaled_tail(w: Working, taylor: Sequence[Value], h: Value, decay: Value, is_upper: Value) -> Value:
    """The smaller tail times exp(decay), where decay = h eta^2 / 2. `taylor` has the coefficients of f."""
    ops, inverse = w.ops, 1.0 / h
    y, root = ops.call("sqrt", decay), ops.call("sqrt", inverse + inverse)
    eta = ops.select(is_upper, y, -y) * root
    # b(m - 1) = f(m) + (m + 1) b(m + 1) / h, and the series is the sum of b(m) eta^m.
    above, here = taylor[-1], taylor[-2]
    series = ops.fma(above, eta, here)
    for m in range(len(taylor) - 3, 0, -1):
        above, here = here, ops.fma(inverse * float(m + 1), above, taylor[m])
        series = ops.fma(series, eta, here)
    correction = series * root * (0.5 / math.sqrt(math.pi)) / ops.fma(above, inverse, 1.0)
    return _ERFCX(w, y / (y + _MIDDLE) - 0.5) / (y + 0.5) + ops.select(is_upper, correction, -correction)
