"""Translate a `Program` into the kernel that Triton is compiling."""

from collections.abc import Sequence
from functools import partial

from mathlib.ir.program import Block, Operation, Program, Var
from mathlib.triton.grouping import can_group, for_group
from mathlib.triton.internals import Handle, TritonBuilder

_LONG_PROGRAM, _LARGE_TILE = 70, 64
"""Operations, and elements for each thread."""


def translate(
    program: Program, builder: TritonBuilder, args: Sequence[Handle], ieee_division: bool = False
) -> list[Handle]:
    is_straight = not any(operation.blocks for operation in program.operations)
    if not (is_straight and len(program.operations) >= _LONG_PROGRAM and builder.elements_per_thread >= _LARGE_TILE):
        return _Translator(builder, ieee_division, may_branch=False).block(program, *args)
    # Step by step over so many elements, the values in between would not fit in registers.
    return builder.for_each_element(
        lambda scalar, *elements: _Translator(scalar, ieee_division, may_branch=False).block(program, *elements),
        args,
        [var.dtype for var in program.params],
        [var.dtype for var in program.results],
    )


def _inputs(operation: Operation) -> list[Var]:
    """The variables that an instruction, or any block inside it, takes from outside."""
    used = list(operation.operands)
    for block in operation.blocks:
        defined = {*block.params, *(var for inner in block.operations for var in inner.results)}
        needed = [*(var for inner in block.operations for var in _inputs(inner)), *block.results]
        used += [var for var in needed if var not in defined]
    return list(dict.fromkeys(used))


def _has_loop(operation: Operation) -> bool:
    return operation.op == "while" or any(inner.op == "while" for block in operation.blocks for inner in block.walk())


class _Translator:
    def __init__(self, builder: TritonBuilder, ieee_division: bool, may_branch: bool) -> None:
        self._may_branch = may_branch
        self._builder = builder
        self._ieee_division = ieee_division
        self._values: dict[Var, Handle] = {}

    def block(self, block: Block, *args: Handle) -> list[Handle]:
        self._values.update(zip(block.params, args, strict=True))
        for operation in block.operations:
            results = self._control_flow(operation) if operation.blocks else [self._operation(operation)]
            self._values.update(zip(operation.results, results, strict=True))
        return [self._values[var] for var in block.results]

    def _operation(self, operation: Operation) -> Handle:
        builder = self._builder
        operands, sources = [self._values[var] for var in operation.operands], [var.dtype for var in operation.operands]
        (dtype,) = (var.dtype for var in operation.results)
        match operation.op, operation.detail:
            case "const", int(bits):
                return builder.constant(bits, dtype)
            case "extern", str(symbol):
                return builder.extern(symbol, operands, dtype)
            case "ptx", str(statement):
                return builder.ptx(statement, operands, sources, dtype)
            case "select", _:
                return builder.select(*operands)
            case "bitcast", _:
                return builder.bitcast(operands[0], sources[0], dtype)
            case "convert", _:
                return builder.convert(operands[0], sources[0], dtype)
            case "div", _ if self._ieee_division:
                return builder.ieee_division(operands[0], operands[1], dtype)
            case _:
                return builder.arithmetic(operation.op, operands, sources[0])

    def _control_flow(self, operation: Operation) -> list[Handle]:
        if not self._builder.is_scalar:
            return self._element_by_element(operation)
        operands = [self._values[var] for var in operation.operands]
        first, second = (partial(self.block, block) for block in operation.blocks)
        if operation.op == "while":
            return self._builder.loop(operands, first, second)
        if self._may_branch or _has_loop(operation):
            return self._builder.branch(operands[0], first, second, [var.dtype for var in operation.results])
        # A user's scalars may be in the combine function of a reduction or scan, where Triton cannot branch.
        return [self._builder.select(operands[0], *sides) for sides in zip(first(), second(), strict=True)]

    def _element_by_element(self, operation: Operation) -> list[Handle]:
        """Triton branches only on scalars, so this one step leaves the tensor level."""
        inputs = _inputs(operation)
        size = self._builder.group_size if can_group(operation) else 1
        body = for_group(operation, inputs, size) if size > 1 else Block(tuple(inputs), (operation,), operation.results)
        return self._builder.for_each_element(
            lambda scalar, *elements: _Translator(scalar, self._ieee_division, may_branch=True).block(body, *elements),
            [self._values[var] for var in inputs],
            [var.dtype for var in inputs],
            [var.dtype for var in operation.results],
            size,
        )
