"""Turns a verdict into a finding that a maintainer can act on."""

from __future__ import annotations

import ast
import math
import shlex

import numpy as np

from mathlib.auditing.cures import Cure
from mathlib.auditing.findings import Finding
from mathlib.auditing.judging.floating import name_of
from mathlib.auditing.judging.meaning import formula_text
from mathlib.auditing.reading.cutting import steps_of
from mathlib.auditing.reading.terms import Site, Term
from mathlib.auditing.spelling import source_text, spelling
from mathlib.auditing.verdicts import Judgement
from mathlib.formula.tree import VARIABLES, walk

_LONGEST_SOURCE = 100
_PERIODIC = ("sin", "cos", "tan", "sinpi", "cospi", "j0", "j1", "y0", "y1")


def finding_of(verdict: Judgement, cure: Cure | None, path: str) -> Finding:
    fault, site, formula = verdict.fault, verdict.site, formula_text(verdict.case.code)
    is_slow = fault.kind == "slow"
    return Finding(
        path,
        *position(site),
        level="error" if verdict.is_error else "note",
        kind=fault.kind,
        expression=formula or _shortened(source_text(site)),
        variables=tuple(_name_of(each, verdict) for each in verdict.code.variables),
        inputs=fault.inputs,
        got=None if is_slow else fault.got,
        expected=None if is_slow else fault.expected,
        message="a library call is cheaper" if is_slow else _message(verdict),
        advice=_advice(verdict, cure, formula),
        replacement=cure.replacement if cure else None,
        edits=cure.edits if cure else (),
    )


def position(site: Site) -> tuple[int, int]:
    """The line on which the code ends, and the column at which it begins on that line, both from 1."""
    syntax, module = site.syntax, site.frame.module
    line = syntax.lineno if isinstance(syntax, ast.FunctionDef) else syntax.end_lineno or syntax.lineno
    text = module.lines[line - 1]
    return line, 1 + (
        module.offset(line, syntax.col_offset) if line == syntax.lineno else len(text) - len(text.lstrip())
    )


def _message(verdict: Judgement) -> str:
    fault = verdict.fault
    inputs = [str(np.float32(x)).removesuffix(".0") for x in fault.inputs]
    place = " and ".join(f"{name} {fault.onward} {x}" for name, x in zip(VARIABLES, inputs, strict=False))
    got = "NaN" if math.isnan(fault.got) else f"{fault.got:.4g}"
    text = f"{got} {'at' if fault.onward == '=' else 'for'} {place}, where the value is {fault.expected:.4g}"
    remark = {"masked": "a mask puts -inf there", "lost-tail": "only relative accuracy is lost"}.get(fault.kind)
    return f"{text}, {verdict.doubt}" if verdict.doubt else f"{text}; {remark}" if remark else text


def _advice(verdict: Judgement, cure: Cure | None, formula: str | None) -> str:
    if cure is None:
        if formula is None or len(verdict.code.variables) > 1:
            return "No library function equals this."
        has_period = any(name_of(node) in _PERIODIC for node in walk(verdict.case.code))
        options = "--max-ulp 4" + " --atol 1e-6 --range -100:100" * has_period  # A fit cannot follow endless zeros.
        return f"No library function equals this. Make one: mathlib fit {shlex.quote(formula)} {options}"
    assert cure.part.site is not None
    subject = "This" if cure.part is verdict.root else f"Its part `{_shortened(source_text(cure.part.site))}`"
    return f"{subject} is {cure.formula}." + (f" Write {cure.replacement}." if cure.replacement else "")


def _name_of(variable: Term, verdict: Judgement) -> str:
    casts = [step for step in steps_of(verdict.root, verdict.code.variables) if step.op == "cast"]
    same = [variable, *(each for each in casts if each.operands[0].key == variable.key)]
    names = filter(None, (spelling(each, verdict.site, verdict.root) for each in same))
    spelled = min(names, key=len, default=None)
    if not spelled and variable.site and isinstance(variable.site.syntax, ast.expr | ast.AugAssign):
        spelled = source_text(variable.site)
    return _shortened(spelled or "an earlier value")


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_SOURCE else text[: _LONGEST_SOURCE - 3] + "..."
