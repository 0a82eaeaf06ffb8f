"""Exact functions for a kernel in which every float32 operation flushes subnormals, as it may on AMD.

Flushing reaches only float32 operations. Those serve float32 and bfloat16; what float16 puts through them is never
subnormal. So a function of those two types works on the bits here, or goes through float64.
"""

from __future__ import annotations

import re
from functools import partial

from mathlib.algorithms.exact import sixteen_bit
from mathlib.algorithms.exact.codes import is_nan, software
from mathlib.algorithms.exact.ordering import with_clamp
from mathlib.algorithms.exact.sixteen_bit import odd_one
from mathlib.algorithms.exact.two_results import frexp
from mathlib.algorithms.primitives.conversions import magnitude, to_float32, to_float64
from mathlib.catalog import FUNCTIONS, Function, Signature
from mathlib.core.codes import Encoding
from mathlib.core.formats import BF16, F32, F64, I32, DType, Format
from mathlib.ir import Ops, Recipe, Value
from mathlib.ir.ops import Results, as_tuple

_MODES = {"rn": "nearest", "rz": "zero", "rd": "down", "ru": "up"}

_UNHARMED = re.compile(r"trunc|rint|nearbyint|round|llrint|llround|is\w+|finitef|float2\w+_r[nz]|float_as_\w+")
"""These give the same for a subnormal as for a zero of its sign, or only move bits."""
_SEE_ONLY_THE_SIGN = re.compile(r"floor|ceil|sign|float2\w+_r[du]")


def recipe(function: Function, signature: Signature) -> Recipe | None:
    """None where the plain call already ignores flushing."""
    name, fmt = function.name, signature.dtype
    if name.startswith("double2float"):
        return lambda ops, x: rounded_on_bits(x, F32, function.rounding)
    if fmt not in (F32, BF16) or _UNHARMED.fullmatch(name):
        return None
    if name in _ON_BITS:
        return _ON_BITS[name]
    if _SEE_ONLY_THE_SIGN.fullmatch(name):
        return lambda ops, x: ops.call(name, _lifted(x))
    if fmt == BF16:
        return partial(_through_float32, function)
    return _in_float32(function)


def _in_float32(function: Function) -> Recipe:
    name = function.name
    return _FLOAT32.get(name) or partial(_through_float64, function)


def rounded_on_bits(x: Value, fmt: Format, rounding: str) -> Value:
    return software(Encoding(fmt, _MODES[rounding], saturate=False), x.ops, x).bitcast(fmt)


def _each_rounded(results: Results, wide: DType, fmt: Format, rounding: str) -> list[Value]:
    return [rounded_on_bits(each, fmt, rounding) if each.dtype == wide else each for each in as_tuple(results)]


def _through_float32(function: Function, ops: Ops, *args: Value) -> Results:
    """`sixteen_bit` says why only a fused multiply-add cannot be rounded to nearest twice."""
    widened = [to_float32(arg) if arg.dtype == BF16 else arg for arg in args]

    def call(name: str) -> tuple[Value, ...]:
        return as_tuple(_in_float32(FUNCTIONS[name])(ops, *widened))

    results = odd_one(*call("fma_rd"), *call("fma_ru")) if function.name in ("fma", "fma_rn") else call(function.name)
    return _each_rounded(results, F32, BF16, function.rounding)


def _through_float64(function: Function, ops: Ops, *args: Value) -> Results:
    """A float32 product is exact in float64, and an inexact quotient or root is too far from a float32 or a tie to
    become one. A sum may be rounded twice: to nearest because float64 has over twice the bits, or in one direction.
    """
    wide = [to_float64(ops, arg) if arg.dtype == F32 else arg for arg in args]
    stem, mode = function.name.partition("_")[0], function.rounding
    if stem == "fma":
        product = wide[0] * wide[1]
        sums = [ops.call(f"add_{each}", product, wide[2]) for each in (("rd", "ru") if mode == "rn" else (mode,))]
        results = odd_one(*sums) if mode == "rn" else sums
    elif stem == "rsqrt":  # a test tries every significand
        results = ops.call("rcp_rn", ops.call("sqrt_rn", *wide))
    else:
        results = ops.call(f"{stem}_rn" if stem in ("mul", "div", "rcp", "sqrt") else function.name, *wide)
    return _each_rounded(results, F64, F32, mode)


def _is_subnormal(x: Value) -> Value:
    return magnitude(x) - 1 < (1 << (x.format.precision - 1)) - 1


def _lifted(x: Value) -> Value:
    """x, with a tiny normal number of the same sign in place of a subnormal."""
    return x.ops.select(_is_subnormal(x), x.bits | (1 << (x.format.precision - 1)), x.bits).bitcast(x.dtype)


def _ordinal(x: Value) -> Value:
    bits = x.bitcast(I32)
    return bits ^ ((bits >> 31) & I32.max)


def _fmin(ops: Ops, x: Value, y: Value) -> Value:
    return ops.select(is_nan(y) | (~is_nan(x) & (_ordinal(x) < _ordinal(y))), x, y)


def _fmax(ops: Ops, x: Value, y: Value) -> Value:
    return ops.select(is_nan(y) | (~is_nan(x) & (_ordinal(x) > _ordinal(y))), x, y)


def _minimum(ops: Ops, x: Value, y: Value) -> Value:
    return ops.select(is_nan(x) | (~is_nan(y) & (_ordinal(x) < _ordinal(y))), x, y)


def _maximum(ops: Ops, x: Value, y: Value) -> Value:
    return ops.select(is_nan(x) | (~is_nan(y) & (_ordinal(x) > _ordinal(y))), x, y)


def _saturatef(ops: Ops, x: Value) -> Value:
    one = ops.const(1.0, F32).bits
    return ops.select(x.bits <= F32.infinity_bits, ops.select(x.bits < one, x.bits, one), 0).bitcast(F32)


def _modf(ops: Ops, x: Value) -> Results:
    fraction, whole = ops.call("modf", x)
    return ops.select(_is_subnormal(x), x, fraction), whole


def _logarithm(name: str, ops: Ops, x: Value) -> Value:
    plain = ops.call(name, x)
    return ops.select(_is_subnormal(x), (frexp(ops, x)[1] - 1).to(plain.dtype), plain)


_ON_BITS: dict[str, Recipe] = {
    "abs": sixteen_bit.fabs,
    "frexp": frexp,
    **{name: getattr(sixteen_bit, name) for name in ("fabs", "copysign", "signbit", "nextafter")},
}
_FLOAT32: dict[str, Recipe] = {
    "fmin": _fmin,
    "fmax": _fmax,
    **with_clamp(_maximum, _minimum),
    "saturatef": _saturatef,
    "modf": _modf,
    "ilogb": partial(_logarithm, "ilogb"),
    "logb": partial(_logarithm, "logb"),
}
