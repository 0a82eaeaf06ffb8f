"""Functions of probabilities and of their logarithms."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from mathlib.core.floats import Array
from mathlib.reference.entry import LIBRARY_ERROR, Entry, Estimate, Real, numpy_host, scipy_host, scipy_special, within
from mathlib.reference.families.activations import clipped
from mathlib.reference.families.error_functions import FAR_TAIL, scaled_erfc
from mathlib.reference.precise import FAR_EXPONENT, TINY, Mpf, despite_cancellation, mp, vanishing


def _logit(p: float) -> Mpf:
    if p in (0, 0.5, 1):
        return 0.0 if p == 0.5 else math.copysign(math.inf, p - 0.5)
    return despite_cancellation(lambda: mp.ln(p / (1 - mp.mpf(p))))


def _fast_logit(p: Array) -> Estimate:
    return within(np.where(p < 0.25, np.log(p / (1 - p)), 2 * np.arctanh(2 * p - 1)))


def _logaddexp(x: float, y: float) -> Mpf:
    if math.isnan(x) or math.isnan(y):
        return math.nan
    low, high = sorted((x, y))
    if math.isinf(high) or math.isinf(low):
        return high + 0.0
    gap = mp.fsub(high, low, exact=True)
    if gap > FAR_EXPONENT or (high and gap > mp.prec - math.frexp(high)[1] and gap > mp.prec):
        return Fraction(high) + Fraction(abs(high)) / (1 << mp.prec) if high else TINY

    def total() -> Mpf:
        return high + mp.log1p(mp.exp(mp.fneg(gap, exact=True)))

    return despite_cancellation(total, -high) if -1 < high < 0 else total()


def _fast_logaddexp(x: Array, y: Array) -> Estimate:
    high, gap = np.maximum(x, y) + 0.0, np.where(x == y, 0, np.abs(x - y))
    excess = np.log1p(np.exp(-gap))
    error = excess * (LIBRARY_ERROR + 2.0**-52 * np.minimum(gap, 1000)) + 2.0**-52 * np.abs(high)
    return high + excess, np.where(gap == np.inf, 0, error)


def _times_logarithm(offset: int) -> Callable[[float, float], Mpf]:
    """x log(y + offset)."""

    def value(x: float, y: float) -> Mpf:
        if x == 0 and not math.isnan(y):
            return 0.0
        if not y >= -offset:
            return math.nan
        if y in (-offset, math.inf):
            return x * (y if y > 0 else -math.inf)
        if y == 1 - offset:
            return x * (y if offset else 0.0)
        if not math.isfinite(x):
            return x if y > 1 - offset else -x
        return x * mp.ln(mp.fadd(y, offset, exact=True))

    return value


def _zero_or(x: Array, y: Array, product: Array) -> Array:
    return np.where((x == 0) & ~np.isnan(y), 0.0, product)


def _fast_xlogy(x: Array, y: Array) -> Estimate:
    return within(_zero_or(x, y, x * np.log(y)))


def _fast_xlog1py(x: Array, y: Array) -> Estimate:
    """For a tiny y the result is a hair from x y, which is exact here and may be a tie."""
    value, error = within(_zero_or(x, y, x * np.log1p(y)))
    tiny = (np.abs(y) < 2.0**-60) & (value != 0) & np.isfinite(value)
    value[tiny], error[tiny] = np.nextafter((x * y)[tiny], np.copysign(np.inf, -x[tiny])), 0
    return value, error


def _log_ndtr(x: float) -> Mpf:
    if x > FAR_TAIL:
        return -vanishing(x)
    if x == -math.inf:
        return x
    with mp.extraprec(2 * FAR_TAIL.bit_length()):
        if x >= 0:
            return mp.log1p(-mp.ncdf(-x))
        return mp.ln(scaled_erfc(-x / mp.sqrt(2)) / 2) - mp.fmul(x, x, exact=True) / 2


def _fast_log_ndtr(x: Array) -> Estimate:
    """Far below zero the result is a hair from -x^2 / 2, which is exact here and may be a tie."""
    x = np.minimum(x, 37)
    value, error = within(scipy_special().log_ndtr(x), LIBRARY_ERROR + 2.0**-50 * np.maximum(x, 0) ** 2)
    far = x < -(2.0**30)
    value[far], error[far] = np.nextafter(x[far] * x[far] / -2, -np.inf), 0
    return clipped(value, error)


ENTRIES: dict[str, Entry] = {
    "logit": Real(_logit, _fast_logit, scipy_host("logit")),
    "logaddexp": Real(_logaddexp, _fast_logaddexp, numpy_host("logaddexp")),
    "xlogy": Real(_times_logarithm(0), _fast_xlogy, scipy_host("xlogy")),
    "xlog1py": Real(_times_logarithm(1), _fast_xlog1py, scipy_host("xlog1py")),
    "log_ndtr": Real(_log_ndtr, _fast_log_ndtr, scipy_host("log_ndtr")),
}
