"""What the generated stubs are made of: their registration with Numba, and their value in its simulator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from mathlib.catalog import FUNCTIONS
from mathlib.catalog.numbers import Argument
from mathlib.core.errors import MissingModuleError, UnsupportedError, UsageError
from mathlib.core.formats import FORMATS, integer, parse_dtype
from mathlib.core.request import Request
from mathlib.dispatch.interpreter import interpret
from mathlib.dispatch.requests import softcap, stored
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


def require_simulator(name: str) -> None:
    if not config.ENABLE_CUDASIM:
        raise UsageError(f"mathlib.numba.{name} runs only inside @cuda.jit. On the host, use mathlib.reference.{name}.")


def simulate(name: str, args: Sequence[Any], *keywords: Any) -> Any:
    """`keywords` are those of a request."""
    require_simulator(name)
    function, given = FUNCTIONS[name], [_argument(name, arg) for arg in args]
    request = softcap.knowing_the_cap(function, given, Request.of(*keywords))
    signature = stored.widened_overload(function, resolve(function, given), request)
    arrays = [np.array([arg]) if isinstance(arg, np.generic) else arg for arg in args]
    results = interpret(function, signature, arrays, request, ["cuda"], stacklevel=3)
    return tuple(result[0] for result in results) if len(results) > 1 else results[0][0]


def _argument(name: str, value: Any) -> Argument:
    if not isinstance(value, np.generic):
        if isinstance(value, int | float):
            return value
    elif value.dtype.kind in "iu":
        return integer(8 * value.itemsize, value.dtype.kind == "i")
    elif value.dtype.name in ("bool", *(fmt.name for fmt in FORMATS)):
        return parse_dtype(value.dtype.name)
    raise UnsupportedError(f"{name} takes real scalars, not {type(value).__name__}. Pass one element, such as x[i].")
