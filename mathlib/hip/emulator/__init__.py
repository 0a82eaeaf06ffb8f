"""Run HIP bindings without an AMD GPU: ocml's own bitcode, with models in place of the AMDGPU instructions."""

from mathlib.hip.emulator.emulation import Emulation
from mathlib.hip.emulator.kernel import AmdKernel, as_first_lane

__all__ = ["AmdKernel", "Emulation", "as_first_lane"]
