"""Exact float32 remainders, subnormals included. A quotient below 2^21 takes one reciprocal and two fused products."""

from mathlib.algorithms.primitives.conversions import with_sign
from mathlib.algorithms.primitives.sums import shifter
from mathlib.core.formats import F32, F64, I32
from mathlib.ir import Ops, Value

_QUICK_QUOTIENTS = 2.0**21
"""Below this, a reciprocal that is 1.5 ULP off moves the quotient by less than a half."""
_QUICK_DIVISORS = 2.0**125
"""Below this, the reciprocal is not flushed."""
_LONG_STEPS = 5
"""A quotient has at most 277 bits, and a step in float64 removes 50."""


def fmod(ops: Ops, x: Value, y: Value) -> Value:
    return with_sign(_divided(ops, abs(x), abs(y))[0], x)


def remquo(ops: Ops, x: Value, y: Value) -> tuple[Value, Value]:
    rest, quotient = _divided(ops, abs(x), abs(y))
    # Exact if it is the smaller of the two. Their bits order as they do, and an odd quotient breaks a tie.
    to_next = abs(y) - rest
    rounds_up = rest.bits + (quotient & 1).bits > to_next.bits
    remainder = (ops.select(rounds_up, -to_next, rest).bits ^ (x.bits & F32.sign_mask)).bitcast(F32)
    low_bits = ops.select(rest.eq(rest), (quotient + rounds_up.to(I32)) & 7, 0)
    return remainder, ops.select((x.bits ^ y.bits) >= F32.sign_mask, -low_bits, low_bits)


def _divided(ops: Ops, x: Value, y: Value) -> tuple[Value, Value]:
    """For x, y >= 0: the remainder in [0, y), and an integer that has the quotient's low 3 bits."""
    is_quick = (x < y * _QUICK_QUOTIENTS) & (y >= F32.min_normal) & (y < _QUICK_DIVISORS)

    def quickly() -> tuple[Value, Value]:
        rest, quotient = _last_step(ops, x, y, ops.instruction("reciprocal", y))
        return ops.select(x < y, x, rest), quotient

    return ops.branch(is_quick, quickly, lambda: _in_float64(ops, x, y))


def _in_float64(ops: Ops, x: Value, y: Value) -> tuple[Value, Value]:
    """Each step takes away a multiple of 8 y, which is exact and leaves the quotient's low bits alone."""
    rest, divisor = x.to(F64), y.to(F64)
    inverse = ops.call("rcp64h", divisor)
    for _ in range(2):  # Newton's steps, from 18 bits; a division is a subroutine that costs the kernel registers
        inverse = ops.fma(inverse, ops.fma(-divisor, inverse, 1.0), inverse)
    for _ in range(_LONG_STEPS):
        rest = ops.fma(-ops.call("rint", rest * (inverse * 0.125)), divisor * 8.0, rest)
    rest, quotient = _last_step(ops, rest, divisor, inverse)
    return ops.select(x < y, x, rest.to(F32)), ops.select(x < y, 0, quotient)


def _last_step(ops: Ops, x: Value, y: Value, inverse: Value) -> tuple[Value, Value]:
    """The nearest whole quotient is the true one or one more. Either leaves an exact remainder, given x >= y."""
    shifted = ops.fma(x, inverse, shifter(x.format))
    rest = ops.fma(shifter(x.format) - shifted, y, x)
    is_over = rest < 0.0
    return ops.select(is_over, rest + y, rest), shifted.bits.to(I32) - is_over.to(I32)
