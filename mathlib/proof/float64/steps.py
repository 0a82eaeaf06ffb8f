"""The kinds of step that the analyses are made of."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from gmpy2 import mpq

from mathlib.algorithms.primitives.float64 import SHIFTER
from mathlib.proof.float64.evaluation import Evaluation, Known, Subject
from mathlib.proof.float64.forms import Rational, Taylor, Unproven, require, two_to
from mathlib.proof.float64.rounding import Quantity, ulp_exponent

EXCESS = mpq(1, 100)
"""ULPs of error before the last rounding, which adds at most half of one."""

_NARROWEST = 2.0**-16

Range = tuple[float, float]

_passed: set[object] = set()


def cover(low: float, high: float, claim: Callable[[float, float], object], pieces: int = 1) -> None:
    """Show a claim for every real number from `low` to `high`, halving each piece on which it fails."""
    pending = list(pairwise([low, *(low + (high - low) * n / pieces for n in range(1, pieces)), high]))
    while pending:
        start, end = pending.pop()
        try:
            claim(start, end)
        except Unproven as failure:
            is_one_sided = start > 0 or end < 0
            small, large = sorted((abs(start), abs(end)))
            if end - start <= _NARROWEST * (large if is_one_sided else 1):
                raise Unproven(f"{failure}, between {start!r} and {end!r}") from None
            is_wide = is_one_sided and large > 4 * small
            middle = math.copysign(math.sqrt(small) * math.sqrt(large), start) if is_wide else (start + end) / 2
            pending += [(start, middle), (middle, end)]


def once(step: Callable[[Subject], None], subject: Subject, given: Sequence[str], asked: Sequence[str]) -> None:
    """Take a step that touches only these values, unless it has passed on the same code in another function."""
    key = (step, subject.fingerprint(given, asked))
    if key not in _passed:
        step(subject)
        _passed.add(key)


def both_signs(low: float, high: float) -> Iterator[Range]:
    yield from ((low, high), (-high, -low))


def below(x: float) -> float:
    return math.nextafter(x, -math.inf)


def above(x: float) -> float:
    return math.nextafter(x, math.inf)


def require_accurate(name: str, truth: Taylor, run: Evaluation) -> None:
    """The named value is the float nearest to a number within EXCESS of the truth, in ULPs of the truth."""
    result = run[name]
    require(result.is_finite or result.unrounded is not None, "the result is finite")
    error = ((result.unrounded or result.form) - truth).magnitude
    ulps = error / two_to(ulp_exponent(truth.least_magnitude))
    if ulps > EXCESS:
        raise Unproven(f"the error before rounding may be {float(min(ulps, 2**999)):.3g} ULP")


def require_within(form: Taylor, bound: Rational | float, what: str) -> None:
    require(form.magnitude <= bound, f"{what} is at most {float(bound):.6g}")


def pair_near(name: str, truth: Taylor, error: Rational | float, low: float) -> dict[str, Quantity]:
    """Any pair of floats that is within `error` of the truth, and whose low part is at most `low`."""
    part = Taylor.within(low)
    return {f"{name} high": Quantity.of(truth - part + Taylor.within(error)), f"{name} low": Quantity.of(part)}


def require_pair_near(run: Evaluation, name: str, truth: Taylor, error: Rational | float, low: float) -> None:
    """The pair is one of those that `pair_near` stands for."""
    first, second = run.pair(name)
    require_within(first.form + second.form - truth, error, f"the error of the {name}")
    require(second.magnitude <= low, f"the low part of the {name} is small")


def whole_numbers(first: int, last: int, spacing: int = 1) -> tuple[Taylor, Quantity]:
    """Any whole k in a range, and the float that holds it: spacing (k + SHIFTER)."""
    k = Taylor.between(first, last)
    return k, Quantity.of((k + SHIFTER) * spacing)


def require_whole(shifted: Quantity, first: int, last: int, spacing: int = 1) -> Taylor:
    """The k of a float that `whole_numbers` stands for."""
    in_range = spacing * (first + int(SHIFTER)) <= shifted.low and shifted.high <= spacing * (last + int(SHIFTER))
    require(in_range and two_to(shifted.grain) >= spacing, f"k is a whole number from {first} to {last}")
    return shifted.form * mpq(1, spacing) - SHIFTER


def require_copy(subject: Subject, given: Mapping[str, Known], name: str, value: Quantity, sign: int = 1) -> None:
    """With these values given, the one with this name is sign times `value`."""

    def claim(run: Evaluation) -> None:
        copy = run[name] if sign == 1 else -run[name]
        is_same = (
            copy.form.equals(value.form) if value.is_finite and copy.is_finite else copy.low == copy.high == value.low
        )
        require(copy is value or is_same, f"the {name} is passed on unchanged")

    subject.check(given, claim)


def require_tiny_is_kept(subject: Subject, limit: float, over_x: Callable[[Taylor], Taylor]) -> None:
    """Below the limit the result is x, which is accurate since a ULP is more than 2^-53 of a number."""
    x = Quantity.between(-below(limit), below(limit))
    require_copy(subject, {"x": x}, "result", x)
    ratio = over_x(x.form)
    require_within(ratio - 1, EXCESS * two_to(-53) * ratio.least_magnitude, "the error of returning x")
