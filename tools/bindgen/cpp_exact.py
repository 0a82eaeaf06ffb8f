"""The overloads of the header that take a request on an exact function. They repeat `dispatch.requests.exact`."""

from __future__ import annotations

from mathlib.catalog import Function
from mathlib.cpp.emitter import type_name
from mathlib.dispatch.requests import exact
from tools.bindgen.cpp_entry_points import overloads


def choosers(function: Function) -> list[list[str]]:
    """Each overload's lines. It checks the request, and makes the plain call."""
    call = f"{function.name}({', '.join(function.params)})"

    def overload(template: list[str], types: list[str], result: str, error: float) -> list[str]:
        head = f"auto {function.name}({', '.join(map('{} {}'.format, types, function.params))}, Request<Written>)"
        body = f"MATHLIB_ROUNDS({result}, {error}); " * bool(error) + f"return {call};"
        return [f"template <class {', class '.join(['Written', *template])}> MATHLIB_FUNCTION {head} {{ {body} }}"]

    errors = {signature: exact.rounding_error(function, signature) for signature in overloads(function)}
    if len(set(errors.values())) == 1:  # One template for all types is quicker to parse.
        types = [f"Arg{param.title()}" for param in function.params]
        return [overload(types, types, f"decltype({call})", errors[function.signatures[0]])]
    return [
        overload([], list(map(type_name, signature.args)), type_name(signature.results[0]), error)
        for signature, error in errors.items()
    ]
