"""What is right where a narrow format cannot hold the exact result. kernels/narrow.cuh applies the same rules.

Beyond the format's range, both of the OCP's conversions are right: the nearest finite value, and the infinity or NaN
that overflow gives. An error is measured from that finite value. A format with no NaN may give anything for one.
An integer format must saturate, so the exact result is clamped to its range.
"""

import math

import numpy as np

from mathlib.accuracy.judging.gating import overflow_threshold
from mathlib.core.floats import Array
from mathlib.core.formats import Format, WholeFormat
from mathlib.reference.truth import Truth, exactly


def estimate_in_range(value: Array, error: Array, got: Array, fmt: Format) -> tuple[Array, Array]:
    """The estimate to judge the float64 `got` by. Beside an end of the range it is unknown, which calls for mpmath."""
    if isinstance(fmt, WholeFormat):
        is_free = np.isnan(value) & (error < math.inf)
        is_outside = np.isinf(value) | (value - error > fmt.max) | (value + error < fmt.min)
        return np.where(is_free, got, np.clip(value, fmt.min, fmt.max)), np.where(is_free | is_outside, 0, error)
    size, top = np.abs(value) if fmt.specials.signed else value, float(overflow_threshold(fmt))
    bottom = -math.inf if fmt.specials.zero else fmt.min_normal / 2
    is_known = (error < math.inf) | np.isinf(value)
    is_unsure = np.isfinite(value) & ((np.abs(size - top) <= error) | (np.abs(size - bottom) <= error))
    is_outside = ((size > top) | (size < bottom)) & ~is_unsure
    overflowed = got == np.copysign(math.inf, value) if fmt.specials.infinity else np.isnan(got)
    is_free = (is_outside & overflowed) | (np.isnan(value) & is_known & (not fmt.has_nan))
    lowest = -fmt.max if fmt.specials.signed else fmt.min_normal
    value = np.where(is_free, got, np.where(is_outside, np.clip(value, lowest, fmt.max), value))
    return value, np.where(is_free | is_outside, 0, np.where(is_unsure, math.inf, error))


def truth_in_range(truth: Truth, got: float, fmt: Format) -> Truth:
    """Likewise. `truth` is rounded as if the format had a sign, a zero and no limit but its largest exponent."""
    rounded = truth.rounded
    if math.isnan(rounded):
        return truth if fmt.has_nan else exactly(got)
    if isinstance(fmt, WholeFormat):
        exact = rounded if truth.value is None else truth.value
        if not fmt.min <= exact <= fmt.max:
            return exactly(fmt.max if exact > 0 else fmt.min)
        return truth._replace(rounded=rounded + 0.0)
    is_low = not fmt.specials.zero and rounded < fmt.min_normal
    if abs(rounded) <= fmt.max and not is_low:
        return truth._replace(rounded=0.0) if rounded == 0 and not fmt.has_negative_zero else truth
    overflowed = got == math.copysign(math.inf, rounded) if fmt.specials.infinity else math.isnan(got)
    return exactly(got if overflowed else fmt.min_normal if is_low else math.copysign(fmt.max, rounded))
