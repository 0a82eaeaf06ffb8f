"""The user's float64 array code as the reference. Its values are taken for exact, and results say so."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mathlib.accuracy.candidates.user import ArrayCandidate
from mathlib.accuracy.gpu import Gpu
from mathlib.accuracy.results.gate import Gate
from mathlib.catalog import Signature
from mathlib.core.errors import UsageError
from mathlib.core.floats import Array, Rounding, to_float64
from mathlib.core.formats import Format
from mathlib.reference.precise import dyadic, round_dyadic
from mathlib.reference.truth import Truth, exactly

# The device judge puts the reference's values where a table would be.
_SCREEN = """
namespace sweep {
__device__ inline Estimate estimate(const double*, const double* value) { return sure(*value); }
}
"""


class ArrayReference:
    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function

    def __call__(self, *arrays: Any, **constants: Any) -> Any:
        return self.function(*arrays, **constants)


def array_reference(function: Callable[..., Any]) -> ArrayReference:
    """Mark an elementwise function of float64 torch, CuPy or NumPy arrays as a reference for `against`.

    It also works as a decorator. Its float64 results are taken for exact, so where it cancels or overflows, so does the
    reference; a formula does not. It can judge results of at most 32 bits.
    """
    if not callable(function):
        raise UsageError(f"array_reference takes a function of arrays, not {function!r}. A formula needs no wrapper.")
    return function if isinstance(function, ArrayReference) else ArrayReference(function)


@dataclass(frozen=True)
class ArrayOracle:
    code: ArrayCandidate
    """From float64 to float64."""
    signature: Signature
    gpu: Gpu | None
    """Where the code runs."""
    gate: Gate | None = None
    output = 0
    rounding: ClassVar[Rounding] = "rn"
    is_quick = True
    assumptions = ("the float64 values of the array reference are exact",)

    @property
    def signed_zeros(self) -> bool:
        return not (self.gate and self.gate.atol)

    @property
    def result(self) -> Format:
        (result,) = self.signature.results
        assert isinstance(result, Format)
        return result

    def truth(self, args: tuple[float, ...]) -> Truth:
        (value,), _ = self.estimate([np.array([arg]) for arg in args])
        exact = exactly(float(value))
        return exact._replace(rounded=round_dyadic(*dyadic(exact.value), self.result)) if exact.value else exact

    def estimate(self, arrays: Sequence[Array]) -> tuple[Array, Array]:
        return self.code.on_host(self.gpu)(*(np.array(to_float64(each)) for each in arrays))[0], np.zeros(
            len(arrays[0])
        )

    def values_on_device(self, xp: Any, arrays: Sequence[Any]) -> Any:
        """From float64 arrays of the GPU's array module, which the function may overwrite."""
        if self.gpu:
            return self.code.call(xp, arrays)[0]
        return xp.asarray(self.code.call(np, [each.get() for each in arrays])[0])

    def screen(self, backend: str) -> str:
        return _SCREEN

    @property
    def table_data(self) -> Array:
        return np.zeros(1)
