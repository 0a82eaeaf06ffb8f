"""What a recipe may know about the GPU that it is traced for. Each back end fills in these tables."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mathlib.core.numbers import Interval


@dataclass(frozen=True)
class DocumentedError:
    """For an argument inside `on`, a result is within `absolute + relative * |exact|` of the exact value."""

    relative: float = 0.0
    absolute: float = 0.0
    on: Interval = (-math.inf, math.inf)
    steps: int = 0
    """Or, as vendors often put it: within this many floats of the correctly rounded value."""


@dataclass(frozen=True)
class Instruction:
    """A float32 instruction that recipes reach through `ops.instruction`."""

    op: Literal["ptx", "extern"]
    spelling: str
    """The PTX opcode, or the vendor's symbol that compiles to the instruction."""
    computes: str
    """The mathematical function: one that proof/enclosure/models.py has a model of."""
    errors: tuple[DocumentedError, ...] = ()
    """The first that covers an argument applies. An instruction with none is correctly rounded."""
    flushes: bool = False
    """It takes a subnormal argument for zero and gives zero for a subnormal result, whatever the options."""


@dataclass(frozen=True)
class Hardware:
    instructions: Mapping[str, Instruction] = field(default_factory=dict)
    """By the name that recipes use."""
    merges_product_into_float16: bool = True
    """The compiler may round a product straight to float16, which rounds once instead of twice and loses -0."""
