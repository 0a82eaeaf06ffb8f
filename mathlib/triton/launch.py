"""Run a library function, or a user's elementwise `@triton.jit` function, over CuPy arrays of raw bits.

Triton compiles and CuPy launches: Triton's own launcher would need torch and a C compiler.
"""

import functools
import hashlib
import linecache
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import triton
import triton.language as tl

from mathlib.catalog import Function, Signature
from mathlib.core.errors import CandidateError, MathlibError, UsageError
from mathlib.core.formats import BOOL, F32, DType, Integer, find_dtype, find_format
from mathlib.core.request import Request
from mathlib.core.targets import Target, parse_target
from mathlib.triton import functions, internals
from mathlib.triton.dtypes import from_triton, to_triton
from mathlib.triton.globals_read import globals_read

__all__ = ["compile_elementwise", "device_function", "library", "user", "version"]

Run = Callable[[Sequence[Any], Sequence[Any]], None]

FLUSH_OPTION = {"cuda": "enable_reflect_ftz", "hip": "allow_flush_denorm"}
_BLOCK = 1024


def version() -> str:
    return str(triton.__version__)


def library(function: Function, signature: Signature, *, ftz: bool | None, request: Request | None = None) -> Run:
    """`run(inputs, outputs)` for one overload, on the current device. `ftz=None` is Triton's default."""
    return _Launcher(getattr(functions, function.name), signature, ftz, request)


def user(jit_fn: Any, signature: Signature, *, ftz: bool | None) -> Run:
    """The same for a function that takes a tensor for each argument and returns one for each result."""
    check_function(jit_fn)
    return _Launcher(jit_fn, signature, ftz, None)


def device_function(source: str, functions: Mapping[str, Any], constants: Mapping[str, Any]) -> Any:
    """The function `with_constants` that `source` defines, with these globals."""
    for function in functions.values():
        check_function(function)
    name = f"<mathlib {hashlib.sha256(source.encode()).hexdigest()[:16]}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)  # Triton reads the source.
    scope = {"__name__": __name__, **functions, **{key: tl.constexpr(value) for key, value in constants.items()}}
    exec(compile(source, name, "exec"), scope)
    return triton.JITFunction(scope["with_constants"])


def check_function(jit_fn: Any) -> None:
    if not isinstance(jit_fn, triton.JITFunction | internals.DeviceFunction):
        raise CandidateError(
            f"{getattr(jit_fn, '__name__', jit_fn)!r} is of type {type(jit_fn).__name__}. Give a plain @triton.jit "
            "function of tensors, not a kernel, defined while TRITON_INTERPRET is unset."
        )


def compile_elementwise(
    function: Any,
    signature: Signature,
    target: Target,
    *,
    ftz: bool | None = None,
    request: Request | None = None,
    aligned: bool = True,
) -> internals.Binary:
    """The kernel `(inputs..., outputs..., count)`. If `aligned`, 16 must divide each of them. Needs no GPU."""
    paths = [*((0, i) for i in range(len(signature.args))), *((1, i) for i in range(len(signature.results))), (2,)]
    with explained_errors(function, signature, _elementwise):
        return internals.compile_binary(
            _elementwise,
            pointer_types(signature) | {"count": "i64"},
            {
                "function": function,
                "request": str(request or ""),
                "block": _BLOCK,
                "dtypes": dtype_names(signature),
                "key": globals_read(function),
            },
            paths if aligned else [],
            target,
            {} if ftz is None else {FLUSH_OPTION[target.backend]: ftz},
        )


def pointer_types(signature: Signature) -> dict[str, Any]:
    sides = {"inputs": signature.args, "outputs": signature.results}
    return {name: tuple(f"*{_type_name(each)}" for each in side) for name, side in sides.items()}


def dtype_names(signature: Signature) -> str:
    return " ".join(map(str, (*signature.args, *signature.results)))


@contextmanager
def explained_errors(function: Any, signature: Signature, kernel: triton.JITFunction) -> Iterator[None]:
    """Around the compilation of our `kernel`, which calls `function`."""
    try:
        yield
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        if isinstance(cause, MathlibError) and isinstance(function, internals.DeviceFunction):
            raise cause from None
        # Triton quotes the source around an error, which helps only if it is the user's.
        reason = getattr(cause, "error_message", cause) if getattr(cause, "src", "") == kernel.src else cause
        raise CandidateError(f"Triton cannot compile {function.__name__}{signature}: {reason}") from error


def _type_name(dtype: DType) -> str:
    if dtype.is_coded:
        return f"u{dtype.storage.bits}"
    if isinstance(dtype, Integer):
        return f"{'i' if dtype.signed or dtype == BOOL else 'u'}{dtype.bits}"
    return str(to_triton(dtype))


@internals.builtin
def typed(args: Any, dtypes: Any, _semantic: internals.Semantic = None) -> tl.tuple:
    """A narrow argument has Triton's float8 type if the target has one for it, and otherwise stays a uint8 code."""
    supported = internals.compile_options(_semantic).supported_fp8_dtypes
    native = {str(find_dtype(name)): tl.dtype(name) for name in supported}
    named = zip(args, getattr(dtypes, "value", dtypes).split(), strict=False)
    return tl.tuple([_semantic.bitcast(arg, native[name]) if name in native else arg for arg, name in named])


@internals.builtin
def checked(
    returned: Any, outputs: Any, dtypes: Any, offsets: tl.tensor, _semantic: internals.Semantic = None
) -> tuple[Any, ...]:
    """The results as a tuple. A store would broadcast and convert a wrong one in silence."""
    results = list(returned) if isinstance(returned, tl.tuple) else [returned]
    if len(results) != len(outputs):
        raise CandidateError(f"the function returned {len(results)} value(s), not {len(outputs)}.")
    names = getattr(dtypes, "value", dtypes).split()[-len(outputs) :]
    for index, (result, output, name) in enumerate(zip(results, outputs, names, strict=True)):
        if not isinstance(result, tl.tensor) or result.shape != offsets.shape:
            raise CandidateError(f"the function must return a tensor of its arguments' shape, not {result}.")
        got, wanted = from_triton(result.dtype), from_triton(output.dtype.element_ty)
        only_sign_differs = isinstance(got, Integer) and isinstance(wanted, Integer) and got.bits == wanted.bits
        if (fmt := find_format(name)) and fmt.is_coded and not only_sign_differs:
            if find_dtype(result.dtype) != (F32 if fmt.padding else fmt):
                raise CandidateError(f"the function returned {got or result.dtype}, not {name} or its {wanted} code.")
            results[index] = _semantic.bitcast(result, output.dtype.element_ty)
        elif got != wanted and not only_sign_differs:
            raise CandidateError(
                f"the function returned {got or result.dtype}, not {wanted}. Convert its result with .to(...)."
            )
    return tuple(results)


@internals.builtin
def requested(function: Any, args: Any, request: Any, _semantic: internals.Semantic = None) -> Any:
    """In a kernel: call a library function with a request that is given as text."""
    keywords = Request.parse(getattr(request, "value", request)).keywords
    return getattr(function, "value", function)(*args, **keywords, _semantic=_semantic)


@triton.JITFunction  # triton.jit would hand this to the interpreter under TRITON_INTERPRET=1
def _elementwise(  # type: ignore[no-untyped-def]
    inputs,
    outputs,
    count,
    function: tl.constexpr,
    request: tl.constexpr,
    block: tl.constexpr,
    dtypes: tl.constexpr,
    key: tl.constexpr,
):
    offsets = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    inside = offsets < count
    args = typed([tl.load(pointer + offsets, mask=inside, other=0) for pointer in inputs], dtypes)
    returned = function(*args) if request == "" else requested(function, args, request)
    results = checked(returned, outputs, dtypes, offsets)
    for i in tl.static_range(len(outputs)):
        tl.store(outputs[i] + offsets, results[i], mask=inside)


def current_target() -> Target:
    import cupy

    device = cupy.cuda.Device()
    if cupy.cuda.runtime.is_hip:
        return parse_target(cupy.cuda.runtime.getDeviceProperties(device.id)["gcnArchName"].decode())
    return Target("cuda", device.compute_capability)


class Kernel:
    """A binary loaded on the current device."""

    def __init__(self, binary: internals.Binary) -> None:
        import cupy

        self._binary = binary
        self._module = cupy.cuda.function.Module()
        self._module.load(binary.code)
        self._function = self._module.get_function(binary.entry)
        if binary.shared_bytes > 48 * 1024:  # a kernel must ask for more than that
            limit = cupy.cuda.driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            cupy.cuda.driver.funcSetAttribute(self._function.ptr, limit, binary.shared_bytes)

    def __call__(self, programs: int, *args: Any) -> None:
        args += (np.uint64(0),) * internals.HIDDEN_POINTERS
        self._function((programs,), (self._binary.threads,), args, shared_mem=self._binary.shared_bytes)


class _Launcher:
    def __init__(self, function: Any, signature: Signature, ftz: bool | None, request: Request | None) -> None:
        self._compile = functools.partial(compile_elementwise, function, signature, ftz=ftz, request=request)
        self._types = [dtype.storage for dtype in (*signature.args, *signature.results)]
        self._kernels: dict[tuple[int, bool], Kernel] = {}
        self._kernel(aligned=True)  # so that a bad function fails now

    def _kernel(self, aligned: bool) -> Kernel:
        import cupy

        key = (cupy.cuda.runtime.getDevice(), aligned)
        if key not in self._kernels:
            self._kernels[key] = Kernel(self._compile(current_target(), aligned=aligned))
        return self._kernels[key]

    def __call__(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        arrays = [*inputs, *outputs]
        count = arrays[0].size
        layout = [(array.size, array.itemsize * 8, array.flags.c_contiguous) for array in arrays]
        if layout != [(count, dtype.bits, True) for dtype in self._types]:
            raise UsageError(f"a launch needs contiguous arrays of one length, of types {self._types}.")
        if count:
            aligned = count % 16 == 0 and all(array.data.ptr % 16 == 0 for array in arrays)
            self._kernel(aligned)(triton.cdiv(count, _BLOCK), *arrays, np.int64(count))
