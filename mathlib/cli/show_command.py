"""Show a function's signatures, symbols, documented and measured error, and what a request can select."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mathlib.catalog import Function, Signature, lookup_label
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import FORMATS, Format, parse_dtype
from mathlib.core.request import Request, spelled
from mathlib.core.storage import before_rounding
from mathlib.core.targets import Target, parse_target

if TYPE_CHECKING:
    from mathlib.report import Report
    from mathlib.report.layout import Block


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("function", metavar="FUNCTION", help="a name from `mathlib list`")
    parser.add_argument("--target", help="show only this back end, with a request's choices for this architecture")
    parser.add_argument("--dtype", help="list only this type's implementations")
    parser.add_argument("--request", metavar="TERMS", help="say what a kernel's request selects: rtol=2**-9,range=:0")


def run(args: argparse.Namespace) -> int:
    from mathlib.dispatch import BACKENDS, architectures
    from mathlib.report import phrases
    from mathlib.report.layout import as_text
    from mathlib.report.shipped import shipped_reports

    function, _ = lookup_label(args.function)
    measured_on = [Target(backend, next(iter(architectures(backend)), None)) for backend in BACKENDS]
    targets = measured_on if args.target is None else [parse_target(args.target)]
    signatures = [each for each in function.signatures if args.dtype is None or each.dtype == parse_dtype(args.dtype)]
    if not signatures:
        types = ", ".join(dict.fromkeys(str(each.dtype) for each in function.signatures))
        raise UsageError(f"{function.name} has no {args.dtype} overload. Use {types}.")
    request = None if args.request is None else Request.parse(args.request)
    if request and targets[0].backend not in BACKENDS:
        raise UsageError("a request selects code for a GPU. Give a --target such as cuda:90 or gfx942.")

    reports = shipped_reports(function.name).values()
    blocks: list[Block] = [_headline(function)]
    for target in targets:
        blocks.append(_bindings(function, target.backend))
        blocks.append(_measured(function, target.backend, reports))
        if target.backend in BACKENDS:
            blocks.append(_implementations(function, signatures, target))
    blocks.append(phrases.MEASURES)
    blocks += [_selections(function, signatures, target, request) for target in targets] if request else []
    sys.stdout.write(as_text(blocks))
    return 0


def _headline(function: Function) -> str:
    outputs = f" -> {', '.join(function.outputs)}" if function.outputs else ""
    aliases = f" Commands also take the name {' or '.join(function.aliases)}." if function.aliases else ""
    return f"{function.name}({', '.join(function.params)}){outputs}: {function.doc}{aliases}"


def _bindings(function: Function, backend: str) -> Block:
    from mathlib.dispatch import BACKENDS, bind
    from mathlib.report.layout import Grid

    if backend == "cpu":
        from mathlib.reference.host import implementation

        hosts = [(each, implementation(function.name, each)) for each in function.signatures]
        served = [(str(each), host.kind, host.description) for each, host in hosts if host]
        absent = f"NumPy and SciPy have no {function.name}."
        return Grid.of_rows("cpu", ("signature", "binding", "calls"), served) if served else absent
    rows, notes = [], []
    for signature in function.signatures:
        binding = bind(function.name, signature.args, backend)
        bounds = list(_documented(function, signature, backend)) or ["none"]
        rows.append(
            (
                str(signature),
                binding.kind,
                bounds[0] if len(bounds) == 1 else "by range",
                ", ".join(binding.program.symbols) or "-",
            )
        )
        notes.append(bounds if len(bounds) > 1 else [])
    title = f"{backend} ({BACKENDS[backend].library})"
    return Grid.of_rows(title, ("signature", "binding", "documented bound", "symbols"), rows, notes)


def _documented(function: Function, signature: Signature, backend: str) -> Iterator[str]:
    from mathlib.dispatch import claims

    by_output = [claims(function.name, signature, backend, output) for output in range(len(signature.results))]
    if len(set(by_output)) == 1:
        yield from map(str, by_output[0])
    else:
        yield from (f"{name}: {claim}" for name, own in zip(function.outputs, by_output, strict=True) for claim in own)


def _measured(function: Function, backend: str, reports: Iterable[Report]) -> Block:
    from mathlib.report import phrases
    from mathlib.report.layout import Grid

    found = [(r, report) for report in reports for r in report.results if parse_target(r.target).backend == backend]
    if not found:
        return f"No measurement ships for {backend}. `mathlib report {function.name} --target {backend}` makes one."
    order = {fmt.name: position for position, fmt in enumerate(FORMATS)}
    results = sorted((result for result, _ in found), key=lambda result: order.get(result.dtype, len(order)))
    emulated = any(result.emulated for result in results)
    rows = [
        (
            f"{result.dtype} {phrases.name(result.setup).removeprefix(function.name).lstrip('.')}".strip(),
            phrases.ulps(result.max_ulp),
            phrases.steps(result.max_steps),
            result.verdict,
            phrases.strength(result),
            f"{result.inputs:.2g}",
            phrases.worst_input(result),
            *[phrases.operations(result)] * emulated,
        )
        for result in results
    ]
    headings = ("dtype", "max ULP", "steps", "verdict", "coverage", "inputs", "worst input", *["operations"] * emulated)
    places = dict.fromkeys(
        f"{phrases.place(result.setup)} ({report.environment['device']}, {report.environment['toolkit']})"
        for result, report in found
    )
    notes = [
        [f"arguments in {phrases.ranges(result.setup)}"] * any(result.setup.ranges) + phrases.notes(result)
        for result in results
    ]
    return Grid.of_rows(f"Measured: {'; '.join(places)}", headings, rows, notes)


def _implementations(function: Function, signatures: Sequence[Signature], target: Target) -> Block:
    """Of the float32 implementations that a 16-bit call could round, only those that some request selects."""
    from mathlib.dispatch.requests.selection import ladder, offers
    from mathlib.report.layout import Grid

    rows = []
    for signature in signatures:
        useful = {each.name for portable in (False, True) for each in ladder(function, signature, target, portable)}
        for offer in offers(function, signature, target):
            proven = [(*_bound_and_range(each.bound), each.basis) for each in offer.guarantees]
            if offer.inner is None or offer.name in useful:
                head = (_types(signature), offer.name, f"{offer.cost:g}", "yes" if offer.portable else "no")
                rows += [(*head, *cells) for cells in proven or [("-", "-", "not proven on this target")]]
    title = f"A request on {target} takes the cheapest implementation whose bound meets it (cost estimates cycles)"
    headings = ("dtype", "implementation", "cost", "portable", "bound", "range", "basis")
    return Grid.of_rows(title, headings, rows, key_columns=2) if rows else ""


def _types(signature: Signature) -> str:
    return ", ".join(dict.fromkeys(map(str, signature.args)))


def _bound_and_range(bound: Request) -> tuple[str, str]:
    ranges = (f"[{', '.join(map(spelled, each))}]" if each else "any" for each in bound.range)
    return str(replace(bound, range=(), portable=False)), " x ".join(ranges) or "any"


def _lowering(signature: Signature, request: Request) -> list[str]:
    result = signature.results[0]
    if request.stored_as is None or not isinstance(result, Format):
        return []
    return [f"returns a {result} that meets {before_rounding(request, result)}"]


def _selections(function: Function, signatures: Sequence[Signature], target: Target, request: Request) -> Block:
    from mathlib.dispatch import BACKENDS, select
    from mathlib.report.layout import Grid

    rows, notes = [], []
    for signature in signatures:
        try:
            chosen = select(function.name, signature.args, target, request)
        except UnsupportedError as refusal:
            rows.append((_types(signature), "nothing", "-"))
            notes.append([str(refusal)])
        else:
            cost = BACKENDS[target.backend].architecture(target.arch).costs.of(chosen.program)
            rows.append((_types(signature), chosen.implementation, f"{cost:g}"))
            notes.append(_lowering(chosen.signature, request))
    return Grid.of_rows(f"On {target}, {request} selects", ("dtype", "implementation", "cost"), rows, notes)
