"""The shipped results, looked up by function, dtype and back end, and tables of them."""

from collections.abc import Iterable, Sequence

from mathlib.accuracy.results.measurement import Measurement
from mathlib.catalog import FUNCTIONS, Function
from mathlib.core.targets import parse_target
from mathlib.report import Report, phrases
from mathlib.report.layout import Grid, markdown_grid

LIBRARIES = {"cuda": "CUDA", "hip": "ocml"}

Index = dict[tuple[str, str, str], Measurement]
"""By name (such as exp, sincos.sin or pow.int32), dtype and back end, in the catalog's order."""


def index(reports: Iterable[Report]) -> Index:
    """Where two files hold the same result, one that breaks a promise is kept, else the one from more inputs."""
    order = list(FUNCTIONS)
    results = [result for report in reports for result in phrases.started(report.results)]
    results.sort(key=lambda each: (not each.passes_check, each.inputs))
    results.sort(key=lambda each: (order.index(function_of(each).name), each.function, each.dtype))
    return {(result.function, result.dtype, backend_of(result)): result for result in results}


def function_of(result: Measurement) -> Function:
    return FUNCTIONS[result.function.partition(".")[0]]


def backend_of(result: Measurement) -> str:
    return parse_target(result.target).backend


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Columns with nothing in them are left out."""
    used = [position for position in range(len(headings)) if any(row[position] != "-" for row in rows)]
    kept = [[row[position] for position in used] for row in rows]
    return markdown_grid(Grid.of_rows("", [headings[position] for position in used], kept)) if rows else ""
