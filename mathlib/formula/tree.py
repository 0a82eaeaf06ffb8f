"""The nodes of a formula. Equal calls are one object, so a tree that repeats itself stays cheap to walk."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache

VARIABLES = ("x", "y", "z", "w")
COMPARISONS = ("lt", "le", "eq", "ne")
CONDITIONS = (*COMPARISONS, "and", "or", "not", "isnan", "as_ieee")
"""A comparison with NaN makes the result NaN, but inside `as_ieee` it is false, and `ne` is true."""


@dataclass(frozen=True)
class Variable:
    index: int


@dataclass(frozen=True)
class Number:
    value: Fraction


@dataclass(frozen=True)
class Constant:
    name: str
    """pi, e, inf or nan."""


@dataclass(frozen=True)
class Call:
    name: str
    """A catalog name; add, sub, mul, div, neg, min, max or where; or one of CONDITIONS."""
    args: tuple[Node, ...]

    @cached_property
    def _hash(self) -> int:
        return hash((self.name, self.args))

    @cached_property
    def _variables(self) -> frozenset[int]:
        return frozenset().union(*map(variables_of, self.args))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:
        return call, (self.name, *self.args)  # The hash of a string differs between processes.


Node = Variable | Number | Constant | Call

_CALLS: weakref.WeakValueDictionary[tuple[str, tuple[Node, ...]], Call] = weakref.WeakValueDictionary()


def call(name: str, *args: Node) -> Call:
    return _CALLS.setdefault((name, args), Call(name, args))


def number(value: int | Fraction) -> Number:
    return Number(Fraction(value))


def variables_of(node: Node) -> frozenset[int]:
    if isinstance(node, Call):
        return node._variables
    return frozenset([node.index] if isinstance(node, Variable) else [])


@lru_cache(maxsize=256)
def tests_for_nan(lowered: Node) -> bool:
    """Only then can a NaN argument give a number."""
    return any(isinstance(node, Call) and node.name == "isnan" for node in walk(lowered))


def walk(root: Node) -> Iterator[Node]:
    """Each distinct node once."""
    seen, waiting = {root}, [root]
    while waiting:
        yield (node := waiting.pop())
        fresh = [arg for arg in dict.fromkeys(node.args) if arg not in seen] if isinstance(node, Call) else []
        seen.update(fresh)
        waiting += fresh
