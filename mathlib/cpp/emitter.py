"""Translate a `Program` into C++ over the operations of include/mathlib/operations.hpp."""

from __future__ import annotations

import math
import re
import struct
from collections import Counter
from collections.abc import Iterable, Sequence

from mathlib.core.formats import BF16, BOOL, F16, F32, F64, SIXTEEN_BIT, DType, Format, Integer
from mathlib.ir.program import Block, Operation, Program, Var

_HELPERS = {"and": "bit_and", "or": "bit_or", "xor": "bit_xor", "div": "divide", "abs": "magnitude", "fma": "fused"}
_HELPERS["quotient"] = "divide"
_SUFFIXES = {"i32": "", "u32": "u", "i64": "ll", "u64": "ull"}
_LONGEST_NESTED = 88


def type_name(dtype: DType) -> str:
    """The type's name inside mathlib::detail."""
    if isinstance(dtype, Integer):
        return "bool" if dtype == BOOL else f"{'i' if dtype.signed else 'u'}{dtype.bits}"
    return "bf16" if dtype == BF16 else f"f{dtype.bits}"


def result_type(dtypes: Sequence[DType]) -> str:
    names = ", ".join(map(type_name, dtypes))
    return names if len(dtypes) == 1 else f"Pair<{names}>"


def literal(bits: int, dtype: DType) -> str:
    """An expression of exactly this type and bit pattern."""
    name = type_name(dtype)
    if dtype == BOOL:
        return "true" if bits else "false"
    if dtype in SIXTEEN_BIT:
        return f"{name}{{{bits:#x}}}"
    if isinstance(dtype, Format):
        (value,) = struct.unpack("<f" if dtype == F32 else "<d", bits.to_bytes(dtype.bits // 8, "little"))
        if bits and not dtype.min_normal <= abs(value) < math.inf:
            return f"bitcast<{name}>({literal(bits, dtype.storage)})"
        return re.sub(r"\.?0*p", "p", value.hex()) + ("f" if dtype == F32 else "")
    assert isinstance(dtype, Integer)
    value = bits - (1 << dtype.bits) if bits > dtype.max else bits
    if name not in _SUFFIXES or value == dtype.min < 0:
        return f"{name}({bits:#x}u)"
    return (str(value) if abs(value) < 4096 else f"{value:#x}") + _SUFFIXES[name]


def declarations(programs: Iterable[Program]) -> list[str]:
    """One line for each vendor symbol that the programs call."""
    calls = {
        operation.detail: operation for program in programs for operation in program.walk() if operation.op == "extern"
    }
    lines = []
    for operation in calls.values():
        returned, stored = _split_results(operation)
        params = [_vendor_type(var) for var in operation.operands] + [f"Private<{_vendor_type(var)}>" for var in stored]
        result, symbol = _vendor_type(returned[0]) if returned else "void", str(operation.detail)
        if symbol == _identifier(symbol):
            lines.append(f"MATHLIB_IMPORT({result}, {symbol}, ({', '.join(params)}));")
        else:
            lines.append(f'MATHLIB_DEVICE {result} {_identifier(symbol)}({", ".join(params)}) __asm__("{symbol}");')
    return lines


def definition(name: str, program: Program, params: Sequence[str] = ()) -> list[str]:
    """The lines of a device function. Two results come back as a `Pair`."""
    params = params or [f"v{var.number}" for var in program.params]
    head = ", ".join(f"{type_name(var.dtype)} {param}" for var, param in zip(program.params, params, strict=True))
    lines, results = _Writer(program, params).block(program)
    lines.append(f"return {results[0]};" if len(results) == 1 else f"return {{{', '.join(results)}}};")
    opening = f"MATHLIB_ON_DEMAND {result_type([var.dtype for var in program.results])} {name}({head}) {{"
    return [f"{opening} {lines[0]} }}"] if len(lines) == 1 else [opening, *indent(lines), "}"]


def indent(lines: Iterable[str]) -> list[str]:
    return [line if line.startswith("#") else f"  {line}" for line in lines]


def _identifier(symbol: str) -> str:
    return symbol.replace(".", "_")


def _vendor_type(var: Var) -> str:
    return "_Float16" if var.dtype == F16 else type_name(var.dtype)


def _split_results(operation: Operation) -> tuple[Sequence[Var], Sequence[Var]]:
    """The results that a symbol returns, and those that it stores through pointers."""
    returned = 0 if str(operation.detail).startswith(("__nv_sincos", "__nv_fast_sincos")) else 1
    return operation.results[:returned], operation.results[returned:]


class _Writer:
    """Nests a value into its use where that is its only one and in the same block; names every other value."""

    def __init__(self, program: Program, params: Sequence[str]) -> None:
        self._text = dict(zip(program.params, params, strict=True))
        self._uses = Counter(program.results)
        for operation in program.walk():
            self._uses.update(operation.operands)
            for block in operation.blocks:
                self._uses.update(block.results)

    def block(self, block: Block) -> tuple[list[str], list[str]]:
        """The statements, and an expression for each result."""
        used_here = {*block.results, *(var for operation in block.operations for var in operation.operands)}
        lines: list[str] = []
        for operation in block.operations:
            args = [self._text[var] for var in operation.operands]
            if operation.blocks or operation.op == "ptx" or len(operation.results) > 1:
                self._text.update((var, f"v{var.number}") for var in operation.results)
                statement = {"if": self._if, "while": self._while, "ptx": self._ptx, "extern": self._pointer_call}
                lines += statement[operation.op](operation, args)
                continue
            (var,) = operation.results
            text = self._expression(operation, args)
            if operation.op == "const" or (self._uses[var] == 1 and var in used_here and len(text) <= _LONGEST_NESTED):
                self._text[var] = text
            else:
                self._text[var] = f"v{var.number}"
                lines.append(f"{type_name(var.dtype)} v{var.number} = {text};")
        return lines, [self._text[var] for var in block.results]

    def _expression(self, operation: Operation, args: list[str]) -> str:
        dtype = operation.results[0].dtype
        match operation.op:
            case "const":
                return literal(int(operation.detail or 0), dtype)
            case "convert" | "bitcast":
                return f"{operation.op}<{type_name(dtype)}>({args[0]})"
            case "extern":
                return self._call(operation, args)
        return f"{_HELPERS.get(operation.op, operation.op)}({', '.join(args)})"

    def _call(self, operation: Operation, args: list[str]) -> str:
        returned, stored = _split_results(operation)
        passed = [
            f"bitcast<_Float16>({arg})" if var.dtype == F16 else arg
            for var, arg in zip(operation.operands, args, strict=True)
        ]
        passed += [f"(Private<{_vendor_type(var)}>)&{self._text[var]}" for var in stored]
        call = f"{_identifier(str(operation.detail))}({', '.join(passed)})"
        return f"bitcast<f16>({call})" if returned and returned[0].dtype == F16 else call

    def _declare(self, variables: Sequence[Var]) -> list[str]:
        return [f"{type_name(var.dtype)} {self._text[var]};" for var in variables]

    def _assign(self, variables: Sequence[Var], values: Sequence[str]) -> list[str]:
        return [f"{self._text[var]} = {value};" for var, value in zip(variables, values, strict=True)]

    def _pointer_call(self, operation: Operation, args: list[str]) -> list[str]:
        returned, stored = _split_results(operation)
        keep = "".join(f"{type_name(var.dtype)} {self._text[var]} = " for var in returned)
        return [*self._declare(stored), f"{keep}{self._call(operation, args)};"]

    def _ptx(self, operation: Operation, args: list[str]) -> list[str]:
        def operand(var: Var, text: str, mode: str = "") -> str:
            registers = {32: "f", 64: "d"} if var.dtype in (F32, F64) else {16: "h", 32: "r", 64: "l"}
            return f'"{mode}{registers[var.dtype.bits]}"({text}{".bits" if var.dtype in SIXTEEN_BIT else ""})'

        (result,) = operation.results
        statement = re.sub(r"\$(\d)", r"%\1", str(operation.detail).replace("%", "%%")).replace("\n", " ")
        inputs = ", ".join(map(operand, operation.operands, args))
        return [
            *self._declare([result]),
            f'asm("{statement}" : {operand(result, self._text[result], "=")} : {inputs});',
        ]

    def _if(self, operation: Operation, args: list[str]) -> list[str]:
        then, otherwise = (
            indent([*lines, *self._assign(operation.results, values)])
            for lines, values in map(self.block, operation.blocks)
        )
        return [*self._declare(operation.results), f"if ({args[0]}) {{", *then, "} else {", *otherwise, "}"]

    def _while(self, operation: Operation, args: list[str]) -> list[str]:
        test, advance = operation.blocks
        state = [self._text[var] for var in operation.results]
        self._text.update(zip(test.params, state, strict=True))
        # The step reads copies, because it assigns the state one variable at a time.
        self._text.update((var, f"v{var.number}") for var in advance.params)
        copied = {var: value for var, value in zip(advance.params, state, strict=True) if self._uses[var]}
        (test_lines, (condition,)), (step_lines, values) = self.block(test), self.block(advance)
        body = [
            *test_lines,
            f"if (!{condition}) break;",
            *self._define(list(copied), list(copied.values())),
            *step_lines,
            *self._assign(operation.results, values),
        ]
        return [*self._define(operation.results, args), "while (true) {", *indent(body), "}"]

    def _define(self, variables: Sequence[Var], values: Sequence[str]) -> list[str]:
        return [f"{type_name(var.dtype)} {self._text[var]} = {v};" for var, v in zip(variables, values, strict=True)]
