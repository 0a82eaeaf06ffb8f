"""Exponentials, logarithms and powers."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from mathlib.core.floats import Array
from mathlib.reference.entry import Entry, Estimate, Real, from_library, numpy_host, scipy_host, within
from mathlib.reference.precise import FAR_EXPONENT, HUGE, Mpf, approaching, mp, rational_sqrt, vanishing

_LARGEST_TIE_EXPONENT = 64
"""An odd integer above 1, to a higher power than this, has too many bits to be a tie."""


def _exp(x: float) -> Mpf:
    if abs(x) > FAR_EXPONENT:
        return HUGE if x > 0 else vanishing(x)
    return mp.exp(x)


def _expm1(x: float) -> Mpf:
    if x > FAR_EXPONENT:
        return HUGE
    if x < -0.7 * mp.prec:
        return approaching(-1.0, x)
    if not x:
        return x
    with mp.extraprec(max(0, -math.frexp(x)[1])):
        return mp.exp(x) - 1


def _logarithm(log_of_base: Mpf) -> Callable[[float], Mpf]:
    return lambda x: {0: -math.inf, 1: 0.0, math.inf: x}[x] if x in (0, 1, math.inf) else mp.ln(x) / log_of_base


def _log1p(x: float) -> Mpf:
    if x in (0, math.inf):
        return x
    return -math.inf if x == -1 else mp.ln(mp.fadd(1, x, exact=True))


def _rational_power(x: float, y: float) -> Fraction | None:
    """x^y for x > 0, wherever that could be a tie."""
    mantissa, exponent = math.frexp(x)
    if mantissa == 0.5:
        twos = (exponent - 1) * Fraction(y)
        return Fraction(2) ** twos.numerator if twos.denominator == 1 else None
    power, root_degree = y.as_integer_ratio()
    if not 0 < y <= _LARGEST_TIE_EXPONENT or root_degree > _LARGEST_TIE_EXPONENT:
        return None
    root: Fraction | None = Fraction(x)
    while root and root_degree > 1:
        root, root_degree = rational_sqrt(root), root_degree // 2
    return root**power if root else None


def _positive_power(x: float, y: float) -> Mpf:
    """For x > 0, other than 1."""
    twos = y * math.log2(x)
    if abs(twos) > FAR_EXPONENT:
        return HUGE if twos > 0 else vanishing(y)
    if rational := _rational_power(x, y):
        return rational
    with mp.extraprec(FAR_EXPONENT.bit_length()):
        return mp.exp(y * mp.ln(x))


def _pow(x: float, y: float) -> Mpf:
    y = float(y)
    if x == 1 or y == 0 or (x == -1 and math.isinf(y)):
        return 1.0
    if math.isnan(x) or math.isnan(y):
        return math.nan
    if -math.inf < x < 0 and math.isfinite(y) and not y.is_integer():
        return math.nan
    if x == 0 or math.isinf(x):
        size = math.inf if (x == 0) == (y < 0) else 0.0
    else:
        size = 1.0 if x == -1 else _positive_power(abs(x), y)
    return -size if math.copysign(1, x) < 0 and abs(y) % 2 == 1 else size


def _fast_pow(x: Array, y: Array) -> Estimate:
    # Multiplying quiets signalling NaNs, for which C's pow(1, y) and pow(x, 0) are not 1.
    return within(np.power(x * 1.0, y * 1.0))


_EXP = from_library(_exp, numpy_host("exp"))
_EXP10 = from_library(lambda x: _positive_power(10.0, x), scipy_host("exp10"))
_LOG = from_library(_logarithm(1), numpy_host("log"))
_LOG2 = from_library(_logarithm(mp.ln2), numpy_host("log2"))
_LOG10 = from_library(_logarithm(mp.ln10), numpy_host("log10"))
_POW = Real(_pow, _fast_pow, numpy_host("power"))

ENTRIES: dict[str, Entry] = {
    "exp": _EXP,
    "exp2": from_library(lambda x: _positive_power(2.0, x), numpy_host("exp2")),
    "exp10": _EXP10,
    "expm1": from_library(_expm1, numpy_host("expm1")),
    "log": _LOG,
    "log2": _LOG2,
    "log10": _LOG10,
    "log1p": from_library(_log1p, numpy_host("log1p")),
    "pow": _POW,
    "fast_expf": _EXP.without_host(),
    "fast_exp10f": _EXP10.without_host(),
    "fast_logf": _LOG.without_host(),
    "fast_log2f": _LOG2.without_host(),
    "fast_log10f": _LOG10.without_host(),
    "fast_powf": _POW.without_host(),
}
