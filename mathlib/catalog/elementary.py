"""Trigonometric, hyperbolic, exponential and algebraic functions, and their fast approximations."""

from math import inf

from mathlib.catalog.function import row
from mathlib.core.formats import F32, F64, SIXTEEN_BIT

TRIGONOMETRIC = (
    row("sin(x)", "Sine of x radians."),
    row("cos(x)", "Cosine of x radians."),
    row("tan(x)", "Tangent of x radians."),
    row("sinpi(x)", "sin(pi x), with no rounding of the product."),
    row("cospi(x)", "cos(pi x), with no rounding of the product."),
    row("sincos(x)", "The pair sin(x), cos(x).", outputs=("sin", "cos")),
    row("sincospi(x)", "The pair sin(pi x), cos(pi x).", outputs=("sin", "cos")),
    row("asin(x)", "Inverse sine, in [-pi/2, pi/2].", domain=(-1, 1)),
    row("acos(x)", "Inverse cosine, in [0, pi].", domain=(-1, 1)),
    row("atan(x)", "Inverse tangent, in [-pi/2, pi/2]."),
    row("atan2(y, x)", "Angle of the point (x, y), in [-pi, pi]."),
)

HYPERBOLIC = (
    row("sinh(x)", "Hyperbolic sine."),
    row("cosh(x)", "Hyperbolic cosine."),
    row("tanh(x)", "Hyperbolic tangent."),
    row("asinh(x)", "Inverse hyperbolic sine."),
    row("acosh(x)", "Inverse hyperbolic cosine.", domain=(1, inf)),
    row("atanh(x)", "Inverse hyperbolic tangent.", domain=(-1, 1)),
)

EXPONENTIAL = (
    row("exp(x)", "e to the power x."),
    row("exp2(x)", "2 to the power x."),
    row("exp10(x)", "10 to the power x."),
    row("expm1(x)", "exp(x) - 1, accurate near 0."),
    row("log(x)", "Natural logarithm.", domain=(0, inf), aliases=("ln",)),
    row("log2(x)", "Base-2 logarithm.", domain=(0, inf)),
    row("log10(x)", "Base-10 logarithm.", domain=(0, inf)),
    row("log1p(x)", "log(1 + x), accurate near 0.", domain=(-1, inf)),
    row("pow(x, y)", "x to the power y.", "T, T -> T", "T, int32 -> T"),
)

ALGEBRAIC = (
    row("sqrt(x)", "Square root; sqrt_rn is always correctly rounded.", domain=(0, inf)),
    row("rsqrt(x)", "1 / sqrt(x).", domain=(0, inf)),
    row("cbrt(x)", "Real cube root."),
    row("rcbrt(x)", "1 / cbrt(x)."),
    row("fdiv(x, y)", "x / y as the kernel language divides; div_rn is always correctly rounded."),
    row("hypot(x, y)", "sqrt(x^2 + y^2), without undue overflow or underflow."),
    row("rhypot(x, y)", "1 / hypot(x, y)."),
    row("norm3d(x, y, z)", "Length of a 3-vector, without undue overflow or underflow."),
    row("rnorm3d(x, y, z)", "1 / norm3d(x, y, z)."),
    row("norm4d(x, y, z, w)", "Length of a 4-vector, without undue overflow or underflow."),
    row("rnorm4d(x, y, z, w)", "1 / norm4d(x, y, z, w)."),
)

_UP_TO_FLOAT32 = (*SIXTEEN_BIT, F32)
FAST = (
    row("fast_sinf(x)", "Hardware approximation of sin(x), meant for |x| <= pi.", over=_UP_TO_FLOAT32),
    row("fast_cosf(x)", "Hardware approximation of cos(x), meant for |x| <= pi.", over=_UP_TO_FLOAT32),
    row("fast_tanf(x)", "Hardware approximation of tan(x), meant for |x| <= pi.", over=_UP_TO_FLOAT32),
    row("fast_tanhf(x)", "Hardware approximation of tanh(x).", over=_UP_TO_FLOAT32),
    row("fast_expf(x)", "Hardware approximation of exp(x).", over=_UP_TO_FLOAT32),
    row("fast_exp10f(x)", "Hardware approximation of exp10(x).", over=_UP_TO_FLOAT32),
    row("fast_logf(x)", "Hardware approximation of log(x).", over=_UP_TO_FLOAT32, domain=(0, inf)),
    row("fast_log2f(x)", "Hardware approximation of log2(x).", over=_UP_TO_FLOAT32, domain=(0, inf)),
    row("fast_log10f(x)", "Hardware approximation of log10(x).", over=_UP_TO_FLOAT32, domain=(0, inf)),
    row("fast_powf(x, y)", "Hardware approximation of pow(x, y), for x > 0.", over=_UP_TO_FLOAT32, domain=(0, inf)),
    row("fast_dividef(x, y)", "Hardware approximation of x / y, for 2^-126 <= |y| <= 2^126.", over=_UP_TO_FLOAT32),
    row("rcp64h(x)", "Approximation of 1 / x to about 20 bits, from the high word of x.", over=(F64,)),
)
