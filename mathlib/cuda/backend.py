"""All that is particular to NVIDIA."""

from pathlib import Path

from mathlib.backend import Backend
from mathlib.cuda import nvrtc
from mathlib.cuda.claims import claims
from mathlib.cuda.codes import CONVERTERS
from mathlib.cuda.instructions import ARCHITECTURES
from mathlib.cuda.naming import symbol
from mathlib.cuda.ordering import SHORTCUTS
from mathlib.cuda.recipes import RECIPES
from mathlib.cuda.unflushed import HARMED_BY_FLUSHING

CUDA = Backend(
    name="cuda",
    library="libdevice",
    table_path=Path(__file__).with_name("libdevice.txt"),
    symbol=symbol,
    recipes=RECIPES,
    claims=claims,
    architectures=ARCHITECTURES,
    architecture_test="MATHLIB_CHOOSE_FOR_SM == {}",
    takes_ptx=True,
    flush_option="--ftz=true",
    build=nvrtc.build,
    converters=CONVERTERS,
    shortcuts=SHORTCUTS,
    harmed_by_flushing=HARMED_BY_FLUSHING,
)
