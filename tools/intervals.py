"""Run a float32 program on intervals, with each approximate instruction anywhere within its documented error.

The errors of NVIDIA's instructions are those of the PTX ISA 9.1, section 9.7.3. AMD documents 1 ULP for v_exp_f32,
v_log_f32, v_rcp_f32 and v_sqrt_f32; twice that is allowed. Both give the usual results at zeros and infinities.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from mathlib.core.floats import Array, round_to, same_bits, to_float64
from mathlib.core.formats import BOOL, F32, DType, Format
from mathlib.ir import Operation, Program, Var

Interval = tuple[Array, Array]
"""The two ends, in either order."""


@dataclass(frozen=True)
class Approximation:
    exact: Callable[[Array], Array]
    error: Callable[[Array, Array], Array]
    """Absolute, from the argument and the exact result."""
    flushes: bool = True


def _relative(bits: float) -> Callable[[Array, Array], Array]:
    return lambda x, y: np.abs(y) * 2.0**-bits


def _lg2_error(x: Array, y: Array) -> Array:
    return np.where((x > 0.5) & (x < 2), 1, np.abs(y)) * 2.0**-22


def _tanh_error(x: Array, y: Array) -> Array:
    return np.abs(y) * 2.0**-11


_APPROXIMATIONS = {
    "ex2.approx.ftz.f32": Approximation(np.exp2, _relative(21.4)),  # 2 steps from the rounded result
    "lg2.approx.ftz.f32": Approximation(np.log2, _lg2_error),
    "lg2.approx.f32": Approximation(np.log2, _lg2_error, flushes=False),
    "rcp.approx.ftz.f32": Approximation(np.reciprocal, _relative(22)),  # 1 step
    "sqrt.approx.ftz.f32": Approximation(np.sqrt, _relative(23)),
    "tanh.approx.f32": Approximation(np.tanh, _tanh_error, flushes=False),
    "__ocml_native_exp2_f32": Approximation(np.exp2, _relative(22)),
    "__ocml_native_log2_f32": Approximation(np.log2, _relative(22)),
    "__ocml_native_recip_f32": Approximation(np.reciprocal, _relative(22)),
    "__ocml_native_sqrt_f32": Approximation(np.sqrt, _relative(22)),
}


def _fma(a: Array, b: Array, c: Array) -> Array:
    """The product is exact in float64. The sum is rounded to odd, which makes the second rounding harmless."""
    exact, addend = to_float64(a) * to_float64(b), to_float64(c)
    total = exact + addend
    part = total - exact
    lost = (exact - (total - part)) + (addend - part)
    is_even = total.view(np.int64) & 1 == 0
    odd = np.where(is_even & np.isfinite(total) & (lost != 0), np.nextafter(total, lost * np.inf), total)
    return odd.astype(np.float32)


_ARITHMETIC: dict[str, Callable[..., Array]] = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_ARITHMETIC |= {"fma": _fma, "add.rn.f32": operator.add, "mul.rn.f32": operator.mul, "min.f32": np.fmin}
_MONOTONE: dict[str, Callable[..., Array]] = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_MONOTONE |= {"shl": operator.lshift, "shr": operator.rshift, "neg": operator.neg, "abs": np.abs, "select": np.where}
_MONOTONE |= {"lt": operator.lt, "le": operator.le, "eq": operator.eq, "ne": operator.ne}


def _hull(values: Sequence[Array]) -> Interval:
    """A NaN among numbers goes to one end, so that it is noticed."""
    agree = reduce(operator.and_, (same_bits(values[0], value) for value in values))
    return np.where(agree, values[0], reduce(np.minimum, values)), np.where(agree, values[0], reduce(np.fmax, values))


def _flushed(values: Array) -> Array:
    return np.where(np.abs(values) < F32.min_normal, values * 0, values)


def _approximate(model: Approximation, argument: Interval, exact: bool) -> Interval:
    ends = []
    for x in map(to_float64, map(_flushed, argument) if model.flushes else argument):
        y = model.exact(x)
        error = np.where(np.isfinite(x) & (x != 0) & np.isfinite(y) & (not exact), model.error(x, y), 0)
        ends += [np.where(error == 0, y, y + side * error).astype(np.float32) for side in (-1, 1)]
    return _hull(list(map(_flushed, ends)) if model.flushes else ends)


def _convert(values: Array, dtype: DType) -> Array:
    return round_to(values, dtype) if isinstance(dtype, Format) else values.astype(dtype.numpy)


def _step(operation: Operation, operands: Sequence[Interval], size: int, exact: bool) -> Interval:
    dtype = operation.results[0].dtype
    name = str(operation.detail).split()[0] if operation.op in ("ptx", "extern") else operation.op
    if name in _APPROXIMATIONS:
        return _approximate(_APPROXIMATIONS[name], operands[0], exact)
    if name in _ARITHMETIC and dtype == F32:
        return _hull([_ARITHMETIC[name](*corner) for corner in product(*operands)])
    if name == "const":
        constant = np.full(size, operation.detail, dtype.storage.numpy).view(bool if dtype == BOOL else dtype.numpy)
        return constant, constant
    # The recipes apply the rest to an uncertain value only where they keep or reverse its order.
    casts = {"bitcast": lambda end: end.view(dtype.numpy), "convert": lambda end: _convert(end, dtype)}
    first, second = map((_ARITHMETIC | _MONOTONE | casts)[name], *operands)
    return first, second


def enclose(program: Program, inputs: Array, exact: bool = False) -> Interval:
    """Arrays between which each result lies. With `exact`, the approximations are correctly rounded instead."""
    values: dict[Var, Interval] = {program.params[0]: (inputs, inputs)}
    with np.errstate(all="ignore"):
        for operation in program.operations:
            values[operation.results[0]] = _step(
                operation, [values[var] for var in operation.operands], inputs.size, exact
            )
    return values[program.results[0]]
