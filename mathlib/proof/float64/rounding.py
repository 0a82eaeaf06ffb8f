"""float64 arithmetic on forms.

An operation that rounds adds an unknown error of at most half a ULP, unless one of these shows that it is exact:

- The result is a multiple of 2^g, at most 2^(g + 53) in magnitude, and g >= -1074.
- It is a float times a power of two, and a multiple of 2^-1074.
- It is the difference of two floats within a factor of two of each other (Sterbenz).
- It is the rounding error of a sum of two floats, or of a product that is a multiple of 2^-1074 (Dekker).
- It is s - a, where s is the rounded a + b of two floats, and |a| >= |b| or a is a multiple of b's ULP (Dekker).
- It equals a float that an earlier sum took.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from gmpy2 import bit_scan1, mpq

from mathlib.core.formats import F64
from mathlib.proof.float64.forms import ZERO, Rational, Taylor, floor_log2, require, two_to

LEAST_GRAIN = -1074
_GRAIN_OF_ZERO = 1 << 20
_OVERFLOW = two_to(1024) - two_to(970)
_MIN_NORMAL = two_to(F64.emin)


def ulp_exponent(size: Rational) -> int:
    return max(floor_log2(size) - 52, LEAST_GRAIN) if size else LEAST_GRAIN


def _nearest(x: Rational) -> Rational | float:
    """Python rounds a quotient of integers correctly."""
    if abs(x) >= _OVERFLOW:
        return math.inf if x > 0 else -math.inf
    return mpq(int(x.numerator) / int(x.denominator))


@dataclass(frozen=True, eq=False)
class Quantity:
    """What is known of a value in the program, or of a product inside an fma."""

    form: Taylor
    """Meaningless where `low` or `high` is infinite."""
    low: Rational
    high: Rational
    grain: int
    """It is a multiple of 2^grain."""
    is_float: bool = True
    unrounded: Taylor | None = None
    """It is the float nearest to this."""
    last_bit: int | None = None

    @staticmethod
    def exactly(value: Rational | float) -> Quantity:
        if value in (math.inf, -math.inf):
            return Quantity(Taylor.of(0), value, value, 0)
        x = mpq(value)
        return Quantity(Taylor.of(x), x, x, bit_scan1(x.numerator) - bit_scan1(x.denominator) if x else _GRAIN_OF_ZERO)

    @staticmethod
    def of(form: Taylor, low: float = -F64.max, high: float = F64.max, grain: int = LEAST_GRAIN) -> Quantity:
        """Any float that equals the form, lies from `low` to `high`, and is a multiple of 2^grain."""
        least, greatest = form.bounds
        if form.is_constant and _nearest(least) == least:
            return Quantity.exactly(least)
        return Quantity(form.named(), max(least, mpq(low)), min(greatest, mpq(high)), grain).with_float_grain()

    @staticmethod
    def between(low: float, high: float, grain: int = LEAST_GRAIN) -> Quantity:
        return Quantity.exactly(low) if low == high else Quantity.of(Taylor.between(low, high), grain=grain)

    @staticmethod
    def beyond(low: float, high: float) -> Quantity:
        """Any float in a range with an infinite end. It can only be compared."""
        first, last = (end if math.isinf(end) else mpq(end) for end in (low, high))
        return Quantity(Taylor.of(0), first, last, LEAST_GRAIN)

    @property
    def is_finite(self) -> bool:
        return not (isinstance(self.low, float) or isinstance(self.high, float))

    @property
    def magnitude(self) -> Rational:
        return max(-self.low, self.high)

    @property
    def least_magnitude(self) -> Rational:
        return max(self.low, -self.high, ZERO)

    @property
    def is_power_of_two(self) -> bool:
        return self.low == self.high != 0 and abs(self.low) == two_to(self.grain)

    def with_float_grain(self) -> Quantity:
        grain = ulp_exponent(self.least_magnitude) if self.is_finite else self.grain
        return replace(self, grain=grain) if grain > self.grain else self

    def __neg__(self) -> Quantity:
        unrounded = self.unrounded and -self.unrounded
        return Quantity(-self.form, -self.high, -self.low, self.grain, self.is_float, unrounded)


def _fits(grain: int, size: Rational) -> bool:
    return not size or (grain >= LEAST_GRAIN and size <= two_to(grain + 53))


def product(a: Quantity, b: Quantity) -> Quantity:
    """Not rounded."""
    require(a.is_finite and b.is_finite, "a factor is finite")
    corners = [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high]
    low, high, grain = min(corners), max(corners), a.grain + b.grain
    if low == high == 0:
        return Quantity.exactly(0)
    is_scaled, unrounded = a.is_power_of_two or b.is_power_of_two, None
    for value, factor in ((a, b), (b, a)):  # among normal numbers, scaling commutes with rounding
        if value.unrounded and factor.is_power_of_two and min(value.least_magnitude, max(low, -high)) > _MIN_NORMAL:
            unrounded = value.unrounded * factor.low
    is_float = (is_scaled and grain >= LEAST_GRAIN) or _fits(grain, max(-low, high))
    return Quantity(a.form * b.form, low, high, grain, is_float, unrounded)


class Arithmetic:
    """Rounds sums, and remembers the forms that they show to be floats."""

    def __init__(self) -> None:
        self._floats: list[Taylor] = []

    def rounded_sum(self, a: Quantity, b: Quantity, is_reused: bool) -> Quantity:
        """`a` may be a product. If `is_reused`, the error gets a symbol, which is slower but lets it cancel."""
        require(a.is_finite and b.is_finite, "an addend is finite")
        exact, grain = a.form + b.form, min(a.grain, b.grain)
        least, greatest = exact.bounds
        least, greatest = max(least, a.low + b.low), min(greatest, a.high + b.high)
        size, is_lone = max(-least, greatest), not (a.magnitude and b.magnitude)
        low, high = _nearest(least), _nearest(greatest)
        if is_lone and a.is_float:
            error, unrounded = ZERO, (a if a.magnitude else b).unrounded
        elif _fits(grain, size) or (not is_lone and self._is_known_exact(a, b, exact)):
            error, unrounded = ZERO, None
        else:
            error, unrounded = two_to(ulp_exponent(size) - 1), exact
        if low == high:
            return replace(Quantity.exactly(low), unrounded=unrounded or exact)
        form = exact.widened(error).named() if is_reused else exact.widened(error)
        result = Quantity(form, low, high, max(grain, LEAST_GRAIN), unrounded=unrounded)
        if is_reused and result.is_finite:
            self._remember(a, b, form, is_lone)
        return result.with_float_grain()

    def _is_known_exact(self, a: Quantity, b: Quantity, exact: Taylor) -> bool:
        opposite = -exact
        if any(known.equals(exact) or known.equals(opposite) for known in self._floats):
            return True
        if not (a.is_float and b.is_float):
            return False
        first, second = (exact + a.form).bounds, (exact + b.form).bounds
        return first[0] >= 0 >= second[1] or second[0] >= 0 >= first[1]

    def _remember(self, a: Quantity, b: Quantity, total: Taylor, is_lone: bool) -> None:
        are_floats = a.is_float and b.is_float
        if are_floats or (is_lone and a.grain >= LEAST_GRAIN):
            self._floats.append(total - a.form - b.form)
        for large, small in ((a, b), (b, a)):
            if large.is_float:
                self._floats.append(large.form)
            if are_floats and (
                large.least_magnitude >= small.magnitude or large.grain >= ulp_exponent(small.magnitude)
            ):
                self._floats.append(total - large.form)
