"""One entry for each catalog function, in the file of its family."""

from mathlib.reference.entry import Entry, OnArrays, Real, Several
from mathlib.reference.families import (
    activations,
    algebraic,
    arithmetic,
    bessel,
    conversions,
    error_functions,
    exponential,
    gamma,
    hyperbolic,
    integers,
    log_space,
    parts,
    rounding,
    statistical,
    trigonometric,
)

_FAMILIES = (
    trigonometric,
    hyperbolic,
    exponential,
    algebraic,
    error_functions,
    gamma,
    bessel,
    statistical,
    activations,
    log_space,
    rounding,
    parts,
    arithmetic,
    conversions,
    integers,
)

ENTRIES: dict[str, Entry] = {name: entry for family in _FAMILIES for name, entry in family.ENTRIES.items()}


def entry_for(name: str, output: int) -> Real | OnArrays:
    entry = ENTRIES[name]
    return entry.outputs[output] if isinstance(entry, Several) else entry
