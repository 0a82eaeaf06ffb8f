"""NVIDIA's documented error bounds. They count steps from the correctly rounded result.

NVIDIA found them by testing and does not guarantee them. Where two editions of its guide differ, the looser is used.

Bounds that vary with the argument (fast_expf, fast_exp10f, fast_powf, fast_tanf, yn near its order) or that are
relative (fast_tanhf) are left out, and so are not checked.
"""

import math
from dataclasses import replace

from mathlib.catalog import Signature
from mathlib.catalog.claim import Claim, Region, beyond, inside, outside, within
from mathlib.core.formats import F32, F64, I32, Format

_GUIDE = "CUDA C++ Programming Guide 13.0 (tested, not guaranteed)"
_APPENDIX = "CUDA Programming Guide, section 5.5 (tested, not guaranteed)"

# float32, float64
_STEPS = {
    "sin": (2, 2),
    "cos": (2, 2),
    "tan": (4, 2),
    "sinpi": (1, 2),
    "cospi": (1, 2),
    "sincos": (2, 2),
    "sincospi": (1, 2),
    "asin": (2, 2),
    "acos": (2, 2),
    "atan": (2, 2),
    "atan2": (3, 2),
    "sinh": (3, 2),
    "cosh": (2, 1),
    "tanh": (2, 1),
    "asinh": (3, 3),
    "acosh": (4, 3),
    "atanh": (3, 2),
    "exp": (2, 1),
    "exp2": (2, 1),
    "exp10": (2, 1),
    "expm1": (1, 1),
    "log": (1, 1),
    "log2": (1, 1),
    "log10": (2, 1),
    "log1p": (1, 1),
    "pow": (4, 2),
    "sqrt": (0, 0),
    "rsqrt": (2, 1),
    "cbrt": (1, 1),
    "rcbrt": (1, 1),
    "fdiv": (0, 0),
    "hypot": (3, 2),
    "rhypot": (2, 1),
    "norm3d": (3, 2),
    "rnorm3d": (2, 1),
    "norm4d": (3, 2),
    "rnorm4d": (2, 1),
    "erf": (2, 2),
    "erfc": (4, 5),
    "erfinv": (2, 5),
    "erfcinv": (4, 6),
    "erfcx": (4, 4),
    "normcdf": (5, 5),
    "normcdfinv": (5, 8),
    "lgamma": (6, 4),
    "tgamma": (5, 10),
    "j0": (9, 7),
    "j1": (9, 7),
    "y0": (9, 7),
    "y1": (9, 7),
    "cyl_bessel_i0": (6, 6),
    "cyl_bessel_i1": (6, 6),
}

_BESSEL_ABSOLUTE = {F32: 2.2e-6, F64: 5e-12}
_LGAMMA_ZEROS = {F32: (-10.001, -2.264), F64: (-23.0001, -2.2637)}

# For a language that divides and takes square roots as these options of nvcc do.
APPROXIMATE_ROOT = Claim(1, "steps", _GUIDE, mode="-prec-sqrt=false")
APPROXIMATE_DIVISION = Claim(2, "steps", _GUIDE, mode="-prec-div=false")


def _fast_logarithm(steps: int, log2_absolute: float) -> tuple[Claim, ...]:
    return Claim(steps, "steps", _APPENDIX, outside(0.5, 2)), Claim(2**log2_absolute, "abs", _APPENDIX, inside(0.5, 2))


_DIVISORS = Region("|y| in [2^-126, 2^126]", ((-(2.0**126), -(2.0**-126)), (2.0**-126, 2.0**126)), argument=1)
_FAST = {
    "fast_sinf": (Claim(2**-21.41, "abs", _APPENDIX, inside(-math.pi, math.pi)),),
    # The later guide prints the sine's bound for the cosine too.
    "fast_cosf": (Claim(2**-21.19, "abs", _GUIDE, inside(-math.pi, math.pi)),),
    "fast_logf": _fast_logarithm(3, -21.41),
    "fast_log2f": _fast_logarithm(2, -22),
    "fast_log10f": _fast_logarithm(3, -24),
    "fast_dividef": (Claim(2, "steps", _APPENDIX, _DIVISORS),),
}


def claims(name: str, signature: Signature, output: int = 0) -> tuple[Claim, ...]:
    """The bounds on one overload. 16-bit overloads are float32 rounded once, not NVIDIA's `hexp` and its kin."""
    result = signature.results[output]
    assert isinstance(result, Format)
    if name == "pow" and I32 in signature.args:
        return ()
    if result in (F32, F64):
        return _documented(name, result)
    return tuple(claim.after_rounding(result) for claim in _documented(name, F32))


def _documented(name: str, fmt: Format) -> tuple[Claim, ...]:
    if name == "jn":
        return (Claim(_BESSEL_ABSOLUTE[fmt], "abs", _APPENDIX, Region("n = 128", ((128, 128),))),)
    if name == "yn":  # Documented for x beyond n (float32) or 1.5 n (float64); reports go up to n = 128.
        region = beyond(128 if fmt == F32 else 193, argument=1)
        return (Claim(_BESSEL_ABSOLUTE[fmt], "abs", _APPENDIX, replace(region, text=f"{region.text} and n <= 128")),)
    if name not in _STEPS:
        return _FAST.get(name, ())
    steps = _STEPS[name][fmt == F64]
    if name in ("j0", "j1", "y0", "y1"):
        return Claim(steps, "steps", _GUIDE, within(8)), Claim(_BESSEL_ABSOLUTE[fmt], "abs", _GUIDE, beyond(8))
    return (Claim(steps, "steps", _GUIDE, outside(*_LGAMMA_ZEROS[fmt]) if name == "lgamma" else None),)
