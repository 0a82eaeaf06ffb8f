"""All that is particular to AMD."""

from pathlib import Path

from mathlib.backend import Backend
from mathlib.core.formats import F32
from mathlib.hip import hiprtc
from mathlib.hip.claims import claims
from mathlib.hip.codes import CONVERTERS
from mathlib.hip.fusion import HARMED_BY_FUSION
from mathlib.hip.instructions import ARCHITECTURES
from mathlib.hip.naming import symbol
from mathlib.hip.ordering import SHORTCUTS
from mathlib.hip.recipes import RECIPES
from mathlib.ir import Ops, Value


def _is_flushing(ops: Ops) -> Value:
    """Where subnormals are flushed, the canonical form of one is 0."""
    canonical: Value = ops.extern("llvm.canonicalize.f32", [ops.const(F32.min_subnormal, F32)], F32)
    return canonical.eq(0.0)


HIP = Backend(
    name="hip",
    library="ocml",
    table_path=Path(__file__).with_name("ocml.txt"),
    symbol=symbol,
    recipes=RECIPES,
    claims=claims,
    architectures=ARCHITECTURES,
    architecture_test="defined(__{}__)",
    takes_ptx=False,
    flush_option="-fgpu-flush-denormals-to-zero",
    build=hiprtc.build,
    converters=CONVERTERS,
    shortcuts=SHORTCUTS,
    is_flushing=_is_flushing,
    harmed_by_fusion=HARMED_BY_FUSION,
)
