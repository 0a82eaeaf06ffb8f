"""The step of an online softmax, which Inductor's kernels call in place of their own, and the order of the steps."""

import math

import triton
import triton.language as tl

import mathlib.triton as ml


@triton.jit
def accumulate(greatest, total, x, PLAIN_EXP: tl.constexpr, RUN: tl.constexpr = 1):  # type: ignore[no-untyped-def]
    """Take x into `total`, the sum of exp(element - greatest) so far.

    x has an element for each sum or, if it is all from one row, a group of them. A group is made of runs of
    `RUN` neighbours, evenly spaced. Any length gives the sum. It is quickest if one thread has loaded the group.
    """
    if x.shape == total.shape:
        # Either x is the new maximum and the sum shrinks, or x's own term is small. So one exponential serves both.
        above = x - greatest
        # -inf - -inf is NaN, which the minimum turns into 1. A NaN in x lives on in the maximum.
        small = tl.minimum(_exp(-tl.abs(above), PLAIN_EXP), 1.0)
        total = tl.where(above > 0, tl.fma(total, small, 1.0), total + small)
        greatest = _greater(greatest, x)
    else:
        size: tl.constexpr = x.numel // total.numel
        groups = x.reshape(size // RUN, total.numel, RUN).permute(1, 0, 2).reshape(1, total.numel, size)
        before, greatest = greatest, _greater(greatest, tl.reduce(groups, 2, _greater))
        shift = tl.maximum(greatest, -3.4028234663852886e38)  # not -inf, for -inf - -inf is NaN
        terms = _exp(groups - shift[:, :, None], PLAIN_EXP)
        total = tl.fma(total, _exp(before - shift, PLAIN_EXP), tl.sum(terms, 2))
    return greatest, total


@triton.jit
def _exp(x, PLAIN: tl.constexpr):  # type: ignore[no-untyped-def]
    return ml.exp(x) if PLAIN else ml.exp2(x * 1.4426950408889634, rtol=2**-21)


@triton.jit
def _greater(a, b):  # type: ignore[no-untyped-def]
    return tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL)


@triton.constexpr_function
def even_stride(count: int) -> int:
    """Steps of this length, modulo `count`, reach every place once, and are spread evenly at every moment.

    That takes a fraction stride / count whose continued fraction has small terms, like the golden ratio's.
    """

    def terms(stride: int, whole: int) -> int:
        return whole // stride + terms(whole % stride, stride) if stride else 0

    strides = range(count // 3, min(count, count // 3 + 1000))
    return min((each for each in strides if math.gcd(each, count) == 1), key=lambda each: terms(each, count))


@triton.jit
def scatter(turn, block, LENGTH: tl.constexpr, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    """The offset in a row to take in place of `turn`, and the `block` for the next call. The first is 0.

    In order, a rising row would shrink the sum at every step, and the errors of those exponentials would add up.
    Scattered, it has a new maximum as seldom as a random row does. A last, short block keeps its place.
    """
    count: tl.constexpr = max(LENGTH // BLOCK, 1)
    now = block.to(tl.uint32)
    # The minimum changes nothing, but it shows the compiler that a whole block needs no mask.
    offset = tl.minimum(now, count - 1).to(tl.int32) * BLOCK
    ahead = now + even_stride(count)
    wrapped = tl.minimum(ahead, ahead - count)  # below 0, an unsigned number is huge
    return tl.where(turn < count * BLOCK, offset, turn), wrapped.to(tl.int32)
