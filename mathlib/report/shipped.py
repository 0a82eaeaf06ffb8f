"""The reports that ship with the package."""

from pathlib import Path

from mathlib.report.json_reader import load
from mathlib.report.report import Report

FOLDER = Path(__file__).resolve().parent.parent / "measured"


def shipped_reports(function: str | None = None) -> dict[str, Report]:
    """Measurements of the plain calls, by file name."""
    paths = sorted(FOLDER.glob("*.json"))
    return {path.name: load(path, function) for path in paths}
