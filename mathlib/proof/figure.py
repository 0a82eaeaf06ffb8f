"""What it means to meet a request. It is a recipe, so the same rules are compiled for the CPU and for the GPU.

A *figure* is an upper bound on an error, in the request's measure: ULP, relative or absolute. It is 0 where `atol`
excuses the error, and infinite where a NaN, an infinity or a zero's sign may be wrong. A result meets the request if
its figure is at most the request's own.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

from mathlib.algorithms.primitives.rounding import sign_set
from mathlib.algorithms.primitives.sums import two_sum
from mathlib.core.formats import F64, Format
from mathlib.core.request import Request
from mathlib.dispatch.replay import replay
from mathlib.dispatch.simplify import simplified
from mathlib.ir import Ops, Program, Value, trace

_ROUNDINGS = 2.0**-50
"""Relative. It covers a few float64 roundings, and the 2 ULP by which a value with an error of 0 may be off."""
_JUST_OVER_HALF = 0.5 + 2.0**-40


@dataclass(frozen=True)
class Rules:
    """A request, as it applies to the results of one function in one format."""

    request: Request
    fmt: Format
    signed_zeros: bool
    """Whether an exact result of zero has a sign, as a catalog function's has and a formula's has not."""

    @property
    def atol(self) -> float:
        return self.request.atol_in(self.fmt)

    def figure(self, low: Value, high: Value, value: Value, error: Value) -> Value:
        """Of every result from `low` to `high`, wherever within `error` of `value` the exact result lies."""
        ops, fmt, request = value.ops, self.fmt, self.request
        ends = [each.to(fmt) for each in ((low,) if low is high else (low, high))]
        size = abs(value)
        doubt = ops.select(error > 0.0, (error + ops.select(size < math.inf, size, 0.0) * _ROUNDINGS), 0.0)
        doubt *= 1 + _ROUNDINGS
        least, is_in_range = size - doubt, size + doubt < overflow_threshold(fmt)
        distances = [self._distance(end.to(F64), value, doubt, least, is_in_range) for end in ends]
        distance = ops.select(distances[0] > distances[-1], distances[0], distances[-1])

        if request.max_ulp is not None:
            binade = (ops.select(least > fmt.min_normal, least, fmt.min_normal).bits & F64.infinity_bits).bitcast(F64)
            measured = distance * 2.0 ** (fmt.precision - 1) / binade
            is_odd = ((ends[0].bits | ends[-1].bits) & 1).eq(1)  # Of two results that tie, the even one is right.
            measured = ops.select(measured.eq(0.5) & is_odd, _JUST_OVER_HALF, measured)
        elif request.rtol is not None:
            measured = ops.fma(distance / ops.select(least > 0.0, least, 0.0), 1 + _ROUNDINGS, _ROUNDINGS)
        else:
            measured = distance
        is_excused = distance.eq(0.0)
        if request.max_ulp is not None or request.rtol is not None:
            is_excused |= (distance <= self.atol) & is_in_range & _is_finite(ends[0]) & _is_finite(ends[-1])
        measured = ops.select(is_excused, 0.0, ops.select(measured < math.inf, measured, math.inf))

        if not self.atol:
            measured = ops.select(self._zero_may_be_wrong(ends[0], ends[-1], value, doubt, least), math.inf, measured)
        if request.portable:
            measured = ops.select(low.bits.eq(high.bits), measured, math.inf)
        is_nan = [each.to(F64).ne(each.to(F64)) for each in (ends[0], ends[-1], value)]
        return ops.select(is_nan[0] & is_nan[1] & is_nan[2] & (error < math.inf), 0.0, measured)

    def _distance(self, result: Value, value: Value, doubt: Value, least: Value, is_in_range: Value) -> Value:
        """Rounded up, and never NaN. Only `rtol` lets a result fall on the wrong side of overflow."""
        ops, is_relative = value.ops, self.request.rtol is not None
        gap, lost = two_sum(result, -value)
        was_rounded_down = lost.ne(0.0) & sign_set(lost).eq(sign_set(gap))
        finite = ops.select(was_rounded_down | (doubt > 0.0), (abs(gap) + doubt) * (1 + _ROUNDINGS), abs(gap))
        finite = finite if is_relative else ops.select(is_in_range, finite, math.inf)
        # An infinite result stands for the least number that rounds to it.
        shortfall = overflow_threshold(self.fmt) - least
        infinite = ops.select(shortfall <= 0.0, 0.0, shortfall if is_relative else ops.const(math.inf, F64))
        infinite = ops.select(sign_set(result).eq(sign_set(value)), infinite, math.inf)
        distance = ops.select(abs(result).eq(math.inf), infinite, finite)
        return ops.select(distance < math.inf, distance, math.inf)

    def _zero_may_be_wrong(self, low: Value, high: Value, value: Value, doubt: Value, least: Value) -> Value:
        holds_zero = (low.to(F64) <= 0.0) & (high.to(F64) >= 0.0)
        other_sign = sign_set(low).ne(sign_set(value)) | sign_set(high).ne(sign_set(value))
        if self.signed_zeros:
            return holds_zero & (other_sign | ((least <= 0.0) & (doubt > 0.0)))
        return holds_zero & other_sign & (least > 0.0)

    def judging(self, enclosure: Program) -> Program:
        """From the enclosure's arguments, a value and its error to the figure of all that it encloses."""

        def recipe(ops: Ops, *args: Value) -> Value:
            results = replay(ops, enclosure, *args[:-2])
            return self.figure(results[0], results[-1], *args[-2:])

        return simplified(trace(recipe, [*(var.dtype for var in enclosure.params), F64, F64]))

    def judging_results(self, dtype: Format, count: int) -> Program:
        """The same from one result, or from the least and the greatest."""
        return self.judging(_identity(dtype, count))


@cache
def _identity(dtype: Format, count: int) -> Program:
    return trace(lambda ops, *results: results, [dtype] * count)


def _is_finite(x: Value) -> Value:
    return abs(x.to(F64)) < math.inf


def overflow_threshold(fmt: Format) -> float:
    """The least number that rounds to infinity."""
    return fmt.max + 2.0 ** (fmt.emax - fmt.precision)
