"""No function lacks a part, and no libdevice symbol is forgotten."""

import keyword
import math
import re

import numpy as np
import pytest
from overloads import cases

from mathlib import reference
from mathlib.catalog import FAMILIES, FUNCTIONS, STANDARD, Signature, lookup
from mathlib.core.errors import UsageError
from mathlib.core.floats import to_float64
from mathlib.core.formats import BF16, F16, F32, F64, Format
from mathlib.cuda import claims as cuda_claims
from mathlib.cuda.backend import CUDA
from mathlib.cuda.naming import EXCLUDED
from mathlib.dispatch import BACKENDS, bind
from mathlib.hip import claims as hip_claims
from mathlib.languages import LANGUAGES
from mathlib.reference.families import ENTRIES

every_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


def test_each_name_means_one_function_with_a_reference():
    names = [name for family in FAMILIES.values() for each in family for name in (each.name, *each.aliases)]
    assert len(names) == len(set(names))
    assert ENTRIES.keys() == FUNCTIONS.keys()


@every_function
def test_a_row_is_complete(function):
    assert function.doc.endswith(".")
    assert all(re.fullmatch("[a-z]+", param) and not keyword.iskeyword(param) for param in function.params)
    assert len(set(function.params)) == len(function.params)
    assert function.domain[0] < function.domain[1]
    for signature in function.signatures:
        assert (len(signature.args), len(signature.results)) == (len(function.params), len(function.outputs) or 1)


@every_function
def test_each_argument_meets_its_edge_cases(function):
    for signature in function.signatures:
        for dtype, array in zip(signature.args, cases.inputs(function, signature, 800), strict=True):
            if isinstance(dtype, Format):
                edges = {sign * x for x in (0.0, dtype.min_subnormal, 1.0, dtype.max, math.inf) for sign in (1, -1)}
                assert {*map(repr, edges), "-0.0", "nan"} <= set(map(repr, to_float64(array).tolist()))
            else:
                assert {0, 1} <= set(array.tolist())


@pytest.mark.parametrize("function", STANDARD, ids=lambda function: function.name)
def test_the_domain_is_where_the_reference_is_a_number(function):
    lo, hi = np.float32(function.domain)
    x = np.float32([-100.5, -2.5, -0.75, 0.25, 1.5, 100, lo, hi, np.nextafter(lo, -np.inf), np.nextafter(hi, np.inf)])
    x = x[np.isfinite(x)]
    assert np.array_equal(np.isnan(getattr(reference, function.name)(x)), (x < lo) | (x > hi))


@every_function
def test_what_takes_float32_takes_16_bit_types_and_keeps_them(function):
    for signature in function.signatures if function not in FAMILIES["bitcast"] else ():
        for narrow in (F16, BF16) if signature.dtype == F32 else ():
            sides = ([narrow if dtype == F32 else dtype for dtype in side] for side in vars(signature).values())
            assert Signature(*map(tuple, sides)) in function.signatures


def test_every_libdevice_symbol_is_bound_or_excluded_with_a_reason():
    bound = {
        symbol
        for function in FUNCTIONS.values()
        for signature in function.signatures
        for symbol in bind(function.name, signature.args, "cuda").program.symbols
    }
    replaced = CUDA.harmed_by_flushing.keys() - bound
    excluded = {f"__nv_{name}" for names in EXCLUDED.values() for name in names}
    assert {prototype.symbol for prototype in CUDA.table.everything()} - bound == excluded | replaced


@pytest.mark.parametrize("backend", BACKENDS.values(), ids=BACKENDS)
def test_every_recipe_serves_an_overload(backend):
    overloads = {(name, signature.dtype) for name, function in FUNCTIONS.items() for signature in function.signatures}
    assert backend.recipes.keys() <= overloads


@pytest.mark.parametrize(("backend", "module"), [("cuda", cuda_claims), ("hip", hip_claims)])
def test_every_standard_function_of_a_vendor_has_a_documented_bound(backend, module):
    for function in STANDARD:
        for signature in function.signatures:
            if bind(function.name, signature.args, backend).kind == "native":
                assert module.claims(function.name, signature), function.name


def test_bounds_keep_their_vendors_measure_range_and_mode():
    def said(module, name, fmt):
        return list(map(str, module.claims(name, Signature((fmt,), (fmt,)))))

    assert said(cuda_claims, "j0", F64) == ["7 steps for |x| < 8", "5e-12 absolute for |x| >= 8"]
    assert said(cuda_claims, "lgamma", F32) == ["6 steps for x outside [-10.001, -2.264]"]
    assert said(cuda_claims, "sqrt", F32) == ["0 steps"]
    assert list(map(str, LANGUAGES["triton"].claims("sqrt", Signature((F32,), (F32,)), "cuda"))) == ["1 step"]
    assert (said(hip_claims, "tan", F32), said(hip_claims, "tan", BF16)) == (["5 ULP"], ["1 step"])


def test_lookup_takes_any_case_and_aliases_and_suggests_the_nearest():
    assert lookup(" ErfInv ") is FUNCTIONS["erfinv"]
    assert lookup("ndtri") is FUNCTIONS["normcdfinv"]
    with pytest.raises(UsageError, match=r"unknown function 'erfinf'\. Did you mean erfinv"):
        lookup("erfinf")
