"""Models of the AMDGPU instructions whose every result is specified, as recipes.

They use integer and IEEE 754 operations only, so every processor gives the same bits.
"""

from __future__ import annotations

import operator
from functools import partial, reduce

from mathlib.algorithms.exact.codes import is_nan
from mathlib.algorithms.primitives.conversions import clamp, magnitude
from mathlib.core.formats import F16, F32, F64, I32, I64, SIXTEEN_BIT, U32, U64, DType, Format, Integer, integer
from mathlib.hip.recipes.parts import fmax, fmin
from mathlib.ir import Value
from mathlib.ir.ops import intrinsic
from mathlib.ir.software import narrow, safe_divisor, saturate, widen

TWO_OVER_PI = "two_over_pi"
"""The helper that gives word n of the binary fraction of 2/pi, 64 bits a word."""


def select(condition: Value, if_true: Value | float, if_false: Value | float) -> Value:
    return condition.ops.select(condition, if_true, if_false)


def is_finite(x: Value) -> Value:
    return magnitude(x) < x.format.infinity_bits


def negate(x: Value) -> Value:
    return (x.bits ^ x.format.sign_mask).bitcast(x.dtype)


def absolute(x: Value) -> Value:
    return magnitude(x).bitcast(x.dtype)


def copysign(x: Value, y: Value) -> Value:
    return (magnitude(x) | (y.bits & y.format.sign_mask)).bitcast(x.dtype)


def flush(x: Value) -> Value:
    """A subnormal becomes the zero of its sign."""
    subnormal = (x.bits & x.format.infinity_bits).eq(0)
    return select(subnormal, x.bits & x.format.sign_mask, x.bits).bitcast(x.dtype)


def power_of_two(n: Value) -> Value:
    return ((n + 1023).to(U64) << 52).bitcast(F64)


def convert(x: Value, fmt: DType) -> Value:
    """To the nearest value of a float type. 16-bit floats go by their bits, since not every processor has them."""
    if x.dtype == fmt:
        return x
    if x.dtype in SIXTEEN_BIT:
        return convert(widen(x), fmt)
    if isinstance(fmt, Format) and fmt.bits == 16:
        return narrow(x if isinstance(x.dtype, Format) else x.to(F64), fmt)
    return x.to(fmt)


def to_integer(x: Value, dtype: Integer) -> Value:
    """v_cvt saturates, and gives 0 for NaN. There is none for 64 bits, so the compiler converts each half."""
    if dtype.bits > 32:
        whole = intrinsic("trunc", x.to(F64))
        high = intrinsic("floor", whole * 2.0**-32)
        low = to_integer(x.ops.fma(high, -(2.0**32), whole), U32)
        return (to_integer(high, integer(32, dtype.signed)).to(dtype) << 32) | low.to(dtype)
    return saturate(x, dtype)


def compare(predicate: str, x: Value, y: Value) -> Value:
    """LLVM's fcmp."""
    unordered = x.ne(x) | y.ne(y)
    if predicate in ("ord", "uno"):
        return unordered if predicate == "uno" else ~unordered
    holds = {"lt": x < y, "le": x <= y, "gt": x > y, "ge": x >= y, "eq": x.eq(y), "ne": (x < y) | (x > y)}
    return holds[predicate[1:]] | unordered if predicate[0] == "u" else holds[predicate[1:]]


def in_class(x: Value, mask: Value) -> Value:
    """v_cmp_class. From bit 0: signalling NaN, quiet NaN, -infinity, -normal, -subnormal, -0, +0, ..., +infinity."""
    fmt, size = x.format, magnitude(x)
    least_normal = 1 << (fmt.precision - 1)
    rank = reduce(operator.add, ((size >= edge).to(I32) for edge in (1, least_normal, fmt.infinity_bits)))
    quiet = (size & (least_normal >> 1)).ne(0).to(I32)
    position = select(is_nan(x), quiet, select(x.bits >= fmt.sign_mask, 5 - rank, 6 + rank))
    return ((mask >> position) & 1).ne(0)


def median(x: Value, y: Value, z: Value) -> Value:
    """v_med3, which gives the minimum if any operand is NaN."""
    least, greatest = partial(fmin, x.ops), partial(fmax, x.ops)
    return select(x.ne(x) | y.ne(y) | z.ne(z), least(least(x, y), z), greatest(least(x, y), least(greatest(x, y), z)))


def round_half_away(x: Value) -> Value:
    whole = intrinsic("trunc", x)
    return whole + copysign(select(abs(x - whole) >= 0.5, x.ops.const(1, x.dtype), 0), x)


def fract(x: Value) -> Value:
    part, below_one = x - intrinsic("floor", x), 1 - 2.0**-x.format.precision
    return select(part > below_one, below_one, part)


def ldexp(x: Value, n: Value) -> Value:
    n = n.to(I32)
    if x.dtype == F32:
        return (x.to(F64) * power_of_two(clamp(n, -300, 300))).to(F32)
    # A step down stops 53 binades short of the subnormals, so only the last product can round.
    for _ in range(2):
        step = select(n > 1023, 1023, select(n < -1022, x.ops.const(-969, I32), 0))
        x, n = x * power_of_two(step), n - step
    return x * power_of_two(clamp(n, -1022, 1023))


def frexp(x: Value) -> tuple[Value, Value]:
    """v_frexp_mant and v_frexp_exp, which give x and 0 for zeros, infinities and NaN."""
    fmt = x.format
    subnormal = abs(x) < fmt.min_normal
    bits = select(subnormal, x * 2.0**fmt.precision, x).bits
    field = ((bits & fmt.infinity_bits) >> (fmt.precision - 1)).to(I32)
    exponent = field - select(subnormal, x.ops.const(fmt.emax - 1 + fmt.precision, I32), fmt.emax - 1)
    mantissa = ((bits & ~fmt.infinity_bits) | x.ops.const(0.5, fmt).bits).bitcast(fmt)
    ordinary = is_finite(x) & x.ne(0)
    return select(ordinary, mantissa, x), select(ordinary, exponent, 0)


def fma(x: Value, y: Value, z: Value) -> Value:
    if x.dtype == F16:  # Where float64 rounds this sum, it lies nowhere near a float16 midpoint.
        return convert(x.ops.fma(*(convert(each, F64) for each in (x, y, z))), F16)
    return x.ops.fma(x, y, z)


def divide_integers(opcode: str, x: Value, y: Value) -> Value:
    """sdiv, udiv, srem or urem."""
    x, y = (x, y) if opcode.startswith("s") else (x.bits, y.bits)
    divisor = safe_divisor(x, y)
    quotient = x.ops.binary("quotient", x, divisor)
    return quotient if opcode.endswith("div") else x - quotient * divisor


def trig_preop(x: Value, segment: Value) -> Value:
    """v_trig_preop_f64: 53 bits of 2/pi, from where they start to matter to x mod pi/2."""
    exponent = (magnitude(x) >> 52).to(I32)
    start = (segment & 31) * 53 + select(exponent > 1077, exponent - 1077, 0)
    first, second = (x.ops.extern(TWO_OVER_PI, [(start >> 6) + k], U64) for k in (0, 1))
    offset = (start & 63).to(U64)
    window = (first << offset) | ((second >> 1) >> (63 - offset))
    scale = select(exponent >= 1968, 128 - 53 - start, -53 - start)
    return ldexp((window >> 11).to(I64).to(F64), scale)
