"""float16 and bfloat16 functions, computed in float32 to a given number of correct bits and rounded once.

A formula takes the primitives to use, that number of bits and the argument as a float32, and gives a float32. A float16
is never a subnormal float32 and its square never overflows, so some guards are for bfloat16 only.
"""

from collections.abc import Callable, Iterator

from mathlib.algorithms.primitives.conversions import keep_tiny, to_float32
from mathlib.algorithms.primitives.machine import COARSE, FINE, HardwareMachine, Machine
from mathlib.algorithms.primitives.polynomial import Curve, Polynomial, odd, over_x
from mathlib.algorithms.variant import CORRECTLY_ROUNDED, Variant, correctly_rounded
from mathlib.core.formats import BF16, F16, Format
from mathlib.core.request import Request
from mathlib.ir import Ops, Recipe, Value

Formula = Callable[[Machine, int, Value], Value]

ONE_ULP = (Request(max_ulp=1),)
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


def times(m: Machine, x: Value, factor: Value) -> Value:
    return x * factor if m.fmt == F16 else m.rescale(x, factor)


def with_series(m: Machine, series: Polynomial, x: Value, argument: Value, elsewhere: Value) -> Value:
    """x P(argument) near 0, where `elsewhere` has lost its relative accuracy."""
    if series.coefficients == (1,):
        near = x
    elif series.coefficients[0] == 1 and m.fmt == BF16:
        near = keep_tiny(x, x * series(argument))
    else:
        near = times(m, x, series(argument))
    return m.ops.select(abs(x) < series.limit, near, elsewhere)


def recipe(formula: Formula, machine: type[Machine], bits: int) -> Recipe:
    def run(ops: Ops, x: Value) -> Value:
        m = machine(ops, x.format)
        return m.round(formula(m, bits, to_float32(x)))

    return run


def on_hardware(
    function: str, formula: Formula, name: str = "hardware", only_on: tuple[str, ...] = ()
) -> list[Variant]:
    """Within 1 ULP in both formats, on approximate instructions."""
    return [
        Variant(function, fmt, name, recipe(formula, HardwareMachine, bits), ONE_ULP, only_on=only_on)
        for fmt, bits in COARSE.items()
    ]


def rounded_on_h100(function: str, fmt: Format, formula: Formula, bits: int) -> Variant:
    """Correctly rounded, once the inputs that an H100's instructions misround are corrected."""
    run = recipe(formula, HardwareMachine, bits)
    return Variant(function, fmt, "hardware-rounded", run, CORRECTLY_ROUNDED, corrected=True, only_on=H100)


def sixteen_bit_variants(function: str, formula: Formula, fine_on_h100: tuple[Format, ...] = ()) -> Iterator[Variant]:
    """The usual three for each format. In `fine_on_h100`, a longer polynomial is cheaper than its corrections."""
    yield from on_hardware(function, formula)
    for fmt in FINE:
        yield rounded_on_h100(function, fmt, formula, (FINE if fmt in fine_on_h100 else COARSE)[fmt])
        yield correctly_rounded(function, fmt, recipe(formula, Machine, FINE[fmt]))


def from_float32_recipe(function: str, in_float32: Recipe) -> list[Variant]:
    """Correctly rounded in both formats, from a float32 recipe that is nearly so."""

    def run(ops: Ops, x: Value) -> Value:
        result = in_float32(ops, to_float32(x))
        assert isinstance(result, Value)
        return result.to(x.dtype)

    return [correctly_rounded(function, fmt, run) for fmt in FINE]
