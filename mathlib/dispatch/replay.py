"""Perform a finished program again, as part of another."""

from collections.abc import Callable, Mapping
from functools import partial

from mathlib.ir.ops import Ops, Results, Value, as_tuple
from mathlib.ir.program import Block, Program, Var


def replay(
    ops: Ops, program: Program, *args: Value, replacements: Mapping[str, Callable[..., Results]] | None = None
) -> list[Value]:
    """The program's results for `args`. `replacements` holds recipes to perform in place of vendor symbols."""
    values: dict[Var, Value] = {}

    def perform(block: Block, *given: Value) -> list[Value]:
        values.update(zip(block.params, given, strict=True))
        for operation in block.operations:
            operands = [values[var] for var in operation.operands]
            if replacements and operation.op == "extern" and operation.detail in replacements:
                results = as_tuple(replacements[str(operation.detail)](ops, *operands))
            else:
                blocks = [ops.block(partial(perform, b), [var.dtype for var in b.params]) for b in operation.blocks]
                types = [var.dtype for var in operation.results]
                results = ops.emit(operation.op, operands, types, operation.detail, blocks)
            values.update(zip(operation.results, results, strict=True))
        return [values[var] for var in block.results]

    return perform(program, *args)
