"""The reports that ship with the package."""

from pathlib import Path

from mathlib.report.report import Report
from mathlib.report.stored.json_reader import load

FOLDER = Path(__file__).resolve().parent.parent / "measured"


def shipped_reports(function: str | None = None) -> dict[str, Report]:
    """Measurements of the plain calls, by file name."""
    return {path.name: load(path, function) for path in sorted(FOLDER.glob("*.json"))}
