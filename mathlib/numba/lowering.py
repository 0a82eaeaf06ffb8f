"""Programs and their arguments as the LLVM IR that NVVM accepts."""

from __future__ import annotations

from collections.abc import Sequence

from llvmlite import ir

from mathlib.catalog import Signature
from mathlib.core.floats import round_to
from mathlib.core.formats import BF16, F16, F32, SIXTEEN_BIT, DType, Format
from mathlib.dispatch import clamp_limits
from mathlib.ir import Ops, Value, trace
from mathlib.ir.llvm import Emitter
from mathlib.numba.arguments import Argument

_FIRST_SM_WITH_BFLOAT16 = 80


class NvvmEmitter(Emitter):
    """NVVM reads LLVM 7, which has no `fneg`, and does not accept the type `half`."""

    def __init__(self, builder: ir.IRBuilder, sm: int) -> None:
        super().__init__(builder)
        self._sm = sm

    def to_float32(self, bits: ir.Value, dtype: DType) -> ir.Value:
        return self._unary("cvt.f32.f16", bits, F16, F32) if dtype == F16 else super().to_float32(bits, dtype)

    def to_16_bit(self, value: ir.Value, dtype: DType) -> ir.Value:
        if dtype == BF16 and self._sm < _FIRST_SM_WITH_BFLOAT16:
            return super().to_16_bit(value, dtype)
        return self._unary(f"cvt.rn.{'f16' if dtype == F16 else 'bf16'}.f32", value, F32, dtype)

    def absolute(self, value: ir.Value, dtype: DType) -> ir.Value:
        return self._unary(f"abs.f{dtype.bits}", value, dtype, dtype)

    def negate(self, value: ir.Value) -> ir.Value:
        if isinstance(value.type, ir.FloatType):
            return self._unary("neg.f32", value, F32, F32)
        return self.builder.fsub(value.type(-0.0), value)

    def arguments(self, given: Sequence[Argument], values: Sequence[ir.Value], signature: Signature) -> list[ir.Value]:
        """The values of a call, converted to the types of its overload. A constant's value is not read."""

        def convert(ops: Ops, *variables: Value) -> list[Value]:
            remaining = iter(variables)
            return [
                _converted(ops, next(remaining), signature, position)
                if isinstance(arg, DType)
                else _constant(ops, arg, signature.args[position])
                for position, arg in enumerate(given)
            ]

        variables = [(arg, value) for arg, value in zip(given, values, strict=True) if isinstance(arg, DType)]
        return self.emit(trace(convert, [dtype for dtype, _ in variables]), [value for _, value in variables])

    def _unary(self, instruction: str, value: ir.Value, source: DType, result: DType) -> ir.Value:
        program = trace(lambda ops, x: ops.ptx(f"{instruction} $0, $1;", [x], result), [source])
        return self.ptx(program.operations[0], [value])


def _constant(ops: Ops, number: float, dtype: DType) -> Value:
    return ops.const(float(round_to(float(number), dtype)) if isinstance(dtype, Format) else number, dtype)


def _converted(ops: Ops, value: Value, signature: Signature, position: int) -> Value:
    wanted = signature.args[position]
    if limits := clamp_limits(signature, position, value.dtype):
        lowest, highest = limits
        value = ops.select(value < lowest, lowest, ops.select(value > highest, highest, value))
    if wanted in SIXTEEN_BIT and value.dtype != wanted:
        value = value.to(F32)
    return value.to(wanted)
