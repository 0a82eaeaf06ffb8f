"""References for float64 functions that run on the device, in double-double arithmetic.

They use IEEE operations and series fitted with mpmath, never a vendor's function. Each returns a bound on its own
error. That is below 0.001 ULP, except for `jn` and `yn` within about 2^-30 of a zero, and at orders above 4096, where
it is infinite. A result beyond 2^1400 or below 2^-1400 may come back as that power of two.
"""

import re
from functools import cache
from importlib.resources import files

from mathlib.catalog import Signature
from mathlib.core.formats import F64

__all__ = ["source"]

_UNARY = {
    "algebraic": "sqrt cbrt rcp64h",
    "atan": "asin acos atan",
    "bessel_i": "cyl_bessel_i0 cyl_bessel_i1",
    "bessel_j": "j0 j1",
    "bessel_y": "y0 y1",
    "erf": "erf erfc erfcx normcdf",
    "erfinv": "erfinv erfcinv normcdfinv",
    "exp": "exp exp2 exp10 expm1",
    "gamma": "lgamma tgamma",
    "hyperbolic": "sinh cosh tanh",
    "inverse_hyperbolic": "asinh acosh atanh",
    "log": "log log2 log10 log1p",
    "trig": "sin cos tan sinpi cospi",
}

# For each function: its header, then the call that gives each output.
_CALLS: dict[str, tuple[str, ...]] = {
    **{name: (header, f"{name}(x[0])") for header, names in _UNARY.items() for name in names.split()},
    "sincos": ("trig", "sin(x[0])", "cos(x[0])"),
    "sincospi": ("trig", "sinpi(x[0])", "cospi(x[0])"),
    "atan2": ("atan", "atan2(x[0], x[1])"),
    "pow": ("pow", "pow(x[0], x[1])"),
    "jn": ("bessel_jn", "jn(x[0], x[1])"),
    "yn": ("bessel_yn", "yn(x[0], x[1])"),
    "fdiv": ("algebraic", "fdiv(x[0], x[1])"),
    "rsqrt": ("algebraic", "inverted(double_double::sqrt(x[0]))"),
    "rcbrt": ("algebraic", "inverted(double_double::cbrt(x[0]))"),
    "hypot": ("algebraic", "norm<2>(x)"),
    "norm3d": ("algebraic", "norm<3>(x)"),
    "norm4d": ("algebraic", "norm<4>(x)"),
    "rhypot": ("algebraic", "inverted(double_double::norm<2>(x))"),
    "rnorm3d": ("algebraic", "inverted(double_double::norm<3>(x))"),
    "rnorm4d": ("algebraic", "inverted(double_double::norm<4>(x))"),
    "fmod": ("remainder", "division_rest(x[0], x[1], false)"),
    "remainder": ("remainder", "division_rest(x[0], x[1], true)"),
    "remquo": ("remainder", "division_rest(x[0], x[1], true)"),
}

_INCLUDE = re.compile(r'^#include "(.+)"\n', re.MULTILINE)


def source(name: str, signature: Signature, output: int = 0) -> str | None:
    """Self-contained C++ that defines `__device__ inline Estimate screen(const double* x, const double* table)`.

    The includer defines `struct Estimate { double hi, lo; int scale; double error; }`: the exact result is
    (hi + lo) * 2^scale, within error * 2^scale. `x` holds the arguments as doubles, so narrower overloads are served
    too. None if this output has no such reference.
    """
    header, *calls = _CALLS.get(name, ("",))
    if output >= len(calls) or any(arg.bits == 64 and arg != F64 for arg in signature.args):
        return None
    call = f"double_double::{calls[output]}"
    screen = f"__device__ inline Estimate screen(const double* x, const double*) {{ return {call}; }}\n"
    return _inlined(f"{header}.cuh", set()) + screen


def _inlined(header: str, seen: set[str]) -> str:
    if header in seen:
        return ""
    seen.add(header)
    return _INCLUDE.sub(lambda match: _inlined(match[1], seen), _text(header))


@cache
def _text(header: str) -> str:
    return files(__name__).joinpath(header).read_text(encoding="utf-8")
