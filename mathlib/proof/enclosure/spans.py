"""Interval arithmetic, written as a recipe: what an operation may give when its operands lie anywhere in spans.

Floats are ordered with -0 below +0. Where no span is sure to hold every result, the span is marked `unknown`.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from mathlib.algorithms.primitives.conversions import magnitude
from mathlib.core.formats import BOOL, DType, Format
from mathlib.ir import Value


@dataclass(frozen=True)
class Span:
    """Every value from `low` to `high`; or a NaN, if both are. A bool's `low` means surely, and `high` possibly."""

    low: Value
    high: Value
    unknown: Value

    @classmethod
    def point(cls, value: Value) -> Span:
        return cls(value, value, value.ops.const(0, BOOL))

    @property
    def ends(self) -> tuple[Value, ...]:
        return (self.low,) if self.low is self.high else (self.low, self.high)

    @property
    def is_point(self) -> Value:
        return ~(self.low ^ self.high) if self.low.dtype == BOOL else self.low.bits.eq(self.high.bits)

    def unless(self, *doubts: Value) -> Span:
        return Span(self.low, self.high, any_of([self.unknown, *doubts]))


def any_of(conditions: Iterable[Value]) -> Value:
    return reduce(operator.or_, conditions)


def is_nan(x: Value) -> Value:
    return magnitude(x) > x.format.infinity_bits


def rank(x: Value) -> Value:
    """An integer that orders as the values do."""
    if not isinstance(x.dtype, Format):
        return x
    return x.ops.select(x.bits >= x.dtype.sign_mask, ~x.bits, x.bits | x.dtype.sign_mask)


def from_rank(number: Value, fmt: Format) -> Value:
    return number.ops.select(number >= fmt.sign_mask, number ^ fmt.sign_mask, ~number).bitcast(fmt)


def hull(values: Sequence[Value]) -> Span:
    """The least span that holds them all. A NaN among numbers fits no span."""
    first, ops = values[0], values[0].ops
    if len(values) == 1:
        return Span.point(first)
    if first.dtype == BOOL:
        return Span(reduce(operator.and_, values), any_of(values), ops.const(0, BOOL))
    low = reduce(lambda a, b: ops.select(rank(a) < rank(b), a, b), values)
    high = reduce(lambda a, b: ops.select(rank(a) < rank(b), b, a), values)
    if not isinstance(first.dtype, Format):
        return Span(low, high, ops.const(0, BOOL))
    nans = list(map(is_nan, values))
    return Span(low, ops.select(nans[0], low, high), any_of(nan ^ nans[0] for nan in nans))


def at_corners(function: Callable[..., Sequence[Value]], spans: Sequence[Span]) -> Span:
    """For a function that, in each operand alone, only rises or only falls. It may give several results."""
    corners = itertools.product(*(span.ends for span in spans))
    result = hull([value for corner in corners for value in function(*corner)])
    if isinstance(fmt := result.low.dtype, Format) and result.low is not result.high:
        # From one infinity to the other, the corners may have missed 0 times infinity.
        is_whole_line = result.low.bits.eq(fmt.sign_mask | fmt.infinity_bits) & result.high.bits.eq(fmt.infinity_bits)
        return result.unless(is_whole_line)
    return result


def changes_sign(span: Span) -> Value:
    return (span.low.bits ^ span.high.bits) >= 1 << (span.low.dtype.bits - 1)


def absolute(span: Span) -> Span:
    if span.low is span.high:
        return Span.point(abs(span.low))
    ends = hull([abs(span.low), abs(span.high)])
    return Span(span.low.ops.select(changes_sign(span), 0.0, ends.low), ends.high, ends.unknown)


def selected(condition: Span, if_true: Span, if_false: Span) -> Span:
    """A side that cannot be taken does not count, even if it is unknown."""
    select, surely, possibly = condition.low.ops.select, condition.low, condition.high
    ends = [
        end
        for a, b in ((if_true.low, if_false.low), (if_true.high, if_false.high))
        for end in (select(surely, a, b), select(possibly, a, b))
    ]
    result = Span(ends[0], ends[2], surely.ops.const(0, BOOL)) if surely is possibly else hull(ends)
    return result.unless(condition.unknown, possibly & if_true.unknown, ~surely & if_false.unknown)


def compared(op: str, a: Span, b: Span) -> Span:
    """With a NaN every comparison of ends is false, as it should be."""
    ops = a.low.ops
    if op in ("lt", "le"):
        return Span(ops.binary(op, a.high, b.low), ops.binary(op, a.low, b.high), ops.const(0, BOOL))
    surely, possibly = a.low.eq(b.high) & a.high.eq(b.low), (a.low <= b.high) & (b.low <= a.high)
    return Span(*((surely, possibly) if op == "eq" else (~possibly, ~surely)), ops.const(0, BOOL))


def reinterpreted(span: Span, dtype: DType) -> Span:
    """Within one sign, bits order as the values do, or the other way round."""
    result = hull([end.bitcast(dtype) for end in span.ends]).unless(changes_sign(span))
    # A span of NaNs keeps only one of their payloads.
    return result.unless(is_nan(result.low) & ~span.is_point) if isinstance(dtype, Format) else result


def integer_converted(span: Span, dtype: DType) -> Span:
    """Sure only if both ends keep their values."""
    low, high = span.low.to(dtype), span.high.to(dtype)
    wraps = any_of([low > high, low.to(span.low.dtype).ne(span.low), high.to(span.low.dtype).ne(span.high)])
    return Span(low, high, wraps & ~span.is_point)


def integer_arithmetic(op: str, a: Span, b: Span) -> Span:
    ops, widths = a.low.ops, [span.high.bits - span.low.bits for span in (a, b)]
    if op in ("add", "sub"):
        low, high = (a.low + b.low, a.high + b.high) if op == "add" else (a.low - b.high, a.high - b.low)
        return Span(low, high, (low > high) | (widths[0] + widths[1] < widths[0]))
    low, high = ops.binary(op, a.low, b.low), ops.binary(op, a.high, b.high)
    if op == "shr":
        return Span(low, high, ~b.is_point)
    if op == "shl":
        return Span(low, high, ~b.is_point | (low > high) | ((widths[0] << b.low.bits) >> b.low.bits).ne(widths[0]))
    return Span(low, high, ~(a.is_point & b.is_point))


def bitwise(op: str, a: Span, b: Span) -> Span:
    """Changing only bits that all of a span share keeps its order, and so does clearing its lowest bits."""
    ops, dtype = a.low.ops, a.low.dtype
    if dtype == BOOL:
        return at_corners(lambda x, y: [ops.binary(op, x, y)], [a, b])
    varying = [_up_to_highest_bit(span.low.bits ^ span.high.bits) for span in (a, b)]

    def keeps_order(moving: Value, fixed: Value) -> Value:
        touched = (~fixed if op == "and" else fixed) & moving
        return (touched & (touched + 1)).eq(0) if op == "and" else touched.eq(0)

    in_order = (b.is_point & keeps_order(varying[0], b.low.bits)) | (a.is_point & keeps_order(varying[1], a.low.bits))
    in_order &= ~changes_sign(a) & ~changes_sign(b)
    return Span(ops.binary(op, a.low, b.low), ops.binary(op, a.high, b.high), ~in_order)


def _up_to_highest_bit(bits: Value) -> Value:
    for power in range(bits.dtype.bits.bit_length() - 1):
        bits |= bits >> (1 << power)
    return bits
