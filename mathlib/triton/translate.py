"""Translate a `Program` into the kernel that Triton is compiling."""

from collections.abc import Sequence
from functools import partial

import triton.language as tl

from mathlib.core.formats import DType
from mathlib.ir.program import Block, Operation, Program, Var
from mathlib.language.grouping import can_group, for_group, inputs_read
from mathlib.triton.internals import Handle, Semantic, TritonBuilder

_LONG_PROGRAM, _LARGE_TILE = 40, 64
"""Operations, and elements for each thread."""


def translate(
    program: Program,
    args: Sequence[tl.tensor],
    semantic: Semantic,
    result_types: Sequence[DType] = (),
    ieee_division: bool = False,
) -> list[tl.tensor]:
    """The arguments broadcast. `result_types` may differ from the program's in their signs."""
    args = semantic.broadcast_tensors(*args)
    builder, handles = TritonBuilder(semantic, args[0].type), [arg.handle for arg in args]
    sources, dtypes = ([var.dtype for var in side] for side in (program.params, program.results))

    def perform(on: TritonBuilder, *values: Handle) -> list[Handle]:
        return _Translator(on, ieee_division, may_branch=False).block(program, *values)

    is_long = len(program.operations) >= _LONG_PROGRAM and not any(operation.blocks for operation in program.operations)
    if is_long and builder.elements_per_thread >= _LARGE_TILE:
        # Step by step over so many elements, the values in between would not fit in registers.
        results = builder.for_each_element(perform, handles, sources, dtypes)
    else:
        results = perform(builder, *handles)
    return list(map(builder.tensor, results, result_types or dtypes))


def _has_loop(operation: Operation) -> bool:
    return operation.op == "while" or any(inner.op == "while" for block in operation.blocks for inner in block.walk())


class _Translator:
    def __init__(self, builder: TritonBuilder, ieee_division: bool, may_branch: bool) -> None:
        self._may_branch = may_branch
        self._builder = builder
        self._ieee_division = ieee_division
        self._values: dict[Var, Handle] = {}

    def block(self, block: Block, *args: Handle) -> list[Handle]:
        return block.run(self._operation, self._values, *args)

    def _operation(self, operation: Operation, operands: list[Handle]) -> list[Handle]:
        if not operation.blocks:
            return [self._builder.operation(operation, operands, self._ieee_division)]
        if not self._builder.is_scalar:
            return self._element_by_element(operation)
        first, second = (partial(self.block, block) for block in operation.blocks)
        if operation.op == "while":
            return self._builder.loop(operands, first, second)
        if self._may_branch or _has_loop(operation):
            return self._builder.branch(operands[0], first, second, [var.dtype for var in operation.results])
        # A user's scalars may be in the combine function of a reduction or scan, where Triton cannot branch.
        return [self._builder.select(operands[0], *sides) for sides in zip(first(), second(), strict=True)]

    def _element_by_element(self, operation: Operation) -> list[Handle]:
        """Triton branches only on scalars, so this one step leaves the tensor level."""
        inputs = inputs_read(operation)
        size = self._builder.group_size if can_group(operation) else 1
        body = for_group(operation, inputs, size) if size > 1 else Block(tuple(inputs), (operation,), operation.results)
        return self._builder.for_each_element(
            lambda scalar, *elements: _Translator(scalar, self._ieee_division, may_branch=True).block(body, *elements),
            [self._values[var] for var in inputs],
            [var.dtype for var in inputs],
            [var.dtype for var in operation.results],
            size,
        )
