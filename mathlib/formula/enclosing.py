"""Encloses a lowered formula at one input and one precision, and takes limits where it is indeterminate."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence

from mpmath import libmp

from mathlib.formula import intervals
from mathlib.formula.intervals import IndeterminateError, Interval, UndecidedError, Value, magnitude, point
from mathlib.formula.splits import Split, apply, joined
from mathlib.formula.tree import Call, Constant, Node, Number, Variable, variables_of
from mathlib.reference.precise import LOCK, Mpf, mp

NEGLIGIBLE = -1200
"""Below 2 to this power, a number is zero in every format."""

_APPROACH_BITS = (400, 800, 1600)
"""A limit is taken from the values this many binades away from 1, or from the input."""
_LIMIT_BITS = 150
_GROWTH = 1.3


class NoLimitError(Exception):
    """The values on the way to an input neither settle, nor grow or shrink steadily, nor oscillate."""


def enclose(root: Node, args: Sequence[Value], bits: int, last: bool = False) -> Value:
    """Raises UndecidedError if `bits` are too few.

    At the `last` try, numbers that cannot be told apart are equal, unless an extreme one went into them.
    """
    with LOCK, mp.workprec(bits):
        try:
            return _Encloser(args, last).value(root)
        except IndeterminateError:
            return math.nan


class _Encloser:
    def __init__(self, args: Sequence[Value], last: bool = False, waves_blur: bool = False) -> None:
        self._args, self._last, self._waves_blur = args, last, waves_blur
        self._values: dict[Node, Split | Value] = {}
        self.blurred = False

    def value(self, node: Node) -> Value:
        return joined(self._kept_apart(node))

    def _kept_apart(self, node: Node) -> Split | Value:
        if isinstance(node, Variable):
            return self._args[node.index]
        if (value := self._values.get(node)) is None:
            value = self._values[node] = self._compute(node) if variables_of(node) else _constant(node, mp.prec)
        return value

    def _compute(self, node: Node) -> Split | Value:
        assert isinstance(node, Call)
        first, *others = node.args
        if node.name == "part":
            return self._part(first)
        if node.name == "isnan":
            return point(float(self._is_nan(first)))
        value = self.value(first)
        if value != value:
            return value
        if node.name == "order":
            order = self._order(self._kept_apart(first), self._kept_apart(others[0]))
            return math.nan if order is None else self._kept_apart(others[2 + order])
        if node.name == "near":
            return self._kept_apart(others[1 if _is_within(value, self.value(others[0])) else 2])
        if node.name == "floor" and self._last and isinstance(value, Interval):
            whole = point(libmp.mpf_floor(value.hi))
            return whole if self._order(value, whole) in (0, 1) else intervals.floor(value)
        if node.name in ("sin", "cos") and self._waves_blur and _is_huge(value):
            self.blurred = True
            return intervals.UNIT
        if node.name == "floor" and self._waves_blur and _is_huge(value):
            self.blurred = True
            return intervals.add(value, Interval(libmp.fnone, libmp.fzero))
        result = apply(node.name, *map(self._kept_apart, node.args))
        if self._last and any(map(_is_extreme, result if isinstance(result, Split) else [result])):
            self._last = False
        cancelled = self._last and node.name == "add" and _is_lost(joined(result), value)
        return 0.0 if cancelled else result

    def _part(self, body: Node) -> Split | Value:
        try:
            return self._kept_apart(body)
        except IndeterminateError:
            (index,) = variables_of(body)
            at = self._args[index]
            return limit(body, at if isinstance(at, Interval) else repr(at))

    def _is_nan(self, node: Node) -> bool:
        try:
            value = joined(self._part(node)) if len(variables_of(node)) == 1 else self.value(node)
        except IndeterminateError:
            return True
        return value != value

    def _order(self, a: Split | Value, b: Split | Value) -> int | None:
        if b != b:
            return None
        difference = 0.0 if isinstance(a, float) and a == b else joined(apply("add", a, apply("neg", b)))
        if self._last and _is_lost(difference, joined(a)):
            return 0
        side = intervals.sign(difference)
        return (side > 0) - (side < 0)


def _is_lost(result: Value, operand: Value) -> bool:
    """Whether a sum holds zero, and is so narrow that it cancelled all but a little of the precision."""
    if (
        isinstance(result, float)
        or isinstance(operand, float)
        or libmp.mpf_sign(result.lo) == libmp.mpf_sign(result.hi)
    ):
        return False
    return max(map(magnitude, result)) < min(map(magnitude, operand)) - mp.prec * 3 // 4


def _is_extreme(value: Value) -> bool:
    """So large or so small that a real difference could hide below the precision."""
    if isinstance(value, float) or libmp.mpf_sign(value.lo) == -libmp.mpf_sign(value.hi):
        return False
    return max(abs(magnitude(end)) for end in value) > mp.prec // 4


def _is_huge(value: Value) -> bool:
    return isinstance(value, Interval) and max(map(magnitude, value)) > 64


def _is_within(value: Value, radius: Value) -> bool:
    assert isinstance(radius, Interval)
    if isinstance(value, float):
        return value == 0
    if all(libmp.mpf_lt(libmp.mpf_abs(end), radius.lo) for end in value):
        return True
    if min(map(magnitude, value)) < magnitude(radius.lo) - 1:
        raise UndecidedError
    return False


@functools.lru_cache(maxsize=4096)
def _constant(node: Node, bits: int) -> Value:
    if isinstance(node, Number):
        return point(libmp.from_man_exp(node.value.numerator, 1 - node.value.denominator.bit_length()))
    if isinstance(node, Constant):
        digits = {"pi": libmp.mpf_pi, "e": libmp.mpf_e}.get(node.name)
        return Interval(digits(bits, "f"), digits(bits, "c")) if digits else float(node.name)
    return joined(_Encloser(())._compute(node))


@functools.lru_cache(maxsize=1024)
def limit(body: Node, at: Interval | str) -> Value:
    """Of a formula of one variable, at a number or at 0.0, -0.0, inf or -inf. Sides that differ give NaN."""
    if isinstance(at, str):
        side, outward = (-1 if at.startswith("-") else 1), (1 if "inf" in at else -1)
        value = _approach(body, lambda bits: libmp.from_man_exp(side, outward * bits))
        if value != value and "inf" not in at:  # Both zeros are the number 0, which x*log(x) nears from one side only.
            return _approach(body, lambda bits: libmp.from_man_exp(-side, -bits))
        return value

    def beside(side: int, bits: int) -> intervals.Raw:
        return libmp.mpf_add(at.lo, libmp.from_man_exp(side, int(magnitude(at.lo)) - bits))

    limits = {each for side in (1, -1) if (each := _approach(body, functools.partial(beside, side))) == each}
    return limits.pop() if len(limits) == 1 else math.nan


def _approach(body: Node, place: Callable[[int], intervals.Raw]) -> Value:
    values = [_value_on_the_way(body, point(place(bits)), bits) for bits in _APPROACH_BITS]
    with LOCK, mp.workprec(2 * _LIMIT_BITS):
        last = values[-1]
        if mp.isnan(last) or mp.isinf(last) or not last:
            return float(last)
        if abs(last - values[-2]) <= mp.ldexp(abs(last), -_LIMIT_BITS - 20):
            return point(mp.mpf(last, prec=_LIMIT_BITS)._mpf_)
        pairs = list(itertools.pairwise(values))
        if all(before and after / before > _GROWTH for before, after in pairs):
            return math.inf if last > 0 else -math.inf
        if all(after and before / after > _GROWTH for before, after in pairs):
            return 0.0 if last > 0 else -0.0
    raise NoLimitError


def _value_on_the_way(body: Node, x: Value, distance: int) -> Mpf | float:
    """NaN where the formula is undefined or oscillates."""
    for bits in (256, distance + 300, 2 * distance + 1500, 5 * distance + 1500):
        evaluation = _Encloser([x] * 4, waves_blur=True)
        with LOCK, mp.workprec(bits):
            try:
                value = evaluation.value(body)
            except UndecidedError:
                continue
            except IndeterminateError:
                return math.nan
            if isinstance(value, float):
                return value
            lo, hi = map(mp.make_mpf, value)
            if hi - lo <= mp.ldexp(min(abs(lo), abs(hi)), -_LIMIT_BITS - 30):
                return lo
            if max(map(magnitude, value)) < NEGLIGIBLE:
                return 0.0 if hi > 0 else -0.0
            if lo * hi > 0 and min(map(magnitude, value)) > -NEGLIGIBLE:
                return math.inf if lo > 0 else -math.inf
    if evaluation.blurred:
        return math.nan
    raise NoLimitError
