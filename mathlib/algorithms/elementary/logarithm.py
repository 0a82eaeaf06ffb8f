"""log, log2, log10 and log1p.

16 bits: within 1 ULP, or correctly rounded. float32: from 9 bits, through 1 ULP, to correct rounding.
`VARIANTS` has every bound.
"""

import math
from collections.abc import Iterator
from functools import partial

from mpmath import mp, mpf

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.context import FULL, Context, Formula
from mathlib.algorithms.primitives.conversions import finite_to_float64, keep_tiny
from mathlib.algorithms.primitives.exponential import LN2, LN2_TERMS, LOG2_E, LOG2_E_HIGH
from mathlib.algorithms.primitives.ladder import NORMAL, good_to, in_ieee, on_instructions, rung_12, within
from mathlib.algorithms.primitives.logarithm import (
    NEAR_ONE,
    log2,
    log2_of_any,
    log2_of_ordinary,
    log_of_special,
    split_any,
    split_near_one,
)
from mathlib.algorithms.primitives.polynomial import Polynomial, horner
from mathlib.algorithms.primitives.roots import refine_inverse
from mathlib.algorithms.primitives.subnormal import normalized
from mathlib.algorithms.primitives.sums import (
    SHIFTER,
    Pair,
    divided,
    fast_two_sum,
    multiply,
    one_plus,
    series_in_pairs,
    sum_rounded_to_odd,
    two_product,
)
from mathlib.algorithms.primitives.through_float32 import (
    COARSE,
    FINE,
    on_hardware,
    series_over_x,
    sixteen_bit_variants,
    with_series,
)
from mathlib.algorithms.variant import Variant, correctly_rounded
from mathlib.core.formats import F16, F32, F64, I32
from mathlib.ir import Ops, Value

# 16-bit formats, in float32.

_LOG1P_NEAR_ZERO = series_over_x("log1p", mp.log1p)


def log2_16_bit(c: Context, x: Value) -> Value:
    return log2_of_any(c, x) if c.subnormals else log2(c, x)


def log_16_bit(c: Context, x: Value) -> Value:
    return log2_16_bit(c, x) * LN2


def log1p_16_bit(c: Context, x: Value) -> Value:
    return with_series(c, _LOG1P_NEAR_ZERO[c.bits], x, x, log2(c, one_plus(c, x)) * LN2)


def _pinned_at_one(logarithm: Formula) -> Formula:
    """PTX bounds the absolute error of lg2.approx near 1, so it does not promise that log 1 is +0."""
    return lambda c, x: c.ops.select(x.eq(1.0), 0.0, logarithm(c, x))


# float32, to a rung's bits. `scale` is ln 2 for log, and 1 for log2.

_SCALES = {"log": LN2, "log2": 1.0}
_LOG2_ERROR = 3 * 2.0**-23
"""More than the absolute error of lg2.approx near 1."""


def _near_one(name: str, bits: int, limit: float) -> Polynomial:
    def curve(f: mpf) -> mpf:
        return mp.log1p(f) / f / (mp.ln2 if name == "log2" else 1)

    constant = None if name == "log2" else 1
    return Polynomial(f"{name}, rung {bits}", curve, (-limit, limit), bits + 0.5, constant=constant, limit=limit)


_NEAR_ONE = {
    (scale, bits): _near_one(name, bits, limit)
    for name, scale in _SCALES.items()
    for bits, limit in {12: 2**-7, 17: 2**-4, 20: 0.375}.items()
    if bits < 20 or name == "log"
}


def _log2(c: Context, x: Value, normal: bool) -> tuple[Value, Value]:
    """log2 x, and x - 1 where that is above -1. Taking both from the scaled x lets ptxas scale it in place."""
    if normal:
        return log2(c, x), c.ops.instruction("add", x, -1.0)
    is_tiny, x, shift = normalized(c, x)
    y, f = _log2(c, x, normal=True)
    return c.ops.select(is_tiny, y - shift, y), f


def scaled_log2(scale: float, normal: bool, c: Context, x: Value) -> Value:
    y = log2(c, x) if normal else log2_of_any(c, x)
    return y if scale == 1 else y * scale


def log_unguarded(scale: float, c: Context, x: Value) -> Value:
    """In IEEE operations the guards cost more than the polynomial. Adding 0 x keeps a NaN."""
    y = log2_of_ordinary(c, x)
    return c.ops.fma(x, 0.0, y if scale == 1 else y * scale)


def log_below_tangent(normal: bool, c: Context, x: Value) -> Value:
    """log x <= x - 1. So if the logarithm is made a little too large, a minimum picks x - 1 just where it is better."""
    y, f = _log2(c, x, normal)
    return c.minimum(c.ops.fma(y, LN2, _LOG2_ERROR * LN2), f)


def log_with_series(scale: float, normal: bool, c: Context, x: Value) -> Value:
    series, (y, f) = _NEAR_ONE[scale, c.bits], _log2(c, x, normal)
    return c.ops.select(abs(f) < series.limit, f * series(f), y if scale == 1 else y * scale)


def log1p_at_most_x(c: Context, x: Value) -> Value:
    """As `log_below_tangent`, with room for the rounding of 1 + x."""
    return c.minimum(c.ops.fma(log2(c, one_plus(c, x)), LN2, 5 * 2.0**-24), x)


def log1p_with_series(c: Context, x: Value) -> Value:
    series = _NEAR_ONE[LN2, c.bits]
    near = c.keep_tiny(x, c.mul(x, series(x)))
    return c.ops.select(abs(x) < series.limit, near, log2(c, one_plus(c, x)) * LN2)


def log1p_unguarded(c: Context, x: Value) -> Value:
    series = _NEAR_ONE[LN2, c.bits]
    return c.ops.select(abs(x) < series.limit, c.keep_tiny(x, x * series(x)), log_unguarded(LN2, c, one_plus(c, x)))


def _log_ladder(name: str, scale: float) -> Iterator[Variant]:
    """AMD documents a relative error near 1. NVIDIA's is absolute, so there a series takes over, or `atol` excuses."""
    for normal, span in ((True, NORMAL), (False, None)):
        direct, exact = partial(scaled_log2, scale, normal), partial(good_to, range=span, atol=0)
        yield on_instructions(name, direct, FULL, exact(21), within(6, span), only_on=("hip",))
        absolute = good_to(21, span, atol=2**-21)
        yield on_instructions(name, direct, FULL, absolute, only_on=("cuda",))
        formulas = dict.fromkeys((12, 17), partial(log_with_series, scale, normal))
        if name == "log":  # for log2, the tangent costs as much as the series
            formulas[9] = partial(log_below_tangent, normal)
            formulas[20] = formulas[17]
        for bits, formula in formulas.items():
            yield on_instructions(name, formula, bits, exact(bits), only_on=("cuda",))
    for bits in (12, 17):
        finite = good_to(bits, (F32.min_normal, F32.max), atol=0)
        yield in_ieee(name, partial(log_unguarded, scale), bits, finite)
    yield on_instructions(name, partial(log_reduced, scale), FULL, within(1))


# float32, in float32: log(1 + f) = f + f^2 P(f) and log2(1 + f) = f / ln 2 + f^2 P(f).


def _beyond_linear(f: mpf) -> mpf:
    return (mp.log1p(f) - f) / f**2


def _share(f: mpf) -> mpf:
    return abs(f * f / mp.log1p(f))


_LOG = Polynomial("log", _beyond_linear, NEAR_ONE, 26, weight=_share)
_LOG2 = Polynomial("log2", lambda f: _beyond_linear(f) / mp.ln2, NEAR_ONE, 26, weight=lambda f: _share(f) * mp.ln2)
_LOG1P = Polynomial("log1p", _beyond_linear, (-0.25, 0.5), 26, weight=_share)


def _log1p_of_special(ops: Ops, x: Value, ordinary: Value) -> Value:
    """`ordinary` for a finite x > -1 that is not tiny; else what log1p gives."""
    special = ops.select(x.eq(-1.0), -math.inf, ops.select(x > 0.0, x, math.nan))
    return keep_tiny(x, ops.select((x > -1.0) & (x < math.inf), ordinary, special))


def _from_parts(scale: float, exponent: Value, f: Value, series: Polynomial = _LOG) -> Value:
    """The logarithm of 2^exponent (1 + f)."""
    ops = f.ops
    if scale != 1:
        return ops.fma(exponent, LN2, ops.fma(f * f, series(f), f))
    tail = f * ops.fma(_LOG2(f), f, LOG2_E - LOG2_E_HIGH)
    return exponent + ops.fma(f, LOG2_E_HIGH, tail)


def log_polynomial(scale: float, ops: Ops, x: Value) -> Value:
    return log_of_special(x, _from_parts(scale, *split_any(x)))


def _one_plus_rounded_down(c: Context, x: Value) -> Value:
    """1 + x, but never rounded up to 1.5, where the exponent steps."""
    if c.uses("fma_down"):
        return c.fma_down(x, 1.0, 1.0)
    return c.ops.fma(x, c.ops.select(x > 0.0, c.ops.const(1 - 2.0**-23, F32), 1.0), 1.0)


def _split_one_plus(x: Value, total: Value) -> tuple[Value, Value]:
    """k 2^23 and f with 1 + x = 2^k (1 + f) and f from -1/4 to 1/2, for which x / 2^k + (1 / 2^k - 1) is exact."""
    ops = x.ops
    field = (total.bits - ops.const(0.75, F32).bits) & 0xFF800000
    offset = ops.fma((ops.const(4.0, F32).bits - field).bitcast(F32), 0.25, -1.0)
    return field.bitcast(I32), (x.bits - field).bitcast(F32) + offset


def log1p_polynomial(ops: Ops, x: Value) -> Value:
    field, f = _split_one_plus(x, _one_plus_rounded_down(Context(ops), x))
    return _log1p_of_special(ops, x, _from_parts(LN2, (field >> 23).to(F32), f, _LOG1P))


def _shifted_or_special(c: Context, x: Value, exponent: Value) -> Value:
    """SHIFTER + exponent. The instruction's part rounds away unless it is infinite or NaN, which saves five selects."""
    return c.ops.fma(log2(c, x), 2.0**-20, (exponent + c.ops.const(SHIFTER, F32).bitcast(I32)).bitcast(F32))


def log_reduced(scale: float, c: Context, x: Value) -> Value:
    is_tiny, normal, shift = normalized(c, x)
    exponent, f = split_near_one(normal)
    offset = c.ops.select(is_tiny, c.ops.const(SHIFTER + shift, F32), SHIFTER)
    return _from_parts(scale, _shifted_or_special(c, normal, exponent) - offset, f)


def log1p_reduced(c: Context, x: Value) -> Value:
    """Where the result is special, f only has to be finite."""
    total = _one_plus_rounded_down(c, x)
    field, f = _split_one_plus(x, total)
    exponent = _shifted_or_special(c, total, field >> 23) - SHIFTER
    return keep_tiny(x, _from_parts(LN2, exponent, c.minimum(f, 1.0), _LOG1P))


# float32, in pairs of float32s: log(1 + f) = 2 atanh z = z P(z^2) with z = f / (2 + f).


def _twice_atanh_over_root(square: mpf) -> mpf:
    return 2 * mp.atanh(mp.sqrt(square)) / mp.sqrt(square)


_ATANH = {
    LN2: Polynomial("log, float32 pairs", _twice_atanh_over_root, (0, 0.02945), 50, F64, constant=2),
    1.0: Polynomial("log2, float32 pairs", lambda s: _twice_atanh_over_root(s) / mp.ln2, (0, 0.02945), 50, F64),
}


def log_in_pairs(scale: float, ops: Ops, x: Value) -> Value:
    exponent, f = split_any(x)
    divisor = f + 2.0
    inverse = refine_inverse(divisor, horner((0.5, -0.2553, 0.1148), f), 3)  # from a guess that is good to 9 bits
    z, remainder = divided(Pair(f), Pair(divisor, f - (divisor - 2.0)), inverse)
    low, square = remainder * inverse, z * z
    ratio = series_in_pairs(_ATANH[scale].coefficients, Pair(square, ops.fma(z * 2.0, low, ops.fma(z, z, -square))), 4)
    high, small = multiply(ratio, Pair(z, low)).parts
    if scale == 1:
        total, lost = fast_two_sum(exponent, high)
    else:
        whole, whole_lost = two_product(exponent, LN2_TERMS[0])
        total, lost = fast_two_sum(whole, high)
        lost, small = lost + whole_lost, ops.fma(exponent, LN2_TERMS[1], small)
    return log_of_special(x, total + sum_rounded_to_odd(lost, small))


# float32, in float64.

_LOG10_2 = 0.3010299956639812


def log_in_float64(scale: float, ops: Ops, x: Value) -> Value:
    y = float64.log2(ops, finite_to_float64(x))
    return log_of_special(x, (y if scale == 1 else y * scale).to(F32))


def log1p_in_float64(ops: Ops, x: Value) -> Value:
    """1 + x is exact in float64 unless x is tiny, or so large that it does not matter."""
    return _log1p_of_special(ops, x, (float64.log2(ops, x.to(F64) + 1.0) * LN2).to(F32))


VARIANTS = [
    *sixteen_bit_variants("log", log_16_bit),
    *sixteen_bit_variants("log2", log2_16_bit),
    *sixteen_bit_variants("log1p", log1p_16_bit, h100_bits=COARSE | {F16: FINE[F16]}),
    *on_hardware("log", _pinned_at_one(log_16_bit), "pinned", only_on=("cuda",)),
    *on_hardware("log2", _pinned_at_one(log2_16_bit), "pinned", only_on=("cuda",)),
    *_log_ladder("log", LN2),
    *_log_ladder("log2", 1.0),
    on_instructions("log1p", log1p_at_most_x, 9, good_to(9)),
    *rung_12("log1p", log1p_with_series),
    on_instructions("log1p", log1p_with_series, 17, good_to(17)),
    on_instructions("log1p", log1p_with_series, 20, good_to(20)),
    on_instructions("log1p", log1p_reduced, FULL, within(1)),
    in_ieee("log1p", log1p_unguarded, 12, good_to(12, (-1 + 2**-24, F32.max))),
    Variant.of("log", F32, "ieee32", partial(log_polynomial, LN2), within(0.917)),
    Variant.of("log2", F32, "ieee32", partial(log_polynomial, 1.0), within(0.955)),
    Variant.of("log1p", F32, "ieee32", log1p_polynomial, within(1)),
    correctly_rounded("log", F32, "ieee32", partial(log_in_pairs, LN2)),
    correctly_rounded("log2", F32, "ieee32", partial(log_in_pairs, 1.0)),
    correctly_rounded("log", F32, "ieee64", partial(log_in_float64, LN2)),
    correctly_rounded("log2", F32, "ieee64", partial(log_in_float64, 1.0)),
    correctly_rounded("log10", F32, "ieee64", partial(log_in_float64, _LOG10_2)),
    correctly_rounded("log1p", F32, "ieee64", log1p_in_float64),
]
