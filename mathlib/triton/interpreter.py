"""Calls under `TRITON_INTERPRET=1`, which return the reference's values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import triton.language as tl

from mathlib.catalog import Function, Signature
from mathlib.core.floats import Array
from mathlib.core.formats import DType
from mathlib.core.request import Request
from mathlib.dispatch import clamp_limits
from mathlib.dispatch.requests.ranges import warn_outside
from mathlib.triton import internals
from mathlib.triton.constants import as_array
from mathlib.triton.dtypes import from_triton

_FRAMES_TO_THE_KERNEL = 6


def evaluate(
    function: Function,
    signature: Signature,
    args: Sequence[Any],
    result_types: Sequence[DType],
    request: Request | None,
) -> list[tl.tensor]:
    from mathlib.reference import arrays as reference

    shapes = [tuple(size.value for size in arg.shape) for arg in args if isinstance(arg, tl.tensor)]
    shape = np.broadcast_shapes(*shapes)
    arrays = [np.broadcast_to(_array(arg, signature, index), shape or (1,)) for index, arg in enumerate(args)]
    if request is not None:
        warn_outside(function, request, arrays, _FRAMES_TO_THE_KERNEL)
    results = reference.evaluate(function, signature, [array.ravel() for array in arrays])
    return [
        internals.interpreter_tensor(result.reshape(shape or (1,)), dtype, shape)
        for result, dtype in zip(results, result_types, strict=True)
    ]


def _array(arg: Any, signature: Signature, position: int) -> Array:
    """An argument in the overload's type. The interpreter's own casts would truncate to bfloat16."""
    wanted = signature.args[position]
    if not isinstance(arg, tl.tensor):
        return as_array(arg, wanted)
    given = from_triton(arg.dtype)
    assert given is not None
    array = internals.interpreter_array(arg, given)
    if limits := clamp_limits(signature, position, given):
        array = array.clip(*limits)
    with np.errstate(all="ignore"):
        return array.astype(wanted.numpy, copy=False)
