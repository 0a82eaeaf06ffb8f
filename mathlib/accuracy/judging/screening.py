"""What a judge hands back, and the rules that the host's and the device's judges share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np

from mathlib.accuracy.inputs.boxes import Boxes
from mathlib.core.floats import Array
from mathlib.core.formats import BF16, F32, TF32

WEAK = 1e-3
"""A screen is not used where it may be off by this many ULP, and by this fraction of the error or half its value."""
SETTLED_STEPS = 16
"""A result further off than this is misrounded whichever way a near tie falls, so mpmath is not asked."""
FLUSHABLE = frozenset({F32, BF16, TF32})
"""Flush-to-zero touches only float32's subnormals, which bfloat16 shares."""
FLUSH_SLACK = 4
"""Steps by which a flushing function may miss the value at zero, or the least normal number, and count as flushed."""
DEFERRED_LIMIT = 1 << 15
"""The most inputs that one launch may leave to mpmath. If there are more, all of them stay unsettled.

Inputs that are harmless to the gate have a list of their own, of the same size.
"""
HISTOGRAM_BINS = 66
MISROUNDED_ULP = 0.5 + 2.0**-53
"""The least error that a gate gives a misrounded result, so that the wrong side of a tie fails max_ulp=0.5."""


class Peak(IntEnum):
    """The inputs kept from each box."""

    ULP = 0
    STEPS = 1
    ABS = 2
    REL = 3
    EDGE = 4
    """The worst whose exact result is too near a power of two for the screen to know its ULP."""
    SPECIAL = 5
    """One with a wrong NaN, infinity or sign of zero: the smallest that blows up (see `Case`), else the first."""
    GATE = 6
    """The worst by the gate's measure, of those that may lie beyond its atol."""
    GATE_EDGE = 7
    """As EDGE, of those inputs."""


class Counter(IntEnum):
    """Positions in the totals, after the histogram's bins."""

    MISMATCHED = HISTOGRAM_BINS
    FLUSHED = HISTOGRAM_BINS + 1
    UNSETTLED = HISTOGRAM_BINS + 2
    HARMLESS = HISTOGRAM_BINS + 3
    """Unsettled too, but with no bearing on the gate."""
    DEFERRED = HISTOGRAM_BINS + 4
    DEFERRED_HARMLESS = HISTOGRAM_BINS + 5


COUNTERS = max(Counter) + 1


def record_type(arity: int) -> np.dtype:
    """An input with the candidate's result (as bits) and the screen's figure, which is negative if there is none."""
    return np.dtype([("value", np.float64), ("got", np.uint64), ("ordinals", np.int64, (arity,))])


@dataclass(frozen=True)
class Screening:
    """What a screen saw in some boxes. Its figures are estimates, until `certify` makes a `Tally` of them."""

    peaks: Array
    """Records, a row for each box and a column for each `Peak`."""
    totals: Array
    deferred: Array
    """Records of the unsettled inputs that mpmath should judge. Their value is 1 if they are harmless, else 0."""

    @classmethod
    def join(cls, parts: Sequence[Screening]) -> Screening:
        peaks, deferred = [part.peaks for part in parts], [part.deferred for part in parts]
        return cls(np.concatenate(peaks), np.sum([part.totals for part in parts], axis=0), np.concatenate(deferred))


class Judge(Protocol):
    def run(self, boxes: Boxes, settle_near_ties: bool = True) -> Screening: ...

    def apply(self, ordinals: Array) -> Array:
        """The candidate's results at these inputs, a row each."""
