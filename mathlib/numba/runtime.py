"""What the generated stubs are made of: their registration with Numba, and their value in its simulator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from mathlib.catalog import FUNCTIONS
from mathlib.catalog.numbers import Argument
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.formats import FORMATS, integer, parse_dtype
from mathlib.core.request import Request
from mathlib.dispatch.interpreter import interpret
from mathlib.dispatch.requests import softcap, stored
from mathlib.numba import compilers
from mathlib.numba.arguments import resolve

Stub = TypeVar("Stub", bound=Callable[..., Any])


def device_function(stub: Stub) -> Stub:
    compilers.register(stub, FUNCTIONS[stub.__name__])
    return stub


def require_simulator(name: str) -> None:
    if not compilers.IS_SIMULATED:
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
