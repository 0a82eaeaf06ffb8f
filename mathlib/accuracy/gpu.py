"""The GPU that CuPy offers: finding it, and compiling and loading kernels for it."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mathlib.core.errors import MissingToolError, UnusableGpuError
from mathlib.core.files import cached
from mathlib.core.targets import Target, parse_target
from mathlib.cpp import header_digest, include_dir
from mathlib.cuda import nvrtc
from mathlib.dispatch import BACKENDS
from mathlib.hip import hiprtc

Kernel = Callable[..., None]
"""Called with a number of blocks, then the kernel's arguments."""

THREADS = 256
_OLDEST_FOR_CUDA_13 = 75


@dataclass(frozen=True)
class Gpu:
    name: str
    target: Target
    arch: str
    """As the compiler wants it: on AMD, with the feature flags."""
    toolkit: str

    @property
    def xp(self) -> Any:
        """The array module."""
        import cupy

        return cupy

    def compile(self, source: str, ftz: bool = False) -> bytes:
        """Needs no hardware, and may run in any thread."""
        backend = BACKENDS[self.target.backend]
        options = [backend.flush_option] if ftz else []
        key = repr((self.toolkit, self.arch, options, header_digest(), source))
        return cached(key, lambda: backend.build(source, self.arch, [f"-I{include_dir()}", *options]))

    def load(self, binary: bytes, *names: str) -> list[Kernel]:
        module = self.xp.cuda.Module()
        module.load(binary)

        def kernel(function: Any) -> Kernel:
            return lambda blocks, *args: function((blocks,), (THREADS,), args)

        return [kernel(module.get_function(name)) for name in names]


def find_gpu() -> Gpu:
    """The current device."""
    cupy = _cupy_with_gpu()
    device = cupy.cuda.Device()
    properties = cupy.cuda.runtime.getDeviceProperties(device.id)
    name = properties["name"].decode()
    if cupy.cuda.runtime.is_hip:
        arch = properties["gcnArchName"].decode()
        return Gpu(name, parse_target(arch), arch, f"HIP {hiprtc.version()}")
    arch = device.compute_capability
    if int(arch) < _OLDEST_FOR_CUDA_13 and int(nvrtc.version().partition(".")[0]) >= 13:
        raise UnusableGpuError(f"CUDA 13 cannot compile for the {name} (sm_{arch}). Install the cuda12 extra instead.")
    return Gpu(name, Target("cuda", arch), arch, f"NVRTC {nvrtc.version()}")


def use_gpu(number: int) -> None:
    """Make one of the GPUs current, counting round them as often as needed."""
    cupy = _cupy_with_gpu()
    cupy.cuda.Device(number % cupy.cuda.runtime.getDeviceCount()).use()


def _cupy_with_gpu() -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            import cupy
    except Exception as error:  # A wheel that does not suit the machine can raise anything.
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            cure = 'Install the cuda13, cuda12 or rocm extra, as in `pip install ".[cuda13]"` in a clone.'
            raise MissingToolError(f"CuPy was not found. {cure}") from error
        cause: BaseException = error
        while cause.__cause__:  # CuPy wraps the loader's message in a page of advice.
            cause = cause.__cause__
        raise UnusableGpuError(
            f"CuPy is installed, but fails to load ({type(cause).__name__}: {' '.join(str(cause).split())}). "
            "Its build must match this machine's CUDA or ROCm: the extras are cuda13, cuda12 and rocm (ROCm 7)."
        ) from error
    try:
        cupy.cuda.runtime.getDevice()
    except RuntimeError as error:
        cause_text = " ".join(str(error).split())
        raise MissingToolError(
            f"CuPy finds no GPU ({cause_text}). Check the driver with nvidia-smi or rocm-smi."
        ) from error
    return cupy
