"""NVIDIA's instructions, with the errors that the PTX ISA 9.1 documents in section 9.7.3, and who has them.

Inline PTX is out of reach of the kernel's options: an instruction flushes only if it says .ftz, and one that says .rn
is never fused.
"""

import math

from mathlib.backend import Architecture
from mathlib.backend.cost import Costs
from mathlib.ir.hardware import DocumentedError, Hardware, Instruction

_EXP2 = (DocumentedError(2**-21.4),)  # 2 steps from the rounded result
_LOG2 = (DocumentedError(absolute=2**-22, on=(math.nextafter(0.5, 1), math.nextafter(2, 1))), DocumentedError(2**-22))
_SINE = (DocumentedError(absolute=2**-20.5, on=(-2 * math.pi, 2 * math.pi)),)

_EVERY_GPU = {
    "exp2": Instruction("ptx", "ex2.approx.ftz.f32", "exp2", _EXP2, flushes=True),
    "exp2_subnormal": Instruction("ptx", "ex2.approx.f32", "exp2", _EXP2),
    "log2": Instruction("ptx", "lg2.approx.ftz.f32", "log2", _LOG2, flushes=True),
    "log2_subnormal": Instruction("ptx", "lg2.approx.f32", "log2", _LOG2),
    "reciprocal": Instruction("ptx", "rcp.approx.ftz.f32", "reciprocal", (DocumentedError(2**-22),), flushes=True),
    "sqrt": Instruction("ptx", "sqrt.approx.ftz.f32", "sqrt", (DocumentedError(2**-23),), flushes=True),
    "sqrt_rounded": Instruction("ptx", "sqrt.rn.f32", "sqrt"),
    "rsqrt_subnormal": Instruction("ptx", "rsqrt.approx.f32", "rsqrt", (DocumentedError(2**-22.9),)),
    "sin": Instruction("ptx", "sin.approx.ftz.f32", "sin", _SINE, flushes=True),
    "cos": Instruction("ptx", "cos.approx.ftz.f32", "cos", _SINE, flushes=True),
    "add": Instruction("ptx", "add.rn.f32", "add"),
    "mul": Instruction("ptx", "mul.rn.f32", "mul"),
    "min": Instruction("ptx", "min.f32", "min"),
}
_FROM_SM_75 = _EVERY_GPU | {"tanh": Instruction("ptx", "tanh.approx.f32", "tanh", (DocumentedError(2**-11),))}

ARCHITECTURES = (
    Architecture(("90",), Hardware(_FROM_SM_75, merges_product_into_float16=False), Costs()),
    Architecture(
        ("50", "52", "53", "60", "61", "62", "70", "72"),
        Hardware(_EVERY_GPU, merges_product_into_float16=False),
        Costs(),
    ),
    Architecture((), Hardware(_FROM_SM_75, merges_product_into_float16=False), Costs()),
)
