"""Programs and their arguments as the LLVM IR that NVVM accepts."""

from __future__ import annotations

from collections.abc import Sequence

from llvmlite import ir

from mathlib.catalog import Signature
from mathlib.catalog.numbers import Argument
from mathlib.core.floats import round_to
from mathlib.core.formats import F16, F32, F64, SIXTEEN_BIT, U32, DType, Format
from mathlib.dispatch import clamp_limits
from mathlib.ir import Ops, Value, trace
from mathlib.ir.llvm import Emitter

_FIRST_SM_WITH_BFLOAT16 = 80
_RELATIONS = {"lt": "lt", "le": "le", "eq": "eq", "ne": "neu"}
_CONVERSIONS: dict[tuple[DType, DType], str] = {
    (F16, F32): "cvt.f32.f16",
    (F32, F16): "cvt.rn.f16.f32",
    (F32, F64): "cvt.f64.f32",
    (F64, F32): "cvt.rn.f32.f64",
}


class NvvmEmitter(Emitter):
    """NVVM reads LLVM 7, which has no `fneg`, and does not accept the type `half`.

    float32 is spelled in PTX, so that `ftz` reaches only the vendor's functions, as it does in Triton and C++.
    """

    def __init__(self, builder: ir.IRBuilder, sm: int) -> None:
        super().__init__(builder)
        self._sm = sm

    def to_16_bit(self, value: ir.Value, dtype: DType) -> ir.Value:
        if self._sm < _FIRST_SM_WITH_BFLOAT16:
            return super().to_16_bit(value, dtype)
        return self._instruction("cvt.rn.bf16.f32", [value], F32, dtype)

    def convert(self, value: ir.Value, source: DType, destination: DType) -> ir.Value:
        if opcode := _CONVERSIONS.get((source, destination)):
            return self._instruction(opcode, [value], source, destination)
        return super().convert(value, source, destination)

    def float_operation(self, op: str, args: list[ir.Value], dtype: DType) -> ir.Value:
        if dtype == F32 and op in _RELATIONS:
            statement = f"{{.reg .pred p; setp.{_RELATIONS[op]}.f32 p, $1, $2; selp.u32 $0, 1, 0, p;}}"
            truth = self._statement(statement, args, F32, U32)
            return self.builder.icmp_unsigned("!=", truth, truth.type(0))
        if op == "abs" or (dtype == F32 and op != "div"):
            return self._instruction(f"{'fma.rn' if op == 'fma' else op}.f{dtype.bits}", args, dtype, dtype)
        return super().float_operation(op, args, dtype)

    def negate(self, value: ir.Value) -> ir.Value:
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

    def _instruction(self, opcode: str, args: Sequence[ir.Value], source: DType, result: DType) -> ir.Value:
        return self._statement(f"{opcode} {', '.join(f'${k}' for k in range(len(args) + 1))};", args, source, result)

    def _statement(self, text: str, args: Sequence[ir.Value], source: DType, result: DType) -> ir.Value:
        program = trace(lambda ops, *values: ops.ptx(text, values, result), [source] * len(args))
        return self.ptx(program.operations[0], args)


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
