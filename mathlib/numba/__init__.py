"""The catalog inside `@cuda.jit`: `import mathlib.numba as ml`, then `ml.erfinv(x)`."""

from mathlib.numba.codes import block_scale, decode, encode
from mathlib.numba.functions import *  # noqa: F403
from mathlib.numba.functions import __all__ as _catalog

__all__ = [*_catalog, "encode", "decode", "block_scale"]
