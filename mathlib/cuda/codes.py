"""NVIDIA's conversion instructions, wherever they give exactly the bits of `algorithms.codes`.

Those that sm_90 has are checked on every input. The float6 and float4 ones rest on the PTX manual, by which
`cvt.rn.satfinite` rounds to nearest even, clamps with the sign kept, and turns NaN into the largest positive value.
The stochastic instructions use fewer random bits, and the manual leaves open what those for e8m0 do with a sign.
"""

from collections.abc import Callable
from functools import partial

from mathlib.algorithms.variant import Shortcut
from mathlib.core.codes import Conversion, Decoding, Encoding
from mathlib.core.formats import BF16, E2M1, E2M3, E3M2, E4M3, E5M2, F16, F32, U16, Format
from mathlib.ir import Ops, Recipe, Value

_BLACKWELL = ("100a", "103a", "110a", "120a", "121a")


def since(sm: int, recipe: Recipe) -> Shortcut:
    return Shortcut(recipe, lambda arch: int(arch.rstrip("af")) >= sm, f"MATHLIB_SM >= {sm}")


def _on_blackwell(recipe: Callable[..., Value]) -> Shortcut:
    condition = " || ".join(f"defined(__CUDA_ARCH_FEAT_SM{arch[:-1]}_ALL)" for arch in _BLACKWELL)
    return Shortcut(recipe, _BLACKWELL.__contains__, condition)


def _encode(statement: str, fmt: Format, ops: Ops, x: Value) -> Value:
    return ops.ptx(statement, [x], U16).to(fmt.storage)


def _encode_pair(name: str, fmt: Format) -> Callable[..., Value]:
    """The instruction converts two values. The upper one is zero."""
    convert = f"cvt.rn.satfinite.{name}x2.f32"
    if fmt.bits == 4:  # inline assembly has no 8-bit operands
        return partial(_encode, f"{{.reg .b8 pair; {convert} pair, 0f00000000, $1; cvt.u16.u8 $0, pair;}}", fmt)
    return partial(_encode, f"{convert} $0, 0f00000000, $1;", fmt)


def _decode_pair(name: str, fmt: Format, ops: Ops, code: Value) -> Value:
    registers, convert = ".reg .b32 both; .reg .b16 low, high;", f"cvt.rn.f16x2.{name}x2 both, $1;"
    if fmt.bits == 4:
        registers, convert = f"{registers} .reg .b8 pair;", f"cvt.u8.u16 pair, $1; {convert.replace('$1', 'pair')}"
    statement = f"{{{registers} {convert} mov.b32 {{low, high}}, both; cvt.f32.f16 $0, low;}}"
    return ops.ptx(statement, [code.to(U16) & ((1 << fmt.bits) - 1)], F32)


def _converters() -> dict[Conversion, Shortcut]:
    table: dict[Conversion, Shortcut] = {}
    for name, fmt in (("e4m3", E4M3), ("e5m2", E5M2)):
        table[Encoding(fmt)] = since(89, _encode_pair(name, fmt))
        table[Decoding(fmt)] = since(89, partial(_decode_pair, name, fmt))
    for name, fmt in (("e2m3", E2M3), ("e3m2", E3M2), ("e2m1", E2M1)):
        table[Encoding(fmt)] = table[Encoding(fmt, saturate=False)] = _on_blackwell(_encode_pair(name, fmt))
        table[Decoding(fmt)] = _on_blackwell(partial(_decode_pair, name, fmt))
    for name, fmt in (("f16", F16), ("bf16", BF16)):
        for rounding, mode in (("nearest", "rn"), ("zero", "rz")):
            for saturate, clamp in ((True, ".satfinite"), (False, "")):
                recipe = partial(_encode, f"cvt.{mode}{clamp}.{name}.f32 $0, $1;", fmt)
                table[Encoding(fmt, rounding, saturate)] = since(80, recipe)
    table[Decoding(F16)] = since(80, lambda ops, code: ops.ptx("cvt.f32.f16 $0, $1;", [code], F32))
    return table


CONVERTERS = _converters()
