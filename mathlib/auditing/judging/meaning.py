"""What a piece of code means in real numbers, and how to write that as a formula."""

from __future__ import annotations

import functools
from functools import cached_property

from mathlib.auditing.judging.floating import CONDITIONS, name_of, value_of
from mathlib.formula import Call, Formula, Node, Variable
from mathlib.formula.lowering import lower
from mathlib.formula.parsing import MAX_CHARACTERS
from mathlib.formula.screen.evaluation import Shortcut
from mathlib.formula.tree import VARIABLES, call, number

_INFIX = {
    **{"or": ("or", 1), "and": ("and", 2), "lt": ("<", 4), "le": ("<=", 4), "eq": ("==", 4), "ne": ("!=", 4)},
    **{"add": ("+", 5), "sub": ("-", 5), "mul": ("*", 6), "div": ("/", 6)},
}
_ATOM = 9


class _WithoutSeries(Formula):
    """Finding series takes longer than a whole search. mpmath settles the few inputs that would need them."""

    @cached_property
    def shortcuts(self) -> dict[Node, Shortcut]:
        return {}


@functools.lru_cache(maxsize=256)
def meaning_of(code: Node) -> Formula:
    """Raises UsageError if it is too large."""
    root = _as_number(_unrounded(code))
    return _WithoutSeries("the expression", root, lower(root))


def formula_text(code: Node) -> str | None:
    """None if it would be longer than a formula may be."""
    text = _written(_unrounded(code))[0]
    return text if len(text) <= MAX_CHARACTERS else None


def number_text(value: float) -> str:
    return repr(value).removesuffix(".0")


@functools.lru_cache(maxsize=4096)
def _unrounded(code: Node) -> Node:
    if not isinstance(code, Call):
        return code
    name, args = name_of(code), list(map(_unrounded, code.args))
    tests = {"where": 1, "and": 2, "or": 2, "not": 1}.get(name, 0)
    args[:tests] = (each if name_of(each) in CONDITIONS else call("ne", each, number(0)) for each in args[:tests])
    args[tests:] = map(_as_number, args[tests:])
    return args[0] if name == "cast" else call("sigmoid" if name == "sigmoid_by_exp" else name, *args)


def _as_number(node: Node) -> Node:
    return call("where", node, number(1), number(0)) if name_of(node) in CONDITIONS else node


@functools.lru_cache(maxsize=4096)
def _written(node: Node) -> tuple[str, int]:
    """The text, cut short beyond the limit, and how tightly it binds."""
    if isinstance(node, Variable):
        return VARIABLES[node.index], _ATOM
    if not isinstance(node, Call):
        return number_text(value_of(node) or 0.0), _ATOM

    def operand(position: int, least: int) -> str:
        text, strength = _written(node.args[position])
        return text if strength >= least else f"({text})"

    if node.name in _INFIX:
        sign, strength = _INFIX[node.name]
        text = (sign if sign == "*" else f" {sign} ").join([operand(0, strength), operand(1, strength + 1)])
    elif node.name in ("neg", "not"):
        text, strength = (f"-{operand(0, 8)}", 7) if node.name == "neg" else (f"not {operand(0, 3)}", 3)
    else:
        text, strength = f"{node.name}({', '.join(operand(k, 0) for k in range(len(node.args)))})", _ATOM
    return text[: MAX_CHARACTERS + 1], strength
