"""Run a library function, or a user's function of CuTe scalars, over device arrays of raw bits.

CuTe DSL compiles the kernel, and CuPy, which holds the arrays, launches it. `ftz` changes nothing in it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from mathlib.catalog import Function, Signature
from mathlib.core.errors import CandidateError, MathlibError
from mathlib.core.formats import BOOL, F32, INT8, NARROW, TF32, U8, DType, integer
from mathlib.core.request import Request
from mathlib.cute import functions, internals
from mathlib.cute.internals import cute, cutlass
from mathlib.cute.runtime import dtype_of, numeric_type

__all__ = ["device_function", "library", "user", "version"]

Run = Callable[[Sequence[Any], Sequence[Any]], None]

THREADS = 256


def version() -> str:
    return f"CuTe DSL {internals.VERSION}"


def library(function: Function, signature: Signature, *, ftz: bool | None, request: Request | None = None) -> Run:
    keywords = request.keywords if request else {}
    return _launcher(partial(getattr(functions, function.name), **keywords), signature)


def user(function: Any, signature: Signature, *, ftz: bool | None) -> Run:
    """A `@cute.jit` or `@dsl_user_op` function of scalars, which must return the signature's types."""
    try:
        return _launcher(function, signature)
    except MathlibError:
        raise
    except Exception as error:
        name = getattr(function, "__name__", "the function")
        raise CandidateError(f"CuTe DSL could not compile {name} as {signature}:\n{error}") from error


def device_function(source: str, functions: Mapping[str, Any], constants: Mapping[str, Any]) -> Any:
    """The function `with_constants` that `source` defines, with these globals."""
    scope = {"__name__": __name__, **functions, **constants}
    exec(source, scope)
    return cute.jit(preprocess=False)(scope["with_constants"])


def elementwise(function: Any, signature: Signature, arch: str) -> internals.CuteBinary:
    """A kernel that takes the address of each input and output, and then their length."""

    def element(address: Any, dtype: DType, index: Any) -> Any:
        held = numeric_type(U8 if dtype == BOOL else dtype)
        start = cute.make_ptr(held, address, cutlass.AddressSpace.gmem, assumed_align=held.width // 8)
        return cute.make_tensor(start + index, cute.make_layout(1))

    def apply(addresses: Sequence[Any], index: Any) -> None:
        cells = list(map(partial(element, index=index), addresses, (*signature.args, *signature.results)))
        returned = function(*(numeric_type(dtype)(cell[0]) for cell, dtype in zip(cells, signature.args, strict=False)))
        for cell, result in zip(cells[len(signature.args) :], _checked(returned, signature), strict=True):
            cell[0] = cutlass.Uint8(result) if result.dtype is cutlass.Boolean else result

    @cute.kernel
    def kernel(addresses: tuple, count: cutlass.Int64) -> None:
        index = cutlass.Int64(cute.arch.block_idx()[0]) * THREADS + cute.arch.thread_idx()[0]
        if index < count:
            apply(addresses, index)

    @cute.jit
    def launch(addresses: tuple, count: cutlass.Int64) -> None:
        kernel(addresses, count).launch(
            grid=(cutlass.Int32((count + THREADS - 1) // THREADS), 1, 1), block=(THREADS, 1, 1)
        )

    addresses = tuple(cutlass.Int64(0) for _ in (*signature.args, *signature.results))
    return internals.binary(launch, [addresses, cutlass.Int64(0)], arch)


def _checked(returned: Any, signature: Signature) -> list[Any]:
    results = list(map(internals.as_scalar, returned if isinstance(returned, tuple | list) else [returned]))
    found = [dtype_of(each.dtype) if isinstance(each, cutlass.Numeric) else type(each).__name__ for each in results]
    if (signature.results, found) in (((INT8,), [integer(8, signed=True)]), ((TF32,), [F32])):  # a code's own type
        return [results[0].bitcast(numeric_type(signature.results[0]))]
    if signature.results[0] in NARROW and found == list(signature.results) and found[0].bits == 8:
        return [results[0].bitcast(cutlass.Uint8)]
    if found != [dtype.storage if dtype.is_coded else dtype for dtype in signature.results]:
        given, wanted = (", ".join(map(str, side)) for side in (signature.args, signature.results))
        cure = f"Return y.to(cutlass.{numeric_type(signature.results[0]).__name__})"
        cure = "Return its code, from mathlib.cute.encode" if signature.results[0].is_coded else cure
        raise CandidateError(f"the function returns {', '.join(map(str, found))} for ({given}), not {wanted}. {cure}.")
    return results


def _launcher(function: Any, signature: Signature) -> Run:
    import cupy

    capability = cupy.cuda.Device().compute_capability
    binary = elementwise(function, signature, capability + "a" * (int(capability) >= 90))
    module = cupy.cuda.Module()
    module.load(binary.cubin)
    kernel = module.get_function(binary.kernel)

    def run(inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        count = outputs[0].size
        kernel((-(-count // THREADS),), (THREADS,), (*inputs, *outputs, np.int64(count)))

    return run
