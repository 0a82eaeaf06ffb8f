"""Assertions that name the input on which they fail."""

import numbers
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from mathlib import accuracy
from mathlib.accuracy.results.measurement import FLUSH_HINT, KERNEL_IS_EXACT, UNREPEATABLE, Measurement
from mathlib.accuracy.results.tally import Case
from mathlib.core.errors import UsageError
from mathlib.core.floats import decimal_and_hex

_UNITS = {"ulp": "ULP", "rel": "relative", "abs": "absolute", "stored": "steps, after the rounding"}
_ASKS_FOR_A_SAMPLE = ("samples", "search", "budget")


class SampledGateWarning(UserWarning):
    """A gate passed on some of the inputs, although no sample was asked for."""


def assert_max_ulp(
    fn: Any, against: str | Callable[..., Any] | None = None, max_ulp: float | None = None, **options: Any
) -> Measurement:
    """Measure `fn` as `mathlib.measure(fn, against=against, **options)` does, and return the measurement.

    Raises AssertionError if an error exceeds `max_ulp` (0.5 means correctly rounded) and any `atol`, if a NaN,
    infinity or sign of zero is wrong, or if the measurement itself is in doubt. Only an exhaustive measurement proves
    the bound. `max_ulp` is required; `against` is not, if `fn` names a library function.
    """
    __tracebackhide__ = True
    if isinstance(max_ulp, bool) or not isinstance(max_ulp, numbers.Real) or not float(max_ulp) >= 0:
        raise UsageError(f"max_ulp must be a number that is not negative, such as 2 or 0.5, not {max_ulp!r}.")
    return _checked(accuracy.measure(fn, against=against, max_ulp=float(max_ulp), **options), options)


def assert_accurate(
    fn: Any,
    against: str | Callable[..., Any] | None = None,
    *,
    max_ulp: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    stored_as: Any = None,
    **options: Any,
) -> Measurement:
    """As `assert_max_ulp`, for any tolerances: each result must meet `max_ulp` or `rtol`, or err by at most `atol`.

    With `rtol`, `atol` defaults to 2^-100 (float64: 2^-1000; float16: its least subnormal), so tiny results may flush.
    With `stored_as`, each result is rounded to that type, and must then be a neighbour of the exact value.
    """
    __tracebackhide__ = True
    tolerances = {"max_ulp": max_ulp, "rtol": rtol, "atol": atol, "stored_as": stored_as}
    if all(each is None for each in tolerances.values()) and options.get("request") is None:
        raise UsageError("assert_accurate needs a tolerance: add max_ulp, rtol or atol, or stored_as.")
    return _checked(accuracy.measure(fn, against=against, **tolerances, **options), options)


def _checked(result: Measurement, options: dict[str, Any]) -> Measurement:
    __tracebackhide__ = True
    gate = result.setup.gate
    subject = result.function + (f" against {result.setup.against}" if result.setup.against else "")
    types = " to ".join(filter(None, (result.dtype, result.setup.result_dtype)))
    where = f"{types} on {result.target}{', emulated' * result.emulated}; {result.coverage}, {result.inputs:,} inputs"
    if result.fails_gate or not result.is_decided:
        raise AssertionError("\n".join([f"{subject} fails {gate} ({where})", *_failures(result), *_doubts(result)]))
    if result.coverage != "exhaustive" and all(options.get(name) is None for name in _ASKS_FOR_A_SAMPLE):
        warnings.warn(
            f"{subject} passes {gate} on a sample only ({where}), so a worse input may exist. To take them all, pass "
            "exhaustive=True, with a range if need be. To accept a sample, pass samples= or budget=.",
            SampledGateWarning,
            stacklevel=3,
        )
    return result


def _failures(result: Measurement) -> Iterator[str]:
    gate, case, special = result.setup.gate, result.gate_case, result.tally.special_example
    mismatches = f"{result.special_mismatches:,} special mismatch{'es' * (result.special_mismatches > 1)}"
    if blows_up := special is not None and special.blows_up:
        yield f"Finite inputs give NaN or infinity, among {mismatches} in all. The smallest:"
        yield from _describe(special)
    if KERNEL_IS_EXACT in result.assumptions:
        yield f"{result.differing:,} of {result.inputs:,} results differ from the reference kernel's in their bits."
    if gate and case and case.gated > gate.bound:
        if gate.measure == "ulp" and case.ulp <= gate.bound:
            yield f"{result.misrounded:,} results are not correctly rounded:"
        else:
            beyond = " beyond atol" * (gate.atol > 0 and gate.measure in ("ulp", "rel"))
            yield f"The largest error{beyond} is {case.gated!r} {_UNITS[gate.measure]}:"
        yield from _describe(case)
    if result.special_mismatches and not blows_up:
        yield f"{mismatches} (a wrong NaN, infinity or sign of zero), such as:"
        yield from _describe(special)
    if result.fails_by_flushing:
        yield FLUSH_HINT


def _doubts(result: Measurement) -> Iterator[str]:
    if result.screen_disagrees:
        yield "mpmath disagrees with the screen that picks the worst inputs, so a worse one may have been missed."
    if undecided := result.unsettled - result.tally.harmless:
        yield f"{undecided:,} inputs are unsettled (beyond the screen, and too many for mpmath). Narrow the range."
    if UNREPEATABLE in result.assumptions:
        yield "A second call on the same inputs gave other results, so the next may be worse."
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
