"""fdiv. Its 2^64 inputs cannot be swept, so each bound is argued here, and the tests search for a counterexample.

A reciprocal instruction is at most one step from the rounded result, so within 1.5 ULP, or 3 parts in 2^24. Rounding
its product with the dividend adds a fourth part, or half an ULP to three. A quotient that is rounded up across a power
of two meets a coarser spacing, but no ratio of two floats is so near below one that this adds more.
"""

import math

from mathlib.algorithms.primitives.context import Context
from mathlib.algorithms.primitives.conversions import magnitude
from mathlib.algorithms.primitives.rounding import sign_set
from mathlib.algorithms.primitives.through_float32 import H100
from mathlib.algorithms.variant import CORRECTLY_ROUNDED, Plain, Variant
from mathlib.algorithms.vendor.through_vendor import through_float64
from mathlib.core.formats import F32, F64
from mathlib.core.numbers import Interval
from mathlib.core.request import Request
from mathlib.ir import Ops, Recipe, Value

RTOL = 2.39e-7
ULPS = 3.5
_FLUSHED = 2.0**-125

H100_RECIPROCAL = 1.66 * 2.0**-24
"""The greatest relative error of rcp.approx on sm_90, which a test sweeps."""
_H100_RTOL, _H100_ULPS = 1.6e-7, 2.2

_INVERTIBLE = 2.0**125
"""Up to this, and down to its reciprocal, a divisor and its reciprocal are both normal with room to spare."""
_FAR_FROM_OVERFLOW = 2.0**127


def by_reciprocal(ops: Ops, x: Value, y: Value) -> Value:
    return Context(ops, instructions="all").mul(x, ops.instruction("reciprocal", y))


def by_inverse_root(ops: Ops, x: Value, y: Value) -> Value:
    """For y > 0. Unlike 1 / y, its square root never underflows, which serves 1 + exp(-x) all the way to infinity.

    Each factor is within 3 parts in 2^24 and each rounding within 1.
    """
    c, root = Context(ops, instructions="all"), ops.instruction("rsqrt", y)
    return c.mul(c.mul(x, root), root)


def scaled(ops: Ops, x: Value, y: Value) -> Value:
    """x / (s y) times s, where s is 2^24 for a small divisor and 1/8 for a large one, so that s y is invertible.

    s need not be a power of two, since it cancels, so it takes no comparison; its two products add two roundings. It is
    below 1 only where |s y| > 1, so nothing overflows too soon. A product that underflows too soon belongs to a
    quotient below 2^-102, whose whole error is then below 2^-123.
    """
    c = Context(ops, instructions="all")
    scale = ops.instruction("max_nan", ops.fma(c.abs(y), -(2.0**20), 2.0**24), 0.125)
    return c.mul(by_reciprocal(ops, x, c.mul(y, scale)), scale)


def _rounded(ops: Ops, x: Value, y: Value) -> Value:
    if ops.has("div_rounded"):
        return ops.instruction("div_rounded", x, y)
    return through_float64("div_rn", F32)(ops, x, y)


def guarded(ops: Ops, x: Value, y: Value) -> Value:
    """By the reciprocal, unless something underflowed or the quotient is near overflow, where `max_ulp` is strict.

    A divisor that is flushed gives an infinity or NaN, and a reciprocal or dividend that is flushed gives zero.
    """
    quotient = by_reciprocal(ops, x, y)
    is_sound = ((abs(quotient) > _FLUSHED) | magnitude(x).eq(0)) & (abs(quotient) < _FAR_FROM_OVERFLOW)
    return ops.branch(is_sound, lambda: quotient, lambda: _rounded(ops, x, y))


def refined(ops: Ops, x: Value, y: Value) -> Value:
    """A Newton step leaves 2^-43 of the quotient before the last rounding.

    With the dividend above 2^-70, a residual that is flushed is below 2^-56 of it.
    """
    inverse = ops.instruction("reciprocal", y)
    estimate = x * inverse
    is_zero = magnitude(x).eq(0)
    quotient = ops.select(is_zero, estimate, ops.fma(ops.fma(-y, estimate, x), inverse, estimate))
    is_sound = ((abs(estimate) > _FLUSHED) & (abs(x) > 2.0**-70)) | is_zero
    return ops.branch(is_sound & (abs(estimate) < _FAR_FROM_OVERFLOW), lambda: quotient, lambda: _rounded(ops, x, y))


def full_range(ops: Ops, x: Value, y: Value) -> Value:
    """The same product, after scaling both by a power of two if the divisor is huge or subnormal. It is Triton's `/`.

    Next to overflow it may fall on the wrong side, which `max_ulp` does not allow.
    """
    return ops.instruction("div_subnormal", x, y)


def overflowing_exactly(ops: Ops, x: Value, y: Value) -> Value:
    """`full_range`, put on the right side of overflow with no branch, since branches ruin a matmul's epilogue.

    No ratio of two floats lies between the greatest float and 2^128, so it overflows just if |x| 2^-128 >= |y|. Rounded
    down, their difference has its sign bit set just then, even if it underflows or is zero.
    """
    c = Context(ops, instructions="all")
    overflows = sign_set(ops.instruction("fma_down", c.abs(x), -(2.0**-128), c.abs(y)))
    finite = c.maximum(c.minimum(full_range(ops, x, y), F32.max), -F32.max)
    return ops.select(overflows, c.mul(finite, 2.0), finite)


def _argued(trait: str, recipe: Recipe, *bounds: Request, only_on: tuple[str, ...] = ()) -> Variant:
    basis = "argued from the instruction's error " + ("measured on every input" if only_on == H100 else "as documented")
    return Variant.of("fdiv", F32, "hardware", recipe, *bounds, trait=trait, basis=basis, only_on=only_on)


def _relative(divisors: Interval | None = None, atol: float = _FLUSHED, rtol: float = RTOL) -> Request:
    return Request(rtol=rtol, atol=atol, range=(None, divisors))


def _with_normal_divisors() -> list[Variant]:
    """Above 1, nothing overflows. AMD may flush a subnormal dividend, which a small divisor would magnify."""
    normal = (F32.min_normal, _INVERTIBLE)
    above_one = Request(max_ulp=ULPS, range=(None, (1 + 2.0**-20, _INVERTIBLE)))
    flushed = [_relative((1, _INVERTIBLE)), _relative((2.0**-25, _INVERTIBLE), 2.0**-100)]
    return [
        _argued("normal", by_reciprocal, _relative(normal), above_one, only_on=("cuda",)),
        _argued("normal", by_reciprocal, _relative(normal, rtol=_H100_RTOL), only_on=H100),
        _argued("normal", by_reciprocal, *flushed, only_on=("hip",)),
    ]


PLAIN = [Plain("fdiv", (F32, F64), lambda ops, x, y: x / y)]

VARIANTS = [
    *_with_normal_divisors(),
    _argued("positive", by_inverse_root, _relative((1, math.inf), rtol=2 * RTOL)),
    _argued("scaled", scaled, _relative(atol=2.0**-123, rtol=1.5 * RTOL)),
    _argued("", full_range, _relative(rtol=1.25 * RTOL)),  # 2 steps are up to 5 parts in 2^24
    _argued("", full_range, _relative(rtol=_H100_RTOL), only_on=H100),
    _argued("clamped", overflowing_exactly, Request(max_ulp=_H100_ULPS), only_on=H100),
    _argued("clamped", overflowing_exactly, Request(max_ulp=4.5)),  # 2 steps, up across a power of two
    _argued("guarded", guarded, Request(max_ulp=ULPS), _relative(), only_on=("hip",)),
    _argued("refined", refined, Request(max_ulp=0.501), only_on=("hip",)),
    _argued("", _rounded, *CORRECTLY_ROUNDED, only_on=("cuda",)),
]
