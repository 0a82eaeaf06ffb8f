"""Correctly rounded versions of every catalog function, over NumPy arrays: `reference.erfinv(array)`.

Arguments broadcast, results keep the type, and special values follow C's Annex F.
Editors read the names from __init__.pyi, which is generated from the catalog.
"""

from mathlib.catalog import FUNCTIONS as _FUNCTIONS
from mathlib.core.errors import suggestion as _suggestion
from mathlib.reference.codes import block_scale, decode, encode
from mathlib.reference.public import array_function as _array_function

__all__ = [*_FUNCTIONS, "encode", "decode", "block_scale"]

globals().update({name: _array_function(function) for name, function in _FUNCTIONS.items()})


def __getattr__(name: str) -> object:
    raise AttributeError(f"mathlib.reference has no function {name!r}.{_suggestion(name, __all__)}")


def __dir__() -> list[str]:
    return __all__
