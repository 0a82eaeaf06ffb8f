"""What a recipe may do. Running a recipe over `Value`s records a `Program`."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mathlib.core.errors import MissingInstructionError, NeedsTargetError
from mathlib.core.formats import BF16, BOOL, F16, F32, F64, SIXTEEN_BIT, DType, Format
from mathlib.ir.hardware import Hardware
from mathlib.ir.program import Block, Operation, Program, Var


def constant_bits(number: float, dtype: DType) -> int:
    """The bit pattern of a Python number. A bfloat16 constant must be exact."""
    if not isinstance(dtype, Format):
        if not isinstance(number, int):
            raise TypeError(f"{number!r} is not a constant of type {dtype}")
        return number % (1 << dtype.bits)
    if dtype == BF16:
        high, low = divmod(constant_bits(number, F32), 1 << 16)
        if low:
            raise TypeError(f"{number!r} is not exact in {dtype}")
        return high
    return int.from_bytes(struct.pack({F16: "<e", F32: "<f", F64: "<d"}[dtype], number), "little")


def _operator(op: str, swapped: bool = False) -> Callable[[Value, Value | float], Value]:
    def apply(self: Value, other: Value | float) -> Value:
        return self.ops.binary(op, other, self) if swapped else self.ops.binary(op, self, other)

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """A scalar in a recipe. Operands must share a type; a Python number takes the other operand's."""

    ops: Ops
    var: Var

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swapped=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", swapped=True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", swapped=True)
    __rshift__, __rrshift__ = _operator("shr"), _operator("shr", swapped=True)
    __lt__, __gt__ = _operator("lt"), _operator("lt", swapped=True)
    __le__, __ge__ = _operator("le"), _operator("le", swapped=True)
    eq, ne = _operator("eq"), _operator("ne")

    @property
    def dtype(self) -> DType:
        return self.var.dtype

    @property
    def format(self) -> Format:
        if not isinstance(self.dtype, Format):
            raise TypeError(f"{self.dtype} is not a floating-point type")
        return self.dtype

    def __neg__(self) -> Value:
        return self.ops.arithmetic("neg", self) if isinstance(self.dtype, Format) else 0 - self

    def __abs__(self) -> Value:
        if isinstance(self.dtype, Format):
            return self.ops.arithmetic("abs", self)
        return self.ops.select(self < 0, -self, self)

    def __invert__(self) -> Value:
        return self ^ -1

    def __bool__(self) -> bool:
        raise TypeError("a recipe cannot branch in Python on a run-time value: use ops.select or ops.branch")

    def to(self, dtype: DType) -> Value:
        if dtype == self.dtype:
            return self
        if dtype == BOOL:
            return self.ne(0)
        if {self.dtype, dtype} & set(SIXTEEN_BIT) and F32 not in (self.dtype, dtype):
            if dtype in SIXTEEN_BIT:
                raise TypeError(f"{self.dtype} to {dtype} would round twice: round to odd in float32 first")
            return self.to(F32).to(dtype)
        return self.ops.emit("convert", [self], [dtype])[0]

    def bitcast(self, dtype: DType) -> Value:
        if dtype.bits != self.dtype.bits:
            raise TypeError(f"cannot bitcast {self.dtype} to {dtype}")
        return self if dtype == self.dtype else self.ops.emit("bitcast", [self], [dtype])[0]

    @property
    def bits(self) -> Value:
        """The bit pattern, unsigned."""
        return self.bitcast(self.dtype.storage)


Results = Value | Sequence[Value]
Recipe = Callable[..., Results]
"""`recipe(ops, *args)`, written over `Value`s."""
Resolver = Callable[["Ops", str, Sequence[Value]], Results]


def as_tuple(results: Results) -> tuple[Value, ...]:
    return (results,) if isinstance(results, Value) else tuple(results)


def intrinsic(name: str, x: Value, *others: Value) -> Value:
    """The LLVM intrinsic that takes and gives the type of x."""
    return x.ops.extern(f"llvm.{name}.f{x.dtype.bits}", [x, *others], x.dtype)


class Ops:
    """Records the operations of one recipe. `resolver` expands calls to other catalog functions."""

    def __init__(self, resolver: Resolver | None = None, hardware: Hardware | None = None) -> None:
        self._hardware = hardware
        self._resolver = resolver
        self._numbers = itertools.count()
        self._operations: list[Operation] = []

    def emit(
        self,
        op: str,
        operands: Sequence[Value],
        result_types: Sequence[DType],
        detail: int | str | None = None,
        blocks: Sequence[Block] = (),
    ) -> tuple[Value, ...]:
        results = tuple(Var(next(self._numbers), dtype) for dtype in result_types)
        self._operations.append(Operation(op, tuple(v.var for v in operands), results, detail, tuple(blocks)))
        return tuple(Value(self, var) for var in results)

    def const(self, number: float, dtype: DType) -> Value:
        return self.from_bits(constant_bits(number, dtype), dtype)

    def from_bits(self, bits: int, dtype: DType) -> Value:
        return self.emit("const", [], [dtype], bits)[0]

    def _alike(self, *operands: Value | float) -> list[Value]:
        dtypes = {operand.dtype for operand in operands if isinstance(operand, Value)}
        if len(dtypes) != 1:
            raise TypeError(f"operands must have exactly one type between them, not {dtypes or 'none'}")
        (dtype,) = dtypes
        return [operand if isinstance(operand, Value) else self.const(operand, dtype) for operand in operands]

    def arithmetic(self, op: str, *operands: Value | float, result: DType | None = None) -> Value:
        values = self._alike(*operands)
        if values[0].dtype in SIXTEEN_BIT:
            raise TypeError(f"{op} on {values[0].dtype}: convert to float32 first")
        return self.emit(op, values, [result or values[0].dtype])[0]

    def binary(self, op: str, a: Value | float, b: Value | float) -> Value:
        return self.arithmetic(op, a, b, result=BOOL if op in ("lt", "le", "eq", "ne") else None)

    def fma(self, a: Value | float, b: Value | float, c: Value | float) -> Value:
        return self.arithmetic("fma", a, b, c)

    def select(self, condition: Value, if_true: Value | float, if_false: Value | float) -> Value:
        if condition.dtype != BOOL:
            raise TypeError(f"a condition must be bool, not {condition.dtype}")
        choices = self._alike(if_true, if_false)
        return self.emit("select", [condition, *choices], [choices[0].dtype])[0]

    def call(self, function: str, *args: Value) -> Any:
        """Another catalog function, as the back end serves it: a value, or a tuple of them."""
        if self._resolver is None:
            raise NeedsTargetError(f"no back end is at hand to serve {function}")
        return self._resolver(self, function, args)

    def extern(self, symbol: str, args: Sequence[Value], *result_types: DType) -> Any:
        results = self.emit("extern", args, result_types, symbol)
        return results[0] if len(results) == 1 else results

    def ptx(self, statement: str, args: Sequence[Value], result_type: DType) -> Value:
        return self.emit("ptx", args, [result_type], statement)[0]

    def opcode(self, opcode: str, args: Sequence[Value], result_type: DType) -> Value:
        """The PTX statement that is this one instruction."""
        return self.ptx(f"{opcode} {', '.join(f'${k}' for k in range(len(args) + 1))};", args, result_type)

    @property
    def hardware(self) -> Hardware:
        if self._hardware is None:
            raise NeedsTargetError("no target is at hand to say what instructions it has")
        return self._hardware

    def has(self, instruction: str) -> bool:
        return instruction in self.hardware.instructions

    def instruction(self, name: str, *operands: Value | float) -> Value:
        """A float32 instruction, by its name in the back end's table. A target that lacks it cannot run the recipe."""
        if not self.has(name):
            raise MissingInstructionError(f"the target has no {name} instruction")
        instruction, values = self.hardware.instructions[name], self._alike(*operands)
        if values[0].dtype != F32:
            raise TypeError(f"the {name} instruction takes float32, not {values[0].dtype}")
        return (self.opcode if instruction.op == "ptx" else self.extern)(instruction.spelling, values, F32)

    def block(self, body: Callable[..., Results], param_types: Sequence[DType] = ()) -> Block:
        outer, self._operations = self._operations, []
        params = tuple(Var(next(self._numbers), dtype) for dtype in param_types)
        results = as_tuple(body(*(Value(self, var) for var in params)))
        inner, self._operations = self._operations, outer
        return Block(params, tuple(inner), tuple(value.var for value in results))

    def branch(self, condition: Value, then: Callable[[], Results], otherwise: Callable[[], Results]) -> Any:
        """Run only one side, for paths too costly to `select` between."""
        blocks = [self.block(then), self.block(otherwise)]
        first, second = ([var.dtype for var in block.results] for block in blocks)
        if first != second:
            raise TypeError(f"the branches give {first} and {second}")
        results = self.emit("if", [condition], first, blocks=blocks)
        return results[0] if len(results) == 1 else results

    def loop(self, test: Callable[..., Value], step: Callable[..., Results], *state: Value) -> tuple[Value, ...]:
        """`while test(*state): state = step(*state)`; gives the last state."""
        types = [value.dtype for value in state]
        blocks = [self.block(test, types), self.block(step, types)]
        if [var.dtype for var in blocks[1].results] != types:
            raise TypeError(f"a loop's step must give {types}")
        return self.emit("while", state, types, blocks=blocks)


def trace(
    recipe: Recipe, arg_types: Sequence[DType], resolver: Resolver | None = None, hardware: Hardware | None = None
) -> Program:
    """The program that `recipe(ops, *args)` performs."""
    ops = Ops(resolver, hardware)
    block = ops.block(lambda *args: recipe(ops, *args), arg_types)
    return Program(block.params, block.operations, block.results)
