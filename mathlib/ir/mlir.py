"""Translate a `Program` into MLIR's arith, math, scf and llvm dialects.

Each compiler bundles its own MLIR, so the caller passes its `ir` module. Operations are made by name, which needs no
other module. No operation has a fast-math flag.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from mathlib.core.formats import BF16, F16, F32, F64, SIXTEEN_BIT, DType, Format
from mathlib.ir.llvm import Substitute, in_place_of, is_signed
from mathlib.ir.program import Block, Operation, Program, Var

MlirValue = Any
CallSymbol = Callable[[str, Any, Sequence[MlirValue]], MlirValue]
"""`call(symbol, result_type, args)` declares and calls a vendor's function, in the way that the compiler links them."""

_FLOAT_TYPES: dict[DType, str] = {F16: "F16Type", BF16: "BF16Type", F32: "F32Type", F64: "F64Type"}
_FLOAT_OPS = {op: f"arith.{op}f" for op in ("add", "sub", "mul", "div", "neg")} | {
    "abs": "math.absf",
    "fma": "math.fma",
}
_INTEGER_OPS = {op: f"arith.{op}i" for op in ("add", "sub", "mul", "and", "or", "xor", "shl")}
_SIGNED_OPS = _INTEGER_OPS | {"shr": "arith.shrsi", "quotient": "arith.divsi"}
_UNSIGNED_OPS = _INTEGER_OPS | {"shr": "arith.shrui", "quotient": "arith.divui"}
_INTRINSICS = {"llvm.minnum.f32": "llvm.intr.minnum", "llvm.maxnum.f32": "llvm.intr.maxnum"}

# The values of arith's CmpFPredicate (olt, ole, oeq, une) and CmpIPredicate.
_FLOAT_PREDICATES = {"lt": 4, "le": 5, "eq": 1, "ne": 13}
_SIGNED_PREDICATES = {"lt": 2, "le": 3, "eq": 0, "ne": 1}
_UNSIGNED_PREDICATES = {"lt": 6, "le": 7, "eq": 0, "ne": 1}


class MlirTranslator:
    """Appends programs at the current insertion point. They may call no symbol that has a pointer for a result."""

    def __init__(self, ir: ModuleType, call: CallSymbol, substitute: Substitute | None = None) -> None:
        self._ir, self._call, self._substitute = ir, call, substitute
        self._values: dict[Var, MlirValue] = {}

    def emit(self, program: Program, args: Sequence[MlirValue]) -> list[MlirValue]:
        """The arguments and results have the types that `type_of` gives."""
        return MlirTranslator(self._ir, self._call, self._substitute)._block(program, *args)

    def type_of(self, dtype: DType) -> Any:
        """A narrow format is held as its code."""
        if dtype in _FLOAT_TYPES:
            return getattr(self._ir, _FLOAT_TYPES[dtype]).get()
        return self._ir.IntegerType.get_signless(dtype.storage.bits if isinstance(dtype, Format) else dtype.bits)

    def create(self, name: str, result: Any, operands: Sequence[MlirValue], **attributes: Any) -> MlirValue:
        return self._ir.Operation.create(name, [result], list(operands), attributes).results[0]

    def bitcast(self, value: MlirValue, wanted: Any) -> MlirValue:
        return value if value.type == wanted else self.create("arith.bitcast", wanted, [value])

    def _block(self, block: Block, *args: MlirValue) -> list[MlirValue]:
        return block.run(self._operation, self._values, *args)

    def _operation(self, operation: Operation, args: list[MlirValue]) -> list[MlirValue]:
        if operation.blocks:
            return self._control(operation, args)
        op, dtype, sources = operation.op, operation.results[0].dtype, [var.dtype for var in operation.operands]
        wanted = self.type_of(dtype)
        match op:
            case "const":  # by way of the bits, so that NaN payloads survive
                bits, holder = int(operation.detail or 0), self.type_of(dtype.storage if dtype.bits > 1 else dtype)
                value = self._ir.IntegerAttr.get(holder, bits - (bits >> (holder.width - 1) << holder.width))
                return [self.bitcast(self.create("arith.constant", holder, [], value=value), wanted)]
            case "select":
                return [self.create("arith.select", wanted, args)]
            case "bitcast":
                return [self.bitcast(args[0], wanted)]
            case "ptx":
                return [self._ptx(operation, args)]
            case "extern" if (symbol := str(operation.detail)) in _INTRINSICS:
                return [self.create(_INTRINSICS[symbol], wanted, args)]
            case "extern":
                return [self._call(str(operation.detail), wanted, args)]
        if self._substitute and (instead := in_place_of(self._substitute, op, dtype, *sources)).results:
            return MlirTranslator(self._ir, self._call).emit(instead, args)
        if op == "convert":
            return [self.create(_conversion(sources[0], dtype), wanted, args)]
        return [self._arithmetic(op, args, sources[0], wanted)]

    def _arithmetic(self, op: str, args: list[MlirValue], dtype: DType, wanted: Any) -> MlirValue:
        if isinstance(dtype, Format):
            names, compare, predicates = _FLOAT_OPS, "arith.cmpf", _FLOAT_PREDICATES
        elif is_signed(dtype):
            names, compare, predicates = _SIGNED_OPS, "arith.cmpi", _SIGNED_PREDICATES
        else:
            names, compare, predicates = _UNSIGNED_OPS, "arith.cmpi", _UNSIGNED_PREDICATES
        if op not in predicates:
            return self.create(names[op], wanted, args)
        predicate = self._ir.IntegerAttr.get(self._ir.IntegerType.get_signless(64), predicates[op])
        return self.create(compare, wanted, args, predicate=predicate)

    def _ptx(self, operation: Operation, args: list[MlirValue]) -> MlirValue:
        """A 16-bit float crosses inline assembly as an integer."""

        def register(var: Var) -> Any:
            return self.type_of(var.dtype.storage if var.dtype in SIXTEEN_BIT else var.dtype)

        (result,), text = operation.results, self._ir.StringAttr.get
        value = self.create(
            "llvm.inline_asm",
            register(result),
            list(map(self.bitcast, args, map(register, operation.operands))),
            asm_string=text(operation.detail),
            constraints=text("=" + ",".join(operation.registers)),
        )
        return self.bitcast(value, self.type_of(result.dtype))

    def _control(self, operation: Operation, args: list[MlirValue]) -> list[MlirValue]:
        """An `if` or a `while`, which scf calls the same."""
        ir, types = self._ir, [self.type_of(var.dtype) for var in operation.results]
        made = ir.Operation.create(f"scf.{operation.op}", types, args, regions=2)
        for region, block in zip(made.regions, operation.blocks, strict=True):
            body = region.blocks.append(*(self.type_of(var.dtype) for var in block.params))
            with ir.InsertionPoint(body):
                results = self._block(block, *body.arguments)
                if operation.op == "while" and block is operation.blocks[0]:
                    ir.Operation.create("scf.condition", [], [*results, *body.arguments])
                else:
                    ir.Operation.create("scf.yield", [], results)
        return list(made.results)


def _conversion(source: DType, destination: DType) -> str:
    widens = destination.bits > source.bits
    if isinstance(source, Format) and isinstance(destination, Format):
        return "arith.extf" if widens else "arith.truncf"
    if isinstance(source, Format):  # Out of range this gives poison, which a recipe may only select away.
        return "arith.fptosi" if is_signed(destination) else "arith.fptoui"
    if isinstance(destination, Format):
        return "arith.sitofp" if is_signed(source) else "arith.uitofp"
    if widens:
        return "arith.extsi" if is_signed(source) else "arith.extui"
    return "arith.trunci" if destination.bits < source.bits else "arith.bitcast"
