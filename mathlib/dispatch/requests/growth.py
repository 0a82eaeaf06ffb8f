"""How large and how small a function's exact results can be, which links absolute, relative and ULP errors.

A function with no row here is served all the same, but only by bounds in the measure that the request uses.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

from mathlib.core.floats import nearest_ends
from mathlib.core.formats import Format
from mathlib.core.numbers import Interval
from mathlib.core.request import EVERYWHERE, Request

_LOG2_E, _LOG2_10 = 1.442696, 3.321929
"""Rounded up, so that a limit made from them is never too low."""


@dataclass(frozen=True)
class Growth:
    """Each limit on |f(x)| holds wherever x and f(x) are real; at a pole only the infinity itself passes."""

    cap: float = math.inf
    """|f(x)| <= cap."""
    offset: float = math.inf
    """|f(x)| <= offset + |x|."""
    rising: float = 0.0
    """If not 0, |f(x)| <= 2^max(rising x, -falling x, 0)."""
    falling: float = 0.0
    stays_normal: bool = False
    """No result lies between 0 and the least normal number."""
    argument: int = 0
    """The position of x."""

    def greatest_under(self, request: Request, fmt: Format) -> float:
        """A limit on |f| in the request's range. A later argument may be a number, which `fmt` does not round."""
        promised = request.range_of(self.argument)
        rounded = promised if promised == EVERYWHERE else nearest_ends(promised, fmt)
        return max(self.greatest(rounded), self.greatest(promised) if self.argument else 0.0)

    def greatest(self, interval: Interval) -> float:
        """A limit on |f(x)| for x in `interval`. mathlib/request.hpp does the same."""
        lo, hi = interval
        limit = min(self.cap, self.offset + max(-lo, hi))
        exponent = max(self.rising * hi, -self.falling * lo if self.falling else 0.0, 0.0)
        return min(limit, 2.0 ** math.ceil(exponent)) if self.rising and exponent <= 1023 else limit


@cache
def growth(name: str, fmt: Format) -> Growth:
    binades = float(fmt.precision - fmt.emin)
    least_log_is_normal = fmt.emin < -fmt.precision - 2
    root_is_normal = fmt.min_subnormal**0.5 >= fmt.min_normal
    rows = {
        "sin sinpi cospi tanh erf normcdf sigmoid": Growth(cap=1.0),
        # No float64 is within 2^-62 of an odd multiple of pi/2.
        "cos": Growth(cap=1.0, stays_normal=fmt.emin < -62),
        "asin atan erfc": Growth(cap=2.0),
        "acos atan2": Growth(cap=4.0),
        "erfinv": Growth(cap=6.0),
        "erfcinv normcdfinv atanh": Growth(cap=40.0),
        "log log2 log10": Growth(cap=binades, stays_normal=least_log_is_normal),
        "log1p": Growth(cap=binades),
        "asinh acosh": Growth(cap=binades, offset=0.0),
        "sqrt cbrt": Growth(cap=2.0 ** (fmt.emax // 2 + 1), offset=1.0, stays_normal=root_is_normal),
        "rsqrt rcbrt": Growth(cap=2.0 ** (binades // 2), stays_normal=True),
        "tan": Growth(cap=2.0**62),
        "exp expm1": Growth(rising=_LOG2_E),
        "exp2": Growth(rising=1.0),
        "exp10": Growth(rising=_LOG2_10),
        "sinh cyl_bessel_i1": Growth(rising=_LOG2_E, falling=_LOG2_E),
        "cosh cyl_bessel_i0": Growth(rising=_LOG2_E, falling=_LOG2_E, stays_normal=True),
        "gelu gelu_tanh silu mish": Growth(offset=0.0),
        "softcap": Growth(offset=0.0, argument=1),
        "sigmoid_grad": Growth(cap=0.25),
        "tanh_grad i0e i1e": Growth(cap=1.0),
        "silu_grad gelu_grad gelu_tanh_grad mish_grad": Growth(cap=1.13),
        "logit": Growth(cap=binades),
        "softplus logsigmoid": Growth(offset=1.0),
    }
    return next((row for names, row in rows.items() if name in names.split()), Growth())
