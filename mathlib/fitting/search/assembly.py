"""Joins pieces into one function, and patches the few inputs that they get wrong."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mathlib.algorithms.primitives.conversions import magnitude, with_sign
from mathlib.core.floats import Array, round_to
from mathlib.core.formats import F32, I32
from mathlib.fitting.analysis.probes import Probes
from mathlib.fitting.search.axis import ProbeAxis, Stretch
from mathlib.fitting.search.builder import TINY, Code, Draft, ProgramBuilder
from mathlib.ir import Ops, Value

_MOST_PATCHES = 24

Patch = Callable[[Ops, Value, Value], Value]
"""From x and the result so far to a better result."""


def joined(builder: ProgramBuilder, axis: ProbeAxis, pieces: Sequence[tuple[Stretch, Draft]]) -> Iterator[Draft]:
    """One for each way to compare with zero, since those send the zeros and NaNs to different pieces."""
    costs = [piece.cost for _, piece in pieces]
    # An input between two probes goes to the costlier piece, which is likelier to reach that far.
    firsts = [
        float(axis.position[stretch[0]]) if left >= right else _next(float(axis.position[stretch[0] - 1]))
        for (stretch, _), left, right in zip(pieces[1:], costs, costs[1:], strict=False)
    ]
    name = "|x|" if axis.is_folded else "x"
    heads = [f"{name} < {first:.6g}: " for first in firsts] + ["else: " * bool(firsts)]
    description = tuple(
        head + piece.description[0] + " in float64" * piece.uses_float64
        for head, (_, piece) in zip(heads, pieces, strict=True)
    )
    at_zero = any(abs(first) < TINY for first in firsts) and not axis.is_folded and not axis.is_magnified
    for style in ("lt", "le", "bits") if at_zero and builder.platform.target else ("bits",):

        def code(ops: Ops, x: Value, style: str = style) -> Value:
            main = costs.index(max(costs))  # It gets the NaNs, which fail every comparison.
            y = pieces[main][1].code(ops, x)
            for k in reversed(range(main)):
                y = ops.select(_compare(ops, x, firsts[k], axis.is_folded, style, True), pieces[k][1].code(ops, x), y)
            for k in range(main + 1, len(pieces)):
                condition = _compare(ops, x, firsts[k - 1], axis.is_folded, style, False)
                y = ops.select(condition, pieces[k][1].code(ops, x), y)
            return y

        yield builder.draft(code, description, any(piece.uses_float64 for _, piece in pieces))


def overlaid(builder: ProgramBuilder, main: Draft, tiny: Draft) -> Draft:
    def code(ops: Ops, x: Value) -> Value:
        return ops.select(abs(x) < TINY, tiny.code(ops, x), main.code(ops, x))

    description = (*main.description, *(f"where |x| < 2^-125, {line}" for line in tiny.description))
    return builder.draft(code, description, main.uses_float64 or tiny.uses_float64)


def _next(x: float) -> float:
    return 0.0 if x == 0 and math.copysign(1, x) < 0 else float(np.nextafter(np.float32(x), np.float32(np.inf)))


def _compare(ops: Ops, x: Value, first: float, is_folded: bool, style: str, is_below: bool) -> Value:
    """Whether x lies below `first`, or whether it does not. Near zero, only bits compare the same under flushing."""
    if abs(first) >= TINY:
        position = abs(x) if is_folded else x
        return position < first if is_below else position >= first
    if style == "lt":
        return x < 0.0 if is_below else x >= 0.0
    if style == "le":
        return x <= 0.0 if is_below else x > 0.0
    bits = int(np.float32(first).view(np.uint32))
    if bits & F32.sign_mask:
        return x.bits > bits if is_below else x.bits <= bits
    position = magnitude(x) if is_folded else x.bitcast(I32)
    return position < bits if is_below else position >= bits


def patched(builder: ProgramBuilder, draft: Draft, probes: Probes) -> Draft | None:
    """None if too many probes fail. `probes` should hold NaNs too."""
    failed = builder.strict_failures(draft.program, probes)
    if np.count_nonzero(failed) > _MOST_PATCHES:
        return None
    while failed.any():
        for patch in _patches(probes, int(failed.argmax()), builder):

            def code(ops: Ops, x: Value, patch: Patch = patch, inner: Code = draft.code) -> Value:
                return patch(ops, x, inner(ops, x))

            trial = builder.draft(code, draft.description, draft.uses_float64)
            still = builder.strict_failures(trial.program, probes)
            if not (still & ~failed).any() and np.count_nonzero(still) < np.count_nonzero(failed):
                draft, failed = trial, still
                break
        else:
            return None
    return draft


def _patches(probes: Probes, at: int, builder: ProgramBuilder) -> Iterator[Patch]:
    """Ways to mend one input, of which the first may mend others too."""
    where = float(probes.x[at])
    result = float(round_to(probes.value[at], builder.allowance.fmt))
    if math.isnan(where):
        yield lambda ops, x, y: ops.select(x.eq(x), y, x if math.isnan(result) else result)
        return
    result = math.copysign(result, probes.sign[at]) if probes.sign[at] else result
    if result == 0:
        yield lambda ops, x, y: with_sign(abs(y) if ops.has("abs") else magnitude(y).bitcast(F32), x)
    if result == where:
        yield lambda ops, x, y: ops.select(abs(x).eq(abs(where)), x, y)
    yield lambda ops, x, y: ops.select(abs(x).eq(abs(where)), result, y)
    yield lambda ops, x, y: ops.select(x.bits.eq(int(np.float32(where).view(np.uint32))), result, y)


def with_nans(probes: Probes, result: float) -> Probes:
    """`result` is what they must give: NaN, unless the formula drops a NaN, as fmax does."""
    nan = np.array([np.nan, -np.nan])
    extra: dict[str, Array] = {"sign": np.zeros(2), "is_special": np.ones(2, bool)}
    extra |= dict.fromkeys(("value", "low", "high"), np.full(2, result))
    return replace(probes, **{name: np.r_[each, extra.get(name, nan)] for name, each in vars(probes).items()})
