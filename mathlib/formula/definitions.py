"""Each function that a formula may call, as an exact identity over a few primitives.

The identities keep what is exact apart from what is small: tanh(40) is 1 - 2 / (1 + exp(80)), so that 1 - tanh(x) loses
nothing. `near(x, r, a, b)` is `a` where |x| is below about r, and otherwise `b`; both are right on either side of r.

A name with an underscore is a primitive that is only asked for tame arguments.
"""

PRIMITIVES = ("exp", "log", "sqrt", "floor", "sin", "cos", "j0", "j1")
TAME = (
    *("_expm1", "_log1p", "_sinh", "_cosh", "_tanh", "_atan", "_erf", "_erfinv"),  # near zero
    *("_erfcx", "_erfcinv", "_lgamma", "_digamma", "_y0", "_y1", "_i0e", "_i1e", "_k0e", "_k1e"),  # above zero
)
WITH_PARAMETERS = dict.fromkeys(("gammainc", "gammaincc", "betaln", "iv", "ive", "kv", "kve", "_zeta"), 2) | {
    "betainc": 3
}
"""The primitives of several arguments, with their arities. Only the host can estimate them."""
HELPERS = dict.fromkeys(TAME, 1) | {"_zeta": 2, "near": 4, "parity": 1, "turned": 1, "gelu_argument": 1, "isnan": 1}
"""The arities of the functions that only definitions may call."""

_IS_POLE = "x <= 0 and floor(x) == x"
_BY_INFINITY = "x + x/y if y == inf or y == -inf"


def _norm(names: str) -> str:
    """As in C, an infinity outweighs a NaN."""
    is_infinite = " or ".join(f"{name} == inf or {name} == -inf" for name in names)
    return f"inf if as_ieee({is_infinite}) else sqrt({' + '.join(f'{name}**2' for name in names)})"


UNARY = {
    "abs": "-x if x < 0 else x + 0",
    "fabs": "abs(x)",
    "ceil": "-floor(-x)",
    "trunc": "ceil(x) if x < 0 else floor(x)",
    "round": "ceil(x - 0.5) if x < 0 else floor(x + 0.5)",
    "rint": "2*floor(x/2 + 0.5) if floor(x + 0.5) == x + 0.5 else floor(x + 0.5)",
    "nearbyint": "rint(x)",
    "parity": "1 - 2*(x - 2*floor(x/2))",
    "turned": "pi*x",
    "saturatef": "min(fmax(x, 0), 1)",
    "rsqrt": "1/sqrt(x)",
    "cbrt": "x if x == 0 else -exp(log(-x)/3) if x < 0 else exp(log(x)/3)",
    "rcbrt": "1/cbrt(x)",
    "exp2": "exp(x*log(2))",
    "exp10": "exp(x*log(10))",
    "expm1": "near(x, 0.5, _expm1(x), exp(x) - 1)",
    "log1p": "near(x, 0.25, _log1p(x), log(1 + x))",
    "log2": "log(x)/log(2)",
    "log10": "log(x)/log(10)",
    "tan": "sin(x)/cos(x)",
    "sinpi": "parity(floor(x + 0.5)) * sin(turned(x - floor(x + 0.5)))",
    "cospi": "parity(floor(x + 0.5)) * near(x - floor(x + 0.5), 0.25, cos(turned(x - floor(x + 0.5))), "
    "sin(turned(0.5 - abs(x - floor(x + 0.5)))))",
    "atan": "near(x, 1, _atan(x), (pi/2 if x > 0 else -pi/2) - _atan(1/x))",
    "asin": "atan(x/sqrt((1 - x)*(1 + x)))",
    "acos": "2*atan(sqrt((1 - x)/(1 + x)))",
    "sinh": "near(x, 1, _sinh(x), (exp(x) - exp(-x))/2)",
    "cosh": "near(x, 1, _cosh(x), (exp(x) + exp(-x))/2)",
    "tanh": "near(x, 1, _tanh(x), (1 if x > 0 else -1) * (1 - 2/(1 + exp(2*abs(x)))))",
    "asinh": "(-1 if x < 0 else 1)"
    " * near(x, 2, log1p(abs(x) + x**2/(1 + sqrt(1 + x**2))), log(abs(x) + sqrt(1 + x**2)))",
    "acosh": "nan if x < 1 else log(x + sqrt((x - 1)*(x + 1)))",
    "atanh": "log1p(2*x/(1 - x))/2",
    "erf": "near(x, 1, _erf(x), (1 if x > 0 else -1) * (1 - exp(-x**2)*_erfcx(abs(x))))",
    "erfc": "1 - erf(x) if x < 1 else exp(-x**2)*_erfcx(x)",
    "erfcx": "exp(x**2)*erfc(x) if x < 1 else _erfcx(x)",
    "normcdf": "erfc(-x/sqrt(2))/2",
    "erfinv": "near(x, 0.5, _erfinv(x), (1 if x > 0 else -1) * _erfcinv(1 - abs(x)))",
    "erfcinv": "near(x, 0.5, _erfcinv(x), erfinv(1 - x))",
    "normcdfinv": "-sqrt(2)*erfcinv(2*x)",
    "lgamma": f"inf if {_IS_POLE} else _lgamma(x) if x > 0 else log(pi/abs(sinpi(x))) - _lgamma(1 - x)",
    "tgamma": f"1/x if x == 0 else nan if {_IS_POLE} else exp(_lgamma(x)) if x > 0 else "
    "pi/(sinpi(x)*exp(_lgamma(1 - x)))",
    "digamma": f"-1/x if x == 0 else nan if {_IS_POLE} else _digamma(x) if x > 0 else "
    "_digamma(1 - x) - pi*cospi(x)/sinpi(x)",
    "y0": "_y0(x)",
    "y1": "_y1(x)",
    "i0e": "_i0e(abs(x))",
    "i1e": "(-1 if x < 0 else 1) * _i1e(abs(x))",
    "cyl_bessel_i0": "exp(abs(x))*i0e(x)",
    "cyl_bessel_i1": "exp(abs(x))*i1e(x)",
    "k0e": "_k0e(x)",
    "k1e": "_k1e(x)",
    "k0": "nan if x < 0 else exp(-x)*_k0e(x)",
    "k1": "nan if x < 0 else exp(-x)*_k1e(x)",
    "sigmoid": "1/(1 + exp(-x))",
    "silu": "0 if x == -inf else x*sigmoid(x)",
    "gelu": "0 if x == -inf else x*normcdf(x)",
    "gelu_argument": "sqrt(8/pi)*(x + 0.044715*x**3)",
    "gelu_tanh": "0 if x == -inf else x*sigmoid(gelu_argument(x))",
    "softplus": "log1p(exp(x))",
    "logsigmoid": "-softplus(-x)",
    "mish": "0 if x == -inf else x*tanh(softplus(x))",
    "sigmoid_grad": "sigmoid(x)*sigmoid(-x)",
    "tanh_grad": "1/cosh(x)**2",
    "silu_grad": "sigmoid(x)*(1 + x*sigmoid(-x))",
    "gelu_grad": "normcdf(x) + x*exp(-x**2/2)/sqrt(2*pi)",
    "gelu_tanh_grad": "sigmoid(gelu_argument(x)) * (1 + x*sigmoid(-gelu_argument(x))*sqrt(8/pi)*(1 + 3*0.044715*x**2))",
    "mish_grad": "tanh(softplus(x)) + x*sigmoid(x)/cosh(softplus(x))**2",
    "logit": "log(x/(1 - x))",
    "log_ndtr": "log1p(-normcdf(-x)) if x > -1 else log(_erfcx(-x/sqrt(2))/2) - x**2/2",
}
BINARY = {
    "min": "x if x < y else y",
    "max": "y if x < y else x",
    "fmin": "y if isnan(x) else x if isnan(y) else min(x, y)",
    "fmax": "y if isnan(x) else x if isnan(y) else max(x, y)",
    "fdim": "x - y if x > y else 0",
    "fdiv": "x/y",
    "copysign": "-abs(x) if y < 0 or 1/y < 0 else abs(x)",
    "fmod": f"{_BY_INFINITY} else x - y*trunc(x/y)",
    "remainder": f"{_BY_INFINITY} else x - y*rint(x/y)",
    "mod": "(y if x < 0 < y or y < 0 < x else x + x/y) if y == inf or y == -inf else x - y*floor(x/y)",
    "floor_divide": "(-1 if x < 0 < y or y < 0 < x else x/y) if y == inf or y == -inf else floor(x/y)",
    "ldexp": "x * 2**y",
    "scalbn": "x * 2**y",
    "pow": "(1 if as_ieee(x == 1) else nan) if isnan(y) else 1 if y == 0 else "
    "(1 if abs(x) == 1 else exp(y*log(abs(x)))) if y == inf or y == -inf else exp(y*log(x)) if x > 0 else "
    "(0 if y > 0 else 1/x if floor(y) == y and parity(y) < 0 else inf) if x == 0 else "
    "(parity(y) if floor(y) == y else 1 if x == -inf else nan) * exp(y*log(-x))",
    "hypot": _norm("xy"),
    "rhypot": "1/hypot(x, y)",
    "atan2": "(0 if x == 0 else atan(sign(x)*sign(y) if (x == inf or x == -inf) and (y == inf or y == -inf) else x/y))"
    " + (0 if copysign(1, y) > 0 else copysign(pi, x))",
    "softcap": "x if y == inf or y == -inf or (x == 0 and y == 0) else y*tanh(x/y)",
    "zeta": "nan if x < 1 else inf if x == 1 else _zeta(x, y) if y > 0 else nan if y == -inf else "
    "inf if floor(y) == y else nan if x == inf or floor(x) != x else "
    "_zeta(x, 1 - y) if parity(x) < 0 and floor(y) + 0.5 == y else "
    "_zeta(x, y - floor(y)) + parity(x)*(_zeta(x, floor(y) + 1 - y) - _zeta(x, 1 - y))",
    "polygamma": "nan if x < 0 or x == inf or floor(x) != x else digamma(y) if x == 0 else "
    "-parity(x)*exp(_lgamma(x + 1))*zeta(x + 1, y)",
    "logaddexp": "log(exp(x) + exp(y))",
    "xlogy": "(y if isnan(y) else 0) if x == 0 else x*log(y)",
    "xlog1py": "(y if isnan(y) else 0) if x == 0 else x*log1p(y)",
}
TERNARY = {"fma": "x*y + z", "norm3d": _norm("xyz"), "rnorm3d": "1/norm3d(x, y, z)"}
QUATERNARY = {"norm4d": _norm("xyzw"), "rnorm4d": "1/norm4d(x, y, z, w)"}

DEFINITIONS = UNARY | BINARY | TERNARY | QUATERNARY
ARITIES = {
    name: arity
    for arity, names in ((1, PRIMITIVES), (1, UNARY), (2, BINARY), (3, TERNARY), (3, ["where"]), (4, QUATERNARY))
    for name in names
    if name not in HELPERS
} | {name: arity for name, arity in WITH_PARAMETERS.items() if name not in HELPERS}
"""The number of arguments of each function that a formula may call."""
