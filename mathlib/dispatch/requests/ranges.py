"""The warning that interpreters give when an argument breaks a request's `range`."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mathlib.catalog import Function
from mathlib.core.formats import parse_dtype
from mathlib.core.request import Request, spelled

if TYPE_CHECKING:
    from mathlib.core.floats import Array


class RangeWarning(RuntimeWarning):
    """An argument lies outside the range that the call promised, where a GPU's result is unspecified."""


def warn_outside(function: Function, request: Request, arrays: Sequence[Array], stacklevel: int) -> None:
    """Names the first offending value of each argument. A NaN offends no range. `stacklevel` counts from the caller."""
    from mathlib.core.floats import nearest_ends, to_float64

    for position, (param, array) in enumerate(zip(function.params, arrays, strict=True)):
        lo, hi = request.range_of(position)
        values, (first, last) = to_float64(array), nearest_ends((lo, hi), parse_dtype(array.dtype.name))
        if (outside := values[(values < first) | (values > last)]).size:
            warnings.warn(
                f"{function.name}: {param} = {outside[0].item()!r} is outside range=({spelled(lo)}, {spelled(hi)}), "
                "where a GPU's result is unspecified. Widen the range, or clamp the argument.",
                RangeWarning,
                stacklevel=stacklevel + 1,
            )
