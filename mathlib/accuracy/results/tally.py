"""What a set of inputs showed. Tallies merge to the same result in any order and grouping."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest

from mathlib.catalog.claim import Claim

WORST_KEPT = 5


@dataclass(frozen=True)
class Case:
    """One input, judged by mpmath. The four errors are 0 where a NaN, infinity or sign of zero is wrong."""

    args: tuple[float, ...]
    got: float
    expected: float
    """The correctly rounded result."""
    exact: str
    """The exact result to 20 decimal digits."""
    ulp: float = 0.0
    steps: int = 0
    abs: float = 0.0
    rel: float = 0.0
    """0 where the exact result is zero or subnormal."""
    gated: float = 0.0
    """The error as the measurement's gate counts it, if there is one."""

    def error(self, measure: str) -> float:
        return getattr(self, measure)

    @property
    def blows_up(self) -> bool:
        """Finite arguments gave NaN or an infinity, where the right result is finite."""
        return all(map(math.isfinite, (*self.args, self.expected))) and not math.isfinite(self.got)

    @property
    def identity(self) -> str:
        """Orders and tells apart inputs, NaNs and zeros included, so that ties never depend on the order of work."""
        return repr(self.args)


def worst_by(measure: str, cases: Iterable[Case | None]) -> Case | None:
    return min(filter(None, cases), key=lambda case: (-case.error(measure), -case.ulp, case.identity), default=None)


def most_telling(mismatches: Iterable[Case | None]) -> Case | None:
    """The smallest input that blows up, if any does."""

    def rank(case: Case) -> tuple[float, str]:
        return max(map(abs, case.args)) if case.blows_up else math.inf, case.identity

    return min(filter(None, mismatches), key=rank, default=None)


def worst_for(claim: Claim, cases: Iterable[Case | None]) -> Case | None:
    """The worst that the claim's atol does not excuse, or if it excuses all, the one that comes nearest to it."""
    known = list(filter(None, cases))
    return worst_by(claim.measure, (case for case in known if not claim.is_within_atol(case))) or worst_by("abs", known)


def worst_few(cases: Iterable[Case]) -> tuple[Case, ...]:
    distinct = {case.identity: case for case in cases}
    return tuple(sorted(distinct.values(), key=lambda case: (-case.ulp, case.identity))[:WORST_KEPT])


def histogram_bin(steps: int) -> int:
    """Bins hold 0 steps, 1, 2, 3 to 4, 5 to 8, and so on."""
    return (steps - 1).bit_length() + 1 if steps else 0


@dataclass(frozen=True)
class Tally:
    """Each input is counted once: in the histogram, or as a special mismatch, flushed or unsettled."""

    histogram: tuple[int, ...] = ()
    special_mismatches: int = 0
    flushed: int = 0
    unsettled: int = 0
    """Inputs that the screen could not round with certainty, and that were too many for mpmath."""
    harmless: int = 0
    """Those of the unsettled inputs that cannot change the gate's verdict."""
    worst_cases: tuple[Case, ...] = ()
    """By ULP, worst first."""
    worst_steps: Case | None = None
    worst_abs: Case | None = None
    worst_rel: Case | None = None
    worst_gated: Case | None = None
    """The worst by the gate's measure, of the inputs that its atol does not excuse."""
    special_example: Case | None = None
    worst_by_claim: Mapping[Claim, Case] = field(default_factory=dict)
    binades: Mapping[int, float] = field(default_factory=dict)
    """The screen's largest error in ULP, to 4 digits and if 0.0001 or more, by binade of the overload's argument.

    Binade b >= 0 holds the floats whose exponent field is b, and -1 - b their negatives. For an integer argument,
    b is the bit length.
    """
    screen_disagreement: float = 0.0
    """The most by which mpmath differed from the screen on a recomputed input: in ULP, or relatively above 1 ULP."""
    shifted_ulp: tuple[float, ...] = ()
    """Emulation only: max_ulp with the modelled approximations moved down, then up, by their documented error."""
    shifted_steps: tuple[int, ...] = ()
    assumptions: tuple[str, ...] = ()
    """Those that came to light while measuring. `Setup` has the rest."""

    @property
    def inputs(self) -> int:
        return sum(self.histogram) + self.special_mismatches + self.flushed + self.unsettled

    @property
    def misrounded(self) -> int:
        return sum(self.histogram[1:])

    @property
    def max_ulp(self) -> float:
        return self.worst_cases[0].ulp if self.worst_cases else 0.0

    @property
    def max_steps(self) -> int:
        return self.worst_steps.steps if self.worst_steps else 0

    def merge(self, other: Tally) -> Tally:
        by_claim = {
            claim: worst_for(claim, (self.worst_by_claim.get(claim), other.worst_by_claim.get(claim)))
            for claim in {**self.worst_by_claim, **other.worst_by_claim}
        }
        return Tally(
            histogram=tuple(map(sum, zip_longest(self.histogram, other.histogram, fillvalue=0))),
            special_mismatches=self.special_mismatches + other.special_mismatches,
            flushed=self.flushed + other.flushed,
            unsettled=self.unsettled + other.unsettled,
            harmless=self.harmless + other.harmless,
            worst_cases=worst_few(self.worst_cases + other.worst_cases),
            worst_steps=worst_by("steps", (self.worst_steps, other.worst_steps)),
            worst_abs=worst_by("abs", (self.worst_abs, other.worst_abs)),
            worst_rel=worst_by("rel", (self.worst_rel, other.worst_rel)),
            worst_gated=worst_by("gated", (self.worst_gated, other.worst_gated)),
            special_example=most_telling((self.special_example, other.special_example)),
            worst_by_claim={claim: case for claim, case in by_claim.items() if case},
            binades={
                binade: max(self.binades.get(binade, 0), other.binades.get(binade, 0))
                for binade in sorted({*self.binades, *other.binades})
            },
            screen_disagreement=max(self.screen_disagreement, other.screen_disagreement),
            shifted_ulp=tuple(map(max, zip_longest(self.shifted_ulp, other.shifted_ulp, fillvalue=0.0))),
            shifted_steps=tuple(map(max, zip_longest(self.shifted_steps, other.shifted_steps, fillvalue=0))),
            assumptions=tuple(sorted({*self.assumptions, *other.assumptions})),
        )
