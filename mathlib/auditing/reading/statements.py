"""Follows a function's statements, and those of the helpers that it calls.

A test of an input gives a `where`. Any other test is a switch, and each pass follows one side of it.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from mathlib.auditing.reading.calls import Value, terms_in
from mathlib.auditing.reading.expressions import Expressions, Reading, fenced
from mathlib.auditing.reading.local_names import Moment
from mathlib.auditing.reading.relevance import CallGraph, is_math
from mathlib.auditing.reading.switches import MAX_PASSES
from mathlib.auditing.reading.terms import MAX_DEPTH, MAX_TERMS, Frame, Guard, Site, Term, TooLargeError, sites_outward
from mathlib.auditing.source.dialects import TYPES, operation_of
from mathlib.auditing.source.modules import Definition, assigned_names, parameters
from mathlib.auditing.source.packages import External

MAX_CALL_DEPTH = 12


class KernelReader:
    def __init__(self, calls: CallGraph, kernel: Definition) -> None:
        assert kernel.dialect is not None
        self._kernel, self._dialect = kernel, kernel.dialect
        self._reading = Reading(calls, _inlined)
        self.called, self.skipped = self._reading.called, self._reading.skipped

    def passes(self) -> Iterator[list[tuple[Term, tuple[Guard, ...]]]]:
        """The results of each pass, with the conditions under which each is used."""
        reading, kernel = self._reading, self._kernel
        frame = Frame(kernel.scope.module, self._dialect)
        site, names = Site(frame, kernel.syntax, Moment([], 0)), self._arguments(frame)
        try:
            for _ in reading.switches.passes():
                reading.results = []
                reading.terms.restart()
                function = _Statements(reading, frame, kernel, names)
                function.use(function.result())
                yield reading.results
        except (TooLargeError, RecursionError):
            self.skipped.append((site, f"with its helpers, it has over {MAX_TERMS:,} operations or nests too deeply."))
        else:
            if not reading.switches.is_complete:
                self.skipped.append((site, f"only {MAX_PASSES} paths through its compile-time tests were read."))
        for deep in reading.terms.too_deep[:1]:
            self.skipped.append(
                (deep, f"an expression is over {MAX_DEPTH} operations deep, so it was judged in parts.")
            )

    def _arguments(self, frame: Frame) -> dict[str, Value]:
        """They are inputs if the function returns a value and touches no memory. Otherwise they are parameters."""
        syntax, terms = self._kernel.syntax, self._reading.terms
        touches_memory = any(_touches_memory(node, self._kernel) for node in self._kernel.nodes())
        is_pure = self._kernel.returns_value and not touches_memory
        defaults = _defaults(syntax)
        names = {}
        for each in parameters(syntax):
            annotation = ast.unparse(each.annotation).lower() if each.annotation else ""
            is_setting = "constexpr" in annotation or each.arg in defaults or each.arg in _SETTINGS
            op = "input" if is_pure and not is_setting else "parameter"
            dtype = None if annotation == "float" else TYPES.get(annotation.rpartition(".")[2])
            names[each.arg] = terms.opaque(op, (), None, ("argument", each.arg), dtype)
        return names


_SETTINGS = ("self", "eps", "epsilon", "alpha", "beta", "threshold", "scale", "cap", "softcap", "limit", "temperature")


class _Statements(Expressions):
    def __init__(self, reading: Reading, frame: Frame, function: Definition, names: dict[str, Value]) -> None:
        super().__init__(reading, frame, function.scope, names)
        self._syntax = function.syntax
        self._returns: list[tuple[tuple[Guard, ...], Value, ast.stmt]] = []
        first, last = self._syntax.lineno, self._syntax.end_lineno or 0
        self._stated = [each for each in frame.module.pragmas.ranges if first <= each[0] <= last]

    def result(self) -> Value:
        outer = len(self.guards)
        self._block(self._syntax.body)
        result = self._returns[-1][1] if self._returns else None
        for guards, value, syntax in reversed(self._returns[:-1]):
            site = self.site(syntax)
            tests = [test if holds else self.terms.step("not", (test,), site) for test, holds in guards[outer:]]
            tests = tests or [self.terms.parameter(None)]
            test = functools.reduce(lambda a, b: self.terms.step("and", (a, b), site), tests)
            result = self._merged(test, value, result, syntax)
        return result

    def use(self, value: Value) -> None:
        self.reading.results += [(term, self.guards) for term in terms_in(value) if term.holds_math]

    def _block(self, body: list[ast.stmt]) -> bool:
        """Whether control can reach its end."""
        for statement in body:
            is_simple = not hasattr(statement, "body")
            last = (statement.end_lineno or 0) if is_simple else statement.lineno
            self._assume(statement, last, assigned_names(statement) if self._stated and is_simple else [])
            if not self._statement(statement):
                return False
            self._assume(statement, last, [])
        return True

    def _assume(self, statement: ast.stmt, line: int, about_to_change: list[str]) -> None:
        """Applies each `# mathlib: range` up to this line."""
        for stated in [each for each in self._stated if each[0] <= line]:
            at, name, span = stated
            if at >= statement.lineno and name in about_to_change:
                continue
            self._stated.remove(stated)
            if isinstance(value := self.names.get(name), Term):
                self._bind(name, self.terms.opaque("assumed", (value,), value.site, span, value.dtype))
            elif at >= statement.lineno or name not in assigned_names(self._syntax):
                self.reading.skipped.append(
                    (self.site(statement), f"a comment gives a range to {name}, which has no value here.")
                )
            else:
                self._stated.append(stated)

    def _statement(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Assign(targets=targets):
                value = self.value(statement.value)
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(value=ast.expr() as syntax):
                self._assign(statement.target, self.value(syntax))
            case ast.AugAssign(target=target):
                self._assign(
                    target, self.operate(statement.op, self.term(target), self.term(statement.value), statement)
                )
            case ast.Expr(value=ast.Call() as call):
                self.use(self.value(call))
                self._overwrite_buffers(call)
            case ast.Return(value=syntax):
                self._returns.append((self.guards, syntax and self.value(syntax), statement))
                return False
            case ast.Break() | ast.Continue() | ast.Raise():
                return False
            case ast.If():
                return self._branch(statement)
            case ast.For() | ast.While():
                self._loop(statement)
            case ast.With(items=items):
                for item in items:
                    if item.optional_vars:
                        self._assign(item.optional_vars, self.terms.parameter(None))
                return self._block(statement.body)
            case ast.Try():
                return self._block(statement.body)
        return True

    def _bind(self, name: str, value: Value) -> None:
        self.locals.bind({name: value})

    def _assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(id=name):
                self._bind(name, value)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                if not (isinstance(value, tuple) and len(value) == len(targets)):
                    whole = self.as_term(value, target)
                    value = [
                        self.terms.opaque("view", (whole,), self.site(each), ("part", k))
                        for k, each in enumerate(targets)
                    ]
                for each, part in zip(targets, value, strict=True):
                    self._assign(each, part)
            case ast.Subscript(value=ast.Name(id=name)) if isinstance(value, Term):
                if (
                    not self.frame.dialect.outputs or self.names.get(name) is None or self.names[name].op == "parameter"
                ):  # Where buffers are copied out by a call, that call is the use.
                    self.use(value)
                self._bind(name, self.terms.opaque("stored", (value,), self.site(target), self.index(target.slice)))
            case _:
                self.use(value)

    def _overwrite_buffers(self, call: ast.Call) -> None:
        """A call may write into the buffers that it is given."""
        op = self.frame.dialect.outputs.get(getattr(call.func, "attr", ""))
        for position, arg in enumerate(call.args):
            name = getattr(arg.value if isinstance(arg, ast.Subscript) and op else arg, "id", "")
            if op and position == 1 and name:
                source = self.term(call.args[0])
                self._bind(name, self.terms.opaque(op if source.sources else "input", (source,), self.site(call)))
            elif isinstance(old := self.names.get(name), Term) and old.op == "stored" and (position or not op):
                self._bind(name, self.terms.opaque("input", (old,), self.site(call)))

    def _branch(self, statement: ast.If) -> bool:
        test, before = self.term(statement.test), self.locals.moment
        if not test.sources:
            goes_on = self._block(statement.body if self.decide(test, statement) else statement.orelse)
            assigned = [name for name in sorted(self._assigned_in(statement)) if name in self.names]
            self.locals.bind({name: fenced(self.names[name], (statement, name)) for name in assigned})
            return goes_on
        test, outer, ends = self.terms.condition(test, self.site(statement)), self.guards, []
        self.use(test)
        for holds, body in ((True, statement.body), (False, statement.orelse)):
            self.guards = (*outer, (test, holds))
            if self._block(body):
                ends.append((self.locals.changed_since(before), self.guards))
            self.locals.undo(before)
        changes, self.guards = ends[0] if len(ends) == 1 else ({}, outer)
        if len(ends) == 2:
            (a, _), (b, _) = ends
            for name, only_value in (a | b).items():
                old = self.names.get(name, only_value)
                changes[name] = self._merged(test, a.get(name, old), b.get(name, old), statement)
        self.locals.bind(changes)
        return bool(ends)

    def _merged(self, test: Term, a: Value, b: Value, statement: ast.stmt) -> Value:
        if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
            return tuple(self._merged(test, *pair, statement) for pair in zip(a, b, strict=True))
        if a is b or not (isinstance(a, Term) and isinstance(b, Term)):
            return b if a is None else a
        if a.op == b.op == "stored" and a.detail == b.detail:
            value = self._merged(test, a.operands[0], b.operands[0], statement)
            return self.terms.opaque("stored", (value,), a.site, a.detail)
        return self.terms.step("where", (test, a, b), self.site(statement))

    def _loop(self, statement: ast.For | ast.While) -> None:
        """The body is read once. What it carries from one turn to the next may be any value."""
        moment, guards, carried = self.locals.moment, self.guards, {}
        before: dict[str, Value] = {name: self.names.get(name) for name in sorted(self._assigned_in(statement))}
        for name, old in before.items():
            if isinstance(old, Term):
                op = "input" if old.sources or old.is_constant else "parameter"
                carried[name] = self.terms.opaque(op, (), None, (statement, name, old.key), old.dtype)
        self.locals.bind(carried)
        counters = assigned_names(statement.target) if isinstance(statement, ast.For) else list(before)
        if isinstance(statement, ast.For):
            self.locals.bind({name: self.terms.parameter(name) for name in counters})
        else:
            self.use(self.term(statement.test))
        self._block(statement.body)
        for name, start in carried.items():
            if start.key in self.reading.keys_read:
                self.use((self.terms.opaque("start", (before[name],), None), self.names.get(name)))
            self._bind(name, fenced(self.names.get(name), (statement, name)))
        for name, value in self.locals.changed_since(moment).items():
            if isinstance(value, Term) and value.op == "stored" and value.site:
                index = {node.id for node in ast.walk(value.site.syntax) if isinstance(node, ast.Name)}
                if index.isdisjoint(counters):  # Every turn wrote the same element, so it may have added them all up.
                    self._bind(name, self.terms.opaque("stored", value.operands, None))
        self.guards = guards

    def _assigned_in(self, block: ast.stmt) -> set[str]:
        if block not in self.reading.assigned_in:
            names = self.reading.assigned_in[block] = set()
            for statement in (*getattr(block, "body", ()), *getattr(block, "orelse", ())):
                for target in getattr(statement, "targets", None) or filter(None, [getattr(statement, "target", None)]):
                    names.update(assigned_names(target))
                names |= self._assigned_in(statement)
        return self.reading.assigned_in[block]


def _inlined(
    caller: Expressions, callee: Definition, args: list[Value], keywords: dict[str, Value], site: Site
) -> Value:
    reading, syntax = caller.reading, callee.syntax
    reading.called.add(callee)
    if not (callee.returns_value or reading.calls.may_hold_math(callee) or _brings_math((*args, *keywords.values()))):
        return None  # It only moves data.
    frame = Frame(callee.scope.module, callee.dialect or caller.frame.dialect, site)
    callers = list(sites_outward(site))
    is_recursive = any(each.syntax is site.syntax for each in callers[1:])
    if is_recursive or len(callers) > MAX_CALL_DEPTH:
        return reading.terms.opaque("unknown", tuple(terms_in([*args, *keywords.values()])), site)
    outside = Expressions(reading, frame, callee.scope, {})
    given = {name: outside.value(each) for name, each in _defaults(syntax).items()}
    given |= dict(zip((each.arg for each in parameters(syntax)), args, strict=False)) | keywords
    names = {
        each.arg: fenced(given.get(each.arg, reading.terms.parameter(None)), each.arg, frame)
        for each in parameters(syntax)
    }
    function, decisions = _Statements(reading, frame, callee, names), reading.switches.decisions
    function.guards = caller.guards
    result = function.result()
    if isinstance(result, Term) and result.is_step:
        result.calls += (site,)
    return result if reading.switches.decisions == decisions else fenced(result, site.syntax)


def _defaults(function: ast.FunctionDef) -> dict[str, ast.expr]:
    args = function.args
    pairs = [*zip(reversed([*args.posonlyargs, *args.args]), reversed(args.defaults), strict=False)]
    return {arg.arg: value for arg, value in [*pairs, *zip(args.kwonlyargs, args.kw_defaults, strict=True)] if value}


def _brings_math(argument: Value) -> bool:
    if isinstance(argument, tuple):
        return any(map(_brings_math, argument))
    if isinstance(argument, Term):
        return argument.holds_math and bool(argument.sources)
    return is_math(argument.dotted) if isinstance(argument, External) else isinstance(argument, Definition)


def _touches_memory(node: ast.AST, kernel: Definition) -> bool:
    if isinstance(node, ast.Subscript):
        return isinstance(node.ctx, ast.Store)
    assert kernel.dialect is not None
    return isinstance(node, ast.Attribute) and (
        node.attr in ("store", "copy") or operation_of(node.attr, kernel.dialect) == "load"
    )
