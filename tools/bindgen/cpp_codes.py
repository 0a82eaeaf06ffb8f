"""The bodies of mathlib::encode, decode and block_scale, which include/mathlib/codes.hpp declares."""

from __future__ import annotations

from mathlib.algorithms.exact.codes import as_float
from mathlib.core.codes import CODED, ROUNDINGS, RULES, SCALED, Conversion, Decoding, Encoding, every_conversion
from mathlib.core.floats import c_hex
from mathlib.core.formats import F32, F64, I32, I64, U32, U64, DType
from mathlib.core.storage import STORAGE_FORMATS
from mathlib.cpp.emitter import declarations, definition, type_name
from mathlib.dispatch import BACKENDS
from mathlib.dispatch.codes import converter_for, program
from mathlib.ir import Program, trace
from tools.bindgen.cpp_definitions import needing_ieee


def recipes() -> list[str]:
    lines = ["namespace mathlib {", ""]
    for name, members in (("Rounding", ROUNDINGS), ("Rule", RULES)):
        lines += [f"enum class {name} {{", *(f"  {member}," for member in members), "};"]
    lines += [
        "",
        "namespace detail::codes {",
        "",
        "using u8 = unsigned char;",
        "template <Format, Rounding, bool> struct Encoding {};",
        "template <Format> struct Decoding {};",
        "template <Format, Rule> struct Scaling {};",
        "",
    ]
    for dtype in (I32, U32, I64, U64):
        lines += definition("as_float", trace(lambda _, n: as_float(n, keeps_fraction=False), [dtype]), ["n"])
    for function in ("encode", "decode", "block_scale"):
        lines.append(f"#if MATHLIB_ALL || defined(MATHLIB_USE_{function})")
        for conversion in every_conversion():
            if conversion.function == function and _is_distinct(conversion):
                lines += [line for operands in _overloads(conversion) for line in _overload(conversion, operands)]
        lines += ["#endif", ""]
    return [*lines, "}  // namespace detail::codes", "", "}  // namespace mathlib"]


def _is_distinct(conversion: Conversion) -> bool:
    return not isinstance(conversion, Encoding) or conversion.saturate == conversion.clamps


def formats() -> list[str]:
    """`Format`, and what the rest of the header needs to know of each."""
    every = (*CODED, F32, F64)
    kinds = {
        "is_narrow": [fmt for fmt in CODED if fmt.bits <= 8],
        "always_clamps": [fmt for fmt in CODED if Encoding(fmt, saturate=False).clamps],
        "has_block_scale": SCALED,
        "is_storable": STORAGE_FORMATS,
    }
    lines = ["namespace mathlib {", "", "enum class Format {", *(f"  {fmt}," for fmt in every), "};", ""]
    lines += ["namespace detail {", ""]
    for name, members in kinds.items():
        tests = " || ".join(f"format == Format::{fmt}" for fmt in members)
        lines += [f"MATHLIB_CONSTEXPR bool {name}(Format format) {{", f"  return {tests};", "}"]
    return [
        *lines,
        "",
        "struct Grid { int precision; double least; };",
        "MATHLIB_CONSTEXPR Grid grid_of(Format format) {",
        "  const Grid rows[] = {",
        *(f"    {{{fmt.precision}, {c_hex(max(fmt.min_subnormal, F64.min_normal))}}},  // {fmt}" for fmt in every),
        "  };",
        "  return rows[int(format)];",
        "}",
        "",
        "}  // namespace detail",
        "}  // namespace mathlib",
    ]


def _overloads(conversion: Conversion) -> list[tuple[DType, ...]]:
    if isinstance(conversion, Decoding):
        return [(conversion.format.storage,)]
    random = (U32,) if isinstance(conversion, Encoding) and conversion.rounding == "stochastic" else ()
    return [(F32, *random), (F64, *random)]


def _overload(conversion: Conversion, operands: tuple[DType, ...]) -> list[str]:
    lines: list[str] = []
    for backend in BACKENDS:
        if converter := converter_for(conversion, operands[0], backend):
            served = program(conversion, operands, converter)
            test = f"#{'elif' if lines else 'if'} {converter.condition}"
            lines += [test, *declarations([served]), *_definition(conversion, served)]
    in_software = _definition(conversion, program(conversion, operands))
    return [*lines, "#else", *in_software, "#endif"] if lines else in_software


def _definition(conversion: Conversion, served: Program) -> list[str]:
    """An overload that a tag type selects."""
    options = [f"Format::{conversion.format}"]
    if isinstance(conversion, Encoding):
        options += [f"Rounding::{conversion.rounding}", str(conversion.saturate).lower()]
    elif not isinstance(conversion, Decoding):
        options.append(f"Rule::{conversion.rule}")
    head, *rest = needing_ieee(definition("apply", served, ("x", "random")[: len(served.params)]))
    tag, first = f"{type(conversion).__name__}<{', '.join(options)}>", type_name(served.params[0].dtype)
    return [head.replace(f"apply({first} x", f"apply({tag}, {first} x"), *rest]
