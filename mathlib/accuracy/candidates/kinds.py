"""The code under test, in each of the ways that it can be run. Candidates are plain data, so workers can take them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from mathlib.accuracy.candidates.apply_source import apply_source
from mathlib.accuracy.gpu import THREADS, Gpu, Kernel
from mathlib.catalog import Function, Signature
from mathlib.core.floats import Array
from mathlib.core.request import Request
from mathlib.ir import Program
from mathlib.languages import LANGUAGES
from mathlib.reference import host

if TYPE_CHECKING:
    from mathlib.hip.emulator import AmdKernel, Emulation

DeviceRun = Callable[[Sequence[Any], Sequence[Any]], None]
"""Fills the output arrays from the input arrays, all of them raw bits on the device."""
HostRun = Callable[..., tuple[Array, ...]]

_ELEMENTS_PER_BLOCK = 8 * THREADS


@dataclass(frozen=True)
class Candidate:
    signature: Signature
    may_vary: ClassVar[bool] = False
    """Whether it could answer differently on a second call."""

    def on_device(self, gpu: Gpu) -> DeviceRun:
        raise NotImplementedError

    def on_host(self, gpu: Gpu | None) -> HostRun:
        """A function of NumPy arrays, which runs on `gpu` if there is one."""
        assert gpu is not None
        return through_device(self.on_device(gpu), self.signature, gpu)

    def precompile(self, gpu: Gpu) -> None:
        """Fill the disk cache for `on_device`. It may run in any thread."""

    def shifted(self) -> tuple[Candidate, ...]:
        """The same with each modelled approximation moved down, then up, by its documented error."""
        return ()


def through_device(run: DeviceRun, signature: Signature, gpu: Gpu) -> HostRun:
    def call(*arrays: Array) -> tuple[Array, ...]:
        inputs = [gpu.xp.asarray(a.view(t.storage.numpy)) for a, t in zip(arrays, signature.args, strict=True)]
        outputs = [gpu.xp.empty(len(arrays[0]), dtype.storage.numpy) for dtype in signature.results]
        run(inputs, outputs)
        return tuple(out.get().view(dtype.numpy) for out, dtype in zip(outputs, signature.results, strict=True))

    return call


def over_arrays(apply: Kernel) -> DeviceRun:
    def run(inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        count = inputs[0].size
        apply(-(-count // _ELEMENTS_PER_BLOCK), *inputs, *outputs, np.int64(count))

    return run


@dataclass(frozen=True)
class CppCandidate(Candidate):
    """C++ that defines `candidate`, which the judging kernel can call directly."""

    source: str
    ftz: bool

    def _binary(self, gpu: Gpu) -> bytes:
        return gpu.compile(apply_source(self.source, self.signature), self.ftz)

    def precompile(self, gpu: Gpu) -> None:
        self._binary(gpu)

    def on_device(self, gpu: Gpu) -> DeviceRun:
        return over_arrays(*gpu.load(self._binary(gpu), "apply"))


@dataclass(frozen=True)
class CompiledLibraryCandidate(Candidate):
    """A library function called from a Triton or Numba kernel."""

    language: str
    function: Function
    ftz: bool | None
    request: Request | None

    def on_device(self, gpu: Gpu) -> DeviceRun:
        return (
            LANGUAGES[self.language]
            .launcher()
            .library(self.function, self.signature, ftz=self.ftz, request=self.request)
        )


@dataclass(frozen=True)
class EmulatedCandidate(Candidate):
    program: Program | AmdKernel
    arch: str | None
    bitcode: str | None
    ftz: bool
    approximations: tuple[str, ...] = ()
    shift: int = 0

    def emulation(self) -> Emulation:
        from mathlib.hip.emulator import Emulation

        return Emulation(self.program, arch=self.arch, bitcode=self.bitcode, ftz=self.ftz)

    def precompile(self, gpu: Gpu) -> None:
        self.emulation().ptx(gpu.arch, self.shift)

    def on_device(self, gpu: Gpu) -> DeviceRun:
        return over_arrays(*gpu.load(self.emulation().ptx(gpu.arch, self.shift), "apply"))

    def on_host(self, gpu: Gpu | None) -> HostRun:
        return self.emulation().on_host(self.shift)

    def shifted(self) -> tuple[Candidate, ...]:
        return tuple(replace(self, shift=shift) for shift in (-1, 1) if self.approximations)


@dataclass(frozen=True)
class NumPyLibraryCandidate(Candidate):
    name: str

    def on_host(self, gpu: Gpu | None) -> HostRun:
        implementation = host.implementation(self.name, self.signature)
        assert implementation is not None
        call = implementation.call
        return call if len(self.signature.results) > 1 else lambda *arrays: (call(*arrays),)
