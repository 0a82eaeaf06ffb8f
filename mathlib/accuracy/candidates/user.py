"""Runs the user's own functions, with every mistake in them reported clearly."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mathlib.accuracy.candidates.kinds import Candidate, DeviceRun, HostRun, through_device
from mathlib.accuracy.gpu import Gpu
from mathlib.accuracy.user_code import compilable, loaded, name_of
from mathlib.core.errors import CandidateError, MissingToolError, UsageError
from mathlib.core.floats import Array
from mathlib.core.formats import DType
from mathlib.languages import LANGUAGES

ARRAY_LIBRARIES = ("numpy", "cupy", "torch", "jax")


class _WrongDtypeError(CandidateError):
    """The function took the arrays, but returned another dtype."""


@dataclass(frozen=True)
class CompiledUserCandidate(Candidate):
    language: str
    function: Any
    ftz: bool | None
    may_vary = True

    def on_device(self, gpu: Gpu) -> DeviceRun:
        return LANGUAGES[self.language].launcher().user(compilable(self.function), self.signature, ftz=self.ftz)


@dataclass(frozen=True)
class ArrayCandidate(Candidate):
    """An elementwise function of NumPy, CuPy, torch or JAX arrays."""

    library: str
    function: Any
    is_reference: bool = False
    may_vary = True

    def on_host(self, gpu: Gpu | None) -> HostRun:
        if gpu is not None:
            return through_device(self.on_device(gpu), self.signature, gpu)
        return lambda *arrays: self.call(np, arrays)

    def on_device(self, gpu: Gpu) -> DeviceRun:
        def run(inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
            for output, result in zip(outputs, self.call(gpu.xp, inputs), strict=True):
                output[:] = result.view(output.dtype)

        return run

    def call(self, xp: Any, arrays: Sequence[Array]) -> tuple[Any, ...]:
        """`xp` is NumPy or CuPy, whose arrays go in and come out."""
        name = "the reference " * self.is_reference + name_of(self.function)
        wanted, shape = self.signature.results, arrays[0].shape
        array_type, wrap, unwrap = _FOREIGN_ARRAYS.get(self.library, _plain_arrays)(xp)
        args = [wrap(array, dtype) for array, dtype in zip(arrays, self.signature.args, strict=True)]
        loaded(self.function)  # A file that cannot be loaded is not the function's fault.
        try:
            with np.errstate(all="ignore"):
                returned = self.function(*args)
        except (Exception, SystemExit) as error:
            raise CandidateError(f"{name} raised {type(error).__name__} on {self.library} arrays: {error}") from error
        results = returned if isinstance(returned, tuple) else (returned,)
        if len(results) != len(wanted):
            raise CandidateError(f"{name} returned {len(results)} values, not {len(wanted)}.")
        for result, dtype in zip(results, wanted, strict=True):
            if not isinstance(result, array_type) or tuple(result.shape) != shape:
                what = f"shape {tuple(result.shape)}" if isinstance(result, array_type) else type(result).__name__
                raise CandidateError(
                    f"{name} returned {what}, not a {self.library} array of its input's shape {shape}."
                )
            if np.ma.is_masked(result):
                raise CandidateError(f"{name} returned masked elements, which have no value. Use .filled(np.nan).")
            got = str(result.dtype).removeprefix("torch.")
            if got not in (dtype.name, *(dtype.numpy.name, dtype.storage.name) * dtype.is_coded):
                cure = "It must compute in float64." if self.is_reference else "Convert the result before returning it."
                raise _WrongDtypeError(f"{name} returned the dtype {got}, not {dtype}. {cure}")
        return tuple(unwrap(result, dtype) for result, dtype in zip(results, wanted, strict=True))


def first_to_accept(
    code: ArrayCandidate, gpus: Sequence[Gpu | None], via: str | None, probe: Sequence[Array]
) -> tuple[ArrayCandidate, Gpu | None, tuple[Array, ...]]:
    """The code with the first array library that it takes, where that runs (None is the host), and its answers."""
    options = [(library, gpu) for gpu in gpus for library in ("cupy" if gpu else "numpy", *_FOREIGN_ARRAYS)]
    options = [each for each in options if via in (None, each[0])]
    if not options:
        raise UsageError(f"{via} arrays do not live on {gpus[0].target if gpus[0] else 'cpu'}. Choose another target.")
    failures: list[CandidateError] = []
    for library, gpu in options:
        if via is None and library in _FOREIGN_ARRAYS and library not in sys.modules:
            continue  # A function of its arrays would have imported it.
        if library == "jax" and any(isinstance(each, _WrongDtypeError) for each in failures):
            continue  # It is no JAX function, and JAX would hide its mistake by computing float64 in float32.
        candidate = replace(code, library=library)
        try:
            return candidate, gpu, candidate.on_host(gpu)(*(array.copy() for array in probe))
        except CandidateError as error:
            failures.append(error)
    raise CandidateError("\n".join(dict.fromkeys(map(str, failures)))) from failures[0].__cause__


_Convert = Callable[[Any, DType], Any]


def _plain_arrays(xp: Any) -> tuple[Any, _Convert, _Convert]:
    def view(array: Any, dtype: DType) -> Any:
        return xp.ascontiguousarray(array).view(_held_as(xp, dtype))

    return xp.ndarray, view, view


def _held_as(xp: Any, dtype: DType) -> Any:
    """CuPy has no narrow formats, so it holds their codes."""
    return (dtype.storage if dtype.is_coded and xp is not np else dtype).numpy


def _torch_arrays(xp: Any) -> tuple[Any, _Convert, _Convert]:
    """Data crosses as signed integers, which every version of torch and DLPack has."""
    try:
        import torch
    except ImportError as error:
        raise MissingToolError("torch is not installed, so its arrays cannot be used.") from error

    def wrap(array: Any, dtype: DType) -> Any:
        return torch.from_dlpack(array.view(f"int{dtype.storage.bits}")).view(getattr(torch, dtype.name, torch.uint8))

    def unwrap(tensor: Any, dtype: DType) -> Any:
        bits = tensor.detach().contiguous().view(getattr(torch, f"int{dtype.storage.bits}"))
        return xp.from_dlpack(bits.to("cpu" if xp is np else "cuda")).view(_held_as(xp, dtype))

    return torch.Tensor, wrap, unwrap


def _jax_arrays(xp: Any) -> tuple[Any, _Convert, _Convert]:
    """Data crosses as unsigned integers. A format of under 8 bits stays a code, since JAX would pack it."""
    try:
        import jax
    except ImportError as error:
        raise MissingToolError("JAX is not installed, so its arrays cannot be used.") from error
    try:
        device = jax.devices("cpu")[0] if xp is np else jax.devices("gpu")[xp.cuda.Device().id]
    except RuntimeError as error:
        raise CandidateError(f"JAX cannot run here: {error}") from error

    def wrap(array: Any, dtype: DType) -> Any:
        if dtype.bits == 64 and not jax.config.jax_enable_x64:
            raise CandidateError(f"JAX would narrow {dtype} to 32 bits. Set JAX_ENABLE_X64=1.")
        codes = array.view(dtype.storage.numpy).copy()  # JAX may share it, and assumes that it never changes.
        codes = jax.device_put(codes, device) if xp is np else jax.dlpack.from_dlpack(codes)
        return codes.view(dtype.numpy) if dtype.bits == dtype.storage.bits else codes

    def unwrap(result: Any, dtype: DType) -> Any:
        codes = jax.device_put(result, device).view(dtype.storage.numpy).block_until_ready()
        return xp.array(codes if xp is np else xp.from_dlpack(codes)).view(_held_as(xp, dtype))

    return jax.Array, wrap, unwrap


_FOREIGN_ARRAYS = {"torch": _torch_arrays, "jax": _jax_arrays}
