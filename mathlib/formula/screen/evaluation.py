"""Estimates a lowered formula, one node after another, in the arithmetic of `pairs`."""

from __future__ import annotations

import functools
import math
from collections import ChainMap, Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from mpmath import libmp

from mathlib.formula import intervals
from mathlib.formula.definitions import WITH_PARAMETERS
from mathlib.formula.enclosing import NoLimitError, enclose
from mathlib.formula.screen import balls, functions, pairs
from mathlib.formula.screen.balls import ZERO, Ball, unscaled
from mathlib.formula.screen.lanes import Lane, cases, common_rule, pick, rule, with_sign
from mathlib.formula.screen.pairs import NAN, UNKNOWN, BallPair, exactly
from mathlib.formula.tree import Call, Node, Variable, tests_for_nan, variables_of, walk
from mathlib.reference.precise import LOCK, mp

_ARITHMETIC: dict[str, Callable[..., BallPair]] = {
    **{function.__name__: function for function in (pairs.add, pairs.mul, pairs.div, pairs.neg, pairs.sqrt)},
    "square": pairs.square,
    "isnan": pairs.isnan,
    "floor": pairs.floor_of,
    "log": functions.log,
}
_CONSTANT_BITS = (256, 4096)
_LEAST_BINADE = -400
_HUGE = 2.0**900
_MARGIN = 1 + 2.0**-20
"""For the roundings in the bounds themselves."""

Shortcut = Callable[[Lane, Callable[[], BallPair]], BallPair]
"""A better way to a node's value. It takes the node's one variable, and the usual way for the inputs it leaves."""


class Estimated(NamedTuple):
    """The exact value is within `error` of high + low. If `error` is 0, `low` may have only its sign right."""

    high: Lane
    low: Lane
    error: Lane


class Estimator:
    def __init__(self, root: Node, shortcuts: Mapping[Node, Shortcut], args: Sequence[Lane]) -> None:
        self._root, self._shortcuts, self._args = root, shortcuts, args
        self._tags = {node: float(tag) for tag, node in enumerate(walk(root), start=1)}
        self._values: ChainMap[Node, BallPair] = ChainMap()

    def result(self) -> BallPair:
        if tests_for_nan(self._root):
            return self._branch(self._root)()
        has_nan = functools.reduce(lambda a, b: a | b, (x != x for x in self._args))
        return cases((has_nan, lambda: NAN), self._branch(self._root))

    def _branch(self, node: Node, how: Callable[[Node], BallPair] | None = None) -> Callable[[], BallPair]:
        """What a branch computes is right only for the inputs that take it, so it is forgotten afterwards."""

        def evaluate() -> BallPair:
            self._values = self._values.new_child()
            result = (how or self.of)(node)
            self._values = self._values.parents
            return result

        return evaluate

    def of(self, node: Node) -> BallPair:
        """The value of one subtree. Errors are tagged as in the whole formula, so that they can still cancel."""
        if node not in self._values:
            self._values[node] = self._by_best_means(node) if variables_of(node) else constant(node)
        return self._values[node]

    def _by_best_means(self, node: Node) -> BallPair:
        if node not in self._shortcuts:
            return self._compute(node)
        (index,) = variables_of(node)
        return self._shortcuts[node](self._args[index], self._branch(node, self._compute))

    def _compute(self, node: Node) -> BallPair:
        if isinstance(node, Variable):
            return _argument(self._args[node.index])
        assert isinstance(node, Call)
        first, *others = node.args
        if node.name == "part":
            return self._part(node)
        for shared in _shared_by_operands(node):
            self.of(shared)
        a = self.of(first)
        if node.name == "order":
            return self._by_order(pairs.order(a, self.of(others[0])), *others[1:])
        if node.name == "near":
            inside = pairs.is_within(a, constant(others[0]).lead.mid)
            return cases((inside, self._branch(others[1])), self._branch(others[2]))
        if node.name == "exp":
            is_negation = isinstance(first, Call) and first.name == "neg"
            tag = -self._tags[first.args[0]] if isinstance(first, Call) and is_negation else self._tags[first]
            return functions.exp(a, np.float64(tag))
        if node.name in _ARITHMETIC:
            return _ARITHMETIC[node.name](a, *map(self.of, others))
        if node.name in WITH_PARAMETERS:
            return functions.of_several(node.name, a, *map(self.of, others))
        return functions.transcendental(node.name, a)

    def _by_order(self, sign: BallPair, *outcomes: Node) -> BallPair:
        holds = [sign.lead.mid < 0, sign.lead.mid == 0, sign.lead.mid > 0]
        merged: dict[Node, Lane] = {}
        for outcome, condition in zip(outcomes, holds, strict=True):
            merged[outcome] = merged[outcome] | condition if outcome in merged else condition
        *tested, (last, _) = merged.items()
        branches = [(condition, self._branch(outcome)) for outcome, condition in tested]
        return cases((sign.is_special, lambda: sign), *branches, self._branch(last))

    def _part(self, node: Call) -> BallPair:
        """Its values at the zeros, the infinities and NaN are known beforehand. Any other limit is left to mpmath."""
        (index,), (body,) = variables_of(node), node.args
        x = self._args[index]

        def signed(edge: str) -> BallPair:
            return pick(with_sign(1.0, x) < 0, _at_edge(node, f"-{edge}"), _at_edge(node, edge))

        def at_edge() -> BallPair:
            return cases(
                (x == 0, lambda: signed("0.0")), (x != x, lambda: _at_edge(node, "nan")), lambda: signed("inf")
            )

        def usual() -> BallPair:
            value = self._branch(body)()
            return pick(value.is_indeterminate, UNKNOWN, value)

        return cases(((x == 0) | ~(abs(x) < math.inf), at_edge), usual)


@functools.lru_cache(maxsize=4096)
def _shared_by_operands(parent: Call) -> list[Node]:
    """The largest subtrees in more than one operand. Computed within branches, they would double at every level."""
    operands = list(dict.fromkeys(parent.args))
    uses = Counter(node for operand in operands for node in walk(operand))
    children = [arg for node, count in uses.items() if count == 1 and isinstance(node, Call) for arg in node.args]
    return [node for node in dict.fromkeys(operands + children) if uses[node] > 1]


@rule
def _argument(x: Lane) -> BallPair:
    return cases((abs(x) < math.inf, lambda: pairs.of_ball(balls.tidy(unscaled(x)))), lambda: exactly(x))


@functools.lru_cache(maxsize=1024)
def constant(node: Node) -> BallPair:
    return _enclosed(node, ())


@functools.lru_cache(maxsize=1024)
def _at_edge(part: Node, x: str) -> BallPair:
    return _enclosed(part, [float(x)] * 4)


def _enclosed(node: Node, args: Sequence[intervals.Value]) -> BallPair:
    for bits in _CONSTANT_BITS:
        try:
            return pair_of(enclose(node, args, bits, last=bits == _CONSTANT_BITS[-1]))
        except intervals.UndecidedError:
            continue
        except NoLimitError:
            break
    return UNKNOWN


def pair_of(value: intervals.Value) -> BallPair:
    if isinstance(value, float):
        return exactly(value)
    if max(map(intervals.magnitude, value)) > 1 << 40:
        return UNKNOWN
    with LOCK, mp.workprec(_CONSTANT_BITS[0]):
        lead = _ball(value)._replace(error=ZERO.error)
        if lead.power:
            return BallPair(ZERO, _ball(value))
        rest = intervals.add(value, intervals.point(-float(lead.mid)))
        return BallPair(lead, ZERO if isinstance(rest, float) else _ball(rest))


def _ball(value: intervals.Interval) -> Ball:
    binade = max(*map(intervals.magnitude, value), -(1 << 40))
    power = 0.0 if abs(binade) < -_LEAST_BINADE else float(round(binade * math.log(2)))
    scaled = intervals.mul(value, intervals.exp(intervals.point(-power)))
    assert isinstance(scaled, intervals.Interval)
    mid = libmp.to_float(libmp.mpi_mid(scaled, 53))
    distances = (libmp.mpf_abs(libmp.mpf_sub(end, libmp.from_float(mid), 53, "u")) for end in scaled)
    error = max(libmp.to_float(each) + (each != libmp.fzero) * abs(mid) * 2.0**-70 for each in distances)
    return unscaled(mid, error)._replace(power=np.float64(power))


@common_rule
def outcome(a: BallPair) -> Estimated:
    zero = ZERO.mid

    def finite() -> Estimated:
        lead, rest = balls.plain(a.lead), balls.plain(a.rest)
        high, low = balls.two_sum(lead.value, rest.value)
        error = (lead.error + rest.error) * _MARGIN
        is_beside = (lead.error == 0) & a.rest.has_sign & (abs(rest.value) + rest.error < abs(high) * 2.0**-55)
        return cases(
            (is_beside, lambda: Estimated(lead.value, with_sign(balls.TINY, a.rest.mid), zero)),
            (error <= abs(low) / 2, lambda: Estimated(high, low, zero)),
            ((error < abs(high) * 2.0**-40) & (error > 4 * balls.TINY), lambda: Estimated(high, low, error)),
            lambda: collapsed(pairs.whole(a)),
        )

    def collapsed(ball: Ball) -> Estimated:
        value, error = balls.plain(ball)
        is_huge = ball.has_sign & (ball.log_size - abs(ball.slack) * _MARGIN > 400)
        return cases(
            (is_huge, lambda: Estimated(with_sign(_HUGE, ball.mid), zero, zero)),
            lambda: Estimated(value, zero, pick(abs(value) + error <= balls.TINY, 0.0, error * _MARGIN)),
        )

    return cases((a.is_special, lambda: Estimated(a.lead.mid, zero, a.lead.error)), finite)
