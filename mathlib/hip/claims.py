"""AMD's documented error bounds for ocml. As in OpenCL, they are in ULP of the exact value."""

import math

from mathlib.catalog import Signature
from mathlib.catalog.claim import Claim, Region, within
from mathlib.core.formats import BF16, F16, F32, F64

_SOURCE = "OCML.md in ROCm's device libraries"
_SWAPPED_SOURCE = f"{_SOURCE}, where the float16 and float32 columns look swapped: j0 and j1 have 2 and 6"
_COLUMNS = (F16, F32, F64)

_ULP = {
    "sin": (2, 4, 4),
    "cos": (2, 4, 4),
    "tan": (2, 5, 5),
    "sinpi": (2, 4, 4),
    "cospi": (2, 4, 4),
    "sincos": (2, 4, 4),
    "sincospi": (2, 4, 4),
    "asin": (2, 4, 4),
    "acos": (2, 4, 4),
    "atan": (2, 5, 5),
    "atan2": (2, 6, 6),
    "sinh": (2, 4, 4),
    "cosh": (2, 4, 4),
    "tanh": (2, 5, 5),
    "asinh": (2, 4, 4),
    "acosh": (2, 4, 4),
    "atanh": (2, 5, 5),
    "exp": (2, 3, 3),
    "exp2": (2, 3, 3),
    "exp10": (2, 3, 3),
    "expm1": (2, 3, 3),
    "log": (2, 3, 3),
    "log2": (2, 3, 3),
    "log10": (2, 3, 3),
    "log1p": (2, 2, 2),
    "pow": (4, 16, 16),
    "sqrt": (0.5, 3, 3),
    "rsqrt": (1, 2, 2),
    "cbrt": (2, 2, 2),
    "rcbrt": (2, 2, 2),
    "hypot": (2, 4, 4),
    "rhypot": (2, 2, 2),
    "norm3d": (2, 2, 2),
    "rnorm3d": (2, 2, 2),
    "norm4d": (2, 2, 2),
    "rnorm4d": (2, 2, 2),
    "erf": (4, 16, 16),
    "erfc": (4, 16, 16),
    "erfinv": (2, 3, 8),
    "erfcinv": (3, 7, 8),
    "erfcx": (2, 6, 6),
    "normcdf": (4, 16, 16),
    "normcdfinv": (4, 16, 16),
    "lgamma": (3, 6, 4),
    "tgamma": (4, 16, 16),
    "j0": (2, 6, 6),
    "j1": (2, 6, 6),
    "y0": (6, 2, 6),
    "y1": (6, 2, 6),
    "cyl_bessel_i0": (2, 6, 6),
    "cyl_bessel_i1": (2, 6, 6),
}

_REGIONS = {
    "lgamma": Region("x > 0", ((math.ulp(0), math.inf),)),
    **dict.fromkeys(("j0", "j1", "y0", "y1"), within(12)),
}


def claims(name: str, signature: Signature, output: int = 0) -> tuple[Claim, ...]:
    """The bounds on one overload, which are the same in every kernel language."""
    result = signature.results[output]
    if name not in _ULP:
        return ()
    source = _SWAPPED_SOURCE if name in ("y0", "y1") and result in (F16, F32) else _SOURCE
    claim = Claim(_ULP[name][_COLUMNS.index(F32 if result == BF16 else result)], "ulp", source, _REGIONS.get(name))
    return (claim.after_rounding(BF16) if result == BF16 else claim,)
