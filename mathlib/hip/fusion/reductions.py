"""ocml's own functions, with the argument reductions that fusion ruins done in code that cannot fuse."""

import math

from mathlib.algorithms.primitives.rounding import fenced
from mathlib.algorithms.primitives.sums import two_sum
from mathlib.core.formats import F32, F64, I32
from mathlib.ir import Ops, Value
from mathlib.ir.ops import intrinsic

_LARGE = 2.0**30
"""From here on, ocml reduces a float64 angle in extended precision."""
_HALF_PI_LOW = float.fromhex("0x1.1a62633145c07p-54")


def _two_product(x: Value, y: Value | float) -> tuple[Value, Value]:
    """The rounded product, behind a fence that stops fusion, and its rounding error.

    The back end cannot compile llvm.arithmetic.fence of a value that all lanes share, such as a kernel's argument.
    """
    product = fenced(x * y)
    return product, x.ops.fma(x, y, -product)


def exp(ops: Ops, x: Value) -> Value:
    """The steps that LLVM expands exp into, so it gives the bits that it gives with fusion off."""
    high, low = _two_product(x, float.fromhex("0x1.715476p+0"))
    low = ops.fma(x, float.fromhex("0x1.4ae0bep-26"), low)
    whole = intrinsic("rint", high)
    exponent = ops.extern("llvm.fptosi.sat.i32.f32", [whole], I32)
    power = ops.extern("__ocml_ldexp_f32", [intrinsic("amdgcn.exp2", (high - whole) + low), exponent], F32)
    power = ops.select(x < float.fromhex("-0x1.9d1da0p+6"), 0.0, power)
    return ops.select(x > float.fromhex("0x1.62e430p+6"), math.inf, power)


def _reduced(ops: Ops, x: Value) -> tuple[Value, Value, Value]:
    """n, high and low with x = n pi/2 + high + low, modulo 2 pi.

    v_trig_preop gives 2/pi in 53-bit segments, less the bits that add only multiples of 4 to x 2/pi, and times 2^128
    from x = 2^945.
    """
    scaled = ops.select(abs(x) >= 2.0**945, x * 2.0**-128, x)
    (h0, l0), (h1, l1), (h2, l2), (h3, _) = (
        _two_product(scaled, intrinsic("amdgcn.trig.preop", x, ops.const(segment, I32))) for segment in range(4)
    )
    middle, lost = two_sum(l0, h1)
    turns, lost_too = two_sum(ops.fma(intrinsic("rint", h0 * 0.25), -4.0, h0), middle)
    whole = intrinsic("rint", turns)
    turns, tail = turns - whole, l2 + h3
    for term in (lost, lost_too, l1, h2):
        turns, error = two_sum(turns, term)
        tail += error
    high, low = _two_product(turns, math.pi / 2)
    low = ops.fma(turns, _HALF_PI_LOW, ops.fma(tail, math.pi / 2, low))
    return ops.extern("llvm.fptosi.sat.i32.f64", [whole], I32), high, low


def _sine(ops: Ops, quadrant: Value, high: Value, low: Value) -> Value:
    """sin(quadrant pi/2 + high + low)."""
    s, c = (ops.extern(f"__ocml_{each}_f64", [high], F64) for each in ("sin", "cos"))
    size = ops.select((quadrant & 1).eq(0), ops.fma(low, c, s), ops.fma(-low, s, c))
    return ops.select((quadrant & 2).eq(0), size, -size)


def trigonometric(name: str, ops: Ops, x: Value) -> Value:
    def large() -> Value:
        quadrant, high, low = _reduced(ops, x)
        if name == "tan":
            return _sine(ops, quadrant, high, low) / _sine(ops, quadrant + 1, high, low)
        return _sine(ops, quadrant + int(name == "cos"), high, low)

    return ops.branch(abs(x) >= _LARGE, large, lambda: ops.extern(f"__ocml_{name}_f64", [x], F64))


def bessel(name: str, ops: Ops, x: Value) -> Value:
    """For a large x, Y_n x = sqrt(2 / (pi x)) sin(x - (2n + 1) pi/4 + (4n^2 - 1) / (8x)), and J_n has the cosine."""
    order, size = int(name[1]), abs(x) if name[0] == "j" else x

    def large() -> Value:
        quadrant, high, low = _reduced(ops, size)
        # Taking pi/4 from the angle, or adding it and stepping back a quadrant, keeps the angle small.
        toward_zero = ops.select(high < 0.0, ops.const(0.5, F64), -0.5)
        high, lost = two_sum(high, fenced(toward_zero * (math.pi / 2)))
        high, low = two_sum(high, ops.fma(toward_zero, _HALF_PI_LOW, low + lost) + (order / 2 - 0.125) / size)
        quadrant = quadrant + (int(name[0] == "j") - order) - (toward_zero > 0.0).to(I32)
        y = _sine(ops, quadrant, high, low) * (math.sqrt(2 / math.pi) / ops.call("sqrt", size))
        return ops.select(x < 0.0, -y, y) if name == "j1" else y

    is_large = (size >= _LARGE) & (size < math.inf)
    return ops.branch(is_large, large, lambda: ops.extern(f"__ocml_{name}_f64", [x], F64))
