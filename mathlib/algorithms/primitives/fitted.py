"""Variants that the fitter writes: a family lists them in `FITTED`, and `python -m tools.fit_variants` finds them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mathlib.algorithms.primitives.listing import recipe
from mathlib.algorithms.variant import RunsOn, Variant
from mathlib.core.formats import Format
from mathlib.core.request import Request
from mathlib.ir import Ops, Recipe, Value
from mathlib.ir.ops import as_tuple

STORED = Path(__file__).parents[1] / "derived" / "fitted.jsonl"

Key = tuple[str, ...]
Row = dict[str, Any]
KEY_FIELDS = ("function", "format", "request", "target")


@dataclass(frozen=True)
class Rung:
    """A bound that the fitter is to meet for a function of one argument."""

    function: str
    format: Format
    bound: Request
    target: str = "portable"
    """Whose instructions and costs the fitter works with."""
    asked: Request | None = None
    """A tighter request to give the fitter. It checks only samples, and so may miss a rare, larger error."""
    only_on: tuple[str, ...] = ()
    """By default, the code is offered on every GPU that can run it."""

    @property
    def key(self) -> Key:
        """The `KEY_FIELDS` of its row, so that a rung that is changed gets fitted again."""
        return self.function, self.format.name, str(self.asked or self.bound), self.target

    def only_adds_atol_to(self, other: "Rung") -> bool:
        return (
            (self.function, self.format, self.target) == (other.function, other.format, other.target)
            and (self.bound.atol or 0) > (other.bound.atol or 0)
            and replace(self.bound, atol=1.0) == replace(other.bound, atol=1.0)
        )


def stored() -> dict[Key, Row]:
    rows = map(json.loads, STORED.read_text(encoding="utf-8").splitlines())
    return {tuple(row[field] for field in KEY_FIELDS): row for row in rows}


def _zero_below(least: float, code: Recipe) -> Recipe:
    def flushed(ops: Ops, x: Value) -> Value:
        (y,) = as_tuple(code(ops, x))
        return ops.select(abs(y) < least, 0.0, y)

    return flushed


def fitted_variants(rungs: Sequence[Rung]) -> Iterator[Variant]:
    """Those that have code. One that relies on an atol is offered only where that made it cheaper."""
    rows = stored()
    fits = {rung: rows[rung.key] for rung in rungs if rung.key in rows}
    for rung, row in fits.items():
        rivals = (other for each, other in fits.items() if rung.only_adds_atol_to(each))
        if any(rival["cost"] <= row["cost"] for rival in rivals):
            continue
        code, is_portable = recipe(row["listing"].replace(";", "\n"), rung.format), rung.target == "portable"
        if is_portable and rung.bound.atol:  # so that it gives the same bits whether or not the kernel flushes
            code = _zero_below(min(rung.bound.atol / 2, 2.0**-100), code)
        runs_on: RunsOn = "hardware" if not is_portable else "ieee64" if "float64" in row["listing"] else "ieee32"
        yield Variant.of(rung.function, rung.format, runs_on, code, rung.bound, only_on=rung.only_on)
