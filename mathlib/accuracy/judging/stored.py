"""The error of a result once it is rounded to a gate's `stored_as`. kernels/gate.cuh applies the same rules.

Whatever overflow gives counts as the value one step beyond the format's largest. A format with no infinity may
saturate, so there both that and the largest value pass for every exact value beyond it. Where the exact value is
below `MAY_FLUSH`, so may the result be, and that counts as no error.
"""

import sys

import numpy as np
from numpy.typing import ArrayLike

from mathlib.accuracy.results.gate import Gate
from mathlib.core.floats import Array, ulp_exponent
from mathlib.core.formats import Format


def limits(fmt: Format) -> tuple[float, float]:
    """The greatest size of a rounded result, and of an exact value."""
    step = 2.0 ** (fmt.emax - fmt.precision + 1)
    beyond = min(fmt.max + step, sys.float_info.max)
    return beyond, beyond if fmt.specials.infinity else fmt.max + step / 2


def rounded(got: ArrayLike, fmt: Format) -> Array:
    """To nearest even, as float64."""
    beyond, _ = limits(fmt)
    clipped = np.clip(np.asarray(got, np.float64), -beyond, beyond)
    exponent = ulp_exponent(clipped, fmt)
    return np.asarray(np.ldexp(np.rint(np.ldexp(clipped, -exponent)), exponent))


def unit(gate: Gate, kept: Array, is_inward: Array | bool) -> Array:
    """What an error of 1 is, from a rounded result toward zero or away from it. It is at least what `atol` allows."""
    assert gate.stored_as is not None
    step = np.ldexp(1.0, ulp_exponent(np.where(is_inward, np.nextafter(kept, 0), kept), gate.stored_as))
    return np.asarray(np.maximum(step, gate.atol / gate.bound))
