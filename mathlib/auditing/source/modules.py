"""A parsed file: its text, its comments to the audit, its kernels, and what each of its names is bound to."""

from __future__ import annotations

import ast
import io
import re
import symtable
import tokenize
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from mathlib.auditing.source.dialects import SIGNS_OF_KERNELS, Dialect, dialect_of
from mathlib.core.errors import UsageError
from mathlib.core.numbers import Interval, parse_ranges

MAX_FILE_BYTES = 4 << 20
T = TypeVar("T")

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_PRAGMA = re.compile(r"#\s*mathlib\s*:\s*([^#]*)", re.IGNORECASE)
_RANGE = re.compile(r"range\s+(\w+)\s+([^:]*:\s*\S*)", re.IGNORECASE)


class UnreadableError(Exception):
    def __init__(self, reason: str, line: int = 1) -> None:
        self.reason, self.line = reason, line


@dataclass(frozen=True)
class Import:
    dotted: str
    level: int = 0
    """How many dots begin a relative import."""


@dataclass(eq=False)
class Scope:
    """The body of a module, a class or a function, as seen by the functions within it."""

    module: Module
    parent: Scope | None = None
    is_class: bool = False
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    """Several, if an `if` or a `try` chooses between them."""
    star_imports: list[Import] = field(default_factory=list)

    def home_of(self, name: str) -> Scope | None:
        if name in self.bindings and not self.is_class:
            return self
        return self.parent and self.parent.home_of(name)

    def full_name(self, syntax: ast.expr) -> str:
        """`jit` is triton.jit after `from triton import jit`."""
        if isinstance(syntax, ast.Attribute):
            return f"{self.full_name(syntax.value)}.{syntax.attr}"
        if not isinstance(syntax, ast.Name):
            return self.full_name(syntax.func) if isinstance(syntax, ast.Call) else ""
        bindings = home.bindings[syntax.id] if (home := self.home_of(syntax.id)) else []
        return next((each.dotted for each in bindings if isinstance(each, Import)), syntax.id)


@dataclass(eq=False)
class Definition:
    syntax: ast.FunctionDef
    scope: Scope
    """The one around it."""

    @cached_property
    def dialect(self) -> Dialect | None:
        """None for host code."""
        return next(filter(None, (dialect_of(self.scope.full_name(each)) for each in self.syntax.decorator_list)), None)

    @property
    def place(self) -> tuple[Path, int]:
        return self.scope.module.path, self.syntax.lineno

    @cached_property
    def returns_value(self) -> bool:
        return any(isinstance(node, ast.Return) and node.value for node in self.nodes())

    def nodes(self) -> Iterator[ast.AST]:
        return (node for statement in self.syntax.body for node in ast.walk(statement))


Binding = Import | Definition | ast.expr | None
"""None where the value cannot be known."""


class Module:
    def __init__(self, path: Path) -> None:
        """Raises UnreadableError. A file without kernels is only checked, until something needs its names."""
        self.path = path
        self.text, self.encoding = _decoded(path)

    def check_syntax(self) -> None:
        """Twice as quick as making the tree."""
        _parsed(lambda: symtable.symtable(self.text, "file", "exec"))

    @cached_property
    def tree(self) -> ast.Module:
        return _parsed(lambda: ast.parse(self.text))

    @cached_property
    def lines(self) -> list[str]:
        """With their own endings."""
        return _LINE.findall(self.text)

    @cached_property
    def scope(self) -> Scope:
        self._definitions: list[Definition] = []
        return self._scope_of(self.tree.body, Scope(self))

    @property
    def kernels(self) -> list[Definition]:
        """With its device functions."""
        if not any(sign.search(self.text) for sign in SIGNS_OF_KERNELS):
            return []
        return [each for each in self._definitions if each.dialect] if self.scope else []

    def offset(self, line: int, byte: int) -> int:
        """Within the line, in characters. Syntax trees count the bytes of UTF-8."""
        return len(self.lines[line - 1].encode()[:byte].decode())

    def text_of(self, syntax: ast.expr | ast.stmt) -> str:
        first, last = syntax.lineno, syntax.end_lineno or 0
        lines = self.lines[first - 1 : last]
        lines[-1] = lines[-1][: self.offset(last, syntax.end_col_offset or 0)]
        return "".join(lines)[self.offset(first, syntax.col_offset) :]

    @cached_property
    def pragmas(self) -> Pragmas:
        pragmas = Pragmas()
        for line, text in self._comments_to_us():
            try:
                if stated := _RANGE.fullmatch(text):
                    pragmas.ranges.append((line, stated[1], parse_ranges(stated[2])[0] or (0.0, 0.0)))
                elif re.match(r"ignore\b", text, re.IGNORECASE):
                    pragmas.ignored.add(line)
                else:
                    raise UsageError("Write `# mathlib: ignore` or `# mathlib: range NAME LO:HI`.")
            except UsageError as error:
                pragmas.mistakes.append((line, f"this comment has no effect: {error}"))
        return pragmas

    def _comments_to_us(self) -> Iterator[tuple[int, str]]:
        if _PRAGMA.search(self.text):
            for token in tokenize.generate_tokens(io.StringIO(self.text, newline=None).readline):
                if token.type == tokenize.COMMENT:
                    yield from ((token.start[0], text.strip()) for text in _PRAGMA.findall(token.string))

    def _scope_of(self, body: list[ast.stmt], scope: Scope) -> Scope:
        self._collect(body, scope, is_certain=True)
        return scope

    def _collect(self, body: list[ast.stmt], scope: Scope, is_certain: bool) -> None:
        def bind(name: str, value: Binding) -> None:
            earlier = scope.bindings.get(name, [])
            # A kernel is often saved under another name, and then hidden by its own launcher.
            scope.bindings[name] = [
                *(each for each in earlier if not is_certain or isinstance(each, Definition)),
                value,
            ]

        for statement in body:
            match statement:
                case ast.Import(names=aliases):
                    for alias in aliases:
                        top = alias.name.partition(".")[0]
                        bind(alias.asname or top, Import(alias.name if alias.asname else top))
                case ast.ImportFrom(module=module, names=[ast.alias(name="*")], level=level):
                    scope.star_imports.append(Import(module or "", level))
                case ast.ImportFrom(module=module, names=aliases, level=level):
                    for alias in aliases:
                        bind(alias.asname or alias.name, Import(f"{module or ''}.{alias.name}".lstrip("."), level))
                case ast.FunctionDef():
                    self._definitions.append(definition := Definition(statement, scope))
                    bind(statement.name, definition)
                    self._scope_of(
                        statement.body, Scope(self, scope, False, {a.arg: [None] for a in parameters(statement)})
                    )
                case ast.ClassDef():
                    self._scope_of(statement.body, Scope(self, scope, is_class=True))
                case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) | ast.AugAssign(target=target):
                    is_plain = isinstance(target, ast.Name) and not isinstance(statement, ast.AugAssign)
                    pairs = _paired(target, statement.value)
                    for name in assigned_names(target):
                        bind(name, statement.value if is_plain else pairs.get(name))
                case ast.If() | ast.Try() | ast.With() | ast.For() | ast.While():
                    handlers = [handler.body for handler in getattr(statement, "handlers", [])]
                    for block in (statement.body, getattr(statement, "orelse", []), *handlers):
                        self._collect(block, scope, is_certain=False)


@dataclass
class Pragmas:
    ignored: set[int] = field(default_factory=set)
    ranges: list[tuple[int, str, Interval]] = field(default_factory=list)
    mistakes: list[tuple[int, str]] = field(default_factory=list)


def parameters(function: ast.FunctionDef) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]


def assigned_names(syntax: ast.AST) -> list[str]:
    return [node.id for node in ast.walk(syntax) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _paired(target: ast.expr, value: ast.expr | None) -> dict[str, ast.expr]:
    """For `a, b = 1, 2`."""
    if not (isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts)):
        return {}
    return {name.id: each for name, each in zip(target.elts, value.elts, strict=True) if isinstance(name, ast.Name)}


def _decoded(path: Path) -> tuple[str, str]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UnreadableError(f"the file is larger than {MAX_FILE_BYTES >> 20} MiB. Split it, or exclude it.")
        data = path.read_bytes()
        encoding = tokenize.detect_encoding(iter(data.splitlines(keepends=True)).__next__)[0]
        return data.decode(encoding), encoding
    except OSError as error:
        raise UnreadableError(f"the file cannot be read: {error.strerror}.") from None
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise UnreadableError(f"the file is not text that Python could read: {error}.") from None


def _parsed(parse: Callable[[], T]) -> T:
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse()
    except SyntaxError as error:
        raise UnreadableError(f"the file does not parse: {error.msg}.", error.lineno or 1) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise UnreadableError(f"the file does not parse: {error or 'it is nested too deeply'}.") from None
