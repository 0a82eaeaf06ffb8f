"""The catalog inside Triton and Gluon kernels, in place of `triton.language.extra.libdevice`.

    import mathlib.triton as ml

    @triton.jit
    def kernel(...):
        y = ml.erfinv(x)

The compile target picks the back end. Under `TRITON_INTERPRET=1` every function returns the reference's value.
"""

import sys as _sys
from importlib.util import find_spec as _find_spec

from mathlib.core.errors import MissingModuleError as _MissingModuleError

_NEEDED = "mathlib.triton needs Triton 3.6 or later"
_CURE = 'In a checkout of mathlib, run: pip install ".[triton]"'

if _find_spec("triton") is None:
    raise _MissingModuleError(f"{_NEEDED}. {_CURE}")

import triton as _triton  # noqa: E402

if [int(part) for part in _triton.__version__.split(".")[:2]] < [3, 6]:
    raise _MissingModuleError(f"{_NEEDED}, and this is {_triton.__version__}. {_CURE}")

from mathlib.triton.codes import block_scale, decode, encode  # noqa: E402
from mathlib.triton.functions import *  # noqa: E402, F403
from mathlib.triton.functions import __all__ as _catalog  # noqa: E402
from mathlib.triton.internals import Package as _Package  # noqa: E402

__all__ = [*_catalog, "encode", "decode", "block_scale"]

_sys.modules[__name__].__class__ = _Package
