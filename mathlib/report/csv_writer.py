"""Report -> CSV: one row a result, with unrounded figures."""

import csv
import io

from mathlib.accuracy.results.measurement import Measurement, Setup
from mathlib.report import phrases
from mathlib.report.report import Report


def to_csv(report: Report) -> str:
    text = io.StringIO()
    headings = _row(Measurement(Setup("", "", (), "", "sampled")), report)
    writer = csv.DictWriter(text, headings, lineterminator="\n")
    writer.writeheader()
    writer.writerows(_row(result, report) for result in report.results)
    return text.getvalue()


def _text(text: str | None) -> str:
    """A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first."""
    line = phrases.printable(text or "")
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line


def _row(result: Measurement, report: Report) -> dict[str, object]:
    setup, tally, worst = result.setup, result.tally, result.worst
    errors = (result.max_ulp, *tally.shifted_ulp)
    row: dict[str, object] = {
        "function": _text(setup.function),
        "dtype": _text(setup.dtype),
        "target": _text(setup.target),
        "emulated": setup.emulated,
        "via": _text(setup.via),
        "ftz": setup.ftz,
        "coverage": setup.coverage,
        "inputs": result.inputs,
        "max_ulp": result.max_ulp,
        "max_steps": result.max_steps,
        "max_abs": result.max_abs,
        "max_rel": result.max_rel,
        "misrounded": result.misrounded,
        "special_mismatches": result.special_mismatches,
        "flushed": result.flushed,
        "unsettled": result.unsettled,
        "worst_args": " ".join(map(phrases.value, worst.args)) if worst else None,
        "worst_got": worst and phrases.value(worst.got),
        "worst_expected": worst and phrases.value(worst.expected),
        "documented": _text("; ".join(map(str, setup.claims))),
        "verdict": result.verdict,
        "proof": result.is_proof,
        "partial": result.partial,
        "budget": result.budget,
        "seed": setup.seed,
        "ranges": phrases.ranges(setup),
        "arg_types": _text(" ".join(setup.arg_types)),
        "against": _text(setup.against),
        "implementation": _text(setup.implementation),
        "bitcode": _text(setup.bitcode),
        "approximations": _text(" ".join(setup.approximations)),
        "shifted_min_ulp": min(errors) if tally.shifted_ulp else None,
        "shifted_max_ulp": max(errors) if tally.shifted_ulp else None,
        "screen_disagreement": tally.screen_disagreement,
        "device": _text(report.environment.get("device")),
        "toolkit": _text(report.environment.get("toolkit")),
        "notes": _text("; ".join(phrases.notes(result))),
        "worst_args_decimal": " ".join(map(phrases.decimal, worst.args)) if worst else None,
        "result_dtype": _text(setup.result_dtype),
        "request": _text(setup.request),
        "gate": setup.gate,
        "gate_passed": setup.gate and result.passes_gate,
        "gate_error": setup.gate and result.gate_error,
        "assumptions": _text("; ".join(result.assumptions)),
    }
    return {key: str(cell).lower() if isinstance(cell, bool) else cell for key, cell in row.items()}
