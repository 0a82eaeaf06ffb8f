"""Fast float64 estimates, with error bounds, of results of at most 32 bits."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from mathlib import catalog
from mathlib.catalog import Signature
from mathlib.core.floats import Array, to_float64
from mathlib.core.formats import Format
from mathlib.reference.entry import Estimate, OnArrays, certain
from mathlib.reference.families import entry_for
from mathlib.reference.truth import truth

__all__ = ["estimate"]


def estimate(name: str, signature: Signature, arrays: Sequence[Array], output: int = 0) -> Estimate | None:
    """`value` and `error` with |exact - value| <= error, or None unless the result is a float of at most 32 bits.

    `error` is inf where nothing is known. Where it is 0, `value` is sure to round as the exact result does, in the
    function's rounding mode, and is special, far out of range, or within 2 float64 ULP.
    """
    fmt, entry = signature.results[output], entry_for(name, output)
    if not isinstance(fmt, Format) or fmt.bits > 32:
        return None
    if isinstance(entry, OnArrays):
        return certain(to_float64(entry.run(signature, *arrays)[output]))
    float64 = floats_to_float64(signature, arrays)
    with np.errstate(all="ignore"):
        value, error = entry.fast(*float64)
        error[~np.isfinite(value) | (np.abs(value) - error > 2 * fmt.max)] = 0
    if len(float64) == 1 and isinstance(signature.args[0], Format):
        _fill_special_values(name, signature, output, float64[0], value, error)
    return value, error


def floats_to_float64(signature: Signature, arrays: Sequence[Array]) -> list[Array]:
    return [to_float64(x) if isinstance(dtype, Format) else x for x, dtype in zip(arrays, signature.args, strict=True)]


def _fill_special_values(name: str, signature: Signature, output: int, x: Array, value: Array, error: Array) -> None:
    lowest, highest = catalog.FUNCTIONS[name].domain
    places = np.flatnonzero(~((x > lowest) & (x < highest)) | (x == 0))
    if not places.size:
        return
    value[places], error[places] = np.nan, 0
    places = places[(x[places] >= lowest) & (x[places] <= highest)]
    for edge in np.unique(x[places].view(np.int64)):
        alike = places[x[places].view(np.int64) == edge]
        value[alike] = _value_at_edge(name, signature, output, float(edge.view(np.float64)).hex())


@functools.cache
def _value_at_edge(name: str, signature: Signature, output: int, x: str) -> float:
    """At a zero or an end of the domain. `x` is in hex, since a cache would take -0.0 for 0.0."""
    rounded, value = truth(name, signature, (float.fromhex(x),), output)
    return rounded if value is None or rounded == 0 or math.isinf(rounded) else float(value)
