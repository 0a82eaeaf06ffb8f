"""What the float64 recipes share."""

from mpmath import mpf

from mathlib.algorithms.primitives.float64 import as_high_word
from mathlib.algorithms.primitives.labels import label
from mathlib.algorithms.primitives.sums import Constant, Pair, in_floats
from mathlib.algorithms.variant import Variant
from mathlib.core.formats import F64, I32, U32, DType
from mathlib.core.request import Request
from mathlib.ir import Recipe, Value

BASIS = "an error analysis of this program, checked in exact arithmetic; special values are tested"
POW_BASIS = BASIS.replace("special values", "special values and x < 0")

TINY = 2.0**-60
"""Below this, a function that starts as x + c x^2 with |c| <= 1/2 rounds to x."""


def analysed(function: str, recipe: Recipe, arg_types: tuple[DType, ...] = (), basis: str = BASIS) -> Variant:
    return Variant.of(function, F64, "ieee64", recipe, Request(max_ulp=0.51), basis=basis, arg_types=arg_types)


def one_over(divisor: int) -> Constant:
    return in_floats(lambda: mpf(1) / divisor)


def label_pair(name: str, pair: Pair) -> tuple[Value, Value]:
    high, low = pair.parts
    return label(f"{name} high", high), label(f"{name} low", low)


def low_word(x: Value) -> Value:
    return x.bits.to(U32).bitcast(I32)


def two_to(exponent: Value) -> Value:
    """For an int32 from -1022 to 1023."""
    return as_high_word((exponent + F64.emax) << 20).bitcast(F64)
