"""log, log2 and log1p, and the logarithm inside pow.

1. In each half of each binade, the program's k and f give x = 2^k (1 + f), with f small.
2. For any such k and f, the result is accurate.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

from gmpy2 import mpq

from mathlib.algorithms.float64.parts import TINY
from mathlib.algorithms.primitives.float64 import SQRT_HALF_WORD
from mathlib.core.formats import F64
from mathlib.proof.float64 import series
from mathlib.proof.float64.evaluation import Evaluation, Subject
from mathlib.proof.float64.forms import Rational, Taylor, require, two_to
from mathlib.proof.float64.rounding import Quantity
from mathlib.proof.float64.steps import (
    Range,
    above,
    below,
    both_signs,
    cover,
    once,
    pair_near,
    require_accurate,
    require_copy,
    require_pair_near,
    require_tiny_is_kept,
)

_FRACTIONS = (-0.2929, 0.41422)
"""The range of f."""
_SMALL = 2.0**-5
_KS = (-1074, 1024)
_TURN = mpq(SQRT_HALF_WORD % 2**20 + 2**20, 2**20)
"""About sqrt 2: where in a binade k rises."""
_F_ERROR, _F_LOW = 2.0**-100, 2.0**-52
"""Bounds on the error and on the low part of log1p's f, which is a pair of floats."""

Claim = Callable[[Taylor, Evaluation], None]
"""Takes the natural logarithm."""


def _float_at_most(x: Rational) -> float:
    return float(x) if float(x) <= x else below(float(x))


def _half_binades() -> Iterator[Range]:
    """Every finite float above zero is in one of these."""
    for exponent in range(-1074, 1024):
        first = math.ldexp(1, exponent)
        last = below(2 * first) if exponent < 1023 else F64.max
        turn = -_float_at_most(-_TURN * two_to(exponent))
        yield from ((low, high) for low, high in ((first, below(turn)), (turn, last)) if low <= high)


def _k_of(run: Evaluation) -> int:
    k = run["k"]
    require(k.low == k.high and k.grain >= 0 and _KS[0] <= k.low <= _KS[1], "k is one whole number")
    return int(k.low)


def _require_fraction(f: Taylor) -> None:
    low, high = f.bounds
    require(_FRACTIONS[0] <= low and high <= _FRACTIONS[1], "f is small")


def _split(subject: Subject) -> None:
    def claim(x: Quantity, run: Evaluation) -> None:
        f = run["f high"]
        require(f.form.equals(x.form * two_to(-_k_of(run)) - 1) and f.grain >= -53, "x = 2^k (1 + f)")
        _require_fraction(f.form)

    for low, high in _half_binades():
        x = Quantity.between(low, high)
        subject.check({"positive": x}, partial(claim, x))


def _series(subject: Subject, given: Callable[[Taylor, bool], dict[str, Quantity]], least: float, claim: Claim) -> None:
    """`given` takes f, and whether k is 0. Then |f| is at least `least`."""

    def on_piece(ks: list[tuple[int, int]], low: float, high: float) -> None:
        f = Taylor.between(low, high)
        logarithm = f * series.log1p_over_x(f)
        for first, last in ks:
            k = Taylor.between(first, last)
            values = {"k": Quantity.of(k, grain=0) if first else Quantity.exactly(0), **given(f, first == 0)}
            subject.check(values, partial(claim, k * series.LN2 + logarithm))

    cover(*_FRACTIONS, partial(on_piece, [(_KS[0], -1), (1, _KS[1])]), pieces=8)
    # Wide pieces are slow to fail, so the larger f start out in narrow ones.
    for low, high in both_signs(least, _SMALL):
        cover(low, high, partial(on_piece, [(0, 0)]))
    for low, high in ((_FRACTIONS[0], -_SMALL), (_SMALL, _FRACTIONS[1])):
        cover(low, high, partial(on_piece, [(0, 0)]), pieces=5)


def of_positive(subject: Subject, claim: Claim) -> None:
    """Make the claim for every finite x > 0. At 1, the logarithm that it gets is exactly 0."""
    x = Quantity.between(F64.min_subnormal, F64.max)
    require_copy(subject, {"x": x}, "positive", x)
    once(_split, subject, ["positive"], ["k", "f high"])
    _series(subject, lambda f, _: {"f high": Quantity.of(f, grain=-53)}, 2.0**-53, claim)
    subject.check({"x": Quantity.exactly(1)}, partial(claim, Taylor.of(0)))


def _passes_on_ordinary(subject: Subject, *domains: Range) -> None:
    ordinary = Quantity.between(-2000, 2000)
    for domain in domains:
        require_copy(subject, {"x": Quantity.between(*domain), "ordinary": ordinary}, "result", ordinary)


def log(subject: Subject) -> None:
    of_positive(subject, partial(require_accurate, "ordinary"))
    _passes_on_ordinary(subject, (F64.min_subnormal, F64.max))


def log2(subject: Subject) -> None:
    of_positive(subject, lambda logarithm, run: require_accurate("ordinary", logarithm * series.LOG2_E, run))
    _passes_on_ordinary(subject, (F64.min_subnormal, F64.max))


def _split_one_plus(subject: Subject) -> None:
    """The rounded 1 + x decides k, so each k has a sliver of arguments beside it that may go either way."""

    def claim(x: Quantity, run: Evaluation) -> None:
        k = _k_of(run)
        f = (x.form + 1) * two_to(-k) - 1
        _require_fraction(f)
        if k:
            require_pair_near(run, "f", f, _F_ERROR, _F_LOW)
        else:
            high, low = run.pair("f")
            require(high.form.equals(f) and not low.magnitude, "f is x")

    def on_piece(low: float, high: float) -> None:
        x = Quantity.between(low, high)
        subject.check({"x": x}, partial(claim, x))

    start = above(-1.0)
    for exponent in range(-53, 1024):
        for margin in (1 - two_to(-30), 1 + two_to(-30)):
            end = _float_at_most(_TURN * two_to(exponent) * margin - 1)
            if end >= start:
                on_piece(start, end)
                start = above(end)
    on_piece(start, F64.max)


def log1p(subject: Subject) -> None:
    def given(f: Taylor, is_x: bool) -> dict[str, Quantity]:
        return {"f high": Quantity.of(f), "f low": Quantity.exactly(0)} if is_x else pair_near("f", f, _F_ERROR, _F_LOW)

    require_tiny_is_kept(subject, TINY, series.log1p_over_x)
    _split_one_plus(subject)
    _series(subject, given, TINY, partial(require_accurate, "ordinary"))
    _passes_on_ordinary(subject, (above(-1.0), -TINY), (TINY, F64.max))
