"""Device math for Triton, CuTe DSL, Numba and CUDA/HIP kernels, with measured accuracy.

Names load on first use, so that `import mathlib.triton` does not pay for NumPy, SciPy or mpmath.
"""

import importlib
from typing import TYPE_CHECKING, Any

from mathlib.core.errors import MathlibError
from mathlib.core.version import __version__

if TYPE_CHECKING:
    from mathlib import reference, testing
    from mathlib.accuracy import Measurement, array_reference, kernel_reference, measure
    from mathlib.auditing import audit
    from mathlib.cpp import cupy_options, include_dir
    from mathlib.fitting import fit

__all__ = [
    "MathlibError",
    "Measurement",
    "__version__",
    "array_reference",
    "audit",
    "cupy_options",
    "fit",
    "include_dir",
    "kernel_reference",
    "measure",
    "reference",
    "testing",
]

_HOMES = {
    "Measurement": "accuracy",
    "measure": "accuracy",
    "array_reference": "accuracy",
    "kernel_reference": "accuracy",
    "cupy_options": "cpp",
    "include_dir": "cpp",
    "fit": "fitting",
    "audit": "auditing",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"mathlib.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"mathlib.{name}")
    raise AttributeError(f"module 'mathlib' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
