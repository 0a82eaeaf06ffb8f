"""Reads an emitted file back into programs, so that what is proven is the text and not what the emitter was given.

It shares no code with the emitters. It reads each variant's statements, and takes the few fixed helpers that they
call, such as an instruction's, by their names.
"""

from __future__ import annotations

import ast
import operator
import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from mathlib.core.formats import BOOL, F32, DType, parse_dtype
from mathlib.dispatch.simplify import simplified
from mathlib.ir import Ops, Program, Value, trace
from mathlib.ir.hardware import Hardware

_BODIES = {
    "triton": r"^def _\w+_(?:cuda|hip|portable)\(x\):\n((?:    .*\n)+)",
    "numba": r"^def _(?:cuda|portable)\(x\):\n((?:    .*\n)+)",
    "cpp": r"^\w+ float evaluate\(float x\) \{\n((?:  .*\n)+)\}",
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.USub: operator.neg,
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.Eq: Value.eq, ast.NotEq: Value.ne},
}
_CPP_TYPES = {"unsigned long long": "uint64", "long long": "int64", "unsigned": "uint32", "int": "int32"}
_CPP_TYPES |= {"float": "float32", "double": "float64", "bool": "bool"}
_CPP_SUFFIXES = {"f": "float32", "u": "uint32", "ll": "int64", "ull": "uint64"}
_CPP_NUMBER = r"(?<![\w.])(?:(0x[0-9a-f]+)(u?(?:ll)?)|(\d[\d.]*(?:e[-+]?\d+)?)(f|u?(?:ll)?))\b"
_INSTRUCTION = r"(?:.*_(?:cuda|hip)_|hardware_)(\w+)|_(\w+)_instruction"


def read(source: str, language: str, hardware: Sequence[Hardware]) -> list[Program]:
    """`hardware` is that of each variant, in the file's order."""
    bodies = [textwrap.dedent(body) for body in re.findall(_BODIES[language], source, re.MULTILINE)]
    blocks = [ast.parse(_as_python(body) if language == "cpp" else body).body for body in bodies]
    return [
        simplified(trace(lambda ops, x, block=block: _Reader(ops, x).run(block), [F32], hardware=table))
        for block, table in zip(blocks, hardware, strict=True)
    ]


def _as_python(body: str) -> str:
    """The emitted C++ puts every operand in brackets, so only its words and literals differ from Python's."""
    types = "|".join(_CPP_TYPES)

    def typed(number: re.Match[str]) -> str:
        digits, suffix = number[1] or number[3], number[2] or number[4]
        plain = "int32" if number[1] or digits.isdigit() else "float64"
        return f"{_CPP_SUFFIXES.get(suffix or '', plain)}({digits})"

    body = re.sub(_CPP_NUMBER, typed, body).replace("true", "True").replace("false", "False")
    body = re.sub(
        rf"^({types}) (\w+) = (.*);$",
        lambda m: f"{m[2]} = {m[3]}; {m[2]} = {_CPP_TYPES[m[1]]}({m[2]});",
        body,
        flags=re.M,
    )
    body = re.sub(rf"\bas<({types})>\(", lambda m: f"bitcast({_CPP_TYPES[m[1]]}, ", body)
    body = re.sub(rf"\bstatic_cast<({types})>", lambda m: _CPP_TYPES[m[1]], body)
    return re.sub(
        r"^(\w+ = |return )([^?;\n]*) \? ([^:;\n]*) : ([^;\n]*);", r"\1(\3) if (\2) else (\4);", body, flags=re.M
    )


class _Reader:
    def __init__(self, ops: Ops, x: Value) -> None:
        self._ops, self._names = ops, {"x": x}

    def run(self, statements: Sequence[ast.stmt]) -> Value:
        for statement in statements:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    self._names[name] = self._value(value)
                case ast.Return(value=ast.expr() as value):
                    return self._typed(self._value(value), F32)
                case _:
                    raise SyntaxError(f"cannot read {ast.unparse(statement)!r}")
        raise SyntaxError("the function returns nothing")

    def _typed(self, value: Any, dtype: DType) -> Value:
        return (
            value.to(dtype)
            if isinstance(value, Value)
            else self._ops.const(int(value) if dtype == BOOL else value, dtype)
        )

    def _value(self, node: ast.expr) -> Any:
        """A bare number stays one, and takes the type of the value beside it."""
        match node:
            case ast.Constant(value=number):
                return number
            case ast.Name(id=name):
                return self._names[name]
            case ast.UnaryOp(op=op, operand=ast.Call(func=ast.Name(id=dtype), args=[ast.Constant(value=number)])):
                return self._typed(_OPERATORS[type(op)](number), parse_dtype(dtype))
            case ast.UnaryOp(op=op, operand=operand):
                return _OPERATORS[type(op)](self._value(operand))
            case ast.BinOp(left=left, op=ast.Mult(), right=ast.UnaryOp(ast.USub(), ast.Constant(1.0))):
                return -self._value(left)
            case ast.BinOp(left=left, op=op, right=right) | ast.Compare(left=left, ops=[op], comparators=[right]):
                first, second = self._value(left), self._value(right)
                return _OPERATORS[type(op)](
                    first if isinstance(first, Value) else self._typed(first, second.dtype), second
                )
            case ast.IfExp(test=test, body=then, orelse=otherwise):
                return self._ops.select(*map(self._value, (test, then, otherwise)))
            case ast.Call(func=ast.Attribute(value=subject, attr="to" | "view" as method), args=[dtype]):
                value, wanted = self._value(subject), _dtype(dtype)
                return value.bitcast(wanted) if method == "view" or node.keywords else value.to(wanted)
            case ast.Call(func=function, args=args):
                return self._call(ast.unparse(function).removeprefix("tl."), args)
        raise SyntaxError(f"cannot read {ast.unparse(node)!r}")

    def _call(self, name: str, args: list[ast.expr]) -> Any:
        if name == "full":
            return self._typed(self._value(args[1]), _dtype(args[2]))
        if name == "bitcast":
            return self._value(args[1]).bitcast(_dtype(args[0]))
        if name in ("minimum", "maximum") and ast.unparse(args[2]) == "tl.PropagateNan.ALL":
            return self._ops.instruction(f"{name[:3]}_nan", *map(self._value, args[:2]))
        values = list(map(self._value, args))
        if instruction := re.fullmatch(_INSTRUCTION, name):
            return self._ops.instruction(instruction[1] or instruction[2], *values)
        if name in ("fma", "fused") or name.endswith("_fma"):
            return self._ops.fma(*values)
        simple: dict[str, Callable[..., Any]] = {"where": self._ops.select, "abs": abs, "size": abs, "float": float}
        return simple[name](*values) if name in simple else self._typed(values[0], parse_dtype(name))


def _dtype(node: ast.expr) -> DType:
    return BOOL if ast.unparse(node) == "tl.int1" else parse_dtype(ast.unparse(node))
