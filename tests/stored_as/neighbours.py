"""The promise of `stored_as`, checked against a list of the format's values, apart from the library's own gate."""

import functools

import numpy as np

from mathlib.core.floats import to_float64
from mathlib.core.formats import E8M0, NARROW, SIXTEEN_BIT

ROUNDED = [fmt for fmt in (*SIXTEEN_BIT, *NARROW) if fmt != E8M0]


@functools.cache
def values_of(fmt):
    """In order, with one more at each end, which stands for overflow."""
    sizes = to_float64(np.arange(fmt.max_bits + 1, dtype=fmt.storage.numpy).view(fmt.numpy))
    sizes = np.append(sizes, 2 * sizes[-1] - sizes[-2])
    return np.concatenate([-sizes[:0:-1], sizes])


def stored(result, fmt):
    """By ml_dtypes' conversion of a float32, with overflow as in `values_of`."""
    values, result = values_of(fmt), np.asarray(result, np.float32)
    with np.errstate(all="ignore"):
        kept, wide = to_float64(result.astype(fmt.numpy)), to_float64(result)
    overflows = ~np.isnan(wide) & (~np.isfinite(kept) | (np.abs(wide) > (values[-1] + values[-2]) / 2))
    return np.where(overflows, np.copysign(values[-1], wide), np.where(np.isnan(wide), np.nan, kept))


def is_kept(result, exact, fmt, atol=0.0):
    values, kept = values_of(fmt), stored(result, fmt)
    inside = np.clip(np.nan_to_num(exact), values[0], values[-1])
    below, above = values[np.searchsorted(values, inside, "right") - 1], values[np.searchsorted(values, inside)]
    is_flushed = (np.abs(inside) < 2.0**-100) & (np.abs(kept) <= 2.0**-100)
    passes = (kept == below) | (kept == above) | is_flushed | (np.abs(kept - inside) <= atol)
    return np.where(np.isnan(exact), np.isnan(kept), passes)
