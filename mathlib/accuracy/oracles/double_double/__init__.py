"""References for float64 functions that run on the device, in double-double arithmetic.

They use IEEE operations and series fitted with mpmath, never a vendor's function. Each returns a bound on its own
error. That is below 0.001 ULP, except beside the zeros of `jn`, `yn`, `logaddexp` and of `digamma` below 0, and at
orders above 4096, where it is infinite. Of a result beyond 2^1400 or below 2^-1400, only that much may be right.
"""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from mathlib.catalog import Signature
from mathlib.core.formats import F64

__all__ = ["headers", "source"]

# A header that defines `Estimate name(double...)` serves the function of that name. These need more than such a call:
# for each, its header, then the call that gives each output.
_CALLS: dict[str, tuple[str, ...]] = {
    "sincos": ("trig", "sin(x[0])", "cos(x[0])"),
    "sincospi": ("trig", "sinpi(x[0])", "cospi(x[0])"),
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

_DEFINITION = re.compile(r"^__device__ inline Estimate (\w+)\(((?:double \w+(?:, )?)+)\)", re.MULTILINE)
_INCLUDE = re.compile(r'^#include "(.+)"\n', re.MULTILINE)


def source(name: str, signature: Signature, output: int = 0) -> str | None:
    """Self-contained C++ that defines `__device__ inline Estimate screen(const double* x, const double* table)`.

    The includer defines `struct Estimate { double hi, lo; int scale; double error; }`: the exact result is
    (hi + lo) * 2^scale, within error * 2^scale. `x` holds the arguments as doubles, so narrower overloads are served
    too. None if this output has no such reference.
    """
    header, *calls = _CALLS.get(name) or _defined().get(name, ("",))
    if output >= len(calls) or any(arg.bits == 64 and arg != F64 for arg in signature.args):
        return None
    call = f"double_double::{calls[output]}"
    screen = f"__device__ inline Estimate screen(const double* x, const double*) {{ return {call}; }}\n"
    return _inlined(f"{header}.cuh", set()) + screen


def headers(names: Iterable[str]) -> str:
    """The C++ that defines `double_double::name` for each of these functions, with each header once."""
    seen: set[str] = set()
    return "".join(_inlined(f"{_defined()[name][0]}.cuh", seen) for name in names)


@cache
def _defined() -> dict[str, tuple[str, ...]]:
    """The header and the call of each function of doubles that a header defines."""
    headers = sorted(file.name for file in files(__name__).iterdir() if file.name.endswith(".cuh"))
    return {
        name: (header.removesuffix(".cuh"), f"{name}({', '.join(f'x[{k}]' for k in range(params.count(',') + 1))})")
        for header in headers
        for name, params in _DEFINITION.findall(_text(header))
    }


def _inlined(header: str, seen: set[str]) -> str:
    if header in seen:
        return ""
    seen.add(header)
    return _INCLUDE.sub(lambda match: _inlined(match[1], seen), _text(header))


@cache
def _text(header: str) -> str:
    return files(__name__).joinpath(header).read_text(encoding="utf-8")
