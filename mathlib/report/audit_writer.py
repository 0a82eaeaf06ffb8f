"""An audit as a table, as JSON, as SARIF and as GitHub's annotations. Source text stays text in each."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mathlib.auditing import Audit, Finding
from mathlib.core.version import __version__

_RULES = {
    "nan": "The code gives NaN where the value is finite.",
    "infinity": "The code gives an infinity where the value is finite.",
    "inaccurate": "The code is far from the value, and rounding its inputs cannot explain that.",
    "lost-tail": "A small value loses its relative accuracy.",
    "masked": "The code gives NaN at the -inf that a mask puts there.",
    "slow": "A library call is cheaper.",
}


def as_table(audit: Audit, shown: Sequence[Finding]) -> str:
    lines = ["\n    ".join(map(_printable, finding.lines())) for finding in shown]
    is_all = len(shown) == len(audit.findings)
    skipped = [each for each in audit.skipped if is_all or each.is_whole_file]
    lines += [_printable(f"{each.path}:{each.line}: skipped: {each.reason}") for each in skipped]
    hidden = len(audit.findings) + len(audit.skipped) - len(shown) - len(skipped)
    return "\n".join([*lines, summary(audit) + " --all shows the rest." * bool(hidden), ""])


def summary(audit: Audit) -> str:
    errors, notes, functions = (
        f"{count:,} {noun}{'s' * (count != 1)}"
        for count, noun in ((len(audit.errors), "error"), (len(audit.notes), "note"), (audit.functions, "function"))
    )
    fixable = sum(bool(each.edits) for each in audit.errors)
    skipped = f"; {len(audit.skipped):,} skipped" * bool(audit.skipped)
    return f"{errors} and {notes} in {functions}{skipped}." + f" --fix mends {fixable}." * bool(fixable)


def as_json(audit: Audit, shown: Sequence[Finding]) -> str:
    def finding(each: Finding) -> dict[str, Any]:
        plain = ("path", "line", "column", "level", "kind", "expression", "variables")
        return {name: getattr(each, name) for name in plain} | {
            "inputs": list(map(_number, each.inputs)),
            "got": _number(each.got),
            "expected": _number(each.expected),
            "replacement": each.replacement,
            "message": each.message,
            "advice": each.advice,
            "uses": [vars(use) for use in each.uses],
        }

    skipped = [{"path": each.path, "line": each.line, "reason": each.reason} for each in audit.skipped]
    return _dumped(
        {"schema": 1, "functions": audit.functions, "findings": list(map(finding, shown)), "skipped": skipped}
    )


def as_sarif(audit: Audit, shown: Sequence[Finding]) -> str:
    def location(path: str, line: int, column: int = 1) -> dict[str, Any]:
        uri = (
            Path(path).as_uri() if Path(path).is_absolute() else quote(Path(path).as_posix(), errors="surrogateescape")
        )
        return {
            "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line, "startColumn": column}}
        }

    def message(text: str) -> dict[str, str]:
        """In SARIF, brackets make a link and braces a placeholder."""
        return {"text": text.translate({ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"})}

    results = [
        {
            "ruleId": each.kind,
            "level": each.level,
            "message": message(_explanation(each)),
            "locations": [location(each.path, each.line, each.column)],
            "relatedLocations": [location(use.path, use.line) for use in each.uses],
        }
        for each in shown
    ]
    notifications = [
        {
            "level": "error" if each.is_whole_file else "note",
            "message": message(each.reason),
            "locations": [location(each.path, each.line)],
        }
        for each in audit.skipped
    ]
    rules = [{"id": kind, "shortDescription": {"text": text}} for kind, text in _RULES.items()]
    is_complete = not any(each.is_whole_file for each in audit.skipped)
    run = {
        "tool": {"driver": {"name": "mathlib audit", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": is_complete, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return _dumped({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def as_github(audit: Audit, shown: Sequence[Finding]) -> str:
    def command(name: str, text: str, **properties: object) -> str:
        given = ",".join(f"{key}={_escaped(str(value), ':,')}" for key, value in properties.items())
        return f"::{name} {given}::{_escaped(text)}"

    lines = [
        command(
            "error" if each.level == "error" else "notice",
            _explanation(each),
            file=each.path,
            line=each.line,
            col=each.column,
            title=f"mathlib audit ({each.kind})",
        )
        for each in shown
    ]
    lines += [
        command("warning", each.reason, file=each.path, line=each.line) for each in audit.skipped if each.is_whole_file
    ]
    return "\n".join([*lines, summary(audit), ""])


WRITERS: dict[str, Callable[[Audit, Sequence[Finding]], str]] = {
    "table": as_table,
    "json": as_json,
    "sarif": as_sarif,
    "github": as_github,
}


def _explanation(finding: Finding) -> str:
    return "\n".join(map(_printable, [finding.message, *finding.lines()[1:]]))


def _number(value: float | None) -> float | str | None:
    """JSON has no NaN or infinity, so those are the strings that `float` reads."""
    return value if value is None or math.isfinite(value) else str(value)


def _dumped(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _printable(text: str) -> str:
    """No source text or file name can move the cursor, or begin a line of its own."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _escaped(text: str, also: str = "") -> str:
    return "".join(f"%{ord(char):02X}" if char in "%\r\n" + also else char for char in text)
