"""How each kernel language is spelled. A new language is one row of DIALECTS."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from mathlib import catalog
from mathlib.core.errors import UsageError
from mathlib.core.formats import BF16, F16, F32, F64, Format
from mathlib.formula.definitions import ARITIES
from mathlib.formula.libraries import BARE


@dataclass(frozen=True)
class Dialect:
    title: str
    decorators: tuple[str, ...]
    """A function is device code if the full name of one of its decorators ends with one of these."""
    names: Mapping[str, str] = field(default_factory=dict)
    """Its own functions that differ from COMMON_NAMES."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    """Functions that write this operation of their first argument into their second."""
    literals: Format | None = None
    """The type of a Python number, unless it takes that of the other operand."""
    inlines_python: bool = False
    """Whether a kernel may call a function that has no decorator."""
    module: str | None = None
    """The part of mathlib that `--fix` imports. None if there is none for this language."""
    casts: Mapping[Format, str] = field(default_factory=dict)
    """How `--fix` widens a value. `own` is the file's name for `own_module`."""
    own_module: tuple[str, ...] = ()
    widens_quotients: bool = False
    """Whether dividing 16-bit floats gives a float32."""
    refusing_loop: str | None = None
    """A keyword of a loop's range, with which the loop cannot call mathlib."""


_REDUCTIONS = {"max": "reduce_max", "min": "reduce_min"}

DIALECTS = (
    Dialect("Gluon", ("gluon.jit",), _REDUCTIONS),
    Dialect(
        "Triton",
        ("triton.jit", "triton.runtime.jit", "triton.runtime.jit.jit"),
        _REDUCTIONS,
        module="mathlib.triton",
        casts={F32: "{value}.to({own}.float32)", F64: "{value}.to({own}.float64)"},
        own_module=("triton.language", "tl"),
        widens_quotients=True,
    ),
    Dialect(
        "Numba",
        ("cuda.jit", "numba.hip.jit"),
        literals=F64,
        module="mathlib.numba",
    ),
    Dialect("Helion", ("helion.kernel", "helion.jit"), _REDUCTIONS | {"sigmoid": "sigmoid"}, inlines_python=True),
    Dialect(
        "CuTe DSL",
        ("cute.jit", "cute.kernel", "dsl_user_op"),
        {"select_": "where", "and_": "and", "or_": "or", "not_": "not"},
        inlines_python=True,
        module="mathlib.cute",
        casts={F32: "{value}.to({own}.Float32)", F64: "{value}.to({own}.Float64)"},
        own_module=("cutlass",),
        refusing_loop="vectorize",
    ),
    Dialect(
        "TileLang",
        ("tilelang.language.prim_func", "tilelang.language.macro", "T.prim_func", "T.macro", "tilelang.jit"),
        outputs={"copy": "view"} | {name: name for name in ("reduce_max", "reduce_min", "reduce_sum")},
        inlines_python=True,
    ),
    Dialect("Warp", ("warp.kernel", "warp.func"), {"select": "where_not", "mod": "fmod"}),
    Dialect("cuTile", ("cuda.tile.kernel", "cuda.tile.function"), _REDUCTIONS, inlines_python=True),
)

SIGNS_OF_KERNELS = (
    re.compile(r"@[ \w.]*(jit|kernel|func|function|macro|dsl_user_op)\b"),
    re.compile(r" as (?:(?<=jit as )|(?<=kernel as )|(?<=func as ))"),
)
"""A file that has none is only checked for syntax. The second finds a decorator imported under another name."""

LIBRARIES = ("math", "numpy", "triton", "numba", "cutlass", "tilelang", "warp", "helion", "mathlib")
"""Their functions are known by name, and never read, even if their source is at hand."""


def _all(operation: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), operation)


COMMON_NAMES = {
    **{name: name for name in ("add", "sub", "mul", "div", "neg", "abs", "where", "clamp", "relu", "square")},
    **{name: name for name in ("lt", "le", "gt", "ge", "eq", "ne", "isnan", "isinf", "reduce", "fma")},
    "sigmoid": "sigmoid_by_exp",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
    "equal": "eq",
    "not_equal": "ne",
    "logical_and": "and",
    "logical_or": "or",
    "logical_not": "not",
    "clip": "clamp",
    "negative": "neg",
    "subtract": "sub",
    "multiply": "mul",
    **_all("abs", "fabs absf fabsf"),
    **_all("div", "fdiv truediv true_divide divide dividef"),
    **_all("reciprocal", "rcp reciprocal frcp"),
    **_all("max", "max maximum fmax fmaxf clamp_min"),
    **_all("min", "min minimum fmin fminf clamp_max"),
    **_all("where", "if_then_else select"),
    **_all("whole", "floor ceil trunc round rint nearbyint llrint"),
    **_all("cast", "to cast astype type"),
    **_all("identity", "constexpr const_expr constant static literal promote_to_tensor"),
    **_all("reduce_max", "amax max2 reduce_max warp_reduction_max tile_max"),
    **_all("reduce_min", "amin min2 reduce_min tile_min"),
    **_all("reduce_sum", "sum cumsum mean reduce_sum warp_reduction_sum tile_sum"),
    **_all("view", "trans reshape view permute broadcast_to expand_dims unsqueeze squeeze ravel flip convert_layout"),
    **_all("load", "load gather tile_load _experimental_descriptor_load"),
    **_all("unit", "rand randf softmax uint_to_uniform_float xoroshiro128p_uniform_float32"),
    **_all("input", "randn xoroshiro128p_normal_float32"),
    **_all("zeros", "zeros zeros_like"),
    **_all("full", "full full_like"),
    **_all("assembly", "inline_asm_elementwise inline_asm"),
    "infinity": "infinity",
}
"""The operation that a function's last name stands for, beside the catalog's functions."""

TYPES: dict[str, Format] = {
    **dict.fromkeys(("float32", "float", "f32"), F32),
    **dict.fromkeys(("float64", "double", "f64"), F64),
    **dict.fromkeys(("float16", "half", "f16"), F16),
    **dict.fromkeys(("bfloat16", "bf16"), BF16),
}
OTHER_TYPES = re.compile(r"u?int\d*|long|bool(ean)?|float[468](?!4).*")
"""A conversion to one of these ends an expression."""

_DECORATION = re.compile(r"^(__nv_|__|fast_|ieee_)|_(rn|approx)$")
_NOT_SMOOTH = ("fmod", "remainder", "mod", "floor_divide", "ldexp", "scalbn", "saturatef")


def dialect_of(decorator: str) -> Dialect | None:
    return next((each for each in DIALECTS if f".{decorator}".endswith(tuple(f".{d}" for d in each.decorators))), None)


def operation_of(dotted: str, dialect: Dialect | None = None) -> str | None:
    """What a library's function does, by its name: `fast_expf` and `math.exp` are both exp."""
    library, _, last = dotted.rpartition(".")
    if library.startswith("mathlib") and last == "sigmoid":
        return last
    return (dialect and library != "builtins" and dialect.names.get(last)) or _common_operation(last)


@functools.lru_cache(maxsize=4096)
def _common_operation(spelling: str) -> str | None:
    name = _DECORATION.sub("", spelling.lower())
    name = BARE[name] if BARE.get(name, "(").isidentifier() else name
    if name in COMMON_NAMES:
        return COMMON_NAMES[name]
    try:
        name = catalog.lookup(name).name
    except UsageError:
        return None
    return COMMON_NAMES.get(name) or (name if name in ARITIES and name not in _NOT_SMOOTH else None)
