"""sin, cos and tan.

16 bits: within 1 ULP, or correctly rounded. float32: sin and cos from 12 bits or an absolute error, through 1.55 ULP,
to correct rounding, which tan has too. `VARIANTS` has every bound.
"""

import math
from collections.abc import Iterator
from functools import partial

from mpmath import mp

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.context import FULL, Context, Formula
from mathlib.algorithms.primitives.conversions import keep_tiny, to_float32
from mathlib.algorithms.primitives.ladder import good_to, in_ieee, on_instructions, within
from mathlib.algorithms.primitives.polynomial import Polynomial, horner, odd, odd_series
from mathlib.algorithms.primitives.reduction import (
    THREE_TERMS,
    TWO_TERMS,
    flip_sign,
    half_turns,
    radians,
    radians_by_terms,
    reduced_again_beyond,
    unless_beyond,
)
from mathlib.algorithms.primitives.sums import SHIFTER, minus_multiple
from mathlib.algorithms.primitives.through_float32 import (
    COARSE,
    FINE,
    H100,
    ONE_ULP,
    SERIES_LIMITS,
    recipe,
    rounded_on_h100,
)
from mathlib.algorithms.variant import Variant, correctly_rounded
from mathlib.core.formats import BF16, F32
from mathlib.core.request import Request
from mathlib.ir import Ops, Recipe, Value

# 16-bit formats, in float32.

_SINE_BY_BITS = {  # up to pi/2, and the slack of a quotient rounded in float32
    bits: odd(f"sin, {bits} bits", mp.sin, 1.59, bits) for bits in SERIES_LIMITS
}


def _polynomial_sine(ops: Ops, x: Value, cosine: bool, bits: int, may_be_huge: bool) -> Value:
    """Of a float32 that is not subnormal, with this many correct bits."""
    r, parity = radians(ops, x, cosine, may_be_huge)
    return flip_sign(r * _SINE_BY_BITS[bits](r * r), parity)


def sine_16_bit(name: str, bits: int) -> Recipe:
    """sin or cos, with this many correct bits before it is rounded."""

    def run(ops: Ops, x: Value) -> Value:
        x32 = to_float32(x)
        y = _polynomial_sine(ops, x32, name == "cos", bits, may_be_huge=x.dtype == BF16)
        return (keep_tiny(x32, y) if x.dtype == BF16 and name == "sin" else y).to(x.dtype)

    return run


def sine_bfloat16_hardware(name: str) -> Formula:
    """The instruction's error is absolute and grows with x. No bfloat16 up to 2^8 is too near to a zero for that."""

    def formula(c: Context, x: Value) -> Value:
        y = c.ops.instruction(name, x)
        if name == "sin":
            y = c.ops.select(abs(x) < 2.0**-4, x, y)
        return unless_beyond(x, 2.0**8, y, lambda far: _polynomial_sine(c.ops, far, name == "cos", c.bits, True))

    return formula


def _sixteen_bit_variants(name: str) -> list[Variant]:
    hardware = sine_bfloat16_hardware(name)
    return [
        Variant.of(name, BF16, "hardware", recipe(hardware, COARSE[BF16], on_hardware=True), ONE_ULP, only_on=H100),
        rounded_on_h100(name, BF16, hardware, FINE[BF16]),
        *(Variant.of(name, fmt, "ieee32", sine_16_bit(name, bits), ONE_ULP) for fmt, bits in COARSE.items()),
        *(correctly_rounded(name, fmt, "ieee32", sine_16_bit(name, bits)) for fmt, bits in FINE.items()),
    ]


# float32, in float64.


def sin_in_float64(ops: Ops, x: Value) -> Value:
    turns, parity = half_turns(ops, x, cosine=False)
    return keep_tiny(x, flip_sign(float64.sinpi(turns).to(F32), parity))


def cos_in_float64(ops: Ops, x: Value) -> Value:
    turns, parity = half_turns(ops, x, cosine=True)
    return flip_sign(float64.sinpi(turns).to(F32), parity)


def tan_in_float64(ops: Ops, x: Value) -> Value:
    (above, above_parity), (below, below_parity) = (half_turns(ops, x, cosine) for cosine in (False, True))
    ratio = float64.quotient(ops, float64.sinpi(above), float64.sinpi(below))
    return keep_tiny(x, flip_sign(ratio.to(F32), above_parity ^ below_parity))


# float32, in float32 unless the argument is huge.

_SIN = odd("sin", mp.sin, 0.79, 26)
_COS = Polynomial("cos", lambda square: mp.cos(mp.sqrt(square)), (0, 0.79**2), 26, constant=1)
_HALF_PI = tuple(map(float.fromhex, ("0x1.921fb6p+0", "-0x1.777a5cp-25", "-0x1.ee59dap-50")))


def _sine(ops: Ops, x: Value, quarter_turns: int) -> Value:
    """sin(x + quarter_turns pi/2). Three terms of pi/2 serve up to 2^16."""
    shifted = ops.fma(x, 2 / math.pi, SHIFTER)
    r, quadrant = minus_multiple(x, shifted - SHIFTER, _HALF_PI), shifted.bits + quarter_turns
    return flip_sign(ops.select((quadrant & 1).eq(0), odd_series(_SIN, r), _COS(r * r)), quadrant >> 1)


def sin_polynomial(ops: Ops, x: Value) -> Value:
    return unless_beyond(x, 2.0**16, keep_tiny(x, _sine(ops, x, 0)), lambda huge: sin_in_float64(ops, huge))


def cos_polynomial(ops: Ops, x: Value) -> Value:
    return unless_beyond(x, 2.0**16, _sine(ops, x, 1), lambda huge: cos_in_float64(ops, huge))


# float32, to a rung's bits.

_REDUCIBLE = 2.0**20
"""Rotary embeddings stay below this angle for a million positions."""
_SINE_RUNGS = {  # up to pi/2, and the slack of a quotient rounded in float32
    bits: odd(f"sin, rung {bits}", mp.sin, 1.62, needed) for bits, needed in {12: 12.3, FULL: 24}.items()
}


def sine_of_remainder(name: str, terms: tuple[float, ...], guarded: bool, c: Context, x: Value) -> Value:
    cosine, series = name == "cos", _SINE_RUNGS[c.bits]
    r, parity = radians_by_terms(c, x, cosine, terms)
    if guarded:
        r, parity = reduced_again_beyond(_REDUCIBLE, x, cosine, r, parity)
    square = r * r
    if c.bits == FULL:  # adding +0 to the cube keeps the sign of a zero
        y = c.fma(c.ops.fma(r, square, 0.0), horner(series.coefficients[1:], square), r)
    else:
        y = c.mul(r, series(square))
    return flip_sign(y, parity) if cosine else c.keep_tiny(x, flip_sign(y, parity))


def sine_instruction(name: str, c: Context, x: Value) -> Value:
    return c.ops.instruction(name, x)


def sine_of_one_turn(name: str, c: Context, x: Value) -> Value:
    """The instruction is at its best within one turn of 0. A sine and a cosine of one angle share the reduction."""
    turns = c.ops.fma(x, 1 / math.tau, SHIFTER) - SHIFTER
    return c.ops.instruction(name, minus_multiple(x, turns, (2 * term for term in TWO_TERMS)))


def sine_of_any_turn(name: str, c: Context, x: Value) -> Value:
    in_float64 = cos_in_float64 if name == "cos" else sin_in_float64
    return unless_beyond(x, 2.0**24, sine_of_one_turn(name, c, x), partial(in_float64, c.ops))


def _ladder(name: str) -> Iterator[Variant]:
    def absolute(error: float, limit: float) -> Request:
        return Request(atol=error, range=((-limit, limit),))

    angles = (-_REDUCIBLE, _REDUCIBLE)
    yield on_instructions(name, partial(sine_instruction, name), 0, absolute(2**-20, 6.28), absolute(2**-14, 314))
    yield on_instructions(name, partial(sine_of_one_turn, name), 0, absolute(1e-6, 2**24))
    yield on_instructions(name, partial(sine_of_any_turn, name), 0, absolute(1e-6, math.inf))
    rungs = [
        (TWO_TERMS, False, 12, [good_to(12, (-(2**15), 2**15)), good_to(12, angles, atol=2**-26)]),
        (THREE_TERMS, True, 12, [good_to(12), within(4096)]),
        (THREE_TERMS, False, FULL, [within(4, angles)]),
        (THREE_TERMS, True, FULL, [within(4)]),
    ]
    for terms, guarded, bits, bounds in rungs:
        formula = partial(sine_of_remainder, name, terms, guarded)
        yield in_ieee(name, formula, bits, *bounds)
        yield on_instructions(name, formula, bits, *bounds, only_on=("cuda",))


VARIANTS = [
    *_sixteen_bit_variants("sin"),
    *_sixteen_bit_variants("cos"),
    *_ladder("sin"),
    *_ladder("cos"),
    Variant.of("sin", F32, "ieee32", sin_polynomial, within(1.541)),
    Variant.of("cos", F32, "ieee32", cos_polynomial, within(1.537)),
    correctly_rounded("sin", F32, "ieee64", sin_in_float64),
    correctly_rounded("cos", F32, "ieee64", cos_in_float64),
    correctly_rounded("tan", F32, "ieee64", tan_in_float64),
]
