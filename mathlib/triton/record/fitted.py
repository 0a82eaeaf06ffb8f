"""A fit as a `@triton.jit` function. It uses only names that torch.compile can restore when it rebuilds a kernel."""

from __future__ import annotations

import keyword
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from mathlib.core.formats import BF16, BOOL, F32, DType, Format, Integer, parse_dtype
from mathlib.ir import Operation, Ops, Value
from mathlib.ir.printer import INFIX, Numeral, Spelling, indented
from mathlib.language.fitted import FittedFile, Routine
from mathlib.language.reading import Grammar, typed

_IMPORTS = ["import triton", "import triton.language as tl", "from triton.language.extra import libdevice"]
_INTERPRETED = 'libdevice.__name__ == "triton.language.extra.libdevice"'
_BUILT_IN = {f"{end}_nan": f"tl.{end}imum({{args}}, tl.PropagateNan.ALL)" for end in ("min", "max")}


def _type(dtype: DType) -> str:
    return "tl.int1" if dtype == BOOL else f"tl.{dtype.name}"


def _literal(constant: Numeral, beside: str | None) -> str:
    dtype, digits = constant.dtype, constant.digits
    if digits is None and (math.isfinite(constant.number) or dtype != F32):
        return f"tl.full((), {constant.bits:#x}, {_type(dtype.storage)}).to({_type(dtype)}, bitcast=True)"
    digits = digits or f'float("{constant.number}")'
    is_inferred = beside in INFIX or (beside in ("fma", "select") and not isinstance(dtype, Integer))
    return digits if is_inferred and dtype.bits == 32 else f"tl.full((), {digits}, {_type(dtype)})"


_SPELLING = Spelling(
    _type,
    _literal,
    {
        **INFIX,
        "neg": "{a} * -1.0",  # Triton 3.6 computes -x as 0 - x, which loses the sign of a zero.
        "abs": "tl.abs({0})",
        "fma": "tl.fma({args})",
        "select": "tl.where({args})",
        "convert": "{a}.to({type})",
        "bitcast": "{a}.to({type}, bitcast=True)",
    },
)


def _function(name: str, params: str, body: Sequence[str], decorator: str = "jit") -> list[str]:
    return ["", "", f"@triton.{decorator}", f"def {name}({params}):", *indented(body)]


def _lines(name: str, fmt: Format, routines: Sequence[Routine], returns_float32: bool = False) -> list[str]:
    *specific, last = routines
    if fmt == F32:
        takes, cure = "x.dtype.is_floating() and x.dtype.primitive_bitwidth <= 32", "a float of at most 32 bits"
    else:
        takes, cure = f"x.dtype == {_type(fmt)}", f"a {fmt}, or fit it again for x's type"
    body = [f'tl.static_assert({takes}, "{name} is fitted for {fmt}: pass {cure}")']
    if fmt == BF16:
        body.append("wide = (x.to(tl.uint16, bitcast=True).to(tl.uint32) << 16).to(tl.float32, bitcast=True)")
    else:
        body.append("wide = x.to(tl.float32)")
    if specific:
        body.append("# Triton replaces libdevice with the module of the GPU that it is compiling for.")
    for each in specific:
        test = f'libdevice.__name__ == "triton.language.extra.{each.backend}.libdevice"'
        body += [f"{'if' if each is specific[0] else 'elif'} {test}:", f"    y = _{name}_{each.name}(wide)"]
    fallback = f"y = _{name}_{last.name}(wide)"
    body += ["else:", f"    {fallback}"] if specific else [fallback]
    body += _TO_BFLOAT16 if fmt == BF16 else ["return y" if returns_float32 else "return y.to(x.dtype)"]
    text = [*_IMPORTS, *_function(name, "x", body), *(line for each in routines for line in _routine(name, each))]
    return text + _function(f"_{name}_bits", "a, dtype: tl.constexpr", _BITS) * (f"_{name}_bits(" in "".join(text))


_TO_BFLOAT16 = [
    f"if {_INTERPRETED}:  # the interpreter, which truncates",
    "    bits = y.to(tl.uint32, bitcast=True)",
    "    bits = tl.where(y == y, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16, 0x7FFF)",
    "    return bits.to(tl.uint16).to(tl.bfloat16, bitcast=True)",
    "else:",
    "    return y.to(tl.bfloat16)",
]
_FUSED = [
    f"if {_INTERPRETED}:  # the interpreter, whose own fma may round twice",
    "    a, b, c = tl.cast(a, tl.float32), tl.cast(b, tl.float32), tl.cast(c, tl.float32)",
    "    return (a.to(tl.float64) * b + c).to(tl.float32)",
    "else:",
    "    return tl.fma(a, b, c)",
]
_BITS = [
    "bits = a.to(dtype, bitcast=True)",
    'if libdevice.__name__ == "triton.language.extra.hip.libdevice":',
    "    # Else Triton 3.9 may turn a test of these bits into a comparison that flushes subnormals.",
    '    bits = tl.inline_asm_elementwise("", "=v,0", [bits], bits.dtype, True, 1)',
    "return bits",
]
_CALL_MAKER = [
    '"""The arguments of extern_elementwise, which a kernel cannot spell itself."""',
    "symbols = {(tl.float32,): (symbol, tl.float32)}",
    'return type("Call", (), {"library": "", "args": [a], "symbols": symbols, "is_pure": True})()',
]


def _routine(name: str, routine: Routine) -> list[str]:
    """With the helpers that it calls."""
    own, spelling = f"_{name}_{routine.name}", _SPELLING
    if routine.backend != "cuda":
        hidden = dict.fromkeys(("bitcast int32", "bitcast uint32"), f"_{name}_bits({{0}}, {{type}})")
        spelling = replace(spelling, operations={**spelling.operations, **hidden})
    if routine.backend is None:
        spelling = replace(spelling, operations={**spelling.operations, "fma float32": f"_{name}_fused({{args}})"})
    steps = routine.body(spelling, lambda instruction: _BUILT_IN.get(instruction, f"{own}_{instruction}({{args}})"))
    text = _function(own, "x", [*(f"# {line}" for line in routine.description), *steps])
    for instruction, use in routine.instructions.items():
        text += [] if instruction in _BUILT_IN else _instruction(own, instruction, use)
    if routine.program.symbols:
        text += _function(f"{own}_call", "symbol, a", _CALL_MAKER, "constexpr_function")
    if any(f"_{name}_fused(" in line for line in steps):
        text += _function(f"_{name}_fused", "a, b, c", _FUSED)
    return text


def _instruction(routine: str, instruction: str, use: Operation) -> list[str]:
    params, constraints = ", ".join("abc"[: len(use.operands)]), "=f" + ",f" * len(use.operands)
    if use.op == "ptx":
        body = [f'return tl.inline_asm_elementwise("{use.detail}", "{constraints}", [{params}], tl.float32, True, 1)']
    else:  # AMD's instructions have hazards that only the compiler knows, so they are intrinsics, not inline assembly.
        body = [
            f'c: tl.constexpr = {routine}_call("{use.detail}", a)',
            "return tl.core.extern_elementwise(c.library, c.library, c.args, c.symbols, c.is_pure)",
        ]
    return _function(f"{routine}_{instruction}", params, body)


def _read_type(name: str) -> DType:
    return BOOL if name == "tl.int1" else parse_dtype(name)


def _read_extreme(ops: Ops, end: str, a: Value, b: Value, option: str) -> Value:
    return ops.instruction(f"{end}_nan" if option == "tl.PropagateNan.ALL" else end, a, b)


_GRAMMAR = Grammar(
    r"^def _\w+_(?:cuda|hip|portable)\(x\):\n((?:    .*\n)+)",
    {
        "Mult": lambda ops, a, b: -a if b == -1.0 else a * b,
        "float": lambda ops, text: float(text),
        r"\.to": lambda ops, x, dtype, bitcast=False: (x.bitcast if bitcast else x.to)(_read_type(dtype)),
        r"_\w+_bits": lambda ops, x, dtype: x.bitcast(_read_type(dtype)),
        r"tl\.full": lambda ops, shape, number, dtype: typed(ops, number, _read_type(dtype)),
        r"tl\.abs": lambda ops, x: abs(x),
        r"tl\.where": Ops.select,
        r"tl\.fma|_\w+_fused": Ops.fma,
        r"tl\.(min|max)imum": _read_extreme,
        r"_\w+_(?:cuda|hip)_(\w+)": Ops.instruction,
    },
)
_RESERVED = r"triton|tl|libdevice|float|type|_\w+_(cuda|hip|portable)"

FITTED = FittedFile(
    suffixes=(".py",),
    comment="#",
    is_reserved=lambda name: keyword.iskeyword(name) or bool(re.fullmatch(_RESERVED, name)),
    lines=_lines,
    grammar=_GRAMMAR,
    unstamped="\n".join(_IMPORTS) + r"\n(\n\n@triton\.(jit|constexpr_function)\n"
    r"def (NAME|_NAME_(portable|fma|widen|round|(cuda|hip)(_\w+)?))\(.*\):\n(    .*\n)* +return .*\n)+",
)
