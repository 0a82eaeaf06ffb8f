"""The words and figures that every format shares. Errors are rounded up, so none seems to meet a bound it exceeds."""

import math
from collections import Counter
from collections.abc import Iterable
from decimal import ROUND_CEILING, Context, Decimal

import numpy as np

from mathlib.accuracy.results.measurement import FLUSH_HINT, KERNEL_IS_EXACT, Measurement, Setup
from mathlib.accuracy.results.tally import Case
from mathlib.catalog.claim import Claim
from mathlib.core.floats import c_hex, round_to
from mathlib.core.formats import F32, NARROW, WholeFormat, find_format

MEASURES = "ULP is measured from the exact value, and steps from the correctly rounded one. Errors are rounded up."
MODELLED = (
    "Exact operations are fully specified, so emulation gives the hardware's bits. Modelled ones are hardware "
    "approximations: the range is the error with them moved by their documented error."
)
PARTIAL = "Partial report: the run stopped early. Repeat its command with --resume to finish it."


def printable(text: str) -> str:
    """Users' text on one line, with nothing that a terminal would act on."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def scientific(error: float) -> str:
    if error == 0 or math.isinf(error):
        return f"{error:g}"
    mantissa, exponent = f"{Context(3, ROUND_CEILING).create_decimal(repr(float(error))):.2e}".split("e")
    return f"{mantissa}e{int(exponent):+03}"


def ulps(error: float) -> str:
    if not 0 < error < 1000:
        return scientific(error)
    return str(Decimal(repr(float(error))).quantize(Decimal("0.0001"), ROUND_CEILING, Context(10)))


def steps(count: int) -> str:
    return str(count) if count < 1_000_000 else scientific(count)


def amount(error: float, measure: str) -> str:
    """An error with its unit."""
    if measure == "steps":
        return f"{steps(int(error))} step{'s' * (error != 1)}"
    if measure == "ulp":
        return f"{ulps(error)} ULP"
    if measure == "stored":  # A neighbour must not be shown as a whole step off.
        return f"{ulps(min(error, 0.9999) if error < 1 else error)} steps after the rounding"
    return f"{scientific(error)} {'absolute' if measure == 'abs' else 'relative'}"


def misrounded(result: Measurement) -> str:
    """A share, or a count where that is tiny. A search seeks out bad inputs, so its share means nothing."""
    part, whole = result.misrounded, result.inputs
    if part and result.coverage == "searched":
        return "-"
    return f"{100 * part / whole:.2f}%" if part and part * 10_000 >= whole else f"{part:,}"


def value(number: float) -> str:
    return str(number) if isinstance(number, int) else c_hex(number)


def decimal(number: float) -> str:
    """Digits enough to name the number in float32 and every narrower format; for a float64, all that it needs."""
    if isinstance(number, int) or not math.isfinite(number) or round_to(number, F32).item() != number:
        return str(number)
    return str(np.float32(number))


def both(number: float) -> str:
    """As in `0.1 (0x1.99999ap-4)`. An integer, infinity or NaN is written once."""
    return value(number) if value(number) == decimal(number) else f"{decimal(number)} ({value(number)})"


def arguments(case: Case) -> str:
    return ", ".join(map(both, case.args))


def worst_input(result: Measurement) -> str:
    return arguments(result.worst) if result.worst and result.max_ulp else "-"


def outcome(case: Case) -> str:
    return f"at {arguments(case)}: got {both(case.got)}, expected {both(case.expected)}"


def name(setup: Setup) -> str:
    """The function, with whatever tells it from others of its name and dtype."""
    text = f"{setup.function} against {setup.against}" if setup.against else setup.function
    choice = ": ".join(filter(None, (setup.request, variant(setup))))
    return f"{text} [{choice}]" if choice else text


def types(setup: Setup) -> str:
    return f"{setup.dtype} to {setup.result_dtype}" if setup.result_dtype else setup.dtype


def variant(setup: Setup) -> str:
    """The implementation, unless it is the plain call. On the cpu target the field only says what that calls."""
    return "" if setup.target == "cpu" or setup.implementation in (None, "default") else str(setup.implementation)


def host_call(setup: Setup) -> str:
    return (setup.implementation or "") if setup.target == "cpu" else ""


def place(setup: Setup) -> str:
    how = " emulated" if setup.emulated else " on hardware" * (setup.target != "cpu")
    return f"{setup.target}{how}, via {setup.via}" + ", subnormals flushed" * setup.ftz


def ranges(setup: Setup) -> str:
    if not any(setup.ranges):
        return ""
    return " x ".join(f"[{_shortest(each[0])}, {_shortest(each[1])}]" if each else "any" for each in setup.ranges)


def _shortest(number: float) -> str:
    return str(number).removesuffix(".0")


def strength(result: Measurement) -> str:
    standing = "proof" if result.is_proof else "with assumptions" if result.is_complete else "lower bound"
    return f"{result.coverage} ({standing})"


def basis(result: Measurement) -> str:
    """How the figures were got, in enough detail to repeat them."""
    setup = result.setup
    parts = [strength(result), counted(result.inputs, "input") + (f" in {ranges(setup)}" if ranges(setup) else "")]
    if result.coverage == "searched":
        parts.append(f"budget {result.budget}")
    if result.coverage != "exhaustive" and setup.seed is not None:
        parts.append(f"seed {setup.seed}")
    return ", ".join(parts)


def bound(result: Measurement) -> str:
    """Short enough for a column. `claim_notes` spells out the bounds that hold only on a range."""
    claims = result.setup.claims
    return "by range" if any(claim.region for claim in claims) else ", ".join(map(str, claims)) or "-"


def operations(result: Measurement) -> str:
    if not result.emulated:
        return "-"
    if not result.setup.approximations:
        return "exact"
    errors = (result.max_ulp, *result.tally.shifted_ulp)
    if not result.tally.shifted_ulp:
        return "modelled"
    least, most = ulps(min(errors)), ulps(max(errors))
    return "modelled: no change" if least == most else f"modelled: {least} to {most} ULP"


def claim_notes(result: Measurement) -> list[str]:
    return [
        _claim_note(result, claim)
        for claim in result.setup.claims
        if claim.region or claim.mode or claim.atol or claim.measure == "abs" or claim in result.violations
    ]


def _claim_note(result: Measurement, claim: Claim) -> str:
    text = f"bound {claim}" + (f" with {claim.mode}" if claim.mode else "")
    case = result.tally.worst_by_claim.get(claim)
    if case is None:
        return f"{text}: no input measured there"
    if claim.is_within_atol(case):
        return f"{text}: measured {amount(case.abs, 'abs')}"
    error = amount(case.error(claim.measure), claim.measure) + " beyond that absolute error" * bool(claim.atol)
    if claim in result.violations:
        return f"{text}: exceeded, {error} {outcome(case)}. Source: {claim.source}"
    if case.error(claim.measure) > claim.bound:
        error += f", but {scientific(abs(case.got - case.expected))} from the correctly rounded result"
    return f"{text}: measured {error}"


def leading_notes(result: Measurement) -> list[str]:
    """What a kernel's author should read first."""
    notes, example = [], result.tally.special_example
    if example and example.blows_up:
        notes.append(f"NaN or infinity for finite inputs, the smallest {outcome(example)}")
    if KERNEL_IS_EXACT in result.assumptions:
        aside = ", signs of zero aside" * bool(result.setup.gate and result.setup.gate.atol)
        notes.append(f"the bits differ from the reference kernel's in {counted(result.differing, 'result')}{aside}")
    return notes


def gate_notes(result: Measurement) -> list[str]:
    if (gate := result.setup.gate) is None:
        return []
    note = f"gate {gate}: {'failed' if result.fails_gate else 'passed' if result.is_decided else 'undecided'}"
    if result.passes_gate and result.coverage != "exhaustive":
        note += f" on the inputs {result.coverage} only"
    if result.special_mismatches:
        note += " on a special value"
    beyond = " beyond atol" * (gate.atol > 0 and gate.measure in ("ulp", "rel"))
    if (case := result.gate_case) and beyond and math.isfinite(case.got - case.expected) and case.abs <= gate.atol:
        note += f"; no error beyond atol is above {amount(case.gated, gate.measure)}"
    elif case:
        note += f"; the largest error{beyond} is {amount(case.gated, gate.measure)}"
        note += f" {outcome(case)}" * (case.gated > gate.bound or bool(beyond))
    elif beyond:
        note += "; no error is beyond atol"
    return [note] + [FLUSH_HINT] * result.fails_by_flushing


def warnings(result: Measurement, with_assumptions: bool = True) -> list[str]:
    """Whatever the maxima do not show."""
    notes = []
    if result.special_mismatches:
        example = result.tally.special_example
        count = counted(result.special_mismatches, "special mismatch", "special mismatches")
        shown = f", as {outcome(example)}" if example and not example.blows_up else ""
        notes.append(f"{count} (NaN, infinity or sign of zero){shown}")
    if result.flushed:
        notes.append(f"{counted(result.flushed, 'subnormal')} flushed to zero, counted apart")
    if result.unsettled and result.coverage != "searched":
        effect = "not a proof" if result.is_doubtful or not result.setup.gate else "the gate does not depend on them"
        notes.append(f"{counted(result.unsettled, 'input')} unsettled (too many for mpmath): {effect}")
    elif result.is_doubtful and result.unsettled:
        notes.append(f"{counted(result.unsettled, 'input')} unsettled (too many for mpmath)")
    notes += [f"assumes that {assumption}" for assumption in result.assumptions if with_assumptions]
    if result.screen_disagrees:
        gap = scientific(result.tally.screen_disagreement)
        notes.append(f"the screen disagrees with mpmath by {gap}, so it may have missed a worse input: not a proof")
    if result.partial:
        notes.append(f"partial: stopped after {counted(result.inputs, 'input')}, so the figures are lower bounds")
    return notes


def notes(result: Measurement, with_assumptions: bool = True) -> list[str]:
    standing = leading_notes(result) + claim_notes(result) + gate_notes(result)
    return standing + range_notes(result.setup) + warnings(result, with_assumptions)


def range_notes(setup: Setup) -> list[str]:
    fmt = find_format(setup.result_dtype or setup.dtype)
    if isinstance(fmt, WholeFormat):
        return [f"the exact value is clamped to [{fmt.min:g}, {fmt.max:g}]; for a NaN, any result counts as right"]
    return [f"beyond {fmt.max:g}, saturating and overflowing both count as right"] if fmt and fmt in NARROW else []


def totals(words: Iterable[str]) -> str:
    counts = Counter(words)
    detail = ", ".join(f"{count} {word}" for word, count in counts.items())
    return counted(counts.total(), "result") + (f": {detail}." if detail else ".")


def started(results: Iterable[Measurement]) -> list[Measurement]:
    """A result that an interrupted run never reached has no figures, rather than an error of 0."""
    return [result for result in results if result.verdict != "not started"]


def environment(facts: dict[str, str]) -> str:
    return ", ".join(f"{key}: {fact}" for key, fact in facts.items() if fact)
