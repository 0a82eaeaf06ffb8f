"""When code that is known to meet one request, the guarantee, is sure to meet another.

A wrong step here would be a false proof, so each is argued where it is taken. Below, y is the exact result and p the
format's precision. mathlib/request.hpp repeats `implies` for C++, and a test holds the two together.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache

from mathlib.core.floats import nearest_ends, round_to
from mathlib.core.formats import F16, F32, Format
from mathlib.core.numbers import Interval
from mathlib.core.request import Request
from mathlib.dispatch.requests.growth import Growth

_LOOSEST = 0.25
"""Beyond this relative error, a bound serves only requests in its own measure."""


def implies(guarantee: Request, request: Request, fmt: Format, growth: Growth) -> bool:
    """`growth` describes the function's results. `portable` is a property of the code, and is not looked at."""
    atol = request.atol_in(fmt)
    if guarantee.atol_in(fmt) > atol or not _covers(guarantee, request, fmt):
        return False
    if guarantee.max_ulp is None and guarantee.rtol is None:
        return True
    if guarantee.max_ulp is not None and request.max_ulp is not None and guarantee.max_ulp <= request.max_ulp:
        return True

    rtol, floor = as_relative(guarantee, fmt, growth)
    if floor > atol:
        return False
    if request.rtol is not None and rtol <= request.rtol:
        return True

    # Only rtol lets a result near overflow fall on either side, so it says nothing of other measures there.
    greatest = growth.greatest_under(request, fmt)
    if rtol > _LOOSEST or greatest > fmt.max / 1.5:
        return False
    in_ulps = rtol * 2.0**fmt.precision  # |y| is less than 2^p ULP
    return rtol * greatest <= atol or (request.max_ulp is not None and in_ulps <= request.max_ulp)


def as_relative(guarantee: Request, fmt: Format, growth: Growth) -> tuple[float, float]:
    """The rtol and atol that follow from a guarantee in any measure."""
    atol = guarantee.atol_in(fmt)
    if guarantee.max_ulp is None:
        return guarantee.rtol or 0.0, atol
    # A ULP is at most 2^(1 - p) |y| for a normal y, and is the least subnormal for any other. If that other y can only
    # be 0, an error below 1 ULP is none.
    rtol = guarantee.max_ulp * 2.0 ** (1 - fmt.precision)
    if growth.stays_normal and guarantee.max_ulp < 1:
        return rtol, atol
    return rtol, max(atol, math.ceil(guarantee.max_ulp) * fmt.min_subnormal)


@cache
def after_rounding(guarantee: Request, fmt: Format) -> list[Request]:
    """What follows from a float32 guarantee once the result is rounded to a 16-bit format.

    The float32 result w is within r|y| + a of y, and rounding moves it by at most the greater of v|w| and f. An error
    of c|y| + b meets rtol=R, for any R > c, together with atol = bR / (R - c). So a little more rtol buys a lot less
    atol, and there are two answers: one with the least rtol, and if that leaves much atol, one with twice the rtol.
    """
    r, a = as_relative(guarantee, F32, Growth())
    guarantee = replace(guarantee, range=tuple(each and _floats_inside(each, fmt) for each in guarantee.range))
    if fmt == F16:  # `round_once` clears the last bit of w first
        r, a = r + 2.0**-23 * (1 + r), a * (1 + 2.0**-23) + F32.min_subnormal
    v = 1 / (2.0**fmt.precision + 1)
    f = fmt.min_subnormal / 2 if fmt.min_subnormal > F32.min_normal else F32.min_normal  # w may be flushed
    least = r + v * (1 + r)
    # Rounding up to two digits gives nearly equal variants one bound, so that only the cheapest of them is offered.
    tight = least * (1 + 2.0**-12)
    tight = 2.0**-fmt.precision if tight <= 2.0**-fmt.precision else rounded_up(tight, 2)
    follows = []
    for rtol in (tight, rounded_up(least * 2, 2)) if r <= _LOOSEST else ():
        atol = max(a * (1 + v) * rtol / (rtol - least), (a + f) * rtol / (rtol - r))
        follows.append(replace(guarantee, max_ulp=None, rtol=rtol, atol=atol * (1 + 2.0**-30)))
        if follows[-1].atol_in(fmt) <= Request(rtol=rtol).atol_in(fmt):
            return [*follows[:-1], replace(follows[-1], atol=None)]
    return [replace(each, atol=rounded_up(each.atol_in(fmt), 3)) for each in follows]


def rounded_up(number: float, digits: int) -> float:
    """To so many significant decimal digits. A power of two, which has a short spelling, is left alone."""
    if not 0 < number < math.inf or math.frexp(number)[0] == 0.5:
        return number
    mantissa, _, exponent = f"{number:.{digits - 1}e}".partition("e")
    whole, scale = int(mantissa.replace(".", "")), int(exponent) - digits + 1
    return next(each for step in (0, 1) if (each := float(f"{whole + step}e{scale}")) >= number)


def _covers(guarantee: Request, request: Request, fmt: Format) -> bool:
    positions = range(max(len(guarantee.range), len(request.range)) if guarantee.range else 0)
    return all(_contains(guarantee.range_of(position), request.range_of(position), fmt) for position in positions)


@cache
def _contains(proven: Interval, promised: Interval, fmt: Format) -> bool:
    """In a proof as in a promise, an end takes in its nearest float."""
    (least, most), (lo, hi) = nearest_ends(proven, fmt), nearest_ends(promised, fmt)
    return least <= lo and hi <= most


def _floats_inside(proven: Interval, fmt: Format) -> Interval:
    """A float32 range in a shorter format, whose float nearest to an end may lie beyond what was proven."""
    lo, hi = nearest_ends(proven, F32)
    first, last = float(round_to(lo, fmt, "ru")), float(round_to(hi, fmt, "rd"))
    # An end that leads to the same input, or to no finite one, keeps its spelling.
    kept = nearest_ends(proven, fmt)
    return (
        proven[0] if kept[0] == first or abs(kept[0]) > fmt.max else first,
        proven[1] if kept[1] == last or abs(kept[1]) > fmt.max else last,
    )
