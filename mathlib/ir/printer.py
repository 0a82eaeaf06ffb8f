"""Prints a `Program` as source text. The layout is the same in every language, and a `Spelling` supplies the words."""

from __future__ import annotations

import math
import re
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mathlib.core.formats import F32, DType, Format, Integer
from mathlib.ir.program import Block, Operation, Program, Var

INFIX = {"add": "{a} + {b}", "sub": "{a} - {b}", "mul": "{a} * {b}", "shl": "{a} << {b}", "shr": "{a} >> {b}"}
INFIX |= {"and": "{a} & {b}", "or": "{a} | {b}", "xor": "{a} ^ {b}"}
INFIX |= {"lt": "{a} < {b}", "le": "{a} <= {b}", "eq": "{a} == {b}", "ne": "{a} != {b}"}
"""The operators that C++ and Python share."""


class Numeral(NamedTuple):
    bits: int
    dtype: DType

    @property
    def number(self) -> float:
        """Of an integer, a float32 or a float64."""
        if isinstance(self.dtype, Integer):
            return self.bits - (1 << self.dtype.bits) * (self.bits > self.dtype.max)
        return struct.unpack("<f" if self.dtype == F32 else "<d", self.bits.to_bytes(self.dtype.bits // 8, "little"))[0]

    @property
    def digits(self) -> str | None:
        """A numeral that reads back exactly, even by way of float64. None for -0, subnormals, infinities and NaNs."""
        number = self.number
        if not isinstance(self.dtype, Format):
            return str(number) if abs(number) < 4096 else hex(int(number))
        if self.bits and not self.dtype.min_normal <= abs(number) < math.inf:
            return None
        if self.dtype == F32:
            shorter = (float(f"{number:.{places}e}") for places in range(9))
            fitting = (each for each in shorter if abs(each) <= F32.max)
            number = next((each for each in fitting if struct.pack("f", each) == struct.pack("f", number)), number)
        return repr(number)


@dataclass(frozen=True)
class Spelling:
    """A language's words. The defaults are Python's."""

    type_name: Callable[[DType], str]
    literal: Callable[[Numeral, str | None], str]
    """Also takes the operation in which the constant stands beside a variable of its type, if it does."""
    operations: Mapping[str, str]
    """Templates, by the first key found of: an instruction's `detail`, "add int32" (the result's type), and "add".

    {0}, {1} and {2} are the operands; {a}, {b} and {c} are the same, bracketed if they hold an operator. {args} is all
    of them, {type} is the result's type and {source} the first operand's.
    """
    other: Callable[[Operation, Sequence[str], Sequence[str]], str | list[str]] | None = None
    """For an operation with no template, its operands and its results' names: an expression, or whole statements."""
    stems: Mapping[str, str] = field(default_factory=dict)
    """Operations that are never nested in another, each with the letter that begins the name of its result."""
    longest_nested: int = 44
    declare: str = ""
    define: str = "{name} = {value}"
    assign: str = "{name} = {value}"
    returns: str = "return {}"
    several: str = "{}"
    """Around several results."""
    branch: tuple[str, str] = ("if {}:", "else:")
    loop: tuple[str, str] = ("while True:", "if not {}: break")
    end: tuple[str, ...] = ()
    """Closes a branch or a loop."""
    indent: str = "    "


def statements(program: Program, spelling: Spelling, params: Sequence[str]) -> list[str]:
    """The body of a function whose parameters have these names."""
    lines, results = _Printer(program, spelling, params).block(program)
    returned = results[0] if len(results) == 1 else spelling.several.format(", ".join(results))
    return [*lines, spelling.returns.format(returned)]


def indented(lines: Iterable[str], by: str = "    ") -> list[str]:
    return [by + line for line in lines]


def _bracketed(text: str) -> str:
    """Every binary operator has spaces around it, so one shows as a space outside all brackets."""
    outside, count = text, 1
    while count:
        outside, count = re.subn(r"\([^()]*\)", "", outside)
    return f"({text})" if " " in outside else text


class _Printer:
    """Nests a value into its use where that is its only one and in the same block; names every other value."""

    def __init__(self, program: Program, spelling: Spelling, params: Sequence[str]) -> None:
        self._spelling = spelling
        self._values: dict[Var, str | Numeral] = dict(zip(program.params, params, strict=True))
        self._uses = Counter(program.results)
        for operation in program.walk():
            self._uses.update(operation.operands)
            for block in operation.blocks:
                self._uses.update(block.results)

    def block(self, block: Block) -> tuple[list[str], list[str]]:
        """The statements, and an expression for each result."""
        used_here = {*block.results, *(var for operation in block.operations for var in operation.operands)}
        lines: list[str] = []
        for operation in block.operations:
            first = operation.results[0]
            stem = None if first in block.results else self._spelling.stems.get(operation.op)
            if operation.op == "const":
                self._values[first] = Numeral(int(operation.detail or 0), first.dtype)
                continue
            text = self._operation(operation, self._name(operation.results, stem))
            if isinstance(text, list):
                lines += text
            elif (
                self._uses[first] == 1
                and first in used_here
                and not stem
                and len(text) <= self._spelling.longest_nested
            ):
                self._values[first] = text
            else:
                lines += self._each(self._spelling.define, [first], [text])
        return lines, [self._text(var) for var in block.results]

    def _name(self, variables: Sequence[Var], stem: str | None = None) -> list[str]:
        names = [f"{stem or 'v'}{var.number}" for var in variables]
        self._values.update(zip(variables, names, strict=True))
        return names

    def _text(self, var: Var, beside: str | None = None) -> str:
        value = self._values[var]
        return self._spelling.literal(value, beside) if isinstance(value, Numeral) else value

    def _each(self, template: str, variables: Sequence[Var], values: Sequence[str] | None = None) -> list[str]:
        return [
            template.format(type=self._spelling.type_name(var.dtype), name=self._text(var), value=value)
            for var, value in zip(variables, values or [""] * len(variables), strict=True)
            if template
        ]

    def _operation(self, operation: Operation, names: Sequence[str]) -> str | list[str]:
        op, spelling, dtype = operation.op, self._spelling, operation.results[0].dtype
        alike = operation.operands[op == "select" :]
        has_variable = not operation.blocks and any(isinstance(self._values[var], str) for var in alike)
        args = [self._text(var, op if has_variable and var in alike else None) for var in operation.operands]
        if operation.blocks:
            return self._branch(operation, *args) if op == "if" else self._loop(operation, args, names)
        for key in (str(operation.detail), f"{op} {dtype}", op):
            if template := spelling.operations.get(key):
                types = {"type": spelling.type_name(dtype), "source": spelling.type_name(operation.operands[0].dtype)}
                operands = dict(zip("abc", map(_bracketed, args), strict=False))
                return template.format(*args, args=", ".join(args), **types, **operands)
        if spelling.other is None:
            raise TypeError(f"this language has no spelling for {operation.detail or op}")
        return spelling.other(operation, args, names)

    def _branch(self, operation: Operation, condition: str) -> list[str]:
        spelling, results = self._spelling, operation.results
        then, otherwise = (
            indented([*lines, *self._each(spelling.assign, results, values)], spelling.indent)
            for lines, values in map(self.block, operation.blocks)
        )
        opening, middle = spelling.branch
        declared = self._each(spelling.declare, results)
        return [*declared, opening.format(condition), *then, middle, *otherwise, *spelling.end]

    def _loop(self, operation: Operation, first_state: Sequence[str], state: Sequence[str]) -> list[str]:
        spelling, (test, step) = self._spelling, operation.blocks
        self._values.update(zip(test.params, state, strict=True))
        # The step reads copies, because it assigns the state one variable at a time.
        self._name(step.params)
        copies = {var: name for var, name in zip(step.params, state, strict=True) if self._uses[var]}
        (test_lines, (condition,)), (step_lines, values) = self.block(test), self.block(step)
        opening, leave = spelling.loop
        body = [
            *test_lines,
            leave.format(_bracketed(condition)),
            *self._each(spelling.define, list(copies), list(copies.values())),
            *step_lines,
            *self._each(spelling.assign, operation.results, values),
        ]
        defined = self._each(spelling.define, operation.results, first_state)
        return [*defined, opening, *indented(body, spelling.indent), *spelling.end]
