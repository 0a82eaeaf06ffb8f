"""`encode`, `decode` and `block_scale` in Triton kernels. Triton itself supplies `_semantic`."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import triton.language as tl

from mathlib.core import codes
from mathlib.core.codes import Conversion, Decoding
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import F64, U64, DType, Format, find_dtype
from mathlib.triton import internals
from mathlib.triton.dtypes import from_triton
from mathlib.triton.internals import Semantic, TritonBuilder, device_function

__all__ = ["block_scale", "decode", "encode"]


@device_function
def encode(
    x: Any,
    format: Any,
    rounding: Any = "nearest",
    saturate: Any = None,
    random: Any = None,
    _semantic: Semantic = None,
) -> tl.tensor:
    """The code of x in a narrow or 16-bit format, rounded once: uint8, or uint16 for a 16-bit format.

    `rounding` is nearest (ties to even), zero, up, down or stochastic. The last rounds away from zero where
    `random` / 2^32 is less than the discarded fraction. `saturate` clamps overflow and infinities to the largest value;
    without it they give infinity, or NaN where the format has none. By default only the narrow formats saturate.
    """
    has_random = _unwrapped(random) is not None
    format, rounding, saturate = _constants(format=format, rounding=rounding, saturate=saturate)
    conversion = codes.encoding(format, rounding, saturate, has_random)
    return _call(conversion, [x, random] if has_random else [x], _semantic)


@device_function
def decode(code: Any, format: Any, _semantic: Semantic = None) -> tl.tensor:
    """The value of a code, exactly, as float32. Bits above the format's width are ignored."""
    return _call(codes.decoding(*_constants(format=format)), [code], _semantic)


@device_function
def block_scale(amax: Any, format: Any, rule: Any = "floor", _semantic: Semantic = None) -> tl.tensor:
    """The float8_e8m0fnu code of the scale for a block of `format` elements whose largest magnitude is `amax`.

    floor is the OCP MX rule, 2^(floor(log2 amax) - emax). ceil is the least power of two under which nothing clips.
    Zero gives code 0, and an infinity or NaN gives 255, which is NaN.
    """
    return _call(codes.scaling(*_constants(format=format, rule=rule)), [amax], _semantic)


def _unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


def _constants(**options: Any) -> Any:
    for keyword, value in options.items():
        if isinstance(_unwrapped(value), tl.tensor):
            raise UsageError(f"{keyword} must be known at compile time: give a literal or a tl.constexpr.")
    return map(_unwrapped, options.values())


def _call(conversion: Conversion, operands: Sequence[Any], semantic: Semantic) -> tl.tensor:
    tensors = [
        _tensor(conversion, _unwrapped(operand), position == 0 and not isinstance(conversion, Decoding), semantic)
        for position, operand in enumerate(operands)
    ]
    types: list[Any] = [from_triton(each.dtype) or find_dtype(each.dtype) or each.dtype for each in tensors]
    codes.check_operands(conversion, *types)
    if isinstance(conversion, Decoding) and isinstance(types[0], Format):
        types[0] = types[0].storage
        tensors[0] = _as_bits(tensors[0], conversion.format, semantic)
    if internals.is_interpreter(semantic):
        return _interpret(conversion, tensors, types)
    options = internals.compile_options(semantic)
    # Imported here, so that importing the names does not load the recipes.
    from mathlib.dispatch.codes import select
    from mathlib.triton.translate import translate

    program = select(conversion, tuple(types), options.backend_name, _architecture(options))
    tensors = list(internals.broadcast(semantic, tensors))
    builder = TritonBuilder(semantic, tensors[0].type)
    (result,) = translate(program, builder, list(map(builder.handle, tensors)))
    return builder.tensor(result, conversion.result)


def _tensor(conversion: Conversion, operand: Any, is_float: bool, semantic: Semantic) -> tl.tensor:
    """A Python number is taken at its full width, so that it too is rounded only once."""
    if isinstance(operand, tl.tensor):
        return operand
    if not isinstance(operand, numbers.Real):
        name = conversion.function
        raise UnsupportedError(
            f"mathlib.triton.{name} takes a kernel's tensors and Python numbers, not {type(operand).__name__}. "
            f"Outside a @triton.jit kernel, use mathlib.reference.{name}."
        )
    from mathlib.triton.constants import scalar

    if isinstance(operand, numbers.Integral) and not is_float:
        return scalar(int(operand) % (1 << U64.bits), U64, semantic)
    return scalar(float(operand), F64, semantic)


def _as_bits(tensor: tl.tensor, fmt: Format, semantic: Semantic) -> tl.tensor:
    if internals.is_interpreter(semantic):
        return internals.interpreter_tensor(
            internals.interpreter_array(tensor, fmt.storage), fmt.storage, _shape(tensor)
        )
    builder = TritonBuilder(semantic, tensor.type)
    return builder.tensor(builder.bitcast(builder.handle(tensor), fmt, fmt.storage), fmt.storage)


def _architecture(options: Any) -> str:
    """From sm_90 on, Triton always compiles for the target that has the architecture's own instructions."""
    if options.backend_name != "cuda":
        return str(options.arch)
    sm = int(options.arch.removeprefix("sm"))
    return f"{sm}a" if sm >= 90 else str(sm)


def _shape(tensor: tl.tensor) -> tuple[int, ...]:
    return tuple(size.value for size in tensor.shape)


def _interpret(conversion: Conversion, tensors: Sequence[tl.tensor], types: Sequence[DType]) -> tl.tensor:
    import numpy as np

    from mathlib.reference.codes import evaluate

    shape = np.broadcast_shapes(*map(_shape, tensors))
    result = evaluate(conversion, *map(internals.interpreter_array, tensors, types))
    return internals.interpreter_tensor(result.reshape(shape or (1,)), conversion.result, shape)
