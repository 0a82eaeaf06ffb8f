"""Which overloads the tests that compile the whole catalog take."""

import os

from mathlib.catalog import FAMILIES
from mathlib.core.formats import BF16, F16, F32, F64

_STAND_INS = {
    ("gammainc", F32),
    ("betaln", F16),
    ("k0", F32),
    ("k0", BF16),
    ("k1e", F64),
}


def is_compiled(function, signature):
    """The statistical functions are long and alike, so a few stand in for them unless MATHLIB_EXHAUSTIVE is set."""
    is_long = function in FAMILIES["statistical"]
    return not is_long or (function.name, signature.dtype) in _STAND_INS or bool(os.environ.get("MATHLIB_EXHAUSTIVE"))
