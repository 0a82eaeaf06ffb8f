"""What a hardware instruction may give: its function in float64, give or take its documented error."""

import math
from collections.abc import Callable, Sequence

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.conversions import is_finite_nonzero, is_positive_finite, magnitude, with_sign
from mathlib.algorithms.primitives.reduction import half_turns
from mathlib.algorithms.primitives.rounding import narrowed, sign_set
from mathlib.algorithms.primitives.sums import two_sum
from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import F32, F64, U32
from mathlib.ir import Ops, Value
from mathlib.ir.hardware import Instruction
from mathlib.proof.enclosure import spans
from mathlib.proof.enclosure.spans import Span, at_corners, changes_sign, is_nan

_MODEL_ERROR = 2.0**-44
"""Relative. The float64 primitives are good to about 2^-50."""
_LEAST_NORMAL = 1 << 23


def flushed(x: Value) -> Value:
    return x.ops.select(magnitude(x) < _LEAST_NORMAL, (x.bits & F32.sign_mask).bitcast(F32), x)


def flushed_span(span: Span) -> Span:
    low = flushed(span.low)
    return Span(low, low if span.low is span.high else flushed(span.high), span.unknown)


def _exp2(ops: Ops, x: Value) -> Value:
    return float64.power(ops, float64.clamped(ops, x, -200.0, 200.0), 1.0)


def _log2(ops: Ops, x: Value) -> Value:
    special = ops.select(x.eq(0.0), -math.inf, ops.select(x > 0.0, x, math.nan)).to(F64)
    return ops.select(is_positive_finite(x), float64.log2(ops, x.to(F64)), special)


def _sqrt(ops: Ops, x: Value) -> Value:
    x64 = x.to(F64)
    inverse = float64.inverse_sqrt(ops, x64)
    root = x64 * inverse
    refined = ops.fma(ops.fma(-root, root, x64), inverse * 0.5, root)
    return ops.select(is_positive_finite(x), refined, ops.select(x < 0.0, math.nan, x64))


def _tanh(ops: Ops, x: Value) -> Value:
    grown = float64.power_minus_one(ops, float64.clamped(ops, abs(x), 0.0, 40.0), *(2 * t for t in float64.LOG2_E))
    return with_sign(abs(grown / (grown + 2.0)), x.to(F64))


def _sine(ops: Ops, x: Value, cosine: bool) -> Value:
    turns, parity = half_turns(ops, x, cosine)
    size = float64.sinpi(turns)
    return ops.select(x.eq(0.0), 1.0 if cosine else x.to(F64), ops.select((parity & 1).eq(0), size, -size))


def _fma(ops: Ops, x: Value, y: Value, z: Value) -> Value:
    """Rounded to odd in float64, so that rounding it to float32 is as good as rounding the exact value."""
    total, lost = two_sum(x.to(F64) * y.to(F64), z.to(F64))
    is_inexact = (abs(lost) > 0.0) & (total.bits & 1).eq(0)
    nudged = ops.select((lost < 0.0) ^ (total < 0.0), total.bits - 1, total.bits + 1).bitcast(F64)
    return ops.select(is_inexact, nudged, total)


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "exp2": _exp2,
    "log2": _log2,
    "sqrt": _sqrt,
    "rsqrt": lambda ops, x: 1.0 / _sqrt(ops, x),
    "reciprocal": lambda ops, x: 1.0 / x.to(F64),
    "div": lambda ops, x, y: x.to(F64) / y.to(F64),
    "tanh": _tanh,
    "sin": lambda ops, x: _sine(ops, x, cosine=False),
    "cos": lambda ops, x: _sine(ops, x, cosine=True),
}
"""Each takes float32 operands and gives a float64."""


def _extreme(is_min: bool, keeps_nan: bool) -> Callable[[Value, Value], list[Value]]:
    def both_orders(x: Value, y: Value) -> list[Value]:
        """Of two zeros, either may come back."""
        select, wins = x.ops.select, (lambda a, b: a < b) if is_min else (lambda a, b: a > b)
        return [select(wins(a, b) | is_nan(a if keeps_nan else b), a, b) for a, b in ((x, y), (y, x))]

    return both_orders


EXTREMES = {
    "min": _extreme(is_min=True, keeps_nan=False),
    "max": _extreme(is_min=False, keeps_nan=False),
    "min_nan": _extreme(is_min=True, keeps_nan=True),
    "max_nan": _extreme(is_min=False, keeps_nan=True),
}
_EXACT: dict[str, Callable[..., list[Value]]] = {
    **EXTREMES,
    "neg": lambda x: [-x],
    "add": lambda x, y: [x + y],
    "mul": lambda x, y: [x * y],
    "fma": lambda x, y, z: [x.ops.fma(x, y, z)],
    # Rounding down is rounding up the negative, which also gives an exact zero its sign.
    "fma_down": lambda x, y, z: [-narrowed(x.ops, _fma(x.ops, -x, y, -z), F32, "ru")],
}


def possible_results(instruction: Instruction, operands: Sequence[Span]) -> Span:
    ops, name = operands[0].low.ops, instruction.computes
    if name == "abs":
        return spans.absolute(*operands)
    if name not in _FUNCTIONS and name not in _EXACT:
        raise UnsupportedError(f"{instruction.spelling} computes {name}, for which there is no model. Add one.")
    if instruction.flushes:
        operands = list(map(flushed_span, operands))
    if name in _EXACT:
        result = at_corners(_EXACT[name], operands)
    elif not instruction.errors:
        result = at_corners(lambda *corner: [_FUNCTIONS[name](ops, *corner).to(F32)], operands)
    else:
        result = _approximated(instruction, operands)
    if name in ("reciprocal", "rsqrt", "div"):
        result = result.unless(changes_sign(operands[-1]))
    return flushed_span(result) if instruction.flushes else result


def _approximated(instruction: Instruction, operands: Sequence[Span]) -> Span:
    """The last operand decides which of the documented errors apply."""
    argument, ops = operands[-1], operands[-1].low.ops
    low, high = argument.low.to(F64), argument.high.to(F64)
    is_special = argument.is_point & ~is_finite_nonzero(argument.low)
    steps = ops.const(0, U32)
    relative, absolute, is_covered = ops.const(0.0, F64), ops.const(0.0, F64), is_special
    for error in instruction.errors:
        applies = ~is_covered & (low <= error.on[1]) & (high >= error.on[0])
        relative = ops.select(applies & (relative <= error.relative), error.relative + _MODEL_ERROR, relative)
        absolute = ops.select(applies & (absolute < error.absolute), error.absolute, absolute)
        steps = ops.select(applies & (steps < error.steps), error.steps, steps)
        is_covered |= (low >= error.on[0]) & (high <= error.on[1])
    if instruction.computes in ("sin", "cos") and argument.low is not argument.high:
        absolute += ops.select(argument.is_point, 0.0, high - low)  # They turn between the ends, at a slope of up to 1.

    def both_sides(*corner: Value) -> list[Value]:
        exact = _FUNCTIONS[instruction.computes](ops, *corner)
        error = ops.fma(abs(exact), relative, absolute)
        limits = {side: ops.select(is_finite_nonzero(error), exact + error * side, exact) for side in (-1, 1)}
        ends = [_inward(limit, side, error) for side, limit in limits.items()]
        if not any(each.steps for each in instruction.errors):
            return ends
        moves = ops.select((abs(exact) > 0.0) & (abs(exact) < 2.0 ** (F32.emax + 1)), steps, 0)
        return [_stepped(end, side, moves) for side, end in zip(limits, ends, strict=True)]

    result = at_corners(both_sides, operands)
    return result.unless(~is_covered)


def _stepped(x: Value, side: int, steps: Value) -> Value:
    """That many floats down or up, but not through zero or beyond infinity."""
    select, size = x.ops.select, magnitude(x)
    larger = select(size + steps < F32.infinity_bits, size + steps, F32.infinity_bits)
    moved = select(sign_set(x) ^ (side > 0), larger, select(size > steps, size - steps, 0))
    return select(steps.eq(0), x, with_sign(moved.bitcast(F32), x))


def _inward(limit: Value, side: int, error: Value) -> Value:
    """The last float32 inside a limit. Errors are documented for normal results, so other limits go to the nearest."""
    nearest = limit.to(F32)
    is_normal = (abs(limit) > F32.min_normal) & (abs(limit) < F32.max) & (error > abs(limit) * 2.0**-24)
    return limit.ops.select(is_normal, narrowed(limit.ops, limit, F32, "rd" if side > 0 else "ru"), nearest)
