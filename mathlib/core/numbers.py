"""Numbers and intervals as people type them: 0.5, 0x1p-3, 2**-9, -pi/2, 1e-6, -5:5."""

from __future__ import annotations

import ast
import math
import numbers
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from mathlib.core.errors import UsageError

Interval = tuple[float, float]

_LONGEST = 200
_CONSTANTS = {"pi": math.pi, "tau": math.tau, "e": math.e, "inf": math.inf}
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def is_real(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def parse_number(text: str) -> float:
    """Decimal, C hex, inf or nan; or arithmetic on decimals, pi and e, with ** or ^ for a power. Raises ValueError."""
    text = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    try:
        return float.fromhex(text) if "0x" in text else float(text)
    except ValueError:
        if len(text) > _LONGEST:
            raise
    except OverflowError as error:
        raise ValueError(f"{text!r} is too large") from error
    try:
        return _evaluate(ast.parse(text.replace("^", "**"), mode="eval").body)
    except (SyntaxError, ArithmeticError) as error:
        raise ValueError(f"{text!r} is not a number") from error


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as number) if is_real(number):
            return float(number)
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(operand))
        case ast.BinOp(op=op, left=left, right=right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(left), _evaluate(right))
    raise ValueError(f"{ast.unparse(node)!r} is not a number")


def parse_ranges(given: Any) -> tuple[Interval | None, ...]:
    """From a pair, `LO:HI`, or a sequence with one for each argument. None leaves an argument or an end free."""
    if given is None:
        return ()
    is_pair = isinstance(given, Sequence) and not any(isinstance(end, Sequence) for end in given) and len(given) == 2
    if isinstance(given, str) or is_pair or not isinstance(given, Sequence):
        given = [given]
    return tuple(None if each is None else _interval(each) for each in given)


def _interval(given: Any) -> Interval:
    try:
        first, last = given.split(":") if isinstance(given, str) else given
        lo, hi = _end(first, -math.inf), _end(last, math.inf)
    except (TypeError, ValueError, OverflowError):
        raise UsageError(
            f"the range {given!r} is not two numbers. Write LO:HI, as in -5:5, -pi:pi, 0:2**20 or 0x1p-3:inf."
        ) from None
    if _is_inexact_integer(first) or _is_inexact_integer(last):
        raise UsageError(f"the ends of the range {given!r} must be exact in float64. Round them to 53 bits.")
    if not lo <= hi:
        raise UsageError(f"the range {lo}:{hi} holds no number. Write the lower end first.")
    return lo, hi


def _is_inexact_integer(end: Any) -> bool:
    """Whether it is a 64-bit integer that no float equals."""
    return bool(re.fullmatch(r"\s*[-+]?\d{16,20}\s*", str(end))) and float(end) != int(end)


def _end(end: Any, open_end: float) -> float:
    if end is None or (isinstance(end, str) and not end.strip()):
        return open_end
    return parse_number(end) if isinstance(end, str) else float(end)
