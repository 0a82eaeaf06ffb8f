"""The few overloads that libdevice lacks, or gets wrong in kind. Elsewhere in these functions its bits are kept."""

import math
from functools import partial

from mathlib.algorithms.special import bessel_orders
from mathlib.algorithms.variant import Recipes, serving
from mathlib.core.formats import BF16, F32, F64, I32
from mathlib.ir import Ops, Value

FEW_STEPS = 8
"""libdevice's error grows with an integer exponent or order, so it serves only those up to this."""
_LEAST_BESSEL_ARGUMENT = 2.0**-20
"""Well below this, libdevice's jn overflows on the way and gives NaN."""


def _libdevice(ops: Ops, stem: str, x: Value, *args: Value) -> Value:
    """The function of `args` that has the type of x."""
    return ops.extern(f"__nv_{stem}{'f' * (x.dtype == F32)}", args, x.dtype)


def fast_tanh(ops: Ops, x: Value) -> Value:
    """Needs sm_75, the oldest architecture that CUDA 13 supports."""
    return ops.ptx("tanh.approx.f32 $0, $1;", [x], F32)


def power(ops: Ops, x: Value, y: Value) -> Value:
    """Repeated squaring errs by up to |n| roundings. In float64 those stay below 4 ULP of any finite float32.

    The compiler folds the test of a constant exponent, so a small one costs only its products.
    """
    if y.dtype != I32:
        return _libdevice(ops, "pow", x, x, y)

    def of_large_exponent() -> Value:
        if x.dtype == F64:
            return _libdevice(ops, "pow", x, x, y.to(F64))
        return _libdevice(ops, "powi", x.to(F64), x.to(F64), y).to(F32)

    is_small = (y + FEW_STEPS).bits <= 2 * FEW_STEPS
    return ops.branch(is_small, lambda: _libdevice(ops, "powi", x, x, y), of_large_exponent)


def bessel(name: str, ops: Ops, n: Value, x: Value) -> Value:
    is_ordinary = (n.bits <= FEW_STEPS) & (abs(x) >= _LEAST_BESSEL_ARGUMENT) & (abs(x) < math.inf)
    own = getattr(bessel_orders, name)
    return ops.branch(is_ordinary, lambda: _libdevice(ops, name, x, n, x), lambda: own(ops, n, x))


def bfloat16_rsqrt_rn(ops: Ops, x: Value) -> Value:
    """No bfloat16 has a result within the instruction's error of a tie; a test tries every significand."""
    return ops.instruction("rsqrt_subnormal", x.to(F32)).to(BF16)


RECIPES: Recipes = (
    serving([F32], fast_tanhf=fast_tanh)
    | serving([F32, F64], pow=power, jn=partial(bessel, "jn"), yn=partial(bessel, "yn"))
    | serving([BF16], rsqrt_rn=bfloat16_rsqrt_rn)
)
