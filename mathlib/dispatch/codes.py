"""The program that serves `encode`, `decode` or `block_scale` on an architecture."""

from __future__ import annotations

from functools import cache, partial

from mathlib.algorithms.exact.codes import as_float, software
from mathlib.algorithms.primitives.conversions import to_float32
from mathlib.algorithms.variant import Shortcut
from mathlib.core.codes import Conversion, Decoding
from mathlib.core.formats import F64, U32, DType, Format
from mathlib.dispatch.binding import BACKENDS
from mathlib.dispatch.simplify import simplified
from mathlib.ir import Ops, Program, Value, trace


def converter_for(conversion: Conversion, source: DType, backend: str) -> Shortcut | None:
    """None for a source of 64 bits, which would be rounded twice on its way through float32."""
    return BACKENDS[backend].converters.get(conversion) if backend in BACKENDS and source.bits < 64 else None


def select(conversion: Conversion, operands: tuple[DType, ...], backend: str, arch: str) -> Program:
    """`arch` keeps any suffix, as in "100a", since some instructions need it."""
    converter = converter_for(conversion, operands[0], backend)
    return program(conversion, operands, converter if converter and converter.runs_on(arch) else None)


@cache
def program(conversion: Conversion, operands: tuple[DType, ...], converter: Shortcut | None = None) -> Program:
    """For operands of any types that `check_operands` accepts. Of a wide integer, the low bits count."""
    recipe = converter.recipe if converter else partial(software, conversion)

    def convert(ops: Ops, first: Value, *random: Value) -> Value:
        if isinstance(conversion, Decoding):
            return recipe(ops, first.bits if isinstance(first.dtype, Format) else first.to(conversion.format.storage))
        if not isinstance(first.dtype, Format):
            first = as_float(first, keeps_fraction=bool(random))
        return recipe(ops, first if first.dtype == F64 else to_float32(first), *(bits.to(U32) for bits in random))

    return simplified(trace(convert, operands))
