"""The catalog inside CuTe DSL kernels, for scalars and `TensorSSA`: `import mathlib.cute as ml`, then `ml.tanh(x)`."""

from mathlib.cute.codes import block_scale, decode, encode
from mathlib.cute.functions import *  # noqa: F403
from mathlib.cute.functions import __all__ as _catalog

__all__ = [*_catalog, "encode", "decode", "block_scale"]
