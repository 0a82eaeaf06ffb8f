"""AMD's float8 conversion instructions, as far as the CDNA3 and CDNA4 ISA guides fix their bits.

`v_cvt_pk_fp8_f32` and `v_cvt_pk_bf8_f32` round to nearest even, to the fnuz formats on gfx942 and the OCP ones on
gfx950. What overflow gives depends on a mode register, and the guides do not say which NaN comes out, so neither is
left to the instruction.
"""

from functools import partial

from mathlib.algorithms.exact.codes import is_nan, is_nan_code
from mathlib.algorithms.variant import Shortcut
from mathlib.core.codes import Conversion, Decoding, Encoding
from mathlib.core.formats import BOOL, E4M3, E4M3_UZ, E5M2, E5M2_UZ, F32, U32, Format
from mathlib.ir import Ops, Value

FLOAT8 = {"gfx942": {"fp8": E4M3_UZ, "bf8": E5M2_UZ}, "gfx950": {"fp8": E4M3, "bf8": E5M2}}
"""What the instructions' type names mean on each architecture."""


def _encode(name: str, fmt: Format, ops: Ops, x: Value) -> Value:
    clamped = ops.extern("llvm.amdgcn.fmed3.f32", [x, ops.const(-fmt.max, F32), ops.const(fmt.max, F32)], F32)
    other_half, into_high_half = ops.const(0, U32), ops.const(False, BOOL)
    pair = ops.extern(f"llvm.amdgcn.cvt.pk.{name}.f32", [clamped, clamped, other_half, into_high_half], U32)
    return ops.select(is_nan(x), fmt.nan_bits, pair).to(fmt.storage)


def _decode(name: str, fmt: Format, ops: Ops, code: Value) -> Value:
    code, lowest_byte = code.to(U32), ops.const(0, U32)
    value = ops.extern(f"llvm.amdgcn.cvt.f32.{name}", [code, lowest_byte], F32)
    return ops.select(is_nan_code(code, fmt), F32.nan_bits, value.bits).bitcast(F32)


CONVERTERS: dict[Conversion, Shortcut] = {
    conversion: Shortcut(partial(recipe, name, fmt), arch.__eq__, f"defined(__{arch}__)")
    for arch, formats in FLOAT8.items()
    for name, fmt in formats.items()
    for conversion, recipe in ((Encoding(fmt), _encode), (Decoding(fmt), _decode))
}
