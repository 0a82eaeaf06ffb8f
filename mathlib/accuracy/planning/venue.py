"""Which target a query means, and the hardware or bitcode that will stand for it."""

from __future__ import annotations

import logging
import os
import platform
from dataclasses import dataclass

import mpmath
import numpy as np
import scipy

from mathlib.accuracy.gpu import Gpu, find_gpu
from mathlib.accuracy.planning.query import Query
from mathlib.core.errors import MissingToolError, UnusableGpuError, UsageError
from mathlib.core.targets import Target, parse_target
from mathlib.core.version import __version__
from mathlib.hip.bitcode import Bitcode, UnusableBitcodeError, find_ocml

CPU = Target("cpu")
_EMULATED_ARCH = "gfx942"


@dataclass(frozen=True)
class Venue:
    target: Target
    gpu: Gpu | None = None
    bitcode: Bitcode | None = None
    """Set if the target is emulated."""
    named: bool = True
    """Whether the user chose it."""

    def environment(self) -> dict[str, str]:
        toolkit = self.gpu.toolkit if self.gpu else f"NumPy {np.__version__}, SciPy {scipy.__version__}"
        return {
            "mathlib": __version__,
            "device": self.gpu.name if self.gpu else f"{platform.machine()} CPU",
            "toolkit": f"ocml {self.bitcode.version}" if self.bitcode else toolkit,
            "mpmath": mpmath.__version__,
        }


def choose_venue(query: Query, library_only: bool) -> Venue:
    """With no target named: the GPU that is present, else emulated ocml (for the library's functions), else the CPU."""
    spelling = query.target if query.target is not None else os.environ.get("MATHLIB_TARGET") or None
    target = None if spelling is None else parse_target(spelling)
    if query.emulate or query.ocml:
        return _emulated(target or Target("hip"), query.ocml)
    if target == CPU:
        return Venue(CPU)
    if target is not None:
        return _hardware(target)
    if gpu := _any_gpu():
        return Venue(gpu.target, gpu, named=False)
    if library_only:
        try:
            return _emulated(Target("hip"), None)
        except UnusableBitcodeError as error:  # NumPy's figures would be taken for ocml's.
            raise UnusableBitcodeError(f"{error} To measure NumPy instead, use --target cpu.") from error
        except MissingToolError:
            pass
    return Venue(CPU, named=False)


def _any_gpu() -> Gpu | None:
    try:
        return find_gpu()
    except UnusableGpuError as error:
        logging.getLogger("mathlib").warning("mathlib: going on without a GPU: %s", error)
    except MissingToolError:
        pass
    return None


def _hardware(target: Target) -> Venue:
    other = "add --emulate" if target.backend == "hip" else "use --target cpu, or --target hip --emulate"
    try:
        gpu = find_gpu()
    except MissingToolError as error:
        raise MissingToolError(f"the target {target} needs a GPU: {error} With no GPU, {other}.") from error
    if target not in (gpu.target, Target(gpu.target.backend)):
        cure = f"Use --target {gpu.target}" + ", or add --emulate" * (target.backend == "hip")
        raise MissingToolError(f"the target is {target}, but the GPU here is {gpu.target} ({gpu.name}). {cure}.")
    return Venue(gpu.target, gpu)


def _emulated(target: Target, path: str | None) -> Venue:
    if target.backend != "hip":
        raise UsageError(f"only hip targets can be emulated, not {target}. Use --target hip, or drop --emulate.")
    bitcode, gpu = find_ocml(path), _any_gpu()
    on_nvidia = gpu is not None and gpu.target.backend == "cuda"
    return Venue(Target("hip", target.arch or _EMULATED_ARCH), gpu if on_nvidia else None, bitcode)
