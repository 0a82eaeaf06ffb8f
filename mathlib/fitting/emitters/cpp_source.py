"""A header for CUDA, HIP and the host. It includes nothing, so NVRTC and hiprtc take it as it is."""

from __future__ import annotations

from collections.abc import Sequence

from mathlib.catalog import FUNCTIONS
from mathlib.core.formats import BOOL, F32, F64, I32, I64, U32, U64, DType, Format, Integer
from mathlib.fitting.emitters.statements import (
    INFIX,
    Spelling,
    Term,
    call,
    indented,
    infix,
    instructions_used,
    least_capability,
    operand,
    ptx_statement,
    statements,
)
from mathlib.fitting.result import FittedCode

COMMENT = "//"

_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept const
consteval constexpr constinit const_cast continue decltype default delete do double dynamic_cast else enum explicit
export extern false float for friend goto if inline int long main mutable namespace new noexcept not not_eq nullptr
operator or or_eq private protected public register reinterpret_cast requires return short signed sizeof static
static_assert static_cast std struct switch template this thread_local throw true try typedef typeid typename union
unsigned using virtual void volatile wchar_t while xor xor_eq min max memcpy"""
_NOT_IN_LIBM = """sigmoid silu gelu gelu_tanh softplus logsigmoid mish logit logaddexp xlogy xlog1py digamma log_ndtr
i0e i1e"""
_LIBM = {name for name in FUNCTIONS if name not in _NOT_IN_LIBM.split() and not name.endswith("_grad")}
RESERVED = frozenset({*_KEYWORDS.split(), *_LIBM, *(f"{name}f" for name in _LIBM)})
"""The function is global, so it would clash with the C and CUDA math libraries too."""

_TYPES = {F32: "float", F64: "double", BOOL: "bool", I32: "int", U32: "unsigned"}
_TYPES |= {I64: "long long", U64: "unsigned long long"}
_SUFFIXES = {F32: "f", U32: "u", I64: "ll", U64: "ull"}
_AMD_BUILT_INS = {"exp2": "exp2f", "log2": "logf", "reciprocal": "rcpf", "sqrt": "sqrtf", "rsqrt": "rsqf"}
"""Each follows __builtin_amdgcn_. That logf is in base 2."""


class _Cpp(Spelling):
    def literal(self, constant: Term, is_typed: bool) -> str:
        dtype, digits = constant.dtype, constant.digits
        if digits is None or (isinstance(dtype, Integer) and constant.number == dtype.min < 0):
            return f"as<{_TYPES[dtype]}>({constant.bits:#x}{_SUFFIXES[dtype.storage]})"
        return str(bool(constant.bits)).lower() if dtype == BOOL else digits + _SUFFIXES.get(dtype, "")

    def operation(self, op: str, args: Sequence[Term], dtype: DType) -> Term:
        if op in ("add", "sub", "mul", "shl") and dtype in (I32, I64):  # Only unsigned arithmetic may wrap.
            unsigned = [self.operation("convert", [each], dtype.storage) for each in args]
            return self.operation("convert", [infix(op, unsigned, dtype.storage)], dtype)
        if op in INFIX:
            return infix(op, args, dtype)
        match op:
            case "neg":
                return Term(dtype, f"-({args[0].text})" if args[0].text.startswith("-") else f"-{operand(args[0])}")
            case "select":
                return Term(dtype, "{} ? {} : {}".format(args[0].text, *map(operand, args[1:])), is_infix=True)
            case "bitcast":
                return call(f"as<{_TYPES[dtype]}>", args, dtype)
            case "convert":
                return call(f"static_cast<{_TYPES[dtype]}>", args, dtype)
        return call(f"hardware_{op[1:]}" if op.startswith("@") else {"fma": "fused", "abs": "size"}[op], args, dtype)

    def assignment(self, name: str, value: Term, is_new: bool) -> str:
        return f"{f'{_TYPES[value.dtype]} ' * is_new}{name} = {value.text};"

    def returning(self, value: Term) -> str:
        return f"return {value.text};"


def _instruction(variant: FittedCode, name: str, count: int, inline: str) -> str:
    params = "abc"[:count]
    head = f"{inline} float hardware_{name}({', '.join(f'float {each}' for each in params)})"
    if variant.platform.backend == "hip":
        return f"{head} {{ return __builtin_amdgcn_{_AMD_BUILT_INS[name]}(a); }}"
    inputs = ", ".join(f'"f"({each})' for each in params)
    return f'{head} {{ asm("{ptx_statement(variant, name, count, "%")}" : "=f"(a) : {inputs}); return a; }}'


def _helpers(variants: Sequence[FittedCode], inline: str, built_in: str) -> list[str]:
    used = {(each.op, each.results[0].dtype) for variant in variants for each in variant.program.operations}
    text = []
    for dtype, kind, suffix in ((F32, "float", "f"), (F64, "double", "")):
        if ("fma", dtype) in used:
            head = f"{inline} {kind} fused({kind} a, {kind} b, {kind} c)"
            text.append(f"{head} {{ return {built_in}(fma{suffix})(a, b, c); }}")
        if ("abs", dtype) in used:
            text.append(f"{inline} {kind} size({kind} a) {{ return {built_in}(fabs{suffix})(a); }}")
    copy = f"To to; {built_in}(memcpy)(&to, &from, sizeof to); return to;"
    return [*text, f"template <class To, class From> {inline} To as(From from) {{ {copy} }}"]


def lines(name: str, fmt: Format, variants: Sequence[FittedCode]) -> list[str]:
    inline, built_in = "FITTED_INLINE", "FITTED_LIBM"
    text = [
        f"#ifndef FITTED_{name}_HPP",
        f"#define FITTED_{name}_HPP",
        "",
        "#if defined(__clang__) && (defined(__CUDA__) || defined(__HIP__))",
        f"#define {inline} __attribute__((host, device)) inline",
        f"#define {built_in}(function) __builtin_##function",
        "#elif defined(__CUDACC__)",
        f"#define {inline} __host__ __device__ inline",
        f"#define {built_in}(function) ::function",
        "#else",
        f"#define {inline} inline",
        f"#define {built_in}(function) __builtin_##function",
        "#endif",
        "",
        f"namespace fitted_{name} {{",
        "",
        *_helpers(variants, inline, built_in),
        "",
    ]
    for variant in variants:
        backend = variant.platform.backend
        if backend == "cuda":
            test = f"defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= {10 * least_capability(variant)}"
        else:
            test = "defined(__HIP_DEVICE_COMPILE__) && defined(__AMDGCN__)"
        if len(variants) > 1:
            text.append(f"#{'if' if variant is variants[0] else 'elif'} {test}" if backend else "#else")
        text += [_instruction(variant, *each, inline) for each in instructions_used(variant).items()]
        text += [f"// {line}" for line in variant.description]
        text += [f"{inline} float evaluate(float x) {{", *indented(statements(variant, _Cpp()), "  "), "}"]
    return [
        *text,
        *["#endif"] * (len(variants) > 1),
        "",
        f"}}  // namespace fitted_{name}",
        "",
        *[f"// x must hold a {fmt}. The bound holds once the result is rounded to the nearest {fmt}."] * (fmt != F32),
        f"{inline} float {name}(float x) {{ return fitted_{name}::evaluate(x); }}",
        "",
        f"#undef {inline}",
        f"#undef {built_in}",
        "#endif",
    ]
