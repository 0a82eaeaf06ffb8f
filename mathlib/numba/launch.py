"""Run a library function, or a user's device function, over device arrays of raw bits."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from typing import Any

from numba import cuda
from numba.cuda import types

from mathlib.catalog import Function, Signature
from mathlib.core.errors import CandidateError, MathlibError, MissingToolError
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch.requests import selection
from mathlib.numba import compilers, functions

__all__ = ["device_function", "library", "user", "version"]

Run = Callable[[Sequence[Any], Sequence[Any]], None]

_THREADS = 256
_FEWEST_BLOCKS = 128  # Numba warns about a smaller grid.

# Source text, because Numba cannot compile a call that has both *args and a keyword.
_KERNEL = """
def apply(addresses, count):
    i = cuda.grid(1)
    if i < count:
        args = load(addresses, i)
        store(addresses, i, function({arguments}))
"""


def version() -> str:
    return f"numba-cuda {metadata.version('numba-cuda')}"


def library(function: Function, signature: Signature, *, ftz: bool | None, request: Request | None = None) -> Run:
    """`ftz=True` compiles with fastmath=True, Numba's only way to flush; that also makes / and sqrt approximate."""
    _require_gpu()
    if request is not None:
        major, minor = cuda.get_current_device().compute_capability
        selection.select(function.name, signature.args, Target("cuda", f"{major}{minor}"), request)
    return _launcher(elementwise(getattr(functions, function.name), signature, request), signature, ftz)


def user(device_function: Any, signature: Signature, *, ftz: bool | None) -> Run:
    """A `@cuda.jit(device=True)` function of scalars, which must return the signature's types."""
    _require_gpu()
    try:
        return _launcher(elementwise(device_function, signature), signature, ftz)
    except MathlibError:
        raise
    except Exception as error:
        name = getattr(device_function, "__name__", "the device function")
        raise CandidateError(f"Numba could not compile {name} as {signature}:\n{error}") from error


def device_function(source: str, functions: Mapping[str, Any], constants: Mapping[str, Any]) -> Any:
    """The function `with_constants` that `source` defines, with these globals."""
    scope = {"__name__": __name__, **functions, **constants}
    exec(source, scope)
    return cuda.jit(device=True)(scope["with_constants"])


def elementwise(function: Any, signature: Signature, request: Request | None = None) -> Callable[..., None]:
    """The Python source of a kernel of the types `kernel_types(signature)`."""
    from mathlib.numba.extension import array_access

    load, store = array_access(signature)
    arguments = [f"args[{index}]" for index in range(len(signature.args))]
    keywords = {f"asked_{key}": value for key, value in (request.keywords if request else {}).items()}
    arguments += [f"{name.removeprefix('asked_')}={name}" for name in keywords]
    scope = {"__name__": __name__, "cuda": cuda, "load": load, "store": store, "function": function, **keywords}
    exec(_KERNEL.format(arguments=", ".join(arguments)), scope)
    return scope["apply"]


def kernel_types(signature: Signature) -> tuple[Any, ...]:
    return types.UniTuple(types.int64, len(signature.args) + len(signature.results)), types.int64


def _require_gpu() -> None:
    if compilers.IS_SIMULATED:
        raise MissingToolError("Numba's simulator cannot be measured. Unset NUMBA_ENABLE_CUDASIM.")
    if not cuda.is_available():
        raise MissingToolError("Numba finds no NVIDIA GPU, and runs on no other. `mathlib doctor` says what is there.")


def _launcher(source: Callable[..., None], signature: Signature, ftz: bool | None) -> Run:
    import cupy

    kernel = cuda.jit(types.void(*kernel_types(signature)), fastmath=bool(ftz))(source)

    def run(inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        count = outputs[0].size
        handle = cupy.cuda.get_current_stream().ptr
        grid = max(-(-count // _THREADS), _FEWEST_BLOCKS), _THREADS, cuda.external_stream(handle) if handle else 0
        kernel[grid](tuple(array.data.ptr for array in (*inputs, *outputs)), count)

    return run
