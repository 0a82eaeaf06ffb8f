"""A report or a comparison as paragraphs and grids. A report has one grid for each way of measuring."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from mathlib.accuracy.results.measurement import Measurement, modelling
from mathlib.report import phrases
from mathlib.report.comparison import Comparison
from mathlib.report.layout import Block, Column, Grid
from mathlib.report.report import Report

_SHIFTED = "Shifted is the max ULP if the modelled instructions are off by their documented error."


def summarize(report: Report) -> list[Block]:
    groups: defaultdict[tuple[object, ...], list[Measurement]] = defaultdict(list)
    for result in phrases.started(report.results):
        setup = result.setup
        inputs = phrases.types(setup), setup.coverage, phrases.ranges(setup), setup.seed
        groups[phrases.place(setup), setup.bitcode, *inputs].append(result)
    return [
        phrases.environment(report.environment),
        phrases.PARTIAL if report.partial else "",
        *(_grid(results, report) for results in groups.values()),
        phrases.totals(result.verdict for result in report.results),
        *_assumptions(phrases.started(report.results)),
        phrases.MEASURES + f" {_SHIFTED}" * any(result.tally.shifted_ulp for result in report.results),
    ]


def _assumptions(results: Sequence[Measurement]) -> Iterator[str]:
    """Each one once, with the results that rest on it. The modelled instructions of all results make up one."""
    modelled = [result for result in results if result.setup.approximations]
    instructions = sorted({name for result in modelled for name in result.setup.approximations})
    resting = dict.fromkeys(modelling(instructions), modelled)
    for result in results:
        for assumption in result.assumptions:
            if assumption not in result.setup.modelling:
                resting.setdefault(assumption, []).append(result)
    has_one_type = len({phrases.types(result.setup) for result in results}) == 1

    def names(some: Iterable[Measurement]) -> list[str]:
        labels = (phrases.name(each.setup) + f" {phrases.types(each.setup)}" * (not has_one_type) for each in some)
        return list(dict.fromkeys(labels))

    for assumption, some in resting.items():
        listed = names(some)
        others = [name for name in names(results) if name not in listed]
        if not others:
            who = "Each result"
        elif len(others) < len(listed):
            who = f"Each result but {', '.join(others)}"
        else:
            who = f"{'Each of ' * (len(listed) > 1)}{', '.join(listed)}"
        yield f"{who} assumes that {assumption}."


def _grid(results: Sequence[Measurement], report: Report) -> Grid:
    def column(heading: str, cell: Callable[[Measurement], str], numeric: bool = False, spare: bool = False) -> Column:
        return Column(heading, [cell(result) for result in results], numeric, spare)

    columns = [
        column("function", lambda result: phrases.name(result.setup)),
        column("max ULP", lambda result: phrases.ulps(result.max_ulp), numeric=True),
        column("steps", lambda result: phrases.steps(result.max_steps), numeric=True),
    ]
    if any(result.setup.against for result in results):
        columns.append(column("max abs", lambda result: phrases.scientific(result.max_abs), numeric=True))
        columns.append(column("max rel", lambda result: phrases.scientific(result.max_rel), numeric=True))
    if any(result.setup.claims for result in results):
        columns.append(column("bound", phrases.bound))
    columns.append(column("verdict", lambda result: result.verdict))
    if results[0].coverage != "searched":
        columns.append(column("misrounded", phrases.misrounded, numeric=True, spare=True))
    if any(result.tally.shifted_ulp for result in results):
        columns.append(column("shifted", _shifted, numeric=True))
    if len(set(map(_size, results))) > 1:
        heading = "budget" if results[0].coverage == "searched" else "inputs"
        columns.append(column(heading, lambda result: str(_size(result)), numeric=True))
    if any(phrases.host_call(result.setup) for result in results):
        columns.append(column("calls", lambda result: phrases.host_call(result.setup) or "-"))
    columns.append(column("worst input", lambda result: _worst_input(result, phrases.decimal)))
    columns.append(
        column("in hex", lambda result: f"({_worst_input(result, phrases.value)})".replace("(-)", "-"), spare=True)
    )
    return Grid(_title(results, report), columns, [phrases.notes(result, with_assumptions=False) for result in results])


def _worst_input(result: Measurement, spelled: Callable[[float], str]) -> str:
    return ", ".join(map(spelled, result.worst.args)) if result.worst and result.max_ulp else "-"


def _shifted(result: Measurement) -> str:
    return phrases.ulps(max(result.max_ulp, *result.tally.shifted_ulp)) if result.tally.shifted_ulp else "-"


def _size(result: Measurement) -> int:
    return result.budget if result.coverage == "searched" else result.inputs


def _title(results: Sequence[Measurement], report: Report) -> str:
    setup = results[0].setup
    if setup.coverage != "exhaustive":
        strength = "lower bounds"
    elif all(result.is_proof for result in results):
        strength = "a proof"
    elif any(result.is_proof for result in results):
        strength = "a proof except as noted below"
    else:
        strength = (
            "with the assumptions noted below" if all(result.is_complete for result in results) else "lower bounds"
        )
    parts = [f"{setup.coverage} ({strength})"]
    size, *other_sizes = set(map(_size, results))
    if not other_sizes:
        parts.append(f"budget {size}" if setup.coverage == "searched" else phrases.counted(size, "input"))
    if phrases.ranges(setup):
        parts.append(f"range {phrases.ranges(setup)}")
    if setup.coverage != "exhaustive" and setup.seed is not None:
        parts.append(f"seed {setup.seed}")
    in_heading = not setup.bitcode or setup.bitcode in report.environment.get("toolkit", "")
    bitcode = "" if in_heading else f" (ocml: {setup.bitcode})"
    return f"{phrases.types(setup)}, {phrases.place(setup)}{bitcode}: {', '.join(parts)}"


def summarize_comparison(comparison: Comparison) -> list[Block]:
    changes = [change for change in comparison.changes if change.status != "same" or change.notes]
    columns = [
        Column("function", [phrases.name(change.latest.setup) for change in changes]),
        Column("dtype", [phrases.types(change.latest.setup) for change in changes]),
        Column("change", [change.status for change in changes]),
    ]
    sides = {"old": [change.old for change in changes], "new": [change.new for change in changes]}
    for side, results in sides.items():
        columns.append(Column(f"{side} ULP", [phrases.ulps(r.max_ulp) if r else "-" for r in results], numeric=True))
    for side, results in sides.items():
        cells = [phrases.steps(r.max_steps) if r else "-" for r in results]
        columns.append(Column(f"{side} steps", cells, numeric=True))
    for side, report in (("old", comparison.old), ("new", comparison.new)):
        if len(_places(report)) > 1:
            columns.append(Column(f"{side} target", [phrases.place(r.setup) if r else "-" for r in sides[side]]))
    return [
        f"old: {_origin(comparison.old)}",
        f"new: {_origin(comparison.new)}",
        Grid("", columns, [change.notes for change in changes], key_columns=2) if changes else "",
        conclusion(comparison),
        phrases.MEASURES if changes else "",
    ]


def conclusion(comparison: Comparison) -> str:
    statuses = [change.status for change in comparison.changes]
    cure = " To settle the inconclusive ones, give both runs the same --range, --seed, and --samples or --budget."
    return phrases.totals(statuses) + cure * ("inconclusive" in statuses)


def _places(report: Report) -> list[str]:
    return list(dict.fromkeys(phrases.place(result.setup) for result in report.results))


def _origin(report: Report) -> str:
    strengths = ", ".join(dict.fromkeys(map(phrases.strength, report.results)))
    parts = [*_places(report), strengths, phrases.environment(report.environment), "partial" * report.partial]
    return "; ".join(filter(None, parts))
