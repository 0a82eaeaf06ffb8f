"""float32 products whose factors or results may be subnormal, whether or not the kernel flushes.

NVIDIA has a product and an fma that never flush. Elsewhere two facts serve. In the lowest two binades, bits read as an
integer are 2^149 times the value. And a subnormal x has the fraction bits of 1 + 2^126 |x|.
"""

from mathlib.algorithms.primitives.context import Context
from mathlib.algorithms.primitives.conversions import magnitude, with_sign
from mathlib.algorithms.primitives.sums import SHIFTER
from mathlib.core.formats import F32, I32
from mathlib.ir import Value

# Bit patterns.
LEAST_NORMAL = 1 << 23
_ONE = 0x3F800000


def raised(x: Value) -> Value:
    """2^126 x, for |x| < 1."""
    subnormal = (magnitude(x) | _ONE).bitcast(F32) - 1.0
    return x.ops.select(abs(x) < F32.min_normal, with_sign(subnormal, x), x * 2.0**126)


def lowered(x: Value, factor: Value | float) -> Value:
    """2^-126 x factor for a positive factor, rounded once."""
    offset = x.ops.fma(abs(x), factor, 1.0)
    return x.ops.select(offset < 2.0, with_sign((offset.bits - _ONE).bitcast(F32), x), x * factor * 2.0**-126)


def normalized(c: Context, x: Value) -> tuple[Value, Value, int]:
    """Whether x may be subnormal; x, times 2^n if so; and that even n."""
    if c.uses("mul"):
        is_tiny = x < F32.min_normal
        return is_tiny, c.ops.select(is_tiny, c.mul(x, 2.0**24), x), 24
    doubled = x.bits << 1
    is_tiny = doubled < 2 * LEAST_NORMAL
    return is_tiny, c.ops.select(is_tiny, with_sign(doubled.to(F32), x), x), 150


def rescale(c: Context, x: Value, factor: Value) -> Value:
    """x times a factor that is between 3/4 and 4/3 wherever x is tiny."""
    if c.uses("mul") or not c.subnormals:
        return c.mul(x, factor)
    tiny = (magnitude(x).to(F32) * factor).to(I32).bitcast(F32)
    return c.ops.select(magnitude(x) < 3 * LEAST_NORMAL // 2, with_sign(tiny, x), x * factor)


def times_one_plus(c: Context, size: Value, share: Value) -> Value:
    """size (1 + share), for size >= 0 and a share within 1/4 of 0 wherever size is tiny."""
    ops, y = c.ops, c.fma(size, share, size)
    if c.uses("fma") or not c.subnormals:
        return y
    steps = ops.fma(size.bits.to(F32), share, SHIFTER).bits - ops.const(SHIFTER, F32).bits
    return ops.select(size.bits < 3 * LEAST_NORMAL // 2, (size.bits + steps).bitcast(F32), y)


def underflowing_product(c: Context, a: Value, b: Value) -> Value:
    """For normal a, b >= 0, with a < 4 wherever a b is subnormal."""
    if c.uses("mul") or not c.subnormals:
        return c.mul(a, b)
    offset = c.ops.fma(a * 2.0**126, b, 1.0)
    return c.ops.select(offset < 2.0, (offset.bits - _ONE).bitcast(F32), a * b)
