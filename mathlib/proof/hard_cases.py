"""Turns the few inputs that a nearly correctly rounded recipe gets wrong into its corrections."""

from __future__ import annotations

import numpy as np

from mathlib import reference
from mathlib.algorithms.primitives.corrections import HardCases
from mathlib.core.errors import UnsupportedError
from mathlib.core.floats import Array, steps_between, to_float64
from mathlib.core.formats import parse_dtype

MOST_CASES = 48
"""A recipe that needs more comparisons than this needs a longer polynomial."""


def hard_cases(function: str, inputs: Array, got: Array, are_all: bool) -> HardCases:
    """From the inputs at which the recipe failed, and its results there. A proof then checks the corrected recipe."""
    fmt, expected = parse_dtype(inputs.dtype), getattr(reference, function)(inputs)
    sign = 1 << (fmt.bits - 1)
    is_small = np.abs(to_float64(got)) < np.abs(to_float64(expected))
    is_large = np.abs(to_float64(got)) > np.abs(to_float64(expected))
    groups = [set(inputs[side].view(fmt.storage.numpy).tolist()) for side in (is_small, is_large)]
    both_signs = any(groups) and all(group == {bits ^ sign for bits in group} for group in groups)
    too_small, too_large = (tuple(sorted(b for b in g if not (both_signs and b & sign))) for g in groups)
    is_one_step = (steps_between(got, expected, fmt) == 1) & (is_small | is_large)
    if not are_all or len(too_small) + len(too_large) > MOST_CASES or not is_one_step.all():
        raise UnsupportedError(
            f"{len(inputs)} or more inputs are wrong, such as {float(inputs[is_one_step.argmin()])}. At most "
            f"{MOST_CASES} can be corrected, each by one step: make the recipe more accurate."
        )
    return HardCases(too_small, too_large, both_signs)
