"""NVIDIA's instructions, with the errors that the PTX ISA 9.1 documents in section 9.7.3, who has them and their costs.

Inline PTX is out of reach of the kernel's options: an instruction flushes only if it says .ftz, and one that says .rn
is never fused.
"""

import math

from mathlib.backend import Architecture
from mathlib.backend.cost import Compiler, Costs, Work
from mathlib.ir.hardware import DocumentedError, Hardware, Instruction

_EXP2 = (DocumentedError(steps=2),)
_LOG2 = (DocumentedError(absolute=2**-22, on=(math.nextafter(0.5, 1), math.nextafter(2, 1))), DocumentedError(2**-22))
_SQRT = (DocumentedError(2**-23),)
_RSQRT = (DocumentedError(2**-22.9),)
_SINE = (
    # The document says 2^-20.5, but cos.approx errs by 2^-20.43 on sm_90.
    DocumentedError(absolute=2**-20.3, on=(-2 * math.pi, 2 * math.pi)),
    DocumentedError(absolute=2**-14.7, on=(-100 * math.pi, 100 * math.pi)),
)

_EVERY_GPU = {
    "exp2": Instruction("ptx", "ex2.approx.ftz.f32", "exp2", _EXP2, flushes=True),
    "exp2_subnormal": Instruction("ptx", "ex2.approx.f32", "exp2", _EXP2),
    "log2": Instruction("ptx", "lg2.approx.ftz.f32", "log2", _LOG2, flushes=True),
    "log2_subnormal": Instruction("ptx", "lg2.approx.f32", "log2", _LOG2),
    "reciprocal": Instruction("ptx", "rcp.approx.ftz.f32", "reciprocal", (DocumentedError(steps=1),), flushes=True),
    "sqrt": Instruction("ptx", "sqrt.approx.ftz.f32", "sqrt", _SQRT, flushes=True),
    "sqrt_subnormal": Instruction("ptx", "sqrt.approx.f32", "sqrt", _SQRT),
    "sqrt_rounded": Instruction("ptx", "sqrt.rn.f32", "sqrt"),
    "rsqrt": Instruction("ptx", "rsqrt.approx.ftz.f32", "rsqrt", _RSQRT, flushes=True),
    "rsqrt_subnormal": Instruction("ptx", "rsqrt.approx.f32", "rsqrt", _RSQRT),
    "div_subnormal": Instruction("ptx", "div.full.f32", "div", (DocumentedError(steps=2),)),
    "div_rounded": Instruction("ptx", "div.rn.f32", "div"),
    "sin": Instruction("ptx", "sin.approx.ftz.f32", "sin", _SINE, flushes=True),
    "cos": Instruction("ptx", "cos.approx.ftz.f32", "cos", _SINE, flushes=True),
    "abs": Instruction("ptx", "abs.f32", "abs"),
    "neg": Instruction("ptx", "neg.f32", "neg"),
    "add": Instruction("ptx", "add.rn.f32", "add"),
    "mul": Instruction("ptx", "mul.rn.f32", "mul"),
    "fma": Instruction("ptx", "fma.rn.f32", "fma"),
    "fma_down": Instruction("ptx", "fma.rm.f32", "fma_down"),
    "min": Instruction("ptx", "min.f32", "min"),
}
_FROM_SM_75 = _EVERY_GPU | {"tanh": Instruction("ptx", "tanh.approx.f32", "tanh", (DocumentedError(2**-11),))}
_FROM_SM_80 = _FROM_SM_75 | {
    "min_nan": Instruction("ptx", "min.NaN.f32", "min_nan"),
    "max_nan": Instruction("ptx", "max.NaN.f32", "max_nan"),
}

# Counted in the SASS that Triton 3.6 compiles for sm_90. An instruction that keeps subnormals scales them first.
_SCALED = Work(float32=2, integer=1, special=1)
_DIVISION = Work(float32=5, integer=2, special=1)
_COUNTED = {
    **dict.fromkeys(("ex2.approx.f32", "lg2.approx.f32", "sqrt.approx.f32", "rsqrt.approx.f32"), _SCALED),
    **dict.fromkeys(("__nv_exp2f", "__nv_sqrtf", "__nv_rsqrtf"), _SCALED),
    **dict.fromkeys(("sin.approx.ftz.f32", "cos.approx.ftz.f32"), Work(float32=1, special=1)),
    **dict.fromkeys(("div", "div.full.f32"), _DIVISION),
    **dict.fromkeys(("div.rn.f32", "__nv_fdiv_rn"), Work(float32=5, integer=4, special=1, control=4)),
    **dict.fromkeys(("sqrt.rn.f32", "__nv_fsqrt_rn"), Work(float32=4, integer=4, special=1, control=4)),
    **dict.fromkeys(("__nv_sinf", "__nv_cosf"), Work(float32=13, integer=14, special=1, control=4)),
    **dict.fromkeys(("abs.f32", "neg.f32"), Work()),
    "__nv_expf": Work(float32=6, integer=1, special=1),
    "__nv_expm1f": Work(float32=14, integer=9, special=2),
    "__nv_logf": Work(float32=15, integer=10),
    "__nv_log2f": Work(float32=17, integer=10),
    "__nv_log1pf": Work(float32=16, integer=11, control=3),
    "__nv_tanhf": Work(float32=11, integer=5, special=2, control=4),
    "__nv_erff": Work(float32=10, integer=17, special=1),
    "__nv_erfcf": Work(float32=36, integer=7, special=4),
    "__nv_erfinvf": Work(float32=12, integer=2, special=1, control=4),
    "__nv_normcdff": Work(float32=47, integer=12, special=4),
}
_COMPILER = Compiler(_COUNTED, predicates=True)


def _row(
    names: str, instructions: dict[str, Instruction], float32: int, float64: int, special: int = 16
) -> Architecture:
    """Each number is the results that a multiprocessor gives in one clock. It can issue 128, and 64 for integers."""
    cycles = Work(float32=128 / float32, integer=2, special=128 / special, float64=128 / float64, control=1)
    hardware = Hardware(instructions, merges_product_into_float16=False)
    return Architecture(tuple(names.split()), hardware, Costs(cycles, _COMPILER))


ARCHITECTURES = (
    _row("90", _FROM_SM_80, float32=128, float64=64),
    _row("100", _FROM_SM_80, float32=128, float64=64),
    _row("80", _FROM_SM_80, float32=64, float64=32),
    _row("75", _FROM_SM_75, float32=64, float64=2),
    _row("70 60", _EVERY_GPU, float32=64, float64=32),
    _row("61 50 52 53 62 72", _EVERY_GPU, float32=128, float64=4, special=32),
    _row("", _FROM_SM_80, float32=128, float64=2),  # sm_86 to sm_89, sm_103, sm_120 and whatever comes next
)

UNMEASURED_TWIN = {"90": "100"}
"""For an architecture with bounds measured on it: one with the same instructions and costs, but only documented errors.

A driver may compile PTX for any later GPU, so such PTX gets the twin's choices. operations.hpp repeats this.
"""
