"""What a call of `mathlib.triton` does: choose the overload, then compile it, interpret it or fold it."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import triton.language as tl

from mathlib.algorithms.primitives.conversions import clamp
from mathlib.catalog import FUNCTIONS, Function, Signature
from mathlib.core.codes import Conversion, Decoding, check_operands, decoding
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import F64, NARROW, U64, DType, find_dtype, integer
from mathlib.core.request import KEYWORDS, Request
from mathlib.core.targets import parse_target
from mathlib.dispatch import BACKENDS, bind, clamp_limits, codes, resolve_overload
from mathlib.dispatch.interpreter import interpret
from mathlib.dispatch.overloads import no_overload
from mathlib.dispatch.requests import selection, softcap, stored
from mathlib.ir import Program, trace
from mathlib.triton import constants, fusion, internals
from mathlib.triton.dtypes import from_triton
from mathlib.triton.internals import Semantic, TritonBuilder
from mathlib.triton.translate import translate

_FRAMES_TO_THE_KERNEL = 5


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
    args = [_argument(function.name, operand) for operand in operands]
    if request is not None and request.stored_as is not None:
        args = [_decoded(arg, semantic) for arg in args]
    described = [_described(function, arg, args) for arg in args]
    signature = stored.widened_overload(function, resolve_overload(function, described), request)
    request = softcap.knowing_the_cap(function, described, request)
    if ieee_rounding and signature.has_wide_numbers:  # the float32 quotient would be rounded a second time
        function = FUNCTIONS["div_rn"]
    result_types = [integer(dtype.bits, signed=True) if signed else dtype for dtype in signature.results]

    results: Sequence[Any]
    if constants.has_no_type(function, args):
        if request is not None and request.max_ulp is not None and request.max_ulp < 0.5 and not request.atol:
            raise UnsupportedError(f"no {name} meets max_ulp={request.max_ulp:g}: correct rounding is 0.5.")
        results = constants.fold(function, signature, args, semantic, internals.types_in_scope(generator))
    elif internals.is_interpreter(semantic):
        arrays = [internals.interpreter_array(arg, _dtype(arg)) if isinstance(arg, tl.tensor) else arg for arg in args]
        values = interpret(function, signature, arrays, request, BACKENDS, _FRAMES_TO_THE_KERNEL)
        results = [internals.interpreter_tensor(*each, _shape(args)) for each in zip(values, result_types, strict=True)]
    else:
        program = _program(function, signature, request, internals.compile_options(semantic))
        tensors = [_converted(arg, signature, position, semantic) for position, arg in enumerate(args)]
        results = translate(program, tensors, semantic, result_types, ieee_rounding)
    return results[0] if len(results) == 1 else tuple(results)


def convert(parse: Callable[..., Conversion], operands: Sequence[Any], semantic: Semantic, **options: Any) -> tl.tensor:
    """A call of `encode`, `decode` or `block_scale`, whose `options` are known at compile time."""
    conversion = parse(*map(_compile_time, options, options.values()))
    tensors = [
        _tensor(
            _argument(conversion.function, operand), position == 0 and not isinstance(conversion, Decoding), semantic
        )
        for position, operand in enumerate(operands)
    ]
    types = tuple(map(_dtype, tensors))
    check_operands(conversion, *types)
    if internals.is_interpreter(semantic):
        from mathlib.reference.codes import evaluate

        result = evaluate(conversion, *map(internals.interpreter_array, tensors, types))
        return internals.interpreter_tensor(result, conversion.result, _shape(tensors))
    target = internals.compile_options(semantic)
    return translate(codes.select(conversion, types, target.backend_name, _architecture(target)), tensors, semantic)[0]


def _tensor(arg: Any, is_float: bool, semantic: Semantic) -> tl.tensor:
    """A Python number is taken at its full width, so that it too is rounded only once."""
    if isinstance(arg, tl.tensor):
        return arg
    if isinstance(arg, int) and not is_float:
        return constants.scalar(arg % (1 << U64.bits), U64, semantic)
    if isinstance(arg, int) and (excess := arg.bit_length() - F64.precision) > 0:
        arg = (arg >> excess | (arg % (1 << excess) > 0)) << excess  # to odd
    return constants.scalar(arg, F64, semantic)


def _architecture(options: Any) -> str:
    """From sm_90 on, Triton always compiles for the target that has the architecture's own instructions."""
    if options.backend_name != "cuda":
        return str(getattr(options, "arch", ""))  # A back end that we do not serve may have none.
    sm = int(options.arch.removeprefix("sm"))
    return f"{sm}a" if sm >= 90 else str(sm)


def _dtype(tensor: tl.tensor) -> Any:
    """mathlib's type, or Triton's where there is none."""
    return from_triton(tensor.dtype) or find_dtype(tensor.dtype) or tensor.dtype


def _shape(args: Sequence[Any]) -> tuple[int, ...]:
    return np.broadcast_shapes(*([size.value for size in arg.shape] for arg in args if isinstance(arg, tl.tensor)))


def _unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


def _argument(name: str, operand: Any) -> tl.tensor | int | float:
    value = _unwrapped(operand)
    if isinstance(value, tl.tensor):
        return value
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    raise UnsupportedError(
        f"mathlib.triton.{name} takes a kernel's tensors and Python numbers, not {type(value).__name__}. "
        f"Outside a @triton.jit kernel, use mathlib.reference.{name}."
    )


def _decoded(arg: Any, semantic: Semantic) -> Any:
    """No overload takes a float8, so it becomes a float32."""
    fmt = find_dtype(arg.dtype) if isinstance(arg, tl.tensor) else None
    return convert(decoding, [arg], semantic, format=fmt) if fmt in NARROW else arg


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
    backend, arch = options.backend_name, _architecture(options)
    binding = bind(function.name, signature.args, backend, pointer_outputs=False, flushes=flushes, arch=arch)
    if request is not None:
        target = parse_target(f"{binding.backend}:{options.arch}")
        selected = selection.select(function.name, signature.args, target, request)
        binding = binding if function.exact else selected
    return fusion.protected(binding) if options.enable_fp_fusion else binding.program


def _converted(arg: Any, signature: Signature, position: int, semantic: Semantic) -> tl.tensor:
    wanted = signature.args[position]
    if not isinstance(arg, tl.tensor):
        return constants.scalar(arg, wanted, semantic)
    given = _dtype(arg)
    if limits := clamp_limits(signature, position, given):
        (arg,) = translate(trace(lambda _, x: clamp(x, *limits), [given]), [arg], semantic)
    builder = TritonBuilder(semantic, arg.type)
    return builder.tensor(builder.convert(arg.handle, given, wanted), wanted)
