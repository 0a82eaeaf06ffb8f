"""The overloads of the header that take a request on an exact function. They repeat `dispatch.exact`."""

from __future__ import annotations

from mathlib.catalog import Function, Signature
from mathlib.cpp.emitter import result_type, type_name
from mathlib.dispatch import bind
from mathlib.dispatch.requests import exact
from tools.bindgen.cpp_definitions import Definition, Definitions


def chooser(function: Function, signature: Signature, backend: str, definitions: Definitions) -> list[str]:
    """The overload's line. The implementation that it calls is added to `definitions`."""
    name, program = function.name, exact.binding(function, signature, backend).program
    if program != bind(name, signature.args, backend).program:
        name += "_unflushed"
        definitions[name, signature] = Definition(
            program, [f"Exact, whether or not the kernel flushes: {exact.BASIS}."]
        )
    params = [f"{type_name(dtype)} {param}" for dtype, param in zip(signature.args, function.params, strict=True)]
    result, error = result_type(signature.results), exact.rounding_error(function, signature)
    check = f"MATHLIB_ROUNDS({result}, {error}); " if error else ""
    head = f"{result} {function.name}({', '.join(params)}, Request<Written>)"
    return [
        f"template <class Written> MATHLIB_FUNCTION {head} {{ {check}return {name}({', '.join(function.params)}); }}"
    ]
