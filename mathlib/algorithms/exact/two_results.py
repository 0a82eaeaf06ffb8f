"""Functions with two results, composed from single-output calls for languages that cannot pass a pointer."""

from mathlib.algorithms.primitives.rounding import fenced
from mathlib.algorithms.variant import Plain
from mathlib.core.formats import BF16, F32, F64, I32
from mathlib.ir import Ops, Value


def sincos(ops: Ops, x: Value) -> tuple[Value, Value]:
    return ops.call("sin", x), ops.call("cos", x)


def sincospi(ops: Ops, x: Value) -> tuple[Value, Value]:
    return ops.call("sinpi", x), ops.call("cospi", x)


def modf(ops: Ops, x: Value) -> tuple[Value, Value]:
    whole = ops.call("trunc", x)
    return ops.call("copysign", ops.select(ops.call("isinf", x), 0.0, fenced(x) - whole), x), whole


def frexp(ops: Ops, x: Value) -> tuple[Value, Value]:
    """From the bits alone, so that flushing cannot turn a subnormal into a zero with an exponent."""
    fmt = x.format
    word = x.bits if fmt.bits >= 32 else x.bits.to(I32.storage)
    magnitude = word & (fmt.sign_mask - 1)
    fraction_bits = fmt.precision - 1
    shift = ops.call("clz", magnitude) - (word.dtype.bits - fmt.precision)
    shift = ops.select(shift > 0, shift, 0)
    normal = magnitude << shift.to(word.dtype)
    exponent = (normal >> fraction_bits).to(I32) - shift - (fmt.emax - 1)
    mantissa = (word & fmt.sign_mask) | ((fmt.emax - 1) << fraction_bits) | (normal & ((1 << fraction_bits) - 1))
    regular = magnitude.ne(0) & (magnitude < fmt.infinity_bits)
    return ops.select(regular, mantissa.to(fmt.storage).bitcast(fmt), x), ops.select(regular, exponent, 0)


def remquo(ops: Ops, x: Value, y: Value) -> tuple[Value, Value]:
    """The quotient keeps its sign and its low 3 bits, and is 0 where the remainder is NaN.

    Removing multiples of 8 |y| from |x| leaves those bits alone. What then remains, less the remainder, is a multiple
    of |y| from 0 to 8, so a rough division finds it.
    """
    remainder = ops.call("remainder", x, y)
    divisor = abs(y)
    reduced = ops.call("fmod", abs(x), divisor * 8.0)
    excess = ops.select(x < 0.0, -remainder, remainder)
    count = ops.call("div_rn", reduced, divisor) - ops.call("div_rn", excess, divisor)
    low_bits = ops.select(count.eq(count), count + 0.5, 0.0).to(I32) & 7
    return remainder, ops.select((x < 0.0) ^ (y < 0.0), -low_bits, low_bits)


PLAIN = [
    *(Plain(recipe.__name__, (F32, F64), recipe) for recipe in (sincos, sincospi, modf, remquo)),
    Plain("frexp", (BF16, F32, F64), frexp),
]
