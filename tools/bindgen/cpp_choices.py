"""The overloads of the header that take a request. Each spells out `selection.ladder` for every architecture."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace

from mathlib.algorithms.primitives.conversions import to_float32
from mathlib.algorithms.primitives.through_float32 import round_once
from mathlib.catalog import Function, Signature
from mathlib.catalog.activations import SOFTCAP
from mathlib.core.formats import F32, SIXTEEN_BIT, Format
from mathlib.core.request import EVERYWHERE, Request
from mathlib.core.targets import Target
from mathlib.cpp.emitter import definition, indent, result_type, type_name
from mathlib.dispatch import BACKENDS, Binding
from mathlib.dispatch.requests import selection
from mathlib.dispatch.requests.growth import Growth, growth
from mathlib.dispatch.requests.implementations import Guarantee, Implementation
from mathlib.dispatch.requests.refusal import as_keywords
from mathlib.ir import trace
from tools.bindgen.cpp_definitions import Definition, Definitions
from tools.bindgen.cpp_entry_points import overloads


def conversions() -> Iterator[str]:
    """What a 16-bit call puts around a float32 implementation."""
    for fmt in (F32, *SIXTEEN_BIT):
        yield from definition("widened", trace(lambda _, x: to_float32(x), [fmt]), ["x"])
        if fmt != F32:
            rounded = trace(lambda _, x, fmt=fmt: round_once(x, fmt), [F32])
            yield from definition(f"rounded_to_{type_name(fmt)}", rounded, ["x"])


def choosers(function: Function, backend: str, definitions: Definitions) -> list[list[str]]:
    """Each overload's lines. The implementations that they call are added to `definitions`."""
    if function.name in selection.PARTS:
        return [_chooser_of_parts(function, signature) for signature in overloads(function)]
    return [_chooser(function, signature, backend, definitions) for signature in overloads(function)]


def _chooser_of_parts(function: Function, signature: Signature) -> list[str]:
    head = f"{result_type(signature.results)} {function.name}({type_name(signature.dtype)} x, Request<Written> request)"
    calls = ", ".join(f"{part}(x, request)" for part in selection.PARTS[function.name])
    return [f"template <class Written> MATHLIB_FUNCTION {head} {{", *indent([f"return {{{calls}}};"]), "}"]


def _chooser(function: Function, signature: Signature, backend: str, definitions: Definitions) -> list[str]:
    *special, elsewhere = selection.targets(backend)

    def steps(target: Target, portable: bool = False) -> tuple[str, ...]:
        ladder = selection.ladder(function, signature, target, portable)
        last = selection.last_resort(function, signature, backend, portable)
        return tuple(_steps(function, signature, ladder, last, definitions))

    body = steps(elsewhere)
    conditions: dict[tuple[str, ...], list[str]] = {}
    for target in special:
        if (own := steps(target)) != body:
            conditions.setdefault(own, []).append(
                BACKENDS[backend].architecture_test.format(target.arch).replace("-", "_")
            )
    if conditions:
        shared = len({own[-1] for own in (*conditions, body)}) == 1  # the refusal, which is then written once
        end = -1 if shared else None
        branches = [
            line
            for index, (own, tests) in enumerate(conditions.items())
            for line in (f"#{'elif' if index else 'if'} {' || '.join(tests)}", *own[:end])
        ]
        body = (*branches, "#else", *body[:end], "#endif", *body[-1:] * shared)
    if (portable := steps(elsewhere, portable=True)) != body:
        body = ("if constexpr (ask.asked.portable) {", *indent(portable), "} else", *body)
    if any("ask." in line for line in body):
        (fmt,) = signature.results
        assert isinstance(fmt, Format)
        facts = growth_fields(growth(function.name, fmt))
        body = (f"MATHLIB_ASK({type_name(fmt)}, {len(function.params)}, {facts});", *body)
    params = [f"{type_name(dtype)} {param}" for dtype, param in zip(signature.args, function.params, strict=True)]
    head = f"{result_type(signature.results)} {function.name}({', '.join(params)}, Request<Written>)"
    return [f"template <class Written> MATHLIB_FUNCTION {head} {{", *indent(body), "}"]


def growth_fields(facts: Growth) -> str:
    return ", ".join(str(each).lower() if isinstance(each, int) else _number(each) for each in astuple(facts))


def test(guarantee: Request, fmt: Format) -> str:
    """The call of a `Question` that says whether the guarantee meets it."""
    args = [_number(each) for each in (guarantee.max_ulp, guarantee.rtol, guarantee.atol_in(fmt)) if each is not None]
    if pairs := [f"{{{', '.join(map(_number, each or EVERYWHERE))}}}" for each in guarantee.range]:
        args.append(pairs[0] if len(pairs) == 1 else f"{{{', '.join(pairs)}}}")
    measure = "ulps" if guarantee.max_ulp is not None else "absolute" if guarantee.rtol is None else "relative"
    return f"{measure}({', '.join(args)})"


def _steps(
    function: Function,
    signature: Signature,
    ladder: Sequence[Implementation],
    last: Implementation | None,
    definitions: Definitions,
) -> Iterator[str]:
    call = f"{function.name}({', '.join(map(str, signature.args))})"
    plain = f"return {function.name}({', '.join(function.params)});"
    no_bound = f"{{ MATHLIB_NO_BOUND({call}); {plain} }}"
    if not ladder and not last:
        yield no_bound
        return
    (fmt,) = signature.results
    assert isinstance(fmt, Format)
    for offer in ladder:
        tests = " || ".join(f"ask.{test(each.bound, fmt)}" for each in offer.guarantees)
        name = _define(offer.inner or offer.binding, definitions)
        if offer.inner is None:
            definitions[name, signature].bounds.extend(map(_described, offer.guarantees))
            result = f"{name}({', '.join(function.params)})"
        else:
            result = f"rounded_to_{type_name(fmt)}({name}({', '.join(f'widened({each})' for each in function.params)}))"
        yield f"if constexpr ({tests}) return {result}; else"
    if last:
        is_rounded = last.binding.implementation == selection.PLAIN_FLOAT64
        name = _define(last.binding, definitions) if is_rounded else function.name
        stored = f"ask.asked.stored_as.given && ask.{test(last.guarantees[0].bound, fmt)}"
        yield f"if constexpr ({stored}) return {name}({', '.join(function.params)}); else"
    if not ladder:
        yield no_bound
        return
    guarantees = [each.bound for offer in ladder for each in offer.guarantees]
    best = min(guarantees, key=lambda each: (bool(each.range), each.max_ulp or math.inf, each.rtol or math.inf))
    cure = as_keywords(replace(best, portable=False))
    if signature.dtype in SIXTEEN_BIT:
        cure += f". For a float to store as {fmt}, ask for stored_as = Format::{fmt}"
    elif function is SOFTCAP:
        cure += ". With atol, give the range of the cap, as in range = {{-inf, inf}, {50, 50}}"
    yield f'{{ MATHLIB_UNMET({call}, "{cure}"); {plain} }}'


def _described(guarantee: Guarantee) -> str:
    return f"{as_keywords(replace(guarantee.bound, portable=False))}. Basis: {guarantee.basis}."


def _define(binding: Binding, definitions: Definitions) -> str:
    """Its name. One variant may be a different program on each architecture, and later ones are numbered."""
    name = stem = f"{binding.function.name}_{re.sub(r'[^0-9A-Za-z]', '_', binding.implementation)}"
    count = 1
    while (
        definitions.setdefault((name, binding.signature), Definition(binding.program)).program.digest
        != binding.program.digest
    ):
        count += 1
        name = f"{stem}_{count}"
    return name


def _number(value: float) -> str:
    if math.isinf(value):
        return f"{'-' * (value < 0)}MATHLIB_OPEN"
    spellings = repr(value), re.sub(r"\.?0*p", "p", value.hex())
    return min(*spellings, key=len).removesuffix(".0") if abs(value) < 2**31 else min(spellings, key=len)
