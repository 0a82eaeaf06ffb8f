"""Gives each expression of one function its value."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

from mathlib.auditing.reading.calls import LibraryCall, Value, as_term, terms_in
from mathlib.auditing.reading.local_names import LocalNames
from mathlib.auditing.reading.relevance import CallGraph
from mathlib.auditing.reading.switches import Switches
from mathlib.auditing.reading.terms import Frame, Guard, Site, Term, Terms
from mathlib.auditing.source.dialects import operation_of
from mathlib.auditing.source.modules import Definition, Scope
from mathlib.auditing.source.packages import Assigned, External, Meaning, Namespace

_OPERATORS: dict[type, str] = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
_LOGIC: dict[type, str] = {ast.And: "and", ast.Or: "or", ast.BitAnd: "and", ast.BitOr: "or"}
_COMPARISONS: dict[type, str] = {
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Eq: "eq",
    ast.NotEq: "ne",
}
_BUILTINS = ("abs", "min", "max", "float", "int", "pow", "round")


@dataclass
class Reading:
    """What the readers of one kernel and of its helpers share."""

    calls: CallGraph
    inline: Callable[[Expressions, Definition, list[Value], dict[str, Value], Site], Value]
    terms: Terms = field(default_factory=Terms)
    switches: Switches = field(default_factory=Switches)
    results: list[tuple[Term, tuple[Guard, ...]]] = field(default_factory=list)
    """Of this pass: what is stored, returned or tested, and under which conditions."""
    keys_read: set[int] = field(default_factory=set)
    called: set[Definition] = field(default_factory=set)
    skipped: list[tuple[Site, str]] = field(default_factory=list)
    globals: dict[Assigned, Value] = field(default_factory=dict)
    assigned_in: dict[ast.stmt, set[str]] = field(default_factory=dict)


class Expressions:
    def __init__(self, reading: Reading, frame: Frame, scope: Scope, names: dict[str, Value]) -> None:
        self.reading, self.frame, self.scope, self.terms = reading, frame, scope, reading.terms
        self.locals = LocalNames(names)
        self.names: Mapping[str, Value] = self.locals.now
        self.guards: tuple[Guard, ...] = ()

    def site(self, syntax: ast.expr | ast.stmt) -> Site:
        return Site(self.frame, syntax, self.locals.moment)

    def term(self, syntax: ast.expr) -> Term:
        return self.as_term(self.value(syntax), syntax)

    def as_term(self, value: Value, syntax: ast.expr | ast.stmt) -> Term:
        if isinstance(value, str):
            return self.terms.parameter(("text", value))
        return as_term(value, self.terms) or self.terms.opaque("unknown", tuple(terms_in(value)), self.site(syntax))

    def value(self, syntax: ast.expr) -> Value:
        match syntax:
            case ast.Name(id=name):
                value = self.names[name] if name in self.names else self._global(name)
                self.reading.keys_read.add(getattr(value, "key", -1))
                return value
            case ast.Constant(value=int() | float() as number):
                return self.terms.constant(float(number if abs(number) < 2**1023 else "inf"), self.site(syntax))
            case ast.Constant(value=other):
                return other if isinstance(other, str) else None
            case ast.BinOp(op=op):
                return self.operate(op, self.term(syntax.left), self.term(syntax.right), syntax)
            case ast.Call():
                return self._call(syntax)
            case ast.Attribute():
                return self._attribute(self.value(syntax.value), syntax)
            case ast.Subscript():
                return self._element(syntax)
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return tuple(map(self.value, items))
            case ast.UnaryOp(op=op):
                operand = self.term(syntax.operand)
                if isinstance(op, ast.Invert) and not operand.is_condition:
                    return self.terms.opaque("unknown", (operand,), self.site(syntax), "invert")
                name = "neg" if isinstance(op, ast.USub) else "not"
                return operand if isinstance(op, ast.UAdd) else self.terms.step(name, (operand,), self.site(syntax))
            case ast.BoolOp(op=op):
                return functools.reduce(lambda a, b: self.operate(op, a, b, syntax), map(self.term, syntax.values))
            case ast.Compare():
                return self._comparison(syntax)
            case ast.IfExp():
                return self._choice(syntax)
        return self.terms.opaque("unknown", (), self.site(syntax))

    def operate(self, op: ast.AST, left: Term, right: Term, syntax: ast.expr | ast.stmt) -> Term:
        is_logic = isinstance(op, ast.boolop) or (type(op) in _LOGIC and (left.is_condition or right.is_condition))
        if name := _LOGIC[type(op)] if is_logic else _OPERATORS.get(type(op)):
            return self.terms.step(name, (left, right), self.site(syntax))
        return self.terms.opaque("unknown", (left, right), self.site(syntax), type(op))

    def decide(self, test: Term, syntax: ast.expr | ast.stmt) -> bool:
        """Which side to follow in this pass, of a test that no input reaches."""
        self.reading.switches.decisions += not test.is_constant or bool(test.fences)
        if test.is_constant:
            return bool(test.detail)
        is_negated = test.op == "not"
        test = self.terms.condition(test.operands[0] if is_negated else test, self.site(syntax))
        return not self.reading.switches.choose(syntax, test.key, 2, is_negated)

    def index(self, syntax: ast.expr) -> Hashable:
        if isinstance(syntax, ast.Tuple):
            return tuple(map(self.index, syntax.elts))
        if isinstance(syntax, ast.Slice):
            return tuple(part and self.index(part) for part in (syntax.lower, syntax.upper, syntax.step))
        return None if isinstance(syntax, ast.Constant) and syntax.value is None else self.term(syntax).key

    def _global(self, name: str) -> Value:
        meanings = self.reading.calls.packages.lookup(self.scope, name)
        if len(meanings) == 1 and isinstance(meanings[0], External):
            return meanings[0]
        return self._one_of(meanings, name) if meanings else External(f"builtins.{name}" if name in _BUILTINS else name)

    def _one_of(self, meanings: list[Meaning], name: str) -> Value:
        """A name that an `if` binds in several ways is a switch."""
        values = [self._assigned(each, name) if isinstance(each, Assigned) else each for each in meanings]
        values = [each for each in values if isinstance(each, Definition) and each.dialect] or values
        values = [each for each in values if each is not None] or values
        if (
            len(
                {operation_of(each.dotted, self.frame.dialect) for each in values if isinstance(each, External)}
                - {None}
            )
            > 1
        ):
            return External(name)
        if len(values) == 1 or not isinstance(values[0], Term | Definition):
            return values[0]
        question = (name, len(values))
        chosen = values[self.reading.switches.choose(question, question, len(values))]
        return chosen.fenced(name) if isinstance(chosen, Term) else chosen

    def _assigned(self, binding: Assigned, name: str) -> Value:
        """Host code gives a constant or an alias, or else a parameter."""
        known = self.reading.globals
        if binding not in known:
            known[binding] = External(name)
            frame = Frame(binding.scope.module, self.frame.dialect)
            value = _HostExpressions(self.reading, frame, binding.scope, {}).value(binding.syntax)
            is_unknown = isinstance(value, Term) and not value.is_constant
            known[binding] = External(name) if is_unknown else value
        return known[binding]

    def _attribute(self, owner: Value, syntax: ast.Attribute) -> Value:
        match owner:
            case External(dotted):
                return External(f"{dotted}.{syntax.attr}")
            case Namespace():
                return self._one_of(self.reading.calls.packages.member(owner, syntax.attr), syntax.attr)
            case Term() if syntax.attr == "value" and owner.is_constant:
                return owner
            case Term() if syntax.attr == "dtype" and owner.dtype:
                return External(owner.dtype.name)
            case Term() if syntax.attr == "T":
                return self.terms.opaque("view", (owner,), self.site(syntax), "T", owner.dtype)
        return self.terms.parameter((self.as_term(owner, syntax).key, syntax.attr), self.site(syntax))

    def _element(self, syntax: ast.Subscript) -> Value:
        whole = self.value(syntax.value)
        if isinstance(whole, tuple):
            position = self.term(syntax.slice)
            if position.is_constant and position.detail in range(-len(whole), len(whole)):
                return whole[int(position.detail)]
        if isinstance(whole, External) or getattr(syntax.value, "attr", "") == "shape":
            return self.terms.parameter((self.as_term(whole, syntax).key, self.index(syntax.slice)), self.site(syntax))
        whole, index = self.as_term(whole, syntax), self.index(syntax.slice)
        if whole.op == "stored" and whole.detail == index:
            return whole.operands[0].fenced(whole.key)
        if whole.sources or _only_reshapes(syntax.slice):
            return (
                whole
                if whole.is_constant
                else self.terms.opaque("view", (whole,), self.site(syntax), (index,), whole.dtype)
            )
        return self.terms.opaque("input", (), self.site(syntax), (whole.key, index))

    def _comparison(self, syntax: ast.Compare) -> Term:
        sides, site = [self.value(each) for each in (syntax.left, *syntax.comparators)], self.site(syntax)
        tests = []
        for op, left, right in zip(syntax.ops, sides, sides[1:], strict=False):
            if all(each is None or isinstance(each, str) for each in (left, right)) and type(op) is not ast.In:
                tests.append(
                    self.terms.constant(float((left == right) == isinstance(op, ast.Eq | ast.Is))).fenced(syntax)
                )
            elif type(op) in _COMPARISONS:
                operands = [self.as_term(each, syntax) for each in (left, right)]
                tests.append(LibraryCall(self.terms, site, _COMPARISONS[type(op)], operands).result())
            elif right is None and isinstance(left, Term) and (left.is_constant or left.is_step):
                tests.append(self.terms.constant(float(isinstance(op, ast.IsNot))).fenced(syntax))
            else:
                tests.append(self.terms.parameter(ast.unparse(syntax)))
        return functools.reduce(lambda a, b: self.terms.step("and", (a, b), site), tests)

    def _choice(self, syntax: ast.IfExp) -> Value:
        test = self.term(syntax.test)
        if test.sources:
            return self.terms.step("where", (test, self.term(syntax.body), self.term(syntax.orelse)), self.site(syntax))
        return fenced(self.value(syntax.body if self.decide(test, syntax) else syntax.orelse), syntax)

    def _call(self, syntax: ast.Call) -> Value:
        site, callee, args = self.site(syntax), *self._callee(syntax.func)
        args += map(self.value, syntax.args)
        keywords = {each.arg or "": self.value(each.value) for each in syntax.keywords}
        if isinstance(callee, Definition):
            if self._inlines(callee):
                return self.reading.inline(self, callee, args, keywords, site)
            callee = External(callee.syntax.name)
        call = LibraryCall(self.terms, site, callee.dotted if isinstance(callee, External) else "", args, keywords)
        if call.operation == "assembly" and any(term.sources for term in terms_in([*args, *keywords.values()])):
            self.reading.skipped.append((site, "inline assembly is not read, so its result may be any value."))
        return args[0] if call.operation == "identity" and len(args) == 1 else call.result()

    def _inlines(self, callee: Definition) -> bool:
        return bool(callee.dialect) or self.frame.dialect.inlines_python

    def _callee(self, syntax: ast.expr) -> tuple[Value, list[Value]]:
        """With its object, if it is a method."""
        if not isinstance(syntax, ast.Attribute):
            return self.value(syntax), []
        owner = self.value(syntax.value)
        if not isinstance(owner, Term):
            return self._attribute(owner, syntax), []
        methods = self.scope.bindings.get(syntax.attr, []) if self.scope.is_class else []
        if getattr(syntax.value, "id", "") == "self" and methods and isinstance(method := methods[-1], Definition):
            is_static = "staticmethod" in map(self.scope.full_name, method.syntax.decorator_list)
            return method, [] if is_static else [owner]
        return External(f"method.{syntax.attr}"), [owner]


class _HostExpressions(Expressions):
    """Of a module or an enclosing function. A value that depends on a test is unknown, since the test is the host's."""

    def _inlines(self, callee: Definition) -> bool:
        return False

    def _one_of(self, meanings: list[Meaning], name: str) -> Value:
        value = super()._one_of(meanings[:1], name)
        return External(name) if len(meanings) > 1 and isinstance(value, Term) else value

    def _choice(self, syntax: ast.IfExp) -> Value:
        sides = [self.value(each) for each in (syntax.body, syntax.orelse)]
        names = {
            operation_of(each.dotted, self.frame.dialect) if isinstance(each, External) else None for each in sides
        }
        return sides[0] if len(names) == 1 and None not in names else self.terms.parameter(None)


def fenced(value: Value, label: Hashable, frame: Frame | None = None) -> Value:
    if isinstance(value, tuple):
        return tuple(fenced(each, (label, position), frame) for position, each in enumerate(value))
    return value.fenced(label, frame) if isinstance(value, Term) else value


def _only_reshapes(index: ast.expr) -> bool:
    """As `[:, None]` does."""
    return any(isinstance(each, ast.Constant) and each.value is None for each in getattr(index, "elts", [index]))
