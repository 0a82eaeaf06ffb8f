"""sin and cos, of every argument.

Both are +-sin r with |r| about pi / 2 at most: sin x = (-1)^k sin(x - k pi) and cos x = (-1)^k sin(x - (k - 1/2) pi).
No float64 comes within 2^-61 of a multiple of pi / 2, so r needs an absolute error of about 2^-124.
"""

import math
from functools import partial

from mpmath import mp

from mathlib.algorithms.float64.parts import analysed, low_word, one_over
from mathlib.algorithms.primitives.float64 import SHIFTER
from mathlib.algorithms.primitives.labels import label
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.sums import (
    Pair,
    constant,
    fast_two_sum,
    horner_in_pairs,
    in_floats,
    multiply,
    multiply_add,
    two_product,
)
from mathlib.core.formats import F64
from mathlib.ir import Ops, Value

HUGE = 2.0**30
"""From here on, three floats of pi are too few."""

CHUNK_BITS = 48
_WINDOW = 5
"""Chunks of 1 / pi that one argument needs."""
_LEVELS = (2.0**52, 2.0, 2.0**-44, 2.0**-90)
"""A product is cut into multiples of these, and a rest. Sums of such parts are exact."""

_PI = in_floats(lambda: mp.pi, count=3)

FROM_SEVENTH = Polynomial(
    "sin from r^7, float64",
    lambda z: -sum((-z) ** n / math.factorial(2 * n + 7) for n in range(30)),
    (0.0, 2.4675),
    63,
    F64,
    weight=lambda z: z**3,
)


def _chunks(count: int) -> list[float]:
    """The digits of 1 / pi in base 2^CHUNK_BITS, each as a fraction of the base."""
    with mp.workprec(CHUNK_BITS * (count + 2)):
        return [int(mp.ldexp(1 / mp.pi, CHUNK_BITS * (n + 1))) % 2**CHUNK_BITS / 2**CHUNK_BITS for n in range(count)]


_CHUNKS = _chunks((F64.emax - 53) // CHUNK_BITS + _WINDOW)


def _window(ops: Ops, size: Value) -> tuple[Value, list[Value]]:
    """Skip the leading chunks of 1 / pi, whose product with `size` is even, and scale `size` down to match.

    With no table to index, each of five steps skips a fixed number of chunks or none.
    """
    chunks = [ops.const(chunk, F64) for chunk in _CHUNKS]
    for step in (16, 8, 4, 2, 1):
        skips = size >= 2.0 ** (53 + CHUNK_BITS * step)
        size = ops.select(skips, size * 2.0 ** (-CHUNK_BITS * step), size)
        moved = [ops.select(skips, later, chunk) for chunk, later in zip(chunks, chunks[step:], strict=False)]
        chunks = (moved + chunks[len(moved) :])[: _WINDOW + step - 1]
    return size, chunks


def _half_turns(ops: Ops, size: Value) -> list[Value]:
    """size / pi minus an even number, as a multiple of 2^-44, a multiple of 2^-90 and a rest."""
    size, chunks = _window(ops, size)
    parts: list[list[Value]] = [[] for _ in range(len(_LEVELS) + 1)]
    for place, chunk in enumerate(chunks):
        limit = 2.0 ** (53 + CHUNK_BITS * (1 - place))
        terms = two_product(size * 2.0 ** (-CHUNK_BITS * place), chunk)
        for term, bound in zip(terms, (limit, limit * 2.0**-53), strict=True):
            for level, unit in enumerate(_LEVELS):
                if bound >= unit:
                    part = (term + SHIFTER * unit) - SHIFTER * unit
                    parts[level].append(label("even", part) if unit >= 2 else part)
                    term = term - part
            parts[-1].append(term)
    return [sum(level[1:], level[0]) for level in parts[2:]]


def _nearest(estimate: Value, cosine: bool) -> tuple[Value, Value]:
    """The k or k - 1/2 nearest to an estimate of x / pi, and k + SHIFTER."""
    shifted = label("shifted", (estimate + 0.5 if cosine else estimate) + SHIFTER)
    return (shifted - SHIFTER) - 0.5 if cosine else shifted - SHIFTER, shifted


def _reduce_huge(ops: Ops, size: Value, cosine: bool) -> tuple[Value, Value, Value]:
    coarse, fine, rest = _half_turns(ops, size)
    multiple, shifted = _nearest(coarse, cosine)
    high, low = fast_two_sum(label("coarse", coarse - multiple), label("fine", fine))
    high, low = multiply(Pair(high, low + label("rest", rest)), constant(size, (_PI[0], _PI[1]))).parts
    return high, low, shifted


def _reduce(ops: Ops, size: Value, cosine: bool) -> tuple[Value, Value, Value]:
    multiple, shifted = _nearest(ops.fma(size, 1 / math.pi, 0.0), cosine)
    first = ops.fma(multiple, -_PI[0], size)
    second, low = two_product(multiple, -_PI[1])
    high, lost = fast_two_sum(first, second)
    low = ops.fma(multiple, -_PI[2], low) + lost
    if cosine:  # the first step is exact only from 1 on
        low = low + ops.fma(size * 0.5, 2.0, -ops.fma(multiple, _PI[0], first))
    return high, low, shifted


def _sine(ops: Ops, x: Value, cosine: bool) -> Value:
    size = label("size", abs(x))
    high, low, shifted = ops.branch(
        size >= HUGE, partial(_reduce_huge, ops, size, cosine), partial(_reduce, ops, size, cosine)
    )
    r = Pair(high, low)
    square = multiply(r, r)
    series = horner_in_pairs(square, [one_over(-6), one_over(120)], FROM_SEVENTH(square.high))
    y = label("sine", multiply_add(multiply(square, r), series, r).rounded())
    is_odd = (low_word(label("k", shifted)) & 1).ne(0)
    return ops.select(is_odd if cosine else is_odd ^ (x < 0.0), -y, y)


def sin(ops: Ops, x: Value) -> Value:
    return ops.select(abs(x) < 2.0**-30, x, _sine(ops, x, cosine=False))


def cos(ops: Ops, x: Value) -> Value:
    return _sine(ops, x, cosine=True)


VARIANTS = [analysed("sin", sin), analysed("cos", cos)]
