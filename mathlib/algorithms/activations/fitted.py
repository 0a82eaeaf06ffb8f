"""The variants that accuracy requests choose between. `python -m tools.fit_activations` has the fitter write them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mathlib.algorithms.primitives.listing import recipe
from mathlib.algorithms.variant import Variant
from mathlib.core.formats import F32, SIXTEEN_BIT, Format
from mathlib.core.request import Request
from mathlib.ir import Ops, Recipe, Value
from mathlib.ir.ops import as_tuple

FITTED = Path(__file__).parents[1] / "derived" / "activations.jsonl"

_RARE_PEAKS = ("silu", "gelu", "gelu_tanh", "silu_grad", "gelu_grad", "gelu_tanh_grad")


@dataclass(frozen=True)
class Rung:
    """One request, which the fitter is asked to meet for every activation and derivative."""

    name: str
    format: Format
    request: Request
    target: str
    """Whose instructions and costs the fitter works with. The code is offered on every GPU that can run it."""

    def __str__(self) -> str:
        return f"{self.format} {self.name}"

    def asked_of(self, function: str) -> Request:
        """The fitter checks only samples. For some functions the proof then finds a rarer, larger rounding error."""
        is_tight = (self.format, self.name) == (F32, "portable") and function in _RARE_PEAKS
        return replace(self.request, max_ulp=3.25) if is_tight else self.request

    def only_adds_atol_to(self, other: "Rung") -> bool:
        is_alike = (self.format, replace(self.request, atol=None)) == (other.format, replace(other.request, atol=None))
        return is_alike and (self.request.atol or 0) > (other.request.atol or 0)


RUNGS = (
    Rung("9-bits", F32, Request(rtol=2**-9), "sm_90"),
    Rung("12-bits", F32, Request(rtol=2**-12), "sm_90"),
    Rung("9-bits-no-tail", F32, Request(rtol=2**-9, atol=2**-20), "sm_90"),
    Rung("12-bits-no-tail", F32, Request(rtol=2**-12, atol=2**-20), "sm_90"),
    Rung("9-bits-coarse", F32, Request(rtol=2**-9, atol=2**-10), "sm_90"),
    *(Rung("hardware", fmt, Request(max_ulp=1), "sm_90") for fmt in SIXTEEN_BIT),
    *(Rung("portable", fmt, Request(max_ulp=0.5), "portable") for fmt in SIXTEEN_BIT),
    Rung("portable", F32, Request(max_ulp=4), "portable"),
    Rung("portable-no-tail", F32, Request(max_ulp=4, atol=2**-24), "portable"),
)


def stored() -> list[dict[str, Any]]:
    """What the fitter found for each function and rung."""
    return [json.loads(line) for line in FITTED.read_text(encoding="utf-8").splitlines()]


def _without_subnormal_results(code: Recipe) -> Recipe:
    """So that portable code gives the same bits whether or not the kernel flushes them."""

    def flushed(ops: Ops, x: Value) -> Value:
        (y,) = as_tuple(code(ops, x))
        return ops.select(abs(y) < 2.0**-100, 0.0, y)

    return flushed


def _variants() -> Iterator[Variant]:
    """Code that relies on an atol is offered only where that made it cheaper."""
    rungs = {(rung.format.name, rung.name): rung for rung in RUNGS}
    fits = [(rungs[row["format"], row["rung"]], row) for row in stored() if (row["format"], row["rung"]) in rungs]
    for rung, row in fits:
        rivals = (
            other for each, other in fits if other["function"] == row["function"] and rung.only_adds_atol_to(each)
        )
        if all(row["cost"] < rival["cost"] for rival in rivals):
            code = recipe(row["listing"].replace(";", "\n"), rung.format)
            if rung.target == "portable" and rung.request.atol:
                code = _without_subnormal_results(code)
            yield Variant(row["function"], rung.format, rung.name, code, (rung.request,))


VARIANTS = list(_variants())
