"""The program that serves `encode`, `decode` or `block_scale` on an architecture."""

from __future__ import annotations

from functools import cache, partial

from mathlib.algorithms.codes import Converter, software
from mathlib.algorithms.primitives.conversions import to_float32
from mathlib.core.codes import Conversion, Decoding
from mathlib.core.formats import F64, U32, DType, Format
from mathlib.cuda import codes as cuda
from mathlib.dispatch.simplify import simplified
from mathlib.hip import codes as hip
from mathlib.ir import Ops, Program, Value, trace

HARDWARE: dict[str, dict[Conversion, Converter]] = {"cuda": cuda.CONVERTERS, "hip": hip.CONVERTERS}


def instruction(conversion: Conversion, source: DType, backend: str) -> Converter | None:
    """None for float64, which would be rounded twice on its way through float32."""
    return None if source == F64 else HARDWARE.get(backend, {}).get(conversion)


def select(conversion: Conversion, operands: tuple[DType, ...], backend: str, arch: str) -> Program:
    """`arch` keeps any suffix, as in "100a", since some instructions need it."""
    hardware = instruction(conversion, operands[0], backend)
    return program(conversion, operands, hardware if hardware and hardware.runs_on(arch) else None)


@cache
def program(conversion: Conversion, operands: tuple[DType, ...], hardware: Converter | None = None) -> Program:
    """For operands of any types that `check_operands` accepts. Of a wide integer, the low bits count."""
    recipe = hardware.recipe if hardware else partial(software, conversion)

    def convert(ops: Ops, first: Value, *random: Value) -> Value:
        if isinstance(conversion, Decoding):
            return recipe(ops, first.bits if isinstance(first.dtype, Format) else first.to(conversion.format.storage))
        return recipe(ops, first if first.dtype == F64 else to_float32(first), *(bits.to(U32) for bits in random))

    return simplified(trace(convert, operands))
