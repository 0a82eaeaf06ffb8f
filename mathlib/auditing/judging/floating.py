"""An expression as code: a formula's tree in which each operation is rounded to a format.

A call named `add` rounds to float32, and one named `add float64` to that. Every function is correctly rounded, so a
fault found here is the expression's own, on any GPU.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from mathlib import reference
from mathlib.catalog import Signature
from mathlib.core.floats import Array, round_to, to_float64
from mathlib.core.formats import F32, F64, FORMATS, Format
from mathlib.formula import Call, Constant, Node, Number, Variable
from mathlib.formula.tree import call, number
from mathlib.reference.estimates import estimate
from mathlib.reference.families import ENTRIES

CONDITIONS = ("lt", "le", "eq", "ne", "and", "or", "not")
QUICK = ("add", "sub", "mul", "neg", "abs", "fma", "max", "min", "where", "cast", "copysign", *CONDITIONS)
"""Any other operation needs a special-function unit, or a library's code."""

_FORMATS = {fmt.name: fmt for fmt in FORMATS}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "lt", "le", "eq", "ne")},
    **{"and": np.logical_and, "or": np.logical_or, "not": np.logical_not, "where": np.where},
    **{"div": np.divide, "max": np.fmax, "min": np.fmin, "cast": operator.pos, "fma": lambda a, b, c: a * b + c},
}


def operation(name: str, fmt: Format | None, *args: Node) -> Call:
    return call(name if fmt in (None, F32) else f"{name} {fmt}", *args)


def literal(value: float) -> Node:
    """As it was typed: 0.1 is one tenth."""
    size = number(Fraction(repr(abs(value)))) if math.isfinite(value) else Constant(repr(abs(value)))
    return call("neg", size) if value < 0 else size


def name_of(node: Node) -> str:
    return node.name.partition(" ")[0] if isinstance(node, Call) else ""


def format_of(node: Node) -> Format:
    return _FORMATS.get(node.name.partition(" ")[2], F32) if isinstance(node, Call) else F32


def value_of(node: Node) -> float | None:
    """Of a literal."""
    if isinstance(node, Call):
        size = value_of(node.args[0]) if node.name == "neg" else None
        return size and -size
    return None if isinstance(node, Variable) else float(node.value if isinstance(node, Number) else node.name)


@functools.lru_cache(maxsize=4096)
def folded(name: str, *args: float) -> float:
    """In float64, as Python does it."""
    with np.errstate(all="ignore"):
        return float(_applied(name, F64, [np.array([arg]) for arg in args], is_exact=False)[0])


class FloatValues:
    """The value of each node at some inputs. Unless it `is_exact`, a function may be misrounded beside a tie."""

    def __init__(self, inputs: Sequence[Array], is_exact: bool = False) -> None:
        self._inputs, self._is_exact = inputs, is_exact
        self._values: dict[Node, Array] = {}

    def __getitem__(self, node: Node) -> Array:
        if isinstance(node, Variable):
            return self._inputs[node.index]
        if (constant := value_of(node)) is not None:
            return np.full(self._inputs[0].shape, constant)
        if node not in self._values:
            assert isinstance(node, Call)
            fmt = format_of(node)
            with np.errstate(all="ignore"):
                args = [self[arg] if value_of(arg) is None else rounded(self[arg], fmt) for arg in node.args]
                self._values[node] = _applied(name_of(node), fmt, args, self._is_exact)
        return self._values[node]


def rounded(values: Array, fmt: Format) -> Array:
    with np.errstate(all="ignore"):
        return to_float64(values.astype(np.float32) if fmt == F32 else round_to(values, fmt))


def estimated(name: str, args: Sequence[Array]) -> Array:
    """A catalog function of float32 values, to nearly float64's precision, without mpmath."""
    singles = [arg.astype(np.float32).ravel() for arg in args]
    result = estimate(name, Signature((F32,) * len(args), (F32,)), singles)
    assert result is not None
    return result[0].reshape(args[0].shape)


def _applied(name: str, fmt: Format, args: list[Array], is_exact: bool) -> Array:
    if name in _OPERATIONS:
        return rounded(to_float64(_OPERATIONS[name](*args)), fmt)
    if name == "sigmoid_by_exp":
        return rounded(1 / rounded(1 + _applied("exp", fmt, [-args[0]], is_exact), fmt), fmt)
    if fmt != F64 and not is_exact:
        return rounded(estimated(name, args), fmt)
    if not is_exact and (host := ENTRIES[name].host):
        return to_float64(host.call(*args))
    return to_float64(getattr(reference, name)(*(arg.astype(fmt.numpy) for arg in args)))
