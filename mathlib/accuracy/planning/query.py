"""What to measure, as the user asked for it. Building one checks all that can be checked without the catalog."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mathlib.core.errors import UsageError
from mathlib.core.numbers import Interval, is_real
from mathlib.core.request import Request

MAX_SAMPLES = 1 << 40
MAX_BUDGET = 1 << 50
MAX_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Query:
    functions: tuple[Any, ...] = ()
    """Names of functions or groups, `Expression`s, `FileFunction`s, callables and lowered `ir.Program`s."""
    dtypes: tuple[Any, ...] = ()
    against: Any = None
    target: str | None = None
    emulate: bool = False
    ocml: str | None = None
    via: str | None = None
    ftz: bool | None = None
    ranges: tuple[Interval | None, ...] = ()
    samples: int | None = None
    exhaustive: bool = False
    search: float | None = None
    budget: int | None = None
    seed: int = 0
    implementation: str | None = None
    result_dtype: Any = None
    request: Request | None = None
    """Held to as in a kernel: over its range, and with no excuse for flushing. It selects among library functions."""
    gate: Request | None = None
    """The tolerances that each input is judged by, if they are not those of `request`."""
    constants: Mapping[str, Any] | None = None
    """Values for the other parameters of the user's functions and reference."""

    def __post_init__(self) -> None:
        if self.request is not None and self.implementation is not None:
            raise UsageError("a request chooses the implementation. Drop one of them.")
        if self.gate is not None and (self.gate.max_ulp or 0) < 0:
            raise UsageError(f"max_ulp must be at least 0, not {self.gate.max_ulp:g}. Correct rounding is 0.5.")
        asked = [name for name in ("samples", "search", "budget") if getattr(self, name) is not None]
        if len(asked) + self.exhaustive > 1:
            raise UsageError("choose one of samples, exhaustive, search and budget.")
        for name, lowest, highest in (("samples", 1, MAX_SAMPLES), ("budget", 1, MAX_BUDGET), ("seed", 0, 2**63 - 1)):
            value = getattr(self, name)
            if value is None and name != "seed":
                continue
            if not (is_real(value) and lowest <= value <= highest and value % 1 == 0):
                raise UsageError(f"{name} must be a whole number from {lowest} to {highest:.2g}, not {value!r}.")
            object.__setattr__(self, name, int(value))
        if self.search is not None and not (is_real(self.search) and 0 < self.search <= MAX_SECONDS):
            raise UsageError(
                f"search must be a number of seconds above 0 and up to {MAX_SECONDS}, not {self.search!r}."
            )
