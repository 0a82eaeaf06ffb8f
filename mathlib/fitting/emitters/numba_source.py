"""A Numba device function. Numba widens integers as it pleases, so each integer result is cut back to its type."""

from __future__ import annotations

from collections.abc import Sequence

from mathlib.core.formats import BOOL, DType, Format, Integer
from mathlib.fitting.emitters.statements import (
    INFIX,
    Spelling,
    Term,
    call,
    indented,
    infix,
    instructions_used,
    least_capability,
    operand,
    ptx_statement,
    statements,
)
from mathlib.fitting.result import FittedCode

COMMENT = "#"
_TYPES = ("float32", "float64", "int32", "int64", "uint32", "uint64")
RESERVED = frozenset({*_TYPES, "cuda", "config", "intrinsic", "ir", "abs", "type", "len", "bytearray", "types"})

_DEVICE = "@cuda.jit(device=True, fastmath=False)"

_ON_THE_SIMULATOR = """
if config.ENABLE_CUDASIM:

    def _fma(a, b, c):
        return type(a)(float64(a) * float64(b) + float64(c))

    def _like(y, x):
        return type(x)(y)

    def _compute_capability():
        return 0

else:
    from llvmlite import ir
    from numba.cuda import types
    from numba.cuda.extending import intrinsic

    @intrinsic
    def _fma(typing_context, a, b, c):
        return a(a, a, a), lambda context, builder, _, args: builder.fma(*args)

    @intrinsic
    def _like(typing_context, y, x):
        return x(y, x), lambda context, builder, _, args: context.cast(builder, args[0], y, x)
"""

_FOR_NVIDIA = """
    @intrinsic
    def _compute_capability(typing_context):
        def generate(context, builder, signature, args):
            text = context.insert_string_const_addrspace(builder, "__CUDA_ARCH")
            kind, symbol = ir.FunctionType(ir.IntType(32), [text.type]), "__nvvm_reflect"
            reflect = builder.module.globals.get(symbol) or ir.Function(builder.module, kind, symbol)
            return builder.call(reflect, [text])

        return types.int32(), generate

    def _ptx(statement, *operands):
        def generate(context, builder, signature, args):
            kind = ir.FunctionType(ir.FloatType(), [ir.FloatType()] * len(args))
            return builder.asm(kind, statement, "=f" + ",f" * len(args), args, side_effect=False)

        return types.float32(*[types.float32] * len(operands)), generate
"""


class _Numba(Spelling):
    def literal(self, constant: Term, is_typed: bool) -> str:
        dtype, digits = constant.dtype, constant.digits
        if digits is None:
            return f"{dtype.storage}({constant.bits:#x}).view({dtype})"
        return str(bool(constant.bits)) if dtype == BOOL else f"{dtype}({digits})"

    def operation(self, op: str, args: Sequence[Term], dtype: DType) -> Term:
        if op in INFIX:
            result = infix(op, args, dtype)
            return call(dtype.name, [result], dtype) if isinstance(dtype, Integer) and dtype != BOOL else result
        match op:
            case "neg":
                return Term(dtype, f"-{operand(args[0])}", is_infix=True)
            case "select":
                return Term(dtype, f"{operand(args[1])} if {args[0].text} else {operand(args[2])}", is_infix=True)
            case "bitcast":
                source = args[0].text if args[0].text.startswith(f"{args[0].dtype}(") and not args[0].is_infix else None
                is_plain = source and ".view" not in source
                return Term(dtype, f"{source if is_plain else f'{args[0].dtype}({args[0].text})'}.view({dtype})")
            case "convert":
                return call(dtype.name, args, dtype)
        return call(f"_{op.lstrip('@')}" + "_instruction" * op.startswith("@") if op != "abs" else op, args, dtype)


def lines(name: str, fmt: Format, variants: Sequence[FittedCode]) -> list[str]:
    nvidia = next((each for each in variants if each.platform.backend == "cuda"), None)
    body = ["return _like(_portable(float32(x)), x)"]
    support = _ON_THE_SIMULATOR.splitlines()
    if nvidia:
        test = f"if _compute_capability() >= {10 * least_capability(nvidia)}:"
        fast = "return _like(_cuda(float32(x)), x)"
        body = [test, f"    {fast}", *body] if len(variants) > 1 else [fast]
        support += _FOR_NVIDIA.splitlines()
        for instruction, count in instructions_used(nvidia).items():
            params, statement = ", ".join("abc"[:count]), ptx_statement(nvidia, instruction, count, "$")
            helper = [
                f"def _{instruction}_instruction(typing_context, {params}):",
                f'    return _ptx("{statement}", {params})',
            ]
            support += ["", *indented(["@intrinsic", *helper])]
    functions = ["", "", _DEVICE, f"def {name}(x):", *indented(body)]
    for variant in variants:
        steps = [*(f"# {line}" for line in variant.description), *statements(variant, _Numba())]
        functions += ["", "", _DEVICE, f"def _{variant.platform.backend or 'portable'}(x):", *indented(steps)]
    types = ", ".join(each for each in _TYPES if any(each in line for line in functions + support))
    return ["from numba import config, cuda", f"from numpy import {types}", *functions, "", *support]
