"""An assertion that names the input on which it fails."""

import numbers
from collections.abc import Callable, Iterator
from typing import Any

from mathlib import accuracy
from mathlib.accuracy.results.measurement import Measurement
from mathlib.accuracy.results.tally import Case
from mathlib.core.errors import UsageError
from mathlib.core.floats import decimal_and_hex


def assert_max_ulp(
    fn: Any, against: str | Callable[..., Any] | None = None, max_ulp: float | None = None, **options: Any
) -> Measurement:
    """Measure `fn` as `mathlib.measure(fn, against=against, **options)` does, and return the measurement.

    Raises AssertionError if an error exceeds `max_ulp` (0.5 means correctly rounded), if a NaN, infinity or sign of
    zero is wrong, or if the measurement itself is in doubt. Only an exhaustive measurement proves the bound.
    `max_ulp` is required; `against` is not, if `fn` names a library function.
    """
    __tracebackhide__ = True
    if isinstance(max_ulp, bool) or not isinstance(max_ulp, numbers.Real) or not float(max_ulp) >= 0:
        raise UsageError(f"max_ulp must be a number that is not negative, such as 2 or 0.5, not {max_ulp!r}.")
    bound = float(max_ulp)
    result = accuracy.measure(fn, against=against, **options)
    if problems := [*_failures(result, bound), *_doubts(result)]:
        subject = result.function + (f" against {result.setup.against}" if result.setup.against else "")
        where = f"{result.dtype} on {result.target}{', emulated' * result.emulated}"
        headline = f"{subject} fails max_ulp={max_ulp} ({where}; {result.coverage}, {result.inputs:,} inputs)"
        raise AssertionError("\n".join([headline, *problems]))
    return result


def _failures(result: Measurement, bound: float) -> Iterator[str]:
    if result.meets(bound):
        return
    if result.worst and result.max_ulp > bound:
        yield f"The largest error is {result.max_ulp!r} ULP:"
        yield from _describe(result.worst)
    elif bound <= 0.5 and result.misrounded:
        yield f"{result.misrounded:,} results are not correctly rounded:"
        yield from _describe(result.tally.worst_steps)
    if result.special_mismatches:
        mismatches = f"{result.special_mismatches:,} special mismatch{'es' * (result.special_mismatches > 1)}"
        yield f"{mismatches} (a wrong NaN, infinity or sign of zero), such as:"
        yield from _describe(result.tally.special_example)


def _doubts(result: Measurement) -> Iterator[str]:
    if result.screen_disagrees:
        yield "mpmath disagrees with the screen that picks the worst inputs, so a worse one may have been missed."
    if result.unsettled and result.coverage == "exhaustive":
        yield f"{result.unsettled:,} inputs are unsettled (too many near a rounding boundary). Narrow the range."
    if result.partial:
        yield "The measurement stopped early."
    if result.judged_none:
        yield "No input was judged. Widen the range."


def _describe(case: Case | None) -> Iterator[str]:
    if case:
        yield f"  input:    {', '.join(map(decimal_and_hex, case.args))}"
        yield f"  got:      {decimal_and_hex(case.got)}"
        yield f"  expected: {decimal_and_hex(case.expected)}"
        yield f"  exact:    {case.exact}"
