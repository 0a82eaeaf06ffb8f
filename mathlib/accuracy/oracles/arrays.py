"""The user's float64 array code as the reference. Its values are taken for exact, and results say so."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mathlib.accuracy.results.gate import Gate
from mathlib.accuracy.user_code import name_of
from mathlib.catalog import Signature
from mathlib.core.errors import CandidateError, UsageError
from mathlib.core.floats import Array, Rounding, to_float64
from mathlib.core.formats import Format
from mathlib.reference.precise import dyadic, round_dyadic
from mathlib.reference.truth import Truth, exactly

_PROBE = (0.75, -0.3, 2.5, 1.0)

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

    def __call__(self, *arrays: Any) -> Any:
        return self.function(*arrays)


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
    function: Callable[..., Any]
    signature: Signature
    library: str = "numpy"
    on_device: bool = False
    gate: Gate | None = None
    output = 0
    is_quick = True
    assumptions = ("the float64 values of the array reference are exact",)

    def placed(self, has_gpu: bool) -> ArrayOracle:
        """With the first kind of array that the function accepts."""
        if self.result.bits > 32:
            raise UsageError("an array_reference is float64 too, so it cannot judge float64. Use a formula or mpmath.")
        kinds = [("cupy", True), ("torch", True)] * has_gpu + [("numpy", False), ("torch", False)]
        failures = []
        for library, on_device in kinds:
            if library != "torch" or "torch" in sys.modules:
                oracle = replace(self, library=library, on_device=on_device)
                try:
                    oracle.estimate([np.roll(_PROBE, a) for a in range(len(self.signature.args))])
                except CandidateError as error:
                    failures.append(error)
                else:
                    return oracle
        raise CandidateError("\n".join(dict.fromkeys(map(str, failures)))) from failures[0].__cause__

    @property
    def signed_zeros(self) -> bool:
        return not (self.gate and self.gate.atol)

    @property
    def result(self) -> Format:
        (result,) = self.signature.results
        assert isinstance(result, Format)
        return result

    @property
    def rounding(self) -> Rounding:
        return "rn"

    def truth(self, args: tuple[float, ...]) -> Truth:
        (value,), _ = self.estimate([np.array([arg]) for arg in args])
        exact = exactly(float(value))
        return exact._replace(rounded=round_dyadic(*dyadic(exact.value), self.result)) if exact.value else exact

    def estimate(self, arrays: Sequence[Array]) -> tuple[Array, Array]:
        xp = _cupy() if self.on_device else np
        values = self._call(xp, [xp.array(to_float64(array)) for array in arrays])
        return (values.get() if self.on_device else values), np.zeros(len(values))

    def values_on_device(self, xp: Any, arrays: Sequence[Any]) -> Any:
        """From float64 arrays of the GPU's array module, which the function may overwrite."""
        return self._call(xp, arrays) if self.on_device else xp.asarray(self._call(np, [a.get() for a in arrays]))

    def screen(self, backend: str) -> str:
        return _SCREEN

    @property
    def table_data(self) -> Array:
        return np.zeros(1)

    def _call(self, xp: Any, arrays: Sequence[Any]) -> Any:
        name, torch = f"the reference {name_of(self.function)}", sys.modules.get("torch")
        is_torch = self.library == "torch" and torch is not None
        try:
            with np.errstate(all="ignore"):
                values = self.function(*(map(torch.from_dlpack, arrays) if is_torch and torch else arrays))
        except (Exception, SystemExit) as error:
            raise CandidateError(f"{name} raised {type(error).__name__} on {self.library} arrays: {error}") from error
        array_type = torch.Tensor if is_torch and torch else xp.ndarray
        if not isinstance(values, array_type) or tuple(values.shape) != arrays[0].shape or np.ma.is_masked(values):
            raise CandidateError(f"{name} must return a {self.library} array of its input's shape, with no mask.")
        if (dtype := str(values.dtype).removeprefix("torch.")) != "float64":
            raise CandidateError(f"{name} returned the dtype {dtype}. It must compute and return float64.")
        if is_torch:
            values = xp.from_dlpack(values.detach().contiguous().to("cuda" if self.on_device else "cpu"))
        return xp.ascontiguousarray(values)


def _cupy() -> Any:
    import cupy

    return cupy
