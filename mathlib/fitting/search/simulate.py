"""Runs a program in NumPy, with no compiler to wait for. The search judges by this; the proof does not."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mathlib.algorithms.primitives.listing import instruction_name
from mathlib.core.floats import Array
from mathlib.core.formats import F32, Integer
from mathlib.ir import Operation, Program
from mathlib.ir.hardware import Hardware, Instruction
from mathlib.reference.brackets import product_residue

_OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "xor", "lt", "le", "eq", "ne")},
    **{"and": operator.and_, "or": operator.or_, "shl": operator.lshift, "shr": operator.rshift, "select": np.where},
}
_COMPUTED: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("exp2", "log2", "reciprocal", "sqrt", "tanh", "sin", "cos", "add", "abs")},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "mul": np.multiply,
    "div": np.divide,
    "fma": lambda a, b, c: a * b + c,
    "min_nan": lambda a, b: np.where((a < b) | (a != a) | ((a == b) & np.signbit(a)), a, b),
    "max_nan": lambda a, b: np.where((a > b) | (a != a) | ((a == b) & np.signbit(b)), a, b),
}
_MOVES_BITS = ("const", "select", "bitcast")


def outcomes(program: Program, hardware: Hardware, x: Array) -> Iterator[Array]:
    """Results with and without flushing, and with the approximate instructions at the ends of their errors."""
    names = [instruction_name(operation, hardware) for operation in program.operations]
    instructions = [hardware.instructions[name] if name else None for name in names]
    count = sum(bool(each and each.errors) for each in instructions)
    with np.errstate(all="ignore"):
        single = x.astype(np.float32)
    for flush, first, turn in ((True, 1, 1), (False, -1, 1), (False, 1, -1), (True, -1, -1))[: 2 if count < 2 else 4]:
        with np.errstate(all="ignore"):
            values, side = {program.params[0]: single}, first
            for operation, instruction in zip(program.operations, instructions, strict=True):
                operands = [values[var] for var in operation.operands]
                if instruction:
                    result = _instruction(instruction, operands, side)
                    side *= turn if instruction.errors else 1
                elif flush and operation.op not in _MOVES_BITS:
                    result = _flushed(_operation(operation, [_flushed(each) for each in operands]))
                else:
                    result = _operation(operation, operands)
                values[operation.results[0]] = result
            outcome = np.broadcast_to(values[program.results[0]], x.shape).astype(np.float64)
        yield outcome


def _flushed(value: Array) -> Array:
    return value * (np.abs(value) >= np.float32(F32.min_normal)) if value.dtype == np.float32 else value


def _operation(operation: Operation, operands: list[Array]) -> Array:
    dtype = operation.results[0].dtype
    match operation.op:
        case "const":
            return np.array([operation.detail], dtype.storage.numpy).view(dtype.numpy)
        case "bitcast":
            return operands[0].view(dtype.numpy)
        case "convert":
            source = operands[0]
            truncated = isinstance(dtype, Integer) and source.dtype.kind == "f"
            return (source.astype(np.int64) if truncated else source).astype(dtype.numpy)
        case "fma" if dtype == F32:
            return (operands[0].astype(np.float64) * operands[1] + operands[2]).astype(np.float32)
        case "fma":
            return _fma64(*operands)
    return np.asarray(_OPERATORS[operation.op](*operands))


def _fma64(a: Array, b: Array, c: Array) -> Array:
    """Very nearly rounded once: the product's rounding error is added last."""
    product = a * b
    lost = product_residue(a, b, product)
    total = product + c
    return np.where(np.isfinite(lost) & (lost != 0), total + lost, total)


def _instruction(instruction: Instruction, operands: list[Array], side: int) -> Array:
    wide = [(_flushed(each) if instruction.flushes else each).astype(np.float64) for each in operands]
    result = _COMPUTED[instruction.computes](*wide)
    if instruction.errors:
        error = np.full(result.shape, np.nan)
        for each in reversed(instruction.errors):
            covered = (wide[-1] >= each.on[0]) & (wide[-1] <= each.on[1])
            steps = each.steps * np.maximum(2.0**-23 * np.abs(result), F32.min_subnormal) * (result != 0)
            error = np.where(covered, each.absolute + each.relative * np.abs(result) + steps, error)
        is_special = ~np.isfinite(result) | ~np.isfinite(wide[-1]) | (wide[-1] == 0) | (error == 0)
        result = np.where(is_special, result, result + side * error)
    single = np.asarray(result).astype(np.float32)
    return _flushed(single) if instruction.flushes else single
