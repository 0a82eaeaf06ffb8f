"""Models of the approximate instructions, and of the sequences that the AMDGPU back end builds on them.

A model gives the nearest float to the true value, and `shift` moves that by the instruction's documented error. The
figures are those of the CDNA3 instruction set guide (VOP1 section): 1 ULP in float32, with subnormal operands and
results flushed; 1 ULP in float16; 2^29 ULP in float64. It gives none for v_sin and v_cos, which are moved by 1 ULP.

The sequences are those that LLVM 20 to 22 emit for gfx942.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction

from mathlib.algorithms.primitives.conversions import magnitude
from mathlib.algorithms.primitives.polynomial import horner
from mathlib.algorithms.primitives.sums import two_sum
from mathlib.core.formats import F16, F32, F64, I32, U64, Format
from mathlib.hip.emulator import exact
from mathlib.hip.emulator.exact import convert, select
from mathlib.ir import Value
from mathlib.ir.ops import intrinsic

DOCUMENTED_STEPS = {F16: 1, F32: 1, F64: 1 << 29}

_LN2, _TAU = Fraction(0.6931471805599453), Fraction(math.tau)
_EXP2_SERIES = [float(_LN2**k / math.factorial(k)) for k in range(13)]
_LOG2_SERIES = [float(2 / _LN2 / k) for k in range(1, 21, 2)]
_SINE_SERIES = [float((-1) ** (k // 2) * _TAU**k / math.factorial(k)) for k in range(1, 21, 2)]


def _exp2(x: Value) -> Value:
    bounded = select(x > -200, select(x < 200, x, 200), -200)
    whole = intrinsic("rint", bounded)
    return select(x.ne(x), x, horner(_EXP2_SERIES, bounded - whole) * exact.power_of_two(whole.to(I32)))


def _log2(x: Value) -> Value:
    """With x = m 2^e and m within a factor sqrt(2) of 1, log m is 2 atanh((m - 1) / (m + 1))."""
    exponent = (((x * math.sqrt(2)).bits >> 52).to(I32) & 0x7FF) - 1023
    mantissa = x * exact.power_of_two(-exponent)
    ratio = (mantissa - 1) / (mantissa + 1)
    value = x.ops.fma(ratio, horner(_LOG2_SERIES, ratio * ratio), exponent.to(F64))
    return select(x > 0, select(x < math.inf, value, x), select(x.eq(0), x.ops.const(-math.inf, F64), math.nan))


def _sine_of_turns(x: Value) -> Value:
    turn = select(x.eq(0), x, x - intrinsic("rint", x))
    turn = select(abs(turn) > 0.25, exact.copysign(0.5 - abs(turn), turn), turn)
    return select(abs(turn).eq(0.25), turn * 4, turn * horner(_SINE_SERIES, turn * turn))


_TRUE_VALUES: dict[str, Callable[[Value], Value]] = {
    "rcp": lambda x: 1 / x,
    "sqrt": lambda x: intrinsic("sqrt", x),
    "rsq": lambda x: 1 / intrinsic("sqrt", x),
    "exp": _exp2,
    "log": _log2,
    "sin": _sine_of_turns,
    "cos": lambda x: _sine_of_turns(0.25 - abs(x - intrinsic("rint", x))),
}
"""In float64, to about 2^-50."""


def _f32(like: Value, bits: int) -> Value:
    return like.ops.from_bits(bits, F32)


def _when(condition: Value, number: int) -> Value:
    return select(condition, condition.ops.const(number, I32), 0)


@dataclass
class Approximator:
    """Traces approximate operations, and notes which instructions they use."""

    shift: int
    ftz: bool
    used: set[str] = field(default_factory=set)

    def instruction(self, name: str, x: Value) -> Value:
        fmt = x.format
        self.used.add(f"v_{name}_f{fmt.bits}")
        flushes = fmt == F32 and name not in ("sin", "cos")
        true_value = _TRUE_VALUES[name](convert(exact.flush(x) if flushes else x, F64))
        result = convert(true_value, fmt)
        if flushes:
            result = exact.flush(result)
        if not self.shift:
            return result
        is_exact = (result.bits << 12).eq(0) if fmt == F64 else convert(result, F64).eq(true_value)
        return select(is_exact, result, self._moved(result, fmt))

    def _moved(self, x: Value, fmt: Format) -> Value:
        """Further from zero or nearer to it, but never to or from a zero, an infinity, NaN or a flushed value."""
        least = 1 << (fmt.precision - 1) if fmt == F32 else 1
        before = magnitude(x)
        after = before + self.shift * DOCUMENTED_STEPS[fmt]
        stays_ordinary = (before - least < fmt.infinity_bits - least) & (after - least < fmt.infinity_bits - least)
        return select(stays_ordinary, exact.copysign(after.bitcast(fmt), x), x)

    def fma_to_float16(self, x: Value, y: Value, z: Value) -> Value:
        """v_fma_mixlo_f16. Radeons were measured to round once; other GPUs may round twice, as `shift` does."""
        self.used.add("v_fma_mixlo_f16")
        if self.shift:
            return convert(x.ops.fma(x, y, z), F16)
        total, lost = two_sum(x.to(F64) * y.to(F64), z.to(F64))
        # An inexact sum is rounded to odd, which the second rounding cannot mistake for a tie.
        odd = (total.bits - ((lost < 0) ^ (total < 0)).to(U64)) | 1
        return convert(select(abs(lost) > 0, odd.bitcast(F64), total), F16)

    def product_to_float16(self, x: Value, y: Value) -> Value:
        return self.fma_to_float16(x, y, x.ops.const(-0.0, F32))

    def exp2(self, x: Value) -> Value:
        if x.dtype == F16:
            return self.instruction("exp", x)
        tiny = x < -126
        return exact.ldexp(self.instruction("exp", select(tiny, x + 64, x)), _when(tiny, -64))

    def exp(self, x: Value) -> Value:
        """x log2(e) in two parts, of which the whole number goes to ldexp and the rest to v_exp."""
        log2_e = _f32(x, 0x3FB8AA3B)
        if x.dtype == F16:
            return convert(self.instruction("exp", convert(x, F32) * log2_e), F16)
        high = x * log2_e
        low = x.ops.fma(x, _f32(x, 0x32A5705F), x.ops.fma(x, log2_e, -high))
        whole = intrinsic("rint", high)
        power = exact.ldexp(self.instruction("exp", (high - whole) + low), exact.to_integer(whole, I32))
        return select(x > _f32(x, 0x42B17218), math.inf, select(x < _f32(x, 0xC2CE8ED0), 0, power))

    def fast_exp(self, x: Value) -> Value:
        if x.dtype == F16:
            return self.instruction("exp", _half_product(x, 0x3DC5))
        tiny = x < _f32(x, 0xC2AEAC50)
        power = self.instruction("exp", select(tiny, x + 64, x) * _f32(x, 0x3FB8AA3B))
        return select(tiny, power * _f32(x, 0x114B4EA4), power)

    def _scaled_log2(self, x: Value) -> tuple[Value, Value]:
        """Whether x is subnormal, and v_log of x, or of x 2^32 if it is."""
        tiny = x < F32.min_normal
        return tiny, self.instruction("log", select(tiny, x * 2.0**32, x))

    def log2(self, x: Value) -> Value:
        if x.dtype == F16:
            return self.instruction("log", x)
        tiny, logarithm = self._scaled_log2(x)
        return select(tiny, logarithm - 32, logarithm)

    def log(self, x: Value, base: str, fast: bool) -> Value:
        half_factor, factor, high, low, offset = _LOGARITHM_CONSTANTS[base]
        if x.dtype == F16:
            return _half_product(self.instruction("log", x), half_factor)
        tiny, y = self._scaled_log2(x)
        correction = select(tiny, _f32(x, offset), 0)
        if fast:
            return x.ops.fma(y, _f32(x, factor), -correction)
        product = y * _f32(x, high)
        rest = x.ops.fma(y, _f32(x, low), x.ops.fma(y, _f32(x, high), -product))
        return select(exact.is_finite(y), product + rest, y) - correction

    def sinusoid(self, x: Value, name: str) -> Value:
        return self.instruction(name, _half_product(x, 0x3118) if x.dtype == F16 else x * _f32(x, 0x3E22F983))

    def scaled_sqrt(self, x: Value) -> Value:
        tiny = x < F32.min_normal
        return self.instruction("sqrt", select(tiny, x * 2.0**32, x)) * select(tiny, x.ops.const(2.0**-16, F32), 1)

    def scaled_rsq(self, x: Value) -> Value:
        tiny = x < F32.min_normal
        return self.instruction("rsq", select(tiny, x * 2.0**24, x)) * select(tiny, x.ops.const(2.0**12, F32), 1)

    def scaled_rcp(self, x: Value) -> Value:
        mantissa, exponent = exact.frexp(x)
        return exact.ldexp(self.instruction("rcp", mantissa), -exponent)

    def scaled_divide(self, x: Value, y: Value) -> Value:
        """Division where OpenCL's 2.5 ULP will do."""
        if self.ftz:
            scale = select(abs(y) > 2.0**96, x.ops.const(2.0**-32, F32), 1)
            return scale * exact.flush(x * self.instruction("rcp", y * scale))
        (top, top_exponent), (bottom, bottom_exponent) = exact.frexp(x), exact.frexp(y)
        return exact.ldexp(top * self.instruction("rcp", bottom), top_exponent - bottom_exponent)


_LOGARITHM_CONSTANTS = {
    "e": (0x398C, 0x3F317218, 0x3F317217, 0x3377D1CF, 0x41B17218),
    "10": (0x34D1, 0x3E9A209B, 0x3E9A209A, 0x3284FBCF, 0x411A209B),
}
"""The bits of log 2 to each base: in float16; in float32; as a float32 pair; and times 32."""


def _half_product(x: Value, constant_bits: int) -> Value:
    return convert(convert(x, F32) * convert(x.ops.from_bits(constant_bits, F16), F32), F16)
