"""A `@triton.jit` function. It uses only names that torch.compile can restore when it rebuilds a kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mathlib.core.formats import BF16, BOOL, F32, DType, Format, Integer
from mathlib.fitting.emitters.statements import (
    INFIX,
    Spelling,
    Term,
    call,
    indented,
    infix,
    instructions_used,
    operand,
    ptx_statement,
    statements,
)
from mathlib.fitting.result import FittedCode

COMMENT = "#"
RESERVED = frozenset({"triton", "tl", "libdevice", "float", "type"})

_BUILT_IN = {
    "cuda": {
        "min_nan": "tl.minimum({}, {}, tl.PropagateNan.ALL)",
        "max_nan": "tl.maximum({}, {}, tl.PropagateNan.ALL)",
    },
    "hip": {},
}
_INTERPRETED = 'libdevice.__name__ == "triton.language.extra.libdevice"'


def _type(dtype: DType) -> str:
    return "tl.int1" if dtype == BOOL else f"tl.{dtype.name}"


class _Triton(Spelling):
    def __init__(self, name: str, backend: str | None) -> None:
        self._name, self._backend = name, backend

    def literal(self, constant: Term, is_typed: bool) -> str:
        dtype, digits = constant.dtype, constant.digits
        if digits is None and (math.isfinite(constant.number) or dtype != F32):
            return f"tl.full((), {constant.bits:#x}, {_type(dtype.storage)}).to({_type(dtype)}, bitcast=True)"
        digits = digits or f'float("{constant.number}")'
        is_inferred = not is_typed and dtype.bits == 32
        return digits if is_inferred else f"tl.full((), {digits}, {_type(dtype)})"

    def needs_types(self, op: str) -> bool:
        return op.startswith("@") and op[1:] not in _BUILT_IN[str(self._backend)]

    def operation(self, op: str, args: Sequence[Term], dtype: DType) -> Term:
        if op in INFIX:
            return infix(op, args, dtype)
        if op.startswith("@"):
            template = _BUILT_IN[str(self._backend)].get(op[1:])
            if template:
                return Term(dtype, template.format(*(each.text for each in args)))
            return call(f"_{self._name}_{self._backend}_{op[1:]}", args, dtype)
        match op:
            case "neg":  # Triton 3.6 computes -x as 0 - x, which loses the sign of a zero.
                return Term(dtype, f"{operand(args[0])} * -1.0", is_infix=True)
            case "bitcast" | "convert":
                return Term(dtype, f"{operand(args[0])}.to({_type(dtype)}{', bitcast=True' * (op == 'bitcast')})")
            case "fma" if self._backend is None and dtype == F32:
                return call(f"_{self._name}_fma", args, dtype)
            case "select" if isinstance(dtype, Integer):
                args = [each if each.bits is None else each._replace(text=self.literal(each, True)) for each in args]
        return call({"select": "tl.where", "fma": "tl.fma", "abs": "tl.abs"}[op], args, dtype)


def _function(name: str, params: str, body: Sequence[str]) -> list[str]:
    return ["", "", "@triton.jit", f"def {name}({params}):", *indented(body)]


def _instruction(name: str, variant: FittedCode, instruction: str, count: int) -> list[str]:
    params, backend = ", ".join("abc"[:count]), variant.platform.backend
    if backend == "cuda":
        statement, constraints = ptx_statement(variant, instruction, count, "$"), "=f" + ",f" * count
        line = f'return tl.inline_asm_elementwise("{statement}", "{constraints}", [{params}], tl.float32, True, 1)'
        return _function(f"_{name}_cuda_{instruction}", params, [line])
    symbol = variant.platform.hardware.instructions[instruction].spelling
    body = [
        f'c: tl.constexpr = _{name}_hip_call("{symbol}", a)',
        "return tl.core.extern_elementwise(c.library, c.library, c.args, c.symbols, c.is_pure)",
    ]
    return _function(f"_{name}_hip_{instruction}", params, body)


def _call_maker(name: str) -> list[str]:
    """AMD's instructions have hazards that only the compiler knows, so they are called as intrinsics, not inlined."""
    body = [
        '"""The arguments of extern_elementwise, which a kernel cannot spell itself."""',
        "symbols = {(tl.float32,): (symbol, tl.float32)}",
        'return type("Call", (), {"library": "", "args": [a], "symbols": symbols, "is_pure": True})()',
    ]
    return ["", "", "@triton.constexpr_function", f"def _{name}_hip_call(symbol, a):", *indented(body)]


def lines(name: str, fmt: Format, variants: Sequence[FittedCode]) -> list[str]:
    *specific, last = variants
    body = ['tl.static_assert(x.dtype.primitive_bitwidth <= 32, "this function is fitted for at most float32")']
    helpers: list[str] = []
    widened, narrowed = "x.to(tl.float32)", "y.to(x.dtype)"
    if fmt == BF16:
        widened, narrowed = f"_{name}_widen(x)", f"_{name}_round(y, x.dtype)"
    if specific:
        body.append("# Triton replaces libdevice with the module of the GPU that it is compiling for.")
    for variant in specific:
        backend = variant.platform.backend
        test = f'libdevice.__name__ == "triton.language.extra.{backend}.libdevice"'
        body += [f"{'if' if variant is specific[0] else 'elif'} {test}:", f"    y = _{name}_{backend}({widened})"]
    for variant in variants:
        backend = variant.platform.backend
        for instruction, count in instructions_used(variant).items():
            helpers += [] if instruction in _BUILT_IN[str(backend)] else _instruction(name, variant, instruction, count)
        if backend == "hip" and instructions_used(variant):
            helpers += _call_maker(name)
    fallback = f"y = _{name}_{last.platform.backend or 'portable'}({widened})"
    body += [*(["else:", f"    {fallback}"] if specific else [fallback]), f"return {narrowed}"]
    text = ["import triton", "import triton.language as tl", "from triton.language.extra import libdevice"]
    text += _function(name, "x", body)
    for variant in variants:
        steps = statements(variant, _Triton(name, variant.platform.backend))
        notes = [f"# {line}" for line in variant.description]
        text += _function(f"_{name}_{variant.platform.backend or 'portable'}", "x", [*notes, *steps])
    if any(f"_{name}_fma(" in line for line in text):
        helpers += _fused(name)
    return text + helpers + (_conversions(name) if fmt == BF16 else [])


def _fused(name: str) -> list[str]:
    body = [
        f"if {_INTERPRETED}:  # the interpreter, whose own fma may round twice",
        "    a, b, c = tl.cast(a, tl.float32), tl.cast(b, tl.float32), tl.cast(c, tl.float32)",
        "    return (a.to(tl.float64) * b + c).to(tl.float32)",
        "else:",
        "    return tl.fma(a, b, c)",
    ]
    return _function(f"_{name}_fma", "a, b, c", body)


def _conversions(name: str) -> list[str]:
    widen = [
        "if x.dtype == tl.bfloat16:",
        "    return (x.to(tl.uint16, bitcast=True).to(tl.uint32) << 16).to(tl.float32, bitcast=True)",
        "else:",
        "    return x.to(tl.float32)",
    ]
    narrow = [
        f"if dtype == tl.bfloat16 and {_INTERPRETED}:  # the interpreter truncates",
        "    bits = y.to(tl.uint32, bitcast=True)",
        "    bits = tl.where(y == y, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16, 0x7FFF)",
        "    return bits.to(tl.uint16).to(tl.bfloat16, bitcast=True)",
        "else:",
        "    return y.to(dtype)",
    ]
    return _function(f"_{name}_widen", "x", widen) + _function(f"_{name}_round", "y, dtype: tl.constexpr", narrow)
