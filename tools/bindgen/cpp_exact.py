"""The overloads of the header that take a request on an exact function. They repeat `dispatch.exact`."""

from __future__ import annotations

from mathlib.catalog import Function, Signature
from mathlib.cpp.emitter import result_type, type_name
from mathlib.dispatch.requests import exact
from tools.bindgen.cpp_definitions import Definitions


def chooser(function: Function, signature: Signature, backend: str, definitions: Definitions) -> list[str]:
    """The overload's line. It checks the request, and makes the plain call."""
    name = function.name
    params = [f"{type_name(dtype)} {param}" for dtype, param in zip(signature.args, function.params, strict=True)]
    result, error = result_type(signature.results), exact.rounding_error(function, signature)
    check = f"MATHLIB_ROUNDS({result}, {error}); " if error else ""
    head = f"{result} {function.name}({', '.join(params)}, Request<Written>)"
    return [
        f"template <class Written> MATHLIB_FUNCTION {head} {{ {check}return {name}({', '.join(function.params)}); }}"
    ]
