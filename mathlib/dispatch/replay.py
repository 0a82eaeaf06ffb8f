"""Perform a finished program again, as part of another."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from mathlib.ir.ops import Ops, Results, Value, as_tuple
from mathlib.ir.program import Operation, Program, Var


def replay(
    ops: Ops, program: Program, *args: Value, replacements: Mapping[str, Callable[..., Results]] | None = None
) -> list[Value]:
    """The program's results for `args`. `replacements` holds recipes to perform in place of vendor symbols."""
    values: dict[Var, Value] = {}

    def perform(operation: Operation, operands: list[Value]) -> Sequence[Value]:
        if replacements and operation.op == "extern" and operation.detail in replacements:
            return as_tuple(replacements[str(operation.detail)](ops, *operands))
        blocks = [ops.block(partial(b.run, perform, values), [var.dtype for var in b.params]) for b in operation.blocks]
        return ops.emit(operation.op, operands, [var.dtype for var in operation.results], operation.detail, blocks)

    return program.run(perform, values, *args)
