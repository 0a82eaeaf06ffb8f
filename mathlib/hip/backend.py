"""All that is particular to AMD."""

from pathlib import Path

from mathlib.backend import Backend
from mathlib.hip import hiprtc
from mathlib.hip.claims import claims
from mathlib.hip.codes import CONVERTERS
from mathlib.hip.fusion import HARMED_BY_FUSION
from mathlib.hip.instructions import ARCHITECTURES
from mathlib.hip.naming import symbol
from mathlib.hip.recipes import RECIPES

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
    harmed_by_fusion=HARMED_BY_FUSION,
)
