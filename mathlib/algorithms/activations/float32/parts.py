"""What the formulas share: the exponential, quotients, zeros, and the ladder that a formula becomes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mpmath import mp, mpf

from mathlib.algorithms.activations.arithmetic import FOUR_ULP
from mathlib.algorithms.activations.fitted import TAIL
from mathlib.algorithms.primitives.context import FULL, Context, Formula
from mathlib.algorithms.primitives.conversions import at_least, at_most
from mathlib.algorithms.primitives.exponential import LN2, LOG2_E, exp2, power_of_two
from mathlib.algorithms.primitives.ladder import good_to, on_instructions, within
from mathlib.algorithms.primitives.polynomial import Curve, Polynomial, horner
from mathlib.algorithms.primitives.sums import SHIFTER, in_floats, unfused_sum
from mathlib.algorithms.variant import Plain, Variant
from mathlib.core.formats import F32
from mathlib.ir import Recipe, Value

COARSE, FINE = 16, 20
"""The bits of the two rungs below `FULL`."""

_EXP = {
    bits: Polynomial(
        f"(expm1(r) - r) / r^2, {bits} bits",
        lambda r: (mp.expm1(r) - r) / r**2,
        (-0.347, 0.347),
        bits,
        weight=lambda r: r * r / mp.exp(r),
    )
    for bits in (23, 26)
}


def lift(c: Context) -> int:
    """At `FULL`, the tail is kept 2 to this power nearer to 1, so that only the last operation underflows."""
    return 48 if c.bits == FULL else 0


def drop(c: Context) -> float:
    return 2.0 ** -lift(c)


def tail_end(c: Context) -> float:
    """The a from which a exp(-a) counts as zero."""
    return 110.0 if c.bits == FULL else 84.0


def no_more_than(c: Context, x: Value, limit: float) -> Value:
    """A plain call is one program for all of a vendor's GPUs. Compilers make a minimum of its select where they can."""
    return at_most(x, limit) if c.bits == FULL else c.minimum(x, limit)


def no_less_than(c: Context, x: Value, limit: float) -> Value:
    return at_least(x, limit) if c.bits == FULL else c.maximum(x, limit)


def positive_part(c: Context, x: Value) -> Value:
    """x, or -0 if its sign bit is set: one unsigned minimum, which cannot flush."""
    return at_most(x.bits, F32.sign_mask).bitcast(F32) if c.bits == FULL else c.maximum(x, 0.0)


def negative_part(c: Context, x: Value) -> Value:
    return at_least(x.bits, F32.sign_mask).bitcast(F32) if c.bits == FULL else c.minimum(x, 0.0)


@dataclass(frozen=True)
class Exp:
    """2^shift exp(rate (rest + k step)), where `step` is ln 2 / rate and k is whole."""

    c: Context
    rate: float
    rest: Value
    shifted: Value | None = None
    """Has k + shift in its low bits. A `COARSE` one has no k."""

    @classmethod
    def of(cls, c: Context, x: Value, rate: float, shift: int = 0) -> "Exp":
        """Of rate x, for a rate that is a power of two, or minus one."""
        if c.bits == COARSE:
            return cls(c, rate, x)
        shifted, k = _nearest_whole(x, rate, shift)
        high, low = in_floats(lambda: -mp.ln2 / rate, bits=F32.precision)
        return cls(c, rate, c.ops.fma(k, low, c.ops.fma(k, high, x)), shifted)

    @classmethod
    def of_product(
        cls, c: Context, a: Value, b: Value, rate: Callable[[], mpf], shift: int, offset: float = 0.0
    ) -> "Exp":
        """Of rate (a b + offset). The product is never rounded, since exp would magnify that. `offset` is short."""
        ops = c.ops
        rounded = ops.fma(a, b, offset) if offset else a * b
        if c.bits == COARSE:
            return cls(c, float(rate()), rounded)
        shifted, k = _nearest_whole(rounded, float(rate()), shift)
        high, low = in_floats(lambda: -mp.ln2 / rate(), bits=F32.precision - 8)  # so that k high is exact
        rest = ops.fma(a, b, ops.fma(k, high, offset) if offset else k * high)
        return cls(c, float(rate()), ops.fma(k, low, rest), shifted)

    @property
    def scale(self) -> Value:
        assert self.shifted is not None
        return power_of_two(self.shifted.bits, F32)

    def _terms(self, factor: float, bits: int) -> list[float]:
        return [factor * term * self.rate**n for n, term in enumerate((1, 1, *_EXP[bits].coefficients))]

    def fraction(self, factor: float = 1.0, bits: int = 26) -> Value:
        """factor exp(rate rest). Only the polynomial takes a factor."""
        if self.c.bits == FULL:
            return horner(self._terms(factor, bits), self.rest)
        assert factor == 1
        return exp2(self.c, self.rest, self.rate * LOG2_E)

    def excess(self, factor: float) -> Value:
        """factor expm1(rate rest), at `FULL`."""
        return horner(self._terms(factor, 26)[1:], self.rest) * self.rest

    def value(self, factor: float = 1.0, bits: int = 26) -> Value:
        """It may be subnormal."""
        fraction = self.fraction(factor, bits)
        return fraction if self.shifted is None else self.c.mul(fraction, self.scale)

    def normal_value(self, factor: float = 1.0) -> Value:
        """One instruction fewer at `FULL`, by adding to the exponent's bits. A NaN does not stay one."""
        if self.shifted is None or self.c.bits != FULL:
            return self.value(factor)
        return (self.fraction(factor).bits + (self.shifted.bits << 23)).bitcast(F32)

    def plus(self, other: Value | float) -> Value:
        if self.shifted is None:
            return self.fraction() + other
        return self.c.ops.fma(self.fraction(), self.scale, other)


def _nearest_whole(x: Value, rate: float, shift: int) -> tuple[Value, Value]:
    offset = SHIFTER + shift
    shifted = x.ops.fma(x, rate / LN2, offset)
    return shifted, shifted - offset


def plus(c: Context, x: Value, other: float) -> Value:
    """Where x may be a product, which a compiler must not fuse into the sum."""
    return c.ops.instruction("add", x, other) if c.uses("add") else unfused_sum(x, other)


def lowered(c: Context, lifted: Value, sign: float = 1.0) -> Value:
    return lifted if sign * drop(c) == 1 else c.mul(lifted, sign * drop(c))


def reflected(c: Context, x: Value, below: Value, unit: float | None = None) -> Value:
    """f(x) where f(x) + f(-x) = 1, from f(-|x|) = below unit. By default the unit is `drop`."""
    unit = unit or drop(c)
    if unit == 1:
        return c.ops.select(x < 0.0, below, plus(c, c.neg(below), 1.0))
    return c.ops.select(x < 0.0, c.mul(below, unit), c.ops.fma(below, -unit, 1.0))


@dataclass(frozen=True)
class NearZero:
    """A function beside a zero, where it must keep its relative accuracy: t (slope + P(t)), with t = x - zero."""

    place: tuple[float, ...]
    slope: float
    rest: Polynomial

    @classmethod
    def of(
        cls, name: str, curve: Curve, place: str, reach: tuple[float, float], bits: float, slope: float = 0
    ) -> "NearZero":
        """`place` has 40 digits, and `reach` is that of t. A `slope` near the mean one spares the result a rounding."""

        def quotient(t: mpf) -> mpf:
            return curve(mpf(place) + t) / t

        name = f"{name} beside its zero, {bits} bits"
        rest = Polynomial(name, lambda t: quotient(t) - slope, reach, bits, weight=lambda t: 1 / abs(quotient(t)))
        return cls(in_floats(lambda: mpf(place), bits=F32.precision), slope, rest)

    def value(self, t: Value) -> Value:
        """Of t = x - the zero's high part."""
        near = t.ops.fma(t, self.rest(t), -self.place[1] * (self.slope + self.rest.coefficients[0]))
        return t.ops.fma(t, self.slope, near) if self.slope else near

    def or_else(self, t: Value, elsewhere: Value) -> Value:
        """For a reach that is the same on both sides."""
        return t.ops.select(abs(t) < self.rest.interval[1], self.value(t), elsewhere)


def _plain_recipe(formula: Formula) -> Recipe:
    return lambda ops, x: formula(Context(ops, FULL, "all"), x)


def plain(formulas: dict[str, Formula]) -> list[Plain]:
    return [Plain(name, (F32,), _plain_recipe(formula), (FOUR_ULP,)) for name, formula in formulas.items()]


def ladders(formulas: dict[str, Formula]) -> Iterator[Variant]:
    for name, formula in formulas.items():
        yield on_instructions(name, formula, COARSE, good_to(COARSE, atol=TAIL))
        yield on_instructions(name, formula, FINE, good_to(FINE - 1, atol=TAIL))
        recipe = _plain_recipe(formula)
        yield Variant(name, F32, "plain", recipe, (within(4),), only_on=("cuda",))
        if name not in ("softplus", "logsigmoid"):  # No flush may change a bit of code without instructions.
            yield Variant(name, F32, "plain", recipe, (within(4, atol=2.0**-121),), only_on=("hip",))
