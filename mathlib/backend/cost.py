"""The figure by which implementations are ranked: a weighted count of operations."""

import re
from dataclasses import dataclass

from mathlib.ir import Block, Operation

_FREE = ("const", "bitcast", "neg", "abs")


@dataclass(frozen=True)
class Costs:
    """A float32 or 32-bit integer operation counts 1. The defaults are roughly the issue slots of an H100."""

    float64: float = 2
    special_unit: float = 6
    """An approximate instruction, or a conversion to or from a 64-bit type."""
    branch: float = 3
    vendor_float32: float = 30
    vendor_float64: float = 120
    """Both are nominal: the vendor's code is not counted."""

    def of(self, block: Block) -> float:
        return sum(map(self._weight, block.operations))

    def _weight(self, operation: Operation) -> float:
        is_64_bit = any(var.dtype.bits == 64 for var in (*operation.operands, *operation.results))
        if operation.op in _FREE:
            return 0
        if operation.blocks:  # a loop's body, or the costly side of a branch, is for rare arguments
            return self.branch + min(map(self.of, operation.blocks))
        if operation.op == "ptx":
            return self.special_unit if re.search("approx|sqrt", str(operation.detail)) else 1
        if operation.op == "extern" and "_native_" in str(operation.detail):
            return self.special_unit
        if operation.op == "extern":
            return self.vendor_float64 if is_64_bit else self.vendor_float32
        if is_64_bit:
            return self.special_unit if operation.op == "convert" else self.float64
        return 1
