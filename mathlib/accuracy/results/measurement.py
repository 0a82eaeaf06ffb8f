"""The error of one function, with everything needed to interpret and to repeat it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from mathlib.accuracy.results.gate import Gate
from mathlib.accuracy.results.shards import Shards
from mathlib.accuracy.results.tally import Case, Tally
from mathlib.catalog.claim import Claim, Interval
from mathlib.core.errors import UsageError
from mathlib.core.formats import WHOLE, find_format

Coverage = Literal["exhaustive", "sampled", "searched"]
Verdict = Literal["within", "exceeded", "mismatch", "undocumented", "not started"]

SCREEN_TOLERANCE = 2e-3
"""Twice what a screen may be off before it must defer to mpmath."""

SAMPLED_TABLE = "the reference has no feature between the points at which its table was checked"
KERNEL_IS_EXACT = "the reference kernel's results are exact"
UNREPEATABLE = "the function repeats its results, though a second call gave others"
FLUSH_HINT = (
    "A subnormal may have been flushed to zero. A max_ulp gate excuses that only if you ask, with ftz=True or --ftz, "
    "and only in float32 and bfloat16. For tiny results, an atol also does."
)


def modelling(instructions: Sequence[str]) -> tuple[str, ...]:
    """The assumption that modelled instructions amount to, if there are any."""
    names = ", ".join(instructions)
    return (f"the hardware's approximate instructions match their models ({names})",) if names else ()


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
    """cpp, triton, numba, llvm (emulated), or the array library: numpy, cupy, torch or jax."""
    ftz: bool = False
    ranges: tuple[Interval | None, ...] = ()
    """For each argument, the interval that it was limited to; empty if none was."""
    seed: int | None = None
    against: str | None = None
    """The reference, if it is not the function's own."""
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
    result_dtype: str | None = None
    """The type of the result, if it is not `dtype`. ULPs are this type's."""
    request: str | None = None
    """The request that selected the implementation, as `--request` spells it."""
    gate: Gate | None = None
    assumptions: tuple[str, ...] = ()
    """What the figures take on trust. Each completes the sentence "It assumes that"."""
    tier: float | None = None
    """Only in stored reports that predate requests. Their `request` says the same."""

    @property
    def modelling(self) -> tuple[str, ...]:
        return modelling(self.approximations)


@dataclass(frozen=True)
class Measurement:
    """`max_ulp` is measured from the exact value and `max_steps` from the correctly rounded one.

    The figures are proven only if `is_proof`. If `is_complete` they hold given the `assumptions`, and otherwise they
    are lower bounds.
    """

    setup: Setup
    tally: Tally = field(default_factory=Tally)
    shards: Shards = field(default_factory=Shards)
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
        return self.shards.budget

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
    def differing(self) -> int:
        """Results whose bits are not the expected ones. All NaNs are alike, and under an atol so are both zeros."""
        return self.misrounded + self.special_mismatches + self.flushed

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
    def gate_case(self) -> Case | None:
        """The worst input by the gate's measure, of those whose absolute error exceeds its atol."""
        return self.tally.worst_gated

    @property
    def gate_error(self) -> float:
        """The least `max_ulp` or `rtol` that passes beside the gate's atol; under atol alone, the least atol.

        It is infinite if a NaN, an infinity or a sign of zero is wrong.
        """
        if self.setup.gate is None:
            raise UsageError("this measurement has no gate. Give measure() max_ulp, rtol or atol.")
        return math.inf if self.special_mismatches else self.gate_case.gated if self.gate_case else 0.0

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the figures take on trust. With any, they are not a proof, but can still pass a gate."""
        return tuple(dict.fromkeys([*self.setup.assumptions, *self.setup.modelling, *self.tally.assumptions]))

    @property
    def screen_disagrees(self) -> bool:
        """mpmath contradicted the screen, which may therefore have passed over a worse input."""
        return self.tally.screen_disagreement > SCREEN_TOLERANCE

    @property
    def is_doubtful(self) -> bool:
        """The figures may be too low even for the inputs that were taken, so no gate should pass on them."""
        must_settle = self.coverage == "exhaustive" or self.setup.gate is not None
        varies = UNREPEATABLE in self.tally.assumptions
        return self.screen_disagrees or varies or (must_settle and self.unsettled > self.tally.harmless)

    @property
    def judged_none(self) -> bool:
        return self.inputs == self.flushed + self.unsettled - self.tally.harmless

    @property
    def is_decided(self) -> bool:
        """Whether a gate can rely on it for the inputs that were asked for."""
        return not (self.partial or self.is_doubtful or self.judged_none)

    @property
    def is_complete(self) -> bool:
        """Whether every input was taken and settled."""
        return self.coverage == "exhaustive" and not (self.partial or self.is_doubtful or self.unsettled)

    @property
    def is_proof(self) -> bool:
        return self.is_complete and not self.assumptions

    @property
    def violations(self) -> dict[Claim, Case]:
        """Each claim that was exceeded, with the input that exceeds it most."""
        worst = self.tally.worst_by_claim
        return {c: worst[c] for c in self.setup.claims if c in worst and c.is_exceeded_by(worst[c])}

    @property
    def verdict(self) -> Verdict:
        """`mismatch` is a wrong NaN, infinity or sign of zero."""
        if self.partial and not self.inputs:
            return "not started"
        if self.violations:
            return "exceeded"
        if self.special_mismatches:
            return "mismatch"
        if self.setup.gate and not self.setup.claims:
            return "exceeded" if self.fails_gate else "within"
        applies = any(not claim.region or claim in self.tally.worst_by_claim for claim in self.setup.claims)
        return "within" if applies else "undocumented"

    @property
    def passes_check(self) -> bool:
        return self.verdict in ("within", "undocumented")

    @property
    def fails_gate(self) -> bool:
        """Whether an input was found that fails the tolerances that it was measured with."""
        return self.setup.gate is not None and (self.special_mismatches > 0 or self.gate_error > self.setup.gate.bound)

    @property
    def passes_gate(self) -> bool:
        """Whether every input that was taken surely meets those tolerances. One in doubt neither passes nor fails."""
        return self.setup.gate is None or (self.is_decided and not self.fails_gate)

    @property
    def fails_by_flushing(self) -> bool:
        """Whether an input that fails the gate has a subnormal argument, or got zero for a subnormal result."""
        gate, case = self.setup.gate, self.gate_case
        failing = [self.tally.special_example, case if gate and case and case.gated > gate.bound else None]
        return self.fails_gate and not self.flushed and any(map(self._suggests_flushing, filter(None, failing)))

    def _suggests_flushing(self, case: Case) -> bool:
        lost_result = case.got == 0 and _is_tiny(case.expected, self.setup.result_dtype or self.dtype)
        return lost_result or any(map(_is_tiny, case.args, self.setup.arg_types))

    def merge(self, other: Measurement) -> Measurement:
        if other.setup != self.setup or self.shards.overlap(other.shards):
            raise ValueError("only different shards of one setup can merge")
        return replace(
            self,
            tally=self.tally.merge(other.tally),
            shards=Shards.of_runs(self.shards.runs + other.shards.runs),
            partial=self.partial or other.partial,
            seconds=self.seconds + other.seconds,
        )

    def __repr__(self) -> str:
        return (
            f"<Measurement {self.function} {self.dtype} on {self.target}{' (emulated)' * self.emulated}: "
            f"max_ulp={self.max_ulp:.6g}, max_steps={self.max_steps}, special_mismatches={self.special_mismatches}, "
            f"{self.coverage}, {self.inputs} inputs{''.join(f'; assumes that {each}' for each in self.assumptions)}>"
        )


def _is_tiny(number: float, dtype: str) -> bool:
    fmt = find_format(dtype)
    return fmt is not None and fmt not in WHOLE and 0 < abs(number) <= fmt.min_normal
