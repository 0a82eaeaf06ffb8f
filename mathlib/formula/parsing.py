"""From text to a tree. Python's parser reads the syntax, and nothing is ever evaluated as Python."""

from __future__ import annotations

import ast
import functools
import re
import warnings
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction

from mathlib import catalog
from mathlib.core.errors import UsageError, suggestion
from mathlib.formula.definitions import ARITIES
from mathlib.formula.tree import CONDITIONS, VARIABLES, Call, Constant, Node, Variable, call, number, walk

MAX_CHARACTERS = 2000
MAX_OPERATIONS = 100
MAX_DEPTH = 40
MAX_DECIMAL_EXPONENT = 400

_MODULES = {"math", "np", "numpy", "torch", "tl", "ml", "mathlib", "mp", "mpmath", "cp", "cupy", "jnp", "scipy", "F"}
_CONSTANTS = {"pi": "pi", "\N{GREEK SMALL LETTER PI}": "pi", "e": "e", "inf": "inf", "nan": "nan"}
_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
_LOGIC = {ast.And: "and", ast.Or: "or", ast.BitAnd: "and", ast.BitOr: "or"}
_COMPARISONS = {ast.Lt: "lt", ast.LtE: "le", ast.Eq: "eq", ast.NotEq: "ne", ast.Gt: "lt", ast.GtE: "le"}
_OTHER_NAMES = {"minimum": "min", "maximum": "max", "clip": "clamp", "power": "pow", "absolute": "abs"}
_OTHER_NAMES |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")}
_SHORTHANDS = {
    "relu": (1, "max(x, 0)"),
    "clamp": (3, "min(max(x, y), z)"),
    "square": (1, "x**2"),
    "reciprocal": (1, "1/x"),
    "sign": (1, "1 if x > 0 else -1 if x < 0 else 0"),
}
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


def parse_tree(text: str, extra: Mapping[str, int] | None = None) -> Node:
    """`extra` has the arities of functions that only `definitions` may call."""
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"a formula may have at most {MAX_CHARACTERS} characters, not {len(text)}. Shorten it.")
    source = _HEX_FLOAT.sub(_hex_as_decimal, " ".join(text.translate(str.maketrans(_TYPOGRAPHY)).split()))
    if not source:
        raise UsageError("the formula is empty. Write one in x, as in x*tanh(log1p(exp(x))).")
    try:
        with warnings.catch_warnings(action="ignore"):
            syntax = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cures = [cure for pattern, cure in _MISTAKES if re.search(pattern, source)]
        cure = cures[0] if cures and "(" not in str(getattr(error, "msg", "")) else "Write it as in Python."
        raise UsageError(f"the formula {text!r} does not parse: {getattr(error, 'msg', error)}. {cure}") from None
    root = _Reader(source, extra or {}).number(syntax, 0)
    if sum(isinstance(node, Call) for node in walk(root)) > MAX_OPERATIONS:
        raise UsageError(f"a formula may have at most {MAX_OPERATIONS} distinct operations. Shorten it.")
    return root


def substituted(node: Node, args: tuple[Node, ...]) -> Node:
    if isinstance(node, Call):
        return call(node.name, *(substituted(arg, args) for arg in node.args))
    return args[node.index] if isinstance(node, Variable) else node


def _hex_as_decimal(match: re.Match[str]) -> str:
    return f"({int(match[1] + match[2] or '0', 16)}*2**{int(match[3]) - 4 * len(match[2])})"


class _Reader:
    def __init__(self, source: str, extra: Mapping[str, int]) -> None:
        self._source, self._extra = source, extra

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
            case ast.Name() | ast.Attribute():
                return self._leaf(self._name(syntax))
            case ast.UnaryOp(op=ast.UAdd()):
                return value(syntax.operand)
            case ast.UnaryOp(op=ast.USub()):
                return call("neg", value(syntax.operand))
            case ast.UnaryOp():
                return call("not", condition(syntax.operand))
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                return call(_OPERATORS[type(op)], value(syntax.left), value(syntax.right))
            case ast.BinOp(op=ast.FloorDiv() | ast.Mod()):
                left, right = value(syntax.left), value(syntax.right)
                whole_part = call("floor", call("div", left, right))
                return call("sub", left, call("mul", right, whole_part)) if type(syntax.op) is ast.Mod else whole_part
            case ast.BinOp(op=op) if type(op) in _LOGIC:
                return call(_LOGIC[type(op)], condition(syntax.left), condition(syntax.right))
            case ast.BoolOp(op=op, values=values):
                return _chained(_LOGIC[type(op)], list(map(condition, values)))
            case ast.Compare(ops=ops) if all(type(op) in _COMPARISONS for op in ops):
                sides = [value(side) for side in (syntax.left, *syntax.comparators)]
                return _chained("and", list(map(_comparison, ops, sides, sides[1:])))
            case ast.IfExp():
                return call("where", condition(syntax.test), value(syntax.body), value(syntax.orelse))
            case ast.Call(func=ast.Name() | ast.Attribute(), keywords=[]):
                return self._call(self._name(syntax.func), syntax.args, depth)
            case ast.Call(func=ast.Name() | ast.Attribute()):
                raise UsageError(f"a formula's functions take no keywords, as {self._text(syntax)!r} has. Drop them.")
        cures = [cure for pattern, cure in _MISTAKES if re.search(pattern, self._text(syntax))]
        cure = cures[0] if cures else "Use numbers, x, y, z, w, + - * / **, comparisons, if-else and catalog functions."
        raise UsageError(f"a formula cannot hold {self._text(syntax)!r}. {cure}")

    def _decimal(self, text: str) -> Node:
        _, _, exponent = text.lower().partition("e")
        if abs(int(exponent or 0)) > MAX_DECIMAL_EXPONENT:
            raise UsageError(f"the exponent of {text} is beyond {MAX_DECIMAL_EXPONENT}, the limit in a formula.")
        return number(Fraction(Decimal(text)))

    def _name(self, syntax: ast.expr) -> str:
        """`np.exp` and `torch.special.expit` are read by their last word."""
        first, *rest = (word.strip() for word in self._text(syntax).split("."))
        if rest and not (first in _MODULES and all(map(str.isidentifier, rest))):
            raise UsageError(f"a formula cannot hold {self._text(syntax)!r}. Call functions by name, as in exp(x).")
        return rest[-1] if rest else first

    def _leaf(self, name: str) -> Node:
        if name.lower() in VARIABLES:
            return Variable(VARIABLES.index(name.lower()))
        if name.lower() in _CONSTANTS:
            return Constant(_CONSTANTS[name.lower()])
        if name.lower() in ARITIES:
            raise UsageError(f"{name} is a function. Give it an argument, as in {name}(x).")
        raise UsageError(f"the formula has an unknown name {name!r}. Use x, y, z, w, pi or e, or write its number.")

    def _call(self, spelling: str, args: list[ast.expr], depth: int) -> Node:
        name = spelling if spelling in self._extra else _function_name(spelling)
        if name in ("min", "max") and len(args) >= 2:
            return _chained(name, [self.number(arg, depth) for arg in args])
        arity = self._extra.get(name) or (_SHORTHANDS[name][0] if name in _SHORTHANDS else ARITIES[name])
        if len(args) != arity:
            raise UsageError(f"{spelling} takes {arity} argument{'s' * (arity > 1)} in a formula, not {len(args)}.")
        if name == "where":
            return call(name, self._condition(args[0], depth), *(self.number(arg, depth) for arg in args[1:]))
        values = tuple(self.number(arg, depth) for arg in args)
        return substituted(parse_tree(_SHORTHANDS[name][1]), values) if name in _SHORTHANDS else call(name, *values)


def _function_name(spelling: str) -> str:
    name = _OTHER_NAMES.get(spelling.lower(), spelling.lower())
    if name in ARITIES or name in _SHORTHANDS:
        return name
    if name in VARIABLES or name in _CONSTANTS:
        raise UsageError(f"{spelling} is not a function. Write a product with *, as in {spelling}*(1 + x).")
    try:
        name = catalog.lookup(name).name
    except UsageError:
        hint = suggestion(name, [*ARITIES, *_SHORTHANDS]) or " `mathlib list` shows the functions."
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
