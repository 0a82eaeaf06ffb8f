"""The figure by which implementations are ranked: an estimate of the cycles that one result takes from a busy GPU.

A scheduler issues one instruction a cycle, to units that work side by side and each take a few cycles over one. So a
program that fills the GPU runs at the pace of its busiest unit, and a polynomial is free while a special-function
instruction is under way. The rest of a real kernel competes for the scheduler, so each instruction adds a little.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mathlib.core.formats import BOOL, F32, F64, Format
from mathlib.ir import Block, Operation, Var


class Work(NamedTuple):
    """Instructions, by the unit that runs them."""

    float32: float = 0
    integer: float = 0
    """Comparisons, selects, minima and maxima too."""
    special: float = 0
    float64: float = 0
    control: float = 0


_CONTENTION = 0.25
_FREE = ("const", "bitcast", "neg", "abs")
_ARITHMETIC = ("add", "sub", "mul", "fma")
_LOGIC = ("and", "or", "xor")
_MERGED_INTO = {"shl": ("add", "sub"), **dict.fromkeys(_LOGIC, _LOGIC)}
"""Both vendors do these pairs of integer operations in one instruction."""
_BRANCH = Work(control=4)
_FLOAT64_DIVISION = Work(integer=4, special=1, float64=9)
_VENDOR_FLOAT32 = Work(float32=18, integer=8, special=1)
_VENDOR_FLOAT64 = Work(integer=50, special=2, float64=80)
"""Nominal, for functions that a back end has not counted: either side of our own float32 recipes in float64."""


@dataclass(frozen=True)
class Costs:
    cycles: Work
    """For how long one instruction occupies its unit."""
    counted: Mapping[str, Work] = field(default_factory=dict)
    """What a vendor's symbol, a PTX opcode or the language's float32 `div` compiles to, for ordinary arguments."""
    side_by_side: bool = True
    """If not, one unit runs everything in turn."""
    predicates: bool = False
    """An instruction can be skipped by a condition, so a select between its result and another value is free."""

    def of(self, block: Block) -> float:
        return self.of_work(self.work(block))

    def of_work(self, work: Work) -> float:
        busy = [count * cycles for count, cycles in zip(work, self.cycles, strict=True)]
        return max(*busy, sum(work)) + _CONTENTION * sum(work) if self.side_by_side else sum(busy)

    def work(self, block: Block) -> Work:
        merged = set(_merged(block, self.predicates))
        return _total(*(self._work(each) for each in block.operations if each.results[0] not in merged))

    def _work(self, operation: Operation) -> Work:
        op, dtypes = operation.op, {var.dtype for var in (*operation.operands, *operation.results)}
        if op in _FREE or (dtypes == {BOOL} and not operation.blocks):  # a comparison takes in a second condition
            return Work()
        if operation.blocks:  # a loop's body, or the costly side of a branch, is for rare arguments
            return _total(_BRANCH, self.work(min(operation.blocks, key=self.of)))
        if op in ("ptx", "extern", "div"):
            name = _name(operation)
            if F64 in dtypes:
                return (
                    _FLOAT64_DIVISION
                    if op == "div"
                    else Work(float64=1)
                    if op == "ptx"
                    else self.counted.get(name, _VENDOR_FLOAT64)
                )
            return self.counted.get(name) or (_one_instruction(name) if op == "ptx" else _VENDOR_FLOAT32)
        if F64 in dtypes and op != "select":
            return Work(special=op == "convert", float64=1)
        if (
            op == "convert"
            and operation.operands[0].dtype == F32
            and not isinstance(operation.results[0].dtype, Format)
        ):
            return Work(special=1)
        if dtypes == {F32}:
            return Work(float32=1)
        return Work(integer=2 if any(dtype.bits == 64 for dtype in dtypes) else 1)


def _one_instruction(opcode: str) -> Work:
    if "approx" in opcode:
        return Work(special=1)
    return Work(float32=1) if opcode.startswith(_ARITHMETIC) else Work(integer=1)


def _total(*parts: Work) -> Work:
    return Work(*map(sum, zip(*parts, strict=True)))


def _merged(block: Block, predicates: bool) -> Iterator[Var]:
    """The results of operations that become part of a neighbouring instruction."""
    uses = Counter([*block.results, *(var for operation in block.walk() for var in operation.operands)])
    open_to: dict[Var, tuple[str, ...]] = {}
    for operation in block.operations:
        absorbed = [var for var in operation.operands if operation.op in open_to.get(var, ())]
        yield from operation.results if absorbed and operation.op == "select" else absorbed[:1]
        if not absorbed and uses[result := operation.results[0]] == 1:
            is_arithmetic = result.dtype == F32 and _name(operation).startswith(_ARITHMETIC)
            open_to[result] = ("select",) if predicates and is_arithmetic else _MERGED_INTO.get(operation.op, ())


def _name(operation: Operation) -> str:
    """A PTX statement's opcode, a vendor's symbol, or else the operation's own name."""
    return str(operation.detail).split()[0] if operation.op in ("ptx", "extern") else operation.op
