"""C++ that calls a library function, a program or a user's expression on raw bits.

Each source has its own #include, needs only `-I include_dir()`, and defines

    __device__ inline void candidate(const unsigned long long* in, unsigned long long* out)

where `in` holds the arguments' bits and `out` receives the results' bits, zero-extended.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from pathlib import Path

from mathlib.catalog import Function, Signature
from mathlib.core.errors import UsageError
from mathlib.core.formats import BF16, BOOL, F16, F32, F64, SIXTEEN_BIT, TF32, DType, Integer
from mathlib.core.request import EVERYWHERE, Request
from mathlib.cpp.emitter import declarations, definition, indent, type_name
from mathlib.dispatch.requests.selection import as_request
from mathlib.ir import Program

__all__ = ["call_statements", "cpp_type", "expression_call", "library_call", "program_call", "request_argument"]

_INTEGER_NAMES = {16: "short", 32: "int", 64: "long long"}
_FLOAT_NAMES: dict[DType, str] = {F16: "mathlib::f16", BF16: "mathlib::bf16", F32: "float", F64: "double"}
_VENDOR_16_BIT_NAME = re.compile(
    r"half|bfloat16|\b__h(?!iloint)[a-z]|\bh(?:sin|cos|tanh|exp|log|r?sqrt|rcp|floor|ceil|trunc|rint)"
)


def cpp_type(dtype: DType) -> str:
    """The type as a user of the header writes it. A narrow format is held as its code."""
    if dtype.is_coded:
        return "unsigned char" if dtype.bits <= 8 else "unsigned"
    if isinstance(dtype, Integer):
        return "bool" if dtype == BOOL else ("" if dtype.signed else "unsigned ") + _INTEGER_NAMES[dtype.bits]
    return _FLOAT_NAMES[dtype]


def returns_first_result(function: Function) -> bool:
    """C returns the first of several results, except in sincos and sincospi."""
    return not function.name.startswith("sincos")


def call_statements(function: Function, signature: Signature, request: Request | float | None = None) -> list[str]:
    """Statements that call the header's function on `in` and fill `out`."""
    args = _arguments(signature.args)
    returned = int(returns_first_result(function))
    stored = range(returned, len(signature.results))
    args += [f"&r{index}" for index in stored]
    if request is not None:
        args.append(request_argument(as_request(request)))
    return [
        *(f"{cpp_type(signature.results[index])} r{index};" for index in stored),
        f"{'auto r0 = ' * returned}mathlib::{function.name}({', '.join(args)});",
        *(f"out[{index}] = mathlib::detail::to_raw(r{index});" for index in range(len(signature.results))),
    ]


def library_call(function: Function, signature: Signature, request: Request | float | None = None) -> str:
    """One overload of mathlib.hpp, called as a user would call it. A bare number is a `max_ulp`."""
    return _source(_header([function.name]), call_statements(function, signature, request))


def program_call(program: Program, backend: str) -> str:
    """A program that was lowered for `backend`."""
    prelude = [
        f"#ifndef MATHLIB_{backend.upper()}",
        f'#error "this program was lowered for {backend}"',
        "#endif",
        "namespace mathlib::detail::measured {",
        *declarations([program]),
        *definition("program", program),
        "}",
    ]
    results = ["r"] if len(program.results) == 1 else ["r.first", "r.second"]
    args = _arguments([var.dtype for var in program.params])
    body = [f"auto r = mathlib::detail::measured::program({', '.join(args)});"]
    body += [f"out[{index}] = mathlib::detail::to_raw({result});" for index, result in enumerate(results)]
    return _source(prelude, body)


def expression_call(expression: str, params: Sequence[str], signature: Signature) -> str:
    """A user's CUDA or HIP C++ expression in the variables `params`.

    16-bit variables convert to float, and a float result is rounded once. An expression that names one of the vendor's
    16-bit types or intrinsics gets the vendor's header, and variables of the vendor's type.
    """
    if not expression.strip():
        raise UsageError(f"the expression is empty. Write it in {', '.join(params)}, as in `tanhf({params[0]})`.")
    if len(signature.results) != 1:
        raise UsageError("an expression has one result: measure it against a function that has one.")
    prelude = _header(sorted(set(re.findall(r"\w+", expression, re.ASCII))))
    types = [cpp_type(dtype) for dtype in signature.args]
    if _VENDOR_16_BIT_NAME.search(expression):
        prelude += _vendor_16_bit_headers()
        types = [f"vendor_{type_name(t)}" if t in SIXTEEN_BIT else cpp_type(t) for t in signature.args]
    if narrow_headers := sorted(set(re.findall(r"\b__nv_\w*(fp[468])", expression))):
        prelude += _cuda_includes([f"cuda_{name}.h" for name in narrow_headers])
    (dtype,) = signature.results
    wanted = cpp_type(dtype)
    if dtype == TF32:  # a code, or a float
        wanted = "mathlib::detail::If<mathlib::detail::integral<decltype(r)>(), unsigned, float>::type"
    prelude += [
        f"MATHLIB_FUNCTION auto users_expression({', '.join(map('{} {}'.format, types, params))}) {{ return (",
        '#line 1 "expression"',
        expression,
        "",
        '#line 1 "kernel"',
        "); }",
    ]
    args = ", ".join(f"mathlib::detail::from_raw<{name}>(in[{index}])" for index, name in enumerate(types))
    body = [
        f"auto r = users_expression({args});",
        f'static_assert(mathlib::detail::stands_for<{wanted}, decltype(r)>(),\n    "{_wrong_type(dtype)}");',
        f"out[0] = mathlib::detail::result_to_raw<{wanted}>(r);",
    ]
    return _source(prelude, body)


def _wrong_type(dtype: DType) -> str:
    if dtype.is_coded:
        return f"the expression must give the code of a {dtype} as an integer, as mathlib::encode does."
    wanted = f"{dtype} or float" if dtype in SIXTEEN_BIT else cpp_type(dtype)
    hint = " A literal such as 0.5 makes it double: write 0.5f." if dtype in (F16, BF16, F32) else ""
    return f"the expression must have type {wanted}.{hint} To measure a conversion too, write the cast."


def _vendor_16_bit_headers() -> list[str]:
    """hiprtc has its 16-bit types built in, and no path to their headers."""
    return [
        "#ifdef MATHLIB_HIP",
        "using vendor_bf16 = hip_bfloat16;",
        "#else",
        *_cuda_includes(["cuda_fp16.h", "cuda_bf16.h"]),
        "using vendor_bf16 = __nv_bfloat16;",
        "#endif",
        "using vendor_f16 = __half;",
    ]


def _cuda_includes(names: Sequence[str]) -> list[str]:
    try:
        from cuda.pathfinder import find_nvidia_header_directory

        folder = find_nvidia_header_directory("cudart")
    except ImportError:
        folder = None
    if folder is None:
        return ['#error "these intrinsics need the CUDA headers: install the cuda13 or cuda12 extra"']
    return [f'#include "{Path(folder, name).as_posix()}"' for name in names]


def request_argument(request: Request) -> str:
    """The header's spelling of a request."""

    def number(value: float) -> str:
        return repr(value) if math.isfinite(value) else f"{'-' * (value < 0)}inf"

    parts = [f"stored_as = Format::{request.stored_as}"] * bool(request.stored_as)
    parts += [f"{name} = {number(value)}" for name, value in request.tolerances.items()]
    if pairs := [f"{{{', '.join(map(number, each or EVERYWHERE))}}}" for each in request.range]:
        parts.append(f"range = {pairs[0]}" if len(pairs) == 1 else f"range = {{{', '.join(pairs)}}}")
    return f"MATHLIB_REQUEST({', '.join(parts + ['portable = true'] * request.portable)})"


def _arguments(dtypes: Sequence[DType]) -> list[str]:
    return [f"mathlib::detail::from_raw<{cpp_type(dtype)}>(in[{index}])" for index, dtype in enumerate(dtypes)]


def _header(names: Sequence[str]) -> list[str]:
    return ["#define MATHLIB_ONLY", *(f"#define MATHLIB_USE_{name}" for name in names), "#include <mathlib.hpp>"]


def _source(prelude: Sequence[str], body: Sequence[str]) -> str:
    head = "MATHLIB_DEVICE inline void candidate(const unsigned long long* in, unsigned long long* out) {"
    return "\n".join(["#include <mathlib/candidate.hpp>", *prelude, head, *indent(body), "}", ""])
