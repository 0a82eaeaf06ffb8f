"""Correctly rounded results over flat arrays: the fast path first, then mpmath for what it leaves in doubt."""

from collections.abc import Sequence

import numpy as np

from mathlib.catalog import Function, Signature
from mathlib.core.floats import Array, Rounding, round_to
from mathlib.core.formats import F32, Format
from mathlib.reference.entry import OnArrays, Real
from mathlib.reference.estimates import estimate, floats_to_float64
from mathlib.reference.families import ENTRIES, entry_for
from mathlib.reference.truth import truth

_CHUNK = 1 << 15
"""Elements at a time, so that temporaries stay in the processor's cache."""


def evaluate(function: Function, signature: Signature, arrays: Sequence[Array]) -> tuple[Array, ...]:
    """Every output, for contiguous 1-D arrays of the signature's types."""
    entry = ENTRIES[function.name]
    results = tuple(np.empty(arrays[0].size, dtype.numpy) for dtype in signature.results)
    for start in range(0, arrays[0].size, _CHUNK):
        chunk = [array[start : start + _CHUNK] for array in arrays]
        if isinstance(entry, OnArrays):
            parts = entry.run(signature, *chunk)
        else:
            parts = tuple(_rounded(function, signature, chunk, output) for output in range(len(results)))
        for result, part in zip(results, parts, strict=True):
            result[start : start + _CHUNK] = part
    return results


def _rounded(function: Function, signature: Signature, arrays: list[Array], output: int) -> Array:
    fmt, entry = signature.results[output], entry_for(function.name, output)
    assert isinstance(fmt, Format)
    with np.errstate(all="ignore"):
        if estimated := estimate(function.name, signature, arrays, output):
            result, doubtful = _round_estimate(*estimated, fmt, function.rounding)
        elif isinstance(entry, Real) and entry.bracket:
            return entry.bracket(*floats_to_float64(signature, arrays)).rounded(function.rounding)
        else:
            result, doubtful = np.empty(arrays[0].size, fmt.numpy), np.ones(arrays[0].size, bool)
        if doubtful.any():
            result[doubtful] = _one_by_one(function, signature, [array[doubtful] for array in arrays], output)
    return result


def _round_estimate(value: Array, error: Array, fmt: Format, rounding: Rounding) -> tuple[Array, Array]:
    """The rounded values, and which of them are in doubt."""
    ends = (value - error, value + error)
    plain_cast = fmt == F32 and rounding == "rn"
    low, high = (end.astype(np.float32) if plain_cast else round_to(end, fmt, rounding) for end in ends)
    differ = low.view(fmt.storage.numpy) != high.view(fmt.storage.numpy)
    return low, (differ & (error != 0)) | (error == np.inf)


def _one_by_one(function: Function, signature: Signature, arrays: list[Array], output: int) -> Array:
    """Each distinct call is settled once: constant arrays and masked lanes are common."""
    bits = [
        array.view(dtype.storage.numpy).astype(np.uint64) for array, dtype in zip(arrays, signature.args, strict=True)
    ]
    _, first, inverse = np.unique(np.stack(bits, axis=1), axis=0, return_index=True, return_inverse=True)
    calls = zip(*(array[first].tolist() for array in arrays), strict=True)
    return np.array([truth(function.name, signature, args, output).rounded for args in calls])[inverse.ravel()]
