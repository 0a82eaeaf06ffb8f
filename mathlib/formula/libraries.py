"""What each library means by a function's name. `torch.round` is not C's, and `np.max` is no maximum of two numbers.

A row is a signature with a body, which is a formula over bare names. In a body, `a if keyword else b` chooses by
whether the keyword was given. A test checks every row against the library itself.
"""

from __future__ import annotations

Library = dict[str, str]
"""From a name to a bare name that means the same, or to `(parameters): body`."""


def _same(names: str) -> Library:
    return {name: name for name in names.split()}


_TRIGONOMETRIC = "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh"
_ARC = {f"arc{name[1:]}": name for name in _TRIGONOMETRIC.split() if name.startswith("a")}
_ELEMENTARY = _same(f"{_TRIGONOMETRIC} exp expm1 log log1p log10 sqrt floor ceil fmod hypot ldexp")
_CLAMP = (
    "(x, min=None, max=None): minimum(maximum(x, min) if min else x, max) if max else maximum(x, min) if min else x"
)
_LOGIT = "(x, eps=None): ml.logit(eps if x < eps else 1 - eps if x > 1 - eps else x) if eps else ml.logit(x)"
_GELU = "(x, approximate={}): gelu_tanh(x) if approximate else ml.gelu(x)"
_ELU = "(x, alpha=1): x if x > 0 else alpha*expm1(x)"
_LEAKY_RELU = "(x, negative_slope=0.01): x if x > 0 else negative_slope*x"
_SOFTPLUS = "(ml.softplus(beta*x)/beta if beta else ml.softplus(x))"
_SOFTPLUS_WITH_THRESHOLD = f"(x if (beta*x if beta else x) > threshold else {_SOFTPLUS})"

BARE: Library = _ARC | {
    "minimum": "min",
    "maximum": "max",
    "power": "pow",
    "absolute": "abs",
    "relu": "(x): max(x, 0)",
    "clamp": _CLAMP,
    "clip": _CLAMP,
    "square": "(x): x**2",
    "reciprocal": "(x): 1/x",
    "sign": "(x): 1 if x > 0 else -1 if x < 0 else 0",
    "elu": _ELU,
    "leaky_relu": _LEAKY_RELU,
    "gelu": _GELU.format(False),
    "logit": _LOGIT,
    "softplus": f"(x, beta=None, threshold=None): {_SOFTPLUS_WITH_THRESHOLD} if threshold else {_SOFTPLUS}",
}
"""What a name with no prefix means, where that is not just the catalog's function, which `ml.` always gives."""

AMBIGUOUS = {
    "round": "Write rint for ties to even, as in NumPy and torch, or ml.round for ties away from zero, as in C.",
    "remainder": "Write mod for the sign of the divisor, as in NumPy and torch, or ml.remainder for IEEE's, as in C.",
}

_WHERE = "(condition, x, y): x if as_ieee(condition) else y"
_ARRAYS = (
    _ELEMENTARY
    | _ARC
    | _same("abs absolute exp2 log2 trunc copysign fmin fmax minimum maximum logaddexp square reciprocal pow i0")
    | {"round": "rint", "remainder": "mod", "floor_divide": "floor_divide", "where": _WHERE}
)
_NUMPY = _ARRAYS | _same("cbrt clip fabs mod power rint sign") | {"around": "rint"}
_TORCH = (
    _ARRAYS
    | _same("clamp clip digamma erf erfc erfinv lgamma logit relu rsqrt sigmoid xlogy")
    | {"sign": "(x): 1 if as_ieee(x > 0) else -1 if as_ieee(x < 0) else 0"}
    | {"clamp_min": "(x, min): maximum(x, min)", "clamp_max": "(x, max): minimum(x, max)"}
    | {"max": "(x, y): max(x, of_variables(y))", "min": "(x, y): min(x, of_variables(y))"}
)
_SPECIAL = _same("digamma erf erfc erfinv expit gammaln i0 i0e i1 i1e log_ndtr ndtr ndtri xlog1py xlogy")
_ACTIVATIONS = _same("elu leaky_relu mish relu sigmoid silu tanh")
_TRITON_MATH = _same("abs ceil cos erf exp exp2 fdiv floor fma log log2 rsqrt sin sqrt")

LIBRARIES: dict[str, Library] = {
    "math": _ELEMENTARY
    | _same("cbrt copysign erf erfc exp2 fabs gamma lgamma log2 pow trunc")
    | {"remainder": "ml.remainder", "log": "(x, base=None): log(x)/log(base) if base else log(x)"},
    "numpy": _NUMPY,
    # Those two differ from NumPy's at an infinity and at NaN.
    "cupy": {name: meaning for name, meaning in _NUMPY.items() if name not in ("floor_divide", "clip")},
    "jax.numpy": _NUMPY,
    "jax.nn": _ACTIVATIONS | _same("log_sigmoid swish") | {"softplus": "ml.softplus", "gelu": _GELU.format(True)},
    "jax.scipy.special": _SPECIAL | {"logit": "ml.logit"},
    "scipy.special": _SPECIAL
    | _same("cbrt erfcinv erfcx exp10 exp2 expm1 gamma j0 j1 log1p log_expit psi y0 y1")
    | _same("betainc gammainc gammaincc k0 k0e k1 k1e")
    | {"logit": "ml.logit", "round": "rint", "softplus": "ml.softplus"}
    | {"gammaln": "(x): x if x == -inf else lgamma(x)"},
    "torch": _TORCH,
    "torch.special": _SPECIAL | _same("erfcx exp2 expm1 log1p logit psi") | {"round": "rint"},
    "torch.nn.functional": _ACTIVATIONS
    | _same("gelu logsigmoid")
    | {"softplus": f"(x, beta=None, threshold=20): {_SOFTPLUS_WITH_THRESHOLD}"},
    "mpmath": _ELEMENTARY
    | _same("cospi digamma erf erfc erfinv fabs fdiv gamma j0 j1 ln ncdf power sigmoid sign sinpi")
    | {"fmod": "mod", "nint": "rint", "cbrt": "(x): nan if x < 0 else cbrt(x)"}
    | {"log": "(x, b=None): log(x)/log(b) if b else log(x)"},
    "triton.language": _TRITON_MATH
    | {"sigmoid": "sigmoid", "where": _WHERE, "minimum": "fmin", "maximum": "fmax"}
    | {"clamp": "(x, min, max): fmin(fmax(x, min), max)"},
    "triton.language.math": _TRITON_MATH,
    "libdevice": _ELEMENTARY
    | _same("abs cbrt copysign cospi cyl_bessel_i0 cyl_bessel_i1 erf erfc erfcinv erfcx erfinv exp10 exp2 fdim fma j0")
    | _same("j1 lgamma log2 nearbyint norm3d norm4d normcdf normcdfinv pow rcbrt rhypot rint rnorm3d rnorm4d rsqrt")
    | _same("saturatef scalbn sinpi tgamma trunc y0 y1")
    | {"round": "ml.round", "remainder": "ml.remainder"},
}
CATALOG_PREFIXES = ("mathlib", "mathlib.triton", "mathlib.numba", "mathlib.reference")

_SHORT_NAMES = {
    "ml": "mathlib",
    "np": "numpy",
    "cp": "cupy",
    "jnp": "jax.numpy",
    "mp": "mpmath",
    "F": "torch.nn.functional",
    "tl": "triton.language",
}
_OTHER_PATHS = {
    "mpmath.mp": "mpmath",
    "triton.language.extra.libdevice": "libdevice",
    "triton.language.extra.cuda.libdevice": "libdevice",
}


def library_name(prefix: str) -> str:
    """`tl.math` is triton.language.math."""
    first, dot, rest = prefix.partition(".")
    path = _SHORT_NAMES.get(first, first) + dot + rest
    return _OTHER_PATHS.get(path, path)
