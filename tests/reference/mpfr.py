"""A second opinion on every function that rounds, from MPFR. It shares no code with mathlib.reference."""

import math

import gmpy2
import numpy as np
import scipy.special
from gmpy2 import mpfr

from mathlib.catalog import FAMILIES, FUNCTIONS

_MODES = {"rn": gmpy2.RoundToNearest, "rz": gmpy2.RoundToZero, "rd": gmpy2.RoundDown, "ru": gmpy2.RoundUp}
_FAR = mpfr(2) ** 100_000


def arithmetic_of(fmt, rounding):
    """MPFR's exponents are one above IEEE 754's, and its least is that of the least subnormal."""
    exponents = {"emin": fmt.emin - fmt.precision + 2, "emax": fmt.emax + 1}
    return gmpy2.context(precision=fmt.precision, round=_MODES[rounding], subnormalize=True, **exponents)


def rounded(function, signature, arrays, output=0):
    """The correctly rounded results, as an array."""
    fmt, formula = signature.results[output], _formula(function, output)
    calls = [_numbers(args) for args in zip(*(array.tolist() for array in arrays), strict=True)]
    with arithmetic_of(fmt, function.rounding):
        return np.array([float(formula(*args)) for args in calls]).astype(fmt.numpy)


def truncated(function, args, output=0):
    """The exact result cut to 160 bits. Cutting toward zero keeps it in its binade."""
    numbers = _numbers(args)
    with gmpy2.context(precision=160, round=gmpy2.RoundToZero):
        return _formula(function, output)(*numbers)


def _numbers(args):
    return [arg if isinstance(arg, int) else mpfr(arg, 53) for arg in args]


def _formula(function, output):
    return FORMULAS[function.name][output] if function.outputs else FORMULAS[function.name]


def _composed(formula):
    """For what MPFR lacks: work wide enough to see an x^2 beside 1, and round once."""

    def call(*args):
        if len(args) == 1 and gmpy2.is_nan(args[0]):
            return gmpy2.nan()
        exponents = [0, *(math.frexp(arg)[1] for arg in args)]
        with gmpy2.context(precision=256 + 2 * (max(exponents) - min(exponents))):
            value = mpfr(formula(*args))
        return _round(value)

    return call


def _round(x):
    return gmpy2.mul(x, mpfr(1))


def _sinpi(x):
    if gmpy2.is_integer(x):
        return 0 * x
    return gmpy2.sin(gmpy2.const_pi() * gmpy2.fmod(x, mpfr(2)))


def _cospi(x):
    turn = abs(gmpy2.fmod(x, mpfr(2)))
    return 0 if turn in (0.5, 1.5) else gmpy2.cos(gmpy2.const_pi() * turn)


def _length(*sides):
    return gmpy2.inf() if any(map(gmpy2.is_infinite, sides)) else gmpy2.sqrt(sum(side * side for side in sides))


def _erfcx(x):
    if x < -100:
        return _FAR if gmpy2.is_finite(x) else -x
    if x < 100:
        with gmpy2.context(precision=256 + max(0, -math.frexp(x)[1])):
            return gmpy2.exp(x * x) * gmpy2.erfc(x)
    tail = x
    for k in range(30, 0, -1):  # DLMF 7.9.2
        tail = x + k / (2 * tail)
    return 1 / (gmpy2.sqrt(gmpy2.const_pi()) * tail)


def _normcdf(x):
    with gmpy2.context(gmpy2.get_context(), round=gmpy2.RoundToZero):
        return gmpy2.erfc(-x / gmpy2.sqrt(2)) / 2


def _newton(excess, start):
    with gmpy2.context(precision=256):
        root = mpfr(start)
        for _ in range(12):
            step = excess(root) * gmpy2.exp(root * root) * gmpy2.sqrt(gmpy2.const_pi()) / 2
            root -= step
            if abs(step) < abs(root) * 2.0**-100:
                return root
    raise AssertionError(f"no convergence from {start}")


def _erfinv(x):
    if abs(x) > 0.5:
        return gmpy2.sign(x) * _erfcinv(1 - abs(x))
    return _newton(lambda root: gmpy2.erf(root) - x, scipy.special.erfinv(float(x))) if x else x


def _erfcinv(y):
    if y <= 0:
        return gmpy2.nan() if y else gmpy2.inf()
    if y >= 0.5:
        return _erfinv(1 - y)
    return _newton(lambda root: y - gmpy2.erfc(root), scipy.special.ndtri_exp(float(gmpy2.log(y / 2))) / -(2**0.5))


def _modified_bessel(n, x):
    if abs(x) > 800:
        return gmpy2.sign(x) ** n * (_FAR if gmpy2.is_finite(x) else abs(x))
    total = term = x / 2 if n else mpfr(1)
    for k in range(1, 60 + 2 * int(abs(x))):  # DLMF 10.25.2
        term = term * x * x / (4 * k * (k + n))
        total += term
    return total


def _jn(n, x):
    """MPFR gives +0 at both infinities, where glibc keeps the function odd."""
    size = gmpy2.jn(abs(n), gmpy2.set_sign(x, False))
    return -size if n % 2 and (n < 0) != gmpy2.is_signed(x) else size


def _yn(n, x):
    """MPFR takes minutes over a negative order at a large x."""
    size = gmpy2.yn(abs(n), x)
    return -size if n % 2 and n < 0 and x != math.inf else size


def _rsqrt(x):
    return gmpy2.rec_sqrt(x) if x else 1 / x  # MPFR's rsqrt(-0) is +inf, and IEEE 754's is -inf.


def _ldexp(x, n):
    with gmpy2.context():
        scaled = x * mpfr(2) ** max(-5000, min(n, 5000))
    return _round(scaled)


_SAME_NAME = """sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 log10
log1p sqrt cbrt hypot erf erfc j0 y0 y1 fma"""
_FAST = "sin cos tan tanh exp exp10 log log2 log10"
_OPERATIONS = {name: getattr(gmpy2, name) for name in ("add", "sub", "mul", "div", "fma", "sqrt")}
_OPERATIONS["rcp"] = lambda x: gmpy2.div(mpfr(1), x)

FORMULAS = {
    **{name: getattr(gmpy2, name) for name in _SAME_NAME.split()},
    **{f"{name}_{mode}": operation for name, operation in _OPERATIONS.items() for mode in _MODES},
    **{f"fast_{name}f": getattr(gmpy2, name) for name in _FAST.split()},
    **dict.fromkeys(("pow", "fast_powf"), lambda x, y: x ** mpfr(y, 53, context=gmpy2.context())),
    **dict.fromkeys(("fdiv", "fast_dividef"), gmpy2.div),
    **dict.fromkeys(("rsqrt", "rsqrt_rn"), _rsqrt),
    **dict.fromkeys(("ldexp", "scalbn"), _ldexp),
    **dict.fromkeys(("norm3d", "norm4d"), _composed(_length)),
    **dict.fromkeys(("rhypot", "rnorm3d", "rnorm4d"), _composed(lambda *sides: 1 / _length(*sides))),
    **{
        function.name: lambda x: _round(mpfr(x, 64, context=gmpy2.context()))
        for function in FAMILIES["conversion"]
        if function.signatures[0].results[0].name.startswith("float")
    },
    "sinpi": _composed(_sinpi),
    "cospi": _composed(_cospi),
    "sincos": (gmpy2.sin, gmpy2.cos),
    "sincospi": (_composed(_sinpi), _composed(_cospi)),
    "rcbrt": _composed(lambda x: 1 / gmpy2.cbrt(x)),
    "rcp64h": _OPERATIONS["rcp"],
    "fdim": lambda x, y: mpfr(0) if x <= y else x - y,
    "erfcx": _composed(_erfcx),
    "erfinv": _composed(_erfinv),
    "erfcinv": _composed(_erfcinv),
    "normcdf": _composed(_normcdf),
    "normcdfinv": _composed(lambda p: 0 - gmpy2.sqrt(2) * _erfcinv(2 * p)),
    "j1": lambda x: _jn(1, x),
    "jn": _jn,
    "yn": _yn,
    "lgamma": lambda x: gmpy2.lgamma(x)[0],
    "tgamma": gmpy2.gamma,
    "cyl_bessel_i0": _composed(lambda x: _modified_bessel(0, x)),
    "cyl_bessel_i1": _composed(lambda x: _modified_bessel(1, x)),
}
# An inexact function that is not listed above gets MPFR's of the same name.
FORMULAS |= {
    name: getattr(gmpy2, name)
    for name, function in FUNCTIONS.items()
    if name not in FORMULAS and not function.exact and hasattr(gmpy2, name)
}
