"""The formula as typed, mended in the two places where formulas usually fail.

Far out, a step overflows or meets inf times 0, so x is clamped, or the function's limit takes over. Beside a zero,
terms cancel, so the tangent takes over. That costs less than a piece of its own, which has a cut on either side.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mathlib.algorithms.primitives.sums import in_floats
from mathlib.core.formats import F32
from mathlib.fitting.analysis.probes import Probes
from mathlib.fitting.analysis.shape import Shape
from mathlib.fitting.analysis.tails import Tail
from mathlib.fitting.forms.parts import Argument
from mathlib.fitting.forms.steps import Traced
from mathlib.fitting.search.assembly import patched
from mathlib.fitting.search.builder import Draft, ProgramBuilder
from mathlib.ir import Value

Body = Callable[[Traced, Value], Value | float]

_Tangent = tuple[float, float, float]

_MOST_ZEROS = 2


class _End(NamedTuple):
    """What is done beyond `at`: x is clamped there, or with a `limit` that is the result. If infinite, nothing."""

    at: float
    limit: float | None = None


def repaired(builder: ProgramBuilder, typed: Body, shape: Shape, probes: Probes) -> Iterator[Draft]:
    """The drafts that pass every probe. `probes` should hold NaNs too."""
    zeros = [each.at for each in shape.landmarks if each.at and each.power == 1]
    tangents = [tangent for at in zeros[:_MOST_ZEROS] if (tangent := _tangent(at, probes))]

    def draft(ends: Sequence[_End], used: Sequence[_Tangent] = ()) -> Draft:
        clamped = [end.at for end in ends if end.limit is None]
        clamp = max((-math.inf, *(at for at in clamped if at < 0))), min((math.inf, *(at for at in clamped if at > 0)))

        def body(m: Traced, x: Value) -> Value:
            y = m.value(typed(m, Argument(m, x, clamp).signed))
            for at, slope, reach in used:
                high, low = in_floats(at, bits=F32.precision)
                y = m.ops.select(abs(x - high) < reach, m.fma(x - high, slope, -low * slope), y)
            for at, limit in ends:
                y = y if limit is None else m.ops.select(x < at if at < 0 else x > at, limit, y)
            return y

        words = [
            f"{'x clamped' if limit is None else f'{limit:g}'} beyond {at:g}"
            for at, limit in ends
            if abs(at) < math.inf
        ]
        words += [f"the tangent at {at:.4g}" for at, *_ in used]
        return builder.draft(builder.code(body, F32), (", with ".join(["the formula as typed", *words]),))

    def cheapest_end(side: int) -> _End:
        reach, limit = _limit_reached(side, probes)
        far, untouched = probes[side * probes.x >= reach], _End(side * math.inf)
        vanishing = max((shape.tail(side) or Tail()).vanishes_at, reach)
        options = dict.fromkeys((untouched, _End(side * reach), _End(side * vanishing), _End(side * reach, limit)))
        return next((end for end in options if not builder.failures(draft([end]).program, far).any()), untouched)

    ends = [cheapest_end(-1), cheapest_end(1)]
    for used in dict.fromkeys(((), tuple(tangents))):
        if mended := patched(builder, draft(ends, used), probes):
            yield mended


def _limit_reached(side: int, probes: Probes) -> tuple[float, float]:
    """The |x| beyond which the function is well within the tolerance of its limit, or infinity; and that limit."""
    own = probes[(side * probes.x > 0) & np.isfinite(probes.x)]
    if not len(own):
        return math.inf, 0.0
    limit = own.value[np.abs(own.x).argmax()]
    differs = ~(np.abs(own.value - limit) <= own.tolerance / 16)
    reach = float(np.abs(own.x[differs]).max(initial=1.0))
    return (float(math.ceil(reach)), float(np.float32(limit))) if reach < 2.0**20 else (math.inf, 0.0)


def _tangent(at: float, probes: Probes) -> _Tangent | None:
    """The zero, the slope there, and half of how far from it the tangent stays within the tolerance."""
    near = probes[(np.abs(probes.x - at) < abs(at) / 8) & (np.abs(probes.x - at) > abs(at) * 2.0**-20)]
    if not len(near):
        return None
    distance = near.x - at
    slope = float((near.value / distance)[np.abs(distance).argmin()])
    strays = ~(np.abs(slope * distance - near.value) <= near.tolerance)
    return at, slope, float(np.float32(np.abs(distance[strays]).min(initial=abs(at) / 8) / 2))
