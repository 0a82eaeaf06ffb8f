"""What takes the place of libdevice's exact float32 functions, which flush subnormals if the kernel's options say so.

In PTX each instruction says for itself whether it flushes. Most of these are the one instruction that libdevice would
use, without its `.ftz`. The rest are made of a recipe's own operations, which no language lets flush on NVIDIA.
"""

import math
from functools import partial

from mathlib.algorithms.exact import sixteen_bit
from mathlib.algorithms.primitives.conversions import clamp, with_sign
from mathlib.algorithms.primitives.rounding import steered
from mathlib.catalog import FUNCTIONS
from mathlib.catalog.exact import ROUNDINGS
from mathlib.core.formats import F32, I32, DType, Rounding
from mathlib.cuda import remainders
from mathlib.cuda.naming import symbol
from mathlib.ir import Ops, Recipe, Value

_MODES = {"rn": "rn", "rz": "rz", "rd": "rm", "ru": "rp"}
_INTEGERS = {"int": "s32", "uint": "u32", "ll": "s64", "ull": "u64"}

OPCODES = {
    "floor": "cvt.rmi.f32.f32",
    "ceil": "cvt.rpi.f32.f32",
    "fabs": "abs.f32",
    "fmin": "min.f32",
    "fmax": "max.f32",
    "saturatef": "cvt.sat.f32.f32",
    "fma": "fma.rn.f32",
    **{
        f"{name}_{mode}": f"{name}.{suffix}.f32"
        for name in ("add", "sub", "mul", "div", "fma", "rcp", "sqrt")
        for mode, suffix in _MODES.items()
    },
    **{f"double2float_{mode}": f"cvt.{suffix}.f32.f64" for mode, suffix in _MODES.items()},
    # To nearest or toward zero, a subnormal gives 0 either way.
    **{
        f"float2{name}_{mode}": f"cvt.{_MODES[mode]}i.{integer}.f32"
        for name, integer in _INTEGERS.items()
        for mode in ("rd", "ru")
    },
}
"""By function."""


def _instruction(name: str, ops: Ops, *args: Value) -> Value:
    result: DType = next(each for each in FUNCTIONS[name].signatures if each.args[0] == args[0].dtype).results[0]
    return ops.opcode(OPCODES[name], args, result)


def _directed_division(mode: Rounding, ops: Ops, x: Value, y: Value) -> Value:
    """The directed instruction is a long subroutine. Away from underflow, the nearest quotient's residual is exact."""
    nearest = _instruction("div_rn", ops, x, y)
    residual = ops.fma(-nearest, abs(y), ops.select(y < 0.0, -x, x))
    is_ordinary = (abs(x) >= 2.0**-100) & (abs(nearest) >= F32.min_normal) & (abs(nearest) < math.inf)
    quick = steered(ops, nearest, residual > 0.0, residual < 0.0, mode)
    return ops.branch(is_ordinary | x.eq(0.0), lambda: quick, lambda: _instruction(f"div_{mode}", ops, x, y))


def _fdim(ops: Ops, x: Value, y: Value) -> Value:
    return ops.select(x <= y, 0.0, _instruction("sub_rn", ops, x, y))


def _ldexp(ops: Ops, x: Value, n: Value) -> Value:
    """Three factors. If either of the first two rounds, the last is so extreme that the result is 0 or infinite."""
    last = clamp(n, F32.emin, F32.emax)
    rest = clamp(n, 3 * F32.emin, 3 * F32.emax) - last
    first, second, third = (((each + F32.emax) << 23).bitcast(F32) for each in (rest >> 1, rest - (rest >> 1), last))
    return _instruction("mul_rn", ops, x * first * second, third)


def _normalized(ops: Ops, x: Value) -> tuple[Value, Value]:
    """x, scaled by a power of two if it is subnormal, and the exponent of x. The latter is for finite, nonzero x."""
    is_subnormal = abs(x) < F32.min_normal
    normal = ops.select(is_subnormal, x * 2.0**24, x)
    bias = ops.select(is_subnormal, ops.const(F32.emax + 24, I32), F32.emax)
    return normal, ((normal.bits >> 23) & 0xFF).to(I32) - bias


def _ilogb(ops: Ops, x: Value) -> Value:
    return ops.select(abs(x) > 0.0, ops.select(abs(x) < math.inf, _normalized(ops, x)[1], I32.max), I32.min)


def _logb(ops: Ops, x: Value) -> Value:
    """2^23 plus the exponent field needs no conversion. Adding |x| 2^-149 changes it only if x is not finite."""
    is_subnormal = abs(x) < F32.min_normal
    field = ops.select(is_subnormal, abs(x) * 2.0**24, abs(x)).bits >> 23
    shifted = _instruction("fma_rn", ops, abs(x), ops.from_bits(1, F32), (field + 0x4B000000).bitcast(F32))
    bias = ops.select(is_subnormal, ops.const(2.0**23 + F32.emax + 24, F32), 2.0**23 + F32.emax)
    return ops.select(x.eq(0.0), -math.inf, shifted - bias)


def _frexp(ops: Ops, x: Value) -> tuple[Value, Value]:
    normal, exponent = _normalized(ops, x)
    mantissa = ((normal.bits & ~F32.infinity_bits) | ops.const(0.5, F32).bits).bitcast(F32)
    is_regular = (abs(x) > 0.0) & (abs(x) < math.inf)
    return ops.select(is_regular, mantissa, x), ops.select(is_regular, exponent + 1, 0)


def _modf(ops: Ops, x: Value) -> tuple[Value, Value]:
    whole = ops.call("trunc", x)
    return with_sign(ops.select(abs(x).eq(math.inf), 0.0, _instruction("sub_rn", ops, abs(x), abs(whole))), x), whole


def _rsqrt_rn(ops: Ops, x: Value) -> Value:
    """No result is subnormal, so scaling the argument is enough."""
    is_subnormal = abs(x) < F32.min_normal
    result = ops.call("rsqrt_rn", ops.select(is_subnormal, x * 2.0**24, x))
    return ops.select(is_subnormal, result * 2.0**12, result)


_BY_FUNCTION: dict[str, Recipe] = {
    **{name: partial(_instruction, name) for name in OPCODES},
    **{f"div_{mode}": partial(_directed_division, mode) for mode in ROUNDINGS if mode != "rn"},
    "fmod": remainders.fmod,
    "remainder": lambda ops, x, y: remainders.remquo(ops, x, y)[0],
    "remquo": remainders.remquo,
    "modf": _modf,
    "fdim": _fdim,
    "nextafter": sixteen_bit.nextafter,
    "ldexp": _ldexp,
    "scalbn": _ldexp,
    "frexp": _frexp,
    "ilogb": _ilogb,
    "logb": _logb,
    "rsqrt_rn": _rsqrt_rn,
}

HARMED_BY_FLUSHING: dict[str, Recipe] = {
    str(symbol(FUNCTIONS[name], signature)): recipe
    for name, recipe in _BY_FUNCTION.items()
    for signature in FUNCTIONS[name].signatures
    if signature.dtype == F32 or name.startswith("double2float")
}
