"""The arithmetic of the special functions that have parameters: one algorithm, at the precision of its result.

All of it is float64. Most of these functions are a modest factor times the exponential of a sum that cancels, and that
sum needs 11 bits more than the result has. So it is `Wide`: one float64 for a float32 result, and two for a float64.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from mpmath import mp, mpf

from mathlib.algorithms.float64.parts import low_word, two_to
from mathlib.algorithms.primitives import float64, sums
from mathlib.algorithms.primitives.conversions import at_least, at_most, positive_to_float32, to_float64
from mathlib.algorithms.primitives.polynomial import Curve, Polynomial
from mathlib.algorithms.primitives.sums import Pair, fast_two_sum, in_floats, two_product, two_sum
from mathlib.algorithms.variant import Plain
from mathlib.catalog.claim import Claim
from mathlib.core.formats import F32, F64, I32, U32, Format
from mathlib.ir import Ops, Recipe, Value

Choice = TypeVar("Choice")

SOURCE = "mathlib's manual (special-functions.md)"
LN2 = in_floats(lambda: mp.ln2)
_FAR = 1400.0
"""An exponent beyond this overflows or underflows, whatever the factor. Half of it is still in range."""


@dataclass(frozen=True)
class Wide:
    """A number in the working precision. A `Value` that is added to one must not be an inexact product."""

    work: Working
    pair: Pair

    @property
    def high(self) -> Value:
        return self.pair.high

    def rounded(self) -> Value:
        return self.pair.rounded()

    def __neg__(self) -> Wide:
        return Wide(self.work, Pair(*(-part for part in self.pair if part is not None)))

    def __add__(self, other: Operand) -> Wide:
        addend = self.work.wide(other).pair
        if not self.work.in_pairs:
            return self.work.wide(self.high + addend.high)
        total = Pair(*two_sum(self.high, addend.high))
        if self.pair.low is not None or addend.low is not None:
            total = Pair(*fast_two_sum(*total.plus_small(self.pair.low).plus_small(addend.low).parts))
        return Wide(self.work, total)

    def __sub__(self, other: Operand) -> Wide:
        return self + (-other if isinstance(other, Wide | Value | float) else -self.work.wide(other))

    def __mul__(self, other: Operand) -> Wide:
        factor = self.work.wide(other).pair
        return Wide(
            self.work, sums.multiply(self.pair, factor) if self.work.in_pairs else Pair(self.high * factor.high)
        )

    def __truediv__(self, other: Operand) -> Wide:
        divisor = self.work.wide(other).pair
        estimate = self.high / divisor.high
        if not self.work.in_pairs:
            return self.work.wide(estimate)
        rest = Pair(estimate, self.work.ops.fma(-estimate, divisor.high, self.high)).plus_small(self.pair.low).parts[1]
        rest = rest if divisor.low is None else self.work.ops.fma(-estimate, divisor.low, rest)
        return Wide(self.work, Pair(estimate, rest / divisor.high))

    def scaled(self, power_of_two: Value | float) -> Wide:
        return Wide(self.work, Pair(*(part * power_of_two for part in self.pair if part is not None)))

    def sqrt(self) -> Wide:
        root = self.work.ops.call("sqrt", self.high)
        if not self.work.in_pairs:
            return self.work.wide(root)
        rest = Pair(root, self.work.ops.fma(-root, root, self.high)).plus_small(self.pair.low).parts[1]
        return Wide(self.work, Pair(root, rest / (root + root)))

    @property
    def parts(self) -> tuple[Value, ...]:
        """As the state of a loop or the results of a branch. `Working.joined` undoes it."""
        low = self.work.number(0.0) if self.pair.low is None else self.pair.low
        return (self.high, low) if self.work.in_pairs else (self.high,)


Operand = Wide | Value | float | tuple[float, ...]
"""A tuple is a constant, as the nearest float64 and the rest."""


@dataclass(frozen=True)
class Working:
    ops: Ops
    result: Format

    @property
    def in_pairs(self) -> bool:
        return self.result == F64

    def by_format(self, float32: Choice, float64: Choice) -> Choice:
        return float64 if self.in_pairs else float32

    @property
    def negligible(self) -> float:
        """A term this much smaller than its sum ends a series."""
        return self.by_format(2.0**-29, 2.0**-56)

    @property
    def underflow(self) -> float:
        """The exponential of this rounds to 0, with room for a factor of e^15."""
        return self.by_format(-120.0, -765.0)

    def number(self, constant: float) -> Value:
        return self.ops.const(constant, F64)

    def wide(self, number: Operand) -> Wide:
        if isinstance(number, Wide):
            return number
        if isinstance(number, tuple):
            return self.joined([self.number(part) for part in number[: 1 + self.in_pairs]])
        return Wide(self, Pair(number if isinstance(number, Value) else self.number(number)))

    def argument(self, is_inside: Value, x: Value, harmless: float) -> Value:
        """x where it is in the domain. The sum keeps a caller's product from being fused into an exact sum of ours."""
        chosen = self.ops.select(is_inside, x, harmless)
        return chosen + 0.0 if self.in_pairs else chosen

    def joined(self, parts: Sequence[Value]) -> Wide:
        return Wide(self, Pair(*parts))

    def select(self, condition: Value, if_true: Operand, if_false: Operand) -> Wide:
        sides = zip(self.wide(if_true).parts, self.wide(if_false).parts, strict=True)
        return self.joined([self.ops.select(condition, *side) for side in sides])

    def cancelling(self, *products: tuple[Value, Value | float]) -> Wide:
        """A sum of products that keeps its relative accuracy. The first two may cancel; the rest are far smaller."""
        (first, first_low), (second, second_low), *others = (two_product(*factors) for factors in products)
        total = self.wide(first)
        for term in (second, first_low, second_low, *(part for other in others for part in other)):
            total += term
        return total


class Approximant:
    """A polynomial for each format of the result, with so many correct bits. By default they are absolute."""

    def __init__(
        self,
        name: str,
        curve: Curve,
        interval: tuple[float, float],
        bits: tuple[float, float],
        weight: Curve | None = lambda _: mpf(1),
    ) -> None:
        self._by_format = {
            fmt: Polynomial(f"{name}, for {fmt}", curve, interval, wanted, F64, weight)
            for fmt, wanted in zip((F32, F64), bits, strict=True)
        }

    def coefficients(self, w: Working) -> tuple[float, ...]:
        return self._by_format[w.result].coefficients

    def __call__(self, w: Working, x: Value) -> Value:
        return self._by_format[w.result](x)


def _beyond_three_terms(square: mpf) -> mpf:
    s = mp.sqrt(square)
    return 2 * (mp.atanh(s) - s - s**3 / 3 - s**5 / 5) / s**7


_ATANH_REST = Approximant(
    "2 atanh(s) beyond s^5", _beyond_three_terms, (0, 0.02944), (43, 68), lambda square: square**3
)
_EXPM1_REST = Approximant("(expm1(r) - r) / r^2", lambda r: (mp.expm1(r) - r) / r**2, (-0.3466, 0.3466), (30, 54))
_TWO_THIRDS, _TWO_FIFTHS = in_floats(lambda: mpf(2) / 3), in_floats(lambda: mpf(2) / 5)


@dataclass(frozen=True)
class Logarithm:
    value: Wide
    shortfall: Wide
    """y - 1 - log y, where y - 1 was given."""


def log(w: Working, x: Value, times: Wide | None = None, excess: Wide | None = None) -> Logarithm:
    """Of y = x `times`, where x > 0 may be subnormal. Given `excess` = y - 1, both keep their relative accuracy near 1.

    With y = 2^k (1 + f) and s = f / (2 + f), log(1 + f) = 2 atanh(s), and f - 2 s = s f.
    """
    ops, is_tiny = w.ops, x < 2.0**-900
    y = w.wide(ops.select(is_tiny, x * 2.0**200, x) if w.in_pairs else x)
    y = y if times is None else y * times
    exponent = float64.nearest_exponent(y.high)
    if w.in_pairs:  # in two steps, since 2^-k may be subnormal
        f = y.scaled(two_to(1 - (exponent >> 1))).scaled(two_to((exponent >> 1) - exponent - 1)) - 1.0
        exponent = ops.select(is_tiny, exponent - 200, exponent)
    else:
        f = y.scaled(two_to(-exponent)) - 1.0
    is_near_one = exponent.eq(0)
    f = f if excess is None else w.select(is_near_one, excess, f)
    s = f / (f + 2.0)
    square = s * s
    rest = ((square * _ATANH_REST(w, square.high) + _TWO_FIFTHS) * square + _TWO_THIRDS) * square * s
    value = w.wide(LN2) * exponent.to(F64) + (s.scaled(2.0) + rest)
    return Logarithm(value, w.select(is_near_one, s * f - rest, (f if excess is None else excess) - value))


def _reduced(exponent: Wide, limit: float) -> tuple[Value, Value]:
    """The e and k with exp(exponent) = (1 + e) 2^k, for an exponent clamped to the limit."""
    w, ops = exponent.work, exponent.work.ops
    high = at_least(at_most(exponent.high, limit), -limit)
    shifted = ops.fma(high, float64.LOG2_E[0], float64.SHIFTER)
    r = sums.minus_multiple(high, shifted - float64.SHIFTER, LN2[: 1 + w.in_pairs])
    if exponent.pair.low is not None:
        r += ops.select(abs(high) < limit, exponent.pair.low, 0.0)
    return ops.fma(r * r, _EXPM1_REST(w, r), r), low_word(shifted)


def times_exp(factor: Value, exponent: Wide) -> Value:
    """factor exp(exponent), which overflows or underflows only if the product does."""
    w = exponent.work
    excess, k = _reduced(exponent, w.by_format(_FAR / 2, _FAR))
    product = w.ops.select(factor < math.inf, w.ops.fma(factor, excess, factor), factor)
    return product * two_to(k >> 1) * two_to(k - (k >> 1)) if w.in_pairs else product * two_to(k)


def exp_and_expm1(exponent: Wide) -> tuple[Value, Value]:
    """For an exponent between -700 and 700. One beyond counts as that."""
    ops, (excess, k) = exponent.work.ops, _reduced(exponent, _FAR / 2)
    scale = two_to(k)
    return ops.fma(excess, scale, scale), ops.fma(excess, scale, scale - 1.0)


def repeat(
    w: Working, most: int, goes_on: Callable[..., Value], step: Callable[..., Sequence[Value]], *state: Value
) -> tuple[Value, ...]:
    """`state = step(n, *state)` for n = 1.0, 2.0 and so on, while `goes_on(n, *state)` and at most `most` times."""
    return w.ops.loop(
        lambda n, *now: (n <= float(most)) & goes_on(n, *now),
        lambda n, *now: (n + 1.0, *step(n, *now)),
        w.number(1.0),
        *state,
    )[1:]


def repeat_wide(
    w: Working, most: int, goes_on: Callable[..., Value], step: Callable[..., Sequence[Wide]], *state: Operand
) -> list[Wide]:
    """`repeat`, for a state in the working precision."""
    size = 1 + w.in_pairs

    def packed(numbers: Sequence[Operand]) -> list[Value]:
        return [part for number in numbers for part in w.wide(number).parts]

    def unpacked(parts: Sequence[Value]) -> list[Wide]:
        return [w.joined(parts[start : start + size]) for start in range(0, len(parts), size)]

    last = repeat(
        w,
        most,
        lambda n, *now: goes_on(n, *unpacked(now)),
        lambda n, *now: packed(step(n, *unpacked(now))),
        *packed(state),
    )
    return unpacked(last)


def is_whole(x: Value) -> Value:
    is_so: Value = x.ops.call("rint", x).eq(x)
    return is_so


def is_odd(whole: Value) -> Value:
    return ~is_whole(whole * 0.5)


def is_ordinary(x: Value) -> Value:
    return (x > 0.0) & (x < math.inf)


def recipe(formula: Callable[..., Value]) -> Recipe:
    """From `formula(working, *arguments)`, which takes and gives float64s. It has no float32 to flush."""

    def run(ops: Ops, *args: Value) -> Value:
        w = Working(ops, args[-1].format)
        y = formula(w, *(arg.to(F64) if arg.dtype == I32 else to_float64(ops, arg) for arg in args))
        if w.in_pairs:
            return y
        sign = float64.high_word(y).bitcast(U32) & F32.sign_mask
        return (positive_to_float32(ops, abs(y)).bits | sign).bitcast(F32)

    return run


def plain(name: str, formula: Callable[..., Value], in_float64: float) -> list[Plain]:
    """With its bound in ULP."""
    bounds = {F32: 1, F64: in_float64}
    return [Plain(name, [fmt], recipe(formula), (Claim(bound, "ulp", SOURCE),)) for fmt, bound in bounds.items()]
