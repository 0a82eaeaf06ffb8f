"""How far a plain call may be off where no documented bound applies, or where the bound varies with the argument.

The tests hold every overload to these on samples. They are not proofs, and reports do not judge by them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mathlib.core.floats import ulp_exponent
from mathlib.core.formats import F32, F64, Format
from mathlib.cuda.recipes import FEW_STEPS

__all__ = ["InformalBound", "Point", "informal_bound"]


@dataclass(frozen=True)
class Point:
    """One call: its arguments, its correctly rounded result, and the format that it is computed in."""

    args: Sequence[float]
    nearest: float
    fmt: Format

    @property
    def x(self) -> float:
        return self.args[-1]

    @property
    def size(self) -> float:
        return min(abs(self.nearest), self.fmt.max)

    @property
    def ulp(self) -> float:
        return math.ldexp(1, int(ulp_exponent(self.size, self.fmt)))

    @property
    def epsilon(self) -> float:
        return 2.0 ** (1 - self.fmt.precision)


@dataclass(frozen=True)
class InformalBound:
    text: str
    absolute: Callable[[Point], float]
    """From the correctly rounded result. Infinite where the result means nothing."""
    is_meant_for: Callable[..., bool] = lambda *args: True
    """Elsewhere the result is unspecified."""


def informal_bound(name: str, backend: str) -> InformalBound | None:
    return _BY_BACKEND.get((name, backend)) or _EVERYWHERE.get(name)


def _within_one_turn(x: float) -> bool:
    """The instruction flushes subnormals, and its absolute bound says nothing of the sign of a zero."""
    return F32.min_normal <= abs(x) <= math.pi


def _fast_power(at: Point) -> float:
    """exp2(y log2 x): the logarithm's error of 2^-22, or 2 ULP, and the product's, times y."""
    x, y = at.args
    exponent_error = abs(y) * (2**-22 + 2.5 * at.epsilon * abs(math.log2(x)))
    return math.expm1(exponent_error) * at.size + 2 * at.ulp if exponent_error < 1 else math.inf


def _integer_power(at: Point) -> float:
    """For a small n, libdevice squares and multiplies, then inverts x^|n|, which may have left the range."""
    if abs(at.x) > FEW_STEPS:
        return 4 * at.ulp
    if not at.fmt.min_normal * 4 <= at.size <= at.fmt.max / 4:
        return max(at.fmt.min_normal * 4, at.size)
    return (abs(at.x) + 2) * at.epsilon * at.size


def _wave_height(order: float, x: float) -> float:
    """About sqrt(J^2 + Y^2) for |x| > order (DLMF 10.19.6), which levels off near the turning point."""
    width = math.sqrt(abs(x) - order) * math.sqrt(abs(x) + order)
    return math.sqrt(2 / math.pi / max(width, abs(x) ** (2 / 3)))


def _bessel_on_libdevice(at: Point) -> float:
    """NVIDIA's absolute bound, and its 2 + 2.5 n ULP for the low orders that libdevice serves.

    In float64, from x = 8 up, the recurrence also carries the absolute error of orders 0 and 1 along.
    """
    relative = (2 + 2.5 * min(abs(at.args[0]), FEW_STEPS)) * at.epsilon
    if at.fmt == F32:
        return 2.2e-6 + relative * at.size
    carried = 5e-12 / _wave_height(0, at.x) if abs(at.x) >= 8 else 0
    return 5e-12 + (relative + carried) * at.size + _recurrence(at)


def _recurrence(at: Point) -> float:
    """ocml's 6 ULP at the start and a rounding for each order climbed, all in float64."""
    order = abs(at.args[0])
    height = at.size if abs(at.x) <= order else max(at.size, _wave_height(order, at.x))
    return (8 + order) * 2.0**-52 * height + (at.fmt.min_subnormal if at.fmt == F64 else 0)


def _beside_poles(at: Point, power: float, log_factor: float) -> float:
    """8 epsilon of the result or of the nearest pole's term, and digamma's absolute bound."""
    log_term = log_factor - power * math.log(abs(math.remainder(at.x, 1)))
    return 8 * at.epsilon * max(at.size, math.exp(min(log_term, 709.7))) + 2.0**-46 * (power == 1)


# AMD documents no bound for the fast functions, so both back ends are held to NVIDIA's.
_EVERYWHERE = {
    "fast_expf": InformalBound("2 + 1.173 |x| ULP", lambda at: (2 + min(abs(at.x), 200) * 1.173) * at.ulp),
    "fast_exp10f": InformalBound("2 + 2.97 |x| ULP", lambda at: (2 + min(abs(at.x), 200) * 2.97) * at.ulp),
    **dict.fromkeys(
        ("fast_sinf", "fast_cosf"),
        InformalBound("2^-21.41 absolute for |x| <= pi", lambda _: 2**-21.41, _within_one_turn),
    ),
    # A quotient of those two, doubled for its own rounding and second-order terms.
    "fast_tanf": InformalBound(
        "2^-20.41 (1 + |tan x|) / |cos x| absolute for |x| <= pi",
        lambda at: 2**-20.41 * (1 + at.size) / abs(math.cos(at.x)),
        _within_one_turn,
    ),
    **dict.fromkeys(("fast_logf", "fast_log2f", "fast_log10f"), InformalBound("3 ULP", lambda at: 3 * at.ulp)),
    "fast_tanhf": InformalBound("2^-11 relative, plus 1 ULP", lambda at: 2**-11 * at.size + at.ulp),
    "fast_dividef": InformalBound(
        "2 ULP for |y| in [2^-126, 2^126]", lambda at: 2 * at.ulp, lambda _, y: 2.0**-126 <= abs(y) <= 2.0**126
    ),
    "fast_powf": InformalBound(
        "about |y| (2^-22 + 3e-7 |log2 x|) relative, plus 2 ULP, for x > 0",
        _fast_power,
        lambda x, y: 0 < x < math.inf and math.isfinite(y),
    ),
    # The argument and the result each keep 20 bits, and the instruction may be a step off.
    "rcp64h": InformalBound(
        "3 times 2^-20 relative, where x and the result are normal",
        lambda at: 3 * 2.0**-20 * at.size,
        lambda x: F64.min_normal <= abs(x) < 2.0**1022 or x in (0, math.inf, -math.inf),
    ),
    "pow": InformalBound(
        "4 ULP for an integer |n| > 8; else (|n| + 2) epsilon relative, except near the ends of the range",
        _integer_power,
    ),
    "zeta": InformalBound(
        "for q < 0, 8 epsilon times the larger of the result and r^-s, where r is the distance to the nearest pole",
        lambda at: _beside_poles(at, at.args[0], 0),
    ),
    "polygamma": InformalBound(
        "for x < 0, as zeta's times n!, and 2^-46 more for n = 0",
        lambda at: _beside_poles(at, at.args[0] + 1, math.lgamma(at.args[0] + 1)),
    ),
    # Reflection subtracts terms of about log |x|, or log of the distance to a pole.
    "lgamma": InformalBound(
        "for x < 0, 16 epsilon times the largest of |lgamma x|, 1 + log(1 + |x|) and the bits of precision",
        lambda at: 16 * at.epsilon * max(at.size, 1 + math.log1p(abs(at.x)), at.fmt.precision),
    ),
}

_BY_BACKEND = {
    **{
        (name, "cuda"): InformalBound(
            "2.2e-6 absolute (float64: 5e-12) plus 22 epsilon relative; in float64, also the recurrence's error",
            _bessel_on_libdevice,
        )
        for name in ("jn", "yn")
    },
    ("fdiv", "hip"): InformalBound("correctly rounded", lambda _: 0),
    **{
        (name, "hip"): InformalBound(
            "for |x| >= 12, 6 epsilon times the height of the wave", lambda at: 6 * at.epsilon * _wave_height(0, at.x)
        )
        for name in ("j0", "j1", "y0", "y1")
    },
    **{
        (name, "hip"): InformalBound(
            "(8 + n) 2^-52 times the height of the wave, before the last rounding", _recurrence
        )
        for name in ("jn", "yn")
    },
}
