"""The device's reference for each function, as C++. It only finds the inputs that mpmath then judges.

A screen shares no code with what it judges, or a fault in both would go unseen. A result of at most 32 bits may be
screened by its twin, the float64 function of the same name, only if that is one vendor symbol that the judged code is
known not to call. Everything else is screened in double-double, or by the IEEE operations below, or on the host.
"""

from collections.abc import Collection

from mathlib.accuracy.oracles import double_double
from mathlib.catalog import FUNCTIONS, Function, Signature
from mathlib.core.formats import F64, DType, Format
from mathlib.dispatch import bind, claims

_UNDOCUMENTED_ULPS = 16

# Screens that need more than a general estimate, or less. In an expression, GENERAL stands for that: the twin's
# or the double-double one. A quotient or root of numbers of at most 32 bits is never within a float64 rounding error
# of a tie, and their product is exact.
_SCREENS = {
    "add": "sum(x[0], x[1])",
    "sub": "sum(x[0], -x[1])",
    "mul": "sure(x[0] * x[1])",
    "div": "sure(x[0] / x[1])",
    "fdiv": "sure(x[0] / x[1])",
    "fma": "sum(x[0] * x[1], x[2])",
    "rcp": "sure(1 / x[0])",
    "sqrt": "sure(sqrt(x[0]))",
    "rsqrt": "mantissa_of(x[0]) == 0.5 && exponent_of(x[0]) % 2 == 0 ? sure(1 / sqrt(x[0])) : GENERAL",
    "double2float": "sure(x[0])",
    "int2float": "sure(x[0])",
    "uint2float": "sure(x[0])",
    "saturatef": "sure(x[0] > 0 ? fmin(x[0], 1.0) : 0)",
    "fmin": "sure(lesser(x[0], x[1]))",
    "fmax": "sure(-lesser(-x[0], -x[1]))",
    "minimum": "sure(least(x[0], x[1]))",
    "maximum": "sure(-least(-x[0], -x[1]))",
    "clamp": "sure(least(-least(-x[0], -x[1]), x[2]))",
    "sign": "sure(x[0] > 0 ? 1 : x[0] < 0 ? -1 : x[0] == 0 ? 0 : x[0])",
    "fdim": "x[0] <= x[1] ? sure(0) : sum(x[0], -x[1])",
    "ldexp": "sure(ldexp(x[0], (int)fmax(-400.0, fmin(x[1], 400.0))))",
    "scalbn": "sure(ldexp(x[0], (int)fmax(-400.0, fmin(x[1], 400.0))))",
    "nextafter": "neighbour(x[0], x[1])",
    "atan2": "fabs(x[0]) < x[1] * 0x1p-40 ? nearly(x[0] / x[1], false) : GENERAL",
    "hypot": "length(x[0], x[1])",
    "sinpi": "x[0] == rint(x[0]) ? sure(x[0] * 0) : GENERAL",
    "cospi": "fabs(x[0] - rint(x[0])) == 0.5 ? sure(0) : GENERAL",
    "cyl_bessel_i1": "fabs(x[0]) < 0x1p-40 ? nearly(x[0] / 2, true) : GENERAL",
    "j1": "fabs(x[0]) < 0x1p-40 ? nearly(x[0] / 2, false) : GENERAL",
    "modf.fraction": "sure(copysign(fabs(x[0]) == infinity() ? 0 : x[0] - trunc(x[0]), x[0]))",
    "frexp.mantissa": "sure(mantissa_of(x[0]))",
    "logb": "sure(x[0] == 0 ? -infinity() : exponent_of(x[0]) == 1024 ? x[0] * x[0] : exponent_of(x[0]))",
    "copysign": "sure(with_sign(x[0], x[1]))",
    **dict.fromkeys(("abs", "fabs"), "sure(with_sign(x[0], 1))"),
    **dict.fromkeys(("rint", "nearbyint"), "sure(nearest(x[0]))"),
    "floor": "sure(below(x[0]))",
    "ceil": "sure(-below(-x[0]))",
    "mod": "in_format(GENERAL.hi)",
    # A quotient of such short numbers is never near enough to a whole number, or a tie, to round across it.
    "floor_divide": "in_format(x[1] == 0 ? x[0] / x[1] : x[0] - x[0] != 0 ? x[0] - x[0] : "
    "x[0] / x[1] == 0 && x[0] * x[1] < 0 ? -1 : below(x[0] / x[1]))",
    "trunc": "sure(with_sign(below(with_sign(x[0], 1)), x[0]))",
    "round": "sure(exponent_of(x[0]) >= 24 ? x[0] : with_sign(below(with_sign(x[0], 1) + 0.5), x[0]))",
}

_WHOLE_NUMBERS = """
__device__ inline double with_sign(double x, double y) {
  return from_bits(bits_of(x) << 1 >> 1 | bits_of(y) >> 63 << 63);
}
__device__ inline double nearest(double x) {
  return exponent_of(x) >= 52 ? x : with_sign(with_sign(x, 1) + 0x1p52 - 0x1p52, x);
}
__device__ inline double below(double x) { return nearest(x) > x ? nearest(x) - 1 : nearest(x); }
__device__ inline Estimate in_format(double x) {
  double unit = power_of_two(clamp(exponent_of(x), Result::EMIN, Result::EMAX) - (P - 1));
  return sure(nearest(x / unit) * unit);
}
"""

_BESSEL = {"j0": "0, false", "j1": "1, false", "y0": "0, true", "y1": "1, true"}
"""The vendors' float64 versions are too coarse beside a zero, so `bessel` in bessel.cuh stands in for these twins."""
_CALLED_BY_BESSEL = ("sincos", "sin", "cos", "log", "rsqrt")

_TWIN_FLOORS = {"lgamma": "x[0] < -2 && x[0] > -24 ? -8 * x[0] : 0"}
"""Near these zeros, a twin's error is relative to this and not to its value."""

_SAME_VALUE_AS = {
    "sincos.sin": "sin",
    "sincos.cos": "cos",
    "sincospi.sin": "sinpi",
    "sincospi.cos": "cospi",
    "modf.whole": "trunc",
    "remquo.remainder": "remainder",
    "fast_dividef": "fdiv",
}


def float64_twin(function: Function, output: int) -> str:
    """The name under which this output's value is screened."""
    name = f"{function.name}.{function.outputs[output]}" if function.outputs else function.name
    if name in _SAME_VALUE_AS:
        return _SAME_VALUE_AS[name]
    if name.startswith("fast_"):
        return name.removeprefix("fast_").removesuffix("f")
    return name.removesuffix(f"_{function.rounding}")


def source(
    function: Function, signature: Signature, output: int, backend: str, judged_symbols: Collection[str] | None = None
) -> str | None:
    """C++ that defines `sweep::estimate(x, table)`, or None if this overload can only be judged on the host.

    `judged_symbols` are the vendor's symbols that the judged code calls. None means that they are not known.
    """
    result = signature.results[output]
    if not isinstance(result, Format) or not all(map(_fits_a_double, signature.args)):
        return None
    name = float64_twin(function, output)
    if result == F64 or name in ("jn", "yn"):
        own = double_double.source(function.name, signature, output)
        return adapted(own, result) if own else None
    expression = _SCREENS.get(name, "GENERAL")
    if "GENERAL" not in expression:
        return _estimate(expression, _WHOLE_NUMBERS)
    if twin := _twin(name, len(signature.args), backend, judged_symbols):
        return _estimate(expression.replace("GENERAL", twin))
    own = double_double.source(name, signature)
    general = "as_double(double_double::rounded_to_odd(::screen(x, table)))"
    return own + _estimate(expression.replace("GENERAL", general), _WHOLE_NUMBERS) if own else None


def _twin(name: str, arity: int, backend: str, judged_symbols: Collection[str] | None) -> str | None:
    """The vendor's float64 function as an estimate, if it is independent of the judged code."""
    doubles = Signature((F64,) * arity, (F64,))
    if judged_symbols is None or name not in FUNCTIONS or doubles not in FUNCTIONS[name].signatures:
        return None
    bindings = [bind(called, doubles.args, backend) for called in (_CALLED_BY_BESSEL if name in _BESSEL else [name])]
    if any(symbol in judged_symbols for binding in bindings for symbol in binding.program.symbols):
        return None
    if name in _BESSEL:
        return f"bessel<{_BESSEL[name]}>(x[0])"
    if bindings[0].kind != "native":
        return None
    call = f"mathlib::{name}({', '.join(f'x[{a}]' for a in range(arity))})"
    if FUNCTIONS[name].exact:
        return f"sure({call})"
    ulps = next((claim.bound + 2 for claim in claims(name, doubles, backend)), _UNDOCUMENTED_ULPS)
    return f"within_ulps({call}, {ulps}, {_TWIN_FLOORS.get(name, 0)})"


def adapted(screen: str, result: Format) -> str:
    """`sweep::estimate` from C++ that defines `screen`."""
    return screen + _estimate(f"{'as_given' if result == F64 else 'as_double'}(::screen(x, table))")


def _estimate(expression: str, helpers: str = "") -> str:
    head = "__device__ inline Estimate estimate(const double* x, const double* table) {"
    return "\n".join(["namespace sweep {", helpers, head, f"return {expression};", "} }", ""])


def _fits_a_double(dtype: DType) -> bool:
    return isinstance(dtype, Format) or dtype.bits == 32
