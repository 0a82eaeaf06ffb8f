"""All that is particular to AMD."""

from pathlib import Path

from mathlib.backend import Backend, Harm
from mathlib.hip import hiprtc
from mathlib.hip.claims import claims
from mathlib.hip.codes import CONVERTERS
from mathlib.hip.instructions import ARCHITECTURES
from mathlib.hip.naming import symbol
from mathlib.hip.recipes import RECIPES


def _harmed(suffix: str, stems: str, harm: Harm) -> dict[str, Harm]:
    return {f"__ocml_{stem}_{suffix}": harm for stem in stems.split()}


# Triton's default fusion reaches inside ocml. tools/check_fusion.py measures the damage.
_HARMED_BY_FUSION = {
    **_harmed("f64", "j0 j1 y0 y1", Harm("ruined")),  # from |x| = 2^30
    **_harmed("f64", "sinh tanh asinh acosh atanh", Harm("degraded")),
    **_harmed("f64", "pow pown ncdf tgamma", Harm("slight")),
    **_harmed("f32", "asinh acosh atanh exp10 pow pown ncdf tgamma", Harm("degraded")),
    **_harmed("f32", "erfc erfcx i0 i1", Harm("degraded", fixed_in_triton=(3, 9))),  # through LLVM's expansion of exp
}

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
    harmed_by_fusion=_HARMED_BY_FUSION,
)
