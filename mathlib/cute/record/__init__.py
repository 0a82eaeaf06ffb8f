"""CuTe DSL's `Language`. This package loads without CuTe, so it imports nothing from the rest of the folder."""

from mathlib.cute.record.fitted import FITTED
from mathlib.cute.record.stubs import stubs
from mathlib.language import Language

LANGUAGE = Language(
    name="cute",
    title="CuTe DSL",
    flushes_by_default={"cuda": False},
    fitted=FITTED,
    package="cutlass",
    distribution="nvidia-cutlass-dsl",
    function_modules=("cutlass.",),
    stubs=stubs,
)
