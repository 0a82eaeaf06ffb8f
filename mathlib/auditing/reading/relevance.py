"""What a function calls, and whether any of it is math. Most kernels only move data, and need not be read."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field

from mathlib.auditing.judging.floating import QUICK
from mathlib.auditing.source.dialects import operation_of
from mathlib.auditing.source.modules import Definition
from mathlib.auditing.source.packages import Assigned, External, Meaning, Namespace, Packages
from mathlib.formula.definitions import ARITIES

_SLOW = {*ARITIES, "div", "reciprocal", "sigmoid_by_exp", "assembly"} - set(QUICK)


def is_math(dotted: str) -> bool:
    """Whether a library's function is a division or an elementary function, or could hide one."""
    return operation_of(dotted) in _SLOW


@dataclass
class _Outline:
    has_math: bool = False
    """In its own lines. True when in doubt."""
    callees: list[Definition] = field(default_factory=list)


class CallGraph:
    """By names alone, so it has the calls on every path."""

    def __init__(self, packages: Packages) -> None:
        self.packages = packages
        self._outlines: dict[Definition, _Outline] = {}
        self._holds_math: dict[Definition, bool] = {}

    def callees(self, function: Definition) -> list[Definition]:
        return self._outline(function).callees

    def may_hold_math(self, function: Definition) -> bool:
        if function not in self._holds_math:
            self._holds_math[function] = True  # If it calls itself.
            outline = self._outline(function)
            self._holds_math[function] = outline.has_math or any(map(self.may_hold_math, outline.callees))
        return self._holds_math[function]

    def callers_first(self, functions: Sequence[Definition]) -> list[Definition]:
        order: list[Definition] = []
        unseen = set(functions)

        def visit(function: Definition) -> None:
            if function in unseen:
                unseen.remove(function)
                for callee in self.callees(function):
                    visit(callee)
                order.append(function)

        for function in functions:
            visit(function)
        return order[::-1]

    def _outline(self, function: Definition) -> _Outline:
        if function not in self._outlines:
            outline = self._outlines[function] = _Outline()
            for node in function.nodes():
                if isinstance(node, ast.Call):
                    self._add_call(outline, node, function)
                elif isinstance(node, ast.Div | ast.Pow):
                    outline.has_math = True
        return self._outlines[function]

    def _add_call(self, outline: _Outline, call: ast.Call, function: Definition) -> None:
        called = list(self._meanings(call.func, function))
        names = [each.dotted for each in called if isinstance(each, External)]
        names.append(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))
        outline.has_math |= any(isinstance(each, Assigned) for each in called) or any(map(is_math, names))
        passed = [each for each in (*call.args, *(k.value for k in call.keywords)) if isinstance(each, ast.Name)]
        called += [meaning for each in passed for meaning in self._meanings(each, function)]
        outline.callees += [each for each in called if isinstance(each, Definition)]

    def _meanings(self, syntax: ast.expr, function: Definition) -> list[Meaning]:
        scope = function.scope
        match syntax:
            case ast.Name(id=name):
                return self.packages.lookup(scope, name)
            case ast.Attribute(value=ast.Name(id="self"), attr=name) if scope.is_class:
                return [each for each in scope.bindings.get(name, []) if isinstance(each, Definition)]
            case ast.Attribute(value=owner, attr=name):
                owners = [each for each in self._meanings(owner, function) if isinstance(each, Namespace)]
                return [meaning for each in owners for meaning in self.packages.member(each, name)]
        return []
