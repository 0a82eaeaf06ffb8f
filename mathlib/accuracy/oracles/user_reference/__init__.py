"""The user's own mpmath function as a reference: the truth at one input, and a table that screens all of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mathlib.accuracy.oracles.user_reference.examining import examine
from mathlib.accuracy.oracles.user_reference.fitting import agrees, fit_table
from mathlib.accuracy.oracles.user_reference.settling import Settler
from mathlib.accuracy.oracles.user_reference.table import Table
from mathlib.catalog import Signature
from mathlib.core.errors import UsageError
from mathlib.core.floats import Array
from mathlib.core.formats import F64, Format
from mathlib.reference.precise import dyadic, public_number, round_dyadic
from mathlib.reference.truth import Truth

__all__ = ["Table", "UserReference"]


@dataclass(frozen=True)
class UserReference:
    function: Callable[..., Any]
    signature: Signature

    def truth(self, args: tuple[float, ...]) -> Truth:
        settler = self._settler()
        value, error = settler.settle(args)
        if isinstance(value, float):
            return Truth(value, None)
        mantissa, exponent = dyadic(value)
        if settler.result == F64 and not error and mantissa.bit_length() > F64.precision // 2:
            self.assumptions([args])  # The same at every precision: either exact, or a branch that gains none.
        return Truth(round_dyadic(mantissa, exponent, settler.result), public_number(mantissa, exponent))

    def assumptions(self, points: Iterable[tuple[float, ...]]) -> tuple[str, ...]:
        """What it takes on trust, by watching it at these arguments. Raises CandidateError if it is too coarse."""
        settler = self._settler()
        return examine(settler.call, settler.result, [args for args in points if all(map(math.isfinite, args))])

    def tabulate(self, lo: float, hi: float) -> Table:
        """A table for the inputs from `lo` to `hi`. Raises UsageError if there can be none, or it is too much work."""
        settler, (argument, *others) = self._settler(), self.signature.args
        if others or not isinstance(argument, Format) or max(argument.bits, settler.result.bits) > 32:
            raise UsageError("only a function of one floating-point argument of at most 32 bits can be tabulated.")
        return fit_table(settler, argument, lo, hi)

    def checked_estimate(self, table: Table, x: Array) -> tuple[Array, Array]:
        """The table's estimate, with no answer wherever one call of the function contradicts it."""
        settler, (value, error) = self._settler(), table.estimate(x)
        rows = np.flatnonzero(np.isfinite(x) & np.isfinite(error))
        found = np.array([settler.glance(each) for each in x[rows].tolist()])
        contradicted = rows[~agrees(value[rows], error[rows], found, settler.result)]
        value[contradicted], error[contradicted] = 0, np.inf
        return value, error

    def _settler(self) -> Settler:
        result = self.signature.results[0]
        if not isinstance(result, Format):
            raise UsageError(f"an mpmath reference cannot judge a result of type {result}. Name a catalog function.")
        return Settler(self.function, result)
