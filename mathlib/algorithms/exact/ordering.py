"""maximum, minimum, clamp and sign, which keep a NaN. Neither vendor's library has them."""

from collections.abc import Callable
from functools import partial

from mathlib.algorithms.primitives.conversions import magnitude, to_float32, with_sign
from mathlib.algorithms.variant import Plain
from mathlib.catalog import FUNCTIONS
from mathlib.core.formats import SIXTEEN_BIT, Format
from mathlib.ir import Ops, Recipe, Value

Choice = Callable[[Ops, Value, Value], Value]


def _comparable(x: Value) -> Value:
    return to_float32(x) if x.dtype in SIXTEEN_BIT else x


def _choose(larger: bool, ops: Ops, x: Value, y: Value) -> Value:
    a, b = _comparable(x), _comparable(y)
    wins = a > b if larger else a < b
    if not isinstance(x.dtype, Format):
        return ops.select(wins, x, y)
    of_equals = x.bits & y.bits if larger else x.bits | y.bits  # only the two zeros differ
    return ops.select(a.eq(b), of_equals.bitcast(x.dtype), ops.select(wins | a.ne(a), x, y))


def with_clamp(maximum: Choice, minimum: Choice) -> dict[str, Recipe]:
    """The three functions that follow from these two, by name."""
    return {
        "maximum": maximum,
        "minimum": minimum,
        "clamp": lambda ops, x, low, high: minimum(ops, maximum(ops, x, low), high),
    }


def _sign(ops: Ops, x: Value) -> Value:
    if not isinstance(x.dtype, Format):
        return (x > 0).to(x.dtype) - (x < 0).to(x.dtype)
    size = abs(_comparable(x))
    return ops.select(size > 0.0, with_sign(ops.const(1.0, x.dtype), x), magnitude(x).bitcast(x.dtype))


PLAIN = [
    Plain(name, [each.dtype for each in FUNCTIONS[name].signatures], recipe)
    for name, recipe in (with_clamp(partial(_choose, True), partial(_choose, False)) | {"sign": _sign}).items()
]
