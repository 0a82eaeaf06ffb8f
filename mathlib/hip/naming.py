"""What ocml calls each overload."""

from mathlib.catalog import FAMILIES, Function, Signature
from mathlib.core.formats import F16, F32, F64, I32, I64, U32, U64, DType
from mathlib.hip.recipes import RECIPES

_SUFFIXES: dict[DType, str] = {F16: "f16", F32: "f32", F64: "f64"}

_STEMS = {
    "abs": "fabs",
    "cyl_bessel_i0": "i0",
    "cyl_bessel_i1": "i1",
    "fast_cosf": "native_cos",
    "fast_log2f": "log2",
    "fast_sinf": "native_sin",
    "finitef": "isfinite",
    "isfinited": "isfinite",
    "fma_rn": "fma",
    "norm3d": "len3",
    "norm4d": "len4",
    "rnorm3d": "rlen3",
    "rnorm4d": "rlen4",
    "normcdf": "ncdf",
    "normcdfinv": "ncdfinv",
}


_PROMOTED_FROM_FLOAT16 = {"norm3d", "norm4d", "fast_sinf", "fast_cosf"}
"""ocml's float16 norms overflow from 256, and its float16 sine rounds x / 2 pi to 11 bits.

A function whose float32 version is a recipe is promoted too, since ocml's float16 one would need the same cure.
"""

_CONVERSION_TYPES: dict[DType, str] = _SUFFIXES | {I32: "s32", U32: "u32", I64: "s64", U64: "u64"}
_MODES = {"rn": "rte", "rz": "rtz", "rd": "rtn", "ru": "rtp"}


def symbol(function: Function, signature: Signature) -> str | None:
    """C's name between `__ocml_` and the type: __ocml_sin_f32."""
    name, dtype = function.name, signature.dtype
    if dtype == F16 and (name in _PROMOTED_FROM_FLOAT16 or (name, F32) in RECIPES):
        return None
    if function in FAMILIES["conversion"] and dtype in _CONVERSION_TYPES:
        mode = "rd" if function.rounding == "rz" and dtype in (U32, U64) else function.rounding
        return f"__ocml_cvt{_MODES[mode]}_{_CONVERSION_TYPES[signature.results[0]]}_{_CONVERSION_TYPES[dtype]}"
    if dtype not in _SUFFIXES:
        return None
    stem = "pown" if name == "pow" and signature.args[1] == I32 else _STEMS.get(name, name)
    return f"__ocml_{stem}_{_SUFFIXES[dtype]}"
