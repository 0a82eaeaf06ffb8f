"""The gamma function, its logarithm, and the derivative of that."""

import math
from fractions import Fraction

import numpy as np

from mathlib.core.floats import Array
from mathlib.reference.entry import LIBRARY_ERROR, Entry, Estimate, Real, scipy_host, scipy_special, within
from mathlib.reference.precise import HUGE, TINY, Mpf, despite_cancellation, mp

_FAR = 2000
"""Beyond this, gamma is astronomically large or small."""


def _tgamma(x: float) -> Mpf:
    if x == 0:
        return math.copysign(math.inf, x)
    if x == -math.inf or (x < 0 and x.is_integer()):
        return math.nan
    if abs(x) > _FAR:
        return HUGE if x > 0 else -TINY if math.floor(x) % 2 else TINY
    if 2 * math.frexp(x)[1] < -mp.prec:
        return 1 / mp.mpf(x) - mp.euler
    return Fraction(math.factorial(int(x) - 1)) if x.is_integer() else mp.gamma(x)


def _fast_tgamma(x: Array) -> Estimate:
    value = scipy_special().gamma(x)
    underflows = x < -170
    value[underflows] = np.where(np.floor(x[underflows]) % 2, -0.0, 0.0)
    value[(x < 0) & (x == np.floor(x))] = np.nan
    return within(value)


def _lgamma(x: float) -> Mpf:
    if math.isinf(x) or (x <= 0 and x.is_integer()):
        return math.inf
    if x in (1, 2):
        return 0.0
    return mp.loggamma(x) if x > 3 else despite_cancellation(lambda: mp.ln(abs(mp.gamma(x))))


def _fast_lgamma(x: Array) -> Estimate:
    value = scipy_special().gammaln(x)
    # Near the zeros, the error is absolute.
    return value, np.where((x == 1) | (x == 2), 0, LIBRARY_ERROR * (np.abs(value) + 0.25))


def _digamma(x: float) -> Mpf:
    if x == 0:
        return math.copysign(math.inf, -x)
    if x == math.inf:
        return x
    if x == -math.inf or (x < 0 and x.is_integer()):
        return math.nan
    if 2 * math.frexp(x)[1] < -mp.prec:
        return -1 / mp.mpf(x) - mp.euler
    if x > 0:
        return despite_cancellation(lambda: mp.digamma(x))
    return despite_cancellation(lambda: mp.digamma(1 - mp.mpf(x)) - mp.pi * mp.cospi(x) / mp.sinpi(x), 64)


def _fast_digamma(x: Array) -> Estimate:
    """By reflection below zero, where SciPy loses the distance to a pole. Near the zeros the error is absolute."""
    fraction = x - np.rint(x)
    regular = scipy_special().digamma(np.where(x < 0, 1 - x, x))
    pole = np.where(x < 0, np.where(fraction == 0, np.nan, np.pi / np.tan(np.pi * fraction)), 0)
    return regular - pole, LIBRARY_ERROR * (np.abs(regular) + np.abs(pole) + 0.25)


ENTRIES: dict[str, Entry] = {
    "digamma": Real(_digamma, _fast_digamma, scipy_host("digamma")),
    "lgamma": Real(_lgamma, _fast_lgamma, scipy_host("gammaln")),
    "tgamma": Real(_tgamma, _fast_tgamma, scipy_host("gamma")),
}
