"""Another kernel as the reference. Errors are measured from its results, which are taken for exact."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mathlib.accuracy.candidates.kinds import Candidate, HostRun
from mathlib.accuracy.gpu import Gpu
from mathlib.accuracy.results.gate import Gate
from mathlib.catalog import Signature
from mathlib.core.errors import UsageError
from mathlib.core.floats import Array, Rounding, to_float64
from mathlib.core.formats import Format
from mathlib.languages import language_of
from mathlib.reference.truth import Truth, exactly

# The device judge puts the reference's raw bits, 64 to a result, where a table would be.
_SCREEN = """
namespace sweep {
__device__ inline Estimate estimate(const double*, const double* bits) {
  return sure(Result::value((Word)bits_of(*bits)));
}
}
"""


class KernelReference:
    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function

    def __call__(self, *arrays: Any, **constants: Any) -> Any:
        return self.function(*arrays, **constants)


def kernel_reference(function: Callable[..., Any]) -> Any:
    """Mark an elementwise function of arrays as a kernel that `against` runs in the measured types.

    It also works as a decorator. A Triton or Numba function needs no mark.
    """
    if not callable(function):
        raise UsageError(f"kernel_reference takes a function, not {function!r}.")
    return function if isinstance(function, KernelReference) or language_of(function) else KernelReference(function)


@dataclass(frozen=True)
class KernelOracle:
    kernel: Candidate
    gpu: Gpu | None
    """Where the kernel runs."""
    assumptions: tuple[str, ...]
    gate: Gate | None = None
    output = 0
    rounding: ClassVar[Rounding] = "rn"
    is_quick = True

    @property
    def signature(self) -> Signature:
        return self.kernel.signature

    @property
    def signed_zeros(self) -> bool:
        return not (self.gate and self.gate.atol)

    @property
    def result(self) -> Format:
        (result,) = self.signature.results
        assert isinstance(result, Format)
        return result

    @functools.cached_property
    def _run(self) -> HostRun:
        return self.kernel.on_host(self.gpu)

    def truth(self, args: tuple[float, ...]) -> Truth:
        arrays = [np.array([arg]).astype(dtype.numpy) for arg, dtype in zip(args, self.signature.args, strict=True)]
        return exactly(float(self.estimate(arrays)[0][0]))

    def estimate(self, arrays: Sequence[Array]) -> tuple[Array, Array]:
        return to_float64(self._run(*(array.copy() for array in arrays))[0]), np.zeros(len(arrays[0]))

    def screen(self, backend: str) -> str | None:
        return _SCREEN if self.gpu else None

    @property
    def table_data(self) -> Array:
        return np.zeros(1)
