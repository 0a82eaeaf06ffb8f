"""Run a traced program on forms, from values that are given to those that are asked for."""

from __future__ import annotations

import hashlib
import math
import operator
import struct
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mathlib.core.formats import BOOL, F64, DType, Integer
from mathlib.ir import Operation, Program, Var
from mathlib.ir.ops import constant_bits
from mathlib.proof.float64.forms import Rational, Taylor, Unproven, require
from mathlib.proof.float64.rounding import Arithmetic, Quantity, product

Known = Quantity | int
"""An integer or bool with one possible value is Python's own."""

_ON_INTEGERS: dict[str, Callable[[int, int], int]] = {"add": operator.add, "sub": operator.sub, "shl": operator.lshift}
_ON_INTEGERS |= {"shr": operator.rshift, "and": operator.and_, "or": operator.or_, "xor": operator.xor}
_FRACTION_BITS = 52


class _Undecided(Exception):
    def __init__(self, var: Var, choices: tuple[int, int]) -> None:
        self.var, self.choices = var, choices


class Subject:
    """A program with names for some of its values. "x" is its first argument, and "result" its result."""

    def __init__(self, program: Program, labels: Mapping[str, list[Var]]) -> None:
        self.program = program
        self.labels = {
            "x": [program.params[0]],
            "last": [program.params[-1]],
            "result": list(program.results),
            **labels,
        }
        self.sources = {var.number: operation for operation in program.walk() for var in operation.results}
        self.uses = Counter(var.number for operation in program.walk() for var in operation.operands)
        self.uses.update(var.number for variables in labels.values() for var in variables)
        self.uses.update(var.number for each in program.walk() for block in each.blocks for var in block.results)
        self.constants: dict[int, Known] = {}

    def fingerprint(self, given: Sequence[str], asked: Sequence[str]) -> str:
        """The same for two programs that compute these values from those in the same way."""
        known = {var: name for name in given for var in self.labels[name]}

        def of(var: Var) -> str:
            if var not in known:
                source = self.sources[var.number]
                ends = [block.results[source.results.index(var)] for block in source.blocks]
                parts = (source.op, source.detail, var.dtype, [of(each) for each in (*source.operands, *ends)])
                known[var] = hashlib.sha256(repr(parts).encode()).hexdigest()
            return known[var]

        return " ".join(of(var) for name in asked for var in self.labels[name])

    def check(self, given: Mapping[str, Known], claim: Callable[[Evaluation], object]) -> None:
        """Make the claim for each way that a comparison, or a shift, which the given values leave open can go."""
        if any(isinstance(value, Quantity) and value.low > value.high for value in given.values()):
            return  # no float is in the range
        pending = [{var.number: value for name, value in given.items() for var in self.labels[name]}]
        while pending:
            values = pending.pop()
            try:
                claim(Evaluation(self, values))
            except _Undecided as fork:
                pending += [values | {fork.var.number: choice} for choice in fork.choices]


class Evaluation:
    """Works backwards from what is asked, so it meets only the side of a choice that is taken."""

    def __init__(self, subject: Subject, given: Mapping[int, Known]) -> None:
        self._subject, self._values = subject, subject.constants | dict(given)
        self._arithmetic = Arithmetic()
        self._products: dict[tuple[Var, ...], Quantity] = {}

    def __getitem__(self, name: str) -> Quantity:
        (value,) = self.each(name)
        return value

    def each(self, name: str) -> Iterator[Quantity]:
        return (_as_number(self._value(var)) for var in self._subject.labels[name])

    def pair(self, name: str) -> tuple[Quantity, Quantity]:
        high, low = self[f"{name} high"], self[f"{name} low"]
        require(high.is_finite and low.is_finite, f"the {name} is finite")
        return high, low

    def _value(self, var: Var) -> Any:
        if var.number not in self._values:
            require(var.number in self._subject.sources, "this step does not depend on an argument")
            self._values[var.number] = self._compute(self._subject.sources[var.number], var)
        return self._values[var.number]

    def _compute(self, operation: Operation, var: Var) -> Known:
        op, operands = operation.op, operation.operands
        if op == "const":
            return self._subject.constants.setdefault(var.number, _from_bits(int(operation.detail or 0), var.dtype))
        if op == "select":
            return self._value(operands[1 if self._value(operands[0]) else 2])
        if op == "if":
            block = operation.blocks[0 if self._value(operands[0]) else 1]
            return self._value(block.results[operation.results.index(var)])
        require(not operation.blocks and op not in ("extern", "ptx"), f"the analysis knows {op}")
        values = [self._value(operand) for operand in operands]
        if op in ("lt", "le", "eq", "ne"):
            return _compare(op, var, *map(_as_number, values))
        if op in ("bitcast", "convert"):
            return _cast(op, values[0], operands[0].dtype, var.dtype)
        if var.dtype == F64:
            return self._float_operation(op, var, operands, values)
        return _integer_operation(op, var, *values)

    def _float_operation(self, op: str, var: Var, operands: tuple[Var, ...], values: list[Quantity]) -> Quantity:
        first = values[0]
        match op:
            case "neg":
                return -first
            case "abs" if first.low >= 0 or first.high <= 0:
                return first if first.low >= 0 else -first
            case "abs":
                require(first.is_finite, "a magnitude is finite")
                return Quantity.of(Taylor.between(0, first.magnitude), grain=first.grain)
            case "add" | "sub":
                return self._arithmetic.rounded_sum(first, values[1] if op == "add" else -values[1], True)
            case "mul" | "fma":
                if operands[:2] not in self._products:
                    self._products[operands[:2]] = product(first, values[1])
                addend = values[2] if op == "fma" else Quantity.exactly(0)
                is_reused = self._subject.uses[var.number] > 1
                return self._arithmetic.rounded_sum(self._products[operands[:2]], addend, is_reused)
        raise Unproven(f"the analysis does not know {op} of floats")


def _as_number(value: Known) -> Quantity:
    return value if isinstance(value, Quantity) else Quantity.exactly(int(value))


def _compare(op: str, var: Var, a: Quantity, b: Quantity) -> bool:
    is_same = a is b or a.low == a.high == b.low == b.high
    are_apart = a.high < b.low or b.high < a.low
    surely, surely_not = {
        "lt": (a.high < b.low, a.low >= b.high),
        "le": (a.high <= b.low, a.low > b.high),
        "eq": (is_same, are_apart),
        "ne": (are_apart, is_same),
    }[op]
    if not (surely or surely_not):
        raise _Undecided(var, (False, True))
    return bool(surely)


def _from_bits(bits: int, dtype: DType) -> Known:
    if dtype != F64:
        return _wrapped(bits, dtype)
    (value,) = struct.unpack("<d", bits.to_bytes(8, "little"))
    require(not math.isnan(value), "no NaN arises")
    return Quantity.exactly(value)


def _wrapped(value: Known, dtype: DType) -> Known:
    if dtype == BOOL and isinstance(value, int):
        return bool(value & 1)
    if not isinstance(dtype, Integer):
        raise Unproven(f"the analysis does not know {dtype}")
    if isinstance(value, int):
        return (value - dtype.min) % (1 << dtype.bits) + dtype.min
    first, last = ((int(end) - dtype.min) >> dtype.bits << dtype.bits for end in (value.low, value.high))
    if first != last:
        return replace(Quantity.of(Taylor.between(dtype.min, dtype.max), grain=0), last_bit=value.last_bit)
    if not first:
        return value
    return Quantity(value.form - first, value.low - first, value.high - first, 0, last_bit=value.last_bit)


def _cast(op: str, value: Any, source: DType, destination: DType) -> Known:
    if F64 not in (source, destination):
        require(destination != BOOL, "no integer is converted to bool")
        return _wrapped(value, destination)
    if op == "convert":
        require(isinstance(source, Integer) and source.bits <= 32, "a conversion is exact")
        return _as_number(value)
    if source == F64:
        return _wrapped(_bits_of(value), destination)
    if isinstance(value, int):
        return _from_bits(value % (1 << 64), F64)
    first, last = int(value.low), int(value.high)
    require(first >= 0 and first >> _FRACTION_BITS == last >> _FRACTION_BITS < 2047, "bits stay in one binade")
    low, high = (_as_number(_from_bits(end, F64)).low for end in (first, last))
    return Quantity.of((value.form - first) * ((high - low) / (last - first)) + low)


def _bits_of(value: Quantity) -> Known:
    """Bits rise with a positive float, and within one binade they do so in proportion."""
    require(value.is_finite and value.low > 0, "only a positive float's bits are read")
    first, last = constant_bits(float(value.low), F64), constant_bits(float(value.high), F64)
    if first == last:
        return first
    if first >> _FRACTION_BITS == last >> _FRACTION_BITS:
        low, high = (Rational(float(end)) for end in (value.low, value.high))
        form = (value.form - low) * ((last - first) / (high - low)) + first
    else:
        form = Taylor.between(first - 1, last + 1)
    return Quantity(form, Rational(first), Rational(last), 0, last_bit=value.last_bit)


def _integer_operation(op: str, var: Var, a: Known, b: Known) -> Known:
    require(op in _ON_INTEGERS and isinstance(b, int), f"the analysis knows this {op} of integers")
    assert isinstance(b, int)
    require(op not in ("shl", "shr") or 0 <= b < var.dtype.bits, "a shift is by less than the width")
    if isinstance(a, int):
        return _wrapped(_ON_INTEGERS[op](a, b), var.dtype)
    if op == "and" and b == 1 and a.last_bit is not None:
        return a.last_bit
    require(op in ("add", "sub", "shr"), f"the operand of {op} has one value")
    low, high = (_ON_INTEGERS[op](int(end), b) for end in (a.low, a.high))
    if op == "shr" and high == low + 1:
        raise _Undecided(var, (low, high))
    if low == high:
        return _wrapped(low, var.dtype)
    form = Taylor.between(low, high) if op == "shr" else a.form + (b if op == "add" else -b)
    return _wrapped(Quantity(form, Rational(low), Rational(high), 0), var.dtype)
