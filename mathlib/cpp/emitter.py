"""C++ for the printer, over the operations of include/mathlib/operations.hpp."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from mathlib.core.formats import BF16, BOOL, F16, SIXTEEN_BIT, DType, Integer
from mathlib.ir.printer import INFIX, Numeral, Spelling, statements
from mathlib.ir.program import Operation, Program, Var

_FUNCTIONS = {op: op for op in (*INFIX, "neg", "select")} | {"and": "bit_and", "or": "bit_or", "xor": "bit_xor"}
_FUNCTIONS |= {"div": "divide", "quotient": "divide", "abs": "magnitude", "fma": "fused"}
_FUNCTIONS |= {"convert": "convert<{type}>", "bitcast": "bitcast<{type}>"}
_SUFFIXES = {"i32": "", "u32": "u", "i64": "ll", "u64": "ull", "f32": "f", "f64": ""}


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
    name, constant = type_name(dtype), Numeral(bits, dtype)
    if dtype == BOOL:
        return "true" if bits else "false"
    if dtype in SIXTEEN_BIT:
        return f"{name}{{{bits:#x}}}"
    if constant.digits is None:
        return f"bitcast<{name}>({literal(bits, dtype.storage)})"
    if not isinstance(dtype, Integer):
        return re.sub(r"\.?0*p", "p", constant.number.hex()) + _SUFFIXES[name]
    if name not in _SUFFIXES or constant.number == dtype.min < 0:
        return f"{name}({bits:#x}u)"
    return constant.digits + _SUFFIXES[name]


def declarations(programs: Iterable[Program]) -> list[str]:
    """One line for each vendor symbol that the programs call."""
    calls = {
        operation.detail: operation for program in programs for operation in program.walk() if operation.op == "extern"
    }
    lines = []
    for operation in calls.values():
        returned, stored = operation.results[: operation.returned], operation.results[operation.returned :]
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
    lines = statements(program, SPELLING, params)
    opening = f"MATHLIB_ON_DEMAND {result_type([var.dtype for var in program.results])} {name}({head}) {{"
    return [f"{opening} {lines[0]} }}"] if len(lines) == 1 else [opening, *indent(lines), "}"]


def indent(lines: Iterable[str]) -> list[str]:
    return [line if line.startswith("#") else f"  {line}" for line in lines]


def _identifier(symbol: str) -> str:
    return symbol.replace(".", "_")


def _vendor_type(var: Var) -> str:
    return "_Float16" if var.dtype == F16 else type_name(var.dtype)


def _vendor_call(operation: Operation, args: Sequence[str], names: Sequence[str]) -> str | list[str]:
    returned, stored = operation.results[: operation.returned], operation.results[operation.returned :]
    pointers = list(zip(stored, names[len(returned) :], strict=True))
    typed = zip(operation.operands, args, strict=True)
    passed = [f"bitcast<_Float16>({arg})" if var.dtype == F16 else arg for var, arg in typed]
    passed += [f"(Private<{_vendor_type(var)}>)&{name}" for var, name in pointers]
    call = f"{_identifier(str(operation.detail))}({', '.join(passed)})"
    call = f"bitcast<f16>({call})" if returned and returned[0].dtype == F16 else call
    if not stored:
        return call
    keep = "".join(f"{type_name(var.dtype)} {names[0]} = " for var in returned)
    return [*(f"{type_name(var.dtype)} {name};" for var, name in pointers), f"{keep}{call};"]


def _inline_ptx(operation: Operation, args: Sequence[str], names: Sequence[str]) -> list[str]:
    (result,), (name,) = operation.results, names
    output, *inputs = (
        f'{register}"({text}{".bits" * (var.dtype in SIXTEEN_BIT)})'
        for register, var, text in zip(operation.registers, (result, *operation.operands), (name, *args), strict=True)
    )
    statement = re.sub(r"\$(\d)", r"%\1", str(operation.detail).replace("%", "%%")).replace("\n", " ")
    constraints = f'"={output} : ' + ", ".join(f'"{each}' for each in inputs)
    return [f"{type_name(result.dtype)} {name};", f'asm("{statement}" : {constraints});']


SPELLING = Spelling(
    type_name,
    literal=lambda constant, beside: literal(*constant),
    operations={op: function + "({args})" for op, function in _FUNCTIONS.items()},
    other=lambda operation, *words: {"ptx": _inline_ptx, "extern": _vendor_call}[operation.op](operation, *words),
    longest_nested=88,
    declare="{type} {name};",
    define="{type} {name} = {value};",
    assign="{name} = {value};",
    returns="return {};",
    several="{{{}}}",
    branch=("if ({}) {{", "} else {"),
    loop=("while (true) {", "if (!{}) break;"),
    end=("}",),
    indent="  ",
)
