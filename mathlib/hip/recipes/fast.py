"""CUDA's fast approximations, on AMD's exp2, log2, sin, cos and reciprocal instructions.

ocml's exp2 and log2 are those instructions plus a scaling for subnormals, which its native_exp would flush.
"""

import math

from mathlib.algorithms.variant import Recipes, serving
from mathlib.core.formats import F32, F64
from mathlib.ir import Ops, Value

_LOG2_E = math.log2(math.e)
_HIGH_WORD = 0xFFFFFFFF00000000


def _reciprocal(ops: Ops, x: Value) -> Value:
    return ops.extern(f"__ocml_native_recip_f{x.dtype.bits}", [x], x.dtype)


def divide(ops: Ops, x: Value, y: Value) -> Value:
    return x * _reciprocal(ops, y)


def tanh(ops: Ops, x: Value) -> Value:
    """(1 - t) / (1 + t) with t = exp(-2 |x|). Below 2^-8, x itself is nearer than that: within 2^-17 of tanh(x)."""
    decay = ops.extern("__ocml_native_exp2_f32", [abs(x) * (-2 * _LOG2_E)], F32)
    return ops.select(abs(x) < 2.0**-8, x, ops.call("copysign", divide(ops, 1.0 - decay, 1.0 + decay), x))


def rcp64h(ops: Ops, x: Value) -> Value:
    """As PTX's rcp.approx.ftz.f64: only the high words count, and subnormals are zeros on the way in and out."""

    def high_word(value: Value) -> Value:
        mask = ops.select(abs(value) < F64.min_normal, ops.const(F64.sign_mask, F64.storage), _HIGH_WORD)
        return (value.bits & mask).bitcast(F64)

    return ops.select(x.ne(x), x, high_word(_reciprocal(ops, high_word(x))))


RECIPES: Recipes = serving([F64], rcp64h=rcp64h) | serving(
    [F32],
    fast_dividef=divide,
    fast_tanhf=tanh,
    fast_tanf=lambda ops, x: divide(ops, ops.call("fast_sinf", x), ops.call("fast_cosf", x)),
    fast_expf=lambda ops, x: ops.call("exp2", x * _LOG2_E),
    fast_exp10f=lambda ops, x: ops.call("exp2", x * math.log2(10)),
    fast_logf=lambda ops, x: ops.call("log2", x) * math.log(2),
    fast_log10f=lambda ops, x: ops.call("log2", x) * math.log10(2),
    fast_powf=lambda ops, x, y: ops.call("exp2", y * ops.call("log2", x)),
)
