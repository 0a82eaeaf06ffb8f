"""The reports that ship with the package."""

from dataclasses import replace
from pathlib import Path

from mathlib.accuracy.results.measurement import Measurement
from mathlib.report.report import Report
from mathlib.report.stored.json_reader import load

FOLDER = Path(__file__).resolve().parent.parent / "measured"


def shipped_reports(function: str | None = None) -> dict[str, Report]:
    """Measurements of the plain calls, by file name.

    The `-rest` reports take longest, so they are renewed least often. A result of theirs is left out where another
    report has the same call, measured with another version of the vendor's library or of its bounds.
    """
    reports = {path.name: load(path, function) for path in sorted(FOLDER.glob("*.json"))}
    rests = [name for name in reports if name.endswith("-rest.json")]
    renewed = {_call(each): _versions(each) for name in reports if name not in rests for each in reports[name].results}
    for name in rests:
        kept = (each for each in reports[name].results if renewed.get(_call(each), _versions(each)) == _versions(each))
        reports[name] = replace(reports[name], results=tuple(kept))
    return reports


def _call(result: Measurement) -> tuple[str, ...]:
    return result.function, result.dtype, result.target


def _versions(result: Measurement) -> tuple[object, ...]:
    return result.setup.bitcode, result.setup.claims
