"""Assembles the kernels in kernels/ for one overload."""

import re
import sys
from functools import cache
from importlib.resources import files
from typing import get_args

from mathlib.accuracy.candidates.apply_source import apply_kernel, array_macros, defines, storage_type
from mathlib.accuracy.gpu import THREADS
from mathlib.accuracy.judging import screening, stored
from mathlib.accuracy.oracles.arrays import ArrayOracle
from mathlib.accuracy.oracles.kernel import KernelOracle
from mathlib.accuracy.oracles.oracle import Oracle
from mathlib.accuracy.results.gate import Gate, GateMeasure
from mathlib.core.formats import F32, I32, NARROW, DType, Format, WholeFormat
from mathlib.core.storage import MAY_FLUSH

_RULES = ("WEAK", "SETTLED_STEPS", "FLUSH_SLACK", "DEFERRED_LIMIT", "COUNTERS", "MISROUNDED_ULP")


def judge_source(oracle: Oracle, backend: str, candidate: str | None, ftz: bool, excuse_flush: bool) -> str:
    """The kernels `judge` and, with a candidate's C++, `apply`; without, `stage`. `ftz` says how it is compiled."""
    screen = oracle.screen(backend)
    assert screen is not None
    vendor_functions = re.findall(r"mathlib::(\w+)", screen)
    constants = {
        "USES_VENDOR": bool(vendor_functions),
        "STAGED_REFERENCE": isinstance(oracle, ArrayOracle | KernelOracle),
        "THREADS": THREADS,
        "ARITY": len(oracle.signature.args),
        "OUTPUT": oracle.output,
        "COMPILED_WITH_FTZ": ftz,
        "EXCUSE_FLUSH": excuse_flush,
        "SIGNED_ZEROS": oracle.signed_zeros
        and isinstance(result := oracle.result, Format)
        and result.has_negative_zero,
        "DIRECTED": oracle.rounding != "rn",
        "TRUNCATES_POSITIVE": oracle.rounding in ("rz", "rd"),
        "TRUNCATES_NEGATIVE": oracle.rounding in ("rz", "ru"),
        "PEAKS": len(screening.Peak) if oracle.gate else screening.Peak.GATE.value,
        "RECORDS": len(screening.Peak),
        **_gate_constants(oracle.gate),
        **{name: getattr(screening, name) for name in _RULES},
        **{member.name: member.value for member in (*screening.Peak, *screening.Counter)},
    }
    macros = {
        "FUSED": str(int(candidate is not None)),
        "ARGUMENT_TYPES": ", ".join(map(_sweep_type, oracle.signature.args)),
        "RESULT_TYPE": _sweep_type(oracle.result),
        "RESULT_STORAGE": storage_type(oracle.result),
        **array_macros(oracle.signature),
    }
    parts = [
        "#define MATHLIB_ONLY",
        *(f"#define MATHLIB_USE_{name}" for name in vendor_functions),
        candidate or "",
        "#include <mathlib.hpp>",
        defines(macros),
        "namespace sweep {",
        *(f"constexpr auto {name} = {str(value).lower()};" for name, value in constants.items()),
        "}",
        *map(_kernel_file, ("types", "narrow", "boxes", "place", "screens", "bessel", "peaks", "gate", "shortcut")),
        screen,
        _kernel_file("judge"),
        apply_kernel() if candidate else _kernel_file("stage"),
    ]
    return "\n".join(parts)


def _gate_constants(gate: Gate | None) -> dict[str, object]:
    kept = (gate and gate.stored_as) or F32
    return {
        "MAY_FLUSH": MAY_FLUSH,
        "STORED_P": kept.precision,
        "STORED_EMIN": kept.emin,
        **dict(zip(("STORED_BEYOND", "STORED_MOST"), stored.limits(kept), strict=True)),
        "GATED": gate is not None,
        **{f"GATES_{name.upper()}": bool(gate and gate.measure == name) for name in get_args(GateMeasure)},
        "GATES_ROUNDING": bool(gate and gate.needs_correct_rounding),
        "BOUND": min(float(gate.bound), sys.float_info.max) if gate else 0.0,
        "ATOL": min(float(gate.atol), sys.float_info.max) if gate else 0.0,
    }


def _sweep_type(dtype: DType) -> str:
    if isinstance(dtype, WholeFormat):
        return f"Whole<{dtype.bits}, {dtype.min:g}, {dtype.max:g}>"
    if isinstance(dtype, Format) and dtype.padding:
        return f"Padded<{dtype.bits}, {dtype.precision}, {dtype.padding}>"
    if isinstance(dtype, Format) and dtype in NARROW:
        codes = (dtype.max_bits, dtype.sign_mask, dtype.nan_bits if dtype.has_nan else -1)
        facts = (dtype.precision, dtype.emin, *codes, dtype.specials.infinity, dtype.specials.zero)
        return f"Narrow<{', '.join(str(int(fact)) for fact in facts)}>"
    if isinstance(dtype, Format):
        return f"Float<{dtype.bits}, {dtype.precision}>"
    return f"Integer32<{'int' if dtype == I32 else 'unsigned'}>"


@cache
def _kernel_file(name: str) -> str:
    return files(__package__).joinpath("kernels", f"{name}.cuh").read_text(encoding="utf-8")
