"""sin and cos. With m = k for sin and k - 1/2 for cos, and r = |x| - m pi, the result is (-1)^k sin r.

1. No float from 1 on is within 2^-61 of a multiple of pi / 2, so r is never smaller than that.
2. Either reduction finds a whole k that leaves |r| at most about pi / 2.
3. For any such k and r, the result is accurate. Below 1, the program is followed from end to end.
"""

from dataclasses import replace
from functools import cache, partial

from gmpy2 import mpq

from mathlib.algorithms.float64.trigonometric import CHUNK_BITS, HUGE
from mathlib.algorithms.primitives.float64 import SHIFTER
from mathlib.core.formats import F64
from mathlib.proof.float64 import series
from mathlib.proof.float64.evaluation import Evaluation, Subject
from mathlib.proof.float64.forms import Rational, Taylor, require, two_to
from mathlib.proof.float64.rounding import Quantity
from mathlib.proof.float64.steps import (
    below,
    both_signs,
    cover,
    require_accurate,
    require_copy,
    require_tiny_is_kept,
    require_whole,
    require_within,
    whole_numbers,
)

_TINY = 2.0**-30
_LEAST_TURNS, _MOST_TURNS = 2.0**-62.7, 0.500001
"""The range of |r| / pi."""
_LAST_K = 2**29
_FINE, _REST, _TURNS_ERROR = 2.0**-41, 2.0**-86, 2.0**-130
"""The huge reduction gives r / pi as coarse + fine + rest. These limit the last two, and the error of the sum."""
_COARSE_GRAIN = -44


@cache
def closest_approach() -> Rational:
    """A lower bound on the distance of x / pi from a multiple of 1/2, for any float x >= 1.

    With x = n 2^e and n < 2^53, no n brings n 2^(e+1) / pi closer to a whole number than the denominator of the last
    convergent of the continued fraction below 2^53 does. Euclid's algorithm yields that distance as a remainder.
    """
    inverse, distances = series.INVERSE_PI, []
    for exponent in range(-52, 972):
        ratio = inverse.centre * two_to(exponent + 1)
        larger, remainder = ratio.denominator, ratio.numerator % ratio.denominator
        earlier, denominator = 0, 1
        while (following := earlier + larger // remainder * denominator) < 2**53:
            earlier, denominator, larger, remainder = denominator, following, remainder, larger % remainder
        distances.append(mpq(remainder, ratio.denominator) / 2 - inverse.radius * two_to(exponent + 53))
    return min(distances)


def _sine_of_turns(turns: Taylor) -> Taylor:
    r = turns * series.PI
    return r * series.sin_over_x(r)


def _below_one(subject: Subject, cosine: bool) -> None:
    def on_piece(low: float, high: float) -> None:
        size = Quantity.between(low, high)
        truth = series.cos(size.form) if cosine else size.form * series.sin_over_x(size.form)

        def claim(run: Evaluation) -> None:
            shifted = run["k"]
            require_whole(shifted, 0, 1)
            for k in range(int(shifted.low - SHIFTER), int(shifted.high - SHIFTER) + 1):
                given = {"size": size, "shifted": Quantity.exactly(SHIFTER + k)}
                subject.check(given, partial(require_accurate, "sine", truth * (-1) ** k))

        subject.check({"size": size}, claim)

    cover(0.0 if cosine else _TINY, 1.0, on_piece)


def _moderate_reduction(subject: Subject, offset: float) -> None:
    size = Quantity.between(1.0, below(HUGE))

    def claim(run: Evaluation) -> None:
        k = require_whole(run["k"], 0, _LAST_K)
        require_within(size.form * series.INVERSE_PI - k + offset, _MOST_TURNS, "|r| / pi")

    subject.check({"size": size}, claim)


def _huge_reduction(subject: Subject, offset: float) -> None:
    def claim(size: Quantity, skipped: int, run: Evaluation) -> None:
        # The leading bits of 1 / pi add an even number, as do the parts that the program drops.
        leading = series.INVERSE_PI.centre // two_to(-skipped) * two_to(-skipped)
        dropped = list(run.each("even"))
        require((not leading or size.grain > skipped) and all(part.grain > 0 for part in dropped), "parts are even")
        k = require_whole(run["k"], -16, 16)
        turns = size.form * (series.INVERSE_PI - leading) - sum((part.form for part in dropped), k) + offset
        coarse, fine, rest = run["coarse"], run["fine"], run["rest"]
        require_within(coarse.form + fine.form + rest.form - turns, _TURNS_ERROR, "the error of r / pi")
        require_within(turns, _MOST_TURNS, "|r| / pi")
        require(coarse.grain >= _COARSE_GRAIN and fine.magnitude <= _FINE and rest.magnitude <= _REST, "parts are cut")

    start = HUGE
    for skipped in range(0, F64.emax - 52, CHUNK_BITS):
        end = min(53 + skipped + CHUNK_BITS, F64.emax + 1)
        size = Quantity.between(start, below(2.0 ** (end - 1) * 2))
        subject.check({"size": size}, partial(claim, size, skipped))
        start = 2.0 ** (end - 1) * 2


def _series(subject: Subject, offset: float, low: float, high: float) -> None:
    turns = Taylor.between(low, high)
    claim = partial(require_accurate, "sine", _sine_of_turns(turns))
    k, shifted = whole_numbers(0, _LAST_K)
    subject.check({"size": Quantity.of((k - offset + turns) * series.PI, 1.0, below(HUGE)), "shifted": shifted}, claim)
    fine, rest = Taylor.within(_FINE), Taylor.within(_REST)
    coarse = Quantity.of(turns - fine - rest + Taylor.within(_TURNS_ERROR), grain=_COARSE_GRAIN)
    parts = {"coarse": coarse, "fine": Quantity.of(fine), "rest": Quantity.of(rest)}
    subject.check({"size": Quantity.between(HUGE, F64.max), **parts}, claim)


def _signs(subject: Subject, cosine: bool) -> None:
    sine, (_, shifted) = Quantity.between(-1, 1), whole_numbers(-16, _LAST_K)
    for size in (Quantity.between(0, below(HUGE)), Quantity.between(HUGE, F64.max)):
        require_copy(subject, {"size": size, "shifted": shifted}, "k", shifted)
    for ends, sign in zip(both_signs(0.0 if cosine else _TINY, F64.max), (1, -1), strict=True):
        x = Quantity.between(*ends)
        require_copy(subject, {"x": x}, "size", x, sign)
        for parity in (0, 1):
            given = {"x": x, "sine": sine, "k": replace(shifted, last_bit=parity)}
            require_copy(subject, given, "result", sine, (1 if cosine else sign) * (-1) ** parity)


def _analyse(subject: Subject, cosine: bool) -> None:
    offset = 0.5 if cosine else 0.0
    require(closest_approach() >= _LEAST_TURNS, "r is not tiny")
    _signs(subject, cosine)
    _below_one(subject, cosine)
    _moderate_reduction(subject, offset)
    _huge_reduction(subject, offset)
    for low, high in both_signs(_LEAST_TURNS, _MOST_TURNS):
        cover(low, high, partial(_series, subject, offset))


def sin(subject: Subject) -> None:
    require_tiny_is_kept(subject, _TINY, series.sin_over_x)
    _analyse(subject, cosine=False)


def cos(subject: Subject) -> None:
    _analyse(subject, cosine=True)
