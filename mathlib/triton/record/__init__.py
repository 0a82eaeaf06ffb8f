"""Triton's `Language`. This package loads without Triton, so it imports nothing from the rest of the folder."""

from mathlib.cuda.claims import APPROXIMATE_DIVISION, APPROXIMATE_ROOT
from mathlib.language import Language
from mathlib.triton.record.fitted import FITTED
from mathlib.triton.record.stubs import stubs

LANGUAGE = Language(
    name="triton",
    title="Triton",
    flushes_by_default={"cuda": True, "hip": False},
    fitted=FITTED,
    package="triton",
    distribution="triton",
    function_modules=("triton", "mathlib.triton"),
    stubs=stubs,
    unfused="the kernel is launched with enable_fp_fusion=False, since emulation cannot show what fusion does",
    own_claims={("cuda", "sqrt"): APPROXIMATE_ROOT, ("cuda", "fdiv"): APPROXIMATE_DIVISION},
)
