"""A traced recipe: scalar SSA that every kernel language and the emulator translate.

Operations, with what `Operation.detail` holds:

    const        no operands; the bit pattern, unsigned
    add sub mul  integers wrap; floats round to nearest, but a compiler may fuse a product into a sum
    div          the language's own float division, which may be approximate
    quotient     of integers, truncated; a divisor of 0, or an overflow, may trap
    fma          rounded once
    neg abs      of a float: they change the sign bit (of a NaN, they need not)
    and or xor   integers and bool
    shl shr      by less than the width; shr follows the type's sign
    lt le eq ne  to bool; with a NaN only ne holds
    select       condition, if true, if false
    bitcast      between types of one width
    convert      to a float: nearest; float to integer: truncated, unspecified out of range; between integers: as C
    extern       the vendor's symbol; results that the symbol does not return come back through pointers, in order
    ptx          one inline PTX statement, with $0 for the result and $1... for the operands
    if           operand: the condition; blocks: then and else, without parameters
    while        operands: the first state; blocks: the test and the step, each taking the state

16-bit floats are for storage: only const, select, bitcast, convert, extern and ptx touch them, and they convert only
to and from float32.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from mathlib.core.formats import F32, F64, DType
from mathlib.ir.digest import digest

T = TypeVar("T")
_FLOAT_REGISTERS: dict[DType, str] = {F32: "f", F64: "d"}


@dataclass(frozen=True)
class Var:
    """A value defined once. Numbers are unique in a program, and inner blocks see outer variables."""

    number: int
    dtype: DType

    def __hash__(self) -> int:
        return self.number


@dataclass(frozen=True)
class Operation:
    op: str
    operands: tuple[Var, ...]
    results: tuple[Var, ...]
    detail: int | str | None = None
    blocks: tuple[Block, ...] = ()

    @property
    def registers(self) -> list[str]:
        """Of a `ptx`: the register class of its result, then that of each operand."""
        dtypes = (var.dtype for var in (*self.results, *self.operands))
        return [_FLOAT_REGISTERS.get(dtype) or {16: "h", 32: "r", 64: "l"}[dtype.bits] for dtype in dtypes]

    @property
    def returned(self) -> int:
        """Of an `extern`: how many results its symbol returns. The rest come back through pointers."""
        return 0 if str(self.detail).startswith("__nv_sincos") else 1


@dataclass(frozen=True)
class Block:
    params: tuple[Var, ...]
    operations: tuple[Operation, ...]
    results: tuple[Var, ...]

    def walk(self) -> Iterator[Operation]:
        """Every operation, those of inner blocks too."""
        for operation in self.operations:
            yield operation
            for block in operation.blocks:
                yield from block.walk()

    def run(self, perform: Callable[[Operation, list[T]], Sequence[T]], values: dict[Var, T], *args: T) -> list[T]:
        """Its results, given what `perform` makes of each operation. Inner blocks must run with the same `values`."""
        values.update(zip(self.params, args, strict=True))
        for operation in self.operations:
            results = perform(operation, [values[var] for var in operation.operands])
            values.update(zip(operation.results, results, strict=True))
        return [values[var] for var in self.results]


@dataclass(frozen=True)
class Program(Block):
    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def symbols(self) -> tuple[str, ...]:
        """The vendor symbols called, in order of first use."""
        return tuple(dict.fromkeys(str(operation.detail) for operation in self.walk() if operation.op == "extern"))

    @cached_property
    def digest(self) -> str:
        """Changes whenever the computation does, which ties a measurement to the code that was measured."""
        return digest(self)
