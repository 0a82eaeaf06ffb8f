"""A compiled first look at float32 results, which passes nearly all of them. `Allowance` judges the rest."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import F32, F64, I32, I64
from mathlib.dispatch.replay import replay
from mathlib.dispatch.simplify import simplified
from mathlib.hip.emulator import Emulation
from mathlib.ir import Ops, Program, Value, trace
from mathlib.ir.hardware import Hardware
from mathlib.ir.jit import HostRunner
from mathlib.proof.allowance import Allowance
from mathlib.proof.enclosure import enclosure, enclosure_between
from mathlib.proof.flushing import is_determined, under_each_option
from mathlib.proof.fusible import fusible_sums

_UPWARD = 1 + 2.0**-22
"""Covers the roundings in computing a figure, and in storing it as a float32."""


class Bounds:
    """The least and the greatest result that a program can give, under any flush and fusion option."""

    def __init__(self, code: Program, hardware: Hardware) -> None:
        if fusible_sums(code):
            raise UnsupportedError("a compiler could fuse a product into one of this program's sums.")
        self.code, self._hardware = code, hardware
        self.is_determined = is_determined(code, hardware)

    @cached_property
    def between(self) -> Program:
        """From the two ends of an interval of inputs."""
        return enclosure_between(self.code, self._hardware)

    @cached_property
    def program(self) -> Program:
        """From one input."""
        if self.is_determined:
            return under_each_option(self.code, self._hardware)
        ends = enclosure(self.code, self._hardware)
        return simplified(trace(lambda ops, x: [replay(ops, end, x)[0] for end in ends], [F32]))

    @cached_property
    def at(self) -> HostRunner:
        return Emulation(self.program).on_host()


def bound_of(allowance: Allowance) -> float:
    """In the request's own measure."""
    request = allowance.request
    return next(each for each in (request.max_ulp, request.rtol, allowance.atol) if each is not None)


def error_figure(program: Program, allowance: Allowance) -> Program:
    """From the program's arguments, the exact value and its uncertainty to the `figure` of its results."""

    def recipe(ops: Ops, *args: Value) -> Value:
        return figure(ops, replay(ops, program, *args[:-2]), args[-2], args[-1], allowance)

    return trace(recipe, [*(var.dtype for var in program.params), F64, F64])


def figure(ops: Ops, results: Sequence[Value], value: Value, error: Value, allowance: Allowance) -> Value:
    """An upper bound on the results' error, in the request's measure. Infinite wherever there is any other doubt."""
    request, size = allowance.request, abs(value)
    least = size - error
    is_nan, overflows = value.ne(value) & (error < math.inf), least >= allowance.overflow
    is_ordinary = size + error < allowance.overflow
    distance, is_right, is_signed_right = None, is_nan | overflows, is_ordinary
    for result in results:
        wide = result.to(F64)
        gap = abs(wide - value)
        distance = gap if distance is None else ops.select((gap > distance) | gap.ne(gap), gap, distance)
        same_sign = (result.bitcast(I32) < 0).eq(value.bitcast(I64) < 0)
        is_right = is_right & ops.select(is_nan, result.ne(result), abs(result).eq(math.inf) & same_sign)
        if not allowance.atol:
            is_signed_right = is_signed_right & (same_sign | (least <= 0.0))
    assert distance is not None
    distance = distance + error
    if request.max_ulp is not None:
        binade = (ops.select(least > F32.min_normal, least, F32.min_normal).bits & F64.infinity_bits).bitcast(F64)
        measured = distance * 2.0 ** (F32.precision - 1) / binade
    else:
        measured = distance if request.rtol is None else distance / ops.select(least > 0.0, least, 0.0)
    if request.max_ulp is not None or request.rtol is not None:
        measured = ops.select(distance <= allowance.atol, 0.0, measured)
    measured = ops.select(is_signed_right & measured.eq(measured), measured * _UPWARD, math.inf)
    return ops.select(is_right, 0.0, measured).to(F32)
