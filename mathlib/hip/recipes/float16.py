"""float16 quotients and roots, whose promotion to float32 LLVM would undo.

It turns a float32 division between two conversions into a float16 one, which on AMD is an approximate reciprocal with,
before LLVM 20, no correction. It also merges a last product and the narrowing into an FMA with +0, which loses a -0.
"""

from functools import partial

from mathlib.algorithms.primitives.rounding import fenced
from mathlib.algorithms.variant import Recipes, serving
from mathlib.core.formats import F16, F32
from mathlib.ir import Ops, Value

_NAMES = ("fdiv", "div_rn", "rcp_rn", "sqrt_rn", "rsqrt_rn", "fast_dividef", "fast_tanf")


def in_float32(name: str, ops: Ops, *args: Value) -> Value:
    return fenced(ops.call(name, *(arg.to(F32) for arg in args))).to(F16)


RECIPES: Recipes = serving([F16], **{name: partial(in_float32, name) for name in _NAMES})
