"""The formula as typed, mended in the two places where formulas usually fail.

Far out, a step overflows or meets inf times 0, so x is held where the function has reached its limit. Beside a zero,
terms cancel, so the tangent takes over. That costs less than a piece of its own, which has a cut on either side.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from mathlib.core.formats import F32
from mathlib.ir import Value
from mathlib.synthesis.fit.analysis.probes import Probes
from mathlib.synthesis.fit.analysis.shape import Shape
from mathlib.synthesis.fit.forms.machine import Machine, split
from mathlib.synthesis.fit.forms.parts import Argument
from mathlib.synthesis.fit.search.assembly import Draft, patched
from mathlib.synthesis.fit.search.builder import Builder

Body = Callable[[Machine, Value], Value | float]

_MOST_ZEROS = 2


def repaired(builder: Builder, typed: Body, shape: Shape, probes: Probes) -> Iterator[Draft]:
    """The drafts that pass every probe. `probes` should hold NaNs too."""
    zeros = [each.at for each in shape.landmarks if each.at and each.power == 1]
    tangents = [tangent for at in zeros[:_MOST_ZEROS] if (tangent := _tangent(at, probes))]
    lows, highs = (dict.fromkeys((side * math.inf, side * _limit_reached(side, probes))) for side in (-1, 1))
    for clamp, used in itertools.product(itertools.product(lows, highs), dict.fromkeys(((), tuple(tangents)))):

        def body(m: Machine, x: Value, clamp: tuple[float, float] = clamp, used: tuple = used) -> Value:
            y = m.value(typed(m, Argument(m, x, clamp).signed))
            for at, slope, reach in used:
                high, low = split(at)
                y = m.ops.select(abs(x - high) < reach, m.fma(x - high, slope, -low * slope), y)
            return y

        code = builder.code(body, F32)
        program = builder.program(code)
        held = [f"with x held from {clamp[0]:.4g} to {clamp[1]:.4g}"] * any(map(math.isfinite, clamp))
        description = ", ".join(["the formula as typed", *held, *(f"with the tangent at {at:.4g}" for at, *_ in used)])
        if draft := patched(builder, Draft(code, program, builder.cost(program), (description,), False), probes):
            yield draft


def _limit_reached(side: int, probes: Probes) -> float:
    """An |x| whose result is well within the tolerance of every input beyond it, or infinity if there is none."""
    own = probes[(side * probes.x > 0) & np.isfinite(probes.x)]
    if not len(own):
        return math.inf
    limit = own.value[np.abs(own.x).argmax()]
    differs = ~(np.abs(own.value - limit) <= own.tolerance / 16)
    reach = float(np.abs(own.x[differs]).max(initial=1.0))
    return math.ceil(reach) if reach < 2.0**20 else math.inf


def _tangent(at: float, probes: Probes) -> tuple[float, float, float] | None:
    """The zero, the slope there, and half of how far from it the tangent stays within the tolerance."""
    near = probes[(np.abs(probes.x - at) < abs(at) / 8) & (np.abs(probes.x - at) > abs(at) * 2.0**-20)]
    if not len(near):
        return None
    distance = near.x - at
    slope = float((near.value / distance)[np.abs(distance).argmin()])
    strays = ~(np.abs(slope * distance - near.value) <= near.tolerance)
    return at, slope, float(np.float32(np.abs(distance[strays]).min(initial=abs(at) / 8) / 2))
