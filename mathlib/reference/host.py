"""The `cpu` target: NumPy and SciPy, called as a kernel author would call them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mathlib.catalog import Signature
from mathlib.core.floats import Array, round_to
from mathlib.core.formats import DType, Format
from mathlib.reference.entry import Host
from mathlib.reference.families import ENTRIES

__all__ = ["HostOverload", "implementation"]


@dataclass(frozen=True)
class HostOverload:
    call: Callable[..., Any]
    """Arrays of the signature's types in; an array, or a tuple of them, of its result types out."""
    description: str
    kind: Literal["native", "promoted", "composed"]


def implementation(name: str, signature: Signature) -> HostOverload | None:
    """How NumPy or SciPy computes this overload, or None if neither has the function."""
    host = ENTRIES[name].host
    if host is None:
        return None

    def call(*arrays: Array) -> Any:
        with np.errstate(all="ignore"):
            pairs = zip(_outputs(host, arrays), signature.results, strict=True)
            results = tuple(_narrow(result, dtype) for result, dtype in pairs)
        return results if len(results) > 1 else results[0]

    computed = _outputs(host, tuple(np.empty(0, dtype.numpy) for dtype in signature.args))[0].dtype
    wanted = signature.results[0]
    if not isinstance(wanted, Format) or computed == wanted.numpy:
        return HostOverload(call, host.text, host.kind)
    kind: Literal["promoted", "composed"] = "promoted" if host.kind == "native" else "composed"
    return HostOverload(call, f"{host.text} in {computed.name}, rounded to {wanted}", kind)


def _outputs(host: Host, arrays: tuple[Array, ...]) -> tuple[Array, ...]:
    results = host.call(*arrays)
    return results if isinstance(results, tuple) else (results,)


def _narrow(result: Array, dtype: DType) -> Array:
    if isinstance(dtype, Format) and result.dtype != dtype.numpy:
        return round_to(result, dtype)
    return result.astype(dtype.numpy, copy=False)
