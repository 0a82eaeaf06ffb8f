"""What a primitive needs to know in order to choose its code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from mathlib.algorithms.primitives.conversions import at_least, at_most, keep_tiny, magnitude
from mathlib.core.formats import F32, Format
from mathlib.ir import Ops, Value

FULL = F32.precision
"""The bits of float32 code that is within a few ULP."""


@dataclass(frozen=True)
class Context:
    """Its methods are exact instructions, each with the ordinary operations that stand in where it cannot be used.

    No option of the kernel makes such an instruction flush or fuse.
    """

    ops: Ops
    bits: int = FULL
    """The correct bits that are wanted of each primitive."""
    instructions: Literal["none", "exact", "all"] = "none"
    """Which of the target's may be used. With none, the code gives the same bits on every GPU."""
    subnormals: bool = True
    """Subnormal results must be right, which `max_ulp` asks and `rtol` does not."""
    format: Format = F32
    """That of the arithmetic. Only float32 has instructions."""

    def uses(self, instruction: str) -> bool:
        if self.instructions == "none" or self.format != F32 or not self.ops.has(instruction):
            return False
        return self.instructions == "all" or not self.ops.hardware.instructions[instruction].errors

    def minimum(self, x: Value, other: Value | float) -> Value:
        """A NaN in x stays one."""
        return self.ops.instruction("min_nan", x, other) if self.uses("min_nan") else at_most(x, other)

    def maximum(self, x: Value, other: Value | float) -> Value:
        return self.ops.instruction("max_nan", x, other) if self.uses("max_nan") else at_least(x, other)

    def abs(self, x: Value) -> Value:
        """Some compilers let the ordinary `abs` flush."""
        if self.uses("abs"):
            return self.ops.instruction("abs", x)
        return magnitude(x).bitcast(x.dtype) if self.subnormals else abs(x)

    def neg(self, x: Value) -> Value:
        """For an operand of another instruction, where LLVM would spend an operation on the ordinary negation."""
        return self.ops.instruction("neg", x) if self.uses("neg") else -x

    def mul(self, a: Value, b: Value | float) -> Value:
        """Its stand-in may flush, and so may that of `fma`. `keep_tiny` makes up for that."""
        return self.ops.instruction("mul", a, b) if self.uses("mul") else a * b

    def fma(self, a: Value, b: Value | float, c: Value | float) -> Value:
        return self.ops.instruction("fma", a, b, c) if self.uses("fma") else self.ops.fma(a, b, c)

    def fma_down(self, a: Value, b: float, c: float) -> Value:
        """Its stand-in rounds to nearest."""
        return self.ops.instruction("fma_down", a, b, c) if self.uses("fma_down") else self.ops.fma(a, b, c)

    def keep_tiny(self, x: Value, y: Value) -> Value:
        """y, for a function with slope 1 at 0 that ends in `mul` or `fma`; but x where those may have flushed."""
        return keep_tiny(x, y) if self.subnormals and not self.uses("fma") else y


Formula = Callable[[Context, Value], Value]
"""A function written once, for any accuracy and any instructions."""
