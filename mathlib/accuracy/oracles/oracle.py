"""What a candidate is compared with: a catalog function, or the user's own mpmath function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from mathlib.accuracy.inputs.covering import sample
from mathlib.accuracy.inputs.space import Space
from mathlib.accuracy.oracles import screens
from mathlib.accuracy.oracles.arrays import ArrayOracle
from mathlib.accuracy.oracles.formula import FormulaOracle
from mathlib.accuracy.oracles.kernel import KernelOracle
from mathlib.accuracy.oracles.user_reference import Table, UserReference
from mathlib.accuracy.results.gate import Gate
from mathlib.accuracy.results.measurement import SAMPLED_TABLE
from mathlib.catalog import Function, Signature
from mathlib.core.floats import Array, Rounding, to_float64
from mathlib.core.formats import DType, Format
from mathlib.reference import estimates
from mathlib.reference.truth import Truth, truth

_EXAMINED_INPUTS = 64


@dataclass(frozen=True)
class CatalogOracle:
    function: Function
    signature: Signature
    output: int = 0
    gate: Gate | None = None
    judged_symbols: frozenset[str] | None = None
    """The vendor's symbols that the candidate calls, which the screen must not. None if they are not known."""
    assumptions = ()

    @property
    def signed_zeros(self) -> bool:
        return not (self.gate and self.gate.atol)

    @property
    def result(self) -> DType:
        return self.signature.results[self.output]

    @property
    def rounding(self) -> Rounding:
        return self.function.rounding

    @property
    def is_quick(self) -> bool:
        """Whether the host can judge whole arrays, and not only one input at a time."""
        return not isinstance(self.result, Format) or self.result.bits <= 32

    def truth(self, args: tuple[float, ...]) -> Truth:
        return truth(self.function.name, self.signature, args, self.output)

    def estimate(self, arrays: Sequence[Array]) -> tuple[Array, Array] | None:
        return estimates.estimate(self.function.name, self.signature, arrays, self.output)

    def integers(self, arrays: Sequence[Array]) -> Array:
        """The results of a function that gives integers."""
        from mathlib import reference

        results = getattr(reference, self.function.name)(*arrays)
        return results[self.output] if self.function.outputs else results

    def screen(self, backend: str) -> str | None:
        return screens.source(self.function, self.signature, self.output, backend, self.judged_symbols)

    @property
    def table_data(self) -> Array:
        return np.zeros(1)


@dataclass(frozen=True)
class UserOracle:
    function: Callable[..., Any]
    signature: Signature
    table: Table | None = None
    gate: Gate | None = None
    limitations: tuple[str, ...] = ()
    """What `examined` found must be assumed of the function itself."""
    checks_table: bool = False
    """Whether the function is called at each input that is judged, as a check on the table."""
    output = 0
    rounding: ClassVar[Rounding] = "rn"
    signed_zeros = False  # mpmath has no negative zero

    @property
    def result(self) -> DType:
        return self.signature.results[0]

    @property
    def is_quick(self) -> bool:
        return self.table is not None

    @property
    def assumptions(self) -> tuple[str, ...]:
        is_trusted = self.table is not None and self.table.is_sampled and not self.checks_table
        return self.limitations + (SAMPLED_TABLE,) * is_trusted

    def examined(self, space: Space) -> UserOracle:
        """Raises CandidateError if the function does not gain precision with mpmath's."""
        boxes = sample(space, _EXAMINED_INPUTS, _EXAMINED_INPUTS, np.random.default_rng(0), with_edges=False)
        columns = [to_float64(array).tolist() for array in space.arrays(boxes.ordinals())]
        return replace(self, limitations=self.reference.assumptions(zip(*columns, strict=True)))

    @cached_property
    def reference(self) -> UserReference:
        return UserReference(self.function, self.signature)

    def truth(self, args: tuple[float, ...]) -> Truth:
        return self.reference.truth(args)

    def estimate(self, arrays: Sequence[Array]) -> tuple[Array, Array] | None:
        if self.table is None:
            return None
        x = to_float64(arrays[0])
        return self.reference.checked_estimate(self.table, x) if self.checks_table else self.table.estimate(x)

    def screen(self, backend: str) -> str | None:
        assert isinstance(self.result, Format)
        return screens.adapted(self.table.source, self.result) if self.table and not self.checks_table else None

    @property
    def table_data(self) -> Array:
        return self.table.data if self.table else np.zeros(1)


Oracle = CatalogOracle | UserOracle | FormulaOracle | ArrayOracle | KernelOracle
