"""The device's reference for each function, as C++. It only finds the inputs that mpmath then judges.

A result of at most 32 bits is screened in float64, and a float64 result in double-double.
"""

from mathlib.accuracy.oracles import double_double
from mathlib.catalog import FUNCTIONS, Function, Signature
from mathlib.core.formats import F64, DType, Format
from mathlib.cuda.claims import claims as cuda_claims
from mathlib.hip.claims import claims as hip_claims

_UNDOCUMENTED_ULPS = 16

# Screens other than the vendor's float64 function of the same name. In an expression, TWIN stands for that function's
# value and ULPS for its documented error. A quotient or root of narrow numbers is never within a float64 rounding
# error of a tie, and their product is exact.
_SCREENS = {
    "add": "sum(x[0], x[1])",
    "sub": "sum(x[0], -x[1])",
    "mul": "sure(x[0] * x[1])",
    "div": "sure(x[0] / x[1])",
    "fdiv": "sure(x[0] / x[1])",
    "fma": "sum(x[0] * x[1], x[2])",
    "rcp": "sure(1 / x[0])",
    "sqrt": "sure(sqrt(x[0]))",
    "double2float": "sure(x[0])",
    "int2float": "sure(x[0])",
    "uint2float": "sure(x[0])",
    "saturatef": "sure(x[0] > 0 ? fmin(x[0], 1.0) : 0)",
    "fmin": "sure(lesser(x[0], x[1]))",
    "fmax": "sure(-lesser(-x[0], -x[1]))",
    "fdim": "x[0] <= x[1] ? sure(0) : sum(x[0], -x[1])",
    "ldexp": "sure(ldexp(x[0], (int)fmax(-400.0, fmin(x[1], 400.0))))",
    "scalbn": "sure(ldexp(x[0], (int)fmax(-400.0, fmin(x[1], 400.0))))",
    "nextafter": "neighbour(x[0], x[1])",
    "atan2": "fabs(x[0]) < x[1] * 0x1p-40 ? nearly(x[0] / x[1], false) : within_ulps(TWIN, ULPS)",
    "hypot": "length(x[0], x[1])",
    "sinpi": "x[0] == rint(x[0]) ? sure(x[0] * 0) : within_ulps(TWIN, ULPS)",
    "cospi": "fabs(x[0] - rint(x[0])) == 0.5 ? sure(0) : within_ulps(TWIN, ULPS)",
    "lgamma": "within_ulps(TWIN, ULPS, x[0] < -2 && x[0] > -24 ? -8 * x[0] : 0)",
    "cyl_bessel_i1": "fabs(x[0]) < 0x1p-40 ? nearly(x[0] / 2, true) : within_ulps(TWIN, ULPS)",
    "j0": "bessel<0, false>(x[0])",
    "j1": "bessel<1, false>(x[0])",
    "y0": "bessel<0, true>(x[0])",
    "y1": "bessel<1, true>(x[0])",
    "modf.fraction": "sure(copysign(fabs(x[0]) == infinity() ? 0 : x[0] - trunc(x[0]), x[0]))",
    "frexp.mantissa": "sure(mantissa_of(x[0]))",
}

_SAME_VALUE_AS = {
    "sincos.sin": "sin",
    "sincos.cos": "cos",
    "sincospi.sin": "sinpi",
    "sincospi.cos": "cospi",
    "modf.whole": "trunc",
    "remquo.remainder": "remainder",
    "fast_dividef": "fdiv",
}


def narrow_twin(function: Function, output: int) -> str:
    """The name under which this output's value is screened."""
    name = f"{function.name}.{function.outputs[output]}" if function.outputs else function.name
    if name in _SAME_VALUE_AS:
        return _SAME_VALUE_AS[name]
    if name.startswith("fast_"):
        return name.removeprefix("fast_").removesuffix("f")
    return name.removesuffix(f"_{function.rounding}")


def source(function: Function, signature: Signature, output: int, backend: str) -> str | None:
    """C++ that defines `sweep::estimate(x, table)`, or None if this overload can only be judged on the host."""
    result = signature.results[output]
    if not isinstance(result, Format) or not all(map(_fits_a_double, signature.args)):
        return None
    name = narrow_twin(function, output)
    if result == F64 or name in ("jn", "yn"):
        screen = double_double.source(function.name, signature, output)
        return adapted(screen, result) if screen else None
    twin = FUNCTIONS.get(name)
    doubles = Signature((F64,) * len(signature.args), (F64,))
    has_twin = twin is not None and (doubles in twin.signatures)
    if name not in _SCREENS and not has_twin:
        return None
    expression = _SCREENS.get(name) or ("sure(TWIN)" if FUNCTIONS[name].exact else "within_ulps(TWIN, ULPS)")
    arguments = [f"x[{a}]" for a in range(len(signature.args))]
    if "TWIN" in expression:
        claims = (cuda_claims if backend == "cuda" else hip_claims)(name, doubles)
        ulps = claims[0].bound + 2 if claims else _UNDOCUMENTED_ULPS
        expression = expression.replace("TWIN", f"mathlib::{name}({', '.join(arguments)})").replace("ULPS", str(ulps))
    return _estimate(expression)


def adapted(screen: str, result: Format) -> str:
    """`sweep::estimate` from C++ that defines `screen`."""
    return screen + _estimate(f"{'as_given' if result == F64 else 'as_double'}(::screen(x, table))")


def _estimate(expression: str) -> str:
    head = "namespace sweep { __device__ inline Estimate estimate(const double* x, const double* table) {"
    return "\n".join([head, f"return {expression};", "} }", ""])


def _fits_a_double(dtype: DType) -> bool:
    return isinstance(dtype, Format) or dtype.bits == 32
