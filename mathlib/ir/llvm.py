"""Translate a `Program` into LLVM IR.

16-bit floats are held as i16, because some consumers (NVVM) have no type for them. Integers have no sign in LLVM, so
each operation takes it from the variable's type.
"""

from __future__ import annotations

from collections.abc import Sequence

from llvmlite import ir

from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import F16, F32, F64, SIXTEEN_BIT, DType, Format, Integer
from mathlib.ir.program import Block, Operation, Program, Var

__all__ = ["Emitter"]

_I16, _I32 = ir.IntType(16), ir.IntType(32)
_FLOAT_TYPES: dict[DType, ir.Type] = {F32: ir.FloatType(), F64: ir.DoubleType()}
_COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}
_FLOAT_METHODS = {"add": "fadd", "sub": "fsub", "mul": "fmul"}
_INTEGER_METHODS = {"add": "add", "sub": "sub", "mul": "mul", "and": "and_", "or": "or_", "xor": "xor", "shl": "shl"}


def _is_signed(dtype: DType) -> bool:
    return isinstance(dtype, Integer) and dtype.signed


class Emitter:
    """Appends programs at a builder's position. The public methods other than `emit` are hooks for subclasses."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder
        self._values: dict[Var, ir.Value] = {}

    def emit(self, program: Program, args: Sequence[ir.Value]) -> list[ir.Value]:
        """The program's results. Arguments and results have the types that `type_of` gives."""
        return self._block(program, args)

    def type_of(self, dtype: DType) -> ir.Type:
        return _FLOAT_TYPES.get(dtype) or ir.IntType(dtype.bits)

    def declare(self, name: str, result: ir.Type, params: Sequence[ir.Type]) -> ir.Function:
        module = self.builder.module
        return module.globals.get(name) or ir.Function(module, ir.FunctionType(result, params), name)

    def call(self, name: str, result: ir.Type, args: Sequence[ir.Value]) -> ir.Value:
        return self.builder.call(self.declare(name, result, [arg.type for arg in args]), args)

    def to_float32(self, bits: ir.Value, dtype: DType) -> ir.Value:
        """The float32 value of a 16-bit float."""
        b = self.builder
        if dtype == F16:
            return b.fpext(b.bitcast(bits, ir.HalfType()), ir.FloatType())
        return b.bitcast(b.shl(b.zext(bits, _I32), _I32(16)), ir.FloatType())

    def to_16_bit(self, value: ir.Value, dtype: DType) -> ir.Value:
        """A float32 rounded to the nearest 16-bit float."""
        b = self.builder
        if dtype == F16:
            return b.bitcast(b.fptrunc(value, ir.HalfType()), _I16)
        bits = b.bitcast(value, _I32)
        is_odd = b.and_(b.lshr(bits, _I32(16)), _I32(1))
        rounded = b.trunc(b.lshr(b.add(b.add(bits, _I32(0x7FFF)), is_odd), _I32(16)), _I16)
        return b.select(b.fcmp_unordered("uno", value, value), _I16(0x7FFF), rounded)

    def divide(self, dividend: ir.Value, divisor: ir.Value) -> ir.Value:
        return self.builder.fdiv(dividend, divisor)

    def quotient(self, dividend: ir.Value, divisor: ir.Value, dtype: DType) -> ir.Value:
        return (self.builder.sdiv if _is_signed(dtype) else self.builder.udiv)(dividend, divisor)

    def fma(self, operands: Sequence[ir.Value], dtype: DType) -> ir.Value:
        return self.call(f"llvm.fma.f{dtype.bits}", self.type_of(dtype), operands)

    def absolute(self, value: ir.Value, dtype: DType) -> ir.Value:
        return self.call(f"llvm.fabs.f{dtype.bits}", value.type, [value])

    def negate(self, value: ir.Value) -> ir.Value:
        return self.builder.fneg(value)

    def slot(self, dtype: DType) -> ir.Value:
        """A pointer through which a vendor function can give a result."""
        with self.builder.goto_entry_block():
            self.builder.position_at_start(self.builder.function.entry_basic_block)
            return self.builder.alloca(self.type_of(dtype))

    def extern(self, operation: Operation, args: Sequence[ir.Value]) -> list[ir.Value]:
        """Call the vendor's symbol. float16 crosses the call as `half`."""
        b = self.builder
        symbol, types = str(operation.detail), [var.dtype for var in operation.results]
        passed = [
            b.bitcast(arg, ir.HalfType()) if var.dtype == F16 else arg
            for arg, var in zip(args, operation.operands, strict=True)
        ]
        returns = self.returns_result(symbol)
        slots = [self.slot(dtype) for dtype in types[returns:]]
        if not returns:
            self.call(symbol, ir.VoidType(), passed + slots)
            first = []
        elif types[0] == F16:
            first = [b.bitcast(self.call(symbol, ir.HalfType(), passed + slots), _I16)]
        else:
            first = [self.call(symbol, self.type_of(types[0]), passed + slots)]
        return first + [b.load(slot) for slot in slots]

    def returns_result(self, symbol: str) -> bool:
        """False for the symbols that give every result through a pointer."""
        return not symbol.startswith(("__nv_sincos", "__nv_fast_sincos"))

    def ptx(self, operation: Operation, args: Sequence[ir.Value]) -> ir.Value:
        (result,) = operation.results
        constraints = "=" + ",".join(self._register_class(var.dtype) for var in (result, *operation.operands))
        signature = ir.FunctionType(self.type_of(result.dtype), [arg.type for arg in args])
        return self.builder.asm(signature, str(operation.detail), constraints, args, side_effect=False)

    @staticmethod
    def _register_class(dtype: DType) -> str:
        return ({32: "f", 64: "d"} if dtype in _FLOAT_TYPES else {1: "b", 16: "h", 32: "r", 64: "l"})[dtype.bits]

    def _block(self, block: Block, args: Sequence[ir.Value] = ()) -> list[ir.Value]:
        self._values.update(zip(block.params, args, strict=True))
        for operation in block.operations:
            results = self._operation(operation, [self._values[var] for var in operation.operands])
            self._values.update(zip(operation.results, results, strict=True))
        return [self._values[var] for var in block.results]

    def _operation(self, operation: Operation, args: list[ir.Value]) -> list[ir.Value]:
        match operation.op:
            case "extern":
                return self.extern(operation, args)
            case "if":
                return self._if(operation, args[0])
            case "while":
                return self._while(operation, args)
            case "ptx":
                return [self.ptx(operation, args)]
            case "const":
                return [self._constant(int(operation.detail or 0), operation.results[0].dtype)]
            case "select":
                return [self.builder.select(*args)]
            case "bitcast":
                return [self.builder.bitcast(args[0], self.type_of(operation.results[0].dtype))]
            case "convert":
                return [self.convert(args[0], operation.operands[0].dtype, operation.results[0].dtype)]
        dtype = operation.operands[0].dtype
        emit = self.float_operation if isinstance(dtype, Format) else self._integer_operation
        return [emit(operation.op, args, dtype)]

    def _constant(self, bits: int, dtype: DType) -> ir.Value:
        # By way of the bits, so that NaN payloads survive.
        return self.builder.bitcast(ir.IntType(dtype.bits)(bits), self.type_of(dtype))

    def float_operation(self, op: str, args: list[ir.Value], dtype: DType) -> ir.Value:
        if op in _COMPARISONS:
            compare = self.builder.fcmp_unordered if op == "ne" else self.builder.fcmp_ordered
            return compare(_COMPARISONS[op], *args)
        match op:
            case "div":
                return self.divide(*args)
            case "fma":
                return self.fma(args, dtype)
            case "neg":
                return self.negate(args[0])
            case "abs":
                return self.absolute(args[0], dtype)
        if op not in _FLOAT_METHODS:
            raise UnsupportedError(f"a recipe cannot apply {op} to {dtype}")
        return getattr(self.builder, _FLOAT_METHODS[op])(*args)

    def _integer_operation(self, op: str, args: list[ir.Value], dtype: DType) -> ir.Value:
        b, signed = self.builder, _is_signed(dtype)
        if op in _COMPARISONS:
            return (b.icmp_signed if signed else b.icmp_unsigned)(_COMPARISONS[op], *args)
        if op == "shr":
            return (b.ashr if signed else b.lshr)(*args)
        if op == "quotient":
            return self.quotient(args[0], args[1], dtype)
        if op not in _INTEGER_METHODS:
            raise UnsupportedError(f"a recipe cannot apply {op} to {dtype}")
        return getattr(b, _INTEGER_METHODS[op])(*args)

    def convert(self, value: ir.Value, source: DType, destination: DType) -> ir.Value:
        b, wanted = self.builder, self.type_of(destination)
        if source in SIXTEEN_BIT:
            return self.to_float32(value, source)
        if destination in SIXTEEN_BIT:
            return self.to_16_bit(value, destination)
        if isinstance(source, Format) and isinstance(destination, Format):
            return (b.fpext if destination.bits > source.bits else b.fptrunc)(value, wanted)
        if isinstance(source, Format):
            return self.truncate(value, source, destination)
        if isinstance(destination, Format):
            return (b.sitofp if _is_signed(source) else b.uitofp)(value, wanted)
        if destination.bits > source.bits:
            return (b.sext if _is_signed(source) else b.zext)(value, wanted)
        return b.trunc(value, wanted)

    def truncate(self, value: ir.Value, source: DType, destination: DType) -> ir.Value:
        """A float to an integer. Out of range this gives poison, which a recipe may only select away."""
        convert = self.builder.fptosi if _is_signed(destination) else self.builder.fptoui
        return convert(value, self.type_of(destination))

    def _if(self, operation: Operation, condition: ir.Value) -> list[ir.Value]:
        b = self.builder
        sides, merge = [b.append_basic_block("then"), b.append_basic_block("else")], b.append_basic_block("merge")
        b.cbranch(condition, *sides)
        arrivals = []
        for side, block in zip(sides, operation.blocks, strict=True):
            b.position_at_end(side)
            arrivals.append((self._block(block), b.block))
            b.branch(merge)
        b.position_at_end(merge)
        results = [b.phi(self.type_of(var.dtype)) for var in operation.results]
        for values, origin in arrivals:
            self._arrive(results, values, origin)
        return results

    def _while(self, operation: Operation, first: list[ir.Value]) -> list[ir.Value]:
        b, (test, advance) = self.builder, operation.blocks
        before = b.block
        head, body, after = (b.append_basic_block(name) for name in ("test", "step", "done"))
        b.branch(head)
        b.position_at_end(head)
        state = [b.phi(value.type) for value in first]
        self._arrive(state, first, before)
        b.cbranch(self._block(test, state)[0], body, after)
        b.position_at_end(body)
        self._arrive(state, self._block(advance, state), b.block)
        b.branch(head)
        b.position_at_end(after)
        return state

    @staticmethod
    def _arrive(phis: Sequence[ir.PhiInstr], values: Sequence[ir.Value], origin: ir.Block) -> None:
        for phi, value in zip(phis, values, strict=True):
            phi.add_incoming(value, origin)
