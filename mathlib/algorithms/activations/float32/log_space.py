"""logit, and the functions of two arguments, whose bounds are argued from the proven ones of their parts."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from mpmath import mp

from mathlib.algorithms.activations.fitted import TAIL
from mathlib.algorithms.activations.float32.logistic import plus_log1p
from mathlib.algorithms.activations.float32.parts import COARSE, FINE, plain
from mathlib.algorithms.activations.natural_log import log_of_normal
from mathlib.algorithms.elementary import logarithm
from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.context import FULL, Context
from mathlib.algorithms.primitives.conversions import at_most, keep_tiny, magnitude, to_float64
from mathlib.algorithms.primitives.exponential import LN2
from mathlib.algorithms.primitives.ladder import good_to, on_instructions, within
from mathlib.algorithms.primitives.logarithm import log2, log2_of_any, log_of_special
from mathlib.algorithms.primitives.polynomial import odd
from mathlib.algorithms.primitives.roots import reciprocal
from mathlib.algorithms.primitives.subnormal import normalized
from mathlib.algorithms.primitives.sums import fast_two_sum, one_plus, unfused_sum
from mathlib.algorithms.primitives.through_float64 import ALLOWED_ERROR, of_two_arguments, rounded
from mathlib.algorithms.special import probabilities
from mathlib.algorithms.variant import Variant
from mathlib.core.formats import F32
from mathlib.core.request import Request
from mathlib.ir import Ops, Value

_NEAR_HALF = {
    bits: odd(f"logit, {bits} bits", lambda t: 2 * mp.atanh(t), limit, bits + 0.5, constant=2)
    for bits, limit in {COARSE: 2**-5, FINE: 0.375}.items()
}


def logit(c: Context, p: Value) -> Value:
    """log(p) - log(1 - p), but 2 atanh(2 p - 1) where that cancels."""
    ops, rest = c.ops, one_plus(c, c.neg(p))
    if c.bits == FULL:
        size = _logit_size(c, ops.select(p < 0.5, p, rest))
        return ops.select(p < 0.5, -size, size)
    t, series = ops.fma(p, 2.0, -1.0), _NEAR_HALF[c.bits]
    return ops.select(abs(t) < series.limit, t * series(t * t), (log2_of_any(c, p) - log2(c, rest)) * LN2)


def _logit_size(c: Context, lesser: Value) -> Value:
    """With s the lesser of p and 1 - p: log1p((1 - 2 s) / s), or -log(s) once s is tiny."""
    ops, is_tiny = c.ops, lesser < 2.0**-23
    gap, inverse = ops.fma(lesser, -2.0, 1.0), reciprocal(c, lesser)
    estimate = gap * inverse
    # Below 2^24, 1 is a multiple of the excess's last place, or else the greater.
    odds, low = fast_two_sum(ops.const(1.0, F32), ops.fma(ops.fma(-estimate, lesser, gap), inverse, estimate))
    is_subnormal, normal, shift = normalized(c, lesser)
    twos = ops.select(is_subnormal, ops.const(-shift, F32), 0.0)
    ordinary = log_of_normal(ops.select(is_tiny, normal, odds), ops.select(is_tiny, 0.0, low), twos)
    return abs(log_of_special(lesser, ordinary))


# xlogy and xlog1py: a rung of the logarithm, and one rounded product.

LOGARITHMS = {"xlogy": "log", "xlog1py": "log1p"}
BITS_LEFT = {"9bit": 9.5, "12bit": 15, "17bit": 18, "20bit": 20, "21bit": 21, "1ulp": 22}
"""By the logarithm's rung on hardware: the good bits after the product. A test holds these to its proofs."""


def _unless_weightless(x: Value, y: Value, product: Value) -> Value:
    return x.ops.select(magnitude(x).eq(0) & y.eq(y), 0.0, product)


def _weighted(rung: Variant, ops: Ops, x: Value, y: Value) -> Value:
    """A flushed factor would spoil a product that is not tiny, so one that may flush is taken in float64."""
    c, factor = Context(ops, instructions="all"), rung.recipe(ops, y)
    assert isinstance(factor, Value)
    factor = keep_tiny(y, factor) if rung.function == "log1p" else factor
    product = c.mul(x, factor) if c.uses("mul") else (to_float64(ops, x) * to_float64(ops, factor)).to(F32)
    return _unless_weightless(x, y, product)


def _weighted_ladder(name: str) -> Iterator[Variant]:
    function, rungs = LOGARITHMS[name], {f"hardware-{rung}": bits for rung, bits in BITS_LEFT.items()}
    basis = f"argued: the proven bound of {function}, and one rounding"
    for rung in logarithm.VARIANTS:
        if (rung.function, rung.format) == (function, F32) and rung.name in rungs:
            recipe, bound = partial(_weighted, rung), good_to(rungs[rung.name])
            yield Variant.of(name, F32, "hardware", recipe, bound, basis=basis, only_on=rung.only_on)


def xlogy_in_float64(ops: Ops, x: Value, y: Value) -> Value:
    return _unless_weightless(x, y, x * log_of_special(y, float64.log2(ops, y) * LN2))


def xlog1py_in_float64(ops: Ops, x: Value, y: Value) -> Value:
    size = log_of_special(y + 1.0, float64.log2_one_plus(ops, y) * LN2)
    return _unless_weightless(x, y, x * ops.select(y.eq(0.0), y, size))


# logaddexp: the greater argument, plus s = softplus(-gap), which is at most ln 2. If both arguments are negative the
# two can cancel, so the error of s then needs an `atol`. Otherwise the result is at least s.


def _greater_and_gap(x: Value, y: Value) -> tuple[Value, Value]:
    """Equal infinities have no gap. A NaN makes the gap one."""
    return x.ops.select(x > y, x, y), x.ops.select(x.eq(y), 0.0, abs(unfused_sum(x, -y)))


def logaddexp(bits: int, ops: Ops, x: Value, y: Value) -> Value:
    """Rounding the gap moves s by at most 2^-25. That is 2^-17.7 of s where s is as small as `TAIL`."""
    greater, gap = _greater_and_gap(x, y)
    return plus_log1p(Context(ops, bits, "all", subnormals=False), gap, greater, 1)


def logaddexp_in_float64(ops: Ops, x: Value, y: Value) -> Value:
    greater, gap = _greater_and_gap(x, y)
    e = float64.power(ops, -at_most(gap, 200.0), *float64.LOG2_E)
    return ops.select(gap.eq(gap), ops.fma(float64.log2_one_plus(ops, e), LN2, greater), gap)


def _where_nothing_cancels(bound: Request) -> list[Request]:
    return [replace(bound, range=ranges) for ranges in (((0, math.inf), None), (None, (0, math.inf)))]


def _logaddexp_ladder() -> Iterator[Variant]:
    basis = "argued: the proven bound of softplus, and two roundings"
    for bits, with_atol, without in ((COARSE, 16, 15), (FINE, 19, 17)):
        bounds = good_to(with_atol, atol=2.0**-with_atol), *_where_nothing_cancels(good_to(without, atol=2 * TAIL))
        yield Variant.of("logaddexp", F32, "hardware", partial(logaddexp, bits), *bounds, basis=basis)
    for variant in of_two_arguments("logaddexp", logaddexp_in_float64):
        # Half an ULP and the error of s are together at most twice the greater.
        bounds = within(1, atol=2 * ALLOWED_ERROR), *_where_nothing_cancels(variant.bounds[0])
        yield replace(variant, bounds=bounds)


PLAIN = plain({"logit": logit})
VARIANTS = [
    *(on_instructions("logit", logit, bits, good_to(bits)) for bits in _NEAR_HALF),
    Variant("logit", F32, "plain", PLAIN[0].recipe, (within(4),)),
    Variant.of("logit", F32, "ieee64", rounded(probabilities.logit), within(0.51)),
    *_weighted_ladder("xlogy"),
    *_weighted_ladder("xlog1py"),
    *of_two_arguments("xlogy", xlogy_in_float64),
    *of_two_arguments("xlog1py", xlog1py_in_float64),
    *_logaddexp_ladder(),
]
