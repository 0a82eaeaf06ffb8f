"""A question for the judge, and its answer. Neither refers to source code, so equal ones are judged once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mathlib.auditing.judging.floating import FloatValues
from mathlib.core.floats import Array
from mathlib.core.formats import Format
from mathlib.core.numbers import Interval
from mathlib.formula import Node

Level = Literal["error", "note"]
Kind = Literal["nan", "infinity", "inaccurate", "lost-tail", "masked", "slow"]


@dataclass(frozen=True)
class Scenario:
    code: Node
    formats: tuple[Format, ...]
    ranges: tuple[Interval, ...]
    """Of each variable."""
    guards: frozenset[frozenset[tuple[Node, bool]]] = frozenset([frozenset()])
    """The result is used where all the conditions in any one of these sets are as stated."""
    is_masked: bool = False
    """Whether a mask may make the variable -inf."""

    def is_used(self, run: FloatValues) -> Array:
        used = np.zeros(run[self.code].shape, bool)
        for conditions in self.guards:
            used |= np.all([(run[test] != 0) == holds for test, holds in conditions], axis=0)
        return used


@dataclass(frozen=True)
class Fault:
    level: Level
    kind: Kind
    inputs: tuple[float, ...]
    got: float
    expected: float
    cause: Node
    """The smallest part of the code that fails in the same way."""
    onward: str = "="
    """>= or <=, if every input that was tried beyond the witness fails too."""
    spans: Mapping[Node, Interval] = field(default_factory=dict, compare=False)
    """The values of each node over the failing inputs on the witness's side of zero."""
