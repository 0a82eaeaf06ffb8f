"""Evaluate a function at given inputs: the result, the exact value and the error."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mathlib.cli.options import add_target_options, target_fields
from mathlib.core.errors import UsageError
from mathlib.core.formats import DType, Format, Integer
from mathlib.core.targets import parse_target

if TYPE_CHECKING:
    from mathlib.accuracy.results.measurement import Setup
    from mathlib.accuracy.results.tally import Case
    from mathlib.accuracy.running.job import Job
    from mathlib.core.floats import Array
    from mathlib.dispatch.informal_bounds import InformalBound

_DECIMAL = re.compile(r"[-+]?[\d_.]+(e[-+]?\d+)?", re.IGNORECASE)
_C_SUFFIX = re.compile(r"^([-+]?(?:[\d.]+(?:e[-+]?\d+)?|0x.*p[-+]?\d+))f$", re.IGNORECASE)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("function", metavar="FUNCTION")
    parser.add_argument(
        "values", metavar="X", nargs="+", help="the arguments, such as 0.75, 0x1.8p-1 or pi/4; more give more calls"
    )
    add_target_options(parser)


def run(args: argparse.Namespace) -> int:
    from mathlib.accuracy.planning.plan import plan
    from mathlib.accuracy.planning.query import Query
    from mathlib.accuracy.planning.selection import named_overloads

    named_overloads(args.function, ())  # A group's name is no function's.
    planned = plan(Query(functions=(args.function,), samples=1, **target_fields(args)))
    values = [word.removesuffix(",") for word in args.values]  # as a report lists a worst input
    blocks = [block for job in planned.jobs for block in _evaluate(job, values)]
    setup, environment = planned.jobs[0].setup, planned.environment
    where = f"{setup.target}{', emulated' * setup.emulated}{', flush to zero' * setup.ftz}"
    print(f"{where}, via {setup.via} ({environment['device']}, {environment['toolkit']})", *blocks, sep="\n\n")
    return 0


def _evaluate(job: Job, texts: Sequence[str]) -> list[str]:
    import numpy as np

    from mathlib.accuracy.judging.host_judge import HostJudge
    from mathlib.core.floats import decimal_and_hex, to_ordinals

    types, label = job.oracle.signature.args, job.setup.function
    if len(texts) % len(types):
        raise UsageError(f"{label} takes {len(types)} arguments a call, and {len(texts)} were given.")
    arrays = [_array(texts[a :: len(types)], dtype) for a, dtype in enumerate(types)]
    ordinals = np.column_stack(list(map(to_ordinals, arrays, types)))
    results = job.candidate.on_host(job.gpu)(*(array.copy() for array in arrays))[job.oracle.output]
    judge, blocks = HostJudge(job.oracle, job.space, job.excuse_flush), []
    for row, (*scalars, result) in enumerate(zip(*arrays, results, strict=True)):
        case, mismatched = judge.cases.make(scalars, result)
        lines = {
            "input": ", ".join(map(decimal_and_hex, case.args)),
            "result": decimal_and_hex(case.got),
            "correctly rounded": decimal_and_hex(case.expected),
            "exact": case.exact,
        }
        if judge.is_flushed(ordinals[row], result):
            lines["error"] = "a subnormal was flushed to zero, which reports count apart"
        elif mismatched:
            lines["error"] = "a wrong NaN, infinity or sign of zero"
        else:
            lines |= _error_lines(case, job.setup)
        variant = f", {job.setup.implementation}" if job.setup.implementation else ""
        heading = f"{label} in {job.setup.dtype}{variant}"
        blocks.append("\n".join([heading, *(f"  {name:<18} {text}" for name, text in lines.items())]))
    return blocks


def _error_lines(case: Case, setup: Setup) -> dict[str, str]:
    steps = f"{case.steps} step{'s' * (case.steps != 1)}"
    lines = {
        "error": f"{case.ulp:.6g} ULP from the exact value, {steps} from the correct one",
        "absolute error": f"{case.abs:.6g}",
    }
    claims = [claim for claim in setup.claims if not claim.region or claim.region.holds(case.args)]
    in_range = all(not span or span[0] <= arg <= span[1] for arg, span in zip(case.args, setup.ranges, strict=False))
    if setup.gate and not in_range:
        lines["bound"] = f"none here, outside the range of {setup.request}"
    elif gate := setup.gate:
        is_excused = case.abs > 0 and gate.excuses(case.abs)
        lines["bound"] = f"{gate}{', exceeded' * (case.gated > gate.bound and not is_excused)}"
    elif claims and in_range:
        lines["bound"] = "; ".join(f"{c}{', exceeded' * c.is_exceeded_by(case)}" for c in claims)
    elif allowed := _informal_bound(setup):
        lines["allowance"] = allowed.text if allowed.is_meant_for(*case.args) else f"none here; {allowed.text}"
    return lines


def _informal_bound(setup: Setup) -> InformalBound | None:
    from mathlib.dispatch.informal_bounds import informal_bound

    is_plain_call = setup.target != "cpu" and setup.implementation is None
    return (
        informal_bound(setup.function.partition(".")[0], parse_target(setup.target).backend) if is_plain_call else None
    )


def _array(texts: Sequence[str], dtype: DType) -> Array:
    import numpy as np

    from mathlib.core.numbers import parse_number

    try:
        if isinstance(dtype, Format):
            bare = [_C_SUFFIX.sub(r"\1", text.strip()) for text in texts]
            return np.array([_rounded(text, parse_number(text), dtype) for text in bare]).astype(dtype.numpy)
        return np.array([int(text, 16 if "0x" in text.lower() else 10) for text in texts], dtype.numpy)
    except (ValueError, OverflowError):
        kind = f"whole numbers from {dtype.min} to {dtype.max}" if isinstance(dtype, Integer) else "1.5, 0x1.8p0 or inf"
        raise UsageError(f"cannot read {', '.join(t.strip() for t in texts)} as {dtype}. Write {kind}.") from None


def _rounded(text: str, nearest_double: float, fmt: Format) -> float:
    """A decimal is rounded once: if the nearest double is inexact and even, its odd neighbour stands for it."""
    import math
    from decimal import Decimal

    from mathlib.core.floats import round_to, to_ordinals
    from mathlib.core.formats import F64

    text = text.replace("\N{MINUS SIGN}", "-")
    if fmt != F64 and nearest_double and math.isfinite(nearest_double) and _DECIMAL.fullmatch(text):
        side = Decimal(text).compare(Decimal(nearest_double))
        if side and not to_ordinals(abs(nearest_double), F64) & 1:
            nearest_double = math.nextafter(nearest_double, math.copysign(math.inf, side))
    return float(round_to(nearest_double, fmt))
