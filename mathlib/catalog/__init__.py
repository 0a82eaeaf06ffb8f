"""Every function that mathlib offers, by family."""

from mathlib.catalog import activations, elementary, exact, integers, special, spellings
from mathlib.catalog.function import Function, Signature
from mathlib.core.errors import UsageError, suggestion

__all__ = ["FAMILIES", "FUNCTIONS", "STANDARD", "Function", "Signature", "lookup", "lookup_label"]

FAMILIES: dict[str, tuple[Function, ...]] = {
    "trigonometric": elementary.TRIGONOMETRIC,
    "hyperbolic": elementary.HYPERBOLIC,
    "exponential": elementary.EXPONENTIAL,
    "algebraic": elementary.ALGEBRAIC,
    "special": special.SPECIAL,
    "statistical": special.STATISTICAL,
    "activations": activations.ALL,
    "fast": elementary.FAST,
    "rounding": exact.ROUNDING,
    "parts": exact.PARTS,
    "arithmetic": exact.ARITHMETIC,
    "conversion": integers.CONVERSION,
    "bitcast": integers.BIT_CAST,
    "integer": integers.INTEGER,
}

FUNCTIONS: dict[str, Function] = {function.name: function for family in FAMILIES.values() for function in family}

_STANDARD_NAMES = """
    sin cos tan sinpi cospi asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 log10 log1p
    sqrt rsqrt cbrt rcbrt erf erfc erfinv erfcinv erfcx normcdf normcdfinv lgamma tgamma j0 j1 y0 y1
    cyl_bessel_i0 cyl_bessel_i1
"""
STANDARD: tuple[Function, ...] = tuple(FUNCTIONS[name] for name in _STANDARD_NAMES.split())
"""What a plain report covers: the inexact functions of one argument and one result that both vendors have."""

_BY_ANY_NAME = {name: function for function in FUNCTIONS.values() for name in (function.name, *function.aliases)}


def lookup(name: str) -> Function:
    """The function with this name or alias, in any letter case."""
    key = name.strip().lower()
    if function := _BY_ANY_NAME.get(key) or spellings.float32_spelling(key, _BY_ANY_NAME):
        return function
    if hint := spellings.hint(key, _BY_ANY_NAME):
        raise UsageError(f"unknown function {name!r}. {hint}")
    raise UsageError(f"unknown function {name!r}.{suggestion(key, FUNCTIONS)} `mathlib list` shows them all.")


def lookup_label(label: str) -> tuple[Function, str]:
    """The function and the part in a label such as sincos.cos. In torch.sin, the first word is no function."""
    name, _, part = label.strip().lower().partition(".")
    return lookup(label if part and name not in _BY_ANY_NAME else name), part
