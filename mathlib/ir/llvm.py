"""Translate a `Program` into LLVM IR.

16-bit floats are held as i16, because some consumers (NVVM) have no type for them. Integers have no sign in LLVM, so
each operation takes it from the variable's type.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from llvmlite import ir

from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import BF16, F16, F32, F64, DType, Format, Integer
from mathlib.ir import software
from mathlib.ir.ops import Value, trace
from mathlib.ir.program import Block, Operation, Program, Var

Substitute = Callable[..., Value | None]
"""`substitute(op, result_type, *operands)` traces what a consumer needs in place of an operation, or gives None."""

_FLOAT_TYPES: dict[DType, ir.Type] = {F32: ir.FloatType(), F64: ir.DoubleType()}
_COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}
_FLOAT_METHODS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "neg": "fneg"}
_INTEGER_METHODS = {"add": "add", "sub": "sub", "mul": "mul", "and": "and_", "or": "or_", "xor": "xor", "shl": "shl"}
_SIGNED_METHODS = _INTEGER_METHODS | {"shr": "ashr", "quotient": "sdiv"}
_UNSIGNED_METHODS = _INTEGER_METHODS | {"shr": "lshr", "quotient": "udiv"}


def emit(
    builder: ir.IRBuilder, program: Program, args: Sequence[ir.Value], substitute: Substitute | None = None
) -> list[ir.Value]:
    """Append the program at the builder's position. Its arguments and results have the types that `type_of` gives."""
    return _Emitter(builder, substitute).block(program, *args)


def type_of(dtype: DType) -> ir.Type:
    return _FLOAT_TYPES.get(dtype) or ir.IntType(dtype.bits)


def is_signed(dtype: DType) -> bool:
    return isinstance(dtype, Integer) and dtype.signed


@cache
def in_place_of(substitute: Substitute, op: str, result: DType, *operands: DType) -> Program:
    """It has no results if the operation stays."""
    return trace(lambda _, *args: [y for y in [substitute(op, result, *args)] if y is not None], operands)


class _Emitter:
    def __init__(self, builder: ir.IRBuilder, substitute: Substitute | None) -> None:
        self.builder = builder
        self._substitute = substitute
        self._values: dict[Var, ir.Value] = {}

    def block(self, block: Block, *args: ir.Value) -> list[ir.Value]:
        return block.run(self._operation, self._values, *args)

    def _operation(self, operation: Operation, args: list[ir.Value]) -> list[ir.Value]:
        b, op, dtype = self.builder, operation.op, operation.results[0].dtype
        match op:
            case "extern":
                return self._extern(operation, args)
            case "if":
                return self._if(operation, args[0])
            case "while":
                return self._while(operation, args)
            case "ptx":
                signature = ir.FunctionType(type_of(dtype), [arg.type for arg in args])
                return [
                    b.asm(signature, operation.detail, "=" + ",".join(operation.registers), args, side_effect=False)
                ]
            case "const":  # by way of the bits, so that NaN payloads survive
                return [b.bitcast(ir.IntType(dtype.bits)(operation.detail or 0), type_of(dtype))]
            case "select":
                return [b.select(*args)]
            case "bitcast":
                return [b.bitcast(args[0], type_of(dtype))]
        sources = [var.dtype for var in operation.operands]
        if self._substitute and (instead := in_place_of(self._substitute, op, dtype, *sources)).results:
            return emit(b, instead, args)
        return [
            self._convert(args[0], sources[0], dtype) if op == "convert" else self._arithmetic(op, args, sources[0])
        ]

    def _call(self, name: str, result: ir.Type, args: Sequence[ir.Value]) -> ir.Value:
        module, kind = self.builder.module, ir.FunctionType(result, [arg.type for arg in args])
        return self.builder.call(module.globals.get(name) or ir.Function(module, kind, name), args)

    def _extern(self, operation: Operation, args: Sequence[ir.Value]) -> list[ir.Value]:
        """float16 crosses the call as `half`."""
        b, first = self.builder, operation.results[0].dtype
        typed = zip(args, operation.operands, strict=True)
        passed = [b.bitcast(arg, ir.HalfType()) if var.dtype == F16 else arg for arg, var in typed]
        slots = [self._slot(var.dtype) for var in operation.results[operation.returned :]]
        result = ir.VoidType() if not operation.returned else ir.HalfType() if first == F16 else type_of(first)
        call = self._call(str(operation.detail), result, passed + slots)
        return [*([b.bitcast(call, type_of(first))] if operation.returned else []), *map(b.load, slots)]

    def _slot(self, dtype: DType) -> ir.Value:
        """A pointer through which a vendor function can give a result."""
        with self.builder.goto_entry_block():
            self.builder.position_at_start(self.builder.function.entry_basic_block)
            return self.builder.alloca(type_of(dtype))

    def _arithmetic(self, op: str, args: list[ir.Value], dtype: DType) -> ir.Value:
        b = self.builder
        if isinstance(dtype, Format):
            methods, compare = _FLOAT_METHODS, b.fcmp_unordered if op == "ne" else b.fcmp_ordered
        elif is_signed(dtype):
            methods, compare = _SIGNED_METHODS, b.icmp_signed
        else:
            methods, compare = _UNSIGNED_METHODS, b.icmp_unsigned
        if op in _COMPARISONS:
            return compare(_COMPARISONS[op], *args)
        if op in ("fma", "abs") and isinstance(dtype, Format):
            return self._call(f"llvm.{'fabs' if op == 'abs' else op}.f{dtype.bits}", type_of(dtype), args)
        if op not in methods:
            raise UnsupportedError(f"a recipe cannot apply {op} to {dtype}")
        return getattr(b, methods[op])(*args)

    def _convert(self, value: ir.Value, source: DType, destination: DType) -> ir.Value:
        b, wanted = self.builder, type_of(destination)
        if BF16 in (source, destination):
            recipe = software.widen if source == BF16 else software.to_bfloat16
            return emit(b, trace(lambda _, x: recipe(x), [source]), [value])[0]
        if source == F16:
            return b.fpext(b.bitcast(value, ir.HalfType()), wanted)
        if destination == F16:
            return b.bitcast(b.fptrunc(value, ir.HalfType()), wanted)
        if isinstance(source, Format) and isinstance(destination, Format):
            return (b.fpext if destination.bits > source.bits else b.fptrunc)(value, wanted)
        if isinstance(source, Format):  # Out of range this gives poison, which a recipe may only select away.
            return (b.fptosi if is_signed(destination) else b.fptoui)(value, wanted)
        if isinstance(destination, Format):
            return (b.sitofp if is_signed(source) else b.uitofp)(value, wanted)
        if destination.bits > source.bits:
            return (b.sext if is_signed(source) else b.zext)(value, wanted)
        return b.trunc(value, wanted)

    def _if(self, operation: Operation, condition: ir.Value) -> list[ir.Value]:
        b = self.builder
        sides, merge = [b.append_basic_block("then"), b.append_basic_block("else")], b.append_basic_block("merge")
        b.cbranch(condition, *sides)
        arrivals = []
        for side, block in zip(sides, operation.blocks, strict=True):
            b.position_at_end(side)
            arrivals.append((self.block(block), b.block))
            b.branch(merge)
        b.position_at_end(merge)
        results = [b.phi(type_of(var.dtype)) for var in operation.results]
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
        b.cbranch(self.block(test, *state)[0], body, after)
        b.position_at_end(body)
        self._arrive(state, self.block(advance, *state), b.block)
        b.branch(head)
        b.position_at_end(after)
        return state

    @staticmethod
    def _arrive(phis: Sequence[ir.PhiInstr], values: Sequence[ir.Value], origin: ir.Block) -> None:
        for phi, value in zip(phis, values, strict=True):
            phi.add_incoming(value, origin)
