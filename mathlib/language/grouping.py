"""One test for the loops of several elements, which most arguments never enter.

A branch that is not taken still costs an NVIDIA GPU three instructions, a fifth of a loose sine. A thread holds several
elements of a tensor, so it can ask once whether any of them needs the loop.
"""

from collections.abc import Iterable, Sequence
from functools import cache, partial, reduce

from mathlib.core.formats import F32
from mathlib.dispatch.replay import replay
from mathlib.ir import Operation, Ops, Program, Value, Var, trace
from mathlib.ir.ops import intrinsic


def inputs_read(operation: Operation) -> list[Var]:
    """The variables that an instruction, or any block inside it, takes from outside."""
    used = list(operation.operands)
    for block in operation.blocks:
        defined = {*block.params, *(var for inner in block.operations for var in inner.results)}
        needed = [*(var for inner in block.operations for var in inputs_read(inner)), *block.results]
        used += [var for var in needed if var not in defined]
    return list(dict.fromkeys(used))


def _interleaved(by_element: Iterable[Sequence[Value]]) -> list[Value]:
    return [value for column in zip(*by_element, strict=True) for value in column]


def _comparison(loop: Operation) -> Operation | None:
    test = loop.blocks[0]
    return next((each for each in test.operations if each.results == test.results), None)


def can_group(operation: Operation) -> bool:
    """Whether it is a loop that runs while one float32 is less than another."""
    comparison = _comparison(operation) if operation.op == "while" else None
    return comparison is not None and comparison.op == "lt" and comparison.operands[0].dtype == F32


def _extreme(name: str, values: Sequence[Value]) -> Value:
    """It drops NaNs, which enter no loop. Of one constant, the compiler folds it."""
    return reduce(partial(intrinsic, name), values)


def for_group(loop: Operation, inputs: Sequence[Var], size: int) -> Program:
    """The loop for `size` elements. Arguments and results list every element's first value, then their second..."""
    test, comparison = loop.blocks[0], _comparison(loop)
    assert comparison is not None
    compared = Program((*inputs, *test.params), test.operations, comparison.operands)
    alone = Program(tuple(inputs), (loop,), loop.results)

    def recipe(ops: Ops, *args: Value) -> list[Value]:
        elements = [args[index::size] for index in range(size)]
        states = [[each[inputs.index(var)] for var in loop.operands] for each in elements]
        sides = [replay(ops, compared, *each, *state) for each, state in zip(elements, states, strict=True)]
        lesser, greater = zip(*sides, strict=True)
        results: list[Value] = ops.branch(
            _extreme("minnum", lesser) < _extreme("maxnum", greater),
            lambda: _interleaved([replay(ops, alone, *each) for each in elements]),
            lambda: _interleaved(states),
        )
        return results

    return trace(recipe, [var.dtype for var in inputs for _ in range(size)])


@cache
def for_elements(program: Program, size: int) -> Program:
    """A whole program for `size` elements, with its loops grouped. Values are listed as in `for_group`."""

    def recipe(ops: Ops, *args: Value) -> list[Value]:
        columns: dict[Var, Sequence[Value]] = {}

        def split(values: Sequence[Value]) -> list[Sequence[Value]]:
            return [values[start : start + size] for start in range(0, len(values), size)]

        def perform(operation: Operation, _: object) -> list[Sequence[Value]]:
            inputs = inputs_read(operation)
            if size > 1 and can_group(operation):
                given = [value for var in inputs for value in columns[var]]
                return split(replay(ops, for_group(operation, inputs, size), *given))
            alone = Program(tuple(inputs), (operation,), operation.results)
            return split(_interleaved(replay(ops, alone, *(columns[var][i] for var in inputs)) for i in range(size)))

        return [value for column in program.run(perform, columns, *split(args)) for value in column]

    return trace(recipe, [var.dtype for var in program.params for _ in range(size)])
