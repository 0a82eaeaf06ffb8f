"""Finds the part of a faulty expression that a library call can replace, so that the fault goes."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from mathlib.auditing.findings import Edit
from mathlib.auditing.judging.floating import QUICK, format_of, operation
from mathlib.auditing.judging.judge import is_cured
from mathlib.auditing.judging.meaning import formula_text, number_text
from mathlib.auditing.judging.naming import identify
from mathlib.auditing.reading.cutting import Code, Variables, steps_of
from mathlib.auditing.reading.terms import Site, Term
from mathlib.auditing.spelling import Match, written
from mathlib.auditing.verdicts import Judgement
from mathlib.formula.tree import VARIABLES

_MOST_PARTS = 12
_MOST_ARGUMENTS = 4


@dataclass(frozen=True)
class Cure:
    part: Term
    """The whole expression, or the part of it that is replaced."""
    formula: str
    """What that equals, in the expression's variables."""
    replacement: str | None = None
    edits: tuple[Edit, ...] = ()


def cure_for(verdict: Judgement, path: str) -> Cure | None:
    """The largest part whose replacement removes the fault, and that can be written if any can."""
    is_slow, code, unwritten = verdict.fault.kind == "slow", verdict.code, None
    steps = [step for step in steps_of(verdict.root, code.variables) if _may_be_replaced(step, verdict.site)]
    for part in steps[: 1 if is_slow else _MOST_PARTS]:
        for match in _matches(part):
            old, values = code.of(part), list(filter(None, map(code.of, match.values)))
            if old is None or len(values) < len(match.values):
                continue
            new = match.identity.code(values[: len(match.arguments)], format_of(old))
            new = operation("mul", format_of(old), values[-1], new) if match.multiplier else new
            if is_slow or is_cured(verdict.case, verdict.fault.level, old, new):
                formula = match.text([formula_text(each) or "..." for each in values], "", number_text)
                twins = [written(each, match, path) for each in code.terms[old] if _may_be_replaced(each, verdict.site)]
                if twins and all(twins):
                    replacements, edits = zip(*filter(None, twins), strict=True)
                    return Cure(part, formula, replacements[0], edits)
                unwritten = unwritten or Cure(part, formula)
    if unwritten is None and (identity := identify(verdict.case.code)):
        whole = Match(identity, tuple(code.variables), verdict.case.code)
        return Cure(verdict.root, whole.text(list(VARIABLES), "", number_text))
    return unwritten


def _may_be_replaced(step: Term, site: Site) -> bool:
    if step.site is None or step.site.frame is not site.frame or step.is_condition or step.op == "cast":
        return False
    return isinstance(step.site.syntax, ast.expr | ast.AugAssign) and not step.site.is_inside


def _matches(part: Term) -> list[Match]:
    """The plainest call first."""
    assert part.site is not None
    local, found = Variables(part.site.frame, part), []
    choices = [(Code([each]), None) for each in _arguments(part, local.base(part))]
    choices += [(Code(pair), None)] if len(pair := local.pair(part)) == 2 else []
    for code, multiplier in [*choices, *_without_multiplier(part, local)]:
        steps = {step.key: step.op for step in steps_of(part, code.variables) if step.op != "cast"}
        if len(steps) > 1 and set(steps.values()) - set(QUICK) and (node := code.of(part)) and (same := identify(node)):
            found.append(Match(same, tuple(code.variables), node, multiplier))

    def plainness(match: Match) -> tuple[int, ...]:
        factor = match.identity.factor
        return len(match.values), abs(factor) != 1, match.arguments[0].dtype != part.dtype, factor < 0

    return sorted(found, key=plainness)


def _arguments(part: Term, base: Term) -> list[Term]:
    """The base, and the first few later values through which all the part's dependence passes."""
    later = [step for step in reversed(steps_of(part, [base])) if step is not part and step.op in (*QUICK, "div")]
    funnels = [base, *(step for step in later if Code([step]).of(part) is not None)]
    return [] if base is part else funnels[:_MOST_ARGUMENTS]


def _without_multiplier(part: Term, local: Variables) -> Iterator[tuple[Code, Term]]:
    """`cap * (e - 1) / (e + 1)` is cap times a tanh, though no part of it is that tanh."""
    product = part.operands[0]
    if part.op != "div" or product.op != "mul" or local.base(product) is not product:
        return
    for multiplier, rest in (product.operands, product.operands[::-1]):
        base = local.base(rest)
        uses = Counter(operand.key for step in steps_of(part, [base]) for operand in step.operands)
        if rest is not base and uses[product.key] == 1:
            code = Code([base])
            code.nodes[product] = code.of(rest)
            yield code, multiplier
