"""float32 arithmetic that keeps subnormals. In PTX each instruction says for itself whether it flushes."""

from functools import partial

from mathlib.core.formats import F32
from mathlib.ir import Ops, Recipe, Value

_MODES = {"rn": "rn", "rz": "rz", "rd": "rm", "ru": "rp"}


def _instruction(opcode: str, ops: Ops, *args: Value) -> Value:
    return ops.ptx(f"{opcode}.f32 {', '.join(f'${k}' for k in range(len(args) + 1))};", args, F32)


UNFLUSHED: dict[str, Recipe] = {"fma": partial(_instruction, "fma.rn")} | {
    f"{name}_{mode}": partial(_instruction, f"{name}.{suffix}")
    for name in ("add", "sub", "mul", "div", "fma", "rcp", "sqrt")
    for mode, suffix in _MODES.items()
}
