"""The error of one function, with everything needed to interpret and to repeat it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

from mathlib.accuracy.results.tally import Case, Tally
from mathlib.catalog.claim import Claim, Interval

Coverage = Literal["exhaustive", "sampled", "searched"]
Verdict = Literal["within", "exceeded", "mismatch", "undocumented", "not started"]

SCREEN_TOLERANCE = 2e-3
"""Twice what a screen may be off before it must defer to mpmath."""


@dataclass(frozen=True)
class Setup:
    """What was measured, and how. Measurements merge, and runs resume, only if this is equal."""

    function: str
    """A catalog name, with the output if there are several (`sincos.sin`), or the name of the user's function."""
    dtype: str
    arg_types: tuple[str, ...]
    target: str
    coverage: Coverage
    emulated: bool = False
    via: str = "cpp"
    """cpp, triton, numba, llvm (emulated), or the array library: numpy, cupy or torch."""
    ftz: bool = False
    ranges: tuple[Interval | None, ...] = ()
    """For each argument, the interval that it was limited to; empty if none was."""
    seed: int | None = None
    against: str | None = None
    """The reference, if it is not the function's own."""
    tier: float | None = None
    implementation: str | None = None
    binding: str | None = None
    """native, promoted or composed."""
    digest: str | None = None
    """Of the program that was measured."""
    bitcode: str | None = None
    """Emulation only: ocml's version."""
    approximations: tuple[str, ...] = ()
    """Emulation only: the modelled hardware approximations used. With none, every operation is exactly specified."""
    claims: tuple[Claim, ...] = ()


@dataclass(frozen=True)
class Measurement:
    """`max_ulp` is measured from the exact value and `max_steps` from the correctly rounded one.

    The figures are proven only if `is_proof`; otherwise they are lower bounds.
    """

    setup: Setup
    tally: Tally = field(default_factory=Tally)
    shards: tuple[tuple[int, int], ...] = ()
    """The number and input budget of each finished shard, in order."""
    partial: bool = False
    seconds: float = field(default=0.0, compare=False)
    """Spent in shards, without compilation."""

    @property
    def function(self) -> str:
        return self.setup.function

    @property
    def dtype(self) -> str:
        return self.setup.dtype

    @property
    def target(self) -> str:
        return self.setup.target

    @property
    def coverage(self) -> Coverage:
        return self.setup.coverage

    @property
    def emulated(self) -> bool:
        return self.setup.emulated

    @property
    def inputs(self) -> int:
        return self.tally.inputs

    @property
    def budget(self) -> int:
        """With the seed, this repeats a search."""
        return sum(size for _, size in self.shards)

    @property
    def max_ulp(self) -> float:
        return self.tally.max_ulp

    @property
    def max_steps(self) -> int:
        return self.tally.max_steps

    @property
    def max_abs(self) -> float:
        return self.tally.worst_abs.abs if self.tally.worst_abs else 0.0

    @property
    def max_rel(self) -> float:
        return self.tally.worst_rel.rel if self.tally.worst_rel else 0.0

    @property
    def misrounded(self) -> int:
        return self.tally.misrounded

    @property
    def special_mismatches(self) -> int:
        return self.tally.special_mismatches

    @property
    def flushed(self) -> int:
        return self.tally.flushed

    @property
    def unsettled(self) -> int:
        return self.tally.unsettled

    @property
    def worst(self) -> Case | None:
        """The input with the largest error in ULP; None if no input has a finite result."""
        return self.tally.worst_cases[0] if self.tally.worst_cases else None

    @property
    def screen_disagrees(self) -> bool:
        """mpmath contradicted the screen, which may therefore have passed over a worse input."""
        return self.tally.screen_disagreement > SCREEN_TOLERANCE

    @property
    def is_doubtful(self) -> bool:
        """The figures may be too low even for the inputs that were taken, so no gate should pass on them."""
        return self.screen_disagrees or (self.coverage == "exhaustive" and self.unsettled > 0)

    @property
    def judged_none(self) -> bool:
        return self.inputs == self.flushed + self.unsettled

    @property
    def is_proof(self) -> bool:
        return self.coverage == "exhaustive" and not self.partial and not self.is_doubtful

    @property
    def violations(self) -> dict[Claim, Case]:
        """Each claim that was exceeded, with the input that exceeds it most."""
        worst = self.tally.worst_by_claim
        return {c: worst[c] for c in self.setup.claims if c in worst and worst[c].error(c.measure) > c.bound}

    @property
    def verdict(self) -> Verdict:
        """`mismatch` is a wrong NaN, infinity or sign of zero."""
        if self.partial and not self.inputs:
            return "not started"
        if self.violations:
            return "exceeded"
        if self.special_mismatches:
            return "mismatch"
        applies = any(not claim.region or claim in self.tally.worst_by_claim for claim in self.setup.claims)
        return "within" if applies else "undocumented"

    @property
    def passes_check(self) -> bool:
        return self.verdict in ("within", "undocumented")

    def meets(self, max_ulp: float) -> bool:
        """Whether no error exceeds `max_ulp` and no special value is wrong. 0.5 means correctly rounded."""
        return self.max_ulp <= max_ulp and not self.special_mismatches and not (max_ulp <= 0.5 and self.misrounded)

    def merge(self, other: Measurement) -> Measurement:
        if other.setup != self.setup or dict(self.shards).keys() & dict(other.shards).keys():
            raise ValueError("only different shards of one setup can merge")
        return replace(
            self,
            tally=self.tally.merge(other.tally),
            shards=tuple(sorted(self.shards + other.shards)),
            partial=self.partial or other.partial,
            seconds=self.seconds + other.seconds,
        )

    def __repr__(self) -> str:
        return (
            f"<Measurement {self.function} {self.dtype} on {self.target}{' (emulated)' * self.emulated}: "
            f"max_ulp={self.max_ulp:.6g}, max_steps={self.max_steps}, special_mismatches={self.special_mismatches}, "
            f"{self.coverage}, {self.inputs} inputs>"
        )
