"""Floating-point functions with one right answer: rounding, remainders, parts, tests and IEEE arithmetic."""

from functools import partial
from math import inf

from mathlib.catalog import function
from mathlib.core.formats import BF16, F16, F32, F64, FORMATS, I32, I64, U32, U64, Rounding

row = partial(function.row, exact=True)

ROUNDINGS: dict[Rounding, str] = {"rn": "to nearest, ties to even", "rz": "toward zero", "rd": "down", "ru": "up"}

_FLOATS_AND_INTEGERS = (*FORMATS, I32, U32, I64, U64)

ROUNDING = (
    row("floor(x)", "Largest whole number not above x."),
    row("ceil(x)", "Smallest whole number not below x."),
    row("trunc(x)", "Whole part of x."),
    row("rint(x)", "Nearest whole number, ties to even."),
    row("nearbyint(x)", "Nearest whole number, ties to even."),
    row("round(x)", "Nearest whole number, ties away from zero."),
    row("llrint(x)", "Nearest int64, ties to even; saturates.", "T -> int64"),
    row("llround(x)", "Nearest int64, ties away from zero; saturates.", "T -> int64"),
    row(
        "floor_divide(x, y)",
        "x // y as in Python and NumPy: the floor of the exact quotient. For y = 0, floats give x / y and integers 0.",
        over=_FLOATS_AND_INTEGERS,
    ),
    row(
        "mod(x, y)",
        "x % y as in Python and NumPy, and torch.remainder: it has the sign of y. For y = 0, NaN or the integer 0.",
        over=_FLOATS_AND_INTEGERS,
    ),
    row("fmod(x, y)", "x - n y, where n is x / y truncated: it has the sign of x."),
    row(
        "remainder(x, y)",
        "x - n y, where n is x / y rounded to nearest even. This is IEEE's; torch's and NumPy's remainder is mod.",
    ),
    row(
        "remquo(x, y)",
        "The pair remainder(x, y), quotient; the quotient keeps its sign and its low 3 bits.",
        "T, T -> T, int32",
        outputs=("remainder", "quotient"),
    ),
    row("modf(x)", "The pair fractional part, whole part; both have the sign of x.", outputs=("fraction", "whole")),
)

PARTS = (
    row("abs(x)", "Absolute value.", over=(*FORMATS, I32, I64)),
    row("fabs(x)", "Absolute value of a float."),
    row("copysign(x, y)", "The magnitude of x with the sign of y."),
    row("fmin(x, y)", "The smaller argument, ignoring a NaN; -0 is below +0."),
    row("fmax(x, y)", "The larger argument, ignoring a NaN; -0 is below +0."),
    row("minimum(x, y)", "The smaller argument, or NaN if either is NaN; -0 is below +0.", over=_FLOATS_AND_INTEGERS),
    row("maximum(x, y)", "The larger argument, or NaN if either is NaN; -0 is below +0.", over=_FLOATS_AND_INTEGERS),
    row("clamp(x, low, high)", "minimum(maximum(x, low), high): NaN if any is NaN.", over=_FLOATS_AND_INTEGERS),
    row("sign(x)", "-1, +0 or 1; NaN for NaN.", over=(*FORMATS, I32, I64)),
    row("fdim(x, y)", "x - y if x > y, else +0."),
    row("saturatef(x)", "x clamped to [+0, 1]; NaN gives +0.", over=(F16, BF16, F32)),
    row("nextafter(x, y)", "The neighbour of x toward y, in the type of x."),
    row("ldexp(x, n)", "x 2^n.", "T, int32 -> T"),
    row("scalbn(x, n)", "x 2^n.", "T, int32 -> T"),
    row(
        "frexp(x)",
        "The pair m, e with x = m 2^e and 0.5 <= |m| < 1; x, 0 for zeros, infinities and NaN.",
        "T -> T, int32",
        outputs=("mantissa", "exponent"),
    ),
    row("ilogb(x)", "floor(log2 |x|); the least int32 for 0 and NaN, the greatest for infinities.", "T -> int32"),
    row("logb(x)", "floor(log2 |x|) as a float."),
    row("signbit(x)", "Nonzero if the sign bit is set.", "T -> int32"),
    row("isnan(x)", "Whether x is NaN.", "T -> bool"),
    row("isinf(x)", "Whether x is infinite.", "T -> bool"),
    row("isfinite(x)", "Whether x is neither infinite nor NaN.", "T -> bool"),
    row("finitef(x)", "isfinite for float32 and narrower.", "T -> bool", over=(F16, BF16, F32)),
    row("isfinited(x)", "isfinite for float64.", "T -> bool", over=(F64,)),
)

_OPERATIONS = (
    ("add", "x, y", "x + y", -inf),
    ("sub", "x, y", "x - y", -inf),
    ("mul", "x, y", "x y", -inf),
    ("div", "x, y", "x / y", -inf),
    ("fma", "x, y, z", "x y + z", -inf),
    ("rcp", "x", "1 / x", -inf),
    ("sqrt", "x", "The square root of x", 0),
)
ARITHMETIC = (
    row("fma(x, y, z)", "x y + z, rounded once."),
    *(
        row(f"{name}_{mode}({params})", f"{formula}, rounded {direction}.", rounding=mode, domain=(lowest, inf))
        for name, params, formula, lowest in _OPERATIONS
        for mode, direction in ROUNDINGS.items()
    ),
    row("rsqrt_rn(x)", "1 / sqrt(x), rounded to nearest.", over=(F16, BF16, F32), domain=(0, inf)),
)
