"""A fit as a Numba device function."""

from __future__ import annotations

import keyword
import re
from collections.abc import Sequence

from mathlib.core.formats import BOOL, F32, I32, I64, U32, U64, Format, parse_dtype
from mathlib.ir import Ops
from mathlib.ir.printer import INFIX, Numeral, Spelling, indented
from mathlib.language.fitted import FittedFile, Routine
from mathlib.language.reading import Grammar, typed

_TYPES = ("float32", "float64", "int32", "int64", "uint32", "uint64")
_DEVICE = "@cuda.jit(device=True, fastmath=False)"

_SUPPORT = """
def _check(dtype):
    if dtype not in {takes}:
        raise TypeError(f"{name} is fitted for {fmt}: pass a {fmt}, not a {{dtype}}")


if config.ENABLE_CUDASIM:

    def _fma(a, b, c):
        return type(a)(float64(a) * float64(b) + float64(c))

    def _like(y, x):
        _check(type(x).__name__)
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
        _check(x.name.removeprefix("__nv_"))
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


def _literal(constant: Numeral, beside: str | None) -> str:
    dtype, digits = constant.dtype, constant.digits
    if digits is None:
        return f"{dtype.storage}({constant.bits:#x}).view({dtype})"
    return str(bool(constant.bits)) if dtype == BOOL else f"{dtype}({digits})"


_SPELLING = Spelling(
    str,
    _literal,
    {
        **INFIX,
        # Numba widens integers as it pleases, so each integer result is cut back to its type.
        **{f"{op} {dtype}": f"{dtype}({text})" for op, text in INFIX.items() for dtype in (I32, U32, I64, U64)},
        "neg": "-{a}",
        "abs": "abs({0})",
        "fma": "_fma({args})",
        "select": "{b} if {0} else {c}",
        "convert": "{type}({0})",
        "bitcast": "{source}({0}).view({type})",
    },
)


def _lines(name: str, fmt: Format, routines: Sequence[Routine], returns_float32: bool = False) -> list[str]:
    nvidia = next((each for each in routines if each.backend == "cuda"), None)
    like = "float32(x)" if returns_float32 else "x"
    body = [f"return _like(_portable(float32(x)), {like})"]
    # Numba makes a float64 of any sum with a literal, and the simulator a Python float.
    takes = ("float32", "float16", "bfloat16", "float64", "float") if fmt == F32 else (fmt.name,)
    support = _SUPPORT.format(name=name, fmt=fmt, takes=takes).splitlines()
    if nvidia:
        fast = f"return _like(_cuda(float32(x)), {like})"
        test = f"if _compute_capability() >= {10 * nvidia.least_capability}:"
        body = [test, f"    {fast}", *body] if len(routines) > 1 else [fast]
        support += _FOR_NVIDIA.splitlines()
        for instruction, use in nvidia.instructions.items():
            params = ", ".join("abc"[: len(use.operands)])
            head = f"def _{instruction}_instruction(typing_context, {params}):"
            support += ["", *indented(["@intrinsic", head, f'    return _ptx("{use.detail}", {params})'])]
    functions = ["", "", _DEVICE, f"def {name}(x):", *indented(body)]
    for routine in routines:
        steps = routine.body(_SPELLING, lambda instruction: f"_{instruction}_instruction({{args}})")
        notes = [f"# {line}" for line in routine.description]
        functions += ["", "", _DEVICE, f"def _{routine.name}(x):", *indented([*notes, *steps])]
    types = ", ".join(each for each in _TYPES if any(each in line for line in functions + support))
    return ["from numba import config, cuda", f"from numpy import {types}", *functions, "", *support]


_GRAMMAR = Grammar(
    r"^def _(?:cuda|portable)\(x\):\n((?:    .*\n)+)",
    {
        r"(bool|u?int\d+|float\d+)": lambda ops, dtype, x: typed(ops, x, parse_dtype(dtype)),
        r"\.view": lambda ops, x, dtype: x.bitcast(parse_dtype(dtype)),
        "abs": lambda ops, x: abs(x),
        "_fma": Ops.fma,
        r"_(\w+)_instruction": Ops.instruction,
    },
)
_HELPERS = r"_(fma|like|check|ptx|compute_capability|\w+_instruction)"
_RESERVED = "|".join([*_TYPES, _HELPERS, "_cuda|_portable|cuda|config|intrinsic|ir|types|abs|type|len|TypeError"])

FITTED = FittedFile(
    suffixes=(".py",),
    comment="#",
    is_reserved=lambda name: keyword.iskeyword(name) or bool(re.fullmatch(_RESERVED, name)),
    lines=_lines,
    grammar=_GRAMMAR,
    unstamped=r"from numba import config, cuda\nfrom numpy import (float\d+|u?int\d+|, )+\n"
    rf"(\n\n{re.escape(_DEVICE)}\ndef (NAME|_cuda|_portable)\(x\):\n(    .*\n)*    return .*\n)+"
    rf"\n\nif config.ENABLE_CUDASIM:\n((|else:|    (from (llvmlite|numba).*|@intrinsic|def {_HELPERS}\(.*|    .*))\n)+",
)
