"""The `cpu` target: NumPy and SciPy, called as a kernel author would call them."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from mathlib.catalog import Signature
from mathlib.core.floats import Array, round_to
from mathlib.core.formats import DType, Format
from mathlib.reference.entry import Host
from mathlib.reference.families import ENTRIES


def implementation(name: str, signature: Signature) -> Host | None:
    """How NumPy or SciPy computes this overload, or None if neither has the function.

    The call takes arrays of the signature's types, and gives an array, or a tuple of them, of its result types.
    """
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
        return replace(host, call=call)
    kind: Literal["promoted", "composed"] = "promoted" if host.kind == "native" else "composed"
    return Host(call, f"{host.description} in {computed.name}, rounded to {wanted}", kind)


def _outputs(host: Host, arrays: tuple[Array, ...]) -> tuple[Array, ...]:
    results = host.call(*arrays)
    return results if isinstance(results, tuple) else (results,)


def _narrow(result: Array, dtype: DType) -> Array:
    if isinstance(dtype, Format) and result.dtype != dtype.numpy:
        return round_to(result, dtype)
    return result.astype(dtype.numpy, copy=False)
