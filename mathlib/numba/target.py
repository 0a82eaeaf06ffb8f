"""The GPU that numba-cuda is compiling for, and whether the code can reach any other."""

import traceback

from numba.cuda.core import targetconfig
from numba.cuda.dispatcher import _Kernel

from mathlib.core.targets import Target
from mathlib.cuda.instructions import UNMEASURED_TWIN


def architecture() -> str:
    """As in "90" or "100a"."""
    return "".join(map(str, targetconfig.ConfigStack().top().compute_capability))


def request_target() -> Target:
    """Bounds that were measured on one GPU must stay out of PTX that a driver may compile for a later one."""
    arch = architecture().rstrip("af")
    return Target("cuda", arch if _stays_on_this_gpu() else UNMEASURED_TWIN.get(arch, arch))


def _stays_on_this_gpu() -> bool:
    """True in the body of a kernel that is compiled to be launched, or of a function compiled for cc=(9, 0, "a").

    A device function that they call is compiled once, and `compile_ptx` may later link it into PTX for any target.
    Numba's options are the same for a launch as for `compile_ptx`, so only the call stack tells them apart.
    """
    compiling = targetconfig.ConfigStack()
    if len(compiling) > 1:
        return False
    is_launch = any(isinstance(frame.f_locals.get("self"), _Kernel) for frame, _ in traceback.walk_stack(None))
    return is_launch or "a" in compiling.top().compute_capability
