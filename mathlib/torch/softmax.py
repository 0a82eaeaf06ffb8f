"""The step of an online softmax, which Inductor's kernels call in place of their own."""

import triton
import triton.language as tl

import mathlib.triton as ml


@triton.jit
def accumulate(greatest, total, x, PLAIN_EXP: tl.constexpr):  # type: ignore[no-untyped-def]
    """Take x into `total`, the sum of exp(element - greatest) so far.

    Either x is the new maximum and the sum shrinks, or x's own term is small. So one exponential serves both.
    """
    above = x - greatest
    small = ml.exp(-tl.abs(above)) if PLAIN_EXP else ml.exp2(tl.abs(above) * -1.4426950408889634, rtol=2**-21)
    # -inf - -inf is NaN, which this turns into 1. A NaN in x lives on in the maximum.
    small = tl.minimum(small, 1.0)
    total = tl.where(above > 0, tl.fma(total, small, 1.0), total + small)
    return tl.maximum(greatest, x, propagate_nan=tl.PropagateNan.ALL), total
