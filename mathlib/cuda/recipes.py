"""The few overloads that libdevice does not serve as the catalog describes them."""

from mathlib.algorithms.variant import Recipes, serving
from mathlib.core.formats import F32
from mathlib.ir import Ops, Value


def fast_tanh(ops: Ops, x: Value) -> Value:
    """Needs sm_75, the oldest architecture that CUDA 13 supports."""
    return ops.ptx("tanh.approx.f32 $0, $1;", [x], F32)


RECIPES: Recipes = serving([F32], fast_tanhf=fast_tanh)
