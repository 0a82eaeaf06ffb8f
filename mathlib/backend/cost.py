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

from mathlib.core.formats import BOOL, F32, F64, Integer
from mathlib.ir import Block, Operation, Program, Var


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
class Compiler:
    """Which instructions a program comes to. All of a back end's architectures share one."""

    counted: Mapping[str, Work] = field(default_factory=dict)
    """What a vendor's symbol, a PTX opcode or the language's float32 `div` compiles to, for ordinary arguments."""
    predicates: bool = False
    """An instruction can be skipped by a condition, so a select between its result and another value is free."""
    _by_digest: dict[str, Work] = field(default_factory=dict, init=False, repr=False, compare=False)

    def work(self, block: Block) -> Work:
        if not isinstance(block, Program):
            return self._of_block(block)
        if block.digest not in self._by_digest:
            self._by_digest[block.digest] = self._of_block(block)
        return self._by_digest[block.digest]

    def _of_block(self, block: Block) -> Work:
        merged = set(_merged(block, self.predicates))
        return _total(*(self._of_operation(each) for each in block.operations if each.results[0] not in merged))

    def _of_operation(self, operation: Operation) -> Work:
        op, dtypes = operation.op, {var.dtype for var in (*operation.operands, *operation.results)}
        if operation.blocks:  # a loop's body, or the longer side of a branch, is for rare arguments
            return _total(_BRANCH, min(map(self._of_block, operation.blocks), key=sum))
        if op in _FREE or dtypes == {BOOL}:  # a comparison takes in a second condition
            return Work()
        if F64 in dtypes and op in ("extern", "div"):
            return _FLOAT64_DIVISION if op == "div" else self.counted.get(_name(operation), _VENDOR_FLOAT64)
        if F64 in dtypes and op != "select":
            return Work(special=op == "convert", float64=1)
        if op in ("ptx", "extern", "div"):
            name = _name(operation)
            return self.counted.get(name, _one_instruction(name) if op == "ptx" else _VENDOR_FLOAT32)
        if op == "convert" and operation.operands[0].dtype == F32 and isinstance(operation.results[0].dtype, Integer):
            return Work(special=1)
        if dtypes == {F32}:
            return Work(float32=1)
        return Work(integer=2 if any(dtype.bits == 64 for dtype in dtypes) else 1)


@dataclass(frozen=True)
class Costs:
    cycles: Work
    """For how long one instruction occupies its unit."""
    compiler: Compiler = field(default_factory=Compiler)
    side_by_side: bool = True
    """If not, one unit runs everything in turn."""

    def of(self, block: Block) -> float:
        return self.of_work(self.work(block))

    def of_work(self, work: Work) -> float:
        busy = [count * cycles for count, cycles in zip(work, self.cycles, strict=True)]
        return max(*busy, sum(work)) + _CONTENTION * sum(work) if self.side_by_side else sum(busy)

    def work(self, block: Block) -> Work:
        return self.compiler.work(block)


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
