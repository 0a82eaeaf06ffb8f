"""Bounds a formula and its second derivative over whole intervals.

The formula is differentiated symbolically, and both are evaluated by the reference's ball arithmetic with an interval
for x. That arithmetic answers "unknown" unless every comparison, divisor and logarithm keeps one sign throughout, so
wherever it bounds the formula, the formula is also smooth.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from mathlib.core.floats import Array
from mathlib.formula import Call, Constant, Formula, Node, Number, Variable
from mathlib.formula.screen import pairs
from mathlib.formula.screen.evaluation import Estimator
from mathlib.formula.screen.pairs import BallPair
from mathlib.formula.tree import call, number, variables_of

_BATCH = 1 << 14
_ZERO, _ONE, _TWO = map(number, range(3))
_UPWARD = 1 + 2.0**-20
_LEAST = 2.0**-900


class IntervalBounds(NamedTuple):
    """The exact value is within `radius` of `middle`. A NaN with a radius of 0 is NaN throughout."""

    middle: Array
    radius: Array
    least: Array
    """Its size is at least this, with the sign of `middle`. That may be known where the radius is infinite."""


def _add(a: Node, b: Node) -> Node:
    return a if b == _ZERO else b if a == _ZERO else call("add", a, b)


def _mul(a: Node, b: Node) -> Node:
    return _ZERO if _ZERO in (a, b) else a if b == _ONE else b if a == _ONE else call("mul", a, b)


def _neg(a: Node) -> Node:
    return a if a == _ZERO else call("neg", a)


def _div(a: Node, b: Node) -> Node:
    return a if a == _ZERO else call("div", a, b)


def _square(a: Node) -> Node:
    return call("square", a)


_HALF_ROOT_PI = call("div", call("sqrt", Constant("pi")), _TWO)
_SLOPES: dict[str, Callable[[Node, Node], Node]] = {
    "exp": lambda u, y: y,
    "log": lambda u, y: _div(_ONE, u),
    "sqrt": lambda u, y: _div(Number(Fraction(1, 2)), y),
    "square": lambda u, y: _mul(u, _TWO),
    "floor": lambda u, y: _ZERO,
    "sin": lambda u, y: call("cos", u),
    "cos": lambda u, y: _neg(call("sin", u)),
    "j0": lambda u, y: _neg(call("j1", u)),
    "j1": lambda u, y: _add(call("j0", u), _neg(_div(y, u))),
    "_y0": lambda u, y: _neg(call("_y1", u)),
    "_y1": lambda u, y: _add(call("_y0", u), _neg(_div(y, u))),
    "_expm1": lambda u, y: _add(_ONE, y),
    "_log1p": lambda u, y: _div(_ONE, _add(_ONE, u)),
    "_sinh": lambda u, y: call("_cosh", u),
    "_cosh": lambda u, y: call("_sinh", u),
    "_tanh": lambda u, y: _add(_ONE, _neg(_square(y))),
    "_atan": lambda u, y: _div(_ONE, _add(_ONE, _square(u))),
    "_erf": lambda u, y: _div(call("exp", _neg(_square(u))), _HALF_ROOT_PI),
    "_erfinv": lambda u, y: _mul(call("exp", _square(y)), _HALF_ROOT_PI),
    "_erfcinv": lambda u, y: _neg(_mul(call("exp", _square(y)), _HALF_ROOT_PI)),
    "_erfcx": lambda u, y: _add(_mul(_mul(u, y), _TWO), _neg(_div(_ONE, _HALF_ROOT_PI))),
    "_lgamma": lambda u, y: call("_digamma", u),
    "_i0e": lambda u, y: _add(call("_i1e", u), _neg(y)),
    "_k0e": lambda u, y: _add(y, _neg(call("_k1e", u))),
    "_k1e": lambda u, y: _add(_add(y, _neg(call("_k0e", u))), _neg(_div(y, u))),
    "_i1e": lambda u, y: _add(_add(call("_i0e", u), _neg(y)), _neg(_div(y, u))),
}
"""The derivative of each primitive y at u."""


@cache
def derivative(node: Node) -> Node:
    """Of a lowered formula. It is NaN where a primitive has no derivative among the others."""
    if not variables_of(node):
        return _ZERO
    if not isinstance(node, Call):
        return _ONE
    first, last = node.args[0], node.args[-1]
    match node.name:
        case "part":
            return derivative(first)
        case "order" | "near":
            branches = tuple(map(derivative, node.args[2:]))
            return branches[0] if len(set(branches)) == 1 else call(node.name, *node.args[:2], *branches)
        case "add":
            return _add(derivative(first), derivative(last))
        case "neg":
            return _neg(derivative(first))
        case "mul":
            return _add(_mul(derivative(first), last), _mul(first, derivative(last)))
        case "div":
            return _div(_add(derivative(first), _neg(_mul(node, derivative(last)))), last)
    if node.name not in _SLOPES:  # A bare NaN is a constant, so the next derivative would be 0.
        return call("mul", Constant("nan"), first)
    return _mul(_SLOPES[node.name](first, node), derivative(first))


class _OverIntervals(Estimator):
    def __init__(self, root: Node, lo: Array, hi: Array) -> None:
        super().__init__(root, {}, [(lo + hi) / 2])  # exact, for float32 ends in one binade
        self._interval = pairs.about((lo + hi) / 2, (hi - lo) / 2)

    def _compute(self, node: Node) -> BallPair:
        if isinstance(node, Call) and node.name == "part":  # It marks where limits are taken, which are for points.
            return self.of(node.args[0])
        return self._interval if isinstance(node, Variable) else super()._compute(node)


def value_bounds(formula: Formula, lo: Array, hi: Array) -> IntervalBounds:
    """Each interval must lie within a binade."""
    return _bounds(formula.lowered, lo, hi)


def curvature_bounds(formula: Formula, lo: Array, hi: Array) -> IntervalBounds:
    """They hold only where `value_bounds` finds the formula to be smooth."""
    return _bounds(derivative(derivative(formula.lowered)), lo, hi)


def _bounds(root: Node, lo: Array, hi: Array) -> IntervalBounds:
    results = np.empty((len(IntervalBounds._fields), len(lo)))
    with np.errstate(all="ignore"):
        for start in range(0, len(lo), _BATCH):
            batch = slice(start, start + _BATCH)
            for row, lane in zip(results, _plain(_OverIntervals(root, lo[batch], hi[batch]).result()), strict=True):
                row[batch] = lane
    return IntervalBounds(*results)


def _plain(pair: BallPair) -> IntervalBounds:
    """`least` is NaN where nothing is known, not even that the value is a number."""
    ball = pairs.whole(pair)
    slack = np.abs(ball.slack) * _UPWARD + np.abs(ball.power) * 2.0**-50 * (ball.power != 0)
    log_size = np.log(np.abs(ball.mid) + ball.error)
    middle = ball.mid * np.exp(ball.power / 2) * np.exp(ball.power / 2)
    radius = np.exp(log_size + ball.power + slack) * -np.expm1(-slack) + np.exp(np.log(ball.error) + ball.power)
    radius = np.where(np.isfinite(middle), radius * _UPWARD + np.abs(middle) * 2.0**-49, np.inf)
    radius = np.where(ball.is_zero, 0, np.maximum(radius, _LEAST))
    least = np.exp(np.log(np.abs(ball.mid) - ball.error * _UPWARD) + ball.power - slack) / _UPWARD
    least = np.where(np.abs(ball.mid) > ball.error * _UPWARD, np.maximum(least, 5e-324), 0)
    is_sure = ~pair.is_unknown & ~pair.is_indeterminate
    return IntervalBounds(
        np.where(pair.is_special, pair.lead.mid, np.copysign(middle, ball.mid)),
        np.where(pair.is_special, np.where(is_sure, 0, np.inf), np.where(radius == radius, radius, np.inf)),
        np.where(pair.is_special, np.where(is_sure, np.inf, np.nan), least),
    )
