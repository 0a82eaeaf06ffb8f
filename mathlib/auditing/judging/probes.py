"""The inputs at which an expression is tried."""

from __future__ import annotations

import functools
import math

import numpy as np

from mathlib.auditing.judging.cases import Scenario
from mathlib.auditing.judging.floating import FloatValues, rounded
from mathlib.core.floats import Array, from_ordinals, to_float64, to_ordinals
from mathlib.core.formats import F32, F64, Format
from mathlib.core.numbers import Interval
from mathlib.formula import Call
from mathlib.formula.tree import walk

LARGEST_ORDINARY = 65504.0

_SPLITS, _ROUNDS, _MOST_EDGES = 32, 5, 48
_STEPS_AWAY = np.unique(np.round(2.0 ** np.arange(0, 22, 0.7))).astype(np.int64)


def probes_for(case: Scenario) -> list[Array]:
    """A column for each variable."""
    if len(case.ranges) == 2:
        x, y = (within(_for_pairs(), *each) for each in zip(case.formats, case.ranges, strict=True))
        return [each.ravel() for each in np.meshgrid(x, y)]
    x = within(spread(12), case.formats[0], case.ranges[0])
    tests = [test for conditions in case.guards for test, _ in conditions]
    nodes = {node for root in (case.code, *tests) for node in walk(root) if isinstance(node, Call)}
    return [within(np.r_[x, _beside_edges(nodes, x)], case.formats[0], case.ranges[0])]


@functools.cache
def spread(per_binade: int) -> Array:
    """So many in each everyday binade, with untidy bits; a few in the others; and the small whole numbers."""
    everyday = 2.0 ** ((np.arange(-26 * per_binade, 16 * per_binade) + 0.37) / per_binade)
    sizes = np.r_[
        everyday, 2.0 ** np.arange(-149, 128), 2.0 ** np.arange(-126.3, 128), 3, 5, 10, LARGEST_ORDINARY, F32.max
    ]
    return np.r_[-sizes, 0, sizes]


def within(values: Array, fmt: Format, span: Interval) -> Array:
    """Sorted, finite, in the format and in the range, with its ends."""
    fmt = F32 if fmt == F64 else fmt
    values, (lo, hi) = rounded(np.r_[values, span], fmt), rounded(np.array(span), fmt)
    return np.unique(values[(values >= lo) & (values <= hi) & np.isfinite(values)]) + 0.0


def decimals_inward(value: float) -> Array:
    """Numbers of three digits, through the decade that holds `value` and the next one toward 1."""
    decade = math.floor(math.log10(abs(value)))
    decades = (decade, decade - 1 if abs(value) >= 1 else decade + 1)
    return np.copysign(np.concatenate([np.arange(100, 1001) * 10.0 ** (each - 2) for each in decades]), value)


@functools.cache
def _for_pairs() -> Array:
    sizes = np.r_[2.0 ** np.arange(-13.6, 16, 2), 0.5, 1, 2, 3, 12, 18, 30, 46, 60, 90, 106, 130, 155, 760, 1e-24, 1e20]
    return np.r_[-sizes, 0, sizes]


def _beside_edges(nodes: set[Call], x: Array) -> Array:
    """Narrow failures begin where some step overflows, vanishes or changes sign. This closes in on each such place."""
    ordinals = to_ordinals(x, F32)[None, :]
    for _ in range(_ROUNDS):
        run = FloatValues([to_float64(from_ordinals(ordinals.ravel(), F32))])
        values = np.array([run[node] for node in nodes])
        states = np.where(np.isnan(values), 3, np.sign(values) * (1 + np.isinf(values)))
        changes = np.diff(states.reshape(len(nodes), *ordinals.shape), axis=2).any(axis=0)
        lo, hi = ordinals[:, :-1][changes], ordinals[:, 1:][changes]
        nearest = np.argsort(np.abs(np.abs(lo) - to_ordinals(1.0, F32)), kind="stable")[:_MOST_EDGES]
        lo, hi = lo[nearest, None], hi[nearest, None]
        if not lo.size:
            return np.empty(0)
        ordinals = lo + (hi - lo) * np.arange(_SPLITS + 1) // _SPLITS
    beside = np.concatenate([lo, lo - _STEPS_AWAY, lo + _STEPS_AWAY], axis=1).ravel()
    return to_float64(from_ordinals(np.clip(beside, *to_ordinals([-F32.max, F32.max], F32)), F32))
