"""What libdevice calls each overload, and why some of its symbols are not bound."""

from mathlib.catalog import FAMILIES, Function, Signature
from mathlib.catalog.exact import ROUNDINGS
from mathlib.core.formats import F32, F64, I32, I64, U32, U64, DType

_SPELLINGS: dict[DType, str] = {F32: "{}f", F64: "{}", I32: "{}", U32: "u{}", I64: "{}ll"}
_NAMED_FOR_THEIR_TYPE = {
    *(function.name for family in ("fast", "conversion", "bitcast") for function in FAMILIES[family]),
    *("saturatef", "finitef", "isfinited", "byte_perm"),
}

_EXCEPTIONS: dict[str, dict[DType, str]] = {
    "abs": {F32: "fabsf", F64: "fabs", I64: "llabs"},
    "fast_dividef": {F32: "fast_fdividef"},
    "isfinite": {F32: "finitef", F64: "isfinited"},
    "mulhi": {I64: "mul64hi", U64: "umul64hi"},
    "umulhi": {I32: "umulhi", U32: "umulhi", I64: "umul64hi", U64: "umul64hi"},
    "rsqrt_rn": {F32: "frsqrt_rn"},
    **{name: {U32: name, U64: f"{name}ll"} for name in ("clz", "popc", "ffs", "brev")},
    **{name: {F64: f"{name}d"} for name in ("isnan", "isinf", "signbit")},
    **{f"fma_{mode}": {F32: f"fmaf_{mode}"} for mode in ROUNDINGS},
    **{
        f"{name}_{mode}": {F32: f"f{name}_{mode}", F64: f"d{name}_{mode}"}
        for name in ("add", "sub", "mul", "div", "rcp", "sqrt")
        for mode in ROUNDINGS
    },
}

EXCLUDED: dict[str, tuple[str, ...]] = {
    "Takes a pointer to an array; use hypot, norm3d, norm4d or their reciprocals": ("norm", "normf", "rnorm", "rnormf"),
    "Takes a pointer to a string; every language can write a NaN constant": ("nan", "nanf"),
    "Every language has its own integer minimum and maximum": (
        *("min", "max", "umin", "umax"),
        *("llmin", "llmax", "ullmin", "ullmax"),
    ),
    "Holds a float16 in an integer; every language has its own cast": ("float2half_rn", "half2float"),
    "The same two instructions as fast_sinf and fast_cosf": ("fast_sincosf",),
    "Absent from Triton 3.6's libdevice; fast_tanhf is composed from its instruction": ("fast_tanhf",),
    "fma_rn and its kin with flushing off, which the instruction itself gives": tuple(
        f"fmaf_ieee_{mode}" for mode in ROUNDINGS
    ),
}
"""Symbols without their `__nv_`, by the reason that no binding calls them."""


def symbol(function: Function, signature: Signature) -> str | None:
    """C's name after `__nv_`: sinf and sin, hadd and uhadd, clz and clzll."""
    name, dtype = function.name, signature.dtype
    if dtype.bits < 32 or name == "mod":  # modf is another function
        return None
    if dtype in _EXCEPTIONS.get(name, ()):
        return f"__nv_{_EXCEPTIONS[name][dtype]}"
    if name in _NAMED_FOR_THEIR_TYPE:
        return f"__nv_{name}"
    if name == "pow" and signature.args[1] == I32:
        name = "powi"
    return f"__nv_{_SPELLINGS.get(dtype, 'u{}ll').format(name)}"
