"""Cuts out the largest expressions of one value, and of two, with the conditions under which each is used."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from mathlib.auditing.judging.floating import QUICK, literal, operation
from mathlib.auditing.reading.terms import Frame, Guard, Term
from mathlib.core.formats import F32, F64
from mathlib.formula import Node, Variable

_MOST_WAYS = 8
_KEEPS_GUARDS = ("view", "stored", "whole", "assumed")


@dataclass(frozen=True)
class Way:
    """One way in which a value reaches a result."""

    guards: frozenset[Guard] = frozenset()
    hides: frozenset[str] = frozenset()
    """Kinds of fault that later code may mend: a clamp or a test an infinity, and a loop a poor first guess."""


@dataclass(frozen=True)
class Cut:
    root: Term
    variables: tuple[Term, ...]
    ways: frozenset[Way]


@dataclass
class Code:
    """Terms as trees over some variables."""

    variables: Sequence[Term]
    terms: dict[Node, list[Term]] = field(default_factory=lambda: defaultdict(list))
    """Those that each node stands for. The same thing may be written twice."""
    nodes: dict[Term, Node | None] = field(default_factory=dict)

    def of(self, term: Term) -> Node | None:
        """None if it depends on anything but the variables."""
        if term not in self.nodes:
            node = self.nodes[term] = self._node(term)
            if node is not None:
                self.terms[node].append(term)
        return self.nodes[term]

    def _node(self, term: Term) -> Node | None:
        for index, variable in enumerate(self.variables):
            if term.key == variable.key and (not term.is_constant or term.fences):
                return Variable(index)
        if term.is_constant:
            return literal(term.detail)
        args = [self.of(each) for each in term.operands] if term.is_step else [None]
        if term.op == "cast" and {term.dtype, term.operands[0].dtype} <= {None, F32}:
            return args[0]
        is_wide = term.is_condition and any(each.dtype == F64 for each in term.operands)
        return None if None in args else operation(term.op, F64 if is_wide else term.dtype, *filter(None, args))


class Variables:
    """Finds the one or two values that a term depends on. With a frame, it stops at that frame's fences."""

    def __init__(self, frame: Frame | None = None, root: Term | None = None) -> None:
        self._frame, self._root = frame, root
        self._bases: dict[Term, Term] = {}
        self._pairs: dict[Term, tuple[Term, ...]] = {}

    def base(self, term: Term) -> Term:
        """The earliest value through which all its dependence passes. That is itself, if it mixes several."""
        if term not in self._bases:
            bases = _distinct(map(self.base, self.operands(term)))
            self._bases[term] = bases[0] if len(bases) == 1 else term
        return self._bases[term]

    def pair(self, term: Term) -> tuple[Term, ...]:
        """The earliest two such values. Only its base, if there are more."""
        base = self.base(term)
        if base not in self._pairs:
            choices = itertools.product(*((self.pair(each), (self.base(each),)) for each in self.operands(base)))
            pairs = (_distinct(itertools.chain(*choice)) for choice in choices)
            self._pairs[base] = next((pair for pair in pairs if len(pair) == 2), (base,))
        return self._pairs[base]

    def operands(self, term: Term) -> list[Term]:
        """Those that vary."""
        if not term.is_step or (term is not self._root and self._is_fenced(term)):
            return []
        return [each for each in term.operands if not each.is_constant or self._is_fenced(each)]

    def _is_fenced(self, term: Term) -> bool:
        return self._frame is not None and bool(term.fences_at(self._frame))


def cuts_of(results: Sequence[tuple[Term, tuple[Guard, ...]]]) -> Iterator[Cut]:
    variables = Variables()
    ways: dict[Term, set[Way]] = defaultdict(set)
    pair_ways: dict[Term, set[Way]] = defaultdict(set)
    for term, guards in results:
        for each in (ways, pair_ways):
            each[term].add(Way(frozenset(guards)))
    for term in _users_first([term for term, _ in results], lambda each: each.holds_math):
        if not (here := _fewest(ways.get(term, ()))):
            continue
        is_test = _uncast(term).is_condition
        base = term if is_test else variables.base(term)
        pair = variables.pair(term) if term.is_step else ()
        if base is not term and not base.is_condition and _has_slow_step(term, (base,)):
            yield Cut(_uncast(term), (base,), here)
        if len(pair) == 2 and term in pair_ways and not is_test and _interact(term, pair, variables):
            yield Cut(
                _uncast(term),
                tuple(sorted(pair, key=lambda each: (not each.sources, each.key))),
                _fewest(pair_ways[term]),
            )
        for operand, onward in [(base, _through(term, base, here))] if base is not term else _onward(term, here):
            ways[operand] |= onward
            if term.is_condition or len(pair) < 2 or _keys(pair) != _keys(variables.pair(operand)):
                pair_ways[operand] |= onward


def steps_of(root: Term, variables: Sequence[Term]) -> list[Term]:
    """Users first."""
    stops = _keys(variables)
    return _users_first([root], lambda each: each.is_step and each.key not in stops)


def _onward(term: Term, ways: frozenset[Way]) -> Iterator[tuple[Term, set[Way]]]:
    if not term.is_step and term.op not in _KEEPS_GUARDS:
        ways = frozenset([Way(hides=frozenset(["inaccurate"] * (term.op == "start")))])
    for position, operand in enumerate(term.operands):
        guard = {(term.operands[0], position == 1)} if term.op == "where" and position else set()
        hides = {"infinity"} if term.op in ("min", "max") or term.is_condition else set()
        if operand.holds_math:
            yield operand, {Way(way.guards | guard, way.hides | hides) for way in ways}


def _through(root: Term, base: Term, ways: frozenset[Way]) -> set[Way]:
    hides = {"infinity" for step in steps_of(root, [base]) if step.op in ("min", "max", "where")}
    return {Way(way.guards, way.hides | hides) for way in ways}


def _fewest(ways: Collection[Way]) -> frozenset[Way]:
    """Without those that another takes in. Leaving out more only risks a missed fault."""
    if len(ways) < 2:
        return frozenset(ways)
    kept: list[Way] = []
    for way in sorted(ways, key=lambda way: (len(way.guards), sorted(way.hides), sorted(t.key for t, _ in way.guards))):
        if len(kept) < _MOST_WAYS and not any(k.guards <= way.guards and k.hides <= way.hides for k in kept):
            kept.append(way)
    return frozenset(kept)


def _users_first(roots: list[Term], is_wanted: Callable[[Term], bool]) -> list[Term]:
    order, seen = [], set()
    waiting = [(root, False) for root in roots]
    while waiting:
        term, is_done = waiting.pop()
        if is_done:
            order.append(term)
        elif term not in seen and is_wanted(term):
            seen.add(term)
            waiting += [(term, True), *((each, False) for each in term.operands)]
    return order[::-1]


def _uncast(term: Term) -> Term:
    return _uncast(term.operands[0]) if term.op == "cast" and term.dtype in (None, F32) else term


def _is_slow(step: Term) -> bool:
    return step.op not in QUICK and not (step.op == "div" and step.operands[1].is_constant)


def _has_slow_step(root: Term, variables: Sequence[Term]) -> bool:
    """Arithmetic alone is mostly indices, and one correctly rounded call has nothing to get wrong."""
    steps = [step for step in steps_of(root, variables) if step.op not in ("cast", "neg")]
    return len(steps) > 1 and any(map(_is_slow, steps))


def _interact(root: Term, pair: tuple[Term, ...], variables: Variables) -> bool:
    """Not if one is computed from the other, or if they meet just once and one arrives unbent, as in y * f(x)."""
    if any(each.is_condition for each in pair):
        return False
    if pair[0].sources & pair[1].sources or not root.sources or not _has_slow_step(root, pair):
        return False
    meetings = {step.key: step for step in steps_of(root, pair) if variables.base(step) is step}
    if len(meetings) > 1:
        return True
    (meeting,) = meetings.values()
    sides = [steps_of(each, pair) for each in variables.operands(meeting)]
    if meeting.op in ("mul", "div"):  # A factor that overflows is rightly infinite, unless exponents should have met.
        return all([step.op[:3] for step in side if _is_slow(step)] == ["exp"] for side in sides)
    return all(any(_is_slow(step) or _is_product(step, variables) for step in side) for side in sides)


def _is_product(step: Term, variables: Variables) -> bool:
    return step.op == "mul" and len(variables.operands(step)) > 1


def _distinct(terms: Iterable[Term]) -> tuple[Term, ...]:
    found: dict[int, Term] = {}
    for term in terms:
        found.setdefault(term.key, term)
    return tuple(found.values())


def _keys(terms: Iterable[Term]) -> frozenset[int]:
    return frozenset(term.key for term in terms)
