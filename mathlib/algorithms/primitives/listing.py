"""A fitted program as text, so that it can be kept as data and traced again for any target that has its instructions.

Each line is a step: its result's type, its operation and its operands. Step 0 is the float32 argument, and the last
step is the result. An instruction goes by its name in the back end's table, after an @.

    float32 abs 0
    float32 const 0xbfb8aa3b
    float32 mul 1 2
    float32 @exp2 3
"""

from collections.abc import Callable

from mathlib.algorithms.primitives.context import Context
from mathlib.algorithms.primitives.conversions import to_float32
from mathlib.algorithms.primitives.sums import unfused_sum
from mathlib.core.formats import F32, Format, parse_dtype
from mathlib.ir import Operation, Ops, Program, Recipe, Value
from mathlib.ir.hardware import Hardware


def instruction_name(operation: Operation, hardware: Hardware) -> str | None:
    """None if the operation is not one of the hardware's instructions."""
    if operation.op not in ("ptx", "extern"):
        return None
    spelling = str(operation.detail).split()[0]
    return next((name for name, each in hardware.instructions.items() if each.spelling == spelling), None)


def listing(program: Program, hardware: Hardware) -> str:
    """For a simplified program of one float32, without branches."""
    steps = {program.params[0]: 0}
    lines = []
    for operation in program.operations:
        (result,) = operation.results
        name = instruction_name(operation, hardware)
        operands = [hex(int(operation.detail or 0))] if operation.op == "const" else map(steps.get, operation.operands)
        lines.append(" ".join(map(str, (result.dtype, f"@{name}" if name else operation.op, *operands))))
        steps[result] = len(steps)
    return "\n".join(lines)


def recipe(text: str, fmt: Format = F32) -> Recipe:
    """For a 16-bit format, it widens the argument and rounds the result."""

    def run(ops: Ops, x: Value) -> Value:
        values = [x if fmt == F32 else to_float32(x)]
        for dtype, op, *words in map(str.split, text.strip().splitlines()):
            if op == "const":
                values.append(ops.from_bits(int(words[0], 16), parse_dtype(dtype)))
            elif op.startswith("@"):
                values.append(_instruction(ops, op[1:], *(values[int(word)] for word in words)))
            else:
                values += ops.emit(op, [values[int(word)] for word in words], [parse_dtype(dtype)])
        return values[-1].to(fmt)

    return run


def _instruction(ops: Ops, name: str, *operands: Value) -> Value:
    """On a target that lacks one of these exact instructions, ordinary operations stand in for it.

    They can differ in the sign of a zero and for subnormals, so the program is proven on each target apart.
    """
    c = Context(ops, instructions="all", subnormals=False)
    stand_ins: dict[str, Callable[..., Value]]
    stand_ins = {"min_nan": c.minimum, "max_nan": c.maximum, "abs": c.abs, "add": unfused_sum}
    return stand_ins[name](*operands) if name in stand_ins and not ops.has(name) else ops.instruction(name, *operands)
