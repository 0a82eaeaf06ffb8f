import pytest
from toolchains.gfx942 import code_object

import mathlib
from mathlib.accuracy.candidates.apply_source import apply_source
from mathlib.accuracy.judging.sources import judge_source
from mathlib.accuracy.oracles.formula import FormulaOracle
from mathlib.accuracy.oracles.oracle import CatalogOracle
from mathlib.accuracy.planning.selection import group_overloads, named_overloads
from mathlib.accuracy.results.gate import Gate
from mathlib.catalog import Signature
from mathlib.core.formats import BF16, F32, parse_dtype
from mathlib.cpp.callers import library_call
from mathlib.cuda import nvrtc
from mathlib.formula import parse

# Between them they use every path of the kernels: label, dtype, fused, flush-to-zero.
VARIANTS = [
    ("y1", "float32", True, False),
    ("exp", "float32", True, True),
    ("pow", "float64", True, False),
    ("sincos.cos", "float16", False, False),
    ("fma_rd", "bfloat16", True, False),
    ("ldexp", "float32", False, True),
]


def source_of(overload, backend, fused=True, ftz=False):
    oracle = CatalogOracle(overload.function, overload.signature, overload.output)
    candidate = library_call(overload.function, overload.signature) if fused else None
    return judge_source(oracle, backend, candidate, ftz and fused, ftz)


def cubin(source, *options):
    pytest.importorskip("cuda.bindings")
    return nvrtc.build(source, "90", [f"-I{mathlib.include_dir()}", *options])


@pytest.mark.parametrize("overload", group_overloads("standard", (F32,)), ids=lambda each: each.label)
def test_every_standard_sweep_compiles_for_nvidia(overload):
    assert b"judge" in cubin(source_of(overload, "cuda"))


@pytest.mark.parametrize(("label", "dtype", "fused", "ftz"), VARIANTS)
def test_each_variant_compiles_for_both_vendors(label, dtype, fused, ftz):
    (overload,) = named_overloads(label, (parse_dtype(dtype),))
    assert b"judge" in cubin(source_of(overload, "cuda", fused, ftz), f"--ftz={str(ftz).lower()}")
    assert b"judge.kd" in code_object(source_of(overload, "hip", fused, ftz), [mathlib.include_dir()])


def test_a_gated_formula_compiles_for_both_vendors():
    oracle = FormulaOracle(parse("exp(x)*y"), Signature((BF16, BF16), (F32,)), Gate("rel", 2**-9, 1e-6))
    assert b"widen" in cubin(judge_source(oracle, "cuda", None, False, False))
    assert b"judge.kd" in code_object(judge_source(oracle, "hip", None, False, False), [mathlib.include_dir()])


def test_a_function_with_integer_results_compiles_for_both_vendors():
    (overload,) = named_overloads("isnan", (F32,))
    source = apply_source(library_call(overload.function, overload.signature), overload.signature)
    assert b"apply" in cubin(source)
    assert b"apply.kd" in code_object(source, [mathlib.include_dir()])
