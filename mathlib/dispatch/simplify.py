"""Tidies a traced program, so that generated code is short and equal computations have equal digests."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from mathlib.ir import Block, Operation, Program, Var


def simplified(program: Program) -> Program:
    """The same computation with no unused or repeated operation, its variables numbered in order. All are pure."""
    block = _renumbered(_pruned(program, set()), {}, {}, itertools.count())
    return Program(block.params, block.operations, block.results)


def _pruned(block: Block, needed: set[Var]) -> Block:
    needed.update(block.results)
    kept = []
    for operation in reversed(block.operations):
        if needed.intersection(operation.results):
            needed.update(operation.operands)
            blocks = tuple(_pruned(inner, needed) for inner in operation.blocks)
            kept.append(replace(operation, blocks=blocks) if blocks else operation)
    return Block(block.params, tuple(reversed(kept)), block.results)


def _renumbered(
    block: Block, names: dict[Var, Var], outer: dict[object, tuple[Var, ...]], numbers: Iterator[int]
) -> Block:
    """`outer` holds the operations already done by enclosing blocks, whose results this block may reuse."""

    def fresh(variables: tuple[Var, ...]) -> tuple[Var, ...]:
        return tuple(Var(next(numbers), var.dtype) for var in variables)

    done = dict(outer)
    params = fresh(block.params)
    names.update(zip(block.params, params, strict=True))
    operations = []
    for operation in block.operations:
        operands = tuple(names[var] for var in operation.operands)
        key = (
            operation.op,
            operands,
            operation.detail,
            tuple(var.dtype for var in operation.results),
            operation.blocks,
        )
        if key not in done:
            blocks = tuple(_renumbered(inner, names, done, numbers) for inner in operation.blocks)
            done[key] = fresh(operation.results)
            operations.append(Operation(operation.op, operands, done[key], operation.detail, blocks))
        names.update(zip(operation.results, done[key], strict=True))
    return Block(params, tuple(operations), tuple(names[var] for var in block.results))
