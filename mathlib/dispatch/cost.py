"""The figure by which `max_ulp` ranks implementations: a weighted count of operations.

A float32 or 32-bit integer operation counts 1. The weights are roughly the issue slots of an H100, and need only put
the implementations of one function in order.
"""

import re

from mathlib.ir import Block, Operation

_FREE = ("const", "bitcast", "neg", "abs")
_WIDE = 2
_SPECIAL_UNIT = 6
"""An approximate instruction, or a conversion to or from a 64-bit type."""
_BRANCH = 3
_VENDOR_FUNCTION = {False: 30, True: 120}
"""Nominal, by whether it is float64: the vendor's code is not counted."""


def cost(block: Block) -> int:
    return sum(map(_weight, block.operations))


def _weight(operation: Operation) -> int:
    is_wide = any(var.dtype.bits == 64 for var in (*operation.operands, *operation.results))
    if operation.op in _FREE:
        return 0
    if operation.blocks:  # a loop's step, or the costly side of a branch, is for rare arguments
        return _BRANCH + min(map(cost, operation.blocks))
    if operation.op == "ptx":
        return _SPECIAL_UNIT if re.search("approx|sqrt", str(operation.detail)) else 1
    if operation.op == "extern":
        return _SPECIAL_UNIT if "_native_" in str(operation.detail) else _VENDOR_FUNCTION[is_wide]
    if is_wide:
        return _SPECIAL_UNIT if operation.op == "convert" else _WIDE
    return 1
