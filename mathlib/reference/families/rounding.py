"""Rounding to whole numbers, and remainders. Every result is exact in float64, but those of floored division."""

import math
from fractions import Fraction
from functools import partial

import numpy as np

from mathlib.catalog import Signature
from mathlib.core.floats import Array, round_to, to_float64
from mathlib.core.formats import F64, Format
from mathlib.reference import brackets
from mathlib.reference.entry import Entry, OnArrays, in_float64, numpy_host
from mathlib.reference.families.conversions import to_integer


def _round_half_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) == 0.5, whole + np.sign(x), np.rint(x))


def _remquo(x: Array, y: Array) -> tuple[Array, Array]:
    """Long division for the last three bits of the quotient. Each subtraction is exact."""
    divisor = np.abs(y)
    rest, quotient = np.fmod(np.abs(x), 8 * divisor), np.zeros(x.shape, np.int32)
    for bit in (4, 2, 1):
        fits = rest >= bit * divisor
        rest, quotient = np.where(fits, rest - bit * divisor, rest), quotient + bit * fits
    rounds_up = (2 * rest > divisor) | ((2 * rest == divisor) & (quotient % 2 == 1))
    rest, quotient = np.where(rounds_up, rest - divisor, rest), (quotient + rounds_up) % 8
    return np.where(np.signbit(x), -rest, rest), np.where(np.signbit(x) != np.signbit(y), -quotient, quotient)


def _floor_divide(signature: Signature, x: Array, y: Array) -> Array:
    """NumPy's float version rounds up to three times, so it serves only where the quotient has few digits.

    A quotient of floats with p digits is never within 2^-(2 p + 1) of itself from a tie. So the floor of a large one
    rounds as the quotient does, and a narrower format can round float64's result again.
    """
    fmt = signature.dtype
    if not isinstance(fmt, Format):
        return np.floor_divide(x, y)
    x, y = to_float64(x), to_float64(y)
    quotient, floor = x / y, np.floor_divide(x, y)
    is_large = (np.abs(quotient) >= 2.0**50) & np.isfinite(x)
    floor = np.where(is_large, quotient, floor)
    if fmt == F64:
        between = is_large & (np.abs(quotient) < 2.0**110)
        floor[between] = [
            float(math.floor(Fraction(a) / Fraction(b))) for a, b in zip(x[between], y[between], strict=True)
        ]
    return round_to(floor, fmt)


def _mod(signature: Signature, x: Array, y: Array) -> Array:
    """Only adding the divisor rounds. Rounded to odd in float64, that sum can be rounded again."""
    fmt = signature.dtype
    if not isinstance(fmt, Format) or fmt == F64:
        return np.mod(x, y)
    x, y = to_float64(x), to_float64(y)
    rest = np.fmod(x, y)
    is_moved = (rest != 0) & ((rest < 0) != (y < 0))
    return round_to(np.where(is_moved, brackets.add(rest, y).odd(), np.copysign(rest, y)), fmt)


ENTRIES: dict[str, Entry] = {
    "floor": in_float64(np.floor, numpy_host("floor")),
    "ceil": in_float64(np.ceil, numpy_host("ceil")),
    "trunc": in_float64(np.trunc, numpy_host("trunc")),
    "rint": in_float64(np.rint, numpy_host("rint")),
    "nearbyint": in_float64(np.rint, numpy_host("rint")),
    "round": in_float64(_round_half_away),
    "llrint": OnArrays(partial(to_integer, np.rint)),
    "llround": OnArrays(partial(to_integer, _round_half_away)),
    "floor_divide": OnArrays(_floor_divide, numpy_host("floor_divide")),
    "mod": OnArrays(_mod, numpy_host("mod")),
    "fmod": in_float64(np.fmod, numpy_host("fmod")),
    "remainder": in_float64(lambda x, y: _remquo(x, y)[0]),
    "remquo": in_float64(_remquo),
    "modf": in_float64(np.modf, numpy_host("modf")),
}
