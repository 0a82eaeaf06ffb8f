"""What a fit is made for: a target's instructions and costs, or IEEE operations alone."""

from __future__ import annotations

from dataclasses import dataclass

from mathlib.backend.cost import Costs
from mathlib.core.errors import UsageError
from mathlib.core.targets import Target, parse_target
from mathlib.dispatch import BACKENDS
from mathlib.ir.hardware import Hardware

_TYPICAL = {"cuda": "90", "hip": "gfx942"}
"""The architecture assumed where only a back end is named. Portable code is ranked by NVIDIA's costs."""
_EMITTED = {
    "cuda": (
        *(
            "exp2",
            "log2",
            "reciprocal",
            "sqrt",
            "rsqrt",
            "tanh",
            "sin",
            "cos",
            "abs",
            "min_nan",
            "max_nan",
            "add",
            "mul",
            "fma",
        ),
        *("exp2_subnormal", "log2_subnormal", "sqrt_subnormal", "rsqrt_subnormal", "div_subnormal"),
    ),
    "hip": ("exp2", "log2", "reciprocal", "sqrt", "rsqrt"),
}
"""The instructions that every emitter can spell."""


@dataclass(frozen=True, eq=False)
class Platform:
    target: Target | None
    """None for portable code."""
    hardware: Hardware
    costs: Costs

    @property
    def backend(self) -> str | None:
        return self.target.backend if self.target else None

    def __str__(self) -> str:
        return str(self.target or "portable")


def platform_of(spelling: str | Target) -> Platform:
    if str(spelling).strip().lower() in ("portable", "cpu"):
        return Platform(None, Hardware(), BACKENDS["cuda"].architecture(_TYPICAL["cuda"]).costs)
    try:
        target = parse_target(spelling)
    except UsageError:
        raise UsageError(f"unknown target {spelling!r}. Use cuda, sm_90, hip, gfx942 or portable.") from None
    architecture = BACKENDS[target.backend].architecture(target.arch or _TYPICAL[target.backend])
    table = architecture.hardware
    instructions = {name: table.instructions[name] for name in _EMITTED[target.backend] if name in table.instructions}
    return Platform(target, Hardware(instructions, table.merges_product_into_float16), architecture.costs)
