"""Judges a cut with all that the code shows about it, and finds the expression to blame."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from mathlib.auditing.judging.cases import Fault, Scenario
from mathlib.auditing.judging.floating import QUICK
from mathlib.auditing.judging.judge import judge
from mathlib.auditing.judging.naming import identify
from mathlib.auditing.reading.cutting import Code, Cut, Variables, steps_of
from mathlib.auditing.reading.ranges import ANY, POSITIVE_PARAMETERS, TYPICAL_PARAMETERS, Ranges, may_be_masked
from mathlib.auditing.reading.terms import Frame, Guard, Site, Term, sites_outward
from mathlib.auditing.source.modules import Module
from mathlib.core.formats import F32
from mathlib.formula import Constant, Node
from mathlib.formula.tree import variables_of

_BY_PARAMETER = "if a parameter lets it get there"
_BY_GUARD = "unless a test that the audit cannot follow prevents it"
_BY_TEST = "because a test sees a rounded value, which may be meant"
_BY_CLAMP = "unless a later clamp, test or loop mends it"
_BY_LOOP = "if earlier turns of the loop can leave that value"
_BY_DIVISOR = "if a divisor can be 0"
_BY_DIFFERENCE = "though a difference that small is mostly rounding error"
_LEAST_TRUSTED_DIFFERENCE = 2.0**-14


@dataclass(frozen=True)
class Judgement:
    root: Term
    code: Code
    case: Scenario
    fault: Fault
    doubt: str = ""
    """Why what would be an error is only a note."""

    @property
    def site(self) -> Site:
        assert self.root.site is not None
        return self.root.site

    @property
    def is_error(self) -> bool:
        return self.fault.level == "error" and not self.doubt

    @property
    def cause(self) -> Term:
        return self.code.terms[self.fault.cause][0]


class Judging:
    """Of the cuts of one kernel."""

    def __init__(self) -> None:
        self._possible, self._typical = Ranges(POSITIVE_PARAMETERS), Ranges(TYPICAL_PARAMETERS)

    def verdict(self, cut: Cut) -> Judgement | None:
        """Raises UsageError if the expression is too large."""
        code = Code(cut.variables)
        node = code.of(cut.root)
        assert node is not None
        ways = [(way, *_as_conditions(way.guards, cut.variables)) for way in cut.ways]
        has_parameter = not all(each.sources for each in cut.variables)
        formats = tuple(each.dtype or F32 for each in cut.variables)
        is_masked = len(cut.variables) == 1 and may_be_masked(cut.variables[0])

        def judged(ranges: Ranges, guards: list[frozenset[tuple[Node, bool]]], doubt: str = "") -> Judgement | None:
            case = Scenario(node, formats, tuple(ranges[each] for each in cut.variables), frozenset(guards), is_masked)
            fault = judge(case) if guards else None
            return Judgement(cut.root, code, case, fault, doubt if fault.level == "error" else "") if fault else None

        everywhere = [conditions for _, conditions, _ in ways]
        if has_parameter and len(cut.variables) == 2:
            widest = judged(self._typical, everywhere)
        else:
            widest = judged(self._possible, everywhere, _BY_PARAMETER)
        if widest is None:
            return None if has_parameter else _if_slow(cut.root, code, Scenario(node, formats, (ANY,) * len(formats)))
        if len(variables_of(widest.fault.cause)) < len(cut.variables) and not has_parameter:
            return None  # The cut of that one value has it.
        if widest.fault.level == "note" or not cut.root.sources:
            return widest if widest.fault.level == "error" or not has_parameter else None
        if not _is_error(judged(self._typical, everywhere)):
            return widest
        sure = [(way, conditions) for way, conditions, is_sure in ways if is_sure]
        if not _is_error(verdict := judged(self._typical, [conditions for _, conditions in sure])):
            return replace(widest, doubt=_BY_GUARD)
        if verdict and verdict.fault.kind == "inaccurate" and verdict.cause.op == "where":
            return replace(verdict, doubt=_BY_TEST)
        if verdict and all(verdict.fault.kind in way.hides for way, _ in sure):
            return replace(verdict, doubt=_BY_CLAMP)
        return verdict and replace(verdict, doubt=_doubt_of_witness(verdict))


def _doubt_of_witness(verdict: Judgement) -> str:
    """Why the code may never meet the failing input, or may have lost its accuracy before."""
    variables, inputs = verdict.code.variables, verdict.fault.inputs
    if len(variables) == 2 and any(each.is_carried for each in variables):
        return _BY_LOOP
    if len(variables) == 2:  # As in x / scale * scale. Every quotient fails at 0, so that is the caller's to prevent.
        is_rational = all(step.op in (*QUICK, "div") for step in steps_of(verdict.root, variables))
        return _BY_DIVISOR if is_rational and 0 in inputs else ""
    is_difference = variables[0].op == "sub" and all(each.sources for each in variables[0].operands)
    is_tiny = verdict.fault.kind == "inaccurate" and 0 < abs(inputs[0]) < _LEAST_TRUSTED_DIFFERENCE
    return _BY_DIFFERENCE if is_difference and is_tiny else ""


def where_to_mend(verdict: Judgement, is_audited: Callable[[Module], bool]) -> Judgement | None:
    """The same fault, in the function that holds its cause and in that function's own terms."""
    frames = [site.frame for site in sites_outward(verdict.cause.site)]
    frame = next((each for each in frames if is_audited(each.module)), None)
    steps = steps_of(verdict.root, verdict.code.variables)
    holders = [step for step in steps if step.op != "cast" and _holds(step, verdict) and _site_in(step, frame)]
    root = holders[0] if holders else verdict.root
    if root is verdict.root and verdict.site.frame.caller is None:
        return verdict if is_audited(verdict.site.frame.module) else None
    root = replace(root, site=_site_in(root, frame) or root.site)
    if not (root.site and is_audited(root.site.frame.module)):
        return None
    local = Variables(frame, root) if frame and frame.caller else Variables()
    variables = local.pair(root) if local.base(root) is root else (local.base(root),)
    code = Code(variables)
    spans = [verdict.fault.spans.get(verdict.code.nodes.get(each) or Constant("nan")) for each in variables]
    if root not in variables and all(spans) and (node := code.of(root)):
        case = Scenario(node, tuple(each.dtype or F32 for each in variables), tuple(filter(None, spans)))
        if (fault := judge(case)) and fault.level == verdict.fault.level:
            return Judgement(root, code, case, fault, verdict.doubt)
    return verdict if is_audited(verdict.site.frame.module) else None


def _site_in(step: Term, frame: Frame | None) -> Site | None:
    """Where it is written in that frame, or the call there that returned it."""
    return next((site for site in (step.site, *step.calls) if site and site.frame is frame), None)


def _holds(step: Term, verdict: Judgement) -> bool:
    return verdict.cause in steps_of(step, verdict.code.variables)


def _is_error(verdict: Judgement | None) -> bool:
    return verdict is not None and verdict.fault.level == "error"


def _if_slow(root: Term, code: Code, case: Scenario) -> Judgement | None:
    if identify(case.code, only_cheaper=True) is None:
        return None
    return Judgement(root, code, case, Fault("note", "slow", (), math.nan, math.nan, case.code))


def _as_conditions(guards: frozenset[Guard], variables: tuple[Term, ...]) -> tuple[frozenset[tuple[Node, bool]], bool]:
    """Those that depend on the variables alone, and whether all the others are unrelated to them."""
    code, conditions, is_sure, waiting = Code(variables), set(), True, list(guards)
    while waiting:
        test, holds = waiting.pop()
        if (node := code.of(test)) is not None:
            conditions.add((node, holds))
        elif test.op == "not" or test.op == ("and" if holds else "or"):
            waiting += [(each, holds != (test.op == "not")) for each in test.operands]
        elif any(test.sources & each.sources for each in variables):
            is_sure = False
    return frozenset(conditions), is_sure
