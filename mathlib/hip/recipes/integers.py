"""CUDA's integer intrinsics, in forms that LLVM turns into AMD's instructions where it has them."""

from mathlib.algorithms.variant import Recipes, serving
from mathlib.core.formats import F64, I32, I64, U32, U64
from mathlib.ir import Ops, Value

_LOW_WORD = 0xFFFFFFFF


def _alternating(width: int, bits: int) -> int:
    """A mask of every other group of `width` bits, from the lowest: 0x55.., 0x33.., 0x0f.. and so on."""
    return ((1 << bits) - 1) // ((1 << width) + 1)


def popc(ops: Ops, x: Value) -> Value:
    """Sums of 2, 4 and 8 bits side by side; one product then adds the bytes."""
    word, bits = x.bits, x.dtype.bits
    word = word - ((word >> 1) & _alternating(1, bits))
    word = (word & _alternating(2, bits)) + ((word >> 2) & _alternating(2, bits))
    word = (word + (word >> 4)) & _alternating(4, bits)
    return ((word * (((1 << bits) - 1) // 0xFF)) >> (bits - 8)).to(I32)


def clz(ops: Ops, x: Value) -> Value:
    """32 bits convert to float64 exactly, and its exponent is then the place of the top bit."""
    word = x.bits
    if word.dtype == U64:
        high = (word >> 32).to(U32)
        return ops.select(high.eq(0), clz(ops, word.to(U32)) + 32, clz(ops, high))
    place = (word.to(F64).bits >> (F64.precision - 1)).to(I32) - F64.emax
    return ops.select(word.eq(0), 32, 31 - place)


def ffs(ops: Ops, x: Value) -> Value:
    return ops.select(x.eq(0), 0, popc(ops, x ^ (x - 1)))


def brev(ops: Ops, x: Value) -> Value:
    word, width = x.bits, 1
    while width < x.dtype.bits:
        mask = _alternating(width, x.dtype.bits)
        word = ((word >> width) & mask) | ((word & mask) << width)
        width *= 2
    return word.bitcast(x.dtype)


def byte_perm(ops: Ops, x: Value, y: Value, selector: Value) -> Value:
    pool = (y.bits.to(U64) << 32) | x.bits.to(U64)
    picked = [(pool >> (((selector.bits >> (4 * i)) & 7) << 3).to(U64)).to(U32) & 0xFF for i in range(4)]
    return (picked[0] | (picked[1] << 8) | (picked[2] << 16) | (picked[3] << 24)).bitcast(x.dtype)


def umulhi(ops: Ops, x: Value, y: Value) -> Value:
    a, b = x.bits.to(U64), y.bits.to(U64)
    if x.dtype.bits == 32:
        return ((a * b) >> 32).to(x.dtype)
    a_high, a_low, b_high, b_low = a >> 32, a & _LOW_WORD, b >> 32, b & _LOW_WORD
    first = a_high * b_low + ((a_low * b_low) >> 32)
    second = a_low * b_high + (first & _LOW_WORD)
    return (a_high * b_high + (first >> 32) + (second >> 32)).bitcast(x.dtype)


def signed_mulhi(ops: Ops, x: Value, y: Value) -> Value:
    if x.dtype == I32:
        return ((x.to(I64) * y.to(I64)) >> 32).to(I32)
    # Read as unsigned, a negative factor is 2^64 too large, which adds the other factor to the high half.
    return umulhi(ops, x, y) - ((x >> 63) & y) - ((y >> 63) & x)


def mul24(ops: Ops, x: Value, y: Value) -> Value:
    return ((x << 8) >> 8) * ((y << 8) >> 8)


def sad(ops: Ops, x: Value, y: Value, z: Value) -> Value:
    return ops.select(x < y, y - x, x - y) + z.bitcast(x.dtype)


def hadd(ops: Ops, x: Value, y: Value) -> Value:
    return (x & y) + ((x ^ y) >> 1)


def rhadd(ops: Ops, x: Value, y: Value) -> Value:
    return (x | y) - ((x ^ y) >> 1)


RECIPES: Recipes = (
    serving([I32, U32, I64, U64], popc=popc, clz=clz, ffs=ffs, brev=brev, umulhi=umulhi)
    | serving([I32, U32], byte_perm=byte_perm, mul24=mul24, sad=sad, hadd=hadd, rhadd=rhadd)
    | serving([I32, I64], mulhi=signed_mulhi, abs=lambda ops, x: abs(x))
    | serving([U32, U64], mulhi=umulhi)
)
