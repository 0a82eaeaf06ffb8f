"""Bessel functions."""

import math
from functools import partial

import numpy as np

from mathlib.core.floats import Array
from mathlib.reference.cylinder import OUT_OF_RANGE, bessel_j, bessel_y, growth_exponent
from mathlib.reference.entry import (
    LIBRARY_ERROR,
    Entry,
    Estimate,
    Real,
    from_library,
    near_half,
    scipy_host,
    scipy_special,
    within,
)
from mathlib.reference.precise import FAR_EXPONENT, HUGE, Mpf, mp

_HANKEL_FROM = 32
_HANKEL_TERMS = 16
"""From x = 32, the first term left out is below 2^-56."""

_LONGEST_RECURRENCE = 256
_LINEAR = 2.0**-30
"""Below this, j1 and i1 are within a float64 ULP of x / 2."""


def _with_parity(n: int, x: float, size: Mpf) -> Mpf:
    return -size if n % 2 and math.copysign(1, x) < 0 else size


def _jn(n: int, x: float) -> Mpf:
    if math.isnan(x):
        return math.nan
    if n < 0:
        return _jn(-n, -x)
    return _with_parity(n, x, float(n == x == 0) if x == 0 or math.isinf(x) else bessel_j(n, abs(x)))


def _yn(n: int, x: float) -> Mpf:
    if not x >= 0:
        return math.nan
    if x == math.inf:
        return 0.0
    return _with_parity(n, n, bessel_y(abs(n), x) if x else -math.inf)


def _modified(n: int, x: float) -> Mpf:
    if x == 0:
        return x if n else 1.0
    if abs(x) > FAR_EXPONENT:
        return _with_parity(n, x, HUGE)
    return _with_parity(n, x, mp.besseli(n, abs(x)))


def _scaled_modified(n: int, x: float) -> Mpf:
    size = abs(x)
    if size in (0, math.inf):
        return _with_parity(n, x, float(n == size == 0))
    if size < mp.prec:
        return _with_parity(n, x, mp.besseli(n, size) * mp.exp(-size))
    # The asymptotic series (DLMF 10.40.1), whose least term is about exp(-2 |x|).
    total, term, k = mp.zero, mp.one, 1
    while mp.mag(term) > -mp.prec:
        total, term, k = total + term, term * ((2 * k - 1) ** 2 - 4 * n * n) / (8 * k) / size, k + 1
    return _with_parity(n, x, total / mp.sqrt(2 * mp.pi * size))


def _hankel(n: int, x: Array, second_kind: bool) -> Estimate:
    """DLMF 10.17.3. SciPy subtracts pi/4 from x in float64, which loses the phase of a large x."""
    coefficients = np.cumprod([1, *((4 * n * n - (2 * k - 1) ** 2) / (8 * k) for k in range(1, _HANKEL_TERMS))])
    step = -1 / (x * x)
    p, q = np.polyval(coefficients[::2][::-1], step), np.polyval(coefficients[1::2][::-1], step) / x
    cosine, sine = np.cos(x), np.sin(x)
    cosine, sine = cosine + sine, sine - cosine
    for _ in range(n + second_kind):
        cosine, sine = sine, -cosine
    scale = 1 / np.sqrt(np.pi * x)
    return (p * cosine - q * sine) * scale, scale * 2.0**-48


def _fast_low_order(n: int, x: Array, *, second_kind: bool) -> Estimate:
    """Order 0 or 1, for x > 0."""
    value, error = within(getattr(scipy_special(), f"{'y' if second_kind else 'j'}{n}")(np.minimum(x, _HANKEL_FROM)))
    error[x > 0.5] += LIBRARY_ERROR / 4  # Where there are zeros, the error is absolute.
    large = x >= _HANKEL_FROM
    value[large], error[large] = _hankel(n, x[large], second_kind)
    return value, error


def _fast_j0(x: Array) -> Estimate:
    return _fast_low_order(0, np.abs(x), second_kind=False)


def _fast_j1(x: Array) -> Estimate:
    value, error = _fast_low_order(1, np.abs(x), second_kind=False)
    return near_half(x, (value * np.sign(x), error), toward=0, below=_LINEAR)


def _fast_i1(x: Array) -> Estimate:
    return near_half(x, within(scipy_special().i1(x)), toward=x, below=_LINEAR)


def _fast_i1e(x: Array) -> Estimate:
    return near_half(x, within(scipy_special().i1e(x)), toward=0)


def _fast_any_order(n: Array, x: Array, *, second_kind: bool) -> Estimate:
    order, size = np.abs(n.astype(np.int64)), np.abs(x)
    value, error = np.zeros_like(x), np.full_like(x, np.inf)
    beyond = (size < order) & (growth_exponent(order, size) > OUT_OF_RANGE)
    value[beyond], error[beyond] = -np.inf if second_kind else 0, 0
    low = (order <= _LONGEST_RECURRENCE) & (size > 0) & (size < np.inf) & ~beyond
    falling = low & (size < order) & (not second_kind)
    value[falling], error[falling] = within(scipy_special().jv(order[falling], size[falling]), 2.0**-40)
    stable = low & ~falling
    value[stable], error[stable] = _recur(order[stable], size[stable], second_kind)
    if not second_kind:
        first = order == 1
        value[first], error[first] = near_half(size[first], (value[first], error[first]), toward=0, below=_LINEAR)
    value[(order % 2 == 1) & ((n < 0) != (np.signbit(x) & (not second_kind)))] *= -1
    undefined = np.isnan(x) | ((x < 0) & second_kind)
    value[undefined], error[undefined] = np.nan, 0
    return value, error


def _recur(order: Array, x: Array, second_kind: bool) -> Estimate:
    """J and Y together, upward from orders 0 and 1. The error is relative to the larger of the two."""
    here, above = (np.array([_fast_low_order(n, x, second_kind=kind)[0] for kind in (False, True)]) for n in (0, 1))
    pair = here.copy()
    for k in range(1, order.max(initial=0) + 1):
        here, above = above, 2 * k / x * above - here
        np.copyto(pair, here, where=order == k)
    value = np.where(np.isfinite(pair[1]), pair[int(second_kind)], -np.inf)
    return value, np.hypot(*pair) * (LIBRARY_ERROR + order * 2.0**-50)


ENTRIES: dict[str, Entry] = {
    "j0": Real(partial(_jn, 0), _fast_j0, scipy_host("j0")),
    "j1": Real(partial(_jn, 1), _fast_j1, scipy_host("j1")),
    "jn": Real(_jn, partial(_fast_any_order, second_kind=False), scipy_host("jv")),
    "y0": Real(partial(_yn, 0), partial(_fast_low_order, 0, second_kind=True), scipy_host("y0")),
    "y1": Real(partial(_yn, 1), partial(_fast_low_order, 1, second_kind=True), scipy_host("y1")),
    "yn": Real(_yn, partial(_fast_any_order, second_kind=True), scipy_host("yn")),
    "cyl_bessel_i0": from_library(partial(_modified, 0), scipy_host("i0")),
    "cyl_bessel_i1": Real(partial(_modified, 1), _fast_i1, scipy_host("i1")),
    "i0e": from_library(partial(_scaled_modified, 0), scipy_host("i0e")),
    "i1e": Real(partial(_scaled_modified, 1), _fast_i1e, scipy_host("i1e")),
}
