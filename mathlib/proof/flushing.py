"""Bounds for a program whose every step is correctly rounded, and which therefore only flushing can change.

The general enclosure serves these too, but at twenty times the cost, and they are the programs that must be judged
one input at a time.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from mathlib.algorithms.primitives.listing import instruction_name
from mathlib.core.formats import F32
from mathlib.dispatch.simplify import simplified
from mathlib.ir import Operation, Ops, Program, Value, Var, trace
from mathlib.ir.hardware import Hardware
from mathlib.proof.enclosure.models import flushed
from mathlib.proof.enclosure.spans import hull

_ARITHMETIC = frozenset({"add", "sub", "mul", "fma", "lt", "le", "eq", "ne", "convert"})
_MODES: tuple[frozenset[str], ...] = (frozenset(), _ARITHMETIC, _ARITHMETIC | {"abs", "neg"})
"""The operations that flush: compilers differ on the last two."""
_NEVER_FLUSHING: dict[str, Callable[..., Value]] = {
    "abs": abs,
    "add": operator.add,
    "mul": operator.mul,
    "fma": lambda a, b, c: a.ops.fma(a, b, c),
    "min_nan": lambda x, limit: x.ops.select(x > limit, limit, x),
    "max_nan": lambda x, limit: x.ops.select(x < limit, limit, x),
}


def is_determined(program: Program, hardware: Hardware) -> bool:
    """A minimum counts only against a normal constant, since of two zeros it may give either."""
    normal = _normal_constants(program)
    names = [(instruction_name(each, hardware), each) for each in program.operations if each.op in ("ptx", "extern")]
    return all(name in _NEVER_FLUSHING and ("_nan" not in name or each.operands[1] in normal) for name, each in names)


def under_each_option(program: Program, hardware: Hardware) -> Program:
    """The least and the greatest result of a program that `is_determined`."""

    def ends(ops: Ops, x: Value) -> list[Value]:
        whole = hull([_replayed(ops, program, hardware, x, flushing) for flushing in _MODES])
        return [ops.select(whole.unknown, -math.inf, whole.low), ops.select(whole.unknown, math.inf, whole.high)]

    return simplified(trace(ends, [F32]))


def _normal_constants(program: Program) -> set[Var]:
    def is_normal(constant: Operation) -> bool:
        return 1 << (F32.precision - 1) <= int(constant.detail or 0) % F32.sign_mask < F32.infinity_bits

    constants = (each for each in program.operations if each.op == "const" and each.results[0].dtype == F32)
    return {each.results[0] for each in constants if is_normal(each)}


def _replayed(ops: Ops, program: Program, hardware: Hardware, x: Value, flushing: frozenset[str]) -> Value:
    values = {program.params[0]: x}
    never_subnormal = _normal_constants(program)
    for operation in program.operations:
        (var,), args = operation.results, [values[each] for each in operation.operands]
        if name := instruction_name(operation, hardware):
            values[var] = _NEVER_FLUSHING[name](*args)
            continue
        flushes = operation.op in flushing
        doubtful = [flushes and each.dtype == F32 and each not in never_subnormal for each in operation.operands]
        args = [flushed(arg) if is_doubtful else arg for arg, is_doubtful in zip(args, doubtful, strict=True)]
        (values[var],) = ops.emit(operation.op, args, [var.dtype], operation.detail)
        if flushes and var.dtype == F32:
            values[var] = values[var] if operation.op in ("abs", "neg") else flushed(values[var])
            never_subnormal.add(var)
    return values[program.results[0]]
