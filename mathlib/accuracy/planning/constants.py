"""Puts a query's constants into its functions and its reference."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mathlib.accuracy import user_code
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.user_code import Expression
from mathlib.accuracy.user_code.binding import BoundFunction, accepted, substituted, variables_in
from mathlib.core.errors import UsageError
from mathlib.core.numbers import is_real


def with_constants(query: Query) -> Query:
    """Each takes those that it has a name for. One that nothing takes is a mistake."""
    if not (constants := query.constants):
        return query
    if not isinstance(constants, Mapping):
        raise UsageError(f"constants must be a dict, as in {{'beta': 1}}, not {constants!r}.")
    functions = [(each, {}) if isinstance(each, str) else _bound(each, constants) for each in query.functions]
    against, taken = _bound(query.against, constants, is_reference=True)
    if unused := [name for name in constants if name not in taken and not any(name in own for _, own in functions)]:
        raise UsageError(f"neither your function nor its reference has a parameter {unused[0]!r} to set.")
    return replace(query, functions=tuple(each for each, _ in functions), against=against, constants=None)


def _bound(code: Any, constants: Mapping[str, Any], is_reference: bool = False) -> tuple[Any, Mapping[str, Any]]:
    """The code with its constants, and those."""
    if isinstance(code, str | Expression):
        text = code if isinstance(code, str) else code.text
        own = {name: value for name, value in constants.items() if name in variables_in(text)}
        if isinstance(code, str):
            return substituted(text, own, lambda value: f"({_number(value)!r})" if is_real(value) else repr(value)), own
        return Expression(substituted(text, own, _in_cpp)), own
    if not callable(code) or not (own := accepted(loaded := user_code.loaded(code), constants, is_reference)):
        return code, {}
    return BoundFunction.of(code, loaded, own), own


def _number(value: Any) -> float:
    """NumPy's scalars print with their type."""
    return int(value) if abs(value) < 2**53 and value % 1 == 0 and value else float(value)


def _in_cpp(value: Any) -> str:
    """It takes the type of arithmetic on x, so that 1/beta is no integer division and x*beta no double product."""
    if isinstance(value, bool):
        return str(value).lower()
    if not is_real(value) or not abs(value) < float("inf"):
        raise UsageError(f"a constant in a C++ expression must be a finite number or a bool, not {value!r}.")
    return f"((decltype(x * 1.0f)){float(value)!r})"
