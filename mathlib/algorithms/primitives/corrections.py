"""The cure for the few inputs whose computed value falls on the wrong side of a rounding boundary."""

import operator
from dataclasses import dataclass
from functools import reduce

from mathlib.algorithms.primitives.conversions import magnitude
from mathlib.ir import Ops, Recipe, Value
from mathlib.ir.ops import as_tuple


@dataclass(frozen=True)
class HardCases:
    """The bit patterns of the inputs whose result is one step too near to zero, or one step too far from it."""

    too_small: tuple[int, ...] = ()
    too_large: tuple[int, ...] = ()
    both_signs: bool = False
    """Each pattern stands for its negative too."""


def corrected(recipe: Recipe, cases: HardCases) -> Recipe:
    def with_cure(ops: Ops, x: Value) -> Value:
        (y,) = as_tuple(recipe(ops, x))
        key = magnitude(x) if cases.both_signs else x.bits
        for patterns, step in ((cases.too_small, 1), (cases.too_large, -1)):
            if patterns:
                is_hard = reduce(operator.or_, map(key.eq, patterns))
                y = ops.select(is_hard, y.bits + step, y.bits).bitcast(y.dtype)
        return y

    return with_cure
