"""The templates that users call. Each promotes its arguments, and calls an overload in `detail::bound`."""

from __future__ import annotations

from functools import cache

from mathlib.catalog import Function, Signature
from mathlib.catalog.numbers import keeps_numbers
from mathlib.core.formats import F32, F64, FORMATS, I32, SIXTEEN_BIT, DType, Format
from mathlib.core.request import Request
from mathlib.cpp.callers import cpp_type, returns_first_result
from mathlib.cpp.emitter import indent, type_name
from mathlib.dispatch import BACKENDS
from mathlib.dispatch.requests import selection, stored


def entry_point(function: Function) -> list[str]:
    signatures = function.signatures
    passed, promoted, checks = [], [], ["Call::exists"]
    for position, param in enumerate(function.params):
        types = {signature.args[position] for signature in signatures}
        if any(isinstance(dtype, Format) for dtype in types) or _is_generic(function, "args", position):
            promoted.append(_type_param(param))
            passed.append(f"Call::{_taker(function, position)}({param})")
        else:
            (fixed,) = types
            checks.append(f"detail::integral<{_type_param(param)}>()")
            passed.append(f"detail::clamp_to_int({param})" if fixed == I32 else f"detail::{type_name(fixed)}({param})")

    has_request = function.exact or any(isinstance(signature.results[0], Format) for signature in signatures)
    mask = _mask({signature.dtype for signature in signatures})
    if any(stored.widened_overload(function, each, Request(stored_as=F64)) != each for each in signatures):
        mask = f"detail::widening<Written...>({mask})"
    overload = f"detail::Overload<{mask}, {', '.join(promoted)}>"
    template = [f"class {_type_param(param)}" for param in function.params]
    params = [f"{_type_param(param)} {param}" for param in function.params]
    for index in range(returns_first_result(function), len(function.outputs)):
        generic = _is_generic(function, "results", index)
        pointee = f"typename {overload}::Result" if generic else cpp_type(signatures[0].results[index])
        params.append(f"{pointee}* {function.outputs[index]}")
    offered = ", ".join(f"({', '.join(map(str, signature.args))})" for signature in signatures)
    body = [
        f"using Call = {overload};",
        f'static_assert({" && ".join(checks)}, "mathlib::{function.name} takes {offered}");',
    ]
    if has_request:
        template.append("class... Written")
        params.append("Request<Written>... request")
        if takes_requests(function):
            passed.append("request...")
        else:
            params[-1] = "Request<Written>..."
            refusal = f"mathlib::{function.name} has no proven max_ulp, rtol or atol"
            body.append(f'static_assert(sizeof...(Written) == 0, "{refusal}");')
    body += _deliver(function, f"detail::bound::{function.name}({', '.join(passed)})")
    return [
        f"/// {function.doc}",
        f"template <{', '.join(template)}>",
        f"MATHLIB_FUNCTION auto {function.name}({', '.join(params)}) {{",
        *indent(body),
        "}",
    ]


def overloads(function: Function) -> list[Signature]:
    """The catalog's, and those that `take_wide` calls: one argument of 16 bits, and the others float32."""
    wide = [
        Signature(tuple(each.dtype if k == kept else F32 for k in range(len(each.args))), each.results)
        for each in function.signatures
        if each.dtype in SIXTEEN_BIT and len(each.args) > 1 and len(set(each.args)) == 1 and keeps_numbers(function)
        for kept in range(len(each.args))
    ]
    return [*function.signatures, *wide]


def _taker(function: Function, position: int) -> str:
    if not _is_generic(function, "args", position):
        return f"template take_or_int<{position}>"
    return f"template take_wide<{position}>" if len(overloads(function)) > len(function.signatures) else "take"


def _type_param(param: str) -> str:
    """Not the capital alone, which a kernel may have made a macro."""
    return f"Arg{param.title()}"


def _deliver(function: Function, call: str) -> list[str]:
    def given(index: int, value: str) -> str:
        return f"Call::give({value})" if _is_generic(function, "results", index) else value

    if not function.outputs:
        return [f"return {given(0, call)};"]
    first = "return" if returns_first_result(function) else f"*{function.outputs[0]} ="
    return [
        f"auto pair = {call};",
        f"*{function.outputs[1]} = {given(1, 'pair.second')};",
        f"{first} {given(0, 'pair.first')};",
    ]


def _is_generic(function: Function, side: str, position: int) -> bool:
    """Whether this argument or result always has the type that names the overload."""
    return all(getattr(signature, side)[position] == signature.dtype for signature in function.signatures)


def _mask(dtypes: set[DType]) -> str:
    names = ["float"] if dtypes.issuperset(FORMATS) else []
    names += sorted(type_name(dtype) for dtype in (dtypes.difference(FORMATS) if names else dtypes))
    return " | ".join(f"detail::is_{name}" for name in names)


@cache
def takes_requests(function: Function) -> bool:
    return function.name in selection.PARTS or any(
        selection.ladder(function, signature, target, False)
        or selection.last_resort(function, signature, backend, False)
        for backend in BACKENDS
        for target in selection.targets(backend)
        for signature in function.signatures
    )
