"""The incomplete gamma and beta functions, Hurwitz's zeta, and the modified Bessel functions of real order.

Their limits are SciPy's.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np

from mathlib.core.floats import Array
from mathlib.reference.entry import Entry, Estimate, Real, from_library, scipy_host, scipy_special
from mathlib.reference.families.gamma import ENTRIES as GAMMA_ENTRIES
from mathlib.reference.hurwitz import hurwitz_zeta
from mathlib.reference.incomplete import beta_tail, gamma_tail, log_beta
from mathlib.reference.modified_cylinder import modified_bessel
from mathlib.reference.precise import FAR_EXPONENT, HUGE, TINY, Mpf, despite_cancellation, dyadic, mp

_TAME_ERROR = 2.0**-36
"""Allowed relative error of SciPy's function, for the moderate arguments at which it is asked."""
_SURELY_EXACT_BITS = 256


def _ordinary(*numbers: Mpf) -> bool:
    return all(0 < each < math.inf for each in numbers)


def _gammainc(upper: bool, a: Mpf, x: Mpf) -> Mpf:
    if _ordinary(a, x):
        return gamma_tail(mp.convert(a), mp.convert(x), upper)
    return float((x > a) != upper) if a >= 0 and x >= 0 and a != x else math.nan


def _betainc(a: Mpf, b: Mpf, x: Mpf) -> Mpf:
    if not (a >= 0 and b >= 0 and 0 <= x <= 1 and (a != b or _ordinary(a))):
        return math.nan
    if not _ordinary(a, b, x, 1 - x):
        return float(x == 1 or (x > 0 and a < b))
    if a == b and x == 0.5:
        return 0.5
    return beta_tail(*map(mp.convert, (a, b, x)))


def _betaln(a: Mpf, b: Mpf) -> Mpf:
    if not (a >= 0 and b >= 0) or {a, b} == {0, math.inf}:
        return math.nan
    if not _ordinary(a, b):
        return -math.inf if min(a, b) else math.inf
    if a == b == 1:
        return 0.0
    with mp.extraprec(64 * (max(mp.mag(a), mp.mag(b), 0) // 64 + 1) + 16):
        return despite_cancellation(lambda: log_beta(mp.convert(a), mp.convert(b)))


def _zeta(s: Mpf, q: Mpf) -> Mpf:
    if not s >= 1 or q != q:
        return math.nan
    if s == 1 or (-math.inf < q <= 0 and mp.isint(q)):
        return math.inf
    if q < 0 and not (q > -math.inf and s < math.inf and mp.isint(s)):
        return math.nan
    if math.inf in (s, q):
        return 0.0 if q > 1 else math.inf if q < 1 else 1.0
    return hurwitz_zeta(mp.convert(s), mp.convert(q))


def _polygamma(n: int, x: Mpf) -> Mpf:
    if n < 0 or x != x:
        return math.nan
    if n == 0:
        digamma = GAMMA_ENTRIES["digamma"]
        assert isinstance(digamma, Real)
        return digamma.value(x)
    sign = 1 if n % 2 else -1
    if math.isinf(x) or (x <= 0 and mp.isint(x)):
        return sign * _zeta(n + 1, x)
    return sign * mp.factorial(n) * hurwitz_zeta(mp.mpf(n + 1), mp.convert(x))


def _first_kind(scaled: bool, v: Mpf, x: Mpf) -> Mpf:
    is_whole = v < math.inf and mp.isint(v)
    if not v >= 0 or x != x or (x < 0 and not is_whole) or v == x == math.inf:
        return math.nan
    sign = -1 if is_whole and not mp.isint(v / 2) and (x < 0 or (x == 0 and math.copysign(1, x) < 0)) else 1
    if v < math.inf and _ordinary(abs(x)):
        return sign * modified_bessel(mp.convert(v), abs(mp.convert(x)), False, scaled)
    return sign * (math.inf if abs(x) == math.inf and not scaled else float(v == x == 0))


def _second_kind(scaled: bool, v: Mpf, x: Mpf) -> Mpf:
    if not (v >= 0 and x >= 0) or v == x == math.inf:
        return math.nan
    if v < math.inf and _ordinary(x):
        return modified_bessel(mp.convert(v), mp.convert(x), True, scaled)
    return math.inf if x < math.inf else 0.0


def _where_tame(name: str, *limits: tuple[float, float], floor: float = 0.0) -> Callable[..., Estimate]:
    """SciPy's value where each argument is within its limits, and the result is in range. `floor` is for zeros."""

    def fast(*arrays: Array) -> Estimate:
        tame = np.logical_and.reduce([(x >= lo) & (x <= hi) for x, (lo, hi) in zip(arrays, limits, strict=True)])
        value = np.zeros(tame.shape)
        value[tame] = getattr(scipy_special(), name)(*(x[tame] for x in arrays))
        known = (np.abs(value) > 2.0**-900) & (np.abs(value) < 2.0**900)
        return np.where(known, value, 0.0), np.where(known, (np.abs(value) + floor) * _TAME_ERROR, np.inf)

    return fast


UNROUNDED: dict[str, Callable[..., Mpf]] = {
    "gammainc": partial(_gammainc, False),
    "gammaincc": partial(_gammainc, True),
    "betainc": _betainc,
    "betaln": _betaln,
    "zeta": _zeta,
    "polygamma": _polygamma,
    "iv": partial(_first_kind, False),
    "ive": partial(_first_kind, True),
    "kv": partial(_second_kind, False),
    "kve": partial(_second_kind, True),
}
"""For formulas. Each takes mpmath numbers too, and gives a float for a special value, or else an mpf of any size."""


def _in_range(name: str, *args: float) -> Mpf:
    value = UNROUNDED[name](*args)
    if isinstance(value, float) or abs(mp.mag(value)) <= FAR_EXPONENT:
        return value
    return mp.sign(value) * (HUGE if abs(value) > 1 else TINY)


def _probability(name: str, *args: float) -> Mpf:
    """One that is too near 1 to tell from it is still below it.

    With a whole parameter, betainc is algebraic and may be a tie. A value that only nears one differs from it by a
    power of an argument, which shows once the precision is well beyond the arguments' exponents.
    """
    value = _in_range(name, *args)
    if isinstance(value, float):
        return value
    if 1 - value < mp.ldexp(1, 20 - mp.prec):
        return 1 - Fraction(1, 1 << mp.prec)
    if name != "betainc" or mp.prec < _SURELY_EXACT_BITS + 2 * max(abs(mp.mag(each)) for each in args):
        return value
    short = mp.fadd(value, 0, prec=64)
    mantissa, exponent = dyadic(short)
    return mantissa * Fraction(2) ** exponent if abs(value - short) < mp.ldexp(value, 8 - mp.prec) else value


def _real(name: str, *limits: tuple[float, float], floor: float = 0.0) -> Real:
    value = partial(_probability if "inc" in name else _in_range, name)
    return Real(value, _where_tame(name, *limits, floor=floor), scipy_host(name))


_PARAMETER, _ORDER, _ARGUMENT = (2.0**-20, 2.0**9), (0.0, 2.0**7), (2.0**-150, 2.0**20)

ENTRIES: dict[str, Entry] = {
    "gammainc": _real("gammainc", _PARAMETER, _ARGUMENT),
    "gammaincc": _real("gammaincc", _PARAMETER, _ARGUMENT),
    "betainc": _real("betainc", _PARAMETER, _PARAMETER, (2.0**-150, 1.0)),
    "betaln": _real("betaln", _PARAMETER, _PARAMETER, floor=1.0),
    "zeta": _real("zeta", (1 + 2.0**-6, 2.0**7), _ARGUMENT),
    "polygamma": _real("polygamma", (1, 2**7), _ARGUMENT),
    **{name: _real(name, _ORDER, _ARGUMENT) for name in ("iv", "ive", "kv", "kve")},
    **{
        name: from_library(partial(_in_range, "kv" + name[2:], int(name[1])), scipy_host(name))
        for name in ("k0", "k1", "k0e", "k1e")
    },
}
