"""A judge of accuracy requests in a few lines of NumPy, which shares no code with the measuring engine's."""

import numpy as np

from mathlib import reference
from mathlib.catalog import Signature
from mathlib.core.floats import same_bits, to_float64, ulp_exponent
from mathlib.core.formats import parse_dtype
from mathlib.reference.estimates import estimate


def every_input(fmt):
    return np.arange(1 << 16, dtype=np.uint16).view(fmt.numpy)


class Judge:
    """Knows the right results of one function, of at most 32 bits, at these arguments."""

    def __init__(self, name, *args):
        self.args, self.rounded = args, getattr(reference, name)(*args)
        self.fmt = parse_dtype(self.rounded.dtype)
        signature = Signature(tuple(parse_dtype(arg.dtype) for arg in args), (self.fmt,))
        self.exact, self.doubt = estimate(name, signature, args)

    def failures(self, got, bound):
        """The arguments, inside the bound's range, at which `got` surely breaks it."""
        fmt, atol = self.fmt, bound.atol_in(self.fmt)
        rows = ~same_bits(got, self.rounded)
        for position, arg in enumerate(map(to_float64, self.args)):
            lo, hi = bound.range_of(position)
            rows &= ((lo <= arg) & (arg <= hi)) | (np.isnan(arg) & (not bound.range))
        got, rounded, exact = to_float64(got[rows]), to_float64(self.rounded[rows]), self.exact[rows]
        with np.errstate(all="ignore"):
            if bound.rtol is not None:  # Near overflow, an infinity stands for the nearest number that rounds to it.
                got = np.where(np.isinf(got), np.copysign(np.maximum(fmt.max, abs(exact)), got), got)
                allowed, is_ordinary = bound.rtol * abs(exact), np.isfinite(exact)
            else:
                allowed = np.ldexp(bound.max_ulp if (bound.max_ulp or 0) > 0.5 else 0.0, ulp_exponent(exact, fmt))
                is_ordinary = np.isfinite(rounded) & (bound.max_ulp != 0.5 or atol > 0)
            error = abs(got - exact) - np.where(np.isfinite(exact), self.doubt[rows], 0)
            passes = is_ordinary & (error <= np.maximum(allowed, atol)) & ((got != 0) | (rounded != 0) | (atol > 0))
        return [tuple(arg[rows][row] for arg in self.args) for row in np.flatnonzero(~passes)[:5]]
