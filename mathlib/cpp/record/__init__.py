"""The `Language` of CUDA and HIP C++."""

from mathlib.cpp.record.fitted import FITTED
from mathlib.language import Language

LANGUAGE = Language(
    name="cpp",
    title="C++",
    flushes_by_default={"cuda": False, "hip": False},
    fitted=FITTED,
    unfused="the code is compiled with -ffp-contract=on, since emulation cannot show what more hipcc's default fuses",
)
