"""What a family file says about one function."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from mathlib.catalog import Signature
from mathlib.core.floats import Array, to_float64
from mathlib.reference.brackets import Bracket

Estimate = tuple[Array, Array]
"""float64 values and bounds on their errors: 0 where a value is sure to round right, inf where nothing is known."""

LIBRARY_ERROR = 2.0**-46
"""Allowed relative error of a NumPy or SciPy float64 function: 64 to 128 ULP, six times the worst seen."""


@dataclass(frozen=True)
class Host:
    """What the `cpu` target measures: a NumPy or SciPy ufunc, or a formula built on them."""

    call: Callable[..., Any]
    description: str
    kind: Literal["native", "promoted", "composed"] = "native"


@dataclass(frozen=True)
class Real:
    """A real function, whose exact value is rounded once.

    `value` takes Python numbers; for a function of one argument, never a NaN or one outside the catalog's domain.
    It returns a float for a special value, a Fraction for any result that could be a rounding tie, or else an mpf good
    to all but the last few bits of `mp.prec`.

    `fast` takes float64 arrays that hold values of at most 32 bits, and returns an Estimate. For a function of one
    argument it need not be right at zeros, infinities or NaN, or outside the domain.
    """

    value: Callable[..., Any]
    fast: Callable[..., Estimate]
    host: Host | None = None
    bracket: Callable[..., Bracket] | None = None
    """A fast path for float64 too, which only IEEE operations have."""

    def without_host(self) -> "Real":
        """The entry of a hardware approximation of this function, of which NumPy has no version."""
        return replace(self, host=None)


@dataclass(frozen=True)
class Several:
    """A function whose outputs are those of other functions."""

    outputs: tuple[Real, ...]
    host: Host | None = None


@dataclass(frozen=True)
class OnArrays:
    """A function computed on whole arrays: `compute(signature, *arrays)`. Its results need no rounding."""

    compute: Callable[..., Any]
    host: Host | None = None

    def run(self, signature: Signature, *arrays: Array) -> tuple[Array, ...]:
        with np.errstate(all="ignore"):
            results = self.compute(signature, *arrays)
            pairs = zip(results if isinstance(results, tuple) else (results,), signature.results, strict=True)
            return tuple(result.astype(dtype.numpy) for result, dtype in pairs)


Entry = Real | Several | OnArrays


def numpy_host(name: str) -> Host:
    return Host(getattr(np, name), f"numpy.{name}")


def scipy_host(name: str) -> Host:
    return Host(lambda *arrays: getattr(scipy_special(), name)(*arrays), f"scipy.special.{name}")


def formula_host(call: Callable[..., Any], description: str) -> Host:
    return Host(call, description, "composed")


def scipy_special() -> Any:
    """`scipy.special`, loaded on first use: it takes longer to import than everything else here."""
    import scipy.special

    return scipy.special


def within(value: Array, relative: Array | float = LIBRARY_ERROR) -> Estimate:
    return value, np.abs(value) * relative


def near_half(x: Array, estimate: Estimate, toward: Array | float, below: float = 2.0**-60) -> Estimate:
    """For a function that at a tiny x is just beside x / 2, which is a tie for every other subnormal."""
    (value, error), tiny = estimate, np.abs(x) < below
    np.nextafter(x / 2, toward, out=value, where=tiny)
    error[tiny] = 0
    return value, error


def certain(value: Array) -> Estimate:
    return value, np.zeros_like(value)


def in_float64(compute: Callable[..., Any], host: Host | None = None) -> OnArrays:
    """The entry of a function of floats whose result does not depend on their format."""
    return OnArrays(lambda _, *arrays: compute(*map(to_float64, arrays)), host)


def from_library(value: Callable[..., Any], host: Host) -> Real:
    """The entry of a function whose host version, in float64, is within LIBRARY_ERROR everywhere."""
    return Real(value, lambda *arrays: within(host.call(*arrays)), host)
