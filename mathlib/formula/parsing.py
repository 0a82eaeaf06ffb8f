"""From text to a tree. Python's parser reads the syntax, and nothing is ever evaluated as Python."""

from __future__ import annotations

import ast
import functools
import inspect
import re
import warnings
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import cast

from mathlib import catalog
from mathlib.core.errors import UsageError, suggestion
from mathlib.formula.definitions import ARITIES
from mathlib.formula.libraries import AMBIGUOUS, BARE, CATALOG_PREFIXES, LIBRARIES, library_name
from mathlib.formula.tree import CONDITIONS, VARIABLES, Call, Constant, Node, Variable, call, number, variables_of, walk

MAX_CHARACTERS = 2000
MAX_OPERATIONS = 100
MAX_DEPTH = 40
MAX_DECIMAL_EXPONENT = 400

_CONSTANTS = {"pi": "pi", "\N{GREEK SMALL LETTER PI}": "pi", "e": "e", "inf": "inf", "nan": "nan"}
_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
_OPERATORS |= {ast.FloorDiv: "floor_divide", ast.Mod: "mod"}
_LOGIC = {ast.And: "and", ast.Or: "or", ast.BitAnd: "and", ast.BitOr: "or"}
_COMPARISONS = {ast.Lt: "lt", ast.LtE: "le", ast.Eq: "eq", ast.NotEq: "ne", ast.Gt: "lt", ast.GtE: "le"}
_KEYWORDS: dict[str | None, str] = {"a_min": "min", "a_max": "max", "low": "min", "high": "max"}
_APPROXIMATIONS = {"none": False, "tanh": True, False: False, True: True}
_COMMENT = re.compile(r"#[^\r\n]*|\\[ \t]*(?=[\r\n])|\N{ZERO WIDTH NO-BREAK SPACE}")
_TYPOGRAPHY = {"\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "*", "\N{MIDDLE DOT}": "*", "^": "**"}
_HEX_FLOAT = re.compile(r"\b0x([0-9a-f]*)\.?([0-9a-f]*)p([-+]?\d{1,4})\b", re.IGNORECASE)
_MISTAKES = (
    (r"^lambda\b|^[\w(), ]+=(?!=)", "Write only the right-hand side, in x, y, z and w."),
    (r"\b\d[\d.]*(e[-+]?\d+)?f\b", "Drop the f: numbers are exact as written."),
    (r"\?.*:", "Write a choice as `a if x > 0 else b`."),
    (r"&&|\|\||!(?!=)", "Write and, or and not."),
    (r"\|.*\|", "Write abs(x) for |x|."),
    (r"\b\d+\.?(?![eE][-+]?\d) ?[a-zA-Z(](?<! i)(?<! e)|\) ?[\d(]|\)[a-z]", "Write every product with *, as in 2*x."),
)


Argument = Node | bool | None
"""A value, the choice of `approximate`, or an option that was left out."""


def one_line(text: str) -> str:
    """Without comments, or backslashes that continue a line."""
    return " ".join(_COMMENT.sub(" ", text).split())


def parse_tree(text: str, extra: Mapping[str, int] | None = None) -> Node:
    """`extra` has the arities of functions that only `definitions` may call."""
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"a formula may have at most {MAX_CHARACTERS} characters, not {len(text)}. Shorten it.")
    source = _HEX_FLOAT.sub(_hex_as_decimal, one_line(text).translate(str.maketrans(_TYPOGRAPHY)))
    if not source:
        raise UsageError("the formula is empty. Write one in x, as in x*tanh(log1p(exp(x))).")
    try:
        with warnings.catch_warnings(action="ignore"):
            syntax = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cures = [cure for pattern, cure in _MISTAKES if re.search(pattern, source)]
        cure = cures[0] if cures and "(" not in str(getattr(error, "msg", "")) else "Write it as in Python."
        raise UsageError(f"the formula {text!r} does not parse: {getattr(error, 'msg', error)}. {cure}") from None
    root = _FormulaReader(source, extra or {}).number(syntax, 0)
    if sum(isinstance(node, Call) for node in walk(root)) > MAX_OPERATIONS:
        raise UsageError(f"a formula may have at most {MAX_OPERATIONS} distinct operations. Shorten it.")
    return root


def substituted(node: Node, args: tuple[Node, ...]) -> Node:
    if isinstance(node, Call):
        return call(node.name, *(substituted(arg, args) for arg in node.args))
    return args[node.index] if isinstance(node, Variable) else node


def _hex_as_decimal(match: re.Match[str]) -> str:
    return f"({int(match[1] + match[2] or '0', 16)}*2**{int(match[3]) - 4 * len(match[2])})"


class _FormulaReader:
    """`bound` has the arguments of a row of `libraries`, while its body is read."""

    def __init__(self, source: str, extra: Mapping[str, int], bound: Mapping[str, Argument] | None = None) -> None:
        self._source, self._extra, self._bound = source, extra, bound or {}

    def number(self, syntax: ast.expr, depth: int) -> Node:
        """A condition counts as 1 or 0, as in `(x > 0) * x`."""
        node = self._read(syntax, depth + 1)
        return call("where", node, number(1), number(0)) if _is_condition(node) else node

    def _condition(self, syntax: ast.expr, depth: int) -> Node:
        node = self._read(syntax, depth + 1)
        if not _is_condition(node):
            text = self._text(syntax)
            raise UsageError(f"{text!r} is a number where a condition is needed. Compare it, as in ({text} > 0).")
        return node

    def _text(self, syntax: ast.expr) -> str:
        return ast.get_source_segment(self._source, syntax) or ""

    def _read(self, syntax: ast.expr, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise UsageError(f"a formula may nest at most {MAX_DEPTH} operations deep. Shorten or regroup it.")
        value, condition = (functools.partial(read, depth=depth) for read in (self.number, self._condition))
        match syntax:
            case ast.Constant(value=int() as whole) if not isinstance(whole, bool):
                return number(whole)
            case ast.Constant(value=float()):
                return self._decimal(self._text(syntax))
            case ast.Name(id=name) if name in self._bound:
                return cast(Node, self._bound[name])
            case ast.Name() | ast.Attribute():
                return _leaf(*self._name(syntax))
            case ast.UnaryOp(op=ast.UAdd()):
                return value(syntax.operand)
            case ast.UnaryOp(op=ast.USub()):
                return call("neg", value(syntax.operand))
            case ast.UnaryOp():
                return call("not", condition(syntax.operand))
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                return call(_OPERATORS[type(op)], value(syntax.left), value(syntax.right))
            case ast.BinOp(op=op) if type(op) in _LOGIC:
                return call(_LOGIC[type(op)], condition(syntax.left), condition(syntax.right))
            case ast.BoolOp(op=op, values=values):
                return _chained(_LOGIC[type(op)], list(map(condition, values)))
            case ast.Compare(ops=ops) if all(type(op) in _COMPARISONS for op in ops):
                sides = [value(side) for side in (syntax.left, *syntax.comparators)]
                return _chained("and", list(map(_comparison, ops, sides, sides[1:])))
            case ast.IfExp(test=ast.Name(id=option)) if option in self._bound:
                return value(syntax.body if self._bound[option] else syntax.orelse)
            case ast.IfExp():
                return call("where", condition(syntax.test), value(syntax.body), value(syntax.orelse))
            case ast.Call(func=ast.Name(id="as_ieee"), args=[test]) if self._bound or self._extra:
                return call("as_ieee", condition(test))
            case ast.Call(func=ast.Name(id="of_variables"), args=[operand]) if self._bound:
                if not variables_of(node := value(operand)):
                    raise UsageError("torch.max and torch.min take a number for a dimension. Write max or min alone.")
                return node
            case ast.Call(func=ast.Name() | ast.Attribute()):
                return self._call(syntax, depth)
        cures = [cure for pattern, cure in _MISTAKES if re.search(pattern, self._text(syntax))]
        cure = cures[0] if cures else "Use numbers, x, y, z, w, + - * / **, comparisons, if-else and catalog functions."
        raise UsageError(f"a formula cannot hold {self._text(syntax)!r}. {cure}")

    def _decimal(self, text: str) -> Node:
        _, _, exponent = text.lower().partition("e")
        if abs(int(exponent or 0)) > MAX_DECIMAL_EXPONENT:
            raise UsageError(f"the exponent of {text} is beyond {MAX_DECIMAL_EXPONENT}, the limit in a formula.")
        return number(Fraction(Decimal(text)))

    def _name(self, syntax: ast.expr) -> tuple[str, str]:
        """The library, or nothing, and the last word."""
        prefix, _, name = self._text(syntax).replace(" ", "").rpartition(".")
        library = library_name(prefix)
        if library and library not in (*LIBRARIES, *CATALOG_PREFIXES):
            raise UsageError(f"a formula cannot hold {self._text(syntax)!r}. Call functions by name, as in exp(x).")
        return library, name

    def _call(self, syntax: ast.Call, depth: int) -> Node:
        spelling = self._text(syntax.func)
        meaning = spelling if spelling in self._extra else _meaning(*self._name(syntax.func))
        if meaning.startswith("("):
            return self._by_row(meaning, syntax, depth)
        if syntax.keywords:
            raise UsageError(f"{spelling} takes no keywords in a formula. Write out what {self._text(syntax)!r} means.")
        args, arity = syntax.args, self._extra.get(meaning) or ARITIES[meaning]
        if spelling.lower() in ("min", "max") and len(args) >= 2:
            return _chained(meaning, [self.number(arg, depth) for arg in args])
        if len(args) != arity:
            raise UsageError(f"{spelling} takes {arity} argument{'s' * (arity > 1)} in a formula, not {len(args)}.")
        first = self._condition if meaning == "where" else self.number
        return call(meaning, first(args[0], depth), *(self.number(arg, depth) for arg in args[1:]))

    def _by_row(self, row: str, syntax: ast.Call, depth: int) -> Node:
        source, signature, body = _parsed_row(row)
        keywords = {_KEYWORDS.get(each.arg, str(each.arg)): each.value for each in syntax.keywords}
        try:
            given = signature.bind(*syntax.args, **keywords).arguments
        except TypeError as error:
            raise UsageError(f"in a formula, {self._text(syntax.func)} takes {signature}: {error}.") from None
        bound = {}
        for name, parameter in signature.parameters.items():
            if name in given:
                bound[name] = self._argument(name, given[name], parameter.default is None, depth)
            else:
                default = parameter.default
                bound[name] = number(Fraction(str(default))) if type(default) in (int, float) else default
        return _FormulaReader(source, {}, bound).number(body, 0)

    def _argument(self, name: str, syntax: ast.expr, is_optional: bool, depth: int) -> Argument:
        match syntax:
            case ast.Constant(value=choice) if name == "approximate" and choice in _APPROXIMATIONS:
                return _APPROXIMATIONS[choice]
            case _ if name == "approximate":
                raise UsageError(f'approximate is "none" or "tanh", not {self._text(syntax)}.')
            case ast.Constant(value=None) if is_optional:
                return None
        return (self._condition if name == "condition" else self.number)(syntax, depth)


@functools.cache
def _parsed_row(row: str) -> tuple[str, inspect.Signature, ast.expr]:
    source = "lambda " + row[1:].replace("):", ":", 1)
    syntax = cast(ast.Lambda, ast.parse(source, mode="eval").body)
    names, defaults = syntax.args.args, [ast.literal_eval(each) for each in syntax.args.defaults]
    defaults = [inspect.Parameter.empty] * (len(names) - len(defaults)) + defaults
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(name.arg, kind, default=each) for name, each in zip(names, defaults, strict=True)]
    return source, inspect.Signature(parameters), syntax.body


def _leaf(library: str, name: str) -> Node:
    if name.lower() in VARIABLES and not library:
        return Variable(VARIABLES.index(name.lower()))
    if name.lower() in _CONSTANTS:
        return Constant(_CONSTANTS[name.lower()])
    if name.lower() in ARITIES:
        raise UsageError(f"{name} is a function. Give it an argument, as in {name}(x).")
    raise UsageError(f"the formula has an unknown name {name!r}. Use x, y, z, w, pi or e, or write its number.")


def _meaning(library: str, spelling: str) -> str:
    """A name of `ARITIES`, or a row of `libraries` that has a body."""
    name = spelling.lower()
    if library in LIBRARIES:
        if name not in LIBRARIES[library]:
            hint = suggestion(name, LIBRARIES[library])
            raise UsageError(
                f"a formula cannot call {library}.{spelling}: it is no function of single real numbers that we know."
                f"{hint} Without a prefix, a name is the catalog's."
            )
        row = LIBRARIES[library][name]
        return row if row.startswith("(") else _meaning(*row.rpartition(".")[::2])
    if not library and name in AMBIGUOUS:
        raise UsageError(f"libraries disagree on what {name} means. {AMBIGUOUS[name]}")
    if name in ARITIES and library:
        return name
    return BARE.get(name) or (name if name in ARITIES else _catalog_name(spelling))


def _catalog_name(spelling: str) -> str:
    if spelling.lower() in (*VARIABLES, *_CONSTANTS):
        raise UsageError(f"{spelling} is not a function. Write a product with *, as in {spelling}*(1 + x).")
    try:
        name = catalog.lookup(spelling).name
    except UsageError:
        hint = suggestion(spelling.lower(), [*ARITIES, *BARE]) or " `mathlib list` shows the functions."
        raise UsageError(f"the formula has an unknown function {spelling!r}.{hint}") from None
    if name not in ARITIES:
        raise UsageError(
            f"a formula cannot call {name}. Formulas are over real numbers: they take no function that is approximate, "
            "depends on a format, or has an integer or several results, and neither jn nor yn."
            + suggestion(name, ARITIES)
        )
    return name


def _chained(name: str, nodes: list[Node]) -> Node:
    """As a balanced tree, so that a long list is not a deep one."""
    half = (len(nodes) + 1) // 2
    return nodes[0] if len(nodes) == 1 else call(name, _chained(name, nodes[:half]), _chained(name, nodes[half:]))


def _comparison(op: ast.cmpop, left: Node, right: Node) -> Node:
    return call(_COMPARISONS[type(op)], *((right, left) if isinstance(op, ast.Gt | ast.GtE) else (left, right)))


def _is_condition(node: Node) -> bool:
    return isinstance(node, Call) and node.name in CONDITIONS
