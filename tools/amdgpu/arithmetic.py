"""What gfx942's arithmetic instructions compute, over arrays. Those that NumPy lacks use the emulator's models."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from mathlib.core.floats import Array
from mathlib.core.formats import BOOL, F16, F32, I16, I32, I64, U32, U64, DType, Format, integer, parse_dtype
from mathlib.hip.emulator import Emulation
from mathlib.ir import trace

Function = Callable[..., Any]


@dataclass(frozen=True)
class Semantics:
    compute: Function
    sources: tuple[DType, ...]
    result: DType


def dtype_of(suffix: str) -> DType:
    return parse_dtype(suffix) if suffix[0] == "f" else integer(int(suffix[1:]), signed=suffix[0] == "i")


def _emulated(recipe: Function, sources: tuple[DType, ...], result: DType) -> Semantics:
    run = Emulation(trace(recipe, sources)).on_host()
    return Semantics(lambda *args: run(*args)[0], sources, result)


def _called(symbol: str, sources: tuple[DType, ...], result: DType) -> Semantics:
    return _emulated(lambda ops, *args: ops.extern(symbol, args, result), sources, result)


def flushing(meaning: Semantics) -> Semantics:
    """The instruction when it takes a float32 subnormal, as an operand or a result, for the zero of its sign."""

    def flush(x: Array) -> Array:
        return np.where(np.abs(x) < F32.min_normal, np.copysign(np.float32(0), x), x) if x.dtype == np.float32 else x

    return replace(meaning, compute=lambda *args: flush(meaning.compute(*map(flush, args))))


def _fma_rounded_once_to_float16(x: Array, y: Array, z: Array) -> Array:
    """The float64 product is exact. An inexact sum is made odd, so that rounding it again does no harm."""
    product, addend = x.astype(np.float64) * y, z.astype(np.float64)
    total = product + addend
    from_addend = total - product
    lost = (product - (total - from_addend)) + (addend - from_addend)
    moves = (np.abs(lost) > 0) & (total.view(np.uint64) & 1 == 0)
    return np.where(moves, np.nextafter(total, lost * np.inf), total).astype(np.float16)


def _median(x: Array, y: Array, z: Array) -> Array:
    return np.maximum(np.minimum(x, y), np.minimum(np.maximum(x, y), z))


def _shift(shift: Function, x: Array, count: Array) -> Array:
    return shift(x, (count & (8 * x.itemsize - 1)).astype(x.dtype))


def _join(high: Array, low: Array) -> Array:
    return high.astype(np.uint64) << 32 | low


def _low_24(x: Array) -> Array:
    return (x << 8 >> 8).astype(np.int64)


def _leading_zeros(x: Array) -> Array:
    return np.where(x == 0, -1, 32 - np.frexp(x)[1])


def _bit_field(x: Array, start: Array, width: Array) -> Array:
    spare = 32 - (width & 31)
    return _shift(operator.rshift, x, start) << spare >> spare


def _permute(high: Array, low: Array, selector: Array) -> Array:
    pool, result = _join(high, low), np.zeros(high.size, np.uint64)
    for place in range(0, 32, 8):
        choice = (selector >> place & 0xFF).astype(np.uint64)
        sign = (pool >> (16 * (choice & 3) + 15) & 1) * 0xFF
        byte = np.where(choice < 8, pool >> 8 * (choice & 7) & 0xFF, np.where(choice < 12, sign, np.uint64(0xFF)))
        byte[choice == 12] = 0
        result |= byte << place
    return result


_left, _right = partial(_shift, operator.lshift), partial(_shift, operator.rshift)

_ANY_TYPE: dict[str, tuple[int, Function]] = {
    "add": (2, operator.add),
    "sub": (2, operator.sub),
    "subrev": (2, lambda x, y: y - x),
    "mul": (2, operator.mul),
    "floor": (1, np.floor),
    "ceil": (1, np.ceil),
    "trunc": (1, np.trunc),
    "rndne": (1, np.rint),
    # The last of the instructions that together divide correctly; what the others give is not needed.
    "div_fixup": (3, lambda _, divisor, dividend: dividend / divisor),
    "div_fmas": (3, lambda x, *_: x),
}
_INTEGER: dict[str, tuple[int, Function]] = {
    "mov": (1, np.copy),
    "accvgpr_read": (1, np.copy),
    "accvgpr_write": (1, np.copy),
    "not": (1, operator.invert),
    "and": (2, operator.and_),
    "or": (2, operator.or_),
    "xor": (2, operator.xor),
    "xnor": (2, lambda x, y: ~(x ^ y)),
    "nor": (2, lambda x, y: ~(x | y)),
    "nand": (2, lambda x, y: ~(x & y)),
    "andn2": (2, lambda x, y: x & ~y),
    "orn2": (2, lambda x, y: x | ~y),
    "min": (2, np.minimum),
    "max": (2, np.maximum),
    "min3": (3, lambda *args: np.minimum.reduce(args)),
    "max3": (3, lambda *args: np.maximum.reduce(args)),
    "med3": (3, _median),
    "mul_lo": (2, operator.mul),
    "mul_hi": (2, lambda x, y: x.astype(np.int64) * y >> 32),
    "add3": (3, lambda x, y, z: x + y + z),
    "or3": (3, lambda x, y, z: x | y | z),
    "and_or": (3, lambda x, y, z: x & y | z),
    "xad": (3, lambda x, y, z: (x ^ y) + z),
    "sad": (3, lambda x, y, z: np.maximum(x, y) - np.minimum(x, y) + z),
    "lshl": (2, _left),
    "lshr": (2, _right),
    "lshl_or": (3, lambda x, count, z: _left(x, count) | z),
    "lshl_add": (3, lambda x, count, z: _left(x, count) + z),
    "add_lshl": (3, lambda x, y, count: _left(x + y, count)),
    "alignbit": (3, lambda high, low, count: _right(_join(high, low), count & 31)),
    "bfi": (3, lambda mask, x, y: mask & x | ~mask & y),
    "bfe": (3, _bit_field),
    "bfrev": (1, lambda x: sum((x >> bit & 1) << 31 - bit for bit in range(32))),
    "bcnt_u32": (2, lambda x, y: np.bitwise_count(x) + y),
    "ffbh": (1, _leading_zeros),
    "ffbl": (1, lambda x: np.frexp(x & -x)[1] - 1),
    "perm": (3, _permute),
}
_INTEGER["brev"] = _INTEGER["bfrev"]
_INTRINSICS: dict[str, tuple[int, str]] = {
    "rcp_iflag": (1, "amdgcn.rcp"),  # the same reciprocal, in integer division
    **{name: (1, f"amdgcn.{name}") for name in ("rcp", "rsq", "sqrt", "log", "sin", "cos", "fract")},
    "exp": (1, "amdgcn.exp2"),
    "frexp_mant": (1, "amdgcn.frexp.mant"),
    "min": (2, "minnum"),
    "max": (2, "maxnum"),
    "med3": (3, "amdgcn.fmed3"),
    "fma": (3, "fma"),
}
_IRREGULAR = {
    "ffbh_i32": Semantics(lambda x: _leading_zeros((x ^ x >> 31).view(np.uint32)), (I32,), I32),
    "fma_mix_f16": Semantics(_fma_rounded_once_to_float16, (F32,) * 3, F16),
    "movk_i32": Semantics(np.copy, (I16,), I32),
    "lshl_add_u64": Semantics(_INTEGER["lshl_add"][1], (U64, U32, U64), U64),
    "pack_b32_f16": Semantics(
        lambda low, high: low.view(np.uint16) | high.view(np.uint16).astype(np.uint32) << 16,
        (dtype_of("f16"),) * 2,
        U32,
    ),
    **{
        name: Semantics(compute, (dtype,) * count, dtype)
        for kind, dtype in (("i32_i24", I32), ("u32_u24", U32))
        for name, count, compute in (
            (f"mul_{kind}", 2, lambda x, y: _low_24(x) * _low_24(y)),
            (f"mul_hi_{kind}", 2, lambda x, y: _low_24(x) * _low_24(y) >> 32),
            (f"mad_{kind}", 3, lambda x, y, z: _low_24(x) * _low_24(y) + z),
        )
    },
}
_RELATIONS: dict[str, Function] = {
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    "lg": lambda x, y: (x < y) | (x > y),
    "o": lambda x, y: (x == x) & (y == y),
    "u": lambda x, y: (x != x) | (y != y),
}
MULTIPLY_ADD_64 = {"mad_u64_u32": (U32, U64), "mad_i64_i32": (I32, I64)}


@cache
def semantics(name: str) -> Semantics:
    """`name` has no v_ or s_ and no encoding."""
    if name in _IRREGULAR:
        return _IRREGULAR[name]
    stem, _, suffix = name.rpartition("_")
    dtype = dtype_of(suffix)
    if stem.startswith("cmp_") and stem != "cmp_class":
        relation = stem.removeprefix("cmp_")
        negated = relation not in _RELATIONS
        return Semantics(lambda x, y: _RELATIONS[relation[negated:]](x, y) ^ negated, (dtype, dtype), BOOL)
    if stem in ("lshlrev", "lshrrev", "ashrrev"):
        return Semantics(lambda count, x: (_left if stem == "lshlrev" else _right)(x, count), (U32, dtype), dtype)
    if stem.startswith("cvt_"):
        return _conversion(dtype, dtype_of(stem.removeprefix("cvt_")))
    if stem in _ANY_TYPE or (stem in _INTEGER and not isinstance(dtype, Format)):
        count, compute = _ANY_TYPE.get(stem) or _INTEGER[stem]
        return Semantics(compute, (dtype,) * count, dtype)
    return _modelled(stem, suffix)


def _modelled(stem: str, suffix: str) -> Semantics:
    dtype = dtype_of(suffix)
    if stem in _INTRINSICS:
        count, intrinsic = _INTRINSICS[stem]
        return _called(f"llvm.{intrinsic}.{suffix}", (dtype,) * count, dtype)
    if stem in ("min3", "max3"):
        pair = semantics(f"{stem[:3]}_{suffix}").compute
        return Semantics(lambda x, y, z: pair(pair(x, y), z), (dtype,) * 3, dtype)
    if stem == "cmp_class":
        return _called(f"llvm.amdgcn.class.{suffix}", (dtype, I32), BOOL)
    if stem == "trig_preop":
        return _called("llvm.amdgcn.trig.preop.f64", (dtype, I32), dtype)
    whole = I16 if dtype.bits == 16 else I32
    if stem == "ldexp":
        return _called(f"llvm.ldexp.{suffix}.i{whole.bits}", (dtype, whole), dtype)
    if re.fullmatch(r"frexp_exp_i\d+", stem):
        return _called(f"llvm.amdgcn.frexp.exp.i{whole.bits}.{suffix}", (dtype,), whole)
    raise NotImplementedError(f"no semantics for {stem}_{suffix}")


def _conversion(source: DType, result: DType) -> Semantics:
    if isinstance(result, Format):
        return Semantics(lambda x: x.astype(result.numpy), (source,), result)
    return _emulated(lambda _, x: (x.to(F32) if source.bits == 16 else x).to(result), (source,), result)
