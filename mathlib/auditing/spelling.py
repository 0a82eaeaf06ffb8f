"""Writes a library call with the names, types and imports that the code has at that place."""

from __future__ import annotations

import ast
import bisect
import re
from collections.abc import Callable
from dataclasses import dataclass

from mathlib.auditing.findings import Edit
from mathlib.auditing.judging.costs import request_for
from mathlib.auditing.judging.floating import QUICK
from mathlib.auditing.judging.naming import Identity
from mathlib.auditing.reading.cutting import steps_of
from mathlib.auditing.reading.terms import Site, Term
from mathlib.auditing.source.modules import Import, Module
from mathlib.core.formats import F32, F64
from mathlib.formula import Node

_ALIASES = ("ml", "mlib", "mathlib_functions")


@dataclass(frozen=True)
class Match:
    """A part of an expression is `identity` of `arguments`, times `multiplier` if there is one."""

    identity: Identity
    arguments: tuple[Term, ...]
    code: Node
    """Of the part over its arguments, without the multiplier."""
    multiplier: Term | None = None

    @property
    def values(self) -> tuple[Term, ...]:
        return (*self.arguments, *filter(None, [self.multiplier]))

    def text(self, values: list[str], prefix: str, number: Callable[[float], str], request: str = "") -> str:
        identity = self.identity
        arguments = identity.arguments(values[: len(self.arguments)], lambda x, y: f"{_operand(x)} - {_operand(y)}")
        args = [_times(identity.factor, each, number) for each in arguments]
        call = f"{prefix}{identity.function}({', '.join(args)}{request})"
        if self.multiplier is None:
            return _times(identity.scale, call, number)
        return f"{_times(identity.scale, _operand(values[-1]), number)} * {call}"


def written(part: Term, match: Match, path: str) -> tuple[str, Edit] | None:
    """The replacement and its edit. None if the language, or the code at that place, has no way to say it."""
    site, identity = part.site, match.identity
    assert site is not None
    dialect, module, syntax = site.frame.dialect, site.frame.module, site.syntax
    texts = [spelling(each, site, part) for each in match.values]
    texts[: len(match.arguments)] = (
        _widened(each, part, text) for each, text in zip(match.arguments, texts, strict=False)
    )
    if dialect.module is None or None in texts or not _holds_on_every_path(part, match):
        return None
    if dialect.refusing_loop and _is_in_loop_with(dialect.refusing_loop, syntax, module):
        return None
    alias = _alias_of(module, dialect.module)
    free = next((name for name in _ALIASES if not re.search(rf"\b{name}\b", module.text)), "mathlib_")
    constants = _named_constants(part, match.values)
    request = "" if part.dtype == F64 else request_for(match.code, identity)
    text = match.text(list(filter(None, texts)), f"{alias or free}.", lambda x: constants.get(x) or repr(x), request)
    has_literal = abs(identity.scale) != 1 or abs(identity.factor) != 1
    if part.dtype and part.dtype == dialect.literals != match.arguments[0].dtype and not has_literal:
        text = f"1.0 * {text}"  # The old code's literals gave the result their type.
    if isinstance(syntax, ast.AugAssign):
        new = f"{module.text_of(syntax.target)} = {text}"
    else:
        new = text if _operand(text) == text or _stands_alone(syntax, module) else f"({text})"
    start = syntax.lineno, module.offset(syntax.lineno, syntax.col_offset)
    imports = None if alias else f"import {dialect.module} as {free}"
    return text, Edit(path, start, module.text_of(syntax), new, imports)


def spelling(term: Term, site: Site, within: Term) -> str | None:
    """Text that has the term's value at the site: a variable's name, or a part of the expression there."""

    def is_same(other: object) -> bool:
        return isinstance(other, Term) and other.key == term.key and other.fences_at(site.frame) == fences

    fences = term.fences_at(site.frame)
    if names := [name for name, value in site.moment.names().items() if is_same(value)]:
        used = [node.id for node in ast.walk(site.syntax) if isinstance(node, ast.Name) and node.id in names]
        return [*used, *names][0]
    parts = set(ast.walk(site.syntax)) - {site.syntax}
    for each in filter(is_same, (operand for step in steps_of(within, [term]) for operand in step.operands)):
        for place in (each.site, *each.calls):
            if place and place.frame is site.frame and place.syntax in parts and not place.is_inside:
                return source_text(place) if not fences or isinstance(place.syntax, ast.Call) else None
    return None if fences else _from_earlier_line(term, site)


def source_text(site: Site) -> str:
    """On one line."""
    text = site.frame.module.text_of(site.syntax)
    return ast.unparse(site.syntax) if re.search(r"[\r\n]", text) else text


def _from_earlier_line(term: Term, site: Site) -> str | None:
    """An expression from an earlier line is as good, if none of its names has changed and it reads no memory."""
    earlier = term.site
    if earlier is None or earlier.frame is not site.frame or not isinstance(earlier.syntax, ast.expr):
        return None
    nodes = list(ast.walk(earlier.syntax))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    then, now = earlier.moment.names(), site.moment.names()
    is_unchanged = all(getattr(then.get(name), "key", None) == getattr(now.get(name), "key", None) for name in names)
    is_pure = term.is_step and not any(isinstance(node, ast.Call | ast.Subscript) for node in nodes)
    return source_text(earlier) if is_pure and is_unchanged else None


def _holds_on_every_path(part: Term, match: Match) -> bool:
    """A match may rest on what one caller passed, or on one side of an `if`, as when two arguments were equal."""
    assert part.site is not None
    frame = part.site.frame
    wanted = {each.key: each.fences_at(frame) for each in match.values}
    operands = (operand for step in steps_of(part, match.values) for operand in step.operands)
    return all(each.fences_at(frame) == wanted.get(each.key, frozenset()) for each in operands)


def _operand(text: str) -> str:
    is_simple = isinstance(ast.parse(text, mode="eval").body, ast.Name | ast.Call | ast.Subscript | ast.Attribute)
    return text if is_simple or re.fullmatch(r"\([^()]*\)", text) else f"({text})"


def _times(factor: float, text: str, number: Callable[[float], str]) -> str:
    size = f"{number(abs(factor))} * " * (abs(factor) != 1)
    return text if factor == 1 else f"{'-' * (factor < 0)}{size}{_operand(text)}"


def _widened(argument: Term, part: Term, text: str | None) -> str | None:
    """Converted to the type that the part had, which a cast, a literal or a division may have given it."""
    assert part.site is not None
    dialect, module = part.site.frame.dialect, part.site.frame.module
    divides_first = any(
        step.op == "div" and all(each.op in QUICK for each in steps_of(step, [argument])[1:])
        for step in steps_of(part, [argument])
    )
    wanted = part.dtype or (F32 if divides_first and argument.op != "div" and dialect.widens_quotients else None)
    if text is None or wanted in (None, argument.dtype):
        return text
    own = _alias_of(module, *dialect.own_module)
    if wanted not in dialect.casts or (dialect.own_module and not own):
        return text if wanted == dialect.literals else None
    return dialect.casts[wanted].format(value=_operand(text), own=own)


def _named_constants(part: Term, arguments: tuple[Term, ...]) -> dict[float, str]:
    """A constant that has a name keeps it, so that the kernel still follows when it is changed."""
    assert part.site is not None
    named: dict[float, str] = {}
    names = part.site.moment.names()
    for step in steps_of(part, arguments):
        if step.site and step.site.frame is part.site.frame and isinstance(syntax := step.site.syntax, ast.BinOp):
            for operand, side in zip(step.operands, (syntax.left, syntax.right), strict=True):
                if isinstance(side, ast.Name) and operand.is_constant:
                    is_unchanged = getattr(names.get(side.id, operand), "key", None) == operand.key
                    named |= {operand.detail: side.id} if is_unchanged else {}
    return named | {1 / value: f"(1 / {name})" for value, name in named.items() if value and 1 / value not in named}


def _alias_of(module: Module, *spellings: str) -> str | None:
    """The file's name for an import whose full name ends in one of these."""
    for name, bindings in module.scope.bindings.items():
        if any(
            isinstance(each, Import) and f".{each.dotted}".endswith(tuple(f".{s}" for s in spellings))
            for each in bindings
        ):
            return name
    return None


def _is_in_loop_with(keyword: str, syntax: ast.expr | ast.stmt, module: Module) -> bool:
    return any(
        isinstance(loop, ast.For)
        and loop.lineno <= syntax.lineno <= (loop.end_lineno or 0)
        and any(each.arg == keyword for each in getattr(loop.iter, "keywords", ()))
        for loop in ast.walk(module.tree)
    )


def _stands_alone(syntax: ast.expr | ast.stmt, module: Module) -> bool:
    """As the whole of an assignment, a return or an argument, it needs no parentheses."""
    holder = module.tree.body[
        bisect.bisect_left(module.tree.body, syntax.lineno, key=lambda each: each.end_lineno or 0)
    ]
    parent = next((node for node in ast.walk(holder) if syntax in ast.iter_child_nodes(node)), None)
    return isinstance(parent, ast.stmt | ast.keyword | ast.Tuple) or syntax in getattr(parent, "args", ())
