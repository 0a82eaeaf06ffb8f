"""What a call of a library's function gives."""

from __future__ import annotations

import ast
import functools
import math
from dataclasses import dataclass, field
from typing import Any

from mathlib.auditing.reading.terms import Site, Term, Terms
from mathlib.auditing.source.dialects import OTHER_TYPES, TYPES, operation_of
from mathlib.auditing.source.packages import External
from mathlib.formula.definitions import ARITIES

Value = Any
"""A Term, a tuple of values, a string, None, or a `Meaning` that is not `Assigned`."""

_ARITIES = {**ARITIES, **dict.fromkeys(("add", "sub", "mul", "div", "lt", "le", "eq", "ne", "and", "or"), 2)}
_ARITIES |= dict.fromkeys(("neg", "not", "sigmoid_by_exp"), 1)
_KEEPS_RANGE = ("view", "whole", "reduce_max", "reduce_min", "reduce_sum")
_MIRRORED = {"gt": "lt", "ge": "le"}


@dataclass
class LibraryCall:
    terms: Terms
    site: Site
    dotted: str
    args: list[Value]
    """A method's object comes first."""
    keywords: dict[str, Value] = field(default_factory=dict)

    @property
    def operation(self) -> str | None:
        return operation_of(self.dotted, self.site.frame.dialect)

    def result(self) -> Term:
        self._inside = Site(self.site.frame, self.site.syntax, self.site.moment, is_inside=True)
        result = self._converted() or self._known(self.operation) or self._unknown()
        if result.site is self._inside:
            result.site = self.site
        return result

    def _known(self, op: str | None) -> Term | None:
        terms, site = self.terms, self.site
        args = [as_term(each, terms) for each in self.args]
        first = args[0] if args else None
        if op == "reduce":
            combiner = " ".join(ast.unparse(each) for each in getattr(site.syntax, "args", [])[-3:]).lower()
            op = "reduce_max" if "max" in combiner else "reduce_sum" if "add" in combiner else None
        match op, args:
            case "load", _:
                return self._loaded()
            case "input" | "unit", _:
                return terms.opaque(str(op), tuple(filter(None, args)), site)
            case "zeros", _:
                return terms.constant(0.0, site)
            case "infinity", _:
                return terms.constant(math.inf, site)
            case "full", _:
                value = self._argument(1, "value", "fill_value")
                return value and (self._cast(value, self.keywords.get("dtype") or self.args[-1]) or value)
            case "identity", [Term()]:
                return first
            case "cast", [_, *_]:
                value, dtype = [*self.args, self.keywords.get("dtype")][:2]
                value, dtype = (
                    (dtype, value) if isinstance(dtype, Term) and self.dotted.endswith("Cast") else (value, dtype)
                )
                value = None if self.keywords.get("bitcast") else as_term(value, terms)
                return value and (self._cast(value, dtype) or terms.cast(value, None, site))
            case "reduce_max" | "reduce_min", [Term(), Term(sources=sources)] if sources:
                return self._known(str(op).removeprefix("reduce_"))
            case _, [Term() as x, *_] if op in _KEEPS_RANGE:
                return x if x.is_constant and op == "view" else terms.opaque(str(op), (x,), site, dtype=x.dtype)
            case "clamp", [Term() as x, *_]:
                for name, position in (("max", 1), ("min", 2)):
                    bound = self._argument(position, "min" if position == 1 else "max")
                    x = self._step(name, x, bound) if bound else x
                return x
        return self._arithmetic(op, args) if op else None

    def _arithmetic(self, op: str, args: list[Term | None]) -> Term | None:
        number = functools.partial(self.terms.constant, site=None)
        match op, args:
            case "gt" | "ge", [Term() as a, Term() as b]:
                return self._step(_MIRRORED[op], b, a)
            case "max" | "min", [Term(), Term(), Term(), *_] if self.dotted.startswith("builtins") and all(args):
                return functools.reduce(functools.partial(self._step, op), filter(None, args))
            case "where_not", [Term() as test, Term() as a, Term() as b]:
                return self._step("where", test, b, a)
            case "reciprocal", [Term() as x]:
                return self._step("div", number(1.0), x)
            case "relu", [Term() as x]:
                return self._step("max", x, number(0.0))
            case "square", [Term() as x]:
                return self._step("mul", x, x)
            case "isnan", [Term() as x]:
                return self._step("ne", x, x)
            case "isinf", [Term() as x]:
                return self._step("eq", self._step("abs", x), number(math.inf))
            case "log", [Term() as x, Term() as base]:
                return self._step("div", self._step("log", x), self._step("log", base))
        operands = args[: _ARITIES.get(op, 0)]
        changes_meaning = not self.keywords.keys().isdisjoint(("approximate", "beta", "threshold", "eps", "alpha"))
        if len(operands) != _ARITIES.get(op) or not all(operands) or changes_meaning:
            return None
        return self._step(op, *filter(None, operands))

    def _step(self, op: str, *operands: Term) -> Term:
        return self.terms.step(op, operands, self._inside)

    def _argument(self, position: int, *names: str) -> Term | None:
        given = [*self.args[position : position + 1], *map(self.keywords.get, names)]
        return next(filter(None, (as_term(each, self.terms) for each in given)), None)

    def _loaded(self) -> Term:
        """Its `detail` says whether a mask may fill it with -inf."""
        filler = self._argument(2, "other", "padding_value")
        loaded = self.terms.opaque("input", (), self.site)
        loaded.detail = bool(filler and filler.is_constant and filler.detail == -math.inf)
        return loaded

    def _converted(self) -> Term | None:
        """For `float32(x)`, `x.float()` and `float("inf")`."""
        if len(self.args) != 1:
            return None
        (value,) = self.args
        if self.dotted == "builtins.float":
            if isinstance(value, str):
                return self.terms.constant(float(value), self.site) if _is_number(value) else None
            if (term := as_term(value, self.terms)) and term.is_constant:
                return term
            value, dtype = term, self.site.frame.dialect.literals
            return value and (self._cast(value, dtype.name) if dtype else value)
        return (value and isinstance(value, Term) and self._cast(value, External(self.dotted))) or None

    def _cast(self, value: Term, dtype: Value) -> Term | None:
        """None unless `dtype` names a type."""
        name = (dtype.dotted if isinstance(dtype, External) else dtype if isinstance(dtype, str) else "").lower()
        name = name.rpartition(".")[2]
        if OTHER_TYPES.fullmatch(name):
            return (
                value
                if value.is_constant and not value.detail % 1
                else self.terms.opaque("whole", (value,), self.site, name)
            )
        return self.terms.cast(value, TYPES[name], self.site) if name in TYPES else None

    def _unknown(self) -> Term:
        return self.terms.opaque("unknown", tuple(terms_in([*self.args, *self.keywords.values()])), self.site)


def as_term(value: Value, terms: Terms) -> Term | None:
    if isinstance(value, External):
        number = _NUMBERS.get(value.dotted.rpartition(".")[2].lower()) if "." in value.dotted else None
        return terms.parameter(value.dotted) if number is None else terms.constant(number)
    return value if isinstance(value, Term) else None


def terms_in(value: Value) -> list[Term]:
    if isinstance(value, tuple | list):
        return [term for each in value for term in terms_in(each)]
    return [value] if isinstance(value, Term) else []


_NUMBERS = {"pi": math.pi, "e": math.e, "tau": math.tau, "inf": math.inf, "nan": math.nan}


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
