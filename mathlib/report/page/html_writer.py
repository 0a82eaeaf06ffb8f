"""A report or a comparison as one self-contained page: a sortable table, then each function's results side by side."""

import html
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.resources import files

from mathlib.accuracy.results.measurement import Measurement
from mathlib.accuracy.results.tally import Case
from mathlib.report import phrases
from mathlib.report.comparison import Change, Comparison
from mathlib.report.page import plot
from mathlib.report.report import Report
from mathlib.report.summary import conclusion

_READING = (
    "Each plot shows the largest error in each binade of the first floating-point argument, with more room for "
    "magnitudes near 1. The dashed line is correct rounding and the dot is the worst input. Histograms use log scale; "
    "a search seeks out bad inputs, so its histogram is not typical."
)
_NUMBER_CELL = '<td class="number"'

Row = dict[str, str]
"""The HTML of each cell, by its column's heading."""


def to_html(report: Report) -> str:
    results = phrases.started(report.results)
    anchors = _anchors(results)
    has_user_function = any(result.setup.against for result in results)
    rows = [_result_row(result, anchors, has_user_function) for result in results]
    head = [*_origin(report), _paragraph(phrases.totals(result.verdict for result in report.results))]
    return _page("mathlib accuracy report", head, rows, [("", result) for result in results])


def comparison_to_html(comparison: Comparison) -> str:
    changes = comparison.changes
    panels = [
        (side, result) for each in changes for side, result in (("old: ", each.old), ("new: ", each.new)) if result
    ]
    anchors = _anchors(result for _, result in panels)
    head = [*_origin(comparison.old, "old: "), *_origin(comparison.new, "new: ")]
    head.append(_paragraph(conclusion(comparison)))
    return _page("mathlib comparison", head, [_change_row(change, anchors) for change in changes], panels)


def _page(title: str, head: Sequence[str], rows: Sequence[Row], panels: Sequence[tuple[str, Measurement]]) -> str:
    by_function: defaultdict[str, list[tuple[str, Measurement]]] = defaultdict(list)
    for side, result in panels:
        by_function[result.function].append((side, result))
    anchors = _anchors(result for _, result in panels)
    assets = files(__package__)
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta name="viewport" content="width=device-width, initial-scale=1"><title>{title}</title>',
        f'<link rel="icon" href="data:,"><style>\n{(assets / "page.css").read_text("utf-8")}{plot.STYLE}</style>',
        f"</head><body><h1>{title}</h1>",
        *head,
        _paragraph(phrases.MEASURES + f" {phrases.MODELLED}" * any(result.emulated for _, result in panels), "faint"),
        _table(rows, sortable=True),
        _paragraph(_READING, "faint"),
        *(_section(function, anchors[function], own) for function, own in by_function.items()),
        f"<script>\n{(assets / 'sort.js').read_text('utf-8')}</script></body></html>\n",
    ]
    return "\n".join(parts)


def _anchors(results: Iterable[Measurement]) -> dict[str, str]:
    """Numbered, because a user's function may be called anything."""
    functions = dict.fromkeys(result.function for result in results)
    return {function: f"function-{number}" for number, function in enumerate(functions)}


def _escape(text: str) -> str:
    return html.escape(phrases.printable(text))


def _paragraph(text: str, style: str = "") -> str:
    return f"<p{_styled(style)}>{_escape(text)}</p>"


def _styled(style: str) -> str:
    return f' class="{style}"' if style else ""


def _origin(report: Report, side: str = "") -> list[str]:
    lines = [_paragraph(side + phrases.environment(report.environment))]
    if report.command:
        lines.append(f"<p><code>{_escape(report.command)}</code></p>")
    if report.partial:
        lines.append(_paragraph(phrases.PARTIAL, "warning"))
    return lines


def _cell(text: str, style: str = "") -> str:
    return f"<td{_styled(style)}>{_escape(text)}</td>"


def _prose(lines: Iterable[str]) -> str:
    return f'<td class="prose">{"<br>".join(map(_escape, lines))}</td>'


def _number(text: str, value: float) -> str:
    return f'<td class="number" data-value="{"Infinity" if math.isinf(value) else value}">{text}</td>'


def _link(result: Measurement, anchors: dict[str, str]) -> str:
    return f'<td><a href="#{anchors[result.function]}">{_escape(phrases.name(result.setup))}</a></td>'


def _table(rows: Sequence[Row], sortable: bool = False) -> str:
    if not rows:
        return ""
    headings = "".join(
        f"<th{_styled('number' if cell.startswith(_NUMBER_CELL) else '')}>"
        f"{f'<button>{heading}</button>' if sortable else heading}</th>"
        for heading, cell in rows[0].items()
    )
    body = "\n".join(f"<tr>{''.join(row.values())}</tr>" for row in rows)
    table = f"<table{_styled('sortable' * sortable)}><thead><tr>{headings}</tr></thead><tbody>\n{body}</tbody></table>"
    return f'<div class="scroll">{table}</div>'


def _result_row(result: Measurement, anchors: dict[str, str], with_abs_and_rel: bool) -> Row:
    row = {
        "function": _link(result, anchors),
        "dtype": _cell(phrases.types(result.setup)),
        "target": _cell(result.target + " emulated" * result.emulated),
        "max ULP": _number(phrases.ulps(result.max_ulp), result.max_ulp),
        "max steps": _number(phrases.steps(result.max_steps), result.max_steps),
    }
    if with_abs_and_rel:
        row["max abs"] = _number(phrases.scientific(result.max_abs), result.max_abs)
        row["max rel"] = _number(phrases.scientific(result.max_rel), result.max_rel)
    misrounded = phrases.misrounded(result)
    return row | {
        "bound": _cell(phrases.bound(result)),
        "verdict": _cell(result.verdict, result.verdict),
        "misrounded": _number(misrounded, -1 if misrounded == "-" else result.misrounded / (result.inputs or 1)),
        "coverage": _cell(phrases.strength(result)),
    }


def _change_row(change: Change, anchors: dict[str, str]) -> Row:
    sides = {"old": change.old, "new": change.new}
    row = {"function": _link(change.latest, anchors), "dtype": _cell(phrases.types(change.latest.setup))}
    for side, result in sides.items():
        row[f"{side} ULP"] = _number(phrases.ulps(result.max_ulp), result.max_ulp) if result else _number("-", -1)
    for side, result in sides.items():
        row[f"{side} steps"] = (
            _number(phrases.steps(result.max_steps), result.max_steps) if result else _number("-", -1)
        )
    return row | {"change": _cell(change.status, change.status), "notes": _prose(change.notes)}


def _section(function: str, anchor: str, panels: Sequence[tuple[str, Measurement]]) -> str:
    articles = "\n".join(
        _panel(side, result, [other for _, other in panels if other.dtype == result.dtype]) for side, result in panels
    )
    return f'<section id="{anchor}"><h2>{_escape(function)}</h2><div class="panels">\n{articles}</div></section>'


def _panel(side: str, result: Measurement, beside: Sequence[Measurement]) -> str:
    setup = result.setup
    figures = [phrases.amount(result.max_ulp, "ulp"), phrases.amount(result.max_steps, "steps")]
    if setup.against:
        figures += [phrases.amount(result.max_abs, "abs"), phrases.amount(result.max_rel, "rel")]
    detail = phrases.name(setup).removeprefix(result.function).strip()
    notes = (
        *phrases.leading_notes(result),
        *_code(result),
        *phrases.claim_notes(result),
        *phrases.gate_notes(result),
        *phrases.range_notes(result.setup),
    )
    items = [f"<li>{_escape(note)}</li>" for note in notes]
    items += [f'<li class="warning">{_escape(note)}</li>' for note in phrases.warnings(result)]
    bound = f" (bound: {phrases.bound(result)})" if setup.claims else ""
    parts = [
        f"<h3>{_escape(f'{side}{phrases.types(setup)}, {phrases.place(setup)} {detail}')}</h3>",
        f'<p>{", ".join(figures)}: <span class="{result.verdict}">{result.verdict}</span>{_escape(bound)}</p>',
        _paragraph(phrases.basis(result), "faint"),
        plot.error_plot(result, beside),
        plot.histogram_plot(result),
        _table([_case_row(case) for case in result.tally.worst_cases if case.ulp]),
        f'<ul class="faint">{"".join(items)}</ul>' if items else "",
    ]
    return f"<article>{''.join(parts)}</article>"


def _code(result: Measurement) -> list[str]:
    if not result.emulated:
        return [f"calls {call}"] if (call := phrases.host_call(result.setup)) else []
    modelled = f" ({', '.join(result.setup.approximations)})" if result.setup.approximations else ""
    bitcode = [f"ocml: {result.setup.bitcode}"] if result.setup.bitcode else []
    return [*bitcode, f"operations {phrases.operations(result)}{modelled}"]


def _decimal_over_hex(number: float) -> str:
    return phrases.both(number).replace(" ", "<br>")


def _case_row(case: Case) -> Row:
    outcome = f"{phrases.value(case.got)}<br>{phrases.value(case.expected)}"
    return {
        "worst input": f"<td>{'<br>'.join(map(_decimal_over_hex, case.args))}</td>",
        "got, expected": f'<td title="exact: {_escape(case.exact)}">{outcome}</td>',
        "ULP": _number(phrases.ulps(case.ulp), case.ulp),
    }
