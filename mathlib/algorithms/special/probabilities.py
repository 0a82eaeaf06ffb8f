"""logit and log_ndtr for float32 and 16 bits, computed in float64."""

import math

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.conversions import at_most
from mathlib.algorithms.primitives.exponential import LN2
from mathlib.algorithms.primitives.through_float64 import in_16_bits, within_one_ulp
from mathlib.algorithms.special.normal_tail import erfcx_of_size
from mathlib.ir import Ops, Value


def logit(ops: Ops, p: Value) -> Value:
    """With s the lesser of p and 1 - p, its size is log1p((1 - 2 s) / s)."""
    lesser = ops.select(p < 0.5, p, 1.0 - abs(p))
    size = float64.log2_one_plus(ops, float64.quotient(ops, ops.fma(lesser, -2.0, 1.0), lesser)) * LN2
    size = ops.select(lesser > 0.0, size, ops.select(lesser.eq(0.0), ops.const(math.inf, p.dtype), math.nan))
    return ops.select(p < 0.5, -size, size)


def log_ndtr(ops: Ops, x: Value) -> Value:
    """With q = normcdf(-|x|): below 0, log q without its exponential; above 0, -log1p(q / (1 - q))."""
    size = at_most(abs(x), 2.0**100)
    scaled = erfcx_of_size(ops, size * math.sqrt(0.5)) * 0.5

    def above() -> Value:
        decay = float64.power(ops, at_most(size * size, 300.0), *(-0.5 * term for term in float64.LOG2_E))
        odds = float64.quotient(ops, decay * scaled, ops.fma(-decay, scaled, 1.0))
        return float64.log2_one_plus(ops, odds) * -LN2

    def below() -> Value:
        """Far out, x^2 / 2 may be a tie, and the logarithm too small to break it. The constant does."""
        return ops.fma(float64.log2(ops, scaled), LN2, size * size * -(0.5 + 2**-52))

    return ops.branch(x > 0.0, above, below)


FORMULAS = {"logit": logit, "log_ndtr": log_ndtr}
VARIANTS = in_16_bits(FORMULAS) + within_one_ulp({"log_ndtr": FORMULAS["log_ndtr"]})
