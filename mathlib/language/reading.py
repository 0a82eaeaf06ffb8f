"""Reads a fitted file back into programs, so that what is proven is the text and not what the printer was given.

It shares no code with the printer. It reads each routine's statements, and takes the few fixed helpers that they call,
such as an instruction's, by their names.
"""

from __future__ import annotations

import ast
import operator
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mathlib.core.formats import BOOL, F32, DType
from mathlib.dispatch.simplify import simplified
from mathlib.ir import Ops, Program, Value, trace
from mathlib.ir.hardware import Hardware

_OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Eq: Value.eq, ast.NotEq: Value.ne},
}


@dataclass(frozen=True)
class Grammar:
    body: str
    """A pattern that finds the statements of each routine."""
    meanings: Mapping[str, Callable[..., Any]]
    """By a pattern for the name of a function, of a `.method`, or of an operator in `ast` that is not as in a recipe.

    Each takes an `Ops`, the pattern's groups and then the arguments. A type or an option comes as its name.
    """
    as_python: Callable[[str], str] = str


def read(source: str, grammar: Grammar, hardware: Sequence[Hardware]) -> list[Program]:
    """`hardware` is that of each routine, in the file's order."""
    bodies = (textwrap.dedent(body) for body in re.findall(grammar.body, source, re.MULTILINE))
    blocks = [ast.parse(grammar.as_python(body)).body for body in bodies]
    return [
        simplified(trace(lambda ops, x, block=block: _Reader(grammar, ops, x).run(block), [F32], hardware=table))
        for block, table in zip(blocks, hardware, strict=True)
    ]


def typed(ops: Ops, value: Any, dtype: DType) -> Value:
    """A value converted, or a bare number as a constant."""
    return value.to(dtype) if isinstance(value, Value) else ops.const(int(value) if dtype == BOOL else value, dtype)


class _Reader:
    def __init__(self, grammar: Grammar, ops: Ops, x: Value) -> None:
        self._meanings, self._ops, self._names = grammar.meanings, ops, {"x": x}

    def run(self, statements: Sequence[ast.stmt]) -> Value:
        for statement in statements:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    self._names[name] = self._value(value)
                case ast.Return(value=ast.expr() as value):
                    return typed(self._ops, self._value(value), F32)
                case _:
                    raise SyntaxError(f"cannot read {ast.unparse(statement)!r}")
        raise SyntaxError("the function returns nothing")

    def _value(self, node: ast.expr) -> Any:
        """A bare number stays one, and takes the type of the value beside it."""
        match node:
            case ast.Constant(value=number):
                return number
            case ast.Name() | ast.Attribute() | ast.Tuple(elts=[]):
                return self._names.get(ast.unparse(node), ast.unparse(node))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -self._value(operand)
            case ast.BinOp(left=left, op=op, right=right) | ast.Compare(left=left, ops=[op], comparators=[right]):
                first, second = self._value(left), self._value(right)
                first = first if isinstance(first, Value) else typed(self._ops, first, second.dtype)
                if meaning := self._meanings.get(type(op).__name__):
                    return meaning(self._ops, first, second)
                return _OPERATORS[type(op)](first, second)
            case ast.IfExp(test=test, body=then, orelse=otherwise):
                return self._ops.select(*map(self._value, (test, then, otherwise)))
            case ast.Call(func=function, args=args, keywords=keywords):
                name, values = ast.unparse(function), list(map(self._value, args))
                if isinstance(function, ast.Attribute) and isinstance(subject := self._value(function.value), Value):
                    name, values = f".{function.attr}", [subject, *values]
                options = {str(each.arg): self._value(each.value) for each in keywords}
                for pattern, meaning in self._meanings.items():
                    if found := re.fullmatch(pattern, name):
                        return meaning(self._ops, *found.groups(), *values, **options)
        raise SyntaxError(f"cannot read {ast.unparse(node)!r}")
