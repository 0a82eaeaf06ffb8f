"""What the activations share: quotients, and polynomials that are fitted in both float32 and float64."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mpmath import mp, mpf

from mathlib.algorithms.primitives.polynomial import Curve, Polynomial
from mathlib.algorithms.primitives.sums import in_floats
from mathlib.algorithms.variant import Plain
from mathlib.catalog.claim import Claim
from mathlib.core.formats import F32, F64, Format
from mathlib.ir import Recipe, Value

FORMATS = (F32, F64)
SOURCE = "mathlib's manual (activations.md)"
FOUR_ULP = Claim(4, "ulp", SOURCE)


def within_four_ulp(formats: Sequence[Format] = FORMATS, /, **recipes: Recipe) -> list[Plain]:
    """Each recipe serves the function that it is named for."""
    return [Plain(name, formats, recipe, (FOUR_ULP,)) for name, recipe in recipes.items()]


def polynomial(
    name: str,
    curve: Curve,
    interval: tuple[float, float],
    weight: Curve = lambda _: mpf(1),
    constant: float | None = None,
    spare_bits: float = 2,
) -> Callable[[Value], Value]:
    """`curve` in the format of its argument, to `spare_bits` more bits than that has. By default they are absolute."""
    fitted = {
        fmt: Polynomial(f"{name} in {fmt}", curve, interval, fmt.precision + spare_bits, fmt, weight, constant)
        for fmt in FORMATS
    }
    return lambda x: fitted[x.format](x)


def reciprocal(x: Value) -> Value:
    """Within a few ULP, if x and the result are normal numbers."""
    ops = x.ops
    return ops.instruction("reciprocal", x) if x.dtype == F32 and ops.has("reciprocal") else 1.0 / x


def over_one_plus(top: Value, excess: Value, *terms: Value) -> Value:
    """top / (1 + excess), times the sum of any `terms`. A residual makes up for rounding the sums and the product."""
    ops, inverse = top.ops, reciprocal(excess + 1.0)
    estimate = (top * sum(terms[1:], terms[0]) if terms else top) * inverse
    gap = -estimate if terms else top - estimate
    for term in terms:
        gap = ops.fma(top, term, gap)
    return ops.fma(ops.fma(-estimate, excess, gap), inverse, estimate)


def half_line(
    name: str, curve: Curve, middle: float, start: float = 0, end: float = mp.inf
) -> Callable[[Value], Value]:
    """`curve` from `start` to `end`, as a polynomial in a / (a + middle) - 1/2. It must be small beside 1."""
    lowest, highest = (0.5 - float(middle / (a + middle)) for a in (start, end))
    series = polynomial(name, lambda q: curve(middle * (0.5 + q) / (0.5 - q)), (lowest, highest), spare_bits=1)

    def evaluate(a: Value) -> Value:
        """Of the two ways to write the variable, each has the smaller rounding error on its own side."""
        ops, inverse = a.ops, reciprocal(a + middle)
        return series(ops.select(a < middle, ops.fma(a, inverse, -0.5), ops.fma(inverse, -middle, 0.5)))

    return evaluate


@dataclass(frozen=True)
class Zero:
    """A function beside a zero, where it keeps its relative accuracy: slope t + t P(t), with t = x - zero."""

    place: dict[Format, tuple[float, ...]]
    slope: float
    rest: Callable[[Value], Value]

    @classmethod
    def of(cls, name: str, curve: Curve, place: str, slope: float, reach: tuple[float, float]) -> "Zero":
        """`place` is the zero to 40 digits, `slope` a round number near the mean slope, and `reach` that of t."""

        def quotient(t: mpf) -> mpf:
            return curve(mpf(place) + t) / t

        rest = polynomial(name, lambda t: quotient(t) - slope, reach, lambda t: 1 / abs(quotient(t)), spare_bits=1)
        return cls({fmt: in_floats(lambda: mpf(place), bits=fmt.precision) for fmt in FORMATS}, slope, rest)

    def distance(self, x: Value) -> Value:
        """t, but for the low part of the zero."""
        return x - self.place[x.format][0]

    def value(self, distance: Value) -> Value:
        ops, low = distance.ops, self.place[distance.format][1]
        return ops.fma(distance, self.slope, ops.fma(distance - low, self.rest(distance), -low * self.slope))
