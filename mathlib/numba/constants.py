"""Keeps the constants in a call. Numba would make a number a float64 or int64, and forget a float's value."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from mathlib.core.request import KEYWORDS

_VARIES = object()


@dataclass(frozen=True)
class Marked:
    """A constant written in a call."""

    value: Any


def _constant_value(func_ir: Any, failure: type[Exception], var: Any) -> Any:
    """The value of a variable that never changes, else `_VARIES`. Numba's own inference stops at `-math.inf`."""
    constant = partial(_constant_value, func_ir, failure)
    try:
        definition = func_ir.get_definition(var)
        op = getattr(definition, "op", None)
        if op in ("build_tuple", "build_list"):
            items = tuple(constant(item) for item in definition.items)
            return _VARIES if any(item is _VARIES for item in items) else items
        if op == "call" and constant(definition.func) is float:
            return float(*(constant(arg) for arg in definition.args))
        if op not in ("unary", "binop"):
            return func_ir.infer_constant(var)
        operands = [definition.value] if definition.op == "unary" else [definition.lhs, definition.rhs]
        values = [constant(operand) for operand in operands]
        return definition.fn(*values) if all(map(_is_python_number, values)) else _VARIES
    except (KeyError, ArithmeticError, TypeError, ValueError, failure):
        return _VARIES


def _is_python_number(value: Any) -> bool:
    """NumPy's scalars have a type of their own, which they keep."""
    return type(value) in (int, float)


def _is_marked(keyword: str | None, value: Any) -> bool:
    if keyword in KEYWORDS:
        return value is not _VARIES and not isinstance(value, Marked)
    return _is_python_number(value)


def _blank_unread(func_ir: Any, ir: Any, names: set[str]) -> None:
    """numba-cuda-mlir cannot build a range such as ((None, 0), None), even if nothing reads it."""
    while names:
        statements = [each for block in func_ir.blocks.values() for each in block.body]
        read = {var.name for each in statements for var in each.list_vars() if var is not getattr(each, "target", None)}
        unread, names = names - read, set()
        for each in statements:
            if isinstance(each, ir.Assign) and each.target.name in unread:
                names |= {var.name for var in each.list_vars() if var is not each.target}
                each.value = ir.Const(0, each.loc)


def mark_constants(root: str, stubs: Container[Callable[..., Any]]) -> None:
    """Add a pass to the front end in the package `root`."""
    errors, ir, rewrites = (import_module(f"{root}.core.{name}") for name in ("errors", "ir", "rewrites"))

    @rewrites.register_rewrite("before-inference")
    class MarkConstants(rewrites.Rewrite):  # type: ignore[name-defined]
        """Passes a `Marked` in place of each constant number or request keyword in a call to mathlib."""

        def match(self, func_ir: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
            constant = partial(_constant_value, func_ir, errors.ConstantInferenceError)
            self._function, self._block, self._constants = func_ir, block, {}
            for call in block.find_exprs(op="call"):
                if inspect.isfunction(callee := constant(call.func)) and callee in stubs:
                    constants = {
                        var.name: value
                        for keyword, var in [*((None, var) for var in call.args), *call.kws]
                        if _is_marked(keyword, value := constant(var))
                    }
                    if constants:
                        self._constants[id(call)] = constants
            return bool(self._constants)

        def apply(self) -> Any:
            block, body = self._block, []
            for statement in block.body:
                call: Any = getattr(statement, "value", None)
                if constants := self._constants.get(id(call)):
                    marked = {name: block.scope.redefine("$mathlib_constant", statement.loc) for name in constants}
                    for name, var in marked.items():
                        body.append(ir.Assign(ir.Global(name, Marked(constants[name]), var.loc), var, var.loc))
                    call.args = [marked.get(var.name, var) for var in call.args]
                    call.kws = [(keyword, marked.get(var.name, var)) for keyword, var in call.kws]
                body.append(statement)
            block.body = body
            marked_here = (each for constants in self._constants.values() for each in constants.items())
            _blank_unread(self._function, ir, {name for name, value in marked_here if isinstance(value, tuple)})
            return block
