"""maximum, minimum and clamp on the instructions that keep a NaN. They put -0 below +0, and do not flush."""

from functools import partial

from mathlib.algorithms.exact.ordering import with_clamp
from mathlib.algorithms.variant import Shortcut
from mathlib.core.formats import BF16, F16, F32, DType
from mathlib.cuda.codes import since
from mathlib.ir import Ops, Value

_TYPES: dict[DType, str] = {F16: "f16", BF16: "bf16", F32: "f32"}


def _instruction(name: str, ops: Ops, x: Value, y: Value) -> Value:
    statement = f"{name}.NaN.{_TYPES[x.dtype]} $0, $1, $2;"
    if x.dtype == F32:
        return ops.ptx(statement, [x, y], F32)
    return ops.ptx(statement, [x.bits, y.bits], x.dtype.storage).bitcast(x.dtype)


SHORTCUTS: dict[tuple[str, DType], Shortcut] = {
    (name, dtype): since(80, recipe)
    for name, recipe in with_clamp(partial(_instruction, "max"), partial(_instruction, "min")).items()
    for dtype in _TYPES
}
