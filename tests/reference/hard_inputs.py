"""Inputs where a function of one argument is hardest: found from its values, not from a list."""

import numpy as np

from mathlib import reference
from mathlib.core.floats import from_ordinals, round_to, to_float64, to_ordinals

_GRID = np.concatenate([np.arange(0, 42, 0.4), [2.0**k for k in (-1074, -600, -149, -60, -8, 6, 7, 8, 10, 127, 1023)]])


def hard_inputs(function, fmt, limit):
    """The ordinals of up to `limit` places where the result changes sign, or becomes 0, subnormal, 1, inf or NaN."""

    def kind(ordinals):
        result = to_float64(getattr(reference, function.name)(from_ordinals(ordinals, fmt)))
        size = np.searchsorted([fmt.min_subnormal, fmt.min_normal, 1, np.inf], np.abs(result), side="right")
        return np.where(np.isnan(result), -1, 2 * size + np.signbit(result))

    grid = np.unique(to_ordinals(round_to(np.concatenate([-_GRID, _GRID]), fmt), fmt))
    kinds = kind(grid)
    changes = np.flatnonzero(kinds[:-1] != kinds[1:])
    changes = np.random.default_rng(0).permutation(changes)[:limit]
    low, high = grid[changes], grid[changes + 1]
    while (high - low > 1).any():
        middle = low + (high - low) // 2
        same = kind(middle) == kinds[changes]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return high


def around(ordinals, fmt, offsets):
    """The finite values at these offsets from each ordinal."""
    last = fmt.infinity_bits - 1
    return from_ordinals(np.unique(np.clip(np.add.outer(ordinals, offsets), ~last, last)), fmt)
