"""Arithmetic on sums of two floats, which carry about twice the precision of one.

No result here is a plain product, so whatever is added to it, a compiler finds nothing to fuse. Arguments of
`fast_two_sum`, and of `rounding.two_sum`, must not be plain products either.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from mathlib.ir import Value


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


Constant = tuple[float, float]
"""A number as the nearest float and the rest."""


def constant(like: Value, number: Constant) -> Pair:
    high, low = number
    return Pair(like.ops.const(high, like.dtype), like.ops.const(low, like.dtype) if low else None)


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


def horner(x: Pair, leading: Sequence[Constant], rest: Value) -> Pair:
    """leading[0] + x (leading[1] + ... + x rest). Only these first terms of a series need more than one float."""
    total = Pair(rest)
    for coefficient in reversed(leading):
        total = multiply_add(x, total, constant(rest, coefficient))
    return total
