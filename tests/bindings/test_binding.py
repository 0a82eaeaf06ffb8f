"""How overloads are served, and what is refused when a recipe or a request is wrong."""

import pytest

from mathlib.catalog import FUNCTIONS
from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import BF16, F16, F32, F64, I32, I64
from mathlib.dispatch import BACKENDS, bind, lower


@pytest.mark.parametrize(
    ("name", "args", "backend", "kind", "symbols"),
    [
        ("erfinv", [F32], "cuda", "native", ("__nv_erfinvf",)),
        ("erfinv", [F16], "cuda", "promoted", ("__nv_erfinvf",)),
        ("erfinv", [F16], "hip", "native", ("__ocml_erfinv_f16",)),
        ("normcdf", [BF16], "hip", "promoted", ("__ocml_ncdf_f32",)),
        ("pow", [F64, F64], "cuda", "native", ("__nv_pow",)),
        ("pow", [F64, I32], "cuda", "composed", ("__nv_powi", "__nv_pow")),
        ("pow", [F64, I32], "hip", "native", ("__ocml_pown_f64",)),
        ("popc", [I64], "hip", "composed", ()),
        ("nextafter", [BF16, BF16], "cuda", "composed", ()),
    ],
)
def test_kind_and_symbols(name, args, backend, kind, symbols):
    binding = bind(name, args, backend)
    assert (binding.kind, binding.program.symbols) == (kind, symbols)


@pytest.mark.parametrize("backend", BACKENDS)
def test_without_pointers_no_call_has_several_results(backend):
    for function in FUNCTIONS.values():
        for signature in function.signatures:
            program = bind(function.name, signature.args, backend, pointer_outputs=False).program
            assert all(len(step.results) == 1 for step in program.walk() if step.op == "extern")


def test_an_unknown_back_end_is_named_with_the_function():
    with pytest.raises(UnsupportedError, match=r"erfinv on the back end 'xpu'\. Compile for cuda or hip"):
        bind("erfinv", [F32], "xpu")


def test_a_missing_overload_is_named_with_the_back_end():
    with pytest.raises(UnsupportedError, match=r"rcp64h cannot take \(float32\) on hip.*\(float64\)"):
        bind("rcp64h", [F32], "hip")


@pytest.mark.parametrize(
    ("recipe", "error", "message"),
    [
        (lambda ops, x: ops.extern("__ocml_jn_f32", [x], F32), UnsupportedError, "__ocml_jn_f32 is not in every"),
        (lambda ops, x: ops.extern("__ocml_sin_f64", [x], F32), UnsupportedError, r"is \(double\) -> double in ocml"),
        (lambda ops, x: ops.extern("__ocml_sincos_f32", [x], F32), UnsupportedError, "but is called as"),
        (lambda ops, x: ops.ptx("mov.f32 $0, $1;", [x], F32), UnsupportedError, "inline PTX cannot run on hip"),
        (lambda ops, x: x + x.to(F64), TypeError, "exactly one type"),
        (lambda ops, x: x.to(F16) * 2.0, TypeError, "convert to float32 first"),
        (lambda ops, x: x.to(F64).to(BF16), TypeError, "would round twice"),
        (lambda ops, x: x if x < 0.0 else -x, TypeError, "cannot branch in Python"),
    ],
)
def test_a_faulty_recipe_is_refused(recipe, error, message):
    with pytest.raises(error, match=message):
        lower(recipe, [F32], "hip")


def test_a_digest_follows_the_computation_and_not_its_spelling():
    def wasteful(ops, x):
        ops.call("cos", x)
        return (x + 1.0) * (x + 1.0)

    def tidy(ops, x):
        return (total := x + 1.0) * total

    def different(ops, x):
        return (total := x + 2.0) * total

    first, second, third = (lower(recipe, [F32], "cuda").digest for recipe in (wasteful, tidy, different))
    assert first == second != third


def test_a_digest_ignores_the_order_of_factors_and_of_independent_operations():
    def digest(recipe):
        return lower(recipe, [F32], "cuda").digest

    def sum_first(ops, x):
        total, half = x + 1.0, x * 0.5
        return half - total

    assert digest(sum_first) == digest(lambda ops, x: 0.5 * x - (1.0 + x)) != digest(lambda ops, x: (x + 1.0) - x * 0.5)
    assert digest(lambda ops, x: ops.fma(x, 3.0, 2.0)) == digest(lambda ops, x: ops.fma(3.0, x, 2.0))
    assert digest(lambda ops, x: ops.fma(x, 3.0, 2.0)) != digest(lambda ops, x: ops.fma(x, 2.0, 3.0))


def test_a_digest_tells_the_states_of_nested_loops_apart():
    def nested(pick):
        def outer_step(outer):
            return outer.ops.loop(lambda inner: inner < 9.0, lambda inner: inner * pick(outer, inner), outer)

        return lower(lambda ops, x: ops.loop(lambda outer: outer < 9.0, outer_step, x), [F32], "cuda").digest

    assert nested(lambda outer, inner: outer) != nested(lambda outer, inner: inner)
