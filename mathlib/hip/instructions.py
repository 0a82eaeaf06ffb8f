"""AMD's approximate instructions, which ocml's native functions compile to.

AMD documents 1 ULP for v_exp_f32, v_log_f32, v_rcp_f32 and v_sqrt_f32; twice that is allowed.
"""

from mathlib.backend import Architecture
from mathlib.backend.cost import Costs
from mathlib.ir.hardware import DocumentedError, Hardware, Instruction

_EVERY_GPU = {
    name: Instruction("extern", f"__ocml_native_{stem}_f32", name, (DocumentedError(2**-22),), flushes=True)
    for name, stem in {"exp2": "exp2", "log2": "log2", "reciprocal": "recip", "sqrt": "sqrt"}.items()
}

ARCHITECTURES = (Architecture((), Hardware(_EVERY_GPU), Costs()),)
