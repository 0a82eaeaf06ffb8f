"""A fit as a CuTe DSL operation on scalars and `TensorSSA`."""

from __future__ import annotations

import keyword
import re
from collections.abc import Sequence

from mathlib.core.formats import BF16, BOOL, F32, DType, Format, parse_dtype
from mathlib.ir import Ops
from mathlib.ir.printer import INFIX, Numeral, Spelling, indented
from mathlib.language.fitted import FittedFile, Routine
from mathlib.language.reading import Grammar, typed

_TYPES = ("BFloat16", "Boolean", "Float16", "Float32", "Float64", "Int32", "Int64", "Uint32", "Uint64")

_ENTRY = """
@dsl_user_op
def {name}(x, *, loc=None, ip=None):
    x = x if isinstance(x, cute.TensorSSA) else as_numeric(x)
    if x.dtype not in {takes}:
        raise TypeError(f"{name} is fitted for {fmt}: pass a {fmt}, not a {{x.dtype}}")
    with loc or ir.Location.current, ip or ir.InsertionPoint.current:
        _refuse_vectorized_loop()
        if not isinstance(x, cute.TensorSSA):
            return _{routine}(x.to(Float32)){narrowed}
        wide = x.to(Float32)
        values = [_{routine}(Float32(vector.extract(wide, [], [i]))).ir_value() for i in range(cute.size(x.shape))]
        return cute.TensorSSA(vector.from_elements(wide.type, values), x.shape, Float32){narrowed}
"""

_SUPPORT = """

def _refuse_vectorized_loop():
    operation = ir.InsertionPoint.current.block.owner.operation
    while operation is not None:
        if "cutlass.vectorize" in operation.attributes:
            raise TypeError("{name} cannot be in a loop with vectorize=True, whose packed arithmetic may be fused")
        operation = operation.parent


def _apply(operation, *operands):
    return operands[-1].dtype(operation(*(each.ir_value() for each in operands)))


def _bitcast(a, dtype):
    return dtype(arith.bitcast(dtype.mlir_type, a.ir_value()))
"""

_PTX = """

def _ptx(statement, *operands):
    values = [each.ir_value() for each in operands]
    return Float32(llvm.inline_asm(Float32.mlir_type, values, statement, "=f" + ",f" * len(values)))
"""


def type_name(dtype: DType) -> str:
    """In the module `cutlass`."""
    return {BF16: "BFloat16", BOOL: "Boolean"}.get(dtype) or dtype.name.capitalize()


def _literal(constant: Numeral, beside: str | None) -> str:
    dtype, digits = constant.dtype, constant.digits
    if digits is None:
        return f"_bitcast({type_name(dtype.storage)}({constant.bits:#x}), {type_name(dtype)})"
    return f"{type_name(dtype)}({bool(constant.bits) if dtype == BOOL else digits})"


_OPERATIONS = {"neg": "arith.negf", "abs": "math.absf", "fma": "math.fma", "select": "arith.select"}
_SPELLING = Spelling(
    type_name,
    _literal,
    {
        **INFIX,
        **{op: f"_apply({operation}, {{args}})" for op, operation in _OPERATIONS.items()},
        "convert": "{a}.to({type})",
        "bitcast": "_bitcast({0}, {type})",
    },
)


def _lines(name: str, fmt: Format, routines: Sequence[Routine], returns_float32: bool = False) -> list[str]:
    """CuTe DSL needs sm_80, which has every instruction, so nothing calls a routine after the first."""
    takes = "(Float32, Float16, BFloat16)" if fmt == F32 else f"({type_name(fmt)},)"
    narrowed = "" if returns_float32 else ".to(x.dtype)"
    text = _ENTRY.format(name=name, fmt=fmt, takes=takes, routine=routines[0].name, narrowed=narrowed).splitlines()
    instructions = {key: use for routine in routines for key, use in routine.instructions.items()}
    for routine in routines:
        steps = routine.body(_SPELLING, lambda instruction: f"_{instruction}_instruction({{args}})")
        text += ["", "", f"def _{routine.name}(x):", *indented([*(f"# {n}" for n in routine.description), *steps])]
    for instruction, use in instructions.items():
        params = ", ".join("abc"[: len(use.operands)])
        text += ["", "", f"def _{instruction}_instruction({params}):", f'    return _ptx("{use.detail}", {params})']
    text += (_SUPPORT.format(name=name) + _PTX * bool(instructions)).splitlines()

    def used(names: Sequence[str]) -> str:
        return ", ".join(each for each in names if any(re.search(rf"\b{each}\b", line) for line in text))

    return [
        f"from cutlass import {used(_TYPES)}, as_numeric, cute",
        "from cutlass._mlir import ir",
        f"from cutlass._mlir.dialects import {used(['arith', 'llvm', 'math', 'vector'])}",
        "from cutlass.cutlass_dsl import dsl_user_op",
        "",
        *text,
    ]


def _dtype(name: str) -> DType:
    return BOOL if name == "Boolean" else parse_dtype(name)


_APPLIED = {
    "arith.negf": lambda ops, x: -x,
    "math.absf": lambda ops, x: abs(x),
    "math.fma": Ops.fma,
    "arith.select": Ops.select,
}
_GRAMMAR = Grammar(
    r"^def _(?:cuda|portable)\(x\):\n((?:    .*\n)+)",
    {
        f"({'|'.join(_TYPES)})": lambda ops, dtype, number: typed(ops, number, _dtype(dtype)),
        r"\.to": lambda ops, x, dtype: x.to(_dtype(dtype)),
        "_bitcast": lambda ops, x, dtype: x.bitcast(_dtype(dtype)),
        "_apply": lambda ops, operation, *args: _APPLIED[operation](ops, *args),  # type: ignore[operator]
        r"_(\w+)_instruction": Ops.instruction,
    },
)
_IMPORTED = "as_numeric|cute|ir|arith|llvm|math|vector|dsl_user_op|isinstance|range|len|TypeError"
_RESERVED = "|".join([*_TYPES, _IMPORTED, r"_(cuda|portable|apply|bitcast|ptx|refuse_vectorized_loop|\w+_instruction)"])

FITTED = FittedFile(
    suffixes=(".py",),
    comment="#",
    is_reserved=lambda name: keyword.iskeyword(name) or bool(re.fullmatch(_RESERVED, name)),
    lines=_lines,
    grammar=_GRAMMAR,
)
