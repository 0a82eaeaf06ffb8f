"""Lays a program out as short statements with telling names. Each language supplies the spelling."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mathlib.algorithms.primitives.listing import instruction_name
from mathlib.core.formats import BOOL, F32, DType, Format, Integer
from mathlib.dispatch import BACKENDS
from mathlib.fitting.result import FittedCode
from mathlib.ir import Operation, Var

INFIX = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^", "shl": "<<", "shr": ">>"}
INFIX |= {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}

_LONGEST_NESTED = 44
_NAMES = {"abs": "a", "fma": "p", "select": "y", "exp2": "e", "log2": "g", "reciprocal": "r", "rsqrt": "r", "sqrt": "s"}


class Term(NamedTuple):
    """An expression, or a constant that has yet to be spelled."""

    dtype: DType
    text: str = ""
    bits: int | None = None
    is_infix: bool = False

    @property
    def number(self) -> float:
        assert self.bits is not None
        return np.array(self.bits, self.dtype.storage.numpy).view(self.dtype.numpy).item()

    @property
    def digits(self) -> str | None:
        """A decimal that reads back exactly, even by way of float64. None for -0, subnormals, infinities and NaNs."""
        number = self.number
        if isinstance(self.dtype, Integer):
            return str(int(number)) if abs(number) < 1000 else hex(int(number))
        assert isinstance(self.dtype, Format)
        if self.bits and not self.dtype.min_normal <= abs(number) < math.inf:
            return None
        short = str(np.float32(number))
        return short if self.dtype == F32 and float(np.float32(float(short))) == number else repr(number)


class Spelling(ABC):
    @abstractmethod
    def literal(self, constant: Term, is_typed: bool) -> str:
        """Unless `is_typed`, it stands beside a value of its type, and may leave the language to infer that."""

    @abstractmethod
    def operation(self, op: str, args: Sequence[Term], dtype: DType) -> Term:
        """`op` is an operation, or an instruction's name after an @. Constant arguments come spelled."""

    def assignment(self, name: str, value: Term, is_new: bool) -> str:
        return f"{name} = {value.text}"

    def returning(self, value: Term) -> str:
        return f"return {value.text}"

    def needs_types(self, op: str) -> bool:
        """Whether this operation's constants must always be typed."""
        return False


def operand(term: Term) -> str:
    return f"({term.text})" if term.is_infix else term.text


def infix(op: str, args: Sequence[Term], dtype: DType) -> Term:
    first, second = args
    if op in ("add", "sub") and second.bits is not None and second.text.startswith("-"):
        op, second = "sub" if op == "add" else "add", second._replace(text=second.text[1:])
    if op in ("lt", "le") and first.bits is not None:
        return Term(dtype, f"{operand(second)} {INFIX[op].replace('<', '>')} {operand(first)}", is_infix=True)
    return Term(dtype, f"{operand(first)} {INFIX[op]} {operand(second)}", is_infix=True)


def call(function: str, args: Sequence[Term], dtype: DType) -> Term:
    return Term(dtype, f"{function}({', '.join(each.text for each in args)})")


def op_name(operation: Operation, variant: FittedCode) -> str:
    name = instruction_name(operation, variant.platform.hardware)
    return f"@{name}" if name else operation.op


def instructions_used(variant: FittedCode) -> dict[str, int]:
    """Each with its number of operands."""
    names = ((op_name(each, variant), len(each.operands)) for each in variant.program.operations)
    return {name[1:]: count for name, count in names if name.startswith("@")}


def ptx_statement(variant: FittedCode, name: str, count: int, sigil: str) -> str:
    registers = ", ".join(f"{sigil}{k}" for k in range(count + 1))
    return f"{variant.platform.hardware.instructions[name].spelling} {registers};"


def statements(variant: FittedCode, spelling: Spelling) -> list[str]:
    """The body of a function of the float32 x. A name is used again once its value has had its last use."""
    program = variant.program
    uses = Counter([*program.results, *(var for each in program.operations for var in each.operands)])
    terms = {program.params[0]: Term(F32, "x")}
    reads: dict[Var, list[Var]] = {program.params[0]: []}
    """The named values in each expression that is not yet written."""
    types: dict[str, DType] = {}
    holders: dict[str, Var] = {}
    lines = []
    for operation in program.operations:
        (var,), op = operation.results, op_name(operation, variant)
        args = [terms[each] for each in operation.operands]
        if op == "const" or (op == "bitcast" and args[0].bits is not None):
            terms[var] = Term(var.dtype, bits=int(operation.detail or 0) if op == "const" else args[0].bits)
            reads[var] = []
            continue
        is_typed = spelling.needs_types(op) or all(each.bits is not None for each in args[op == "select" :])
        args = [each if each.bits is None else each._replace(text=spelling.literal(each, is_typed)) for each in args]
        term = spelling.operation(op, args, var.dtype)
        read = [named for each in operation.operands for named in reads[each]]
        is_step = op == "fma" or op == "select" or op.startswith("@")
        if var in program.results or (uses[var] == 1 and len(term.text) <= _LONGEST_NESTED and not is_step):
            terms[var], reads[var] = term, read
            continue
        uses.subtract(read)
        stem = "c" if var.dtype == BOOL else "n" if isinstance(var.dtype, Integer) else _NAMES.get(op.lstrip("@"), "t")
        names = (f"{stem}{k}" if k > 1 else stem for k in itertools.count(1))
        name = next(
            each for each in names if each not in holders or (not uses[holders[each]] and types[each] == var.dtype)
        )
        lines.append(spelling.assignment(name, term, name not in holders))
        holders[name], types[name], terms[var], reads[var] = var, var.dtype, Term(var.dtype, name), [var]
    result = terms[program.results[0]]
    return [*lines, spelling.returning(result if result.bits is None else Term(F32, spelling.literal(result, True)))]


def indented(lines: Sequence[str], by: str = "    ") -> list[str]:
    return [by + line for line in lines]


def least_capability(variant: FittedCode) -> int:
    """The oldest NVIDIA architecture that has all of the variant's instructions."""
    used = instructions_used(variant).keys()
    rows = BACKENDS["cuda"].architectures
    return min(int(name) for row in rows if used <= row.hardware.instructions.keys() for name in row.names)
