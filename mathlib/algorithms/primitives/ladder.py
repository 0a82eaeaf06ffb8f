"""The rungs of a float32 ladder: one `Formula`, traced to several accuracies."""

import math
from typing import Any

from mathlib.algorithms.primitives.context import FULL, Context, Formula
from mathlib.algorithms.variant import Variant
from mathlib.core.formats import F32
from mathlib.core.numbers import Interval
from mathlib.core.request import Request
from mathlib.ir import Ops, Value

FLUSHED = 2.0**-124
"""An `atol` that covers a result flushed to zero, or cut off just above the subnormals."""

NORMAL: Interval = (F32.min_normal, math.inf)


def good_to(bits: float, range: Interval | None = None, atol: float = FLUSHED) -> Request:
    return Request(rtol=2.0**-bits, atol=atol, range=(range,))


def within(ulps: float, range: Interval | None = None, atol: float | None = None) -> Request:
    return Request(max_ulp=ulps, atol=atol, range=(range,))


def in_ieee(function: str, formula: Formula, bits: int, *bounds: Request) -> Variant:
    return Variant.of(function, F32, "ieee32", lambda ops, x: formula(Context(ops, bits), x), *bounds)


def on_instructions(
    function: str, formula: Formula, bits: int, *bounds: Request, subnormals: bool = False, **more: Any
) -> Variant:
    def recipe(ops: Ops, x: Value) -> Value:
        return formula(Context(ops, bits, "all", subnormals), x)

    return Variant.of(function, F32, "hardware", recipe, *bounds, **more)


def rung_12(function: str, formula: Formula) -> list[Variant]:
    """For max_ulp=4096 and rtol=2**-12. Where subnormal results cost nothing, the two come to one program."""
    return [
        on_instructions(function, formula, 12, within(4096), subnormals=True),
        on_instructions(function, formula, 12, good_to(12)),
    ]


def top_rung(function: str, formula: Formula, ulps: float) -> list[Variant]:
    """Within a few ULP, which serves `rtol` too. Only AMD gains from flushing."""
    relative = good_to(FULL - 1 - math.ceil(math.log2(ulps)))
    return [
        on_instructions(function, formula, FULL, within(ulps), subnormals=True),
        on_instructions(function, formula, FULL, relative, only_on=("hip",)),
    ]
