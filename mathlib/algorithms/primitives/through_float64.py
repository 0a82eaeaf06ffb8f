"""float32 and 16-bit functions, computed in float64 to about 50 bits and rounded once.

A formula takes float64 arguments and gives a float64, special values included. No float32 operation takes part, so
there is nothing to flush.
"""

from collections.abc import Mapping

from mathlib.algorithms.primitives.conversions import from_float64, to_float64
from mathlib.algorithms.variant import Variant, correctly_rounded
from mathlib.core.formats import F32, F64, I32, SIXTEEN_BIT, DType, Format
from mathlib.core.request import Request
from mathlib.ir import Ops, Recipe, Value

FORMATS = (F32, *SIXTEEN_BIT)

ALLOWED_ERROR = 2.0**-40
"""Relative, for a formula of two arguments, which no sweep can cover in float32. Each has bits to spare."""


def rounded(formula: Recipe) -> Recipe:
    def run(ops: Ops, *args: Value) -> Value:
        result = formula(ops, *(arg.to(F64) if arg.dtype == I32 else to_float64(ops, arg) for arg in args))
        assert isinstance(result, Value)
        return from_float64(ops, result, args[0].format)

    return run


def in_every_format(function: str, formula: Recipe) -> list[Variant]:
    """Correctly rounded, for a formula of one argument."""
    return [correctly_rounded(function, fmt, "ieee64", rounded(formula)) for fmt in FORMATS]


def in_16_bits(formulas: Mapping[str, Recipe]) -> list[Variant]:
    """Correctly rounded, by function. 30 good bits are plenty."""
    return [correctly_rounded(name, fmt, "ieee64", rounded(formulas[name])) for name in formulas for fmt in SIXTEEN_BIT]


def within_one_ulp(formulas: Mapping[str, Recipe]) -> list[Variant]:
    """For float32, from formulas with too few good bits for correct rounding."""
    return [Variant.of(name, F32, "ieee64", rounded(formulas[name]), Request(max_ulp=1)) for name in formulas]


def of_two_arguments(function: str, formula: Recipe, second: DType | None = None) -> list[Variant]:
    """So near to correct rounding that a result which the format can hold comes out exactly."""

    def variant(fmt: Format) -> Variant:
        bound = Request(max_ulp=0.5 + ALLOWED_ERROR * 2**fmt.precision)
        basis = "argued, and searched for errors: float64 arithmetic good to 40 bits, rounded once"
        return Variant.of(function, fmt, "ieee64", rounded(formula), bound, basis=basis, arg_types=(fmt, second or fmt))

    return list(map(variant, FORMATS))
