"""A formula of several 16-bit arguments looks up each part that has one variable.

Such a part has only 65,536 values, and every one of them is in the table with its own bound. A sweep of all pairs
would otherwise work each out 65,536 times.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from mathlib.core.floats import Array
from mathlib.core.formats import Format
from mathlib.formula import Call, Formula, Node
from mathlib.formula.screen.balls import Ball
from mathlib.formula.screen.evaluation import Estimator, Shortcut
from mathlib.formula.screen.lanes import Lane, Symbol, declare
from mathlib.formula.screen.pairs import BallPair
from mathlib.formula.tree import walk

_BALL = len(Ball._fields)


class PartTables:
    """A row for each sign, binade and mantissa of `fmt`. Zeros, infinities and NaNs never get here."""

    def __init__(self, formula: Formula, fmt: Format) -> None:
        self._formula, self._bits = formula, fmt.precision - 1
        self._binades = np.arange(fmt.emin - self._bits, fmt.emax + 1)
        parts = (node for node in walk(formula.lowered) if isinstance(node, Call) and node.name == "part")
        self._bodies = [part.args[0] for part in parts]

    @functools.cached_property
    def data(self) -> Array:
        sizes = np.ldexp(1 + np.arange(1 << self._bits) / (1 << self._bits), self._binades[:, None]).ravel()
        x = np.concatenate([sizes, -sizes])
        evaluation = Estimator(self._formula.lowered, self._formula.shortcuts, [x] * self._formula.arity)
        with np.errstate(all="ignore"):
            values = [evaluation.of(body) for body in self._bodies]
        tables = [np.column_stack(np.broadcast_arrays(x, *value.lead, *value.rest)[1:]) for value in values]
        return np.concatenate([*tables, np.zeros((1, 2 * _BALL))]).ravel()

    @property
    def lookups(self) -> dict[Node, Shortcut]:
        return {body: functools.partial(self._lookup, number) for number, body in enumerate(self._bodies)}

    def _lookup(self, number: int, x: Lane, _: Callable[[], BallPair]) -> BallPair:
        count = len(self._binades)
        binade = f"({2 * number} + ({{0}} < 0)) * {count} + sweep::exponent_of({{0}}) - ({self._binades[0]})"
        mantissa = f"(int)(sweep::bits_of({{0}}) >> {52 - self._bits} & {(1 << self._bits) - 1})"
        row = declare(f"table + {2 * _BALL} * (({binade}) << {self._bits} | {mantissa})", x, kind="const double*")
        fields = [Symbol(f"{row.text}[{k}]") for k in range(2 * _BALL)]
        return BallPair(Ball(*fields[:_BALL]), Ball(*fields[_BALL:]))
