"""Into and out of float32's subnormals, whether or not the kernel flushes them.

Both use that a subnormal x has the fraction bits of 1 + 2^126 |x|.
"""

from mathlib.algorithms.primitives.conversions import magnitude, with_sign
from mathlib.core.formats import F32
from mathlib.ir import Value

_ONE = 0x3F800000


def raised(x: Value) -> Value:
    """2^126 x, for |x| < 1."""
    subnormal = (magnitude(x) | _ONE).bitcast(F32) - 1.0
    return x.ops.select(abs(x) < F32.min_normal, with_sign(subnormal, x), x * 2.0**126)


def lowered(x: Value, factor: Value | float) -> Value:
    """2^-126 x factor for a positive factor, rounded once."""
    offset = x.ops.fma(abs(x), factor, 1.0)
    return x.ops.select(offset < 2.0, with_sign((offset.bits - _ONE).bitcast(F32), x), x * factor * 2.0**-126)
