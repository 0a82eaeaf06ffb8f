"""Registers the stubs with numba-cuda and with numba-cuda-mlir, whichever of them are installed."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np

from mathlib.core.errors import MissingModuleError
from mathlib.numba.frontend import Meaning

_MISSING = (
    "mathlib.numba needs numba-cuda or numba-cuda-mlir{}. "
    'Install the numba or numba-mlir extra, as in `pip install ".[numba]"` in a clone.'
)


def _is_simulated() -> bool:
    from numba.cuda.core import config

    return bool(config.ENABLE_CUDASIM)


def _for_numba_cuda() -> ModuleType:
    if not hasattr(np, "row_stack"):
        # NumPy 2.5 dropped a name that numba-cuda reads as it loads, and its makers do not plan to follow
        # (https://github.com/NVIDIA/numba-cuda/issues/907). The name is lent for that one import.
        vars(np)["row_stack"] = lambda arrays: np.vstack(arrays)
        try:
            import numba.cuda.np.arrayobj  # noqa: F401
        finally:
            del vars(np)["row_stack"]
    return import_module("mathlib.numba.extension")


def _load() -> tuple[bool, list[ModuleType]]:
    """Whether numba-cuda's simulator is on, and the extensions. One broken compiler does not stop the other."""
    is_simulated, extensions, faults = False, [], []
    try:
        # Numba's own, older CUDA target is also imported as numba.cuda.
        if find_spec("numba_cuda") and not (is_simulated := _is_simulated()):
            extensions.append(_for_numba_cuda())
    except ImportError as error:
        faults.append(f"numba-cuda does not load: {error}")
    try:
        if find_spec("numba_cuda_mlir"):
            extensions.append(import_module("mathlib.numba.mlir_extension"))
    except ImportError as error:
        faults.append(f"numba-cuda-mlir does not load: {error}")
    if not extensions and not is_simulated:
        raise MissingModuleError(_MISSING.format("".join(f" ({fault})" for fault in faults)))
    for fault in faults:
        warnings.warn(f"mathlib.numba will not work in all kernels, since {fault}", stacklevel=2)
    return is_simulated, extensions


IS_SIMULATED, _EXTENSIONS = _load()


def register(stub: Callable[..., Any], meaning: Meaning) -> None:
    for extension in _EXTENSIONS:
        extension.register(stub, meaning)
