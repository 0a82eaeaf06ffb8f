"""A ready-made program as the candidate, which is how recipes are proven."""

import pytest

from mathlib.accuracy.planning.plan import plan
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.running import runner
from mathlib.accuracy.running.workers import Workers
from mathlib.core.errors import UsageError
from mathlib.core.formats import F16, F32
from mathlib.dispatch import bind, lower


def measured(program, against, **options):
    (result,) = runner.run(plan(Query((program,), against=against, **options)).jobs, Workers())
    return result


def test_ieee_operations_need_no_gpu():
    """1 + x is exp(x) to within x^2 / 2 + x^3 / 6: at 2^-10, that is 4.0013 ULP."""
    program = lower(lambda ops, x: x + 1.0, (F32,), "hip")
    m = measured(program, "exp", target="cpu", ranges=((2.0**-10, 2.0**-10),))
    assert (m.max_ulp, m.setup.digest, m.emulated) == (pytest.approx(4.0013, abs=1e-4), program.digest, False)


@pytest.mark.parametrize(
    ("backend", "options"),
    [("hip", {"target": "gfx942", "emulate": True}), pytest.param("cuda", {"target": "cuda"}, marks=pytest.mark.gpu)],
)
def test_a_bindings_program_measures_as_the_binding(backend, options):
    own = measured(bind("cbrt", (F16,), backend).program, "cbrt", dtypes=("float16",), **options)
    library = measured("cbrt", None, dtypes=("float16",), **options)
    assert (own.tally.histogram, own.worst) == (library.tally.histogram, library.worst)


def test_a_program_that_does_not_fit_is_refused():
    with pytest.raises(UsageError, match="cpu target has no __ocml_cbrt_f32"):
        measured(bind("cbrt", (F32,), "hip").program, "cbrt", target="cpu")
    with pytest.raises(UsageError, match=r"the program is \(float16\)"):
        measured(bind("cbrt", (F16,), "hip").program, "cbrt", target="cpu")
