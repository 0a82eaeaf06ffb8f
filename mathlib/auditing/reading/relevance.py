"""Most kernels only move data. A look at their text spares reading them."""

from __future__ import annotations

import re

from mathlib.auditing.judging.floating import QUICK
from mathlib.auditing.source.dialects import Dialect, operation_of
from mathlib.auditing.source.modules import Definition
from mathlib.auditing.source.packages import Assigned, External, Namespace, Packages
from mathlib.formula.definitions import ARITIES

_DIVISION_OR_POWER = re.compile(r"[^/]/[^/]|\*\*")
_CALL = re.compile(r"(\w+)?(\.[\w.]+)?\s*\(")
_SLOW = {*ARITIES, "div", "reciprocal", "sigmoid_by_exp", "assembly"} - set(QUICK)
_MOST_HOPS = 4


def may_hold_math(function: Definition, dialect: Dialect, packages: Packages, hops: int = _MOST_HOPS) -> bool:
    """True when in doubt."""
    syntax = function.syntax
    lines = function.scope.module.lines[syntax.body[0].lineno - 1 : syntax.end_lineno]
    text = "".join(line for line in lines if not line.lstrip().startswith("#"))
    calls = set(_CALL.findall(text))
    if (
        not hops
        or _DIVISION_OR_POWER.search(text)
        or any(operation_of("".join(each), dialect) in _SLOW for each in calls)
    ):
        return True
    for first, rest in calls:
        for meaning in packages.lookup(function.scope, first):
            if isinstance(meaning, Definition):
                if meaning is not function and may_hold_math(meaning, dialect, packages, hops - 1):
                    return True
            elif isinstance(meaning, External):
                if not rest and operation_of(meaning.dotted, dialect) in _SLOW:
                    return True
            elif isinstance(meaning, Assigned if not rest else Namespace):
                return True
    return any(first == "self" for first, _ in calls)
