"""An exact number with an interval beside it that is too small for the working precision, as in 1 - erfc(1e6).

Arithmetic keeps the two apart for as long as it can, so that the small part is still there if the large one cancels.
"""

from __future__ import annotations

from typing import NamedTuple

from mpmath import libmp

from mathlib.formula import intervals, with_parameters
from mathlib.formula.intervals import Interval, Value, magnitude, point
from mathlib.reference.precise import mp


class Split(NamedTuple):
    large: Value
    small: Value


def joined(a: Split | Value) -> Value:
    return intervals.add(*a) if isinstance(a, Split) else a


def apply(name: str, *operands: Split | Value) -> Split | Value:
    """A function of `intervals`."""
    has_split = any(isinstance(each, Split) for each in operands)
    if has_split and not any(isinstance(each, float) for each in operands):
        parts = [_parts(each) for each in operands]
        if (result := _by_parts(name, parts[0], parts[-1])) is not None:
            return result
    values = list(map(joined, operands))
    if name in with_parameters.FUNCTIONS:
        return with_parameters.FUNCTIONS[name](*values)
    return _sum(*values) if name == "add" else intervals.FUNCTIONS[name](*values)


def _by_parts(name: str, a: Split, b: Split) -> Split | Value | None:
    add, mul = intervals.add, intervals.mul
    if name == "neg":
        return Split(*map(intervals.neg, a))
    if name == "add":
        return _sum(add(a.large, b.large), add(a.small, b.small))
    if name in ("mul", "square"):
        return _sum(mul(a.large, b.large), add(mul(a.large, b.small), mul(a.small, joined(b))))
    if name == "div":
        large = intervals.div(a.large, b.large)
        return _sum(large, intervals.div(add(a.small, intervals.neg(mul(large, b.small))), joined(b)))
    if name == "log" and a.large == point(1.0):
        return intervals.FUNCTIONS["_log1p"](a.small)
    return None


def _parts(a: Split | Value) -> Split:
    return a if isinstance(a, Split) else Split(a, 0.0)


def _sum(a: Value, b: Value) -> Split | Value:
    for large, small in ((a, b), (b, a)):
        is_exact = isinstance(large, Interval) and large.lo == large.hi
        if is_exact and isinstance(small, Interval) and _size(small) < _size(large) - mp.prec // 2:
            return Split(large, small)
    return intervals.add(a, b)


def _size(a: Value) -> float:
    return max(map(magnitude, a)) if isinstance(a, Interval) else magnitude(libmp.from_float(a))
