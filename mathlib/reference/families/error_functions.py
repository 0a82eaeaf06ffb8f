"""The error function, its relatives and their inverses."""

import math
from collections.abc import Callable

import numpy as np

from mathlib.core.floats import Array
from mathlib.reference.entry import (
    LIBRARY_ERROR,
    Entry,
    Estimate,
    Real,
    from_library,
    scipy_host,
    scipy_special,
    within,
)
from mathlib.reference.precise import HUGE, Mpf, approaching, mp, vanishing

FAR_TAIL = 160
"""Beyond this, exp(-x^2 / 2) is astronomically small."""


def _erf(x: float) -> Mpf:
    if x * x > 0.7 * mp.prec:
        return approaching(math.copysign(1.0, x), x)
    return mp.erf(x) if x else x


def _erfc(x: float) -> Mpf:
    if x < 0 and x * x > 0.7 * mp.prec:
        return approaching(2.0, x)
    return vanishing(x) if x > FAR_TAIL else mp.erfc(x)


def scaled_erfc(x: Mpf) -> Mpf:
    """exp(x^2) erfc(x), at any finite x whose result is not astronomically large."""
    square = mp.fmul(x, x, exact=True)
    if x < 0 or square < mp.prec:
        return mp.exp(square) * mp.erfc(x)
    # The asymptotic series (DLMF 7.12.1) alternates, and its least term is about exp(-x^2).
    total, term, k = mp.zero, mp.one, 0
    while mp.mag(term) > -mp.prec:
        total, term, k = total + term, term * (-2 * k - 1) / (2 * square), k + 1
    return total / (x * mp.sqrt(mp.pi))


def _erfcx(x: float) -> Mpf:
    if x < -FAR_TAIL:
        return HUGE
    return 0.0 if x == math.inf else scaled_erfc(x)


def _normcdf(x: float) -> Mpf:
    if x > 0 and x * x > 1.4 * mp.prec:
        return approaching(1.0, x)
    if x < -FAR_TAIL:
        return vanishing(x)
    with mp.extraprec(2 * FAR_TAIL.bit_length()):
        return mp.erfc(-x / mp.sqrt(2)) / 2


def _fast_normcdf(x: Array) -> Estimate:
    # Rounding x / sqrt(2) costs x^2 ULP in the lower tail.
    return within(scipy_special().ndtr(x), LIBRARY_ERROR + 2.0**-50 * np.clip(x, -40, 0) ** 2)


def _solve(excess: Callable[[Mpf], Mpf], start: float) -> Mpf:
    """Halley's iteration for the root of `excess`, which is erf plus a constant."""
    root, slope_at_zero = mp.mpf(start), 2 / mp.sqrt(mp.pi)
    while True:
        newton = excess(root) * mp.exp(root * root) / slope_at_zero
        root -= newton / (1 + root * newton)
        # The next step would be about (1 + root^2) newton^3.
        if not newton or 3 * (mp.mag(newton) - mp.mag(root)) + 4 * max(mp.mag(root), 0) + 8 < -mp.prec:
            return root


def _erfinv(x: float) -> Mpf:
    if abs(x) > 0.5:
        return _erfcinv(1 - x) if x > 0 else -_erfcinv(1 + x)
    return _solve(lambda root: mp.erf(root) - x, float(scipy_special().erfinv(x)) or x) if x else x


def _erfcinv(y: float) -> Mpf:
    if y >= 0.5:
        return _erfinv(1 - y)  # The subtraction is exact.
    if y == 0:
        return math.inf
    start = float(scipy_special().ndtri_exp(math.log(y) - math.log(2))) / -math.sqrt(2)
    return _solve(lambda root: y - mp.erfc(root), start)


def _normcdfinv(p: float) -> Mpf:
    if p in (0, 0.5, 1):
        return math.copysign(math.inf, p - 0.5) if p != 0.5 else 0.0
    return -mp.sqrt(2) * _erfcinv(2 * p)


def _fast_erfinv(x: Array) -> Estimate:
    # SciPy takes microseconds over each argument outside the domain.
    return within(scipy_special().erfinv(np.where(np.abs(x) < 1, x, 0)))


def _fast_erfcinv(y: Array) -> Estimate:
    return within(scipy_special().erfcinv(y) + 0.0)  # SciPy's erfcinv(1) is -0.


ENTRIES: dict[str, Entry] = {
    "erf": from_library(_erf, scipy_host("erf")),
    "erfc": from_library(_erfc, scipy_host("erfc")),
    "erfinv": Real(_erfinv, _fast_erfinv, scipy_host("erfinv")),
    "erfcinv": Real(_erfcinv, _fast_erfcinv, scipy_host("erfcinv")),
    "erfcx": from_library(_erfcx, scipy_host("erfcx")),
    "normcdf": Real(_normcdf, _fast_normcdf, scipy_host("ndtr")),
    "normcdfinv": from_library(_normcdfinv, scipy_host("ndtri")),
}
