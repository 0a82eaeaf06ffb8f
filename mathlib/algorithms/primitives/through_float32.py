"""float16 and bfloat16 functions, computed in float32 to a given number of correct bits and rounded once.

A formula takes a `Context` and the argument as a float32, and gives a float32. A float16 is never a subnormal float32,
so `Context.subnormals` is set for bfloat16 only.
"""

from collections.abc import Callable, Iterator

from mathlib.algorithms.primitives.context import Context, Formula
from mathlib.algorithms.primitives.conversions import keep_tiny, opaque, to_float32
from mathlib.algorithms.primitives.polynomial import Curve, Polynomial, odd, over_x
from mathlib.algorithms.primitives.subnormal import rescale
from mathlib.algorithms.variant import CORRECTLY_ROUNDED, Variant, correctly_rounded
from mathlib.core.formats import BF16, F16, Format
from mathlib.core.request import Request
from mathlib.ir import Ops, Recipe, Value

COARSE: dict[Format, int] = {BF16: 9, F16: 12}
"""Correct bits that leave the rounded result within 1 ULP."""

FINE: dict[Format, int] = {BF16: 19, F16: 23}
"""Correct bits that leave only a few of the 65,536 inputs misrounded."""

ONE_ULP = Request(max_ulp=1)
H100 = ("cuda:90",)
"""The architecture whose instructions have been run on every input, and so are known beyond their documentation."""

SERIES_LIMITS = {COARSE[BF16]: 2.0**-8, COARSE[F16]: 2.0**-6, FINE[BF16]: 2.0**-4, FINE[F16]: 2.0**-2}
"""By correct bits: below this |x|, an absolute error of 2^-22 in the main formula is too much, and a series serves."""


def series_over_x(name: str, function: Curve) -> dict[int, Polynomial]:
    """By correct bits. At 2^-8, x alone is just over 2^-9 from the exact value, and still the nearest bfloat16."""
    return {bits: over_x(f"{name}, {bits} bits", function, limit, bits - 0.01) for bits, limit in SERIES_LIMITS.items()}


def series_in_square(name: str, function: Curve) -> dict[int, Polynomial]:
    """By correct bits, for an odd function."""
    return {bits: odd(f"{name}, {bits} bits", function, 2 * limit, bits) for bits, limit in SERIES_LIMITS.items()}


def times(c: Context, x: Value, factor: Value) -> Value:
    return rescale(c, x, factor) if c.subnormals else x * factor


def with_series(c: Context, series: Polynomial, x: Value, argument: Value, elsewhere: Value) -> Value:
    """x P(argument) near 0, where `elsewhere` has lost its relative accuracy."""
    if series.coefficients == (1,):
        near = x
    elif series.coefficients[0] == 1 and c.subnormals:
        near = keep_tiny(x, x * series(argument))
    else:
        near = times(c, x, series(argument))
    return c.ops.select(abs(x) < series.limit, near, elsewhere)


def round_once(y: Value, fmt: Format, may_merge: bool = True) -> Value:
    """To a 16-bit format. AMD's compiler may merge a product into its conversion to float16, and so lose -0."""
    return (opaque(y) if fmt == F16 and may_merge else y).to(fmt)


def recipe(formula: Formula, bits: int, on_hardware: bool = False) -> Recipe:
    def run(ops: Ops, x: Value) -> Value:
        c = Context(ops, bits, "all" if on_hardware else "none", subnormals=x.dtype == BF16)
        may_merge = not on_hardware or ops.hardware.merges_product_into_float16
        return round_once(formula(c, to_float32(x)), x.format, may_merge)

    return run


def on_hardware(function: str, formula: Formula, trait: str = "", only_on: tuple[str, ...] = ()) -> list[Variant]:
    """Within 1 ULP in both formats, on approximate instructions."""
    recipes = {fmt: recipe(formula, bits, on_hardware=True) for fmt, bits in COARSE.items()}
    return [
        Variant.of(function, fmt, "hardware", recipes[fmt], ONE_ULP, trait=trait, only_on=only_on) for fmt in COARSE
    ]


def rounded_on_h100(function: str, fmt: Format, formula: Formula, bits: int) -> Variant:
    """Correctly rounded, once the inputs that an H100's instructions misround are corrected."""
    run = recipe(formula, bits, on_hardware=True)
    return Variant.of(function, fmt, "hardware", run, *CORRECTLY_ROUNDED, corrected=True, only_on=H100)


def sixteen_bit_variants(function: str, formula: Formula, h100_bits: dict[Format, int] = COARSE) -> Iterator[Variant]:
    """The usual three for each format. More `h100_bits` make a longer polynomial, with fewer inputs to correct."""
    yield from on_hardware(function, formula)
    for fmt in FINE:
        yield rounded_on_h100(function, fmt, formula, h100_bits[fmt])
        yield correctly_rounded(function, fmt, "ieee32", recipe(formula, FINE[fmt]))


def from_float32_recipe(function: str, in_float64: Callable[[Ops, Value], Value]) -> list[Variant]:
    """Correctly rounded in both formats, from a float32 function that is computed in float64."""

    def run(ops: Ops, x: Value) -> Value:
        return in_float64(ops, to_float32(x)).to(x.dtype)

    return [correctly_rounded(function, fmt, "ieee64", run) for fmt in FINE]
