"""Other libraries' names are accepted, or get the right hint."""

import pytest

from mathlib.catalog import lookup


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        *((typed, "sin") for typed in ("sinf", "__nv_sinf", "__ocml_sin_f32", "SINF")),
        ("erff", "erf"),
        ("__nv_modff", "modf"),
        ("__expf", "fast_expf"),
        ("__fdividef", "fast_dividef"),
        ("__nv_fast_logf", "fast_logf"),
    ],
)
def test_a_float32_name_is_accepted(typed, name):
    assert lookup(typed).name == name


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("report torch.sin", "Write sin. To measure torch.sin itself"),
        ("show torch.special.erfinv", "Write erfinv."),
        ("eval tl.math.exp2 1", "Write exp2."),
        ("report __nv_sin", "Write sin, with --dtype float64"),
        ("report __nv_normcdf", "Write normcdf, with --dtype float64"),
        ("report __ocml_sin_f16", "Write sin, with --dtype float16"),
        ("report sincso.cos", "Did you mean sincos"),
    ],
)
def test_a_name_that_says_more_gets_a_hint(command_line, line, hint):
    status, _, errors = command_line(line)
    assert (status, hint in errors) == (2, True), errors
