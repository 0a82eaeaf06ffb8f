"""The digest of a program, which ties a proof to the computation that was proven.

It hashes what each result is computed from, and nothing about how that is written down: not the numbers of variables,
the order of independent operations or of a product's factors, nor the fields of the classes in program.py.
"""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mathlib.ir.program import Block

VERSION = 1
"""Raise this if the meaning of an operation changes. Every stored proof then lapses."""

_COMMUTING = {"add", "mul", "fma", "and", "or", "xor", "eq", "ne"}
"""Their first two operands may be swapped."""


def digest(program: Block) -> str:
    return _hashed(f"version {VERSION}", _block(program, {}, depth=0))[:16]


def _hashed(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()


def _block(block: Block, known: dict[int, str], depth: int) -> str:
    """`known` gains the hash of each variable, by its number. `depth` tells the parameters of nested loops apart."""
    for position, var in enumerate(block.params):
        known[var.number] = _hashed("parameter", depth, position, var.dtype.name)
    for operation in block.operations:
        operands = [known[var.number] for var in operation.operands]
        if operation.op in _COMMUTING:
            operands[:2] = sorted(operands[:2])
        blocks = [_block(inner, known, depth + 1) for inner in operation.blocks]
        for position, var in enumerate(operation.results):
            known[var.number] = _hashed(operation.op, operation.detail, position, var.dtype.name, *operands, *blocks)
    return _hashed("block", *(known[var.number] for var in (*block.params, *block.results)))
