"""The value of a call in Triton's interpreter or Numba's simulator: the reference's, in a compiled kernel's types."""

from collections.abc import Iterable, Sequence

import numpy as np

from mathlib.catalog import Function, Signature
from mathlib.core.floats import Array, round_to
from mathlib.core.formats import DType, Format, integer
from mathlib.core.request import Request
from mathlib.dispatch.overloads import clamp_limits
from mathlib.dispatch.requests.ranges import warn_outside
from mathlib.dispatch.requests.selection import require_some_target


def interpret(
    function: Function,
    signature: Signature,
    args: Sequence[Array | float],
    request: Request | None,
    backends: Iterable[str],
    stacklevel: int,
) -> Sequence[Array]:
    """Each result, flat. `stacklevel` leads from the caller to the kernel, for warnings."""
    from mathlib.reference.arrays import evaluate

    arrays = np.broadcast_arrays(*(_converted(arg, signature, position) for position, arg in enumerate(args)))
    if request is not None:
        require_some_target(function.name, signature.args, backends, request)
        warn_outside(function, request, arrays, stacklevel + 1)
    return evaluate(function, signature, [array.ravel() for array in arrays])


def as_array(number: float, dtype: DType) -> Array:
    """One element, rounded once."""
    return round_to([float(number)], dtype) if isinstance(dtype, Format) else np.array([number], dtype.numpy)


def _converted(arg: Array | float, signature: Signature, position: int) -> Array:
    wanted = signature.args[position]
    if not isinstance(arg, np.ndarray):
        return as_array(arg, wanted)
    kind = arg.dtype.kind
    if kind in "iu" and (limits := clamp_limits(signature, position, integer(8 * arg.itemsize, kind == "i"))):
        arg = arg.clip(*limits)
    with np.errstate(all="ignore"):
        return arg.astype(wanted.numpy, copy=False)
