"""Exact sums and products, and pairs of floats, which carry about twice the precision of one.

No result here is a plain product, so whatever is added to it, a compiler finds nothing to fuse. Arguments of `two_sum`
and `fast_two_sum` must not be plain products either.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mpmath import mp, mpf

from mathlib.algorithms.primitives.context import Context
from mathlib.algorithms.primitives.conversions import with_sign
from mathlib.algorithms.primitives.polynomial import horner
from mathlib.core.formats import F32, F64, Format
from mathlib.ir import Value


def shifter(fmt: Format) -> float:
    """Adding this rounds a float to a whole number, and leaves that number in the low bits."""
    return 1.5 * 2.0 ** (fmt.precision - 1)


SHIFTER = shifter(F32)


def in_floats(number: float | Callable[[], mpf], count: int = 2, bits: int = F64.precision) -> tuple[float, ...]:
    """Floats that sum to a constant. All but the last have `bits` bits, and are nearest to what the earlier leave."""
    with mp.workprec(64 * (count + 2)):
        rest, terms = +number() if callable(number) else mpf(number), []
        for _ in range(count - 1):
            terms.append(float(mp.fadd(rest, 0, prec=bits)))
            rest -= terms[-1]
        return (*terms, float(rest))


def minus_multiple(x: Value, count: Value, terms: Iterable[float]) -> Value:
    """x - count (the sum of the terms), one term at a time, so that what cancels is exact."""
    for term in terms:
        x = x.ops.fma(count, -term, x)
    return x


def unfused_sum(x: Value, other: Value | float) -> Value:
    """x + other, where x may be a product: halved and doubled, so that no compiler sees a sum to fuse it into."""
    return x.ops.fma(x * 0.5, 2.0, other)


def one_plus(c: Context, x: Value) -> Value:
    """1 + x, where x may be a product that must not fuse into the sum."""
    if c.uses("add"):
        return c.ops.instruction("add", x, 1.0)
    return c.ops.fma(abs(x), with_sign(c.ops.const(1.0, F32), x), 1.0)


class Pair(NamedTuple):
    """high + low, where low is far smaller. It need not be below high's last place."""

    high: Value
    low: Value | None = None
    """None is a zero that costs no operation."""

    @property
    def parts(self) -> tuple[Value, Value]:
        """Both floats, of a pair that is known to have two."""
        assert self.low is not None
        return self.high, self.low

    def rounded(self) -> Value:
        return self.high if self.low is None else self.high + self.low

    def plus_small(self, small: Value | None) -> Pair:
        """Add a term of about the size of `low`."""
        return self if small is None else Pair(self.high, small if self.low is None else self.low + small)


Constant = tuple[float, ...]
"""A number as the nearest float and the rest."""


def constant(like: Value, number: Constant) -> Pair:
    high, low = number
    return Pair(like.ops.const(high, like.dtype), like.ops.const(low, like.dtype) if low else None)


def two_sum(x: Value, y: Value) -> tuple[Value, Value]:
    """The rounded sum and its rounding error."""
    total = x + y
    from_y = total - x
    return total, (x - (total - from_y)) + (y - from_y)


def fast_two_sum(large: Value, small: Value) -> tuple[Value, Value]:
    """The rounded sum and its error. Exact if |large| >= |small|, or `large` is a multiple of `small`'s last place."""
    total = large + small
    return total, (large - total) + small


def two_product(a: Value, b: Value | float) -> tuple[Value, Value]:
    """The rounded product and its error, exactly unless that underflows.

    Adding +0 changes a product of -0, so no compiler may reduce the fma to a product.
    """
    product = a.ops.fma(a, b, 0.0)
    return product, a.ops.fma(a, b, -product)


def _with_cross_terms(a: Pair, b: Pair, low: Value) -> Value:
    for whole, part in ((a.high, b.low), (b.high, a.low)):
        low = low if part is None else low.ops.fma(whole, part, low)
    return low


def multiply(a: Pair, b: Pair) -> Pair:
    high, low = two_product(a.high, b.high)
    return Pair(high, _with_cross_terms(a, b, low))


def multiply_add(a: Pair, b: Pair, c: Pair) -> Pair:
    """a b + c, where the result is between c / 2 and 2 c. The second fma then finds what the first lost."""
    ops = a.high.ops
    high = ops.fma(a.high, b.high, c.high)
    return Pair(high, _with_cross_terms(a, b, ops.fma(a.high, b.high, c.high - high))).plus_small(c.low)


def horner_in_pairs(x: Pair, leading: Sequence[Constant], rest: Value) -> Pair:
    """leading[0] + x (leading[1] + ... + x rest). Only these first terms of a series need more than one float."""
    total = Pair(rest)
    for coefficient in reversed(leading):
        total = multiply_add(x, total, constant(rest, coefficient))
    return total


def series_in_pairs(coefficients: Sequence[float], x: Pair, paired: int) -> Pair:
    """A polynomial in float32s, of which only the first `paired` terms are large enough to need two."""
    leading = [in_floats(each, bits=F32.precision) for each in coefficients[:paired]]
    return horner_in_pairs(x, leading, horner(coefficients[paired:], x.high))


def divided(dividend: Pair, divisor: Pair, inverse: Value) -> tuple[Value, Value]:
    """A rounded quotient and its remainder, given 1 / divisor to about the precision of one float."""
    ops, estimate = inverse.ops, dividend.high * inverse
    remainder = ops.fma(-estimate, divisor.high, dividend.high)
    remainder = remainder if dividend.low is None else remainder + dividend.low
    return estimate, remainder if divisor.low is None else ops.fma(-estimate, divisor.low, remainder)


def sum_rounded_to_odd(large: Value, small: Value) -> Value:
    """A float32 low part that never makes a tie of a sum that is not one: rounded towards 0, with its last bit set."""
    total, lost = fast_two_sum(large, small)
    odd = (total.bits - ((total.bits ^ lost.bits) >> 31)) | 1
    return total.ops.select(lost.eq(0.0), total, odd.bitcast(F32))
