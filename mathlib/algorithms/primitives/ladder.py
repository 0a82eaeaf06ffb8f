"""The rungs of a float32 ladder: one formula, traced to several accuracies on each kind of primitives.

A formula takes a `Float32Machine` and its arguments. The machine holds the correct bits that the rung is for, and
whether subnormal results must be right, which `rtol` does not ask and `max_ulp` does.
"""

import math
from collections.abc import Callable

from mpmath import mp

from mathlib.algorithms.primitives.conversions import keep_tiny, magnitude, with_sign
from mathlib.algorithms.primitives.machine import LOG2_E, SHIFTER, HardwareMachine, Machine
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.variant import Variant
from mathlib.core.formats import F32, I32
from mathlib.core.numbers import Interval
from mathlib.core.request import Request
from mathlib.ir import Ops, Value

FULL = 23
"""The bits of the rungs that are within a few ULP."""

FLUSHED = 2.0**-124
"""An `atol` that covers a result flushed to zero, or cut off just above the subnormals."""

NORMAL: Interval = (F32.min_normal, math.inf)

LOG2_E_HIGH = float.fromhex("0x1.715476p+0")
LN2_TERMS = tuple(map(float.fromhex, ("0x1.62e43p-1", "-0x1.05c61p-29", "-0x1.950d88p-54")))

_ONE = 0x3F800000
_LEAST_NORMAL = 1 << 23


def _twice_exp2(bits: int, excess_bits: int) -> Polynomial:
    """The error is weighed against 2^r - 1, so that formulas may subtract 1."""
    name = f"exp2 less 1, {bits} bits"
    return Polynomial(
        name, lambda r: 2 ** (r + 1), (-0.5, 0.5), excess_bits, weight=lambda r: 0.5 / abs(mp.powm1(2, r)), constant=2
    )


_TWICE_EXP2 = {bits: _twice_exp2(bits, excess) for bits, excess in {9: 10, 12: 13, 17: 18, FULL: 23}.items()}


class Float32Machine(Machine):
    """Primitives in IEEE operations. No flush option changes a bit of their results."""

    def __init__(self, ops: Ops, bits: int, subnormals: bool = True) -> None:
        super().__init__(ops, F32)
        self.bits = bits
        self.subnormals = subnormals

    def minimum(self, x: Value, other: Value | float) -> Value:
        """A NaN in x stays one."""
        return self.ops.select(x > other, other, x)

    def maximum(self, x: Value, other: Value | float) -> Value:
        return self.ops.select(x < other, other, x)

    def held(self, polynomial: Polynomial, size: Value) -> Value:
        """A negative P(size) for size >= 0. One that turns up beyond its interval is held at the end of it."""
        beyond = [polynomial.limit * 1.25**step for step in range(64)]
        values = [x * sum(c * x**n for n, c in enumerate(polynomial.coefficients)) for x in beyond]
        return polynomial(size if values == sorted(values, reverse=True) else self.minimum(size, polynomial.limit))

    def exp2(self, x: Value, scale: float = 1.0, nonpositive: bool = False) -> Value:
        """2^(scale x) for scale > 0, or zero below 2^-125.5."""
        ops = self.ops
        if scale == 1:  # a compiler would turn fma(x, 1, c) into a sum
            x, scale = x * 0.5, 2.0
        x = self.maximum(x, -126 / scale)
        x = x if nonpositive else self.minimum(x, 129 / scale)
        shifted = ops.fma(x, scale, SHIFTER)
        half_power = ((shifted.bits << 23) + (_ONE - _LEAST_NORMAL)).bitcast(F32)
        return _TWICE_EXP2[self.bits](ops.fma(x, scale, SHIFTER - shifted)) * half_power

    def exp2_result(self, x: Value, scale: float = 1.0) -> Value:
        """The same as a function's result, where subnormals may matter."""
        return self.exp2(x, scale)

    def exp_factors(self, x: Value, low: Value | None = None, nonpositive: bool = False) -> tuple[Value, Value]:
        """Two factors of exp(x + low), of which the second is a normal power of two.

        Taking that out before the product with 1 / ln 2 is rounded keeps the error from growing with x. Where the
        power is held in range, the first factor brings about the underflow or overflow.
        """
        ops, biased = self.ops, SHIFTER + F32.emax
        shifted = self.maximum(self.fma_down(x, LOG2_E_HIGH, biased), SHIFTER + 1)
        shifted = shifted if nonpositive else self.minimum(shifted, biased + F32.emax)
        rest = ops.fma(x, LOG2_E - LOG2_E_HIGH, ops.fma(x, LOG2_E_HIGH, biased - shifted))
        rest = rest if low is None else ops.fma(low, LOG2_E_HIGH, rest)
        return self.exp2(rest, nonpositive=nonpositive), (shifted.bits << 23).bitcast(F32)

    def normalized(self, x: Value) -> tuple[Value, Value, int]:
        """Whether x may be subnormal; x, times 2^n if so; and that even n.

        The bits of a subnormal, read as an integer, are 2^149 times its value.
        """
        doubled = x.bits << 1
        is_tiny = doubled < 2 * _LEAST_NORMAL
        return is_tiny, self.ops.select(is_tiny, with_sign(doubled.to(F32), x), x), 150

    def reciprocal(self, x: Value) -> Value:
        """For 1 <= x < 2^125. Subtracting the bits gives it within 5%; a third-order and a Newton step follow."""
        ops = self.ops
        y = (0x7EF311C7 - x.bits).bitcast(F32)
        error = ops.fma(-x, y, 1.0)
        y = ops.fma(y, ops.fma(error, error, error), y)
        return ops.fma(y, ops.fma(-x, y, 1.0), y)

    def is_positive(self, x: Value) -> Value:
        """A subnormal may count either way, but here always in the same one."""
        return x > F32.min_normal

    def less(self, total: float, part: Value) -> Value:
        """total - part, where the part may be a product: written so that no compiler fuses the two."""
        return self.ops.fma(part * 0.5, -2.0, total)

    def fma_down(self, a: Value, b: float, c: float) -> Value:
        """Rounded down if that costs nothing, and else to nearest."""
        return self.ops.fma(a, b, c)

    # Results that may be subnormal. NVIDIA has a product and an fma that never flush; elsewhere integers serve.

    def size(self, x: Value) -> Value:
        """|x|. Some compilers let `abs` flush."""
        return magnitude(x).bitcast(F32) if self.subnormals else abs(x)

    def mul(self, a: Value, b: Value | float) -> Value:
        """With `fma`, for a function that `keep_tiny` finishes."""
        return a * b

    def fma(self, a: Value, b: Value | float, c: Value | float) -> Value:
        return self.ops.fma(a, b, c)

    def keep_tiny(self, x: Value, y: Value) -> Value:
        """For a function with slope 1 at 0."""
        return keep_tiny(x, y) if self.subnormals else y

    def rescale(self, x: Value, factor: Value) -> Value:
        return super().rescale(x, factor) if self.subnormals else x * factor

    def plus_share(self, size: Value, share: Value) -> Value:
        """size (1 + share), for size >= 0 and a share within 1/4 of 0 wherever size is tiny.

        In the lowest two binades, bits are proportional to values.
        """
        ops, y = self.ops, self.ops.fma(size, share, size)
        steps = ops.fma(size.bits.to(F32), share, SHIFTER).bits - ops.const(SHIFTER, F32).bits
        tiny = (size.bits + steps).bitcast(F32)
        return ops.select(size.bits < 3 * _LEAST_NORMAL // 2, tiny, y) if self.subnormals else y

    def underflowing_product(self, a: Value, b: Value) -> Value:
        """For a, b >= 0, and a < 4 wherever a b is subnormal. Then 1 + 2^126 a b has its bits in its fraction."""
        offset = self.ops.fma(a * 2.0**126, b, 1.0)
        return self.ops.select(offset < 2.0, (offset.bits - _ONE).bitcast(F32), a * b) if self.subnormals else a * b


class Float32Hardware(HardwareMachine, Float32Machine):
    """The same primitives on the target's own instructions."""

    def minimum(self, x: Value, other: Value | float) -> Value:
        return self.ops.instruction("min_nan", x, other) if self.ops.has("min_nan") else super().minimum(x, other)

    def maximum(self, x: Value, other: Value | float) -> Value:
        return self.ops.instruction("max_nan", x, other) if self.ops.has("max_nan") else super().maximum(x, other)

    def exp2(self, x: Value, scale: float = 1.0, nonpositive: bool = False) -> Value:
        return super().exp2(x, scale)

    def exp2_result(self, x: Value, scale: float = 1.0) -> Value:
        ops, power = self.ops, x if scale == 1 else x * scale
        if not self.subnormals:
            return self.exp2(power)
        if ops.has("exp2_subnormal"):
            return ops.instruction("exp2_subnormal", power)
        # Up to 2^-125, a float32's bits are 2^149 times its value.
        is_tiny = power < F32.emin + 0.5
        y = self.exp2(ops.fma(ops.select(is_tiny, ops.const(149 / 2, F32), 0.0), 2.0, power))
        return ops.select(is_tiny, y.to(I32).bitcast(F32), y)

    def normalized(self, x: Value) -> tuple[Value, Value, int]:
        if not self.ops.has("mul"):
            return super().normalized(x)
        is_tiny = x < F32.min_normal
        return is_tiny, self.ops.select(is_tiny, self.mul(x, 2.0**24), x), 24

    def is_positive(self, x: Value) -> Value:
        return x > 0.0

    def less(self, total: float, part: Value) -> Value:
        """Below the last rung the part is an instruction's result."""
        return total - part if self.bits < FULL or self.ops.has("mul") else super().less(total, part)

    def fma_down(self, a: Value, b: float, c: float) -> Value:
        return self.ops.instruction("fma_down", a, b, c) if self.ops.has("fma_down") else super().fma_down(a, b, c)

    def size(self, x: Value) -> Value:
        return self.ops.instruction("abs", x) if self.ops.has("abs") else super().size(x)

    def mul(self, a: Value, b: Value | float) -> Value:
        return self.ops.instruction("mul", a, b) if self.ops.has("mul") else a * b

    def fma(self, a: Value, b: Value | float, c: Value | float) -> Value:
        return self.ops.instruction("fma", a, b, c) if self.ops.has("fma") else self.ops.fma(a, b, c)

    def keep_tiny(self, x: Value, y: Value) -> Value:
        return y if self.ops.has("fma") else super().keep_tiny(x, y)

    def plus_share(self, size: Value, share: Value) -> Value:
        return self.fma(size, share, size) if self.ops.has("fma") else super().plus_share(size, share)

    def underflowing_product(self, a: Value, b: Value) -> Value:
        return self.mul(a, b) if self.ops.has("mul") else super().underflowing_product(a, b)


Formula = Callable[..., Value]


def good_to(bits: float, range: Interval | None = None, atol: float = FLUSHED) -> Request:
    return Request(rtol=2.0**-bits, atol=atol, range=(range,))


def within(ulps: float, range: Interval | None = None, atol: float | None = None) -> Request:
    return Request(max_ulp=ulps, atol=atol, range=(range,))


def in_ieee(function: str, name: str, formula: Formula, bits: int, *bounds: Request) -> Variant:
    return Variant(function, F32, name, lambda ops, *args: formula(Float32Machine(ops, bits), *args), bounds)


def on_instructions(
    function: str,
    name: str,
    formula: Formula,
    bits: int,
    *bounds: Request,
    subnormals: bool = False,
    only_on: tuple[str, ...] = (),
) -> Variant:
    def recipe(ops: Ops, *args: Value) -> Value:
        return formula(Float32Hardware(ops, bits, subnormals), *args)

    return Variant(function, F32, name, recipe, bounds, only_on=only_on)


def with_and_without_subnormals(
    function: str, name: str, formula: Formula, bits: int, ulps: float, relative: Request, only_on: tuple[str, ...] = ()
) -> list[Variant]:
    """A rung for `max_ulp` and one for `rtol`. Where subnormals cost nothing, the two come to one program."""
    return [
        on_instructions(function, name, formula, bits, within(ulps), subnormals=True),
        on_instructions(function, f"{name}-flush", formula, bits, relative, only_on=only_on),
    ]


def rung_12(function: str, formula: Formula) -> list[Variant]:
    """For rtol=2**-12 and max_ulp=4096."""
    return with_and_without_subnormals(function, "hardware-12", formula, 12, 4096, good_to(12))


def top_rung(function: str, formula: Formula, ulps: float) -> list[Variant]:
    """Within a few ULP, which serves `rtol` too. Only AMD gains from flushing."""
    relative = good_to(FULL - math.ceil(math.log2(ulps)))
    return with_and_without_subnormals(function, "hardware-full", formula, FULL, ulps, relative, only_on=("hip",))
