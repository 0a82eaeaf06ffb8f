"""JSON -> Report. Required keys win over the optional details, and unknown keys are ignored."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, get_args

from mathlib.accuracy.results.gate import Gate, GateMeasure
from mathlib.accuracy.results.measurement import Coverage, Measurement, Setup
from mathlib.accuracy.results.shards import Run, Shards
from mathlib.accuracy.results.tally import Case, Tally
from mathlib.catalog.claim import Claim, Interval, Measure, Region
from mathlib.core.errors import UsageError
from mathlib.core.request import spelled
from mathlib.core.storage import STORAGE_FORMATS
from mathlib.report.report import Report
from mathlib.report.stored.json_node import MalformedError, Node
from mathlib.report.stored.json_writer import SCHEMA
from mathlib.report.stored.migration import from_schema_1

MAX_BYTES = 64 << 20
MAX_SHARDS = 1 << 20
MAX_BINADES = 1 << 22
_BINADES = range(-2048, 2048)
_CURE = "Write one with `mathlib report --format json -o FILE`."


def load(path: str | os.PathLike[str], function: str | None = None) -> Report:
    """Read a stored report, or only its results for one function. A file that is not a report raises UsageError."""
    document = _parse(Path(path))
    if not isinstance(document, dict) or type(document.get("schema")) is not int or document["schema"] < 1:
        raise UsageError(f'{path} is not a mathlib report: it has no "schema" number. {_CURE}')
    if document["schema"] > SCHEMA:
        raise UsageError(
            f"{path} has schema {document['schema']}, newer than the schema {SCHEMA} that this mathlib reads. "
            "Upgrade mathlib."
        )
    try:
        root = Node(document)
        environment = {key: root["environment"][key].text() for key in root["environment"].keys()}  # noqa: SIM118
        cut_short = root.get("partial", False).flag()
        nodes = root["results"].items()
        results = tuple(_measurements(node for node in nodes if function is None or _is_for(node, function)))
        if cut_short and not any("partial" in node for node in nodes):
            results = tuple(replace(result, partial=True) for result in results)
        if document["schema"] == 1:
            results = tuple(map(from_schema_1, results))
        return Report(environment, results, root.get("command", "").text())
    except MalformedError as error:
        raise UsageError(f"{path} is not a valid mathlib report: {error}. {_CURE}") from None


def _parse(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Name a JSON report.") from None
    if len(content) > MAX_BYTES:
        raise UsageError(
            f"{path} is over {MAX_BYTES >> 20} MiB, the limit for a report. Measure fewer functions a file."
        )
    if not content.strip():
        raise UsageError(f"{path} is empty. {_CURE}")
    try:
        return json.loads(content, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        problem = "is truncated or damaged" if b'"schema"' in content[:64] else "is not a JSON report"
        raise UsageError(f"{path} {problem} ({error}). {_CURE}") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"strict JSON has no {name}")


def _is_for(node: Node, function: str) -> bool:
    return node["function"].text().partition(".")[0] == function


def _measurements(nodes: Iterable[Node]) -> Iterator[Measurement]:
    """A few bytes can stand for thousands of binades, so the size of the file does not bound their memory."""
    binades = 0
    for result in map(_measurement, nodes):
        if (binades := binades + len(result.tally.binades)) > MAX_BINADES:
            raise MalformedError(f"its results have over {MAX_BINADES:,} binades, the limit for one file")
        yield result


def _measurement(node: Node) -> Measurement:
    return Measurement(
        _setup(node),
        _tally(node),
        shards=_shards(node.get("shards", [])),
        partial=node.get("partial", False).flag(),
        seconds=node.get("seconds", 0).figure(),
    )


def _setup(node: Node) -> Setup:
    dtype, tier = node["dtype"].text(), node.get("tier").optional(Node.figure)
    setup = Setup(
        function=node["function"].text(),
        dtype=dtype,
        arg_types=node.get("arg_types", [dtype]).each(Node.text),
        target=node["target"].text(),
        coverage=node["coverage"].choice(get_args(Coverage)),
        emulated=node["emulated"].flag(),
        via=node["via"].text(),
        ftz=node["ftz"].flag(),
        ranges=node.get("ranges", []).each(lambda interval: interval.optional(_interval)),
        seed=node.get("seed").optional(Node.integer),
        against=node.get("against").optional(Node.text),
        implementation=node.get("implementation").optional(Node.text),
        binding=node.get("binding").optional(Node.text),
        digest=node.get("digest").optional(Node.text),
        bitcode=node.get("bitcode").optional(Node.text),
        approximations=node.get("approximations", []).each(Node.text),
        claims=node.get("claims", []).each(_claim),
        result_dtype=node.get("result_dtype").optional(Node.text),
        request=node.get("request").optional(Node.text) if tier is None else f"max_ulp={spelled(tier)}",
        tier=tier,
        gate=node.get("gate").optional(_gate),
    )
    others = {*setup.modelling, *node.get("found_assumptions", []).each(Node.text)}
    stored = node.get("assumptions", []).each(Node.text)
    return replace(setup, assumptions=tuple(each for each in stored if each not in others))


def _gate(node: Node) -> Gate:
    measure, formats = node["measure"].choice(get_args(GateMeasure)), {fmt.name: fmt for fmt in STORAGE_FORMATS}
    stored_as = formats[node["stored_as"].choice(tuple(formats))] if measure == "stored" else None
    return Gate(measure, node["bound"].figure(), node["atol"].figure(), stored_as)


def _tally(node: Node) -> Tally:
    max_ulp, max_steps = node["max_ulp"].figure(), node["max_steps"].count()
    worst = node["worst"].optional(_case)
    if worst is None and (max_ulp or max_steps):
        raise node["worst"].wrong("the input with the largest error")
    worst = worst and replace(worst, ulp=max_ulp)

    def extreme(holder: Node, key: str) -> Case | None:
        return holder[key].optional(_case) if key in holder else worst

    worst_steps = extreme(node, "worst_steps")
    by_claim = {_claim(claim): extreme(claim, "worst") for claim in node.get("claims", []).items()}
    apart = Tally(
        special_mismatches=node["special_mismatches"].count(),
        flushed=node.get("flushed", 0).count(),
        unsettled=node.get("unsettled", 0).count(),
    )
    return replace(
        apart,
        histogram=_histogram(node, judged=node["inputs"].count() - apart.inputs),
        worst_cases=(worst, *node.get("next_worst", []).each(_case)) if worst else (),
        worst_steps=worst_steps and replace(worst_steps, steps=max_steps),
        worst_abs=extreme(node, "worst_abs"),
        worst_rel=extreme(node, "worst_rel"),
        worst_gated=node.get("gate").optional(lambda gate: gate["worst"].optional(_case)),
        harmless=node.get("gate").optional(lambda gate: gate.get("harmless", 0).count()) or 0,
        assumptions=node.get("found_assumptions", []).each(Node.text),
        special_example=node.get("special_example").optional(_case),
        worst_by_claim={claim: case for claim, case in by_claim.items() if case},
        binades=_binades(node.get("binades", [])),
        screen_disagreement=node.get("screen_disagreement", 0).figure(),
        shifted_ulp=node.get("shifted_ulp", []).each(Node.figure),
        shifted_steps=node.get("shifted_steps", []).each(Node.count),
    )


def _histogram(node: Node, judged: int) -> tuple[int, ...]:
    """The stored histogram if it adds up; otherwise two bins, correctly rounded and not."""
    stored, misrounded = node.get("histogram", []).each(Node.count), node["misrounded"].count()
    if misrounded > judged:
        raise node["inputs"].wrong("at least the number of inputs that are misrounded or counted apart")
    return stored if (sum(stored), sum(stored[1:])) == (judged, misrounded) else (judged - misrounded, misrounded)


def _case(node: Node) -> Case:
    return Case(
        args=node["args"].each(Node.exact),
        got=node["got"].exact(),
        expected=node["expected"].exact(),
        exact=node.get("exact", "").text(),
        ulp=node.get("ulp", 0).figure(),
        steps=node.get("steps", 0).count(),
        abs=node.get("abs", 0).figure(),
        rel=node.get("rel", 0).figure(),
        gated=node.get("gated", 0).figure(),
    )


def _claim(node: Node) -> Claim:
    return Claim(
        bound=node["bound"].figure(),
        measure=node["measure"].choice(get_args(Measure)),
        source=node["source"].text(),
        region=node.get("region").optional(_region),
        mode=node.get("mode", "").text(),
        atol=node.get("atol", 0.0).figure(),
    )


def _region(node: Node) -> Region:
    return Region(node["text"].text(), node["intervals"].each(_interval), node["argument"].count())


def _interval(node: Node) -> Interval:
    lo, hi = node.items(2)
    return lo.exact(), hi.exact()


def _binades(node: Node) -> dict[int, float]:
    binades: dict[int, float] = {}
    for run in node.items():
        if not run.items():
            raise run.wrong("a binade followed by errors")
        first, *entries = run.items()
        binade = first.integer()
        for entry in entries:
            error, count = entry.items(2) if isinstance(entry.value, list) else (entry, Node(1))
            end = binade + count.count()
            if binade not in _BINADES or end - 1 not in _BINADES:
                raise MalformedError(f"{run.where} goes beyond the binades of float64")
            binades |= dict.fromkeys(range(binade, end), error.figure())
            binade = end
    return binades


def _shards(node: Node) -> Shards:
    runs = [Run(*(part.count() for part in run.items(3))) for run in node.items()]
    if sum(run.length for run in runs) > MAX_SHARDS:
        raise MalformedError(f"{node.where} has over {MAX_SHARDS} shards, the limit for one result")
    try:
        return Shards.of_runs(runs)
    except ValueError as error:
        raise MalformedError(f"in {node.where}, {error}") from None
