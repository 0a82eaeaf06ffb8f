"""Numba's `Language`. This package loads without Numba, so it imports nothing from the rest of the folder."""

from mathlib.language import Language
from mathlib.numba.record.fitted import FITTED
from mathlib.numba.record.stubs import stubs

LANGUAGE = Language(
    name="numba",
    title="Numba",
    flushes_by_default={"cuda": False},
    fitted=FITTED,
    package="numba_cuda",
    distribution="numba-cuda",
    function_modules=("numba.cuda", "numba_cuda"),
    stubs=stubs,
)
