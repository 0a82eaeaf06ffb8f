"""Building blocks for results that must be rounded exactly so."""

from mathlib.core.formats import Format, Rounding
from mathlib.ir import Ops, Value


def sign_set(x: Value) -> Value:
    """Whether the sign bit is set, which a comparison cannot tell of zeros and NaNs."""
    return x.bits >= x.format.sign_mask


def fenced(x: Value) -> Value:
    """x, in a form that no compiler can trace back to a product and fuse into a sum.

    It swaps one NaN for another. Anything that is truly the identity would be folded away first.
    """
    bits = x.bits
    return (bits ^ bits.eq(x.format.sign_mask - 1).to(bits.dtype)).bitcast(x.dtype)


def steered(ops: Ops, nearest: Value, above: Value, below: Value, mode: Rounding) -> Value:
    """A directed result, from the nearest one and whether the exact value lies above or below that.

    Adjacent magnitudes have adjacent bit patterns, from zero through the subnormals to infinity, so one step also
    undoes an overflow or an underflow.
    """
    bits, negative = nearest.bits, sign_set(nearest)
    if mode == "rz":
        return (bits - ((negative & above) | (~negative & below)).to(bits.dtype)).bitcast(nearest.dtype)
    step = {"ru": above, "rd": below}[mode].to(bits.dtype)
    inward = negative if mode == "ru" else ~negative
    return ops.select(inward, bits - step, bits + step).bitcast(nearest.dtype)


def narrowed(ops: Ops, x: Value, fmt: Format, mode: Rounding) -> Value:
    """x in a narrower format."""
    nearest = x.to(fmt)
    if mode == "rn":
        return nearest
    back = nearest.to(x.dtype)
    return steered(ops, nearest, x > back, x < back, mode)
