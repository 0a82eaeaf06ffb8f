"""What the generated stubs are made of: their registration with Numba, and their value in its simulator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from mathlib.catalog import FUNCTIONS, Signature
from mathlib.catalog.numbers import Argument
from mathlib.core.errors import MissingModuleError, UnsupportedError, UsageError
from mathlib.core.floats import round_to
from mathlib.core.formats import FORMATS, DType, Format, integer, parse_dtype
from mathlib.core.request import Request
from mathlib.dispatch import clamp_limits
from mathlib.dispatch.requests import selection
from mathlib.dispatch.requests.ranges import warn_outside
from mathlib.numba.arguments import resolve

try:
    import numba_cuda  # noqa: F401  (Numba's own, older CUDA target has the same import name)
    from numba.cuda.core import config
except ImportError as error:
    raise MissingModuleError(
        f'mathlib.numba needs numba-cuda ({error}). Install the numba extra, as in `pip install ".[numba]"` in a clone.'
    ) from error

if not config.ENABLE_CUDASIM and not hasattr(np, "row_stack"):
    # NumPy 2.5 dropped a name that numba-cuda reads as it loads, and its makers do not plan to follow
    # (https://github.com/NVIDIA/numba-cuda/issues/907). The name is lent for that one import.
    vars(np)["row_stack"] = lambda arrays: np.vstack(arrays)
    try:
        import numba.cuda.np.arrayobj  # noqa: F401
    finally:
        del vars(np)["row_stack"]

Stub = TypeVar("Stub", bound=Callable[..., Any])


def device_function(stub: Stub) -> Stub:
    if not config.ENABLE_CUDASIM:
        from mathlib.numba import extension

        extension.register(stub)
    return stub


def simulate(name: str, args: Sequence[Any], *keywords: Any) -> Any:
    """The reference's value, in the types that a compiled kernel would use. `keywords` are those of a request."""
    if not config.ENABLE_CUDASIM:
        raise UsageError(f"mathlib.numba.{name} runs only inside @cuda.jit. On the host, use mathlib.reference.{name}.")
    from mathlib.reference.arrays import evaluate

    given = [_argument(name, arg) for arg in args]
    signature = resolve(FUNCTIONS[name], given)
    arrays = [
        _converted(arg, kind, signature, index) for index, (arg, kind) in enumerate(zip(args, given, strict=True))
    ]
    if (request := Request.of(*keywords)) is not None:
        selection.require_some_target(name, signature.args, ["cuda"], request)
        warn_outside(FUNCTIONS[name], request, arrays, stacklevel=3)
    results = tuple(result[0] for result in evaluate(FUNCTIONS[name], signature, arrays))
    return results if len(results) > 1 else results[0]


def _argument(name: str, value: Any) -> Argument:
    if not isinstance(value, np.generic):
        if isinstance(value, int | float):
            return value
    elif value.dtype.kind in "iu":
        return integer(8 * value.itemsize, value.dtype.kind == "i")
    elif value.dtype.name in ("bool", *(fmt.name for fmt in FORMATS)):
        return parse_dtype(value.dtype.name)
    raise UnsupportedError(f"{name} takes real scalars, not {type(value).__name__}. Pass one element, such as x[i].")


def _converted(value: Any, given: Argument, signature: Signature, position: int) -> Any:
    wanted = signature.args[position]
    if isinstance(wanted, Format) and given != wanted:
        return round_to([float(value)], wanted)
    if isinstance(given, DType) and (limits := clamp_limits(signature, position, given)):
        value = min(max(int(value), limits[0]), limits[1])
    return np.array([value]).astype(wanted.numpy)
