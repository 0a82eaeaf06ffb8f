"""Functions of probabilities and of their logarithms."""

import math
from dataclasses import replace

from mathlib.algorithms.activations.arithmetic import FORMATS, FOUR_ULP, reciprocal, within_four_ulp
from mathlib.algorithms.activations.decay import VANISHES_AT, decay, drop
from mathlib.algorithms.activations.logistic import lifted_log1p
from mathlib.algorithms.activations.natural_log import log_of_normal, log_of_positive, with_special_values
from mathlib.algorithms.primitives.conversions import at_most
from mathlib.algorithms.primitives.sums import two_sum
from mathlib.algorithms.variant import Plain
from mathlib.catalog.claim import Region
from mathlib.core.formats import F64
from mathlib.ir import Ops, Value


def logit(ops: Ops, p: Value) -> Value:
    """With s the lesser of p and 1 - p, its size is log1p((1 - 2 s) / s), or -log(s) once s is tiny."""
    lesser = ops.select(p < 0.5, p, 1.0 - p)
    gap, inverse = ops.fma(lesser, -2.0, 1.0), reciprocal(lesser)
    estimate = gap * inverse
    odds, low = two_sum(ops.const(1.0, p.dtype), ops.fma(ops.fma(-estimate, lesser, gap), inverse, estimate))
    is_tiny = lesser < math.ldexp(1, -p.format.precision)
    logarithm = log_of_positive(ops.select(is_tiny, lesser, odds), ops.select(is_tiny, 0.0, low))
    size = abs(with_special_values(lesser, logarithm))
    return ops.select(p < 0.5, -size, size)


def logaddexp(ops: Ops, x: Value, y: Value) -> Value:
    """The greater, plus softplus of minus their gap. exp would magnify the rounding of the gap, so that is kept."""
    limit = VANISHES_AT[x.format]
    greater, lesser = ops.select(x > y, x, y), ops.select(x > y, y, x)
    gap, lost = two_sum(greater, -lesser)
    gap = ops.select(x.eq(y), 0.0, gap)  # equal infinities
    excess = lifted_log1p(decay(at_most(gap, limit), ops.select(abs(lost) < 2.0**-10, -lost, 0.0)))
    return ops.fma(excess, drop(x.format), greater)


def _weighted(ops: Ops, x: Value, y: Value, logarithm: Value) -> Value:
    return ops.select(x.eq(0.0) & y.eq(y), 0.0, x * logarithm)


def xlogy(ops: Ops, x: Value, y: Value) -> Value:
    return _weighted(ops, x, y, with_special_values(y, log_of_positive(y)))


def xlog1py(ops: Ops, x: Value, y: Value) -> Value:
    is_tiny = abs(y) < math.ldexp(1, -y.format.precision)
    # The select also keeps a caller's product out of the sum.
    total, low = two_sum(ops.const(1.0, y.dtype), ops.select(is_tiny, 0.0, y))
    return _weighted(ops, x, y, ops.select(is_tiny, y, with_special_values(total, log_of_normal(total, low))))


_NOT_NEGATIVE = ((0.0, math.inf),)

PLAIN = [
    *within_four_ulp([F64], logit=logit),
    *within_four_ulp(xlogy=xlogy, xlog1py=xlog1py),
    *(
        # The two terms cancel where exp(x) + exp(y) is near 1, which takes x and y both below 0.
        Plain(
            "logaddexp",
            [fmt],
            logaddexp,
            (
                replace(FOUR_ULP, atol=2.0 ** (1 - fmt.precision)),
                replace(FOUR_ULP, region=Region("x >= 0", _NOT_NEGATIVE)),
                replace(FOUR_ULP, region=Region("y >= 0", _NOT_NEGATIVE, argument=1)),
            ),
        )
        for fmt in FORMATS
    ),
]
