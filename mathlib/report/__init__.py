"""Measurements as a table, JSON, CSV, Markdown or HTML; and stored reports read back and compared."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from mathlib.core.errors import UsageError
from mathlib.report.comparison import Comparison, compare
from mathlib.report.csv_writer import to_csv
from mathlib.report.layout import as_markdown, as_text
from mathlib.report.page.html_writer import comparison_to_html, to_html
from mathlib.report.report import Report
from mathlib.report.stored.json_reader import load
from mathlib.report.stored.json_writer import to_json
from mathlib.report.summary import summarize, summarize_comparison

__all__ = ["FORMATS", "Comparison", "Report", "compare", "load", "render"]

T = TypeVar("T")

_REPORT_WRITERS: dict[str, Callable[[Report], str]] = {
    "table": lambda report: as_text(summarize(report)),
    "json": to_json,
    "csv": to_csv,
    "markdown": lambda report: as_markdown(summarize(report)),
    "html": to_html,
}
_COMPARISON_WRITERS: dict[str, Callable[[Comparison], str]] = {
    "table": lambda comparison: as_text(summarize_comparison(comparison)),
    "markdown": lambda comparison: as_markdown(summarize_comparison(comparison)),
    "html": comparison_to_html,
}
FORMATS = tuple(_REPORT_WRITERS)


def render(report: Report | Comparison, format: str = "table") -> str:
    """Text that ends with a newline. A report takes any of FORMATS; a comparison takes table, markdown or html."""
    if isinstance(report, Comparison):
        return _writer(_COMPARISON_WRITERS, format)(report)
    return _writer(_REPORT_WRITERS, format)(report)


def _writer(writers: Mapping[str, T], format: str) -> T:
    format = "markdown" if format == "md" else format
    if format not in writers:
        raise UsageError(f"unknown format {format!r}. Use {', '.join(writers)}.")
    return writers[format]
