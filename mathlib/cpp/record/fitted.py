"""A fit as a header for CUDA, HIP and the host. It includes nothing, so NVRTC and hiprtc take it as it is."""

from __future__ import annotations

import ctypes.util
import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

from mathlib.core.formats import BF16, BOOL, F16, F32, F64, I32, I64, U32, U64, DType, Format
from mathlib.cpp import emitter
from mathlib.dispatch import BACKENDS
from mathlib.ir import Operation, Ops
from mathlib.ir.printer import INFIX, Numeral, indented
from mathlib.language.fitted import FittedFile, Routine
from mathlib.language.reading import Grammar, typed

_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept const
consteval constexpr constinit const_cast continue decltype default delete do double dynamic_cast else enum explicit
export extern false float for friend goto if inline int long main mutable namespace new noexcept not not_eq nullptr
operator or or_eq private protected public register reinterpret_cast requires return short signed sizeof static
static_assert static_cast std struct switch template this thread_local throw true try typedef typeid typename union
unsigned using virtual void volatile wchar_t while xor xor_eq fpclassify isfinite isnormal signbit"""

# clang has no macro for the parts of -ffast-math, but it refuses this pragma, and warns of infinity, under them.
_OPENING = """
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ + 0 || (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0)
#error "-ffast-math and its parts void the bound of {name}. Add -fno-fast-math."
#endif

#if defined(__clang__) && (defined(__CUDA__) || defined(__HIP__))
#define FITTED_INLINE __attribute__((host, device)) inline
#define FITTED_LIBM(function) __builtin_##function
#elif defined(__CUDACC__)
#define FITTED_INLINE __host__ __device__ inline
#define FITTED_LIBM(function) ::function
#else
#define FITTED_INLINE inline
#define FITTED_LIBM(function) __builtin_##function
#endif

namespace fitted_{name} {{

#if defined(__clang__) && !defined(__NVCC__) && __clang_major__ >= 15
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic error "-Wnan-infinity-disabled"
FITTED_INLINE bool refuse_fast_math(float a) {{
#pragma clang fp eval_method(source)  // An error here: part of -ffast-math voids the bound. Add -fno-fast-math.
  return __builtin_isnan(a) || __builtin_isinf(a);  // An error here: likewise.
}}
#pragma clang diagnostic pop
#endif

using f32 = float;
using f64 = double;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
FITTED_INLINE f32 fused(f32 a, f32 b, f32 c) {{ return FITTED_LIBM(fmaf)(a, b, c); }}
FITTED_INLINE f64 fused(f64 a, f64 b, f64 c) {{ return FITTED_LIBM(fma)(a, b, c); }}
FITTED_INLINE f32 magnitude(f32 a) {{ return FITTED_LIBM(fabsf)(a); }}
FITTED_INLINE f64 magnitude(f64 a) {{ return FITTED_LIBM(fabs)(a); }}
template <class Ty> FITTED_INLINE Ty select(bool condition, Ty a, Ty b) {{ return condition ? a : b; }}
template <class To, class From> FITTED_INLINE To bitcast(From from) {{
  To to;
  FITTED_LIBM(memcpy)(&to, &from, sizeof to);
  return to;
}}
"""
_CLOSING = """
{check}namespace exported {{
FITTED_INLINE float {name}(float x) {{ return fitted_{name}::{entry}(x); }}
}}

}}  // namespace fitted_{name}

using namespace fitted_{name}::exported;

// An error here: another function is called {name}, and calls could reach it instead. Fit again with another --name.
struct fitted_{name}_has_its_own_name {{
  decltype(&{name}) among_earlier_functions;
  friend FITTED_INLINE void {name}(double among_later_functions);
}};

#undef FITTED_INLINE
#undef FITTED_LIBM
#endif"""
_CHECK = """// NaN unless x holds a {fmt}. The bound holds once the result is rounded to the nearest {fmt}.
FITTED_INLINE f32 checked(f32 x) {{
  {test}
  return select(fits, evaluate(x), bitcast<f32>(0x7fc00000u));
}}

"""
_FITS = {
    BF16: "bool fits = (bitcast<u32>(x) & 0xffffu) == 0;",
    F16: "f32 a = magnitude(x);  // Adding a half rounds a small number to a multiple of 2^-24.\n"
    "  bool fits = (bitcast<u32>(x) & 0x1fffu) == 0 && (a + 0.5f) - 0.5f == a && (a <= 65504.0f || a + a == a);",
}


def _literal(constant: Numeral, beside: str | None) -> str:
    if constant.dtype in (F32, F64) and constant.digits:
        return constant.digits + "f" * (constant.dtype == F32)
    return emitter.literal(*constant)


# The header's table, but with operators and decimals, which need no helpers and are easier to read.
_SPELLING = replace(
    emitter.SPELLING,
    literal=_literal,
    longest_nested=44,
    operations={
        **emitter.SPELLING.operations,
        **INFIX,
        # Only unsigned arithmetic may wrap.
        **{
            f"{op} {dtype}": f"i{dtype.bits}({INFIX[op].format(a=f'u{dtype.bits}({{0}})', b=f'u{dtype.bits}({{1}})')})"
            for op in ("add", "sub", "mul", "shl")
            for dtype in (I32, I64)
        },
        "neg": "-({0})",
        "convert": "{type}({0})",
    },
)


def _instruction(name: str, use: Operation) -> str:
    params = "abc"[: len(use.operands)]
    head = f"FITTED_INLINE f32 hardware_{name}({', '.join(f'f32 {each}' for each in params)})"
    if use.op == "extern":  # llvm.amdgcn.rcp.f32 is __builtin_amdgcn_rcpf.
        return f"{head} {{ return __builtin_amdgcn_{str(use.detail).split('.')[2]}f(a); }}"
    inputs = ", ".join(f'"f"({each})' for each in params)
    return f'{head} {{ asm("{str(use.detail).replace("$", "%")}" : "=f"(a) : {inputs}); return a; }}'


def _lines(name: str, fmt: Format, routines: Sequence[Routine], returns_float32: bool = False) -> list[str]:
    text = _OPENING.format(name=name).split("\n")
    for routine in routines:
        if routine.backend == "cuda":
            test = f"defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= {10 * routine.least_capability}"
        else:
            test = "defined(__HIP_DEVICE_COMPILE__) && defined(__AMDGCN__)"
        if len(routines) > 1:
            text.append(f"#{'if' if routine is routines[0] else 'elif'} {test}" if routine.backend else "#else")
        text += [_instruction(*each) for each in routine.instructions.items()]
        text += [f"// {line}" for line in routine.description]
        steps = routine.body(_SPELLING, lambda instruction: f"hardware_{instruction}({{args}})")
        text += ["FITTED_INLINE f32 evaluate(f32 x) {", *indented(steps, "  "), "}"]
    check = "" if fmt == F32 else _CHECK.format(fmt=fmt, test=_FITS[fmt])
    text += ["#endif"] * (len(routines) > 1)
    text += _CLOSING.format(name=name, check=check, entry="checked" if check else "evaluate").split("\n")
    # Two different fits of one name then clash, where otherwise the second would be skipped.
    guard = f"FITTED_{name}_{hashlib.sha256(''.join(text).encode()).hexdigest()[:8]}"
    return [f"#ifndef {guard}", f"#define {guard}", *text]


def _is_reserved(name: str) -> bool:
    """The function is global, so the C and CUDA libraries' names are taken too. The file itself catches any other."""
    in_c = hasattr(ctypes.CDLL(ctypes.util.find_library("m")), name)
    return name in _KEYWORDS.split() or in_c or f"__nv_{name}" in BACKENDS["cuda"].prototypes


_TYPES: dict[str, DType] = {"f32": F32, "f64": F64, "i32": I32, "u32": U32, "i64": I64, "u64": U64, "bool": BOOL}
_SUFFIXES = {"f": "f32", "u": "u32", "ll": "i64", "ull": "u64"}
_NUMBER = r"(?<![\w.])(?:(-?0x[0-9a-f]+)(u?(?:ll)?)|(-?\d[\d.]*(?:e[-+]?\d+)?)(f|u?(?:ll)?))\b"


def _as_python(body: str) -> str:
    """The printer brackets every operand that holds an operator, so only words and literals differ from Python's."""

    def with_type(number: re.Match[str]) -> str:
        digits, suffix = number[1] or number[3], number[2] or number[4]
        plain = "i32" if number[1] or digits.lstrip("-").isdigit() else "f64"
        return f"{_SUFFIXES.get(suffix or '', plain)}({digits})"

    body = re.sub(_NUMBER, with_type, body).replace("true", "True").replace("false", "False")
    body = re.sub(r"^(\w+) (\w+) = (.*);$", r"\2 = \1(\3)", body, flags=re.MULTILINE)
    return re.sub(r"\bbitcast<(\w+)>", r"bitcast_\1", body)


_GRAMMAR = Grammar(
    r"^\w+ f32 evaluate\(f32 x\) \{\n((?:  .*\n)+)\}",
    {
        f"({'|'.join(_TYPES)})": lambda ops, dtype, x: typed(ops, x, _TYPES[dtype]),
        r"bitcast_(\w+)": lambda ops, dtype, x: x.bitcast(_TYPES[dtype]),
        "magnitude": lambda ops, x: abs(x),
        "select": Ops.select,
        "fused": Ops.fma,
        r"hardware_(\w+)": Ops.instruction,
    },
    _as_python,
)

FITTED = FittedFile(
    suffixes=(".hpp", ".h", ".cuh", ".hh", ".hxx"),
    comment="//",
    is_reserved=_is_reserved,
    lines=_lines,
    grammar=_GRAMMAR,
    unstamped=r"#ifndef FITTED_NAME_HPP\n((|#(define FITTED_|if defined|elif defined).*|#else|#endif)\n)+"
    r"namespace fitted_NAME \{\n((|\}|  .*|// .*|#(if defined.*|elif defined.*|else|endif)"
    r"|(template .*)?FITTED_INLINE \w+ (fused|size|as|hardware_\w+|evaluate)\(.*)\n)+"
    r"\}  // namespace fitted_NAME\n\n(// x must hold .*\n)?FITTED_INLINE float NAME\(float x\) .*\n\n"
    r"#undef FITTED_INLINE\n#undef FITTED_LIBM\n#endif\n",
)
