"""What the float64 recipes share."""

from collections.abc import Callable
from fractions import Fraction

from mpmath import mp, mpf

from mathlib.algorithms.primitives.double_double import Constant, Pair
from mathlib.algorithms.primitives.labels import label
from mathlib.algorithms.variant import Variant
from mathlib.core.formats import F64, I32, U32, U64, DType
from mathlib.core.request import Request
from mathlib.ir import Recipe, Value

BASIS = "an error analysis of this program, checked in exact arithmetic; special values are tested"
POW_BASIS = BASIS.replace("special values", "special values and x < 0")

TINY = 2.0**-60
"""Below this, a function that starts as x + c x^2 with |c| <= 1/2 rounds to x."""


def analysed(function: str, recipe: Recipe, arg_types: tuple[DType, ...] = (), basis: str = BASIS) -> Variant:
    return Variant(function, F64, "portable", recipe, (Request(max_ulp=0.51),), basis=basis, arg_types=arg_types)


def in_floats(number: Callable[[], mpf], count: int) -> tuple[float, ...]:
    """Floats that sum to the number, each the nearest to what the earlier ones leave."""
    with mp.workprec(64 * (count + 1)):
        rest, terms = +number(), []
        for _ in range(count):
            terms.append(float(rest))
            rest -= terms[-1]
    return tuple(terms)


def one_over(divisor: int) -> Constant:
    return 1 / divisor, float(Fraction(1, divisor) - Fraction(1 / divisor))


def label_pair(name: str, pair: Pair) -> tuple[Value, Value]:
    high, low = pair.parts
    return label(f"{name} high", high), label(f"{name} low", low)


def low_word(x: Value) -> Value:
    return x.bits.to(U32).bitcast(I32)


def high_word(x: Value) -> Value:
    return (x.bits >> 32).to(U32).bitcast(I32)


def from_high_word(word: Value) -> Value:
    return word.bitcast(U32).to(U64) << 32


def power_of_two(exponent: Value) -> Value:
    """For an int32 from -1022 to 1023."""
    return from_high_word((exponent + F64.emax) << 20).bitcast(F64)
