"""maximum, minimum and clamp on the GPUs that have IEEE 754-2019's operations: CDNA 4, and RDNA 4 and later."""

from functools import partial

from mathlib.algorithms.exact.ordering import with_clamp
from mathlib.algorithms.variant import Shortcut
from mathlib.core.formats import F16, F32, DType
from mathlib.ir import Ops, Value

_ARCHITECTURES = ("gfx950", "gfx1200", "gfx1201", "gfx1250")
_CONDITION = " || ".join(f"defined(__{arch}__)" for arch in _ARCHITECTURES)


def _intrinsic(name: str, ops: Ops, x: Value, y: Value) -> Value:
    result: Value = ops.extern(f"llvm.{name}.f{x.dtype.bits}", [x, y], x.dtype)
    return result


SHORTCUTS: dict[tuple[str, DType], Shortcut] = {
    (name, dtype): Shortcut(recipe, _ARCHITECTURES.__contains__, _CONDITION)
    for name, recipe in with_clamp(partial(_intrinsic, "maximum"), partial(_intrinsic, "minimum")).items()
    for dtype in (F16, F32)
}
