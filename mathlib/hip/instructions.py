"""AMD's approximate instructions, and what operations cost on each family of its GPUs.

The CDNA 3 instruction set guide gives 1 ULP for v_exp_f32, v_log_f32, v_rcp_f32, v_rsq_f32 and v_sqrt_f32, which flush
subnormals. That is read the cautious way, as one step from the rounded result, so up to 1.5 ULP from the exact one. The
guide gives no error for v_sin_f32 and v_cos_f32, so no bound can rest on those.
"""

from mathlib.backend import Architecture
from mathlib.backend.cost import Compiler, Costs, Work
from mathlib.ir.hardware import DocumentedError, Hardware, Instruction

_SYMBOLS = {
    "exp2": "llvm.amdgcn.exp2.f32",
    "log2": "llvm.amdgcn.log.f32",
    "reciprocal": "llvm.amdgcn.rcp.f32",
    "sqrt": "llvm.amdgcn.sqrt.f32",
    "rsqrt": "llvm.amdgcn.rsq.f32",
}
_EVERY_GPU = {
    name: Instruction("extern", symbol, name, (DocumentedError(steps=1),), flushes=True)
    for name, symbol in _SYMBOLS.items()
}

# Vector instructions that Triton 3.9 compiles for gfx942, and how many of them are special. For sin and cos, those
# that a small argument runs.
_OCML = {"exp": (17, 1), "exp2": (8, 1), "expm1": (27, 0), "log": (13, 1), "log2": (7, 1), "log1p": (115, 1)}
_OCML |= {"sin": (36, 0), "cos": (36, 0), "tanh": (28, 2), "erf": (33, 1), "erfc": (49, 3), "erfinv": (64, 2)}
_OCML |= {"ncdf": (65, 3), "sqrt": (18, 1), "rsqrt": (6, 1)}
_COUNTED = {
    **dict.fromkeys((*_SYMBOLS.values(), "llvm.amdgcn.tanh.f32"), Work(special=1)),
    **{f"__ocml_{stem}_f32": Work(total - special, special=special) for stem, (total, special) in _OCML.items()},
    "div": Work(float32=10, special=1),
}
_COMPILER = Compiler(_COUNTED)


def _row(names: str, special: int, float64: int, side_by_side: bool) -> Architecture:
    """Each number is the cycles of one instruction, from LLVM's scheduling models. CDNA 4 halves `special`."""
    cycles = Work(float32=1, integer=1, special=special, float64=float64, control=0.5)
    return Architecture(tuple(names.split()), Hardware(_EVERY_GPU), Costs(cycles, _COMPILER, side_by_side))


ARCHITECTURES = (
    _row("gfx942 gfx90a gfx940 gfx941", special=4, float64=1, side_by_side=False),
    _row("gfx950", special=2, float64=1, side_by_side=False),
    _row("gfx908 gfx906", special=4, float64=4, side_by_side=False),
    _row("gfx1250 gfx1250-strict", special=4, float64=32, side_by_side=True),  # as RDNA, for want of figures
    _row("", special=4, float64=32, side_by_side=True),  # RDNA. Its first two generations take about 16 for float64.
)
