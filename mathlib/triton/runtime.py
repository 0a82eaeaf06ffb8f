"""What a call of `mathlib.triton` does: choose the overload, then compile it, interpret it or fold it."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import triton.language as tl

from mathlib.catalog import FUNCTIONS, Function, Signature
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import DType, integer
from mathlib.core.request import KEYWORDS, Request
from mathlib.core.targets import parse_target
from mathlib.dispatch import BACKENDS, bind, clamp_limits, resolve_overload
from mathlib.dispatch.overloads import no_overload
from mathlib.dispatch.requests import selection
from mathlib.ir import Program
from mathlib.triton import constants, fusion, internals, interpreter
from mathlib.triton.dtypes import from_triton
from mathlib.triton.internals import Handle, Semantic, TritonBuilder
from mathlib.triton.translate import translate


def call(
    name: str,
    operands: Sequence[Any],
    keywords: Sequence[Any],
    semantic: Semantic,
    generator: Any,
    ieee_rounding: Any = False,
    approx: Any = False,
    signed: bool = False,
) -> Any:
    """`keywords` has the value of each keyword of a request. `signed` gives an unsigned result the signed type."""
    request = Request.of(*map(_compile_time, KEYWORDS, keywords))
    ieee_rounding, approx = bool(_compile_time("ieee_rounding", ieee_rounding)), bool(_compile_time("approx", approx))
    if ieee_rounding and approx:
        raise UsageError(f"{name} takes ieee_rounding=True or approx=True, not both.")
    function = FUNCTIONS["fast_dividef" if approx else name]
    args = [_argument(function, operand) for operand in operands]
    signature = resolve_overload(function, [_described(function, arg, args) for arg in args])
    if ieee_rounding and signature.has_wide_numbers:  # the float32 quotient would be rounded a second time
        function = FUNCTIONS["div_rn"]
    result_types = [integer(dtype.bits, signed=True) if signed else dtype for dtype in signature.results]

    results: Sequence[Any]
    if constants.has_no_type(function, args):
        if request is not None and request.max_ulp is not None and request.max_ulp < 0.5 and not request.atol:
            raise UnsupportedError(f"no {name} meets max_ulp={request.max_ulp:g}: correct rounding is 0.5.")
        results = constants.fold(function, signature, args, semantic, internals.types_in_scope(generator))
    elif internals.is_interpreter(semantic):
        if request is not None:
            selection.require_some_target(function.name, signature.args, BACKENDS, request)
        results = interpreter.evaluate(function, signature, args, result_types, request)
    else:
        program = _program(function, signature, request, internals.compile_options(semantic))
        tensors = internals.broadcast(semantic, [_converted(arg, signature, i, semantic) for i, arg in enumerate(args)])
        builder = TritonBuilder(semantic, tensors[0].type)
        handles = translate(program, builder, list(map(builder.handle, tensors)), ieee_rounding)
        results = list(map(builder.tensor, handles, result_types))
    return results[0] if len(results) == 1 else tuple(results)


def _unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


def _argument(function: Function, operand: Any) -> tl.tensor | int | float:
    value = _unwrapped(operand)
    if isinstance(value, tl.tensor):
        return value
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    raise UnsupportedError(
        f"mathlib.triton.{function.name} takes a kernel's tensors and Python numbers, not {type(value).__name__}. "
        f"Outside a @triton.jit kernel, use mathlib.reference.{function.name}."
    )


def _described(function: Function, arg: Any, args: Sequence[Any]) -> DType | int | float:
    described = from_triton(arg.dtype) if isinstance(arg, tl.tensor) else arg
    if described is None:
        raise no_overload(function, [DType(str(a.dtype), 0) if isinstance(a, tl.tensor) else a for a in args])
    return described


def _compile_time(keyword: str, operand: Any) -> Any:
    value = _unwrapped(operand)
    if isinstance(value, tl.tensor):
        raise UsageError(f"{keyword} must be known at compile time: give a literal or a tl.constexpr.")
    if isinstance(value, tl.tuple | tuple | list):
        return tuple(_compile_time(keyword, each) for each in value)
    return value


def _program(function: Function, signature: Signature, request: Request | None, options: Any) -> Program:
    flushes = getattr(options, "allow_flush_denorm", None)  # AMD's option
    binding = bind(function.name, signature.args, options.backend_name, pointer_outputs=False, flushes=flushes)
    if request is not None:
        target = parse_target(f"{binding.backend}:{options.arch}")
        selected = selection.select(function.name, signature.args, target, request)
        binding = binding if function.exact else selected
    return fusion.protected(binding) if options.enable_fp_fusion else binding.program


def _converted(arg: Any, signature: Signature, position: int, semantic: Semantic) -> tl.tensor:
    wanted = signature.args[position]
    if not isinstance(arg, tl.tensor):
        return constants.scalar(arg, wanted, semantic)
    given, builder = from_triton(arg.dtype), TritonBuilder(semantic, arg.type)
    assert given is not None
    value = builder.handle(arg)
    if limits := clamp_limits(signature, position, given):
        value = _clamped(builder, value, given, *limits)
    return builder.tensor(builder.convert(value, given, wanted), wanted)


def _clamped(builder: TritonBuilder, value: Handle, dtype: DType, lowest: int, highest: int) -> Handle:
    low, high = (builder.constant(limit % (1 << dtype.bits), dtype) for limit in (lowest, highest))
    value = builder.select(builder.arithmetic("lt", (value, low), dtype), low, value)
    return builder.select(builder.arithmetic("lt", (high, value), dtype), high, value)
